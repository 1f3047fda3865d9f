"""A person's cuts. Each is a label of the kind `ITEM`, whose span is one item."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace

from vecraga.audio.spans import Span, spans_between
from vecraga.label_rules import ITEM, SNAP_S
from vecraga.state.labels import Label, label_over

LEAST_ITEM_S = 1.0
GAP_S = 10
"""Less than this between a person's cut and an automatic one is no piece of its own."""
SAME_S = 0.025
"""Sheets, cue sheets and the contour all round times by less than this."""
_NOT_OF_ITEMS = ("content", "tradition")


def item_label(recording: str, span: Span, source: str) -> Label:
    return Label(recording, ITEM, (ITEM,), source=source).on(span)


def edges_of(spans: Iterable[Span]) -> list[float]:
    return sorted({edge_s for span in spans for edge_s in span})


def snapped(span: Span, edges_s: Sequence[float], within_s: float = SNAP_S) -> Span:
    """With each end moved to the nearest edge, if that is near and leaves most of the span."""

    def near(time_s: float) -> float:
        edge_s = min(edges_s, key=lambda each: abs(each - time_s), default=math.inf)
        return edge_s if abs(edge_s - time_s) <= min(within_s, span.duration_s / 3) else time_s

    return Span(*map(near, span))


def is_same(one: Span, other: Span, within_s: float = SAME_S) -> bool:
    return all(a == b or abs(a - b) <= within_s for a, b in zip(one, other, strict=True))


def outside(span: Span, others: Iterable[Span]) -> list[Span]:
    """What is left of `span` without `others`, ignoring slivers from rounding."""
    parts = [span]
    for other in others:
        parts = [rest for part in parts for rest in part.without(other)]
    return [part for part in parts if part.duration_s > SAME_S]


def with_given(found: Sequence[Span], given: Iterable[Span]) -> list[Span]:
    """The spans of items that tile the same time as those `found`, with a person's laid over them."""
    found_s = edges_of(found)
    whole = Span(found_s[0], found_s[-1])
    given = [snapped(each.within(whole), found_s, SAME_S) for each in given if each.overlap_s(whole)]
    if not given:
        return list(found)
    given_s = set(edges_of(given))
    new_s = given_s.difference(found_s)
    automatic_s = {
        edge_s
        for edge_s in found_s
        if not any(each.start_s < edge_s < each.end_s for each in given)
        and not any(abs(edge_s - other_s) < GAP_S for other_s in new_s)
    }
    edges_s = [whole.start_s]
    for edge_s in sorted(given_s | automatic_s):
        if edges_s[-1] + LEAST_ITEM_S <= edge_s <= whole.end_s - LEAST_ITEM_S:
            edges_s.append(edge_s)
    return spans_between([*edges_s, whole.end_s])


def moved_labels(held: Sequence[Label], moves: Sequence[tuple[Span, Span]]) -> list[Label]:
    """What to log so that the labels of one recording's items follow them from their old spans to new ones."""
    cleared, given = [], []
    for old, new in moves:
        lost = outside(old, [other for was, other in moves if was == old])
        for kind in _kinds_of_items(held):
            same_kind, own = [each for each in held if each.kind == kind], label_over(held, kind, old)
            if own and not own.is_whole:
                cleared += [_clearing(own, part) for part in lost if _ends_at(own, part)]
            if own and outside(new, [own.span]):
                given.append(replace(own, overrides=True).on(new))
            elif not own:
                cleared += [
                    _clearing(other, part)
                    for part in outside(new, [old])
                    for other in same_kind
                    if other.span.overlap_s(part) and _ends_at(other, part)
                ]
    # A label that goes on across the moved cut would be left with a hole.
    kept = [
        replace(own, overrides=True).on(new)
        for old, new in moves
        for kind in {each.kind for each in cleared if each.span.overlap_s(new)}
        if (own := label_over(held, kind, old)) and not outside(new, [own.span])
    ]
    return cleared + given + kept


def joined_labels(held: Sequence[Label], joined: Span, parts: Sequence[Span]) -> list[Label]:
    """What to log so that a label of one of the `parts` covers the `joined` item, where none says otherwise."""
    labels = []
    for kind in _kinds_of_items(held):
        own = [label for part in parts if (label := label_over(held, kind, part))]
        inside = {each.values for each in held if each.kind == kind and each.span.overlap_s(joined) > SNAP_S}
        if own and len(inside) == 1 and outside(joined, [own[0].span]):
            labels.append(replace(max(own, key=lambda each: each.rank), overrides=True).on(joined))
    return labels


def _kinds_of_items(held: Sequence[Label]) -> list[str]:
    return [kind for kind in dict.fromkeys(each.kind for each in held) if kind not in _NOT_OF_ITEMS]


def _ends_at(label: Label, part: Span) -> bool:
    return any(abs(end_s - edge_s) <= SNAP_S for end_s in label.span for edge_s in part)


def _clearing(label: Label, span: Span) -> Label:
    return replace(label, values=(), overrides=True).on(span)
