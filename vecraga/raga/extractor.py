"""From a contour and its tonic to raga vectors."""

from collections.abc import Sequence

import numpy as np

from vecraga.audio.windows import Span
from vecraga.networks.runtime import Network
from vecraga.networks.shipped import load_weights
from vecraga.raga.projection import unit
from vecraga.raga.surfaces import surfaces

VERSION = "surfaces-1"
DIM = 256
WINDOW_S = 30
NETWORKS: tuple[Network, ...] = ()


def embed(cents: np.ndarray, tonic_hz: float, spans: Sequence[Span]) -> np.ndarray:
    """Unit float32 [spans, DIM]."""
    weights = load_weights("raga")
    return unit((surfaces(cents, tonic_hz, spans) - weights["mean"]) @ weights["matrix"])


def pool(window_vectors: np.ndarray, weights: Sequence[float] | np.ndarray) -> np.ndarray:
    """One unit vector [DIM] for windows [n, DIM], weighted by their seconds of melody."""
    return unit(np.asarray(weights, np.float32) @ window_vectors)
