"""The five ways to cut a space into groups. Each returns a number per vector, or -1 for none."""

import faiss
import numpy as np

from vecraga.learning.group_tree import Tree, kmeans, means_by
from vecraga.learning.layout import embed_in_plane
from vecraga.networks.nearest import nearest
from vecraga.networks.vectors import unit
from vecraga.networks.workers import run_apart

METHODS = ("kmeans", "threshold", "hdbscan", "umap", "tsne")
_THRESHOLDS_TRIED = 60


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


def linked_above(vectors: np.ndarray, tree: Tree, threshold: float) -> np.ndarray:
    """The paper's cosine clustering: any two vectors with a cosine above `threshold` share a group."""
    leaves = unit(means_by(vectors, tree.leaves))
    return _components(len(leaves), *_links(leaves, threshold)[1:])[tree.leaves]


def _links(vectors: np.ndarray, threshold: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The cosine and both rows of each pair above `threshold`, by a FAISS range search."""
    index = faiss.IndexFlatIP(vectors.shape[1])
    index.add(vectors)
    limits, cosines, columns = index.range_search(vectors, threshold)
    return cosines, np.repeat(np.arange(len(vectors)), np.diff(limits).astype(int)), columns


def _components(count: int, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    graph = coo_array((np.ones(len(rows), bool), (rows, columns)), shape=(count, count))
    return connected_components(graph, directed=False)[1]


def _by_best_threshold(vectors: np.ndarray, k: int) -> np.ndarray:
    """Components at the threshold whose `k` largest are fullest. The smaller ones join the nearest of those."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import minimum_spanning_tree

    cosines, rows, columns = _links(vectors, 0.0)
    # The strongest links that join everything give the same components as all links, at every threshold.
    spanning = minimum_spanning_tree(
        coo_array((2 - cosines, (rows, columns)), shape=(len(vectors),) * 2)
    ).tocoo()
    order = np.argsort(spanning.data, kind="stable")
    most = min(len(order), len(vectors) - k)
    kept = np.unique(most + 1 - np.geomspace(1, most + 1, _THRESHOLDS_TRIED).round().astype(int))
    tried = [
        _components(len(vectors), spanning.row[order[:count]], spanning.col[order[:count]]) for count in kept
    ]
    best = max(tried, key=lambda groups: np.log(np.sort(np.bincount(groups))[-k:]).sum())
    middles = unit(means_by(vectors, best))
    largest = np.argsort(-np.bincount(best), kind="stable")[:k]
    joins = largest[nearest(middles, middles[largest], 1)[1][:, 0]]
    joins[largest] = largest
    return joins[best]


def _by_density(vectors: np.ndarray, k: int) -> np.ndarray:
    distances = np.sqrt(faiss.pairwise_distances(vectors, vectors).clip(0), dtype=np.float64)
    return run_apart(
        "vecraga.learning.in_sklearn:hdbscan", np.maximum(distances, distances.T), k, keep_worker=True
    )
