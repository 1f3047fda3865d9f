"""Where the stored items of recordings lie."""

from collections.abc import Collection

from vecraga.audio.spans import Span
from vecraga.numerics import expand_ranges
from vecraga.results import ITEM
from vecraga.state.cuts import GAP_S
from vecraga.state.library_state import LibraryState, where_in

_MOST_MELODY_IN_GAP_S = 2


def item_spans(
    state: LibraryState, ids: Collection[str] | None = None, *, with_gaps: bool = False
) -> dict[str, dict[int, Span]]:
    """For these recordings or all, each item's span by its row, in order of time.

    Stored items tile a recording, so a pause between two that a person marked is stored as one too. Such a gap
    is not part of the catalogue, unless it has a label of its own.
    """
    present = state.present if ids is None else where_in(state.present, "recording", ids)
    rows, owners = expand_ranges(present["items_start"].to_numpy(), present["items_stop"].to_numpy())
    stored = state.snapshot.take("items", rows, ["start_s", "end_s", "melody_s"]).to_pydict().values()
    found: dict[str, dict[int, Span]] = {}
    gaps = []
    for id_, row, start_s, end_s, melody_s in zip(
        present["recording"].take(owners).to_pylist(), rows.tolist(), *stored, strict=True
    ):
        found.setdefault(id_, {})[row] = Span(start_s, end_s)
        if not with_gaps and end_s - start_s < GAP_S and melody_s < _MOST_MELODY_IN_GAP_S:
            gaps.append((id_, row))
    labels = state.labels({id_ for id_, _ in gaps}) if gaps else {}
    for id_, row in gaps:
        own = [each for each in labels.get(id_, []) if not each.cut_from_whole]
        is_labelled = any(each.span.overlap_s(found[id_][row]) > each.span.duration_s / 2 for each in own)
        if any(each.kind == ITEM for each in own) and found[id_].keys() - {row} and not is_labelled:
            del found[id_][row]
    return found
