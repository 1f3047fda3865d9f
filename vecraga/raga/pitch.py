"""The pitch tracker: the pitch of the lead voice or instrument, every 20 ms."""

from functools import partial

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from vecraga.audio.spans import SAMPLE_RATE
from vecraga.raga.contour import HOP_S
from vecraga.runtime.networks import Architecture, Network
from vecraga.runtime.weights import load_weights, weights_digest

HOP = round(HOP_S * SAMPLE_RATE)
# The long window separates the voice from the drone; the short one keeps fast gamakas sharp.
WINDOWS = tuple(np.hanning(size + 1)[:-1].astype(np.float32) for size in (1024, 512))
BAND = 3 / 8  # of a window's length, in bins: up to 6 kHz
CHUNK_FRAMES = 250  # the network takes 5 s at a time, and treats what sounds throughout as accompaniment

LOWEST_CENTS = 1300  # 58 Hz
SEMITONES = 62  # to 1976 Hz
STEPS = 3  # in a semitone

VERSION = f"harmonic-1-{weights_digest('pitch')}"
_NETWORK = Network(
    Architecture("pitch", "vecraga.raga.nets.pitch:build", dynamic_axis=1),
    VERSION,
    partial(load_weights, "pitch"),
)
NETWORKS = (_NETWORK,)

_MIN_VOICED_CONFIDENCE = 0.5
_SILENT_PEAK = 1e-5  # under the smallest step of 16-bit sound


def track_pitch(samples: np.ndarray, *, device: str = "cpu") -> tuple[np.ndarray, np.ndarray]:
    """The contour of a block of mono float32 at 16 kHz, at any level: cents and confidence.

    Both are [ceil(n / 320)], with frame i at i * 20 ms. Cents (int16) are above 27.5 Hz, and 0 where no lead
    is found. Confidence (uint8) is 255 times the probability that the network found the lead's pitch.
    """
    count = -(-len(samples) // HOP)
    if count == 0 or np.ptp(samples) < _SILENT_PEAK:
        return np.zeros(count, np.int16), np.zeros(count, np.uint8)
    frames = frames_of(((samples - samples.mean()) / samples.std()).astype(np.float32))
    chunks = np.array_split(frames, -(-count // CHUNK_FRAMES))
    outputs = [_NETWORK.run(*spectra(chunk), device=device) for chunk in chunks]
    cents, confidence = np.concatenate(outputs, axis=2)[:, 0]
    voiced_cents = cents * (confidence >= _MIN_VOICED_CONFIDENCE)
    return np.rint(voiced_cents).astype(np.int16), np.rint(255 * confidence).astype(np.uint8)


def frames_of(samples: np.ndarray) -> np.ndarray:
    """A view [ceil(n / HOP), longest window], with frame i centred on sample i * HOP."""
    size = len(WINDOWS[0])
    return sliding_window_view(np.pad(samples, (size // 2, size // 2 - 1)), size)[::HOP]


def spectra(frames: np.ndarray) -> list[np.ndarray]:
    """For each window, float32 magnitudes [1, frames, bins]."""
    found = []
    for window in WINDOWS:
        margin = (frames.shape[1] - len(window)) // 2
        # Any norm but the default keeps NumPy in single precision, which is three times as fast.
        spectrum = np.fft.rfft(frames[:, margin : margin + len(window)] * window, norm="ortho")
        found.append(np.abs(spectrum[None, :, : int(BAND * len(window))]))
    return found
