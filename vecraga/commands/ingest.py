"""`ingest`, and its progress bar."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from vecraga.commands.options import Device, Index, Json, Replace, open_library
from vecraga.commands.output import report_problems, show, show_json, tell
from vecraga.notation import format_time

if TYPE_CHECKING:
    from vecraga.results import IngestProgress

_LINE_EVERY_S = 30


def ingest(
    paths: Annotated[
        list[Path], typer.Argument(metavar="PATH...", help="Files and folders.", readable=False)
    ],
    labels: Annotated[Path | None, typer.Option(metavar="SHEET", help="A CSV or Excel label sheet.")] = None,
    pattern: Annotated[
        str | None, typer.Option(metavar="P", help="Labels from paths: '{singer}/{raga}/*'.")
    ] = None,
    singer_from_tags: Annotated[
        bool, typer.Option("--singer-from-tags", help="Take the artist tag for the singer.")
    ] = False,
    tradition: Annotated[
        str | None, typer.Option(metavar="T", help="Mark the files carnatic or hindustani. Or any.")
    ] = None,
    replace: Replace = False,
    recipe: Annotated[
        str | None,
        typer.Option(metavar="R", help="thesis: Spleeter, openSMILE and librosa for voices. Or default."),
    ] = None,
    separate: Annotated[
        bool, typer.Option("--separate", help="Put Spleeter before the voice network. Much slower.")
    ] = False,
    pitch_tracks: Annotated[
        bool,
        typer.Option("--pitch-tracks", help="Where a piece has audio and a pitch track, take the track."),
    ] = False,
    refresh: Annotated[
        bool, typer.Option("--refresh", help="Redo what other models analysed; retry skipped files.")
    ] = False,
    workers: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Cores to use. Default: all.")
    ] = None,
    device: Device = "auto",
    cluster: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Analyse on this Dask scheduler's workers.")
    ] = None,
    index: Index = None,
    as_json: Json = False,
) -> None:
    """Add files and folders. Only new audio is analysed."""

    library = open_library(index, must_exist=False)
    tell(f"Library: {library.folder}")
    try:
        with ingest_progress() as on_progress:
            report = library.ingest(
                paths,
                labels=labels,
                pattern=pattern,
                singer_from_tags=singer_from_tags,
                tradition=tradition,
                recipe=recipe,
                separate=separate,
                pitch_tracks=pitch_tracks,
                refresh=refresh,
                workers=workers,
                device=device,
                cluster=cluster,
                replace=replace,
                on_progress=on_progress,
            )
    except KeyboardInterrupt:
        tell("Stopped. Finished files are kept: run the same command to go on.")
        raise
    tell(
        *report.notes, *(f"Skipped as before: {each.path}: {each.message}" for each in report.skipped_before)
    )
    if as_json:
        show_json(vars(report) | {"library": str(library.folder)})
    else:
        show(report.summary())
    report_problems([f"{each.path}: {each.message}" for each in report.failed] + report.label_problems)


@contextmanager
def ingest_progress() -> Iterator[Callable[[IngestProgress], None]]:
    """A bar in a terminal, and an occasional line in a log."""
    if not sys.stderr.isatty():
        yield _progress_lines()
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TimeRemainingColumn

    columns = ("{task.description}", BarColumn(), TaskProgressColumn(), TimeRemainingColumn(), "left")
    with Progress(*columns, console=Console(stderr=True), transient=True, speed_estimate_period=300) as bar:
        task = bar.add_task("Starting", total=None)
        yield lambda now: bar.update(
            task,
            description=f"Analysing: {now.done_files}/{now.total_files} files",
            completed=now.done_bytes,
            total=now.total_bytes,
        )


def _progress_lines() -> Callable[[IngestProgress], None]:
    started = told = time.monotonic()

    def update(now: IngestProgress) -> None:
        nonlocal told
        if time.monotonic() - told > _LINE_EVERY_S and now.done_bytes:
            told, share = time.monotonic(), now.done_bytes / now.total_bytes
            left = format_time((told - started) * (1 - share) / share)
            tell(f"Analysing: {now.done_files}/{now.total_files} files, {share:.0%}, about {left} left")

    return update
