"""Melodic phrases, and the window vectors that shortlist where a phrase may occur.

For a window's vector, pitch is mapped onto circles of an octave, and of a half, a third and a quarter of one.
The vector holds the lowest cosine coefficients on each circle. So it ignores octave errors, and transposing
only rotates it. `phrase_alignment` checks the shortlist.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from vecraga.numerics import unit
from vecraga.raga.contour import HOP_S, short_rests

STEP_S = 2 * HOP_S
KEYS = 24
"""Transpositions tried within the octave, evenly spaced. The best matches are then tuned more finely."""
_LONGEST_REST_STEPS = 5

_SUNG_TEMPO_RATIOS = (0.75, 1.0, 1.33)
_SUNG_WARP_CENTS = 50
_TYPED_NOTE_STEPS = (4, 6, 9, 14)
_TYPED_WARP_CENTS = 40

VERSION = "circles-1"
WINDOW_STEPS = 56
HOP_STEPS = 14
_COSINES_PER_CIRCLE = (6, 5, 3, 2)
DIM = 2 * sum(_COSINES_PER_CIRCLE)

_PROBE_EVERY_STEPS = 7
_MOST_PROBES_PER_RENDITION = 8
_VOTE_BIN_STEPS = 16

_COSINES = np.cos(np.pi * np.outer((np.arange(WINDOW_STEPS) + 0.5) / WINDOW_STEPS, np.arange(6)))
_COSINES = (_COSINES / np.linalg.norm(_COSINES, axis=0)).astype(np.complex64)


class Line(NamedTuple):
    """A contour at one point per `STEP_S`, with its rests cut short and bridged by a glide."""

    cents: np.ndarray
    steps: np.ndarray
    """When each pitch was sung, in steps from the start. It is constant within a rest."""


@dataclass(frozen=True, eq=False)
class Phrase:
    """A search query: a sung excerpt or typed svaras."""

    renditions: list[np.ndarray]
    """Its line in cents at several tempi, so that a different tempo adds no warping cost."""
    warp_cents: float
    """The cost of each step that an alignment holds or skips."""
    duration_s: float | None
    """None for typed svaras, which have no tempo, and count in cents above Sa."""
    longest_rest_s: float = 0.0

    @property
    def is_typed(self) -> bool:
        return self.duration_s is None


class Probes(NamedTuple):
    """A phrase's windows, at each tempo and in each key."""

    vectors: np.ndarray
    rendition: np.ndarray
    key: np.ndarray
    offset: np.ndarray
    """Where in the rendition the window starts."""


class Shortlist(NamedTuple):
    """Where the phrase may start, the likeliest first."""

    row: np.ndarray
    """A stored window that was hit."""
    offset: np.ndarray
    """How many steps before that window the phrase would start."""
    rendition: np.ndarray
    key: np.ndarray


def sung_phrase(cents: np.ndarray) -> Phrase:
    """From a contour with some pitch in it. Rests at either end are left out."""
    line = melodic_line(cents)
    points = np.arange(np.searchsorted(line.steps, line.steps[-1]) + 1)
    renditions = [
        np.interp(np.arange(0, len(points), tempo), points, line.cents[points])
        for tempo in _SUNG_TEMPO_RATIOS
    ]
    duration_s = float(line.steps[-1] - line.steps[0] + 1) * STEP_S
    return Phrase(renditions, _SUNG_WARP_CENTS, duration_s, float(np.diff(line.steps).max()) * STEP_S)


def typed_phrase(semitones: Sequence[int]) -> Phrase:
    """From semitones above Sa."""
    cents = 100.0 * np.array(semitones)
    return Phrase([np.repeat(cents, steps) for steps in _TYPED_NOTE_STEPS], _TYPED_WARP_CENTS, None)


def melodic_line(cents: np.ndarray) -> Line:
    """The `Line` of a contour."""
    thinned = cents[:: round(STEP_S / HOP_S)]
    steps = short_rests(thinned, _LONGEST_REST_STEPS).astype(np.int32)
    kept = np.maximum.accumulate(steps * (thinned[steps] > 0))
    line, is_sung = thinned[kept].astype(np.float32), np.diff(kept, prepend=-1) > 0
    if len(line):
        sung, rests = np.flatnonzero(is_sung), np.flatnonzero(~is_sung)
        line[rests] = np.interp(rests, sung, line[sung])
    return Line(line, kept)


def phrase_windows(cents: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Spans [n, 2] in seconds and unit vectors [n, DIM]. Window i starts at point i * HOP_STEPS of the line."""
    line = melodic_line(cents)
    count = len(line.cents)
    starts = np.arange(0, max(count - WINDOW_STEPS + HOP_STEPS, min(count, 1)), HOP_STEPS)
    last = np.minimum(starts + WINDOW_STEPS, count) - 1
    spans = np.column_stack([line.steps[starts], line.steps[last] + 1]) * STEP_S
    return spans, unit(_coefficients(line.cents, starts).view(np.float32))


def probes_for(phrase: Phrase) -> Probes:
    """The vectors with which to search the index for `phrase`."""
    turns = np.repeat(np.arange(len(_COSINES_PER_CIRCLE)) + 1, _COSINES_PER_CIRCLE)
    rotations = np.exp(2j * np.pi / KEYS * np.outer(np.arange(KEYS), turns)).astype(np.complex64)
    pieces = []
    for number, cents in enumerate(phrase.renditions):
        # Stored windows start only every hop, so the probes must cover at least one.
        spare = len(cents) - WINDOW_STEPS
        reach = max(abs(spare), HOP_STEPS - _PROBE_EVERY_STEPS)
        count = min(reach // _PROBE_EVERY_STEPS + 1, _MOST_PROBES_PER_RENDITION)
        offsets = np.linspace((spare - reach) / 2, (spare + reach) / 2, count).round().astype(int)
        rotated = (_coefficients(cents, offsets)[:, None] * rotations).reshape(-1, DIM // 2)
        keys = np.tile(np.arange(KEYS), count)
        vectors = unit(rotated.view(np.float32))
        pieces.append((vectors, np.full(len(keys), number), keys, offsets.repeat(KEYS)))
    return Probes(*map(np.concatenate, zip(*pieces, strict=True)))


def shortlist(probes: Probes, rows: np.ndarray) -> Shortlist:
    """From each probe's nearest rows [probes, k], best first and padded with -1.

    Hits that agree on the start, tempo and key add up. A hit counts by its rank, since some shapes are common.
    """
    probe, rank = np.nonzero(rows >= 0)
    row = rows[probe, rank]
    place = (row * HOP_STEPS - probes.offset[probe]) // _VOTE_BIN_STEPS
    cells = (place * (probes.rendition.max() + 1) + probes.rendition[probe]) * KEYS + probes.key[probe]
    _, first, cell = np.unique(cells, return_index=True, return_inverse=True)
    votes = np.bincount(cell, np.log((rows.shape[1] + 1) / (rank + 1)))
    best = first[np.argsort(-votes, kind="stable")]
    chosen = probe[best]
    return Shortlist(row[best], probes.offset[chosen], probes.rendition[chosen], probes.key[chosen])


def _coefficients(cents: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """Complex [starts, DIM / 2]. A window may reach past either end of the line."""
    on_octave = np.pad(np.exp(2j * np.pi / 1200 * cents).astype(np.complex64), WINDOW_STEPS)
    windows = sliding_window_view(on_octave, WINDOW_STEPS)[starts + WINDOW_STEPS]
    circles = enumerate(_COSINES_PER_CIRCLE, start=1)
    return np.hstack([windows**turns @ _COSINES[:, :count] for turns, count in circles])
