"""Nearest-neighbour searches in memory, by FAISS."""

import math
from functools import cache
from typing import Any

import numpy as np

from vecraga.numerics import FEW_ROWS, evenly_spaced, principal_axes, unit
from vecraga.runtime.threads import map_on_threads

_GPU_FROM_PAIRS = 2_000_000_000
"""Starting CUDA takes about as long as the CPU needs for this many comparisons of vectors."""
_GPU_MAX_K = 2048

_EXACT_UP_TO = 10_000
_PROBED_LISTS = 8
_TRAINING_ROWS_PER_LIST, _TRAINING_STEPS = 24, 6

_PROJECTED_FROM, _PROJECTED_DIM = 3000, 128
"""A voice's neighbours in so few dimensions are as often of its singer."""
_AVERAGED_NEIGHBOURS = 3
_ROWS_AT_ONCE = 2000
_SEARCHED_NEIGHBOURS = 40
"""Enough to get past the other items of the same concert."""
_NEIGHBOURS_TOTAL_WEIGHT = 2.0
_MUTUALITY_POWER = 2


def nearest(queries: np.ndarray, vectors: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
    """Exact: the inner products and rows [queries, k] of each query's nearest `vectors`, padded with row -1."""
    import faiss  # here, so that commands that search nothing start sooner

    # Left alone, FAISS takes hundreds of queries one at a time, which is a third as fast.
    faiss.cvar.distance_compute_blas_threshold = FEW_ROWS * vectors.shape[1] + 1
    index: Any = faiss.IndexFlatIP(vectors.shape[1])
    if k <= _GPU_MAX_K and uses_gpu(len(queries) * len(vectors)):
        index = faiss.index_cpu_to_gpu(_resources(), 0, index)
    index.add(vectors)
    return index.search(queries, k)


def nearest_others(vectors: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Cosines and rows [n, count] of each vector's nearest others, best first. Row -1 pads.

    Exact while that is cheap, and by inverted lists beyond.
    """
    is_small = len(vectors) <= _EXACT_UP_TO
    cosines, rows = nearest(vectors, vectors, count + 1) if is_small else _search_in_lists(vectors, count + 1)
    # Among equal vectors, a vector need not come first in its own results.
    others = np.argsort(rows == np.arange(len(rows))[:, None], axis=1, kind="stable")[:, :count]
    return np.take_along_axis(cosines, others, 1), np.take_along_axis(rows, others, 1)


def neighbourhoods(vectors: np.ndarray, performances: np.ndarray) -> np.ndarray:
    """Unit `vectors` [n, D], centred, each averaged with its nearest neighbours.

    Each neighbour comes from a different other performance, because the items of one concert are not
    independent. Many vectors are first projected on their principal axes.
    """
    centred = _centred(vectors)
    cosines, rows = _nearest_of_other_performances(centred, performances)
    return averaged_with(centred, centred, cosines, rows, cosines.mean(axis=1).clip(1e-6))


def averaged_with(
    vectors: np.ndarray, others: np.ndarray, cosines: np.ndarray, rows: np.ndarray, crowding: np.ndarray
) -> np.ndarray:
    """Each vector with those `rows` [n, k] of `others`, whose mean cosines to their own nearest are `crowding`.

    A neighbour counts less if it has closer ones, or an outlier would be pulled into the nearest crowd.
    """
    mutuality = np.minimum(cosines / crowding[rows], 1) ** _MUTUALITY_POWER
    weights = (mutuality * _NEIGHBOURS_TOTAL_WEIGHT / rows.shape[1]).astype(np.float32)
    averaged = np.empty_like(vectors)
    for start in range(0, len(rows), _ROWS_AT_ONCE):
        own = slice(start, start + _ROWS_AT_ONCE)
        averaged[own] = unit(vectors[own] + np.einsum("nk,nkd->nd", weights[own], others[rows[own]]))
    return averaged


def uses_gpu(pairs: int) -> bool:
    """Whether comparing this many pairs of vectors goes to the GPU."""
    import faiss

    return pairs >= _GPU_FROM_PAIRS and faiss.get_num_gpus() > 0


@cache
def _resources() -> Any:
    import faiss

    return faiss.StandardGpuResources()


def _search_in_lists(vectors: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
    """A list's members are searched for together, in the lists near it, so each search is a matrix product."""
    import faiss

    lists = int(2 * math.sqrt(len(vectors)))
    sample = {"min_points_per_centroid": 1, "max_points_per_centroid": _TRAINING_ROWS_PER_LIST}
    model = faiss.Kmeans(vectors.shape[1], lists, niter=_TRAINING_STEPS, spherical=True, **sample)
    model.train(vectors)
    owners = nearest(vectors, model.centroids, 1)[1][:, 0]
    members = np.split(np.argsort(owners), np.bincount(owners, minlength=lists).cumsum()[:-1])
    cosines, rows = np.zeros((len(vectors), k), np.float32), np.zeros((len(vectors), k), int)
    near = nearest(model.centroids, model.centroids, _PROBED_LISTS)[1]

    def search(number: int) -> tuple[np.ndarray, np.ndarray]:
        searched = np.concatenate([members[each] for each in {number, *near[number]}])
        likeness, found = nearest(vectors[members[number]], vectors[searched], k)
        return likeness, np.append(searched, -1)[found]

    for own, found in zip(members, map_on_threads(search, range(lists)), strict=True):
        cosines[own], rows[own] = found
    return cosines, rows


def _centred(vectors: np.ndarray) -> np.ndarray:
    mean = vectors.sum(axis=0, dtype=np.float32) / (len(vectors) + 2)
    if len(vectors) <= _PROJECTED_FROM or vectors.shape[1] <= _PROJECTED_DIM:
        return unit(vectors - mean)
    axes = principal_axes(vectors[evenly_spaced(len(vectors), _PROJECTED_FROM)] - mean, _PROJECTED_DIM)
    blocks = np.split(vectors, range(_ROWS_AT_ONCE, len(vectors), _ROWS_AT_ONCE))
    return np.vstack(list(map_on_threads(lambda block: unit((block - mean) @ axes), blocks)))


def _nearest_of_other_performances(
    vectors: np.ndarray, performances: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Cosines and rows [n, _AVERAGED_NEIGHBOURS], nearest first. The cosine is 0 where there is no such neighbour."""
    cosines, rows = nearest_others(vectors, _SEARCHED_NEIGHBOURS)
    theirs = performances[rows]
    cosines = np.where((rows >= 0) & (theirs != performances[:, None]), np.maximum(cosines, 0), 0)
    for rank in range(1, _SEARCHED_NEIGHBOURS):
        cosines[(theirs[:, :rank] == theirs[:, [rank]]).any(axis=1), rank] = 0
    order = np.argsort(-cosines, axis=1, kind="stable")[:, :_AVERAGED_NEIGHBOURS]
    return np.take_along_axis(cosines, order, axis=1), np.take_along_axis(rows, order, axis=1)
