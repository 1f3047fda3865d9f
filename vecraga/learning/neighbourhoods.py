"""Each passage in the company of its nearest neighbours, which shows where it belongs better than it does."""

import numpy as np

from vecraga.learning.neighbours import nearest_others
from vecraga.networks.vectors import unit

_NEIGHBOURS = 3
_SEARCHED = 40
"""Enough to see past the other items of a concert."""
_COMPANY_WEIGHT = 2.0
_MUTUAL_POWER = 2


def neighbourhoods(vectors: np.ndarray, performances: np.ndarray) -> np.ndarray:
    """Unit `vectors` [n, D], less what all have in common, each averaged with its nearest neighbours.

    Those come from other performances, one from each: the items of a concert prove nothing about each other.
    """
    alone = unit(vectors - vectors.sum(axis=0) / (len(vectors) + 2))
    cosines, rows = _nearest_of_other_performances(alone, performances)
    # A neighbour counts as far as the nearness is mutual, or a lone stranger would join the nearest crowd.
    mutuality = np.minimum(cosines / np.maximum(cosines.mean(axis=1)[rows], 1e-6), 1) ** _MUTUAL_POWER
    together = alone.copy()
    for weights, neighbours in zip(mutuality.T * _COMPANY_WEIGHT / _NEIGHBOURS, rows.T, strict=True):
        together += weights[:, None] * alone[neighbours]
    return unit(together)


def _nearest_of_other_performances(
    vectors: np.ndarray, performances: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Cosines and rows [n, _NEIGHBOURS], nearest first. The cosine is 0 where there is no such neighbour."""
    cosines, rows = nearest_others(vectors, _SEARCHED)
    theirs = performances[rows]
    cosines = np.where((rows >= 0) & (theirs != performances[:, None]), np.maximum(cosines, 0), 0)
    for rank in range(1, _SEARCHED):
        cosines[(theirs[:, :rank] == theirs[:, [rank]]).any(axis=1), rank] = 0
    order = np.argsort(-cosines, axis=1, kind="stable")[:, :_NEIGHBOURS]
    return np.take_along_axis(cosines, order, axis=1), np.take_along_axis(rows, order, axis=1)
