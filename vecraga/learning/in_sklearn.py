"""The clustering methods and scores that come from scikit-learn and UMAP. Import this only in a worker.

scikit-learn and FAISS each bundle an OpenMP runtime, and on macOS the two crash in one process.
"""

import warnings

import numpy as np
from sklearn import metrics
from sklearn.cluster import HDBSCAN
from sklearn.manifold import TSNE

_SILHOUETTE_SAMPLE_ROWS = 4000
_HDBSCAN_MIN_GROUP_SIZES = (2, 3, 4, 6, 9, 14, 20, 30)


def tsne(vectors: np.ndarray, seed: int) -> np.ndarray:
    # The default step is never below 50, which scatters a handful of points.
    step, perplexity = max(len(vectors) / 12, 0.2), min(30, max(1.5, len(vectors) / 5))
    model = TSNE(perplexity=perplexity, learning_rate=step, max_iter=500, random_state=seed)
    points = model.fit_transform(vectors)
    # Early exaggeration can pull loose groups into one point, from which they never part.
    return points if points.std() > 0.01 else model.set_params(early_exaggeration=1).fit_transform(vectors)


def umap(vectors: np.ndarray, seed: int) -> np.ndarray:
    with warnings.catch_warnings(action="ignore"):  # its remarks on seeds and small graphs are for developers
        from umap import UMAP

        neighbours = min(15, max(3, len(vectors) // 5))
        model = UMAP(n_neighbors=neighbours, min_dist=0.0, init="pca", random_state=seed)
        return model.fit_transform(vectors)


def hdbscan(distances: np.ndarray, k: int) -> np.ndarray:
    """Groups from distances [n, n], using the minimum group size that gives closest to `k` groups."""
    tried = [
        HDBSCAN(
            size, min_samples=min(size, 3), metric="precomputed", allow_single_cluster=k == 1, copy=True
        ).fit_predict(distances)
        for size in _HDBSCAN_MIN_GROUP_SIZES
        if size <= len(distances)
    ]
    return min(tried, key=lambda groups: abs(groups.max() + 1 - k), default=np.full(len(distances), -1))


def shape_scores(vectors: np.ndarray, groups: np.ndarray) -> dict[str, float | None]:
    """The scores that need no truth. They are None unless there are 2 to `n - 1` groups."""
    if not 1 < len(np.unique(groups)) < len(groups):
        return dict.fromkeys(["silhouette", "davies_bouldin", "calinski_harabasz"])
    silhouette = metrics.silhouette_score(
        vectors, groups, sample_size=_SILHOUETTE_SAMPLE_ROWS, random_state=0
    )
    return {
        "silhouette": float(silhouette),
        "davies_bouldin": float(metrics.davies_bouldin_score(vectors, groups)),
        "calinski_harabasz": float(metrics.calinski_harabasz_score(vectors, groups)),
    }


def agreement_scores(truth: np.ndarray, groups: np.ndarray) -> dict[str, float]:
    return {
        "ari": float(metrics.adjusted_rand_score(truth, groups)),
        "nmi": float(metrics.normalized_mutual_info_score(truth, groups)),
        "mutual_information": float(metrics.mutual_info_score(truth, groups)),
    }
