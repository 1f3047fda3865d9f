"""Subsequence dynamic time warping of a phrase against melodic lines, on the circle of the octave."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from vecraga.raga.phrase_line import KEYS, Phrase

WRONG_CENTS = 150
"""A pitch further off than this costs no more: an added ornament should not hide a phrase."""
SLACK_STEPS = 22
"""How far a shortlisted phrase may lie from where it is expected."""
_COST_BITS = 8
_COST_CENTS = 1200 / 2**_COST_BITS
_CELLS_AT_ONCE = 40_000  # stays in the processor's cache
_BLOCK_STEPS = 16
_FINE_CENTS = np.array([0, -12, 12, -24, 24])


class Ends(NamedTuple):
    """Where alignments end in a line, how the phrase was sung there, and their mean cost in cents."""

    point: np.ndarray
    rendition: np.ndarray
    shift_cents: np.ndarray
    cost_cents: np.ndarray

    def select(self, chosen: np.ndarray) -> Ends:
        return Ends(*(column[chosen] for column in self))


def on_circle(cents: ArrayLike) -> np.ndarray:
    """int16 that wraps round once an octave, so a difference is the shorter way round."""
    return (np.asarray(cents, np.float32) * np.float32(2**16 / 1200)).astype(np.int32).astype(np.int16)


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


def trace_back(phrase: Phrase, line: np.ndarray, ends: Ends) -> tuple[np.ndarray, Ends]:
    """Where each alignment starts, and its end with the key tuned finely. It aligns backwards from the end."""
    starts, shifts, costs = ends.point.copy(), ends.shift_cents.astype(float), ends.cost_cents.copy()
    for number, cents in enumerate(phrase.renditions):
        own, back = np.flatnonzero(ends.rendition == number), np.arange(2 * len(cents))[:, None]
        tried = ends.shift_cents[own, None] + _FINE_CENTS
        targets = line.take(ends.point[own] - back, mode="clip")[:, :, None] - on_circle(tried)
        totals = end_costs(
            on_circle(cents[::-1]), targets.reshape(len(back), -1), phrase.warp_cents, anchored=True
        )
        least, lengths = (each.reshape(tried.shape) for each in (totals.min(axis=0), totals.argmin(axis=0)))
        best = np.arange(len(own)), least.argmin(axis=1)
        starts[own], shifts[own], costs[own] = ends.point[own] - lengths[best], tried[best], least[best]
    return np.maximum(starts, 0), ends._replace(shift_cents=shifts, cost_cents=costs)
