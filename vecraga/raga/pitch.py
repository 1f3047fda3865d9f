"""The pitch of the lead voice or instrument, every 20 ms."""

from functools import cache

import numpy as np
from swift_f0 import SwiftF0

VERSION = "swift-f0-0.3"
NETWORKS = ()


@cache
def _detector() -> SwiftF0:
    return SwiftF0(threads=1, spin=False)


def track_pitch(samples: np.ndarray, *, device: str = "cpu") -> tuple[np.ndarray, np.ndarray]:
    """Return (cents int16, confidence uint8), each [ceil(n / 320)]; cents is 0 where unvoiced."""
    frames = -(-len(samples) // 320)
    level = float(samples.std()) if frames else 0.0
    if level < 1e-6:
        return np.zeros(frames, np.int16), np.zeros(frames, np.uint8)
    found = _detector().detect(samples * (0.1 / level), 16000, fmin=60, fmax=1800)
    nearest = np.minimum(np.rint(np.arange(frames) * 1.25).astype(int), len(found.pitch_hz) - 1)
    confidence = found.confidence[nearest]
    cents = np.rint(1200 * np.log2(found.pitch_hz[nearest] / 27.5)) * (confidence >= 0.5)
    return cents.astype(np.int16), np.rint(255 * confidence).astype(np.uint8)
