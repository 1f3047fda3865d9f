"""The input features of the raga model.

Moves count which pitch follows which, how each pitch is approached and left, and where the melody turns or
holds. Surfaces are joint histograms of the pitch at two moments a fixed delay apart. Both use only pitch
classes and slopes, so they ignore the octave. Scale features describe a written ascent and descent.
"""

from collections.abc import Sequence
from functools import cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from vecraga.audio.spans import Span
from vecraga.raga.catalogue import Raga
from vecraga.raga.contour import class_interval, cut, hz_to_cents

_PAIR_DELAY_FRAMES = (4, 10, 24)
_TURN_FRAMES = 3
_MOVE_HISTOGRAM_BINS = (*(24 * 24 for _ in _PAIR_DELAY_FRAMES), 25 * 24, 9 * 60, 24 * 24, 12**3)
MOVES = sum(_MOVE_HISTOGRAM_BINS)

# Indexed by a step in cents, modulo the octave: falling fast, falling, level, rising, rising fast.
_SLOPE_CLASSES = np.digitize(class_interval(np.arange(1200)), (-90, -25, 26, 91)).astype(np.int16)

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


def count_moves(cents: np.ndarray) -> np.ndarray:
    """Move features, float32 [windows, MOVES], from cents above Sa [windows, frames] with NaN for no pitch.

    Each histogram is normalised and square-rooted, so the length of a window does not matter.
    """
    cents = np.pad(cents, ((0, 0), (0, max(_PAIR_DELAY_FRAMES))), constant_values=np.nan)
    voiced = np.isfinite(cents)
    classes = np.where(voiced, cents, 0).astype(np.int16) % 1200
    quarters = (classes + 25) // 50 % 24
    events = [
        _events(quarters[:, :-delay] * 24 + quarters[:, delay:], voiced[:, :-delay] & voiced[:, delay:])
        for delay in _PAIR_DELAY_FRAMES
    ]
    into, out_of, joined = _slopes(classes, voiced, 2)
    events.append(_events((into * 5 + out_of) * 24 + quarters[:, 2:-2], joined))
    into, out_of, joined = _slopes(classes, voiced, 5)
    directions = np.sign(into - 2) * 3 + np.sign(out_of - 2) + 4
    events.append(_events(directions * 60 + (classes[:, 5:-5] + 10) // 20 % 60, joined))

    rows, landmarks = _landmarks(classes, voiced)
    events.append(_sequences(rows, (landmarks + 25) // 50 % 24, bins=24, length=2))
    events.append(_sequences(rows, (landmarks + 50) // 100 % 12, bins=12, length=3))
    histograms = zip(events, _MOVE_HISTOGRAM_BINS, strict=True)
    return np.hstack([_root_shares(*event, len(cents), size) for event, size in histograms])


def surfaces(
    cents: np.ndarray,
    tonic_hz: float,
    spans: Sequence[Span],
    *,
    bins: int = 36,
    delays: Sequence[int] = (3, 8, 20),
    blur_bins: float = 0.6,
) -> np.ndarray:
    """Melody surfaces, float32 [spans, delays * bins * bins].

    Each row has unit length, or is zero without melody. Delays are in frames.
    """
    counts = np.zeros((len(spans), len(delays), bins * bins), np.float32)
    tonic_cents = hz_to_cents(tonic_hz)
    for row, span in enumerate(spans):
        part = cut(cents, span)
        classes = np.rint((part - tonic_cents) * (bins / 1200)).astype(np.intp) % bins
        voiced = part > 0
        for column, delay in enumerate(delays):
            pairs = (classes[:-delay] * bins + classes[delay:])[voiced[:-delay] & voiced[delay:]]
            counts[row, column] = np.bincount(pairs, minlength=bins * bins)
    blur = _circular_blur(bins, blur_bins)
    smooth = blur @ counts.reshape(len(spans), len(delays), bins, bins) ** 0.75 @ blur
    shares = smooth / np.maximum(smooth.sum(axis=(2, 3), keepdims=True) * len(delays), 1e-9)
    return np.sqrt(shares).reshape(len(spans), len(delays) * bins * bins)


def scale_of(raga: Raga) -> Scale:
    return Scale(raga.ascent, raga.descent, raga.tradition)


def scale_features(scales: Sequence[Scale], *, in_concert: bool) -> np.ndarray:
    """float32 [scales, SCALE_FEATURES]: the svaras, the steps of the ascent and descent, the tradition.

    `in_concert` selects the scale as real recordings perform it; otherwise it is as synthesised, often
    without ornament. With a single vector for both, a raga with many recordings is not recognised on a
    keyboard.
    """
    svaras = np.full((len(scales), 3, 12), -1, np.float32)
    steps = np.zeros((len(scales), 2, 12, 12), np.float32)
    for row, scale in enumerate(scales):
        svaras[row, 2, list(scale.svaras)] = 1
        for direction, path in enumerate((scale.ascent, scale.descent)):
            for before, after in pairwise(path):
                svaras[row, direction, [before % 12, after % 12]] = 1
                steps[row, direction, before % 12, after % 12] = 0.5
    traditions = np.array([1 if scale.tradition == "carnatic" else -1 for scale in scales], np.float32)
    manners = np.full_like(traditions, 3 * in_concert)
    return np.column_stack([svaras.reshape(-1, 36), steps.reshape(-1, 288), traditions, manners])


def _events(kinds: np.ndarray, counted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The row and kind of each frame that is `counted`."""
    return np.repeat(np.arange(len(kinds)), counted.sum(axis=1)), kinds[counted]


def _slopes(
    classes: np.ndarray, voiced: np.ndarray, frames: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The slope into and out of each frame, and whether both ends have pitch."""
    slopes = _SLOPE_CLASSES[classes[:, frames:] - classes[:, :-frames]]
    joined = voiced[:, frames:] & voiced[:, :-frames]
    return slopes[:, :-frames], slopes[:, frames:], joined[:, :-frames] & joined[:, frames:]


def _landmarks(classes: np.ndarray, voiced: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The row and pitch class of each peak, trough and start of a level stretch, in order."""
    into, out_of, joined = _slopes(classes, voiced, _TURN_FRAMES)
    middle = classes[:, _TURN_FRAMES:-_TURN_FRAMES]
    rises = np.diff(classes[:, _TURN_FRAMES - 1 : 1 - _TURN_FRAMES], axis=1) > 0
    turns = ((into - 2) * (out_of - 2) < 0) & (rises[:, 1:] != rises[:, :-1])
    level = (into == 2) & (out_of == 2) & joined
    level[:, 1:] &= ~level[:, :-1]
    return _events(middle, turns & joined | level)


def _sequences(
    rows: np.ndarray, pitches: np.ndarray, *, bins: int, length: int
) -> tuple[np.ndarray, np.ndarray]:
    """Each run of `length` different pitches in one row, as one number."""
    is_new = np.diff(rows * bins + pitches, prepend=-1) != 0
    rows, pitches = rows[is_new], pitches[is_new]
    count = max(0, len(rows) - length + 1)
    shifted = [pitches[start : start + count] for start in range(length)]
    kinds = np.ravel_multi_index(shifted, (bins,) * length)
    in_one_row = rows[:count] == rows[len(rows) - count :]
    return rows[:count][in_one_row], kinds[in_one_row]


def _root_shares(rows: np.ndarray, kinds: np.ndarray, windows: int, size: int) -> np.ndarray:
    flat = np.bincount(rows * size + kinds, minlength=windows * size)
    counts = flat.astype(np.float32).reshape(windows, size)
    return np.sqrt(counts * (500 / (counts.sum(axis=1, keepdims=True) + 10)))


@cache
def _circular_blur(bins: int, width: float) -> np.ndarray:
    apart = np.abs(np.arange(bins)[:, None] - np.arange(bins))
    blur = np.exp(-0.5 * (np.minimum(apart, bins - apart) / width) ** 2)
    return np.where(blur > 1e-6, blur, 0).astype(np.float32)  # denormal numbers are slow
