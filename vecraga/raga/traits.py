"""A raga's written grammar as a row of numbers, its traits. The evidence votes on each of them."""

from collections.abc import Sequence
from functools import cache
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike

from vecraga.raga.catalogue import Raga
from vecraga.raga.features import scale_of
from vecraga.raga.grammar import pitch_classes, stays_below_upper_sa, typical_phrases, vadi_and_samvadi

BOTH_WAYS, ONE_WAY = slice(0, 12), slice(12, 24)
"""The columns for the svaras that a raga has in its ascent and its descent, and in only one of them."""
LEARNED_TRAITS = 4 * 12 + 1 + 6 + 2 * 144
TRAITS = LEARNED_TRAITS + 1
"""The last is the raga's range. The network hears little of octaves, so that is measured on the contour."""


@cache
def traits_of(raga: Raga) -> np.ndarray:
    """float32 [TRAITS]. The moves and the dwelling are zero for a raga that just steps through its svaras."""
    svaras, phrases = sorted(scale_of(raga).svaras), typical_phrases(raga)
    has, rising, falling = (
        np.bincount([0, *pitch_classes(path)], minlength=12) > 0
        for path in (svaras, raga.ascent, raga.descent)
    )
    stepwise = _move_counts([[*svaras, 0], [0, *svaras[::-1]]])
    anywhere = 0.3 * stepwise + 0.06 * np.outer(has, has) + 1e-6
    written = _move_counts([raga.ascent, raga.descent])
    in_phrases = _move_counts([[note.pitch for note in phrase] for phrase in phrases])
    dwelt_on = np.ones(12)
    for phrase in phrases:
        for note in phrase:
            dwelt_on[note.pitch % 12] += 1.5 if note.mark else 0.5
    for svara, stress in zip(vadi_and_samvadi(raga), (1.4, 1.2), strict=False):
        dwelt_on[svara % 12] *= stress
    # Sa is dwelt on in every raga, whatever its phrases show.
    others = has & (np.arange(12) > 0)
    moves = [
        _log_ratio(written + anywhere, stepwise + anywhere, has),
        _log_ratio(in_phrases / 2 + written + anywhere, written + anywhere, has),
    ]
    parts: list[ArrayLike] = [
        rising & falling,
        rising ^ falling,
        rising & ~falling,
        others * (np.log(dwelt_on) - np.log(dwelt_on[others]).mean()),
        [0.5 if raga.tradition == "carnatic" else -0.5],
        np.arange(5, 9) == np.clip(len(svaras), 5, 8),
        np.linalg.norm(moves, axis=1) / 5,
        np.ravel(moves) / 2,
        [stays_below_upper_sa(raga)],
    ]
    return np.concatenate(parts, dtype=np.float32)


def _move_counts(paths: Sequence[Sequence[int]]) -> np.ndarray:
    counts = np.zeros((12, 12))
    for path in paths:
        for move in pairwise(pitch_classes(path)):
            counts[move] += 1
    return counts


def _log_ratio(counts: np.ndarray, usual: np.ndarray, has: np.ndarray) -> np.ndarray:
    """[144]: how much likelier each move between the raga's svaras is, from its first svara."""
    ours, theirs = (each / each.sum(axis=1, keepdims=True) for each in (counts, usual))
    return (np.log(ours / theirs) * np.outer(has, has)).ravel()
