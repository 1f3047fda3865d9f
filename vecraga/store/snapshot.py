"""Reading a library as it stood at one commit. Readers take no lock."""

import sys
import zlib
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from vecraga.errors import DamagedLibrary
from vecraga.runtime.devices import core_count
from vecraga.store.index import MappedIndex, search_part
from vecraga.store.manifest import Manifest, Part, Series
from vecraga.store.recovery import current_manifest
from vecraga.store.tables import migrated, read_part, schema_of

_ON_THREADS_FROM_PARTS = 3
_KEPT_MAPPED_FROM_BYTES = 64 << 20


class _PartReplaced(Exception):
    pass


class Snapshot:
    """The tables and indexes of a library at one commit."""

    def __init__(self, folder: Path, manifest: Manifest) -> None:
        self.folder = folder
        self.manifest = manifest
        # Merging replaces parts but never moves a row, so a newer list of parts serves this snapshot too.
        self._layout = manifest
        self._undone_in: dict[str, list[int]] = {}
        self._searched: dict[tuple[Path, int], MappedIndex | None] = {}

    @classmethod
    def latest(cls, folder: Path) -> Snapshot:
        return cls(folder, current_manifest(folder))

    def read(self, table: str, columns: Sequence[str] | None = None) -> pa.Table:
        """A whole table, without any rows that were lost to damage."""
        count = self.manifest.row_count(table)

        def read_one(path: Path, part: Part) -> pa.Table:
            # Parquet's own checksums leave out the footer, where a changed byte can hide a column.
            if table == "labels" and zlib.crc32(path.read_bytes()) != part.crc32:
                raise ValueError("its checksum has changed")
            return read_part(path, None, columns)[: count - part.start]

        return _joined(table, self._each_part(Series(table), read_one), columns)

    def take(
        self, table: str, rows: Sequence[int] | np.ndarray, columns: Sequence[str] | None = None
    ) -> pa.Table:
        """The rows with these numbers, in the order asked for. Reads only the row groups that hold them."""
        wanted, order = np.unique(np.asarray(rows, np.int64), return_inverse=True)

        def within(part: Part) -> np.ndarray:
            first, last = np.searchsorted(wanted, [part.start, part.stop])
            return wanted[first:last] - part.start

        pieces = self._each_part(
            Series(table),
            lambda path, part: read_part(path, within(part), columns),
            needed=lambda part: len(within(part)) > 0,
        )
        found = _joined(table, pieces, columns)
        if len(found) < len(wanted):
            raise DamagedLibrary(self.folder, f"rows of the table {table} are lost")
        return found.take(order)

    def search(
        self, table: str, queries: np.ndarray, k: int, allowed: np.ndarray, *, rough: bool = False
    ) -> tuple[np.ndarray, np.ndarray]:
        """The nearest rows of a table of windows, among those marked in `allowed` (one flag per row).

        Returns cosines and row numbers, [queries, k], best first and padded with row -1.
        """
        queries, searched = np.ascontiguousarray(queries, np.float32), np.count_nonzero(allowed)

        def search_one(path: Path, part: Part) -> tuple[np.ndarray, np.ndarray]:
            flags = np.zeros(part.stop - part.start, bool)
            known = allowed[part.start : part.stop]
            flags[: len(known)] = known
            cosines, positions = search_part(
                self._index_at(path), queries, k, flags, share=np.count_nonzero(flags) / searched, rough=rough
            )
            is_padding = positions < 0
            return np.where(is_padding, -np.inf, cosines), np.where(is_padding, -1, positions + part.start)

        found = self._each_part(
            Series(table, "faiss"),
            search_one,
            needed=lambda part: bool(allowed[part.start : part.stop].any()),
        )
        padding = (np.full((len(queries), k), -np.inf), np.full((len(queries), k), -1))
        cosines, rows = (np.hstack(tables) for tables in zip(*found, padding, strict=True))
        best = np.argsort(-cosines, axis=1, kind="stable")[:, :k]
        return np.take_along_axis(cosines, best, 1), np.take_along_axis(rows, best, 1)

    def _index_at(self, path: Path) -> MappedIndex:
        """Mapping a large index takes longer than searching it, so from its second search on it stays mapped.

        A command that searches once then holds one part at a time. Windows cannot delete a mapped file.
        """
        status = path.stat()
        mapped = self._searched.get(key := (path, status.st_mtime_ns)) or MappedIndex.of(path)
        if status.st_size >= _KEPT_MAPPED_FROM_BYTES and sys.platform != "win32":
            self._searched[key] = mapped if key in self._searched else None
        return mapped

    @cached_property
    def operations(self) -> pa.Table:
        return self.read("operations")

    @cached_property
    def undone(self) -> set[int]:
        """The numbers of the operations that are undone. A redo undoes an undo."""
        reverting = self.operations.filter(self.operations["undoes"].is_valid()).select(
            ["operation", "undoes"]
        )
        undone: set[int] = set()
        for row in reversed(reverting.to_pylist()):
            if row["operation"] not in undone:
                undone.add(row["undoes"])
        return undone

    def undone_in(self, table: str) -> list[int]:
        """Those of them that have rows in this table."""
        if not self.undone or "operation" not in schema_of(table).names:
            return []
        if table not in self._undone_in:
            operations = self.read(table, ["operation"])[0].unique().to_pylist()
            self._undone_in[table] = sorted(self.undone.intersection(operations))
        return self._undone_in[table]

    def log(self, table: str) -> pa.Table:
        """A log's rows, oldest first, without blanked ones and those of undone operations."""
        rows = self.read(table)
        is_void = pc.is_in(rows["operation"], pa.array([None, *self.undone], pa.int32()))
        return rows.filter(pc.invert(is_void)) if pc.any(is_void).as_py() else rows

    def _each_part[T](
        self, series: Series, use: Callable[[Path, Part], T], needed: Callable[[Part], bool] = lambda _: True
    ) -> list[T]:
        """Apply `use` to each needed part. If a merge has replaced one, start again with the newer list."""
        count, listed = self.manifest.row_count(series.table), self._layout.parts.get(series, [])
        parts = [part for part in listed if part.start < count and not part.is_hole and needed(part)]

        def use_one(part: Part) -> T:
            path = series.paths(self.folder, part)[0]
            try:
                if path.stat().st_size != part.size_bytes:
                    raise ValueError("its size has changed")
                return use(path, part)
            except PermissionError:
                raise
            except (OSError, ValueError, RuntimeError, pa.ArrowException) as error:
                self._layout = current_manifest(self.folder)
                if part in self._layout.parts.get(series, [part]):
                    raise DamagedLibrary(path, error) from error
                raise _PartReplaced from error

        try:
            # FAISS has threads of its own.
            if len(parts) < _ON_THREADS_FROM_PARTS or series.suffix == "faiss":
                return list(map(use_one, parts))
            with ThreadPoolExecutor(core_count()) as pool:
                return list(pool.map(use_one, parts))
        except _PartReplaced:
            return self._each_part(series, use, needed)


def _joined(table: str, pieces: list[pa.Table], columns: Sequence[str] | None) -> pa.Table:
    if pieces:
        return pa.concat_tables(pieces if columns else [migrated(table, piece) for piece in pieces])
    empty = schema_of(table).empty_table()
    return empty.select(columns) if columns else empty
