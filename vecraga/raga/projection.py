"""The linear map from melody features to a space where one raga's windows lie together."""

import numpy as np


def fit_whitening(
    features: np.ndarray, classes: np.ndarray, *, dim: int, shrinkage: float
) -> tuple[np.ndarray, np.ndarray]:
    """The mean [F] and a matrix [F, dim]: principal axes, whitened by the covariance within classes.

    `shrinkage` is added to that covariance, in units of its mean eigenvalue.
    """
    mean = features.mean(axis=0)
    centred = features - mean
    axes = principal_axes(centred, dim)
    reduced = centred @ axes
    for name in np.unique(classes):
        reduced[classes == name] -= reduced[classes == name].mean(axis=0)
    spreads, directions = np.linalg.eigh(reduced.T @ reduced / len(reduced))
    whitening = directions / np.sqrt(spreads + shrinkage * spreads.mean())
    return mean, (axes @ whitening).astype(np.float32)


def principal_axes(centred: np.ndarray, dim: int) -> np.ndarray:
    """[F, dim], by subspace iteration."""
    axes = np.random.default_rng(0).standard_normal((centred.shape[1], dim + 16), np.float32)
    for _ in range(2):
        axes = np.linalg.qr(centred.T @ (centred @ axes))[0]
    reduced = centred @ axes
    return axes @ np.linalg.eigh(reduced.T @ reduced)[1][:, -dim:]
