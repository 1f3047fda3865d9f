"""Vocal separation by Spleeter's 2-stem model on ONNX Runtime, as Anand Pol's thesis uses before its features."""

from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from vecraga.runtime.networks import open_session
from vecraga.runtime.weights import HubModel

VERSION = "spleeter-2stems-1"
STEM_FILES = ("vocals.onnx", "accompaniment.onnx")
_SPLEETER = HubModel(
    "Spleeter",
    "csukuangfj/sherpa-onnx-spleeter-2stems",
    "7001ba316a615cacddb3f9ef3ec416661a277e26",
    STEM_FILES,
    "VECRAGA_SPLEETER",
)
SPLIT_FRAMES = 512
BINS = 1024

# Spleeter was trained on frames of 4096 samples at 44.1 kHz. At 16 kHz, these frames have the
# same duration and bin spacing to within 0.2%, so nothing is resampled.
_MODEL_FRAME_SAMPLES = 4096
_FRAME_SAMPLES = 1488
_OVERLAP = 4
_HOP_SAMPLES = _FRAME_SAMPLES // _OVERLAP
_WINDOW = np.hanning(_FRAME_SAMPLES + 1)[:-1].astype(np.float32)
_WINDOW_POWER = 1.5  # what squared Hann windows sum to at this overlap
_TYPICAL_RMS = 0.1  # the model takes raw magnitudes, so it expects a released song's level

type Stem = Callable[[np.ndarray], np.ndarray]


def separate_vocals(samples: np.ndarray) -> np.ndarray:
    """The vocals in one block of 16 kHz mono audio: float32, as long as the block."""
    rms = float(np.sqrt(np.mean(np.square(samples, dtype=np.float64))))
    if rms == 0:
        return np.zeros(len(samples), np.float32)
    spectrum = _spectrum(samples)
    magnitudes = np.abs(spectrum) * (_TYPICAL_RMS / rms * _MODEL_FRAME_SAMPLES / _FRAME_SAMPLES)
    mask = vocal_mask(magnitudes[None], [_stem(file) for file in model_files()])[0]
    return _waveform(spectrum * mask)[: len(samples)]


def vocal_mask(magnitudes: np.ndarray, stems: Sequence[Stem]) -> np.ndarray:
    """The vocals' share, 0 to 1, of magnitudes [1 or 2 channels, frames, at most BINS]."""
    channels, _, bins = magnitudes.shape
    shares = []
    for start in range(0, magnitudes.shape[1], SPLIT_FRAMES):
        part = magnitudes[:, start : start + SPLIT_FRAMES]
        split = np.zeros((2, 1, SPLIT_FRAMES, BINS), np.float32)
        split[:, 0, : part.shape[1], :bins] = part
        vocals, backing = (stem(split)[:, 0, : part.shape[1], :bins] ** 2 for stem in stems)
        share = vocals / (vocals + backing + 1e-10)
        shares.append(share if channels == 2 else share.mean(axis=0, keepdims=True))
    return np.concatenate(shares, axis=1)


def model_files() -> list[Path]:
    """The two stems' ONNX files, from $VECRAGA_SPLEETER or else the hub (downloaded once)."""
    return _SPLEETER.paths()


@cache
def _stem(file: Path) -> Stem:
    session = open_session(file)
    return lambda magnitudes: session.run(["y"], {"x": magnitudes})[0]


def _spectrum(samples: np.ndarray) -> np.ndarray:
    """Complex [frames, bins], padded so that every sample lies under four frames."""
    padded = np.pad(samples, (_FRAME_SAMPLES - _HOP_SAMPLES, _FRAME_SAMPLES))
    return np.fft.rfft(sliding_window_view(padded, _FRAME_SAMPLES)[::_HOP_SAMPLES] * _WINDOW)


def _waveform(spectrum: np.ndarray) -> np.ndarray:
    """The inverse of `_spectrum`, with some padding left at the end."""
    quarters = (np.fft.irfft(spectrum, _FRAME_SAMPLES) * _WINDOW).reshape(
        len(spectrum), _OVERLAP, _HOP_SAMPLES
    )
    hops = np.zeros((len(spectrum) + _OVERLAP - 1, _HOP_SAMPLES), np.float32)
    for quarter in range(_OVERLAP):
        hops[quarter : quarter + len(spectrum)] += quarters[:, quarter]
    return hops.ravel()[_FRAME_SAMPLES - _HOP_SAMPLES :] / _WINDOW_POWER
