"""Searching the FAISS archive for the passages most like some vectors."""

from collections.abc import Collection

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from vecraga.audio.spans import Span
from vecraga.results import SimilarPassage
from vecraga.state.entries import entries
from vecraga.state.library_state import LibraryState
from vecraga.state.records import Windows

MAX_QUERY_WINDOWS = 16
_HITS_PER_WINDOW = 128


class Archive:
    """The index of one kind of window, limited to the library's model and its present recordings."""

    def __init__(
        self,
        state: LibraryState,
        kind: str,
        *,
        leave_out: Collection[str] = (),
        only: Collection[str] | None = None,
    ) -> None:
        table = state.pipeline.tables[kind]
        present = state.present.select(["recording", f"{kind}_table", f"{kind}_start", f"{kind}_stop"])
        recording, tables, starts, stops = present.columns
        wanted = pc.and_(pc.equal(tables, table), pc.greater(stops, starts))
        wanted = pc.and_(wanted, pc.invert(pc.is_in(recording, pa.array(list(leave_out), pa.string()))))
        if only is not None:
            wanted = pc.and_(wanted, pc.is_in(recording, pa.array(list(only), pa.string())))
        placed = present.filter(wanted).sort_by(f"{kind}_start")
        self._snapshot, self._table, self._ids = state.snapshot, table, placed["recording"]
        self._starts, self._stops = (placed[f"{kind}_{edge}"].to_numpy() for edge in ("start", "stop"))
        edges = np.column_stack([self._starts, self._stops]).ravel()
        lengths = np.diff(edges, prepend=0, append=state.snapshot.manifest.row_count(table))
        self.allowed = np.repeat(np.arange(len(lengths)) % 2 == 1, lengths)

    def search(self, queries: np.ndarray, k: int, *, rough: bool = False) -> tuple[np.ndarray, np.ndarray]:
        """Cosines and row numbers [queries, k], padded with row -1. `rough` suits a shortlist by many votes."""
        return self._snapshot.search(self._table, queries, k, self.allowed, rough=rough)

    @property
    def row_count(self) -> int:
        return int((self._stops - self._starts).sum())

    @property
    def recordings(self) -> list[str]:
        return self._ids.to_pylist()

    def locate(self, rows: np.ndarray) -> tuple[list[str], np.ndarray, np.ndarray]:
        """The recordings of `rows` in order of first appearance; then each row's, and its window's number there."""
        owners = np.searchsorted(self._starts, rows, side="right") - 1
        distinct, first, positions = np.unique(owners, return_index=True, return_inverse=True)
        order = np.argsort(first)
        ids = self._ids.take(distinct[order]).to_pylist()
        return ids, np.argsort(order)[positions], rows - self._starts[owners]

    def recording_of(self, row: int) -> str:
        return self._ids[self._owner(row)].as_py()

    def leave_out_recording_of(self, row: int) -> None:
        owner = self._owner(row)
        self.allowed[self._starts[owner] : self._stops[owner]] = False

    def has(self, row: int) -> bool:
        return row >= 0 and bool(self.allowed[row])

    def spans(self, rows: list[int]) -> list[dict[str, float]]:
        return self._snapshot.take(self._table, rows, ["start_s", "end_s"]).to_pylist()

    def _owner(self, row: int) -> int:
        return int(np.searchsorted(self._starts, row, side="right")) - 1


def similar_passages(
    state: LibraryState, kind: str, windows: Windows, *, top: int, leave_out: Collection[str] = ()
) -> list[SimilarPassage]:
    """The best passage of each of the `top` most similar recordings."""
    archive, queries = Archive(state, kind, leave_out=leave_out), windows.at_most(MAX_QUERY_WINDOWS)
    best: list[tuple[int, int, float]] = []
    while len(best) < top and len(queries.spans):
        cosines, rows = archive.search(queries.vectors, _HITS_PER_WINDOW)
        if rows.max() < 0:
            break
        # One long recording can fill a window's hits and hide others; those show in the next search.
        complete_above = cosines[:, -1].max()
        for query, hit in zip(*np.unravel_index(np.argsort(-cosines, axis=None), cosines.shape), strict=True):
            row, cosine = int(rows[query, hit]), float(cosines[query, hit])
            if cosine < complete_above or len(best) == top:
                break
            if archive.has(row):
                best.append((row, int(query), cosine))
                archive.leave_out_recording_of(row)
    ids = [archive.recording_of(row) for row, _, _ in best]
    listed = {entry.recording: entry for entry in entries(state, ids)} if ids else {}
    found = []
    for (_, query, cosine), id_, place in zip(
        best, ids, archive.spans([row for row, _, _ in best]), strict=True
    ):
        span, asked = Span(**place), queries.spans[query].tolist()
        item = max(listed[id_].items, key=lambda item: item.span.overlap_s(span))
        names = item.name_of("raga"), item.name_of("singer"), item.title
        found.append(
            SimilarPassage(kind, listed[id_].path, *span, min(cosine, 1.0), *Span(*asked), id_, *names)
        )
    return found
