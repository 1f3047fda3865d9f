"""Writing to a library: append immutable parts, then swap the manifest.

The writers' lock is held for one commit. Small parts are merged afterwards, mostly outside the lock.
"""

import math
import os
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
import pyarrow as pa
from filelock import FileLock

from vecraga.errors import VecragaError
from vecraga.runtime.files import UNFINISHED_SUFFIX, discard, write_durably, write_unfinished
from vecraga.store.index import index_bytes
from vecraga.store.manifest import (
    PART_NAME,
    PARTS_FOLDER,
    Manifest,
    Part,
    Series,
    holds_library,
    read_manifest,
    write_manifest,
)
from vecraga.store.snapshot import Snapshot
from vecraga.store.tables import LOGS, is_indexed, parquet_bytes, schema_of, vectors_in

_ABANDONED_AFTER_S = 6 * 3600
"""A merge writes its file outside the lock, so an unfinished file may still be in use."""

MERGED_AT_ONCE = 8
"""Parts are merged once this many of similar size have built up."""
_FULL_PART_BYTES = {"parquet": 8 << 20, "faiss": 32 << 20}
"""A part this large is left alone, which bounds the time and memory of one merge."""


class Commit:
    """Rows waiting to be appended. `before` is the latest snapshot, which the lock keeps current."""

    def __init__(self, before: Snapshot) -> None:
        self.before = before
        self._waiting: dict[str, list[pa.Table]] = {}
        self._next_rows: dict[str, int] = {}

    def append(self, table: str, rows: pa.Table | Sequence[Mapping]) -> range:
        """Queue rows for `table`, and return the row numbers that they will have."""
        start = self._next_rows.get(table, self.before.manifest.row_count(table))
        if len(rows):
            schema = schema_of(table)
            added = rows.cast(schema) if isinstance(rows, pa.Table) else pa.Table.from_pylist(rows, schema)
            self._waiting.setdefault(table, []).append(added)
            self._next_rows[table] = start + len(rows)
        return range(start, start + len(rows))

    def _write(self) -> None:
        if not self._waiting:
            return
        folder, before = self.before.folder, self.before.manifest
        parts = dict(before.parts)
        # Rows before the logs that point at them, so that even the leftovers of a crash make sense.
        for table, pieces in sorted(self._waiting.items(), key=lambda entry: entry[0] in LOGS):
            rows, start = pa.concat_tables(pieces), before.row_count(table)
            suffixes = ("parquet", "faiss") if is_indexed(table) else ("parquet",)
            for series in (Series(table, suffix) for suffix in suffixes):
                content = _part_bytes(series, rows)
                part = Part.holding(start, start + len(rows), content)
                for path in series.paths(folder, part):
                    write_durably(path, content)
                parts[series] = [*parts.get(series, []), part]
        publish(folder, Manifest(parts))


def create_library(folder: Path) -> None:
    """Start an empty library, unless there is one."""
    with locked(folder):
        if not holds_library(folder):
            write_manifest(folder, Manifest())


@contextmanager
def committing(folder: Path) -> Iterator[Commit]:
    """Take the lock and yield a `Commit`. Its rows are written atomically when the block ends without error."""
    with locked(folder):
        commit = Commit(Snapshot.latest(folder))
        yield commit
        commit._write()


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """The writers' lock. The system releases it if its process dies."""
    try:
        with FileLock(folder / "lock"):
            yield
    except OSError as error:
        raise VecragaError(f"Cannot write to the library at {folder}: {error.strerror or error}.") from error


def publish(folder: Path, manifest: Manifest) -> None:
    """Swap in `manifest`, then delete merged parts and the leftovers of failed writes. Needs the lock."""
    write_manifest(folder, manifest)
    with suppress(OSError):
        for path in leftovers(folder, manifest):
            if path.suffix != UNFINISHED_SUFFIX or path.stat().st_mtime < time.time() - _ABANDONED_AFTER_S:
                discard(path)


def leftovers(folder: Path, manifest: Manifest) -> list[Path]:
    """Part files and unfinished files that the manifest does not list."""
    listed = {name for series, part in manifest.listed() for name in series.file_names(part)}
    unlisted = set(os.listdir(folder / PARTS_FOLDER)) - listed  # noqa: PTH208 (a Path per part is slow)
    ours = [name for name in unlisted if PART_NAME.fullmatch(name) or name.endswith(UNFINISHED_SUFFIX)]
    return [folder / PARTS_FOLDER / name for name in ours] + list(folder.glob(f"*{UNFINISHED_SUFFIX}"))


def merge_small_parts(folder: Path) -> None:
    """Merge runs of small parts. This is optional after a commit, and a failure leaves the library intact."""
    with suppress(OSError, VecragaError):
        while _merge_once(Snapshot.latest(folder)):
            pass


def replace_parts(folder: Path, series: Series, old: list[Part], content: memoryview) -> None:
    """Replace adjacent parts with one, unless another process already has. Empty content leaves a hole."""
    new = Part.holding(old[0].start, old[-1].stop, content)
    unfinished = {}
    try:
        for path in [] if new.is_hole else series.paths(folder, new):
            unfinished[path] = write_unfinished(folder / PARTS_FOLDER, content)
        with locked(folder):
            manifest = read_manifest(folder)
            parts = manifest.parts[series]
            if all(part in parts for part in old):
                for path, written in unfinished.items():
                    written.replace(path)
                manifest.parts[series] = sorted([new, *(part for part in parts if part not in old)])
                publish(folder, manifest)
    finally:
        for written in unfinished.values():
            discard(written)


def rewritten_bytes(snapshot: Snapshot, series: Series, start: int, stop: int) -> memoryview:
    """The content of a part for these rows, from the table as it is stored. Empty if they are all lost."""
    is_kept = np.ones(stop - start, bool)
    for table, hole in snapshot.manifest.holes():
        if table == series.table:
            is_kept[max(hole.start - start, 0) : max(hole.stop - start, 0)] = False
    if not is_kept.any():
        return memoryview(b"")
    rows = snapshot.take(series.table, start + np.flatnonzero(is_kept))
    # An index has no gaps: a lost row gets a neighbour's vector, and no search is allowed to return it.
    return _part_bytes(series, rows if is_kept.all() else rows.take(np.maximum(np.cumsum(is_kept) - 1, 0)))


def _part_bytes(series: Series, rows: pa.Table) -> memoryview:
    if series.suffix == "faiss":
        return index_bytes(vectors_in(rows["vector"]))
    return parquet_bytes(rows, read_whole=series.table in LOGS)


def _merge_once(snapshot: Snapshot) -> bool:
    for series, parts in snapshot.manifest.parts.items():
        if run := _run_to_merge(parts, _FULL_PART_BYTES[series.suffix]):
            content = rewritten_bytes(snapshot, series, run[0].start, run[-1].stop)
            replace_parts(snapshot.folder, series, run, content)
            return True
    return False


def _run_to_merge(parts: list[Part], full_bytes: int) -> list[Part]:
    """The newest parts, if enough of them are in one size tier. Tiers limit how often a row is rewritten."""
    run: list[Part] = []
    for part in reversed(parts):
        if part.is_hole or part.size_bytes >= full_bytes:
            break
        if len(run) >= MERGED_AT_ONCE and _tier(part) > max(map(_tier, run)):
            break
        run.insert(0, part)
    while run and _tier(run[0]) > max(map(_tier, run[1:]), default=0):
        run.pop(0)
    return run if len(run) >= MERGED_AT_ONCE else []


def _tier(part: Part) -> int:
    return int(math.log(max(part.size_bytes / 32_768, 1), MERGED_AT_ONCE))
