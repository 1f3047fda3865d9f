"""Placing vectors on a plane, by t-SNE or UMAP."""

import numpy as np

from vecraga.networks.nearest import nearest
from vecraga.networks.workers import run_apart

_LEAST_TO_EMBED = 5
"""Neither method can place fewer; their principal axes do."""
_MOST_EMBEDDED = 3000
_ANCHORS = 3


def embed_in_plane(vectors: np.ndarray, *, method: str = "tsne", seed: int) -> np.ndarray:
    """float32 [n, 2] for unit vectors. Beyond 3,000 a sample is embedded, and the rest follow it."""
    sampled = np.sort(np.random.default_rng(seed).permutation(len(vectors))[:_MOST_EMBEDDED])
    points = _embed(vectors[sampled], method, seed).astype(np.float32)
    if len(sampled) == len(vectors):
        return points
    cosines, rows = nearest(vectors, vectors[sampled], _ANCHORS)
    weights = 1 / ((1 - cosines).clip(0) + 1e-6) ** 2
    return (points[rows] * weights[..., None]).sum(axis=1) / weights.sum(axis=1, keepdims=True)


def lay_out(vectors: np.ndarray, *, seed: int) -> np.ndarray:
    """[n, 2] for a map: centred within 0 to 1, on one scale."""
    points = embed_in_plane(vectors, seed=seed)
    centred = points - (points.min(axis=0) + points.max(axis=0)) / 2
    return (0.5 + centred / max(np.ptp(points, axis=0).max(), 1e-9)).clip(0, 1)


def _embed(vectors: np.ndarray, method: str, seed: int) -> np.ndarray:
    centred = vectors - vectors.mean(axis=0)
    principal = centred @ np.linalg.eigh(centred.T @ centred)[1][:, -2:]
    if len(vectors) < _LEAST_TO_EMBED or principal.std() < 1e-6:
        return principal
    return run_apart(f"vecraga.learning.in_sklearn:{method}", vectors, seed, keep_worker=True)
