"""`remove`, `undo`, `redo`, `history` and `check`."""

from pathlib import Path
from typing import Annotated

import typer

from vecraga.commands.options import Index, Json, Yes, open_library
from vecraga.commands.output import can_ask, report_problems, show, show_json, show_table, tell
from vecraga.errors import NeedsConfirmation


def remove(
    targets: Annotated[
        list[Path], typer.Argument(metavar="PATH...", help="Files or folders.", readable=False)
    ],
    purge: Annotated[
        bool, typer.Option("--purge", help="Erase their paths, labels and analysis for good.")
    ] = False,
    yes: Yes = False,
    index: Index = None,
    as_json: Json = False,
) -> None:
    """Take recordings out of the library. Files are kept, and so are labels unless --purge is given."""

    def confirm(paths: list[str]) -> bool:
        tell(*(f"  {path}" for path in paths))
        if purge and not yes:
            if not can_ask():
                raise NeedsConfirmation("A purge cannot be undone: add --yes to go ahead.")
            return typer.confirm(
                f"Erase all that the library has of {len(paths)} file(s), for good?", err=True
            )
        # Nothing is lost, as `undo` or a new ingest brings it all back: so a script is not asked.
        return yes or not can_ask() or typer.confirm(f"Remove {len(paths)} recording(s)?", err=True)

    report = open_library(index).remove(targets, purge=purge, confirm=confirm)
    if as_json:
        show_json(report)
    else:
        show(
            f"{'Purged' if purge else 'Removed'} {len(report.removed)} recording(s). The files are untouched."
        )
    report_problems(report.problems)


def undo(yes: Yes = False, index: Index = None, as_json: Json = False) -> None:
    """Take back the last operation. An ingest needs --yes."""

    reverted = open_library(index).undo(yes=yes)
    if as_json:
        show_json(vars(reverted) | {"undone": True})
    else:
        show(f"Reverted operation {reverted.operation}, {reverted.command}: {reverted.summary}")


def redo(index: Index = None, as_json: Json = False) -> None:
    """Take back the last undo."""
    restored = open_library(index).redo()
    if as_json:
        show_json(restored)
    else:
        show(f"Restored operation {restored.operation}, {restored.command}: {restored.summary}")


def history(index: Index = None, as_json: Json = False) -> None:
    """List the operations that changed the library."""

    entries = open_library(index).history()
    if as_json:
        for entry in entries:
            show_json(entry)
        return
    rows = [
        (
            each.operation,
            each.time[:16].replace("T", " "),
            each.command,
            "(undone) " * each.undone + each.summary,
        )
        for each in entries
    ]
    show_table(rows, header=("No.", "Time", "Command", "What"))


def check(
    repair: Annotated[bool, typer.Option("--repair", help="Rebuild all that can be derived.")] = False,
    index: Index = None,
    as_json: Json = False,
) -> None:
    """Verify the library's files."""

    report = open_library(index).check(repair=repair)
    if as_json:
        show_json(vars(report) | {"ok": report.ok})
    else:
        for line in report.repaired:
            show(f"Repaired: {line}")
        tell(*report.notes)
        if missing := report.audio_not_found:
            tell(
                f"The audio of {len(missing)} recording(s) is not in place, such as {missing[0]}. They are kept."
            )
        show(
            "The library is sound."
            if report.ok
            else "The library is damaged." + " Add --repair." * (not repair)
        )
    report_problems(report.problems)
