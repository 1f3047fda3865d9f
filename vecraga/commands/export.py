import sys
from pathlib import Path
from typing import Annotated

import typer

from vecraga.commands.options import Index, Json, open_library
from vecraga.commands.output import show, show_json
from vecraga.errors import UsageError


def run(
    to: Annotated[
        Path | None,
        typer.Argument(metavar="[TO]", help="A .csv, .jsonl or .parquet file, or a folder.", readable=False),
    ] = None,
    format: Annotated[
        str | None,
        typer.Option(metavar="F", help="csv, jsonl, parquet, audacity or m3u. Default: by suffix."),
    ] = None,
    by: Annotated[
        str | None, typer.Option(metavar="KIND", help="Playlists by raga, singer or group.")
    ] = None,
    raga: Annotated[str | None, typer.Option(metavar="R", help="Only recordings of this raga.")] = None,
    singer: Annotated[str | None, typer.Option(metavar="S", help="Only recordings of this singer.")] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace files that exist.")] = False,
    index: Index = None,
    as_json: Json = False,
) -> None:
    """Write the catalogue as a sheet, JSON Lines, Parquet, Audacity labels or playlists. Without TO, print it."""
    from vecraga.library.browse.listing import list_recordings
    from vecraga.library.export.exporting import TEXT_FORMATS, export

    library = open_library(index)
    if to is None:
        as_text = TEXT_FORMATS.get((format or ("jsonl" if as_json else "csv")).lower())
        if as_text is None or by:
            raise UsageError("Only csv and jsonl can be printed. Name a file or folder to export to.")
        sys.stdout.buffer.write(as_text(list_recordings(library, raga=raga, singer=singer)))
        return
    report = export(library, to, format=format, by=by, raga=raga, singer=singer, overwrite=overwrite)
    if as_json:
        show_json(report)
    else:
        written = (
            report.files[0] if len(report.files) == 1 else f"{len(report.files)} files in {to.resolve()}"
        )
        show(f"Exported {report.recordings} recording(s): {written}")
