"""The tonic, from the drone and the melody together."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class TonicCandidate:
    hz: float
    probability: float


def tonic_candidates(cents: np.ndarray, drone: np.ndarray, *, top: int = 3) -> list[TonicCandidate]:
    """The likeliest tonics, best first, of distinct pitch classes; empty without melody."""
    voiced = cents[cents > 0].astype(int)
    if len(voiced) < 25:
        return []
    sung = np.bincount((voiced + 5) // 10 % 120, minlength=120) / len(voiced)
    sung = sum(np.roll(sung, k) * np.exp(-k * k / 4) for k in range(-3, 4))
    score = 25 * (sung + 0.7 * np.roll(sung, -70))
    if drone.any():
        steady = np.roll(drone.astype(float).mean(axis=0).reshape(6, 120).sum(axis=0), 90)
        steady = steady + np.roll(steady, 1) + np.roll(steady, -1)
        score = score + 6 * (steady + 0.7 * np.roll(steady, -70)) / (steady.max() + 20)
    peaks = np.flatnonzero((score > np.roll(score, 1)) & (score >= np.roll(score, -1)))
    peaks = peaks[np.argsort(-score[peaks])]
    chance = np.exp(score[peaks] - score.max())
    lowest = np.median(voiced) - 1050
    return [
        TonicCandidate(float(27.5 * 2 ** ((lowest + (10 * peak - lowest) % 1200) / 1200)), float(p))
        for peak, p in zip(peaks[:top], chance / chance.sum(), strict=False)
    ]
