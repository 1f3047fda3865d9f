from pathlib import Path
from typing import Annotated

import typer

from vecraga.commands.options import Index, Json, Yes, open_library
from vecraga.commands.output import can_ask, report_problems, show, show_json, tell


def run(
    targets: Annotated[
        list[Path], typer.Argument(metavar="PATH...", help="Files or folders.", readable=False)
    ],
    yes: Yes = False,
    index: Index = None,
    as_json: Json = False,
) -> None:
    """Take recordings out of the library. Files and labels are kept."""
    from vecraga.library.removing import remove

    def confirm(paths: list[str]) -> bool:
        tell(*(f"  {path}" for path in paths))
        # Nothing is lost, as `undo` or a new ingest brings it all back: so a script is not asked.
        return yes or not can_ask() or typer.confirm(f"Remove {len(paths)} recording(s)?", err=True)

    report = remove(open_library(index), targets, confirm=confirm)
    if as_json:
        show_json(report)
    else:
        show(f"Removed {len(report.removed)} recording(s). The files are untouched.")
    report_problems(report.problems)
