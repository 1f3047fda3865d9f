"""Finding a phrase in melodic lines by subsequence dynamic time warping, with pitch taken modulo the octave.

`scan` aligns everywhere and `align_at` only at shortlisted places. `occurrences` turns either result into
ranked time spans.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from vecraga.audio.spans import Span
from vecraga.raga.contour import class_interval
from vecraga.raga.phrases import KEYS, STEP_S, Line, Phrase

WRONG_CENTS = 150
"""The cost of a pitch is capped at this distance, so that an added ornament does not hide a phrase."""
SLACK_STEPS = 22
"""How far a shortlisted phrase may lie from where it is expected."""
_COST_BITS = 8
_COST_CENTS = 1200 / 2**_COST_BITS
_CELLS_AT_ONCE = 40_000  # stays in the processor's cache
_BLOCK_STEPS = 16
_FINE_SHIFTS_CENTS = np.array([0, -12, 12, -24, 24])

LEAST_SIMILARITY = 0.4
_MAX_OVERLAP_SHARE = 0.4
_EXTRA_REST_S = 1.5
_MIN_UNBROKEN_SHARE = 0.75
_TRANSPOSED_COST_FACTOR = 1.2
"""The tonic is fixed within a recording, so there a transposed match is a weaker one."""


class Ends(NamedTuple):
    """Per alignment: its last point in the line, the rendition and transposition used, and its mean cost."""

    point: np.ndarray
    rendition: np.ndarray
    shift_cents: np.ndarray
    cost_cents: np.ndarray

    def select(self, chosen: np.ndarray) -> Ends:
        return Ends(*(column[chosen] for column in self))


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


def scan(phrase: Phrase, line: np.ndarray) -> Ends:
    """Align everywhere in a line `on_circle`: at each tempo and, unless the phrase is typed, in each key."""
    found = []
    overlap = 2 * max(map(len, phrase.renditions))
    shifts = np.zeros(1) if phrase.is_typed else np.arange(KEYS) * (1200 / KEYS)
    variants = [(number, shift) for number in range(len(phrase.renditions)) for shift in shifts]
    for start in range(0, len(line), _CELLS_AT_ONCE):
        before = min(start, overlap)
        piece = line[start - before : start + _CELLS_AT_ONCE, None]
        least, variant = np.full(len(piece), np.inf, np.float32), np.zeros(len(piece), int)
        for position, (number, shift) in enumerate(variants):
            costs = end_costs(on_circle(phrase.renditions[number] + shift), piece, phrase.warp_cents)[:, 0]
            variant[costs < least] = position
            np.minimum(least, costs, out=least)
        blocks = np.pad(least[before:], (0, (before - len(least)) % _BLOCK_STEPS), constant_values=np.inf)
        points = blocks.reshape(-1, _BLOCK_STEPS).argmin(axis=1) + np.arange(before, len(least), _BLOCK_STEPS)
        numbers, shift_cents = np.array(variants)[variant[points]].T
        found.append((points + start - before, numbers.astype(int), shift_cents, least[points]))
    return Ends(*map(np.concatenate, zip(*found, strict=True)))


def align_at(
    phrase: Phrase, line: np.ndarray, starts: np.ndarray, renditions: np.ndarray, shifts_cents: np.ndarray
) -> Ends:
    """The best alignment near each of `starts`, at its own tempo and in its own key."""
    points, costs = np.zeros(len(starts), int), np.zeros(len(starts), np.float32)
    for number, cents in enumerate(phrase.renditions):
        query, along = on_circle(cents), np.arange(-SLACK_STEPS, len(cents) * 9 // 8 + SLACK_STEPS)[:, None]
        own, at_once = np.flatnonzero(renditions == number), _CELLS_AT_ONCE // len(along)
        for first in range(0, len(own), at_once):
            batch = own[first : first + at_once]
            targets = line.take(starts[batch] + along, mode="clip") - on_circle(shifts_cents[batch])
            totals = end_costs(query, targets, phrase.warp_cents)
            points[batch], costs[batch] = starts[batch] + along[totals.argmin(axis=0), 0], totals.min(axis=0)
    return Ends(np.clip(points, 0, len(line) - 1), renditions, shifts_cents, costs)


def occurrences(
    phrase: Phrase, joined: JoinedLines, ends: Ends, *, top: int, source: tuple[int, Span] | None = None
) -> list[Occurrence]:
    """The best non-overlapping matches, best first. `source` is the line and span that the phrase came from."""
    starts, ends = trace_back(phrase, joined.circle, _distinct(phrase, ends, 2 * top + 40))
    found = []
    alignments = zip(starts, ends.point, ends.shift_cents, ends.cost_cents, strict=True)
    for start, end, shift_cents, cost_cents in alignments:
        if place := _unbroken_place(joined, start, end + 1, phrase.longest_rest_s + _EXTRA_REST_S):
            number, span, level_cents = place
            if source and source[0] == number and abs(class_interval(shift_cents)) > 50:
                cost_cents = cost_cents * _TRANSPOSED_COST_FACTOR
            octaves = round((level_cents - np.median(phrase.renditions[0]) - shift_cents) / 1200)
            shift = 0.0 if phrase.is_typed else float(shift_cents + 1200 * octaves)
            found.append(Occurrence(number, span, float(1 - cost_cents / WRONG_CENTS), shift))
    taken, kept = {source[0]: [source[1]]} if source else {}, []
    for each in sorted(found, key=lambda each: -each.similarity):
        others = taken.setdefault(each.line, [])
        if each.similarity >= LEAST_SIMILARITY and not any(same_place(each.span, span) for span in others):
            others.append(each.span)
            kept.append(each)
    return kept[:top]


def trace_back(phrase: Phrase, line: np.ndarray, ends: Ends) -> tuple[np.ndarray, Ends]:
    """Align backwards from each end. Returns the starts, and the ends with their transposition refined."""
    starts, shifts, costs = ends.point.copy(), ends.shift_cents.astype(float), ends.cost_cents.copy()
    for number, cents in enumerate(phrase.renditions):
        own, back = np.flatnonzero(ends.rendition == number), np.arange(2 * len(cents))[:, None]
        tried = ends.shift_cents[own, None] + _FINE_SHIFTS_CENTS
        targets = line.take(ends.point[own] - back, mode="clip")[:, :, None] - on_circle(tried)
        backwards = on_circle(cents[::-1])
        totals = end_costs(backwards, targets.reshape(len(back), -1), phrase.warp_cents, anchored=True)
        least, lengths = (each.reshape(tried.shape) for each in (totals.min(axis=0), totals.argmin(axis=0)))
        best = np.arange(len(own)), least.argmin(axis=1)
        starts[own], shifts[own], costs[own] = ends.point[own] - lengths[best], tried[best], least[best]
    return np.maximum(starts, 0), ends._replace(shift_cents=shifts, cost_cents=costs)


def end_costs(
    query: np.ndarray, targets: np.ndarray, warp_cents: float, *, anchored: bool = False
) -> np.ndarray:
    """The least mean cost, in cents, of an alignment of `query` that ends at each point of `targets`.

    Both are `on_circle`; `targets` is [points, lines]. Each point of the query moves 0, 1 or 2 along a target,
    so a whole row of the recurrence is one array operation. `anchored` alignments start at the first point.
    """
    warp, wrong = (round(cents / _COST_CENTS) for cents in (warp_cents, WRONG_CENTS))
    barred = 2**16 - 1 - (len(query) + 1) * (warp + wrong)
    totals = np.full((len(targets) + 2, targets.shape[1]), barred, np.uint16)
    totals[1 : 2 if anchored else None] = 0
    gaps, best = np.empty(targets.shape, np.int16), np.empty(targets.shape, np.uint16)
    costs, ceiling = gaps.view(np.uint16), np.full(targets.shape, wrong, np.uint16)
    held, stepped, skipped = totals[2:], totals[1:-1], totals[:-2]
    for pitch in query:
        np.abs(np.subtract(targets, pitch, out=gaps), out=gaps)
        costs >>= 16 - _COST_BITS
        np.minimum(costs, ceiling, out=costs)
        np.minimum(held, skipped, out=best)
        best += warp
        np.minimum(best, stepped, out=best)
        np.add(best, costs, out=held)
        totals[1] = barred
    return held * np.float32(_COST_CENTS / len(query))


def on_circle(cents: ArrayLike) -> np.ndarray:
    """Cents as int16 that overflows once an octave, so subtraction gives the pitch-class interval."""
    return (np.asarray(cents, np.float32) * np.float32(2**16 / 1200)).astype(np.int32).astype(np.int16)


def _distinct(phrase: Phrase, ends: Ends, count: int) -> Ends:
    """The `count` lowest-cost alignments, skipping any that ends close to a better one."""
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
    if len(points) < _MIN_UNBROKEN_SHARE * (stop - start) or not len(sung):
        return None
    span = Span(float(line.steps[sung[0]]) * STEP_S, float(line.steps[sung[-1]] + 1) * STEP_S)
    return number, span, float(np.median(line.cents[sung]))


def same_place(one: Span, other: Span) -> bool:
    return one.overlap_s(other) > _MAX_OVERLAP_SHARE * min(one.duration_s, other.duration_s)
