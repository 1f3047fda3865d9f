"""How good a grouping is: by its own shape, and against the truth."""

from dataclasses import dataclass

import numpy as np

from vecraga.networks.workers import run_apart


@dataclass(frozen=True)
class ClusterScores:
    items: int
    classes: int
    groups: int
    silhouette: float | None
    """This and the next two need no truth, and are None unless there are 2 to `items - 1` groups."""
    davies_bouldin: float | None
    calinski_harabasz: float | None
    ari: float
    nmi: float
    mutual_information: float
    """In nats. This is what the raga paper calls NMI."""
    paper_accuracy: float | None
    """Each class takes the group with most of its items. None when two classes take the same group."""
    hungarian_accuracy: float
    """Under the best one-to-one match of groups and classes."""


def matched_confusion(truth: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Counts with a row per class, in sorted order. Column i is the group matched to class i; the last is the rest."""
    from scipy.optimize import linear_sum_assignment

    counts, sizes = _counts(truth, groups)
    rows, columns = linear_sum_assignment(counts, maximize=True)
    matched = np.zeros((len(counts), len(counts)), int)
    matched[:, rows] = counts[:, columns]
    return np.column_stack([matched, sizes - matched.sum(axis=1)])


def agreement(truth: np.ndarray, groups: np.ndarray) -> tuple[float, float]:
    """Hungarian accuracy and ARI."""
    return _hungarian_accuracy(truth, groups), _by_sklearn("agreement_scores", truth, _singled_out(groups))[
        "ari"
    ]


def cluster_scores(vectors: np.ndarray, truth: np.ndarray, groups: np.ndarray) -> ClusterScores:
    """An item in no group (-1) counts as wrong, and as a group of its own in ARI and NMI."""
    grouped, (counts, _) = groups >= 0, _counts(truth, groups)
    is_valid = len(set(counts.argmax(axis=1).tolist())) == len(counts)
    return ClusterScores(
        len(truth),
        len(counts),
        len(np.unique(groups[grouped])),
        **_by_sklearn("shape_scores", vectors[grouped], groups[grouped]),
        **_by_sklearn("agreement_scores", truth, _singled_out(groups)),
        paper_accuracy=float(counts.max(axis=1).sum() / len(truth)) if is_valid else None,
        hungarian_accuracy=_hungarian_accuracy(truth, groups),
    )


def _hungarian_accuracy(truth: np.ndarray, groups: np.ndarray) -> float:
    return float(matched_confusion(truth, groups).trace() / len(truth))


def _by_sklearn(function: str, *arrays: np.ndarray) -> dict[str, float]:
    return run_apart(f"vecraga.learning.in_sklearn:{function}", *arrays, keep_worker=True)


def _singled_out(groups: np.ndarray) -> np.ndarray:
    return np.where(groups >= 0, groups, -1 - np.arange(len(groups)))


def _counts(truth: np.ndarray, groups: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """[classes, groups], and the size of each class."""
    _, classes, sizes = np.unique(truth, return_inverse=True, return_counts=True)
    counts = np.zeros((len(sizes), max(groups.max(), 0) + 1), int)
    np.add.at(counts, (classes[groups >= 0], groups[groups >= 0]), 1)
    return counts, sizes
