"""The space in which items are grouped: their own vectors, drawn towards their neighbours."""

import numpy as np

from vecraga.learning.discovery_lessons import DIM
from vecraga.learning.group_tree import means_by
from vecraga.learning.neighbours import nearest_others
from vecraga.networks.vectors import unit

_NEIGHBOURS = 6
_ITEMS_PER_NEIGHBOUR = 5
"""In a small collection a group has few members, and a long list of neighbours would reach into the next."""
_STEPS = 3
_WEAK_LINK = 0.03
"""An item whose links weigh less than this has no real neighbours, and mostly stays where it is."""
_OWN_SHARE = 0.2
"""Kept of each vector, or two mutual neighbours would become one point."""
_ITEMS_TO_TRUST_MEAN = 4
_WINDOWS_TO_TRUST = 100
_SHRINKAGE = 3
"""Added to the covariance within items, in units of its mean eigenvalue."""
_LONERS_NEIGHBOUR, _LONERS_SHARE, _LONERS_COSINE = 3, 0.1, 0.4


def steadied(vectors: np.ndarray, windows: np.ndarray, owners: np.ndarray) -> np.ndarray:
    """Unit vectors, with the directions shrunk in which the `windows` of one item differ.

    An item keeps its raga and its singer, so what varies within it can be neither.
    """
    items = np.unique(owners, return_inverse=True)[1]
    residuals, freedom = windows - means_by(windows, items)[items], len(items) - len(set(items))
    spreads, directions = np.linalg.eigh(residuals.T @ residuals)
    relative = spreads.clip(0) / max(spreads.mean(), 1e-9) * freedom / (freedom + _WINDOWS_TO_TRUST)
    return unit(vectors @ (directions / np.sqrt(relative + _SHRINKAGE)))


def loners_in(vectors: np.ndarray) -> np.ndarray:
    """Flags the few vectors with no close neighbours: at most a tenth. Most have a wrong tonic."""
    cosines = nearest_others(vectors, _LONERS_NEIGHBOUR)[0][:, -1]
    return cosines < min(np.quantile(cosines, _LONERS_SHARE), _LONERS_COSINE)


def reduced(vectors: np.ndarray) -> np.ndarray:
    """Unit vectors [n, DIM]: less what the collection shares, on its principal axes."""
    centred = vectors - vectors.sum(axis=0) / (len(vectors) + _ITEMS_TO_TRUST_MEAN)
    axes = np.linalg.eigh(centred.T @ centred)[1][:, ::-1][:, :DIM]
    return unit(np.pad(centred @ axes, ((0, 0), (0, DIM - axes.shape[1]))))


def smoothed(vectors: np.ndarray) -> np.ndarray:
    """Each vector averaged with its nearest neighbours, a few times over.

    What one performance has of its own fades, and what it shares with others of its raga stays.
    """
    from scipy.sparse import csr_array

    count = min(_NEIGHBOURS, len(vectors) // _ITEMS_PER_NEIGHBOUR)
    starts, drawn = np.arange(len(vectors) + 1) * count, vectors
    for _ in range(_STEPS if count else 0):
        cosines, rows = nearest_others(drawn, count)
        weights = np.maximum(cosines, 0).ravel() ** 3
        links = csr_array((weights, np.maximum(rows, 0).ravel(), starts), shape=(len(vectors),) * 2)
        links = links + links.T
        drawn = unit(drawn + links @ drawn / (links.sum(axis=1) + _WEAK_LINK)[:, None])
    return unit(drawn + _OWN_SHARE * vectors)
