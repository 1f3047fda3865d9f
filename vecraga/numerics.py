"""Array routines that several packages share."""

from collections.abc import Sequence

import numpy as np

FEW_ROWS = 100
"""Up to this many are computed so that a row's result does not depend on the others."""
_WINDOWS_TO_TRUST = 100
"""A covariance with this many degrees of freedom counts half."""


def unit(vectors: np.ndarray) -> np.ndarray:
    """Float32, of length 1 along the last axis. Zero stays zero."""
    vectors = np.asarray(vectors, np.float32)
    return vectors / np.maximum(np.sqrt(np.vecdot(vectors, vectors)), 1e-12)[..., None]


def stable_product(rows: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """`rows @ matrix` in float32. BLAS rounds a row by how many come with it; among a few, this does not."""
    return (rows.astype(float) @ matrix).astype(np.float32) if len(rows) <= FEW_ROWS else rows @ matrix


def softmax(logits: np.ndarray) -> np.ndarray:
    """Probabilities along the last axis."""
    odds = np.exp(logits - logits.max(axis=-1, keepdims=True))
    return odds / odds.sum(axis=-1, keepdims=True)


def log_total(logs: np.ndarray) -> np.ndarray:
    """[..., 1]: the log of the sum of the exponentials, along the last axis."""
    most = logs.max(axis=-1, keepdims=True)
    return most + np.log(np.exp(logs - most).sum(axis=-1, keepdims=True))


def evenly_spaced(count: int, most: int) -> np.ndarray:
    """At most `most` of the positions 0 to `count - 1`, spread from the first to the last."""
    return np.linspace(0, count - 1, min(count, most)).round().astype(int)


def at_most[T](things: Sequence[T], most: int) -> list[T]:
    """An evenly spaced sample."""
    if len(things) <= most:
        return list(things)
    return [things[position] for position in evenly_spaced(len(things), most)]


def sum_by(vectors: np.ndarray, groups: np.ndarray, count: int) -> np.ndarray:
    """Float32 [count, D]: the sum of the vectors in each group."""
    sums = np.zeros((count, vectors.shape[1]), np.float32)
    order = np.argsort(groups, kind="stable")
    present, starts = np.unique(groups[order], return_index=True)
    for group, rows in zip(present.tolist(), np.split(order, starts[1:]), strict=False):
        vectors[rows].sum(axis=0, dtype=np.float32, out=sums[group])  # several times as fast as reduceat
    return sums


def means_by(vectors: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Float32 [groups, D], for groups numbered from 0."""
    sizes = np.bincount(groups)
    return sum_by(vectors, groups, len(sizes)) / np.maximum(sizes, 1).astype(np.float32)[:, None]


def expand_ranges(starts: np.ndarray, stops: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Every number in the ranges, and for each the position of its range."""
    lengths = stops - starts
    owners = np.repeat(np.arange(len(starts)), lengths)
    return np.arange(lengths.sum()) + (starts - np.cumsum(lengths) + lengths)[owners], owners


def components(count: int, firsts: np.ndarray, seconds: np.ndarray) -> np.ndarray:
    """A group number for each of `count` things, such that each linked pair shares one."""
    if not len(firsts):  # scipy is slow to import
        return np.arange(count)
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    graph = coo_array((np.ones(len(firsts), bool), (firsts, seconds)), shape=(count, count))
    return connected_components(graph, directed=False)[1]


def viterbi(scores: np.ndarray, switch_costs: np.ndarray | float) -> np.ndarray:
    """The states [steps] with the highest sum of `scores` [steps, states], less a cost for each change.

    `switch_costs` is one number, or one per step for changing just before it.
    """
    costs = np.broadcast_to(switch_costs, len(scores))
    totals = scores.astype(np.float64)
    for step in range(1, len(scores)):
        totals[step] += np.maximum(totals[step - 1], totals[step - 1].max() - costs[step])
    path = totals.argmax(axis=1)
    for step in range(len(scores) - 2, -1, -1):
        if totals[step, path[step + 1]] >= totals[step, path[step]] - costs[step + 1]:
            path[step] = path[step + 1]
    return path


def runs(states: np.ndarray) -> list[range]:
    """The stretches over which `states` does not change."""
    starts = np.flatnonzero(np.append(True, states[1:] != states[:-1])[: len(states)]).tolist()
    return [range(start, end) for start, end in zip(starts, [*starts[1:], len(states)], strict=False)]


def whitening(*residuals: np.ndarray, shrinkage: float, freedom: float | None = None) -> np.ndarray:
    """A matrix [D, D] that shrinks the directions in which the `residuals`, each [n, D], vary.

    `shrinkage` is added to their covariance, in units of its mean eigenvalue. With few degrees of `freedom`
    the covariance counts for less.
    """
    scatter = np.sum([each.T @ each for each in residuals], axis=0, dtype=float)
    trust = 1 if freedom is None else freedom / (freedom + _WINDOWS_TO_TRUST)
    relative = scatter / max(scatter.diagonal().mean(), 1e-9) * trust
    return np.linalg.inv(np.linalg.cholesky(relative + shrinkage * np.eye(len(scatter)))).T.astype(np.float32)


def principal_axes(centred: np.ndarray, dim: int) -> np.ndarray:
    """[F, dim], by subspace iteration, which suits thousands of features."""
    axes = np.random.default_rng(0).standard_normal((centred.shape[1], dim + 16), np.float32)
    for _ in range(2):
        axes = np.linalg.qr(centred.T @ (centred @ axes))[0]
    reduced = centred @ axes
    return axes @ np.linalg.eigh(reduced.T @ reduced)[1][:, -dim:]


def whitened_projection(
    features: np.ndarray, classes: np.ndarray, *, dim: int, shrinkage: float
) -> tuple[np.ndarray, np.ndarray]:
    """The mean [F], and a matrix [F, dim] onto the principal axes, whitened by the covariance within classes."""
    mean, numbers = features.mean(axis=0), np.unique(classes, return_inverse=True)[1]
    axes = principal_axes(features - mean, dim)
    reduced = (features - mean) @ axes
    return mean, axes @ whitening(reduced - means_by(reduced, numbers)[numbers], shrinkage=shrinkage)
