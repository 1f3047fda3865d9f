"""Vectors of unit length, whose inner product is their cosine."""

import numpy as np


def unit(vectors: np.ndarray) -> np.ndarray:
    """Float32, of length 1 along the last axis. Zero stays zero."""
    lengths = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return (vectors / np.maximum(lengths, 1e-12)).astype(np.float32)
