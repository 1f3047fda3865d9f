"""Tonic estimation. One network scores each Sa from the melody, another from the drone, and they are combined."""

from dataclasses import dataclass
from functools import cache
from typing import Self

import numpy as np

from vecraga.audio.spans import BLOCK_S, Span
from vecraga.numerics import softmax
from vecraga.raga.contour import cents_to_hz, class_interval, cut, hz_to_cents
from vecraga.raga.drone import BIN_CENTS, DRONE_BINS, LOWEST_CENTS
from vecraga.runtime.networks import Architecture, Network
from vecraga.runtime.weights import Weights, load_weights, weights_digest, with_prefix

VERSION = f"tonic-1-{weights_digest('tonic')}"

CLASSES = 120  # pitch classes, 10 cents apart, from A
LOWEST_SA_CENTS = 2100  # a drone's Sa is sought in the two octaves from 92 Hz
WAVES = 26  # Fourier coefficients kept of each histogram: a resolution of 1200 / 26 cents

# By lag in frames: the edges of the bins into which pitch changes are sorted.
_MOVE_EDGES_CENTS = {4: (-110, -35, 35, 110), 15: (-400, -250, -140, -50, 50, 140, 250, 400)}
_PAUSE_FRAMES = 10
# Quarters of Sa hold the partials of the Sa and Pa strings, thirds those of a Ma string; both also hold the
# harmonics of mains hum that no drone has. The rest are a Ni string's.
_PARTIAL_RATIOS = np.unique([*np.arange(1, 49) / 4, *np.arange(1, 25) / 3, *np.arange(1, 7) * 15 / 16])
_PARTIAL_BINS = np.rint(
    np.arange(2 * CLASSES)[:, None]
    + (LOWEST_SA_CENTS + 1200 * np.log2(_PARTIAL_RATIOS) - LOWEST_CENTS) / BIN_CENTS
).astype(int)
MELODY_CUES = 11 + sum(len(edges) + 1 for edges in _MOVE_EDGES_CENTS.values())
DRONE_CUES = len(_PARTIAL_RATIOS) + 1

_MELODY_ARCHITECTURE = Architecture("tonic-melody", "vecraga.raga.nets.tonic:build_melody")
_DRONE_ARCHITECTURE = Architecture("tonic-drone", "vecraga.raga.nets.tonic:build_drone")

_MIN_VOICED_FRAMES = 25
_CLASS_CENTS = np.arange(CLASSES) * 10
_RISE_SPREAD_CENTS = 450  # of a melody's median about its usual height above Sa
_SINGERS_SA_CENTS = float(hz_to_cents(170))  # midway between men's and women's
_TUNING_RATIOS = np.array([1 / 2, 3 / 4, 1, 3 / 2, 2, 9 / 4, 5 / 2, 3, 4, 9 / 2, 5, 6, 8])
SAME_TONIC_CENTS = 40


@dataclass(frozen=True)
class TonicCandidate:
    hz: float
    probability: float
    """The probability that Sa is within 50 cents of `hz`, in some octave."""


@dataclass(frozen=True)
class TonicModel:
    melody: Network
    drone: Network
    median_above_sa_cents: float
    """Where a melody's median usually lies."""

    @classmethod
    def of(cls, weights: Weights) -> Self:
        return cls(
            Network.of(_MELODY_ARCHITECTURE, with_prefix("melody.", weights)),
            Network.of(_DRONE_ARCHITECTURE, with_prefix("drone.", weights)),
            weights["median_above_sa_cents"][0],
        )

    def melody_scores(self, cents: np.ndarray) -> np.ndarray:
        """Logits [CLASSES] for the pitch class of Sa."""
        cues = melody_cues(cents)[None]
        return self.melody.run(cues.real.copy(), cues.imag.copy())[0][0]

    def drone_scores(self, evidence: np.ndarray) -> np.ndarray:
        """Logits [2 * CLASSES] for Sa, from LOWEST_SA_CENTS up."""
        return self.drone.run(drone_cues(evidence[None]))[0][0]


def tonic_candidates(
    cents: np.ndarray, drone: np.ndarray, *, top: int = 3, model: TonicModel | None = None
) -> list[TonicCandidate]:
    """The likeliest tonics, best first, of distinct pitch classes; none with under half a second of melody.

    `cents` is a contour and `drone` is [blocks, DRONE_BINS] from `drone_evidence`, all zeros where nothing is
    known. `model` replaces the shipped one, for cross-validation.
    """
    if np.count_nonzero(cents) < _MIN_VOICED_FRAMES:
        return []
    model = model or shipped_tonic_model()
    sounding = drone[drone.any(axis=1)].astype(np.float32)
    evidence = sounding.sum(axis=0) / max(1, len(sounding))
    sa_cents, plausibility = _octaves(cents, model)
    by_melody = softmax(model.melody_scores(cents).astype(float))
    by_drone = _drone_chances(evidence, model)
    chances = by_melody * by_drone * plausibility
    chances /= chances.sum()

    held = cents[held_frames(cents, reach=1)]
    found: list[TonicCandidate] = []
    free = np.ones(CLASSES, bool)
    while len(found) < top and free.any():
        best = int(np.argmax(np.where(free, chances, -1)))
        apart = class_interval(_CLASS_CENTS - _CLASS_CENTS[best])
        near = np.abs(apart) <= 40
        centre = sa_cents[best] + np.average(apart[near], weights=chances[near])
        is_drone = by_drone[near].sum() > 0.15  # else the floor is hum or chords, and no guide to tuning
        hz = cents_to_hz(_tuned(centre, held, evidence * is_drone))
        found.append(TonicCandidate(float(hz), float(chances[near].sum())))
        free &= np.abs(apart) > 80
    return sorted(found, key=lambda candidate: -candidate.probability)


@cache
def shipped_tonic_model() -> TonicModel:
    return TonicModel.of(load_weights("tonic"))


def melody_cues(cents: np.ndarray) -> np.ndarray:
    """Complex [WAVES, cues]: the Fourier series of pitch-class histograms of several kinds of frame.

    The kinds are all, held, long held, phrase openings and endings, low, middle and high, and frames from
    which the pitch moves by each of several intervals.
    """
    cents = cents.astype(np.int32)
    voiced = cents > 0
    pitches = cents[voiced]
    padded = np.pad(voiced, _PAUSE_FRAMES)
    silent = _moving_counts(padded, 0, _PAUSE_FRAMES - 1) == 0
    ends, starts = voiced & silent[_PAUSE_FRAMES + 1 :][: len(cents)], voiced & silent[: len(cents)]
    flags = [voiced, held_frames(cents, reach=1), held_frames(cents, reach=10)]
    flags += [_moving_counts(starts, 12, 0) > 0, _moving_counts(ends, 0, 15) > 0]
    classes = (pitches + 5) // 10 % CLASSES
    counts = [np.bincount(classes[flag[voiced]], minlength=CLASSES)[None] for flag in flags]

    kinds = [(np.digitize(pitches, np.quantile(pitches, (0.15, 0.4, 0.6, 0.85))), 5, pitches > 0)]
    for lag, edges in _MOVE_EDGES_CENTS.items():
        later = np.pad(cents, (0, lag))[lag:][voiced]
        kinds.append((np.digitize(later - pitches, edges), len(edges) + 1, later > 0))
    for kind, number, kept in kinds:
        histograms = np.bincount((kind * CLASSES + classes)[kept], minlength=number * CLASSES)
        counts.append(histograms.reshape(number, -1))

    shares = np.concatenate(counts) * (CLASSES / len(pitches))
    shares = (np.roll(shares, 1, axis=1) + shares + np.roll(shares, -1, axis=1)) / 3
    # A flat last row says how much melody there is, and so how far the rest can be trusted.
    amount = np.full((1, CLASSES), np.log10(min(len(pitches), 15000)) - 3)
    series = np.fft.rfft(np.concatenate([np.sqrt(shares), amount]), norm="forward")[:, :WAVES]
    return series.T.astype(np.complex64)


def drone_cues(evidence: np.ndarray) -> np.ndarray:
    """Evidence [batch, DRONE_BINS] to [batch, 2 * CLASSES, cues]: its strength at each candidate Sa's partials."""
    padded = np.pad(evidence.astype(np.float32), ((0, 0), (1, 2)))
    near = padded[:, 1:-1] + 0.8 * (padded[:, :-2] + padded[:, 2:])
    strength = np.log1p(near / 2)
    strength[:, -1] = 5 * strength.mean(axis=1)  # beyond the range: how crowded the floor is
    inside = (_PARTIAL_BINS >= 0) & (_PARTIAL_BINS < DRONE_BINS)
    # Column -1 is the zero padding, and column -2 the crowding.
    columns = np.c_[np.where(inside, _PARTIAL_BINS, -1), [-2] * len(inside)]
    return np.pad(strength, ((0, 0), (0, 1)))[:, columns]


def held_frames(cents: np.ndarray, *, reach: int) -> np.ndarray:
    """Which frames have `reach` steady frames on either side."""
    padded = np.pad(cents.astype(np.int32), 2)
    steady = (cents > 0) & (np.abs(padded[4:] - cents) < 25) & (np.abs(padded[:-4] - cents) < 25)
    return _moving_counts(steady, reach, reach) > 2 * reach


def _moving_counts(flags: np.ndarray, before: int, after: int) -> np.ndarray:
    """For each frame, how many flags are set from `before` frames earlier to `after` frames later."""
    running = np.cumsum(np.pad(flags, (before + 1, after)))
    return running[before + after + 1 :] - running[: len(flags)]


def _drone_chances(evidence: np.ndarray, model: TonicModel) -> np.ndarray:
    """The probability of each pitch class, from the drone alone."""
    if not evidence.any():
        return np.full(CLASSES, 1 / CLASSES)
    by_pitch = softmax(model.drone_scores(evidence).astype(float))
    return np.roll(by_pitch.reshape(2, CLASSES).sum(axis=0), LOWEST_SA_CENTS // 10)


def _octaves(cents: np.ndarray, model: TonicModel) -> tuple[np.ndarray, np.ndarray]:
    """For each pitch class, its Sa in cents in the octave that suits the melody's range, and a prior weight.

    Singers keep Sa between about 120 and 240 Hz. A flute does not, so that counts only for a little.
    """
    usual = np.median(cents[cents > 0]) - model.median_above_sa_cents
    nearest = np.rint(usual + class_interval(_CLASS_CENTS - usual))
    options = nearest + np.array([[-1200], [0], [1200]])
    singable = np.exp(-0.5 * ((options - _SINGERS_SA_CENTS) / 500) ** 4)
    fit = np.exp(-0.5 * ((options - usual) / _RISE_SPREAD_CENTS) ** 2) * (0.02 + singable)
    chosen = fit.argmax(axis=0), np.arange(CLASSES)
    return options[chosen], 0.5 + singable[chosen]


def _tuned(sa_cents: float, held: np.ndarray, evidence: np.ndarray) -> float:
    """Move Sa onto the drone's partials or, without them, onto the Sa and Pa that the melody holds."""
    above_sa_cents = LOWEST_CENTS + BIN_CENTS * np.arange(DRONE_BINS) - sa_cents
    partials = above_sa_cents[:, None] - 1200 * np.log2(_TUNING_RATIOS)
    notes = np.concatenate([class_interval(held - sa_cents), class_interval(held - sa_cents - 702)])
    offsets = np.concatenate([partials.ravel(), notes])
    # All the held notes together weigh as much as one faint partial.
    votes = np.concatenate([evidence.repeat(len(_TUNING_RATIOS)), np.full(len(notes), 8 / (len(held) + 50))])
    offsets, votes = offsets[np.abs(offsets) < 45], votes[np.abs(offsets) < 45]
    shift = 0.0
    for _ in range(3):
        close = votes * np.exp(-0.5 * ((offsets - shift) / 15) ** 2)
        shift = close @ offsets / (close.sum() + 0.1)
    return sa_cents + shift


def candidates_in(cents: np.ndarray, drone: np.ndarray, span: Span, *, top: int) -> list[TonicCandidate]:
    """The likeliest tonics of `span`, from its melody and its blocks of the drone."""
    first = min(round(span.start_s / BLOCK_S), len(drone) - 1)
    blocks = drone[first : max(first + 1, round(span.end_s / BLOCK_S))]
    return tonic_candidates(cut(cents, span), blocks, top=top)


def chance_of(tonic_hz: float, candidates: list[TonicCandidate]) -> float:
    """The probability that `candidates` give this tonic."""
    return sum(each.probability for each in candidates if cents_apart(each.hz, tonic_hz) < SAME_TONIC_CENTS)


def cents_apart(one_hz: float, other_hz: float) -> float:
    """The distance between two pitch classes."""
    return float(abs(class_interval(hz_to_cents(one_hz) - hz_to_cents(other_hz))))
