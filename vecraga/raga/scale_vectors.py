"""A raga's scale, as the input of the network that places scales among performances."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from vecraga.raga.catalogue import Raga

SCALE_FEATURES = 3 * 12 + 2 * 12 * 12 + 2
SVARA_COLUMNS = slice(24, 36)
"""The features that say which svaras a scale has, as 1 or -1."""


class Scale(NamedTuple):
    ascent: tuple[int, ...]
    descent: tuple[int, ...]
    tradition: str

    @property
    def svaras(self) -> frozenset[int]:
        return frozenset(pitch % 12 for pitch in (0, *self.ascent, *self.descent))


def scale_of(raga: Raga) -> Scale:
    return Scale(raga.ascent, raga.descent, raga.tradition)


def scale_features(scales: Sequence[Scale], *, in_concert: bool) -> np.ndarray:
    """float32 [scales, SCALE_FEATURES]: the svaras, the steps of the ascent and descent, the tradition.

    `in_concert` asks for the scale as real recordings sing it, and otherwise it is as synthesis does, often
    plainly. With one vector for both, a raga with many recordings goes unrecognised on a keyboard.
    """
    svaras = np.full((len(scales), 3, 12), -1, np.float32)
    steps = np.zeros((len(scales), 2, 12, 12), np.float32)
    for row, scale in enumerate(scales):
        svaras[row, 2, list(scale.svaras)] = 1
        for side, path in enumerate((scale.ascent, scale.descent)):
            for before, after in pairwise(path):
                svaras[row, side, [before % 12, after % 12]] = 1
                steps[row, side, before % 12, after % 12] = 0.5
    traditions = np.array([1 if scale.tradition == "carnatic" else -1 for scale in scales], np.float32)
    manners = np.full_like(traditions, 3 * in_concert)
    return np.column_stack([svaras.reshape(-1, 36), steps.reshape(-1, 288), traditions, manners])
