"""From the ends of alignments to distinct occurrences of a phrase."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from vecraga.audio.windows import Span
from vecraga.raga.phrase_alignment import WRONG_CENTS, Ends, on_circle, trace_back
from vecraga.raga.phrase_line import STEP_S, Line, Phrase

LEAST_SIMILARITY = 0.4
_SAME_PLACE_SHARE = 0.4
_LONGER_REST_S = 1.5
_UNBROKEN_SHARE = 0.75
_TRANSPOSED_FACTOR = 1.2
"""A performer keeps their Sa, so within one recording the same shape on other svaras is less of a repeat."""


@dataclass(frozen=True)
class Occurrence:
    line: int
    span: Span
    similarity: float
    shift_cents: float


class JoinedLines:
    """Several lines end to end, so that one array operation serves them all."""

    def __init__(self, lines: Sequence[Line]) -> None:
        self.lines = lines
        self.starts = np.cumsum([0, *(len(line.cents) for line in lines)])
        self.circle = np.concatenate([on_circle(line.cents) for line in lines])


def occurrences(
    phrase: Phrase, joined: JoinedLines, ends: Ends, *, top: int, source: tuple[int, Span] | None = None
) -> list[Occurrence]:
    """The best that do not overlap, best first. `source` is the line and span that the phrase was cut from."""
    starts, ends = trace_back(phrase, joined.circle, _distinct(phrase, ends, 2 * top + 40))
    found = []
    for start, end, shift_cents, cost_cents in zip(
        starts, ends.point, ends.shift_cents, ends.cost_cents, strict=True
    ):
        if place := _unbroken_place(joined, start, end + 1, phrase.longest_rest_s + _LONGER_REST_S):
            number, span, level_cents = place
            if source and source[0] == number and abs((shift_cents + 600) % 1200 - 600) > 50:
                cost_cents = cost_cents * _TRANSPOSED_FACTOR
            octaves = round((level_cents - np.median(phrase.renditions[0]) - shift_cents) / 1200)
            shift = 0.0 if phrase.is_typed else float(shift_cents + 1200 * octaves)
            found.append(Occurrence(number, span, float(1 - cost_cents / WRONG_CENTS), shift))
    taken, kept = {source[0]: [source[1]]} if source else {}, []
    for each in sorted(found, key=lambda each: -each.similarity):
        others = taken.setdefault(each.line, [])
        if each.similarity >= LEAST_SIMILARITY and not any(_same_place(each.span, span) for span in others):
            others.append(each.span)
            kept.append(each)
    return kept[:top]


def _distinct(phrase: Phrase, ends: Ends, count: int) -> Ends:
    """The cheapest, without those that end close to a cheaper one."""
    reach = max(1, min(map(len, phrase.renditions)) // 2)
    kept: list[int] = []
    covered: set[int] = set()
    for position in np.argsort(ends.cost_cents, kind="stable"):
        if (point := int(ends.point[position])) not in covered:
            covered.update(range(point - reach, point + reach + 1))
            kept.append(position)
            if len(kept) == count:
                break
    return ends.select(np.array(kept, int))


def _unbroken_place(
    joined: JoinedLines, start: int, stop: int, longest_rest_s: float
) -> tuple[int, Span, float] | None:
    """The line, span and median pitch of an alignment, unless a long rest or a recording's end cuts it up."""
    number = int(np.searchsorted(joined.starts, (start + stop) // 2, side="right")) - 1
    line, first = joined.lines[number], joined.starts[number]
    points = np.arange(max(start - first, 0), min(stop - first, len(line.steps)))
    breaks = np.flatnonzero(np.diff(line.steps[points]) * STEP_S > longest_rest_s) + 1
    points = max(np.split(points, breaks), key=len)
    sung = points[(points == 0) | (line.steps[points] != line.steps[points - 1])]
    if len(points) < _UNBROKEN_SHARE * (stop - start) or not len(sung):
        return None
    span = Span(float(line.steps[sung[0]]) * STEP_S, float(line.steps[sung[-1]] + 1) * STEP_S)
    return number, span, float(np.median(line.cents[sung]))


def _same_place(one: Span, other: Span) -> bool:
    return one.overlap_s(other) > _SAME_PLACE_SHARE * min(one.duration_s, other.duration_s)
