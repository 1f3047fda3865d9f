"""The inputs of the two tonic networks, and the networks with their weights."""

from dataclasses import dataclass
from functools import cache
from typing import Self

import numpy as np

from vecraga.networks.runtime import Architecture, Network
from vecraga.networks.shipped import Weights, load_weights, under
from vecraga.raga import drone

CLASSES = 120  # pitch classes, 10 cents apart, from A
LOWEST_SA_CENTS = 2100  # a drone's Sa is sought in the two octaves from 92 Hz
WAVES = 26  # the finest detail of a histogram that counts is 1200 / 26 cents wide

_MOVES_CENTS = {4: (-110, -35, 35, 110), 15: (-400, -250, -140, -50, 50, 140, 250, 400)}
_PAUSE_FRAMES = 10
# Quarters of Sa hold the partials of the Sa and Pa strings, thirds those of a Ma string; both also hold the
# harmonics of mains hum that no drone has. The rest are a Ni string's.
_PARTIALS = np.unique([*np.arange(1, 49) / 4, *np.arange(1, 25) / 3, *np.arange(1, 7) * 15 / 16])
_PARTIAL_BINS = np.rint(
    np.arange(2 * CLASSES)[:, None]
    + (LOWEST_SA_CENTS + 1200 * np.log2(_PARTIALS) - drone.LOWEST_CENTS) / drone.BIN_CENTS
).astype(int)
MELODY_CUES = 11 + sum(len(edges) + 1 for edges in _MOVES_CENTS.values())
DRONE_CUES = len(_PARTIALS) + 1

_MELODY = Architecture("tonic-melody", "vecraga.raga.tonic_network:build_melody")
_DRONE = Architecture("tonic-drone", "vecraga.raga.tonic_network:build_drone")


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


@dataclass(frozen=True)
class TonicModel:
    melody: Network
    drone: Network
    median_above_sa_cents: float
    """Where a melody's median usually lies."""

    @classmethod
    def of(cls, weights: Weights) -> Self:
        return cls(
            Network.of(_MELODY, under("melody.", weights)),
            Network.of(_DRONE, under("drone.", weights)),
            weights["median_above_sa_cents"][0],
        )

    def melody_scores(self, cents: np.ndarray) -> np.ndarray:
        """Logits [CLASSES] for the pitch class of Sa."""
        cues = melody_cues(cents)[None]
        return self.melody.run(cues.real.copy(), cues.imag.copy())[0][0]

    def drone_scores(self, evidence: np.ndarray) -> np.ndarray:
        """Logits [2 * CLASSES] for Sa, from LOWEST_SA_CENTS up."""
        return self.drone.run(drone_cues(evidence[None]))[0][0]


@cache
def shipped_tonic_model() -> TonicModel:
    return TonicModel.of(load_weights("tonic"))
