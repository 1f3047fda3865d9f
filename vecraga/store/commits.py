"""Changing a library: append immutable parts, then swap the manifest. The lock is held for one commit."""

import os
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
import pyarrow as pa
from filelock import FileLock

from vecraga.errors import VecragaError
from vecraga.networks.durable import UNFINISHED_SUFFIX, discard, write_durably
from vecraga.store.archive import index_bytes
from vecraga.store.columns import vectors_in
from vecraga.store.manifest import (
    PART_NAME,
    PARTS_FOLDER,
    Manifest,
    Part,
    Series,
    holds_library,
    write_manifest,
)
from vecraga.store.parquet import parquet_bytes
from vecraga.store.schemas import LOGS, is_indexed, schema_of
from vecraga.store.snapshot import Snapshot

_ABANDONED_AFTER_S = 6 * 3600
"""A merge writes its file outside the lock, so an unfinished file may still be in use."""


class Commit:
    """Rows waiting to be appended. `before` is the library just before them; nobody else can change it."""

    def __init__(self, before: Snapshot) -> None:
        self.before = before
        self._waiting: dict[str, list[pa.Table]] = {}
        self._next_rows: dict[str, int] = {}

    def append(self, table: str, rows: pa.Table | Sequence[Mapping]) -> range:
        """Returns the numbers that the rows will have."""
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
            for series in [Series(table), Series(table, "faiss")][: 1 + is_indexed(table)]:
                content = _part_bytes(series, rows)
                part = Part.holding(start, start + len(rows), content)
                for path in series.paths(folder, part):
                    write_durably(path, content)
                parts[series] = [*parts.get(series, []), part]
        publish(folder, Manifest(parts))


def _part_bytes(series: Series, rows: pa.Table) -> memoryview:
    if series.suffix == "faiss":
        return index_bytes(vectors_in(rows["vector"]))
    return parquet_bytes(rows, read_whole=series.table in LOGS)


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


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """The writers' lock. The system releases it if its process dies."""
    try:
        with FileLock(folder / "lock"):
            yield
    except OSError as error:
        raise VecragaError(f"Cannot write to the library at {folder}: {error.strerror or error}.") from error


def create_library(folder: Path) -> None:
    """Start an empty library, unless there is one."""
    with locked(folder):
        if not holds_library(folder):
            write_manifest(folder, Manifest())


@contextmanager
def committing(folder: Path) -> Iterator[Commit]:
    """All that is appended inside the block lands together, or none of it."""
    with locked(folder):
        commit = Commit(Snapshot.latest(folder))
        yield commit
        commit._write()


def publish(folder: Path, manifest: Manifest) -> None:
    """Swap in `manifest`, then delete merged parts and the leftovers of failed writes. Needs the lock."""
    write_manifest(folder, manifest)
    with suppress(OSError):
        for path in leftovers(folder, manifest):
            if path.suffix != UNFINISHED_SUFFIX or path.stat().st_mtime < time.time() - _ABANDONED_AFTER_S:
                discard(path)


def leftovers(folder: Path, manifest: Manifest) -> list[Path]:
    """Files of ours that the manifest does not list."""
    listed = {name for series, part in manifest.listed() for name in series.file_names(part)}
    unlisted = set(os.listdir(folder / PARTS_FOLDER)) - listed  # noqa: PTH208 (a Path per part is slow)
    ours = [name for name in unlisted if PART_NAME.fullmatch(name) or name.endswith(UNFINISHED_SUFFIX)]
    return [folder / PARTS_FOLDER / name for name in ours] + list(folder.glob(f"*{UNFINISHED_SUFFIX}"))
