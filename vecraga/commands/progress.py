"""Showing how far an ingest has got."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from vecraga.audio.times import format_time
from vecraga.commands.output import tell

if TYPE_CHECKING:
    from vecraga.library.ingest.ingest_report import IngestProgress

_LINE_EVERY_S = 30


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
            description=f"Listening: {now.done_files}/{now.total_files} files",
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
            tell(f"Listening: {now.done_files}/{now.total_files} files, {share:.0%}, about {left} left")

    return update
