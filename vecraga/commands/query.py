from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from vecraga.commands.options import AssumedTradition, Device, End, Index, Json, Start, Tonic
from vecraga.commands.output import report_problems, show_json, tell
from vecraga.errors import UsageError, VecragaError


def run(
    files: Annotated[list[Path], typer.Argument(metavar="FILE...", readable=False)],
    start_s: Start = None,
    end_s: End = None,
    tonic: Tonic = None,
    tradition: AssumedTradition = None,
    top: Annotated[int, typer.Option(metavar="N", help="Candidates and similar recordings to list.")] = 5,
    plot: Annotated[
        Path | None, typer.Option(metavar="OUT.png", help="Draw the timeline, contour and svaras.")
    ] = None,
    device: Device = "auto",
    index: Index = None,
    as_json: Json = False,
) -> None:
    """Show a file's tonic, raga, singer and timeline, and what sounds like it."""
    from vecraga.commands.query_report import show_query
    from vecraga.library.core.folder import LibraryFolder
    from vecraga.library.search import querying

    if plot and len(files) > 1:
        raise UsageError("--plot draws one file. Query the others by themselves.")
    query = partial(querying.plot, to=plot) if plot else querying.query
    library = LibraryFolder(index)
    library.contents_or_empty()
    without = f"No library at {library.folder}: using the shipped ragas alone."
    tell(f"Library: {library.folder}" if library.exists else without)
    problems = []
    for file in files:
        try:
            result = query(
                library,
                file,
                start_s=start_s,
                end_s=end_s,
                tonic=tonic,
                tradition=tradition,
                top=top,
                device=device,
            )
        except UsageError:
            raise
        except VecragaError as error:
            problems.append(str(error))
            continue
        if result.damage:
            tell(f"{file}: {result.damage}")
        (show_json if as_json else show_query)(result)
        if plot:
            tell(f"Picture: {plot.resolve()}")
    report_problems(problems)
