"""Neighbour searches within a set of unit vectors, at a cost that stays close to linear."""

import math

import faiss
import numpy as np

_EXACT_UP_TO = 20_000
_PROBED_LISTS = 8


def index_of(vectors: np.ndarray) -> faiss.Index:
    """An inner-product index of `vectors` [n, D]: exact while that is cheap, else by inverted lists."""
    count, dimensions = vectors.shape
    recipe = "Flat" if count <= _EXACT_UP_TO else f"IVF{int(2 * math.sqrt(count))},Flat"
    index = faiss.index_factory(dimensions, recipe, faiss.METRIC_INNER_PRODUCT)
    if isinstance(index, faiss.IndexIVF):
        index.nprobe, index.cp.max_points_per_centroid = _PROBED_LISTS, 48
        index.train(vectors)
    index.add(vectors)
    return index


def nearest_others(vectors: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Cosines and rows [n, count] of each vector's nearest others, best first. Row -1 pads."""
    cosines, rows = index_of(vectors).search(vectors, count + 1)
    # Among equal vectors, a vector need not come first in its own results.
    others = np.argsort(rows == np.arange(len(rows))[:, None], axis=1, kind="stable")[:, :count]
    return np.take_along_axis(cosines, others, 1), np.take_along_axis(rows, others, 1)
