"""Neighbour searches within a set of unit vectors, at a cost that stays close to linear."""

import math

import faiss
import numpy as np

from vecraga.networks.nearest import nearest, placed

_EXACT_UP_TO = 10_000
_PROBED_LISTS = 8
_TRAINING_ROWS_PER_LIST = 40


def _search_in_lists(vectors: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
    count, dimensions = vectors.shape
    lists = int(2 * math.sqrt(count))
    index = faiss.index_factory(dimensions, f"IVF{lists},Flat", faiss.METRIC_INNER_PRODUCT)
    index.nprobe, index.cp.max_points_per_centroid = _PROBED_LISTS, _TRAINING_ROWS_PER_LIST
    index.cp.min_points_per_centroid = 1
    index = placed(index, count * count * _PROBED_LISTS // lists, k)
    index.train(vectors)
    index.add(vectors)
    return index.search(vectors, k)


def nearest_others(vectors: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Cosines and rows [n, count] of each vector's nearest others, best first. Row -1 pads.

    Exact while that is cheap, and by inverted lists beyond.
    """
    is_small = len(vectors) <= _EXACT_UP_TO
    cosines, rows = nearest(vectors, vectors, count + 1) if is_small else _search_in_lists(vectors, count + 1)
    # Among equal vectors, a vector need not come first in its own results.
    others = np.argsort(rows == np.arange(len(rows))[:, None], axis=1, kind="stable")[:, :count]
    return np.take_along_axis(cosines, others, 1), np.take_along_axis(rows, others, 1)
