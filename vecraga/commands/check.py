from typing import Annotated

import typer

from vecraga.commands.options import Index, Json, open_library
from vecraga.commands.output import report_problems, show, show_json, tell


def run(
    repair: Annotated[bool, typer.Option("--repair", help="Rebuild all that can be derived.")] = False,
    index: Index = None,
    as_json: Json = False,
) -> None:
    """Verify the library's files."""
    from vecraga.library.checking import check

    report = check(open_library(index), repair=repair)
    if as_json:
        show_json(vars(report) | {"ok": report.ok})
    else:
        for line in report.repaired:
            show(f"Repaired: {line}")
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
