"""The FAISS index of one part of a table of windows: exact while small, and compressed with re-ranking when large."""

import math
from pathlib import Path
from typing import Any

import numpy as np

COMPRESSED_FROM_ROWS = 40_000
_PROBED_LISTS = 24
_RERANKED_PER_HIT = 2
_TRAINING_ROWS_PER_LIST = 48


def index_bytes(vectors: np.ndarray) -> memoryview:
    """The serialised index of unit vectors [n, D], whose ids are their positions."""
    import faiss

    count, dimensions = vectors.shape
    if count < COMPRESSED_FROM_ROWS:
        index = faiss.index_factory(dimensions, "SQfp16", faiss.METRIC_INNER_PRODUCT)
    else:
        lists = int(2 * math.sqrt(count))
        index = faiss.index_factory(dimensions, f"IVF{lists},SQ4,Refine(SQfp16)", faiss.METRIC_INNER_PRODUCT)
        index.train(np.ascontiguousarray(vectors[:: max(1, count // (lists * _TRAINING_ROWS_PER_LIST))]))
    index.add(vectors)
    return memoryview(faiss.serialize_index(index))


def search_part(
    path: Path, queries: np.ndarray, k: int, allowed: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Similarities and positions [queries, k] among the `allowed` rows, padded with position -1."""
    import faiss

    # Mapped by Python, since FAISS cannot open non-ASCII paths on Windows.
    mapped = np.memmap(path, np.uint8, "r")
    index = faiss.read_index(faiss.ZeroCopyIOReader(faiss.swig_ptr(mapped), mapped.size))
    bits = np.packbits(allowed, bitorder="little")
    selector = None if allowed.all() else faiss.IDSelectorBitmap(bits)
    parameters: Any = faiss.SearchParameters(sel=selector)
    if isinstance(index, faiss.IndexRefine):
        shortlist = faiss.SearchParametersIVF(sel=selector, nprobe=_PROBED_LISTS)
        parameters = faiss.IndexRefineSearchParameters(
            k_factor=_RERANKED_PER_HIT, base_index_params=shortlist
        )
    return index.search(queries, k, params=parameters)
