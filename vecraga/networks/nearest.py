"""FAISS work held in memory: on the GPU when `faiss-gpu` is installed and the work is worth the copying."""

from functools import cache
from typing import Any

import faiss
import numpy as np

_GPU_FROM_PAIRS = 2_000_000_000
"""Starting CUDA takes about as long as the CPU needs for this many comparisons of vectors."""
_GPU_MAX_K = 2048


def uses_gpu(pairs: int) -> bool:
    """Whether comparing this many pairs of vectors goes to the GPU."""
    return pairs >= _GPU_FROM_PAIRS and faiss.get_num_gpus() > 0


def placed(index: Any, pairs: int, k: int) -> Any:
    """A flat or IVF-flat index, moved to where `pairs` comparisons for `k` neighbours are quickest."""
    return faiss.index_cpu_to_gpu(_resources(), 0, index) if k <= _GPU_MAX_K and uses_gpu(pairs) else index


def nearest(queries: np.ndarray, vectors: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
    """Exact: the inner products and rows [queries, k] of each query's nearest `vectors`, padded with row -1."""
    index = placed(faiss.IndexFlatIP(vectors.shape[1]), len(queries) * len(vectors), k)
    index.add(vectors)
    return index.search(queries, k)


@cache
def _resources() -> Any:
    return faiss.StandardGpuResources()
