"""Tonic-normalised chroma, the input of the CNN-LSTM of Singh, Gupta and Arora (arXiv:2411.18611).

Chroma is stored at three bins a semitone, independent of the tonic, and rotated to put Sa in bin 0 when it is
used. So a tonic between two semitones is not smeared, and correcting a tonic needs no audio.
"""

from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from vecraga.audio.spans import BLOCK_S, SAMPLE_RATE, Span
from vecraga.raga.contour import hz_to_cents

VERSION = "chroma-1"
FINE_BINS = 36
WINDOW_FRAMES = 938
HOP_S = BLOCK_S / WINDOW_FRAMES

_FRAME_SAMPLES = 2048
_LOWEST_HZ, _HIGHEST_HZ = 100, 3200  # five whole octaves, so no pitch class is favoured


def fine_chroma(samples: np.ndarray) -> np.ndarray:
    """uint8 [frames, 36] for one block: 938 frames per 30 s, bin 0 at A, each frame's peak 255."""
    frames = -(-len(samples) * WINDOW_FRAMES // (BLOCK_S * SAMPLE_RATE))
    centres = (np.arange(frames) * HOP_S * SAMPLE_RATE).astype(int)
    framed = sliding_window_view(np.pad(samples, _FRAME_SAMPLES // 2), _FRAME_SAMPLES)[centres]
    power = np.abs(np.fft.rfft(framed * np.hanning(_FRAME_SAMPLES).astype(np.float32))) ** 2
    return np.round(255 * _peak_normalised(power @ _pitch_class_filters())).astype(np.uint8)


def tonic_chroma(fine: np.ndarray, tonic_hz: float, span: Span) -> np.ndarray:
    """float32 [938, 12] for `span`, with Sa in bin 0. A short span is repeated, a long one cropped."""
    semitones = np.arange(FINE_BINS) * 12 / FINE_BINS - hz_to_cents(tonic_hz) / 100
    folded = fine[span.rows(HOP_S)] @ _triangles(semitones, bins=12, width=np.ones(FINE_BINS))
    return np.resize(_peak_normalised(folded), (WINDOW_FRAMES, 12))


@cache
def _pitch_class_filters() -> np.ndarray:
    """[spectrum bins, 36]. Low bins are wider than a third of a semitone, and spread accordingly."""
    step_hz = SAMPLE_RATE / _FRAME_SAMPLES
    hz = np.maximum(np.fft.rfftfreq(_FRAME_SAMPLES, 1 / SAMPLE_RATE), step_hz)
    width = np.maximum(1, FINE_BINS * np.log2(1 + step_hz / hz))
    filters = _triangles(hz_to_cents(hz) * FINE_BINS / 1200, bins=FINE_BINS, width=width)
    return filters * ((hz >= _LOWEST_HZ) & (hz < _HIGHEST_HZ))[:, None]


def _triangles(positions: np.ndarray, *, bins: int, width: np.ndarray) -> np.ndarray:
    """[positions, bins]: each position shared among its nearest bins on a circle."""
    distance = np.abs((positions[:, None] - np.arange(bins) + bins / 2) % bins - bins / 2)
    shares = np.maximum(0, 1 - distance / width[:, None])
    return (shares / shares.sum(axis=1, keepdims=True)).astype(np.float32)


def _peak_normalised(frames: np.ndarray) -> np.ndarray:
    return frames / np.maximum(frames.max(axis=1, keepdims=True), 1e-20)
