"""The melodic line that phrases are sought in, and the phrases themselves."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from vecraga.raga.contour import HOP_S

STEP_S = 2 * HOP_S
KEYS = 24
"""Transpositions tried within the octave, evenly spaced. The best matches are then tuned more finely."""
_LONGEST_REST_STEPS = 5

_TEMPI = (0.75, 1.0, 1.33)
_SUNG_WARP_CENTS = 50
_TYPED_NOTE_STEPS = (4, 6, 9, 14)
_TYPED_WARP_CENTS = 40


class Line(NamedTuple):
    """A contour at one point per `STEP_S`, with its rests cut short and bridged by a glide."""

    cents: np.ndarray
    steps: np.ndarray
    """When each pitch was sung, in steps from the start. Within a rest it stands still."""


def melodic_line(cents: np.ndarray) -> Line:
    thinned = cents[:: round(STEP_S / HOP_S)]
    steps = np.arange(len(thinned), dtype=np.int32)
    last_voiced = np.maximum.accumulate(np.where(thinned > 0, steps, -_LONGEST_REST_STEPS - 1))
    kept = last_voiced[steps - last_voiced <= _LONGEST_REST_STEPS]
    line, is_sung = thinned[kept].astype(np.float32), np.diff(kept, prepend=-1) > 0
    if len(line):
        sung, rests = np.flatnonzero(is_sung), np.flatnonzero(~is_sung)
        line[rests] = np.interp(rests, sung, line[sung])
    return Line(line, kept)


@dataclass(frozen=True, eq=False)
class Phrase:
    renditions: list[np.ndarray]
    """Its line in cents at several tempi, so that no tempo pays for warping."""
    warp_cents: float
    """What each step costs that is held or skipped."""
    duration_s: float | None
    """None for typed svaras, which have no tempo, and count in cents above Sa."""
    longest_rest_s: float = 0.0

    @property
    def is_typed(self) -> bool:
        return self.duration_s is None


def sung_phrase(cents: np.ndarray) -> Phrase:
    """From a contour with some pitch in it. Rests at either end are left out."""
    line = melodic_line(cents)
    points = np.arange(np.searchsorted(line.steps, line.steps[-1]) + 1)
    renditions = [np.interp(np.arange(0, len(points), tempo), points, line.cents[points]) for tempo in _TEMPI]
    duration_s = float(line.steps[-1] - line.steps[0] + 1) * STEP_S
    return Phrase(renditions, _SUNG_WARP_CENTS, duration_s, float(np.diff(line.steps).max()) * STEP_S)


def typed_phrase(semitones: Sequence[int]) -> Phrase:
    cents = 100.0 * np.array(semitones)
    return Phrase([np.repeat(cents, steps) for steps in _TYPED_NOTE_STEPS], _TYPED_WARP_CENTS, None)
