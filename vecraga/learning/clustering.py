"""Clustering unit vectors, estimating the number of groups, and laying vectors out on a plane.

The k-means, cosine-threshold, t-SNE and UMAP methods are those of Singh, Gupta and Arora (arXiv:2411.18611).
"""

import math
from dataclasses import dataclass
from typing import Self

import faiss
import numpy as np

from vecraga.learning.neighbours import nearest, nearest_others, uses_gpu
from vecraga.numerics import components, evenly_spaced, means_by, sum_by, unit
from vecraga.runtime.workers import run_in_worker

_MOST_LEAVES = 2000
_LEAF_ITERATIONS = 3
_KMEANS_MAX_TRAINING_ROWS = 50_000

METHODS = ("kmeans", "threshold", "hdbscan", "umap", "tsne")
_THRESHOLDS_TRIED = 60

BOUNDARIES = {"raga": 0.5, "singer": 0.46}
"""Two items with a higher cosine than this more likely share the raga, or the singer, than not."""
_BOUNDARY_SAMPLE_ROWS = 1000
_BOUNDARY_NEIGHBOUR_SHARE = 1 / 12
_GROUP_RADIUS_RATIOS = {"raga": 2.6, "singer": 1.5}
"""The largest cosine distance within a group, as a multiple of the distance to an item's close neighbours."""
_MAX_SPLINTER_ITEMS = 2
_GROUP_TO_SPLINTER_RATIO = 3

_MIN_EMBEDDED = 5
"""t-SNE and UMAP cannot place fewer points, so those are projected on their principal axes."""
_MOST_EMBEDDED = 3000
_PLACEMENT_NEIGHBOURS = 3


@dataclass(frozen=True, eq=False)
class Tree:
    """A hierarchical clustering by Ward's method."""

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
            rough = kmeans(vectors, _MOST_LEAVES, seed=seed, iterations=_LEAF_ITERATIONS)
            leaves = np.unique(rough, return_inverse=True)[1]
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


def cluster(vectors: np.ndarray, tree: Tree, k: int, *, method: str, seed: int) -> np.ndarray:
    """About `k` groups of unit vectors [n, D]: exactly `k`, except by HDBSCAN or among equal vectors."""
    if method in ("umap", "tsne"):
        vectors = embed_in_plane(vectors, method=method, seed=seed)
        tree = Tree.grow(vectors, seed=seed)
    # These two cost the square of their input, so they group the tree's leaves, of which there are few.
    elif method in ("threshold", "hdbscan"):
        by_leaf = _by_best_threshold if method == "threshold" else _by_density
        return by_leaf(unit(means_by(vectors, tree.leaves)), min(k, tree.leaf_count))[tree.leaves]
    start = means_by(vectors, tree.cut(k)) if k <= tree.leaf_count else None
    return kmeans(vectors, k, seed=seed, start=start)


def kmeans(
    vectors: np.ndarray, k: int, *, seed: int, start: np.ndarray | None = None, iterations: int = 10
) -> np.ndarray:
    """The group of each vector, by FAISS k-means from the centres `start`, or from random ones."""
    sample = {"min_points_per_centroid": 1, "max_points_per_centroid": _KMEANS_MAX_TRAINING_ROWS // k + 1}
    model = faiss.Kmeans(
        vectors.shape[1],
        k,
        niter=iterations,
        seed=seed,
        gpu=uses_gpu(len(vectors) * k * iterations),
        **sample,
    )
    model.train(vectors, init_centroids=start)
    return model.assign(vectors)[1]


def linked_above(vectors: np.ndarray, tree: Tree, threshold: float) -> np.ndarray:
    """The paper's cosine clustering: any two vectors with a cosine above `threshold` share a group."""
    leaves = unit(means_by(vectors, tree.leaves))
    return components(len(leaves), *_links(leaves, threshold)[1:])[tree.leaves]


def estimate_count(tree: Tree, vectors: np.ndarray, *, kind: str) -> tuple[int, np.ndarray]:
    """The number of groups among unit vectors [n, D], and a flag on each that belongs to none of them.

    It takes the tree's cut that best keeps together the pairs above a boundary, and the others apart. Splinters
    of one or two items among much larger groups are not counted: most are odd performances or wrong tonics.
    """
    boundary = _boundary(vectors, kind)
    totals, pairs = tree.within_groups(vectors)
    groups = tree.cut(tree.leaf_count - int(np.argmax(totals - boundary * pairs)))
    sizes = np.bincount(groups)
    counted = (sizes > _MAX_SPLINTER_ITEMS) | (sizes * _GROUP_TO_SPLINTER_RATIO > np.median(sizes[groups]))
    means = means_by(vectors, groups)
    is_foreign = nearest(means, means[counted], 1)[0][:, 0] < boundary / 2
    return int(counted.sum()), (is_foreign & ~counted)[groups]


def lay_out(vectors: np.ndarray, *, seed: int) -> np.ndarray:
    """[n, 2] for a map: centred within 0 to 1, on one scale."""
    points = embed_in_plane(vectors, seed=seed)
    centred = points - (points.min(axis=0) + points.max(axis=0)) / 2
    return (0.5 + centred / max(np.ptp(points, axis=0).max(), 1e-9)).clip(0, 1)


def embed_in_plane(vectors: np.ndarray, *, method: str = "tsne", seed: int) -> np.ndarray:
    """float32 [n, 2] for unit vectors. Beyond 3,000 a sample is embedded, and the rest are interpolated."""
    sampled = np.sort(np.random.default_rng(seed).permutation(len(vectors))[:_MOST_EMBEDDED])
    points = _embed(vectors[sampled], method, seed).astype(np.float32)
    if len(sampled) == len(vectors):
        return points
    cosines, rows = nearest(vectors, vectors[sampled], _PLACEMENT_NEIGHBOURS)
    weights = 1 / ((1 - cosines).clip(0) + 1e-6) ** 2
    return (points[rows] * weights[..., None]).sum(axis=1) / weights.sum(axis=1, keepdims=True)


def _links(vectors: np.ndarray, threshold: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The cosine and both rows of each pair above `threshold`, by a FAISS range search."""
    index = faiss.IndexFlatIP(vectors.shape[1])
    index.add(vectors)
    limits, cosines, columns = index.range_search(vectors, threshold)
    return cosines, np.repeat(np.arange(len(vectors)), np.diff(limits).astype(int)), columns


def _by_best_threshold(vectors: np.ndarray, k: int) -> np.ndarray:
    """Connected components at the threshold that best fills the `k` largest. Each other joins the nearest of
    those.
    """
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import minimum_spanning_tree

    cosines, rows, columns = _links(vectors, 0.0)
    # The strongest links that join everything give the same components as all links, at every threshold.
    graph = coo_array((2 - cosines, (rows, columns)), shape=(len(vectors),) * 2)
    spanning = minimum_spanning_tree(graph).tocoo()
    order = np.argsort(spanning.data, kind="stable")
    most = min(len(order), len(vectors) - k)
    kept = np.unique(most + 1 - np.geomspace(1, most + 1, _THRESHOLDS_TRIED).round().astype(int))
    tried = [
        components(len(vectors), spanning.row[order[:count]], spanning.col[order[:count]]) for count in kept
    ]
    best = max(tried, key=lambda groups: np.log(np.sort(np.bincount(groups))[-k:]).sum())
    centres = unit(means_by(vectors, best))
    largest = np.argsort(-np.bincount(best), kind="stable")[:k]
    joins = largest[nearest(centres, centres[largest], 1)[1][:, 0]]
    joins[largest] = largest
    return joins[best]


def _by_density(vectors: np.ndarray, k: int) -> np.ndarray:
    distances = np.sqrt(faiss.pairwise_distances(vectors, vectors).clip(0), dtype=np.float64)
    symmetric = np.maximum(distances, distances.T)
    return run_in_worker("vecraga.learning.in_sklearn:hdbscan", symmetric, k, keep_worker=True)


def _boundary(vectors: np.ndarray, kind: str) -> float:
    """The cosine that separates groups. It is raised where all items are similar, as within one singer's work."""
    sample = vectors[evenly_spaced(len(vectors), _BOUNDARY_SAMPLE_ROWS)]
    if len(sample) == 1:
        return BOUNDARIES[kind]
    cosines, _ = nearest_others(sample, math.ceil(len(sample) * _BOUNDARY_NEIGHBOUR_SHARE))
    return max(
        BOUNDARIES[kind], min(1 - _GROUP_RADIUS_RATIOS[kind] * (1 - float(np.median(cosines[:, -1]))), 0.999)
    )


def _embed(vectors: np.ndarray, method: str, seed: int) -> np.ndarray:
    centred = vectors - vectors.mean(axis=0)
    principal = centred @ np.linalg.eigh(centred.T @ centred)[1][:, -2:]
    if len(vectors) < _MIN_EMBEDDED or principal.std() < 1e-6:
        return principal
    return run_in_worker(f"vecraga.learning.in_sklearn:{method}", vectors, seed, keep_worker=True)
