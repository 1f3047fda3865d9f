"""How like each singer a voice is: the thesis's three cosine scores and the centroid, as index queries."""

import numpy as np

from vecraga.errors import UsageError
from vecraga.networks.nearest import nearest
from vecraga.networks.vectors import unit

SCORES = ("centroid", "max", "mean", "top5")


def check_score(score: str) -> None:
    if score not in SCORES:
        raise UsageError(f"There is no singer score {score!r}: choose from {', '.join(SCORES)}.")


def sum_by(vectors: np.ndarray, groups: np.ndarray, count: int) -> np.ndarray:
    """`[count, D]`: the sum of the vectors in each group."""
    sums = np.zeros((count, vectors.shape[1]), np.float32)
    order = np.argsort(groups, kind="stable")
    present, starts = np.unique(groups[order], return_index=True)
    sums[present] = np.add.reduceat(vectors[order], starts)
    return sums


def references_for(score: str, vectors: np.ndarray, singers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """What `score` searches, and whose each row is. `singers` numbers unit `vectors` from 0, with no gap."""
    check_score(score)
    if score in ("max", "top5"):
        return vectors, singers
    counts = np.bincount(singers)
    means = (sum_by(vectors, singers, len(counts)) / counts[:, None]).astype(np.float32)
    return unit(means) if score == "centroid" else means, np.arange(len(counts))


def nearest_singers(
    queries: np.ndarray, references: np.ndarray, owners: np.ndarray, *, score: str, most: int
) -> tuple[np.ndarray, np.ndarray]:
    """Each unit query's scores and singers, both `[queries, at most most]`, best first."""
    singers = owners.max() + 1
    if score in ("centroid", "mean"):
        return nearest(queries, references, int(min(most, singers)))
    scores = np.empty((len(queries), singers), np.float32)
    for singer in range(singers):
        own = references[owners == singer]
        scores[:, singer] = nearest(queries, own, min(len(own), 5 if score == "top5" else 1))[0].mean(axis=1)
    order = np.argsort(-scores, axis=1)[:, :most]
    return np.take_along_axis(scores, order, axis=1), order


def classify_by_cosine(train: np.ndarray, labels: np.ndarray, test: np.ndarray, *, score: str) -> np.ndarray:
    """The label of each test row, for features of any kind, with no whitening or calibration."""
    names, singers = np.unique(labels, return_inverse=True)
    references, owners = references_for(score, unit(train), singers)
    return names[nearest_singers(unit(test), references, owners, score=score, most=1)[1][:, 0]]
