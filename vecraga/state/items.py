"""Where the stored items of recordings lie."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from vecraga.audio.spans import Span
from vecraga.label_rules import ITEM
from vecraga.numerics import expand_ranges
from vecraga.state.cache import Arrays
from vecraga.state.cuts import GAP_S, is_same
from vecraga.state.labels import in_force
from vecraga.state.library_state import LibraryState
from vecraga.store.tables import is_in, where_in

_MOST_MELODY_IN_GAP_S = 2
_CACHED_FROM_ITEMS = 5000


@dataclass(frozen=True, eq=False)
class ItemTable:
    """Items as arrays. Each recording's come together, in order of time."""

    recordings: pa.Table
    """Rows of the `recordings` log."""
    owners: np.ndarray
    """Each item's position in `recordings`."""
    rows: np.ndarray
    """In the table of items."""
    spans: np.ndarray
    """[n, 2], in seconds."""

    def __len__(self) -> int:
        return len(self.rows)

    def take(self, chosen: np.ndarray | slice) -> ItemTable:
        return ItemTable(self.recordings, self.owners[chosen], self.rows[chosen], self.spans[chosen])

    def ids(self, positions: np.ndarray | slice = slice(None)) -> list[str]:
        """The recording of each."""
        return self.recordings["recording"].take(self.owners[positions]).to_pylist()

    def in_recordings(self, ids: Collection[str] | pa.ChunkedArray) -> np.ndarray:
        """Flags the items of these recordings."""
        return is_in(self.recordings["recording"], ids).to_numpy()[self.owners]

    def places(self, ids: Collection[str]) -> Iterator[tuple[int, str, Span]]:
        """The position, recording and span of each item of these recordings."""
        positions = np.flatnonzero(self.in_recordings(ids))
        return zip(
            positions.tolist(),
            self.ids(positions),
            map(Span._make, self.spans[positions].tolist()),
            strict=True,
        )


def item_table(
    state: LibraryState, ids: Collection[str] | None = None, *, with_gaps: bool = False
) -> ItemTable:
    """For these recordings or all.

    Stored items tile a recording, so a pause between two that a person marked is stored as one too. Such a gap
    is not part of the catalogue, unless it has a label of its own.
    """
    present = state.present if ids is None else where_in(state.present, "recording", ids)
    rows, owners = expand_ranges(present["items_start"].to_numpy(), present["items_stop"].to_numpy())

    def read() -> Arrays:
        stored = state.snapshot.take("items", rows, ["start_s", "end_s", "melody_s"])
        return {"times_s": np.column_stack([column.to_numpy() for column in stored.columns])}

    is_many = ids is None and len(rows) >= _CACHED_FROM_ITEMS
    source = state.version_of("recordings", "files", "items")
    starts_s, ends_s, melody_s = (state.cached("spans", read, source=source) if is_many else read())[
        "times_s"
    ].T
    items = ItemTable(present, owners, rows, np.column_stack([starts_s, ends_s]))
    is_empty = (ends_s - starts_s < GAP_S) & (melody_s < _MOST_MELODY_IN_GAP_S)
    if with_gaps or not (is_short := is_empty & (np.bincount(owners)[owners] > 1)).any():
        return items
    return items.take(np.delete(np.arange(len(rows)), list(_gaps(state, items, np.flatnonzero(is_short)))))


def item_spans(
    state: LibraryState, ids: Collection[str] | None = None, *, with_gaps: bool = False
) -> dict[str, dict[int, Span]]:
    """`item_table` by recording: each item's span by its row, in order of time."""
    items, found = item_table(state, ids, with_gaps=with_gaps), dict[str, dict[int, Span]]()
    for id_, row, span in zip(items.ids(), items.rows.tolist(), items.spans.tolist(), strict=True):
        found.setdefault(id_, {})[row] = Span(*span)
    return found


def _gaps(state: LibraryState, items: ItemTable, short: np.ndarray) -> Iterator[int]:
    logged = state.logged_labels(ids := items.ids(short))
    labels, marked = in_force(logged), defaultdict[str, list[Span]](list)
    for label in logged:
        marked[label.recording] += [label.span] if label.kind == ITEM and label.values else []
    left = np.bincount(items.owners)
    last = left.cumsum() - 1
    for position, id_, owner in zip(short.tolist(), ids, items.owners[short], strict=True):
        gap, whole = Span(*items.spans[position]), Span(0, items.spans[last[owner], 1])
        own = [each.span for each in labels.get(id_, []) if not each.cut_from_whole and each.kind != ITEM]
        is_labelled = any(span.overlap_s(gap) > span.duration_s / 2 for span in own)
        is_marked = any(is_same(gap, span.within(whole)) for span in marked[id_])
        if marked[id_] and left[owner] > 1 and not (is_labelled or is_marked):
            left[owner] -= 1
            yield position
