"""Ward's tree over a collection. Its cuts start k-means, and the best cut estimates the number of groups."""

from dataclasses import dataclass
from typing import Self

import faiss
import numpy as np

from vecraga.learning.singer_scores import sum_by

_MOST_LEAVES = 2000


def kmeans(vectors: np.ndarray, k: int, *, seed: int, start: np.ndarray | None = None) -> np.ndarray:
    """The group of each vector, by FAISS k-means from the centres `start`, or from random ones."""
    model = faiss.Kmeans(
        vectors.shape[1],
        k,
        niter=10,
        seed=seed,
        min_points_per_centroid=1,
        max_points_per_centroid=len(vectors),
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
    def grow(cls, vectors: np.ndarray, *, least_leaves: int = 0, seed: int) -> Self:
        from scipy.cluster.hierarchy import linkage

        leaves, count = np.arange(len(vectors)), max(_MOST_LEAVES, least_leaves)
        if len(vectors) > count:
            leaves = np.unique(kmeans(vectors, count, seed=seed), return_inverse=True)[1]
        centres = means_by(vectors, leaves)
        return cls(
            leaves, linkage(centres, "ward")[:, :2].astype(int) if len(centres) > 1 else np.zeros((0, 2), int)
        )

    def cut(self, k: int) -> np.ndarray:
        """The group of each vector, from 0, when `k` groups are left."""
        count = len(self.merges) + 1
        tops = np.arange(2 * count - 1)
        for step in reversed(range(count - k)):
            tops[self.merges[step]] = tops[count + step]
        return np.unique(tops[self.leaves], return_inverse=True)[1]

    def best_count(self, vectors: np.ndarray, boundary: float) -> int:
        """The cut that best keeps together the pairs whose cosine exceeds `boundary`, and the others apart.

        The cosines of all pairs between two nodes add up to the product of the nodes' sums, so no pair is visited.
        """
        count = len(self.merges) + 1
        sums = list(sum_by(vectors, self.leaves, count).astype(np.float64))
        sizes, gains = np.bincount(self.leaves).tolist(), [0.0]
        for left, right in self.merges.tolist():
            gains.append(sums[left] @ sums[right] - boundary * sizes[left] * sizes[right])
            sums.append(sums[left] + sums[right])
            sizes.append(sizes[left] + sizes[right])
        return count - int(np.cumsum(gains).argmax())
