"""Drone detection: the steady partials that sound throughout a block of audio."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from vecraga.audio.spans import SAMPLE_RATE
from vecraga.raga.contour import hz_to_cents

VERSION = "floor-1"
LOWEST_CENTS = 900  # 46 Hz, so that the fundamental of mains hum is seen
BIN_CENTS = 10
DRONE_BINS = 720  # six octaves, to 2960 Hz

_WINDOW = np.hanning(8192).astype(np.float32)
_HOP_SAMPLES = 6144
_SPECTRUM_BINS = 1600
_FLOOR_QUANTILE = 0.2
_SURROUND_BINS = 41
_NOISE_DB = 4.0  # the floor of noise has ripples this high
_RANGE_DB = 70.0  # anything further below the block's strongest partial is inaudible


def drone_evidence(samples: np.ndarray) -> np.ndarray:
    """Return float16 [DRONE_BINS]: how far each steady partial stands above its neighbours, in dB.

    Bin i is at LOWEST_CENTS + i * BIN_CENTS above 27.5 Hz. A partial is shared between its two
    nearest bins, so its exact pitch is their weighted mean. Silence, and blocks too short to tell
    a drone from a note, give zeros.
    """
    floor_db = _spectral_floor_db(samples)
    evidence = np.zeros(DRONE_BINS) if floor_db is None else bin_partials(*_partials(floor_db))
    return evidence.astype(np.float16)


def bin_partials(hz: np.ndarray, height_db: np.ndarray) -> np.ndarray:
    """Evidence [DRONE_BINS] for a list of partials, each shared between its two nearest bins."""
    position = (hz_to_cents(hz) - LOWEST_CENTS) / BIN_CENTS
    inside = (position >= 0) & (position < DRONE_BINS)
    below, fraction = np.divmod(position[inside], 1)
    shares = height_db[inside] * np.stack([1 - fraction, fraction])
    bins = np.stack([below, below + 1]).astype(int)
    return np.bincount(bins.ravel(), shares.ravel(), minlength=DRONE_BINS + 1)[:DRONE_BINS]


def _spectral_floor_db(samples: np.ndarray) -> np.ndarray | None:
    """The level that each frequency keeps for most of the time; None with under 2 s of sound."""
    if len(samples) < len(_WINDOW):
        return None
    frames = sliding_window_view(samples, len(_WINDOW))[::_HOP_SAMPLES]
    spectra = np.abs(np.fft.rfft(frames * _WINDOW, norm="ortho")[:, :_SPECTRUM_BINS])
    # Silence before or after the music would otherwise be the floor.
    levels = spectra.mean(axis=1)
    spectra = spectra[levels > 1e-3 * levels.max()]
    if len(spectra) < 4:
        return None
    floor = np.sort(spectra, axis=0)[int(_FLOOR_QUANTILE * len(spectra))]
    return 20 * np.log10(np.maximum(floor / spectra.max(), 10 ** (-_RANGE_DB / 20 - 1)))


def _partials(floor_db: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The frequency in Hz of each peak, and its height in dB over the floor around it."""
    around = sliding_window_view(np.pad(floor_db, _SURROUND_BINS // 2, mode="reflect"), _SURROUND_BINS)
    surround_db = np.maximum(np.sort(around, axis=1)[:, _SURROUND_BINS // 2], -_RANGE_DB)
    height_db = (floor_db - surround_db - _NOISE_DB)[1:-1]
    left, middle, right = floor_db[:-2], floor_db[1:-1], floor_db[2:]
    peaks = np.flatnonzero((middle > left) & (middle >= right) & (height_db > 0))
    offset = 0.5 * (left - right)[peaks] / (left - 2 * middle + right)[peaks]
    return (peaks + 1 + offset) * SAMPLE_RATE / len(_WINDOW), height_db[peaks]
