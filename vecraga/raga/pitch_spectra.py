"""The two spectrograms that the pitch network reads, and the pitch axis on which it answers."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from vecraga.audio.windows import SAMPLE_RATE
from vecraga.raga.contour import HOP_S

HOP = round(HOP_S * SAMPLE_RATE)
# The long window parts the voice from the drone; the short one keeps fast gamakas sharp.
WINDOWS = tuple(np.hanning(size + 1)[:-1].astype(np.float32) for size in (1024, 512))
BAND = 3 / 8  # of a window's length, in bins: up to 6 kHz
CHUNK_FRAMES = 250  # the network hears 5 s at a time, and takes what never stops in them for backing

LOWEST_CENTS = 1300  # 58 Hz
SEMITONES = 62  # to 1976 Hz
STEPS = 3  # in a semitone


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
