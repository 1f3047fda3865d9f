"""The rows and columns of the tables of Singh, Gupta and Arora (arXiv:2411.18611)."""

import numpy as np

from vecraga.learning.clustering import Tree, cluster
from vecraga.learning.scores import ScoreTable, cluster_scores, matched_confusion

CLUSTERERS = {"threshold": "Cosine", "tsne": "t-SNE", "umap": "UMAP", "kmeans": "k-means"}
METRICS = {
    "silhouette": "SS",
    "davies_bouldin": "DBI",
    "calinski_harabasz": "CHI",
    "ari": "ARI",
    "nmi": "NMI",
    "mutual_information": 'MI (its "NMI")',
    "paper_accuracy": "ACC",
    "hungarian_accuracy": "Hungarian",
}
_OF_SHAPE = 3
"""The first metrics, which measure how tight groups are."""


def cluster_windows(vectors: np.ndarray, k: int, *, method: str, seed: int) -> np.ndarray:
    """As in the paper, each window on its own."""
    return cluster(vectors, Tree.grow(vectors, seed=seed), k, method=method, seed=seed)


def metric_row(vectors: np.ndarray, truth: np.ndarray, groups: np.ndarray, *, pooled: bool = False) -> tuple:
    """The `METRICS`. Where windows were `pooled`, they have no shape of their own to score."""
    scores = cluster_scores(vectors, truth, groups)
    return tuple(
        None if pooled and at < _OF_SHAPE else getattr(scores, name) for at, name in enumerate(METRICS)
    )


def confusion_table(title: str, truth: np.ndarray, groups: np.ndarray) -> ScoreTable:
    names, counts = np.unique(truth).tolist(), matched_confusion(truth, groups)[:, :-1].tolist()
    return ScoreTable(title, tuple(names), dict(zip(names, map(tuple, counts), strict=True)))
