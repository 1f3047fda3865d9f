"""Whisper's mel spectrogram, in the 5 s chunks that the voice network takes."""

from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from vecraga.audio.spans import SAMPLE_RATE

MELS = 80
FFT = 400
HOP = 160
CHUNK_S = 5
CHUNK_FRAMES = CHUNK_S * SAMPLE_RATE // HOP
WINDOW = np.hanning(FFT + 1)[:-1].astype(np.float32)


def mel_chunks(samples: np.ndarray) -> np.ndarray:
    """Mel power, float32 `[chunks, 500, 80]`. The last chunk is filled with its own mirror image."""
    frames = sliding_window_view(np.pad(samples, FFT // 2, mode="reflect"), FFT)[: len(samples) : HOP]
    # In single precision, which the default norm loses, and in pieces that fit the CPU's cache.
    spectra = (
        np.fft.rfft(piece * (WINDOW * FFT**0.5), norm="ortho")
        for piece in np.split(frames, range(CHUNK_FRAMES // 2, len(frames), CHUNK_FRAMES // 2))
    )
    power = np.vstack([(each.real**2 + each.imag**2) @ mel_filters() for each in spectra])
    filled = np.pad(power, [(0, -len(power) % CHUNK_FRAMES), (0, 0)], mode="symmetric")
    return filled.reshape(-1, CHUNK_FRAMES, MELS).astype(np.float32)


@cache
def mel_filters() -> np.ndarray:
    """Slaney's triangles of equal area, `[201, 80]`: linear to 1 kHz (15 mels), logarithmic above."""
    mels_per_log = 27 / np.log(6.4)
    mels = np.linspace(0, 15 + mels_per_log * np.log(SAMPLE_RATE / 2000), MELS + 2)
    edges_hz = np.where(mels < 15, mels * 1000 / 15, 1000 * np.exp((mels - 15) / mels_per_log))
    hz = np.fft.rfftfreq(FFT, 1 / SAMPLE_RATE)
    triangles = [np.interp(hz, edges_hz[mel : mel + 3], [0, 1, 0]) for mel in range(MELS)]
    return (np.stack(triangles, axis=1) * 2 / (edges_hz[2:] - edges_hz[:-2])).astype(np.float32)
