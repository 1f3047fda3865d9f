"""The pitch of the lead voice or instrument, every 20 ms."""

from functools import partial

import numpy as np

from vecraga.networks.runtime import Architecture, Network
from vecraga.networks.shipped import load_weights, weights_digest
from vecraga.raga.pitch_spectra import CHUNK_FRAMES, HOP, frames_of, spectra

VERSION = f"harmonic-1-{weights_digest('pitch')}"
_NETWORK = Network(
    Architecture("pitch", "vecraga.raga.pitch_network:build", dynamic_axis=1),
    VERSION,
    partial(load_weights, "pitch"),
)
NETWORKS = (_NETWORK,)

_VOICED = 0.5
_SILENT_PEAK = 1e-5  # under the smallest step of 16-bit sound


def track_pitch(samples: np.ndarray, *, device: str = "cpu") -> tuple[np.ndarray, np.ndarray]:
    """The contour of a block of mono float32 at 16 kHz, at any level: cents and confidence.

    Both are [ceil(n / 320)], with frame i at i * 20 ms. Cents (int16) are above 27.5 Hz, and 0 where no lead
    is heard. Confidence (uint8) is 255 times the probability that the network found the lead's pitch.
    """
    count = -(-len(samples) // HOP)
    if count == 0 or np.ptp(samples) < _SILENT_PEAK:
        return np.zeros(count, np.int16), np.zeros(count, np.uint8)
    frames = frames_of(((samples - samples.mean()) / samples.std()).astype(np.float32))
    chunks = np.array_split(frames, -(-count // CHUNK_FRAMES))
    heard = [_NETWORK.run(*spectra(chunk), device=device) for chunk in chunks]
    cents, confidence = np.concatenate(heard, axis=2)[:, 0]
    return np.rint(cents * (confidence >= _VOICED)).astype(np.int16), np.rint(255 * confidence).astype(
        np.uint8
    )
