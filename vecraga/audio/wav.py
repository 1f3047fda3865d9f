"""Writing WAV files."""

import wave
from pathlib import Path

import numpy as np

from vecraga.audio.windows import SAMPLE_RATE


def write_wav(path: Path, samples: np.ndarray) -> None:
    """Mono samples at 16 kHz, from -1 to 1."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file, wave.open(file, "wb") as writer:
        writer.setparams((1, 2, SAMPLE_RATE, len(samples), "NONE", ""))
        writer.writeframes((np.clip(samples, -1, 1) * 32767).astype("<i2").tobytes())
