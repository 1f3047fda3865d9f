"""Between NumPy arrays and Arrow columns."""

from collections.abc import Mapping

import numpy as np
import pyarrow as pa


def vector_column(vectors: np.ndarray) -> pa.Array:
    """[n, D] as a column of float16 lists."""
    offsets = np.arange(len(vectors) + 1, dtype=np.int32) * np.int32(vectors.shape[-1])
    return pa.ListArray.from_arrays(offsets, pa.array(vectors.astype(np.float16).ravel()))


def vectors_in(column: pa.ChunkedArray) -> np.ndarray:
    """A column of vectors, none of them null, as float32 [n, D]."""
    values = column.combine_chunks().flatten().to_numpy(zero_copy_only=False)
    return values.astype(np.float32).reshape(len(column), -1 if len(column) else 0)


def array_rows(owner: str, arrays: Mapping[str, np.ndarray], extractors: Mapping[str, str]) -> list[dict]:
    return [
        {
            "owner": owner,
            "name": name,
            "extractor": extractors.get(name),
            "dtype": array.dtype.str,
            "shape": list(array.shape),
            "values": array.tobytes(),
        }
        for name, array in arrays.items()
    ]


def array_in(row: Mapping) -> np.ndarray:
    return np.frombuffer(row["values"], row["dtype"]).reshape(row["shape"])


def latest_per(table: pa.Table, key: str) -> pa.Table:
    """The last row for each value of `key`, in the table's order."""
    encoded = table[key].combine_chunks().dictionary_encode()
    if len(encoded.dictionary) == len(table):
        return table
    last_rows = np.zeros(len(encoded.dictionary), np.int64)
    np.maximum.at(last_rows, encoded.indices.to_numpy(), np.arange(len(table)))
    return table.take(np.sort(last_rows))


def expand_ranges(starts: np.ndarray, stops: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Every row number in the ranges, and for each the position of its range."""
    lengths = stops - starts
    owners = np.repeat(np.arange(len(starts)), lengths)
    return np.arange(lengths.sum()) + (starts - np.cumsum(lengths) + lengths)[owners], owners
