"""Each passage in the company of its nearest neighbours, which shows where it belongs better than it does."""

import numpy as np

from vecraga.learning.neighbours import index_of
from vecraga.networks.vectors import unit

_NEIGHBOURS = 3
_SEARCHED = 40
"""Enough to see past the other items of a concert."""
_ROWS_AT_ONCE = 4096
_COMPANY_WEIGHT = 2.0
_CENTRE = 1.0
_MUTUAL_POWER = 2


def neighbourhoods(vectors: np.ndarray, performances: np.ndarray) -> np.ndarray:
    """Neighbours come from other performances, one from each: a concert's items prove nothing of each other."""
    alone = unit(vectors - _CENTRE * vectors.sum(axis=0) / (len(vectors) + 2))
    cosines, rows = _nearest_of_other_performances(alone, performances)
    cosines = np.where(rows >= 0, np.maximum(cosines, 0), 0)
    # A neighbour counts as far as the feeling is mutual, or a lone stranger would join the nearest crowd.
    mutuality = np.minimum(cosines / np.maximum(cosines.mean(axis=1)[rows], 1e-6), 1) ** _MUTUAL_POWER
    weights = mutuality * _COMPANY_WEIGHT / _NEIGHBOURS
    in_company = alone.copy()
    for weight, neighbour in zip(weights.astype(np.float32).T, rows.T, strict=True):
        in_company += weight[:, None] * alone[neighbour]
    return unit(in_company)


def _nearest_of_other_performances(
    vectors: np.ndarray, performances: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Cosines and rows [n, at most _NEIGHBOURS], nearest first and padded with row -1."""
    index, searched = index_of(vectors), min(_SEARCHED, len(vectors))
    earlier = np.tri(searched, k=-1, dtype=bool)
    found = []
    for start in range(0, len(vectors), _ROWS_AT_ONCE):
        batch = slice(start, start + _ROWS_AT_ONCE)
        cosines, rows = index.search(vectors[batch], searched)
        theirs = performances[rows]
        is_repeat = ((theirs[:, :, None] == theirs[:, None, :]) & earlier).any(axis=2)
        rows[is_repeat | (theirs == performances[batch, None])] = -1
        order = np.argsort(rows < 0, axis=1, kind="stable")[:, :_NEIGHBOURS]
        found.append([np.take_along_axis(table, order, axis=1) for table in (cosines, rows)])
    cosines, rows = map(np.concatenate, zip(*found, strict=True))
    return cosines, rows
