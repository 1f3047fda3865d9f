"""Where the stored items of recordings lie."""

from collections import defaultdict
from collections.abc import Collection

from vecraga.audio.spans import Span
from vecraga.numerics import expand_ranges
from vecraga.results import ITEM
from vecraga.state.cuts import GAP_S, is_same
from vecraga.state.labels import in_force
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
    logged = state.logged_labels({id_ for id_, _ in gaps}) if gaps else []
    labels, marked = in_force(logged), defaultdict[str, list[Span]](list)
    for label in logged:
        marked[label.recording] += [label.span] if label.kind == ITEM and label.values else []
    for id_, row in gaps:
        gap, whole = found[id_][row], Span(0, max(span.end_s for span in found[id_].values()))
        own = [each.span for each in labels.get(id_, []) if not each.cut_from_whole and each.kind != ITEM]
        is_labelled = any(span.overlap_s(gap) > span.duration_s / 2 for span in own)
        is_marked = any(is_same(gap, span.within(whole)) for span in marked[id_])
        if marked[id_] and len(found[id_]) > 1 and not (is_labelled or is_marked):
            del found[id_][row]
    return found
