"""Writing to a library: append immutable parts, then swap the manifest.

The writers' lock is held for one commit. Small parts are merged afterwards, mostly outside the lock.
"""

import os
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
import pyarrow as pa
from filelock import FileLock

from vecraga.errors import VecragaError, reason
from vecraga.runtime.files import UNFINISHED_SUFFIX, discard, sync_folder, write_durably, write_unfinished
from vecraga.store.index import index_bytes
from vecraga.store.manifest import (
    PART_NAME,
    PARTS_FOLDER,
    Manifest,
    Part,
    Series,
    holds_library,
    write_manifest,
)
from vecraga.store.recovery import MARKER_PREFIX, current_manifest, marker_path
from vecraga.store.snapshot import Snapshot
from vecraga.store.tables import (
    LOGS,
    WINDOW_KINDS,
    blank_values,
    is_indexed,
    parquet_bytes,
    schema_of,
    vectors_in,
)

_ABANDONED_AFTER_S = 6 * 3600
"""A merge writes its file outside the lock, so an unfinished file may still be in use."""


class Commit:
    """Rows waiting to be appended. `before` is the latest snapshot, which the lock keeps current."""

    def __init__(self, before: Snapshot) -> None:
        self.before = before
        self._waiting: dict[str, list[pa.Table]] = {}
        self._next_rows: dict[str, int] = {}
        self._changes: dict[str, Mapping[int, Mapping | None]] = {}

    @property
    def is_empty(self) -> bool:
        return not self._waiting

    def append(self, table: str, rows: pa.Table | Sequence[Mapping]) -> range:
        """Queue rows for `table`, and return the row numbers that they will have."""
        start = self._next_rows.get(table, self.before.manifest.row_count(table))
        if len(rows):
            schema = schema_of(table)
            added = rows.cast(schema) if isinstance(rows, pa.Table) else pa.Table.from_pylist(rows, schema)
            self._waiting.setdefault(table, []).append(added)
            self._next_rows[table] = start + len(rows)
        return range(start, start + len(rows))

    def rewrite(self, table: str, changes: Mapping[int, Mapping | None]) -> None:
        """Queue changes to stored rows, by number: some new values, or None to blank the row."""
        self._changes[table] = changes

    def _write(self) -> None:
        if self.is_empty:
            return
        folder, before = self.before.folder, self.before.manifest
        marker, parts = marker_path(folder, before), dict(before.parts)
        marker.touch()
        for table, changes in self._changes.items():
            for series in _series_of(table):
                parts[series] = [self._rewritten(series, part, changes) for part in parts.get(series, [])]
        # Rows before the logs that point at them, and the operation last, as `recovery` expects.
        for table in sorted(self._waiting, key=lambda table: (table == "operations", table in LOGS)):
            if table == "operations":
                sync_folder(marker.parent)
            rows, start = pa.concat_tables(self._waiting[table]), before.row_count(table)
            for series in _series_of(table):
                parts[series] = [*parts.get(series, []), _write_part(folder, series, start, rows)]
        publish(folder, Manifest({series: own for series, own in parts.items() if own}))

    def _rewritten(self, series: Series, part: Part, changes: Mapping[int, Mapping | None]) -> Part:
        numbers = sorted(number for number in changes if part.start <= number < part.stop)
        if part.is_hole or not numbers:
            return part
        rows = _stored_rows(self.before, series.table, part.start, part.stop)
        assert rows is not None
        positions, order = np.array(numbers) - part.start, np.arange(len(rows))
        old = rows.take(positions).to_pylist()
        new = [
            row | dict(changes[number] or blank_values(row)) for number, row in zip(numbers, old, strict=True)
        ]
        order[positions] = len(rows) + np.arange(len(new))
        rows = pa.concat_tables([rows, pa.Table.from_pylist(new, rows.schema)]).take(order)
        return _write_part(self.before.folder, series, part.start, rows, part.generation + 1)


def _series_of(table: str) -> list[Series]:
    return [Series(table), Series(table, "faiss")] if is_indexed(table) else [Series(table)]


def _write_part(folder: Path, series: Series, start: int, rows: pa.Table, generation: int = 0) -> Part:
    content = _part_bytes(series, rows)
    part = Part.holding(start, start + len(rows), content, generation)
    for path in series.paths(folder, part):
        write_durably(path, content)
    return part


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
    """The writers' lock. Its thread may take it again. The system releases it if its process dies."""
    try:
        with FileLock(folder / "lock", is_singleton=True):
            yield
    except OSError as error:
        raise VecragaError(f"Cannot write to the library at {folder}: {reason(error)}.") from error


def publish(folder: Path, manifest: Manifest) -> None:
    """Swap in `manifest`, then delete merged parts and the leftovers of failed writes. Needs the lock."""
    write_manifest(folder, manifest)
    with suppress(OSError):
        for path in leftovers(folder, manifest):
            if path.suffix != UNFINISHED_SUFFIX or path.stat().st_mtime < time.time() - _ABANDONED_AFTER_S:
                discard(path)
        for marker in (folder / PARTS_FOLDER).glob(f"{MARKER_PREFIX}*"):
            discard(marker)


def leftovers(folder: Path, manifest: Manifest) -> list[Path]:
    """Part files and unfinished files that the manifest does not list."""
    listed = {name for series, part in manifest.listed() for name in series.file_names(part)}
    unlisted = set(os.listdir(folder / PARTS_FOLDER)) - listed  # noqa: PTH208 (a Path per part is slow)
    ours = [name for name in unlisted if PART_NAME.fullmatch(name) or name.endswith(UNFINISHED_SUFFIX)]
    return [folder / PARTS_FOLDER / name for name in ours] + list(folder.glob(f"*{UNFINISHED_SUFFIX}"))


def replace_parts(folder: Path, series: Series, old: list[Part], content: memoryview) -> None:
    """Replace adjacent parts with one, unless another process already has. Empty content leaves a hole."""
    new = Part.holding(old[0].start, old[-1].stop, content, max(part.generation for part in old))
    unfinished = {}
    try:
        for path in [] if new.is_hole else series.paths(folder, new):
            unfinished[path] = write_unfinished(folder / PARTS_FOLDER, content)
        with locked(folder):
            manifest = current_manifest(folder)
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
    rows = _stored_rows(snapshot, series.table, start, stop)
    return memoryview(b"") if rows is None else _part_bytes(series, rows)


def _stored_rows(snapshot: Snapshot, table: str, start: int, stop: int) -> pa.Table | None:
    is_kept = np.ones(stop - start, bool)
    for damaged, hole in snapshot.manifest.holes():
        if damaged == table:
            is_kept[max(hole.start - start, 0) : max(hole.stop - start, 0)] = False
    if not is_kept.any():
        return None
    rows = snapshot.take(table, start + np.flatnonzero(is_kept))
    # An index has no gaps: a lost row gets a neighbour's vector, and no search is allowed to return it.
    return rows if is_kept.all() else rows.take(np.maximum(np.cumsum(is_kept) - 1, 0))


def _part_bytes(series: Series, rows: pa.Table) -> memoryview:
    if series.suffix == "faiss":
        is_archive = series.table.startswith(WINDOW_KINDS)
        return index_bytes(vectors_in(rows["vector"], np.float16), exact=not is_archive)
    return parquet_bytes(rows, read_whole=series.table in LOGS)
