"""Placing vectors on a plane, by t-SNE or UMAP."""

import warnings
from typing import Any

import numpy as np

from vecraga.errors import VecragaError
from vecraga.networks.nearest import nearest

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
    reducer = _umap(len(vectors), seed) if method == "umap" else _tsne(len(vectors), seed)
    if len(vectors) < _LEAST_TO_EMBED or principal.std() < 1e-6:
        return principal
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # UMAP's remarks on seeds and small graphs are not the user's concern
        return reducer.fit_transform(vectors)


def _tsne(count: int, seed: int) -> Any:
    from sklearn.manifold import TSNE

    # The default step is never below 50, which scatters a handful of points.
    step = max(count / 12, 0.2)
    return TSNE(perplexity=min(30, max(1.5, count / 5)), learning_rate=step, max_iter=500, random_state=seed)


def _umap(count: int, seed: int) -> Any:
    try:
        from umap import UMAP
    except ImportError as error:
        raise VecragaError('The method umap needs an extra: pip install ".[umap]"') from error
    return UMAP(n_neighbors=min(15, max(3, count // 5)), min_dist=0.0, init="pca", random_state=seed)
