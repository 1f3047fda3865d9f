"""The tonic, from the drone and the melody together."""

from dataclasses import dataclass

import numpy as np

from vecraga.networks.shipped import weights_digest
from vecraga.raga import tonic_model
from vecraga.raga.contour import cents_to_hz, hz_to_cents
from vecraga.raga.drone import BIN_CENTS, DRONE_BINS, LOWEST_CENTS
from vecraga.raga.tonic_model import CLASSES, LOWEST_SA_CENTS, TonicModel

VERSION = f"tonic-1-{weights_digest('tonic')}"

_LEAST_FRAMES = 25
_CLASS_CENTS = np.arange(CLASSES) * 10
_RISE_SPREAD_CENTS = 450  # of a melody's median about its usual height above Sa
_SINGERS_SA_CENTS = float(hz_to_cents(170))  # midway between men's and women's
_DRONE_RATIOS = np.array([1 / 2, 3 / 4, 1, 3 / 2, 2, 9 / 4, 5 / 2, 3, 4, 9 / 2, 5, 6, 8])


@dataclass(frozen=True)
class TonicCandidate:
    hz: float
    probability: float
    """That Sa is within 50 cents of `hz`, in some octave."""


def tonic_candidates(
    cents: np.ndarray, drone: np.ndarray, *, top: int = 3, model: TonicModel | None = None
) -> list[TonicCandidate]:
    """The likeliest tonics, best first, of distinct pitch classes; none with under half a second of melody.

    `cents` is a contour and `drone` is [blocks, DRONE_BINS] from `drone_evidence`, all zeros where nothing is
    known. `model` replaces the shipped one, for cross-validation.
    """
    if np.count_nonzero(cents) < _LEAST_FRAMES:
        return []
    model = model or tonic_model.shipped_tonic_model()
    sounding = drone[drone.any(axis=1)].astype(np.float32)
    evidence = sounding.sum(axis=0) / max(1, len(sounding))
    sa_cents, plausibility = _octaves(cents, model)
    by_melody = _shares(model.melody_scores(cents))
    by_drone = _drone_chances(evidence, model)
    chances = by_melody * by_drone * plausibility
    chances /= chances.sum()

    held = cents[tonic_model.held_frames(cents, reach=1)]
    found: list[TonicCandidate] = []
    free = np.ones(CLASSES, bool)
    while len(found) < top and free.any():
        best = int(np.argmax(np.where(free, chances, -1)))
        apart = _apart(_CLASS_CENTS, _CLASS_CENTS[best])
        near = np.abs(apart) <= 40
        centre = sa_cents[best] + np.average(apart[near], weights=chances[near])
        is_drone = by_drone[near].sum() > 0.15  # else the floor is hum or chords, and no guide to tuning
        hz = cents_to_hz(_tuned(centre, held, evidence * is_drone))
        found.append(TonicCandidate(float(hz), float(chances[near].sum())))
        free &= np.abs(apart) > 80
    return sorted(found, key=lambda candidate: -candidate.probability)


def _shares(logits: np.ndarray) -> np.ndarray:
    odds = np.exp(logits.astype(float) - logits.max())
    return odds / odds.sum()


def _drone_chances(evidence: np.ndarray, model: TonicModel) -> np.ndarray:
    """The probability of each pitch class, from the drone alone."""
    if not evidence.any():
        return np.full(CLASSES, 1 / CLASSES)
    by_pitch = _shares(model.drone_scores(evidence))
    return np.roll(by_pitch.reshape(2, CLASSES).sum(axis=0), LOWEST_SA_CENTS // 10)


def _apart(cents: np.ndarray, other_cents: float) -> np.ndarray:
    """The interval between pitch classes, from -600 to 600."""
    return (cents - other_cents + 600) % 1200 - 600


def _octaves(cents: np.ndarray, model: TonicModel) -> tuple[np.ndarray, np.ndarray]:
    """For each pitch class, its Sa in cents in the octave that suits the melody's range, and a prior weight.

    Singers keep Sa between about 120 and 240 Hz. A flute does not, so that counts only for a little.
    """
    usual = np.median(cents[cents > 0]) - model.median_above_sa_cents
    nearest = np.rint(usual + _apart(_CLASS_CENTS, usual))
    options = nearest + np.array([[-1200], [0], [1200]])
    singable = np.exp(-0.5 * ((options - _SINGERS_SA_CENTS) / 500) ** 4)
    fit = np.exp(-0.5 * ((options - usual) / _RISE_SPREAD_CENTS) ** 2) * (0.02 + singable)
    chosen = fit.argmax(axis=0), np.arange(CLASSES)
    return options[chosen], 0.5 + singable[chosen]


def _tuned(sa_cents: float, held: np.ndarray, evidence: np.ndarray) -> float:
    """Move Sa onto the drone's partials or, without them, onto the Sa and Pa that the melody holds."""
    partials = (LOWEST_CENTS + BIN_CENTS * np.arange(DRONE_BINS) - sa_cents)[:, None] - 1200 * np.log2(
        _DRONE_RATIOS
    )
    notes = np.concatenate([_apart(held, sa_cents), _apart(held, sa_cents + 702)])
    offsets = np.concatenate([partials.ravel(), notes])
    # All the held notes together weigh as much as one faint partial.
    votes = np.concatenate([evidence.repeat(len(_DRONE_RATIOS)), np.full(len(notes), 8 / (len(held) + 50))])
    offsets, votes = offsets[np.abs(offsets) < 45], votes[np.abs(offsets) < 45]
    shift = 0.0
    for _ in range(3):
        close = votes * np.exp(-0.5 * ((offsets - shift) / 15) ** 2)
        shift = close @ offsets / (close.sum() + 0.1)
    return sa_cents + shift
