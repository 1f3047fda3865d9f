"""The FAISS index of one part of a table of windows: exact while small, and compressed with re-ranking when large."""

import math
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

COMPRESSED_FROM_ROWS = 40_000
_PROBED_LISTS = 24
_TRAINING_ROWS_PER_LIST = 48
_ADDED_AT_ONCE = 20_000

# With many dimensions, one bit for each ranks well enough for a shortlist, and is five times as quick as four.
_BINARY_FROM_DIMENSIONS = 128
_BINARY_FROM_ROWS = 4000
_BINARY_PROBED_LISTS = 40
_BINARY_SHORTLIST = 2000
"""For each query, over all the parts of a table."""
_RERANKED_PER_HIT = 2
_FULLY_SEARCHED_PARTS, _LEAST_EFFORT = 2, 0.15


def index_bytes(vectors: np.ndarray, *, exact: bool = False) -> memoryview:
    """The serialised index of unit vectors [n, D], whose ids are their positions. An `exact` one is quick to make."""
    import faiss

    count, dimensions = vectors.shape
    is_binary = dimensions >= _BINARY_FROM_DIMENSIONS and count >= _BINARY_FROM_ROWS
    lists = int(2 * math.sqrt(count)) if count >= COMPRESSED_FROM_ROWS else 1
    layout = f"IVF{lists},{'RaBitQ' if is_binary else 'SQ4'},Refine(SQfp16)"
    index = faiss.index_factory(
        dimensions, layout if not exact and (is_binary or lists > 1) else "SQfp16", faiss.METRIC_INNER_PRODUCT
    )
    if not index.is_trained:
        index.train(vectors[:: max(1, count // (lists * _TRAINING_ROWS_PER_LIST))])
    for start in range(0, count, _ADDED_AT_ONCE):  # FAISS makes a float32 copy of each batch
        index.add(vectors[start : start + _ADDED_AT_ONCE])
    return memoryview(faiss.serialize_index(index))


class MappedIndex(NamedTuple):
    index: Any
    content: np.memmap
    """The index reads from this, and must not outlive it."""

    @classmethod
    def of(cls, path: Path) -> Self:
        import faiss

        # Mapped by Python, since FAISS cannot open non-ASCII paths on Windows.
        content = np.memmap(path, np.uint8, "r")
        return cls(faiss.read_index(faiss.ZeroCopyIOReader(faiss.swig_ptr(content), content.size)), content)


def search_part(
    mapped: MappedIndex, queries: np.ndarray, k: int, allowed: np.ndarray, *, share: float, rough: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Similarities and positions [queries, k] among the `allowed` rows, padded with position -1.

    `share` is how much of all that is searched lies in this part. A `rough` search takes about as long for many
    parts as for one, and misses more.
    """
    import faiss

    index = mapped.index
    bits = np.packbits(allowed, bitorder="little")
    selector = None if allowed.all() else faiss.IDSelectorBitmap(bits)
    parameters: Any = faiss.SearchParameters(sel=selector)
    if isinstance(index, faiss.IndexRefine):
        is_binary = isinstance(faiss.downcast_index(index.base_index), faiss.IndexIVFRaBitQ)
        effort = float(np.clip(_FULLY_SEARCHED_PARTS * share, _LEAST_EFFORT, 1)) if rough else 1
        lists = round(effort * (_BINARY_PROBED_LISTS if is_binary else _PROBED_LISTS))
        shortlist = faiss.SearchParametersIVF(sel=selector, nprobe=lists)
        if effort < 1:  # the re-ranking reads from all over the file
            return index.base_index.search(queries, k, params=shortlist)
        per_hit = _RERANKED_PER_HIT + is_binary * _BINARY_SHORTLIST * share / k
        parameters = faiss.IndexRefineSearchParameters(k_factor=per_hit, base_index_params=shortlist)
    return index.search(queries, k, params=parameters)
