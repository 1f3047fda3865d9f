"""Ward's tree over a collection. Its cuts start k-means, and the best cut estimates the number of groups."""

from dataclasses import dataclass
from typing import Self

import faiss
import numpy as np

from vecraga.learning.singer_scores import sum_by
from vecraga.networks.nearest import uses_gpu

_MOST_LEAVES = 2000
_ITERATIONS = 10
_MOST_TRAINED_ON = 50_000


def kmeans(vectors: np.ndarray, k: int, *, seed: int, start: np.ndarray | None = None) -> np.ndarray:
    """The group of each vector, by FAISS k-means from the centres `start`, or from random ones."""
    sample = {"min_points_per_centroid": 1, "max_points_per_centroid": _MOST_TRAINED_ON // k + 1}
    model = faiss.Kmeans(
        vectors.shape[1],
        k,
        niter=_ITERATIONS,
        seed=seed,
        gpu=uses_gpu(len(vectors) * k * _ITERATIONS),
        **sample,
    )
    model.train(vectors, init_centroids=start)
    return model.assign(vectors)[1]


def means_by(vectors: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """[groups, D], for groups numbered from 0."""
    sizes = np.bincount(groups)
    return sum_by(vectors, groups, len(sizes)) / np.maximum(sizes, 1).astype(np.float32)[:, None]


@dataclass(frozen=True, eq=False)
class Tree:
    leaves: np.ndarray
    """For each vector, its leaf. Beyond 2,000 vectors a leaf is a small cluster, so the tree stays cheap."""
    merges: np.ndarray
    """[leaves - 1, 2]: the nodes that each step joins. Step i makes node `leaves + i`."""

    @classmethod
    def grow(cls, vectors: np.ndarray, *, seed: int) -> Self:
        from scipy.cluster.hierarchy import linkage
        from scipy.spatial.distance import pdist

        leaves = np.arange(len(vectors))
        if len(vectors) > _MOST_LEAVES:
            leaves = np.unique(kmeans(vectors, _MOST_LEAVES, seed=seed), return_inverse=True)[1]
        centres = means_by(vectors, leaves)
        merges = linkage(pdist(centres), "ward")[:, :2] if len(centres) > 1 else np.zeros((0, 2))
        return cls(leaves, merges.astype(int))

    @property
    def leaf_count(self) -> int:
        return len(self.merges) + 1

    def cut(self, k: int) -> np.ndarray:
        """The group of each vector, from 0, when `k` groups are left."""
        tops = np.arange(2 * self.leaf_count - 1)
        for step in reversed(range(self.leaf_count - k)):
            tops[self.merges[step]] = tops[self.leaf_count + step]
        return np.unique(tops[self.leaves], return_inverse=True)[1]

    def within_groups(self, vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """After 0, 1, 2, ... merges: the summed cosine of the pairs that they have joined, and their number.

        The cosines between two nodes add up to the product of the nodes' sums, so no pair is visited.
        """
        sums = list(sum_by(vectors, self.leaves, self.leaf_count).astype(np.float64))
        sizes, joined = np.bincount(self.leaves).tolist(), [(0.0, 0)]
        for left, right in self.merges.tolist():
            joined.append((sums[left] @ sums[right], sizes[left] * sizes[right]))
            sums.append(sums[left] + sums[right])
            sizes.append(sizes[left] + sizes[right])
        totals, pairs = np.cumsum(joined, axis=0).T
        return totals, pairs
