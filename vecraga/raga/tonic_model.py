"""Two small networks that score every possible Sa: one from the melody, one from the drone.

Both give the same answer, moved, when their input is transposed. Their sums use only operators that NumPy
and torch share, so training runs this same code.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from vecraga.raga import drone

CLASSES = 120  # pitch classes, 10 cents apart, from A
LOWEST_SA_CENTS = 2100  # a drone's Sa is sought in the two octaves from 92 Hz
WAVES = 26  # the finest detail of a histogram that counts is 1200 / 26 cents wide

Array = Any  # a NumPy array, or a torch tensor in training

_MOVES_CENTS = {4: (-110, -35, 35, 110), 15: (-400, -250, -140, -50, 50, 140, 250, 400)}
_PAUSE_FRAMES = 10
# Quarters of Sa hold the partials of the Sa and Pa strings, thirds those of a Ma string; both also hold the
# harmonics of mains hum that no drone has. The rest are a Ni string's.
_PARTIALS = np.unique([*np.arange(1, 49) / 4, *np.arange(1, 25) / 3, *np.arange(1, 7) * 15 / 16])
_PARTIAL_BINS = np.rint(
    np.arange(2 * CLASSES)[:, None]
    + (LOWEST_SA_CENTS + 1200 * np.log2(_PARTIALS) - drone.LOWEST_CENTS) / drone.BIN_CENTS
).astype(int)


def _totals(flags: np.ndarray, before: int, after: int) -> np.ndarray:
    """For each frame, how many flags are set from `before` frames earlier to `after` frames later."""
    running = np.cumsum(np.pad(flags, (before + 1, after)))
    return running[before + after + 1 :] - running[: len(flags)]


def held_frames(cents: np.ndarray, *, reach: int) -> np.ndarray:
    """Which frames have `reach` steady frames on either side."""
    padded = np.pad(cents.astype(np.int32), 2)
    steady = (cents > 0) & (np.abs(padded[4:] - cents) < 25) & (np.abs(padded[:-4] - cents) < 25)
    return _totals(steady, reach, reach) > 2 * reach


def melody_cues(cents: np.ndarray) -> np.ndarray:
    """Complex [WAVES, cues]: the Fourier series of pitch-class histograms of several kinds of frame.

    The kinds are all, held, long held, phrase openings and endings, low, middle and high, and frames from
    which the pitch moves by each of several intervals.
    """
    cents = cents.astype(np.int32)
    voiced = cents > 0
    pitches = cents[voiced]
    padded = np.pad(voiced, _PAUSE_FRAMES)
    silent = _totals(padded, 0, _PAUSE_FRAMES - 1) == 0
    ends, starts = voiced & silent[_PAUSE_FRAMES + 1 :][: len(cents)], voiced & silent[: len(cents)]
    flags = [voiced, held_frames(cents, reach=1), held_frames(cents, reach=10)]
    flags += [_totals(starts, 12, 0) > 0, _totals(ends, 0, 15) > 0]
    classes = (pitches + 5) // 10 % CLASSES
    counts = [np.bincount(classes[flag[voiced]], minlength=CLASSES)[None] for flag in flags]

    kinds = [(np.digitize(pitches, np.quantile(pitches, (0.15, 0.4, 0.6, 0.85))), 5, pitches > 0)]
    for lag, edges in _MOVES_CENTS.items():
        later = np.pad(cents, (0, lag))[lag:][voiced]
        kinds.append((np.digitize(later - pitches, edges), len(edges) + 1, later > 0))
    for kind, number, kept in kinds:
        counts.append(
            np.bincount((kind * CLASSES + classes)[kept], minlength=number * CLASSES).reshape(number, -1)
        )

    shares = np.concatenate(counts) * (CLASSES / len(pitches))
    shares = (np.roll(shares, 1, axis=1) + shares + np.roll(shares, -1, axis=1)) / 3
    # A flat last row says how much melody there is, and so how far the rest can be trusted.
    amount = np.full((1, CLASSES), np.log10(min(len(pitches), 15000)) - 3)
    series = np.fft.rfft(np.concatenate([np.sqrt(shares), amount]), norm="forward")[:, :WAVES]
    return series.T.astype(np.complex64)


def drone_cues(evidence: np.ndarray) -> np.ndarray:
    """Evidence [batch, DRONE_BINS] to [batch, 2 * CLASSES, cues]: what each Sa's partials would find."""
    padded = np.pad(evidence.astype(np.float32), ((0, 0), (1, 2)))
    near = padded[:, 1:-1] + 0.8 * (padded[:, :-2] + padded[:, 2:])
    strength = np.log1p(near / 2)
    strength[:, -1] = 5 * strength.mean(axis=1)  # beyond the range: how crowded the floor is
    inside = (_PARTIAL_BINS >= 0) & (_PARTIAL_BINS < drone.DRONE_BINS)
    return np.pad(strength, ((0, 0), (0, 1)))[
        :, np.c_[np.where(inside, _PARTIAL_BINS, -1), [-2] * len(inside)]
    ]


def _head(hidden: Array, weights: Mapping[str, Array], name: str) -> Array:
    hidden = hidden.clip(min=0) @ weights[f"{name}.middle"] + weights[f"{name}.bias"]
    return hidden.clip(min=0) @ weights[f"{name}.out"]


def melody_scores(cues: Array, weights: Mapping[str, Array]) -> Array:
    """Cues [batch, WAVES, cues] to logits [batch, classes]. A circular convolution is a product of series."""
    series = cues.swapaxes(0, 1) @ (weights["melody.real"] + 1j * weights["melody.imaginary"])
    series = series.swapaxes(0, 1)
    hidden = weights["melody.cosines"] @ series.real - weights["melody.sines"] @ series.imag
    return _head(hidden + weights["melody.offset"], weights, "melody")


def drone_scores(cues: Array, weights: Mapping[str, Array]) -> Array:
    """Cues from `drone_cues` to logits [batch, 2 * CLASSES], from LOWEST_SA_CENTS up.

    Only `drone.mains` knows absolute pitch: it marks the pitches that hum can fake.
    """
    offset = weights["drone.offset"] + weights["drone.mains"] @ weights["drone.doubt"]
    return _head(cues @ weights["drone.partials"] + offset, weights, "drone")
