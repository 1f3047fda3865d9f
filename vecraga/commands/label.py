from pathlib import Path
from typing import Annotated, Any

import typer

from vecraga.commands.options import End, Index, Json, Start, Tonic, Tradition, open_library
from vecraga.commands.output import report_problems, show, show_json, tell
from vecraga.errors import UsageError


def run(
    targets: Annotated[
        list[Path] | None,
        typer.Argument(metavar="TARGET...", help="Files, folders, or group:N.", readable=False),
    ] = None,
    raga: Annotated[
        str | None, typer.Option(metavar="R", help="In any usual spelling, or a name of your own.")
    ] = None,
    tradition: Tradition = None,
    singer: Annotated[list[str] | None, typer.Option(metavar="S", help="Repeat it for a duet.")] = None,
    tonic: Tonic = None,
    content: Annotated[
        str | None, typer.Option(metavar="C", help="vocal, instrumental, speech or silence.")
    ] = None,
    start_s: Start = None,
    end_s: End = None,
    clear: Annotated[bool, typer.Option("--clear", help="Take the labels away.")] = False,
    only: Annotated[
        list[str] | None, typer.Option(metavar="KIND", help="With --clear: only raga, singer, ...")
    ] = None,
    sheet: Annotated[
        Path | None, typer.Option("--from", metavar="SHEET", help="Import a label sheet, or Audacity labels.")
    ] = None,
    rename: Annotated[
        tuple[str, str] | None, typer.Option(metavar="OLD NEW", help="Rename a singer or raga.")
    ] = None,
    index: Index = None,
    as_json: Json = False,
) -> None:
    """Name the raga, singer, tonic or content of files, spans or a discovered group."""
    from vecraga.library.labels import labelling

    names: dict[str, Any] = {
        "raga": raga,
        "singer": singer,
        "tonic": tonic,
        "content": content,
        "tradition": tradition,
    }
    given = {name: value for name, value in names.items() if value is not None}
    about_targets = targets or clear or (start_s, end_s) != (None, None) or given.keys() - {"tradition"}
    if sum(map(bool, (about_targets, sheet, rename))) != 1 or (about_targets and not targets):
        raise UsageError(
            "Use one of: label TARGET... with labels, label --from SHEET, label --rename OLD NEW."
        )
    if (clear and given) or (only and not clear):
        raise UsageError(
            "To clear one kind of label, write: --clear --only raga. A new label needs no --clear."
        )
    library = open_library(index)
    if sheet:
        report = labelling.label_from(library, sheet, tradition=tradition)
    elif rename:
        report = labelling.rename(library, *rename, tradition=tradition)
    elif clear:
        report = labelling.clear_labels(
            library, targets or [], kinds=only or labelling.KINDS, start_s=start_s, end_s=end_s
        )
    else:
        report = labelling.label(library, targets or [], **given, start_s=start_s, end_s=end_s)
    tell(*report.notes)
    if as_json:
        show_json(report)
    else:
        show(f"Done: {report.summary}")
    report_problems(report.problems)
