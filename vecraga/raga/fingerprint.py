"""Recognising a performance by its contour, such as one that the shipped model was fitted on.

A fingerprint is the pitch class, twice a second. It survives another encoding, pitch tracker or excerpt.
"""

from functools import cache

import numpy as np

from vecraga.numerics import at_most
from vecraga.runtime.weights import load_weights

_FRAMES_PER_STEP = 25
_PITCH_CLASSES = 48
_PROBE_STEPS = 80
_MAX_PROBES = 4
_MIN_VOICED_STEPS = 20
_FULL_TRUST_STEPS = 60
SAME_PERFORMANCE = 0.75
"""The `likeness` from which two contours count as one performance."""


class Fingerprints:
    """Fingerprints joined end to end, ready to be searched."""

    def __init__(self, joined: np.ndarray) -> None:
        self._size = 1 << (len(joined) + _PROBE_STEPS).bit_length()
        self._classes = np.fft.fft(_phasors(joined), self._size)

    def likeness(self, cents: np.ndarray) -> float:
        """From 0 to 1: how closely the best of a few 40 s excerpts of this contour matches a stored passage."""
        whole = fingerprint(cents)
        starts = np.arange(0, max(1, len(whole) - _PROBE_STEPS // 2), _PROBE_STEPS)
        probes = [whole[start : start + _PROBE_STEPS] for start in starts]
        probes = [probe for probe in probes if np.count_nonzero(probe) >= _MIN_VOICED_STEPS]
        return max(map(self._best_match, at_most(probes, _MAX_PROBES)), default=0.0)

    def _best_match(self, probe: np.ndarray) -> float:
        # Without its mean, a probe is not matched by any held note of the same pitch.
        moves = _phasors(probe)
        moves[probe > 0] -= moves[probe > 0].mean()
        energy = float(np.sum(np.abs(moves) ** 2))
        if energy < _MIN_VOICED_STEPS / 2:
            return 0.0
        best = np.fft.ifft(self._classes * np.fft.fft(moves, self._size).conj()).real.max()
        # Among 50 hours, a short probe finds some close match by chance.
        return float(best / energy * min(1, np.count_nonzero(probe) / _FULL_TRUST_STEPS) ** 0.25)


def was_fitted_on(cents: np.ndarray) -> bool:
    """Whether the shipped raga model was fitted on this performance, or on part of it."""
    return _shipped().likeness(cents) >= SAME_PERFORMANCE


def fingerprint(cents: np.ndarray) -> np.ndarray:
    """uint8 [one per 0.5 s]: the pitch class from 1 to 48, or 0 where there is little pitch."""
    steps = cents[: len(cents) // _FRAMES_PER_STEP * _FRAMES_PER_STEP].reshape(-1, _FRAMES_PER_STEP)
    angles = (2 * np.pi / 1200 * (steps % 1200)).astype(np.float32)
    turns = np.arctan2(*((wave(angles) * (steps > 0)).sum(axis=1) for wave in (np.sin, np.cos))) / (2 * np.pi)
    levels = np.rint(turns * _PITCH_CLASSES) % _PITCH_CLASSES + 1
    return np.where((steps > 0).mean(axis=1) >= 0.4, levels, 0).astype(np.uint8)


def best_lag_frames(one: np.ndarray, other: np.ndarray) -> int:
    """How many frames later than in `other` the audio that two contours share comes in `one`, if they share any."""
    size = 1 << (len(one) + len(other)).bit_length()
    # On a third of an octave, a pitch a semitone away no longer counts as a near match.
    ours, theirs = (
        (np.exp(2j * np.pi / 400 * cents) * (cents > 0)).astype(np.complex64) for cents in (one, other)
    )
    products = np.fft.fft(ours - ours.mean(), size) * np.fft.fft(theirs - theirs.mean(), size).conj()
    lag = int(np.fft.ifft(products).real.argmax())
    return lag if lag < len(one) else lag - size


@cache
def _shipped() -> Fingerprints:
    return Fingerprints(load_weights("raga")["fingerprints"])


def _phasors(levels: np.ndarray) -> np.ndarray:
    return (np.exp(2j * np.pi / _PITCH_CLASSES * levels) * (levels > 0)).astype(np.complex64)
