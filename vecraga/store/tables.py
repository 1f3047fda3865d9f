"""The schemas of a library's tables, and their conversion to and from Parquet and NumPy.

Tables are append-only, so a row's number is its permanent address. *Logs* carry the number of the operation
that wrote each row, and the rows of undone operations are ignored. The other tables hold bulk data, which is
live only while a `recordings` or `settings` row points at it.
"""

import re
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

WINDOW_KINDS = ("raga", "voice", "phrase", "rendition")
PLACEMENTS = ("heard", "items", *WINDOW_KINDS)
"""The kinds of row that a recording points at; "heard" is the stored name of its features.

Each pointer names its table, because vectors of two models never share one.
"""

_OPERATION_FIELD = pa.field("operation", pa.int32())
_VECTOR_TYPE = pa.list_(pa.float16())
_SPAN_FIELDS = [("start_s", pa.float64()), ("end_s", pa.float64())]

_ARRAYS_SCHEMA = pa.schema(
    [
        ("owner", pa.string()),
        ("name", pa.string()),
        ("extractor", pa.string()),
        ("dtype", pa.string()),
        ("shape", pa.list_(pa.int64())),
        ("values", pa.large_binary()),
    ]
)
_WINDOWS_SCHEMA = pa.schema([*_SPAN_FIELDS, ("vector", _VECTOR_TYPE)])

LOGS = {
    "operations": pa.schema(
        [
            _OPERATION_FIELD,
            ("time", pa.string()),
            ("command", pa.string()),
            ("summary", pa.string()),
            ("undoes", pa.int32()),
        ]
    ),
    "recordings": pa.schema(
        [
            _OPERATION_FIELD,
            ("recording", pa.string()),
            ("duration_s", pa.float64()),
            ("damage", pa.string()),
            ("heard_by", pa.string()),
            *(
                (f"{placement}_{name}", type_)
                for placement in PLACEMENTS
                for name, type_ in [("table", pa.string()), ("start", pa.int64()), ("stop", pa.int64())]
            ),
            ("embedded_by", pa.string()),
            ("adapter", pa.string()),
        ]
    ),
    "files": pa.schema(
        [
            _OPERATION_FIELD,
            ("path", pa.binary()),
            ("size_bytes", pa.int64()),
            ("modified_ns", pa.int64()),
            ("recording", pa.string()),
            ("skipped_because", pa.string()),
            ("tags", pa.string()),
            ("library_folder", pa.binary()),
        ]
    ),
    "labels": pa.schema(
        [
            _OPERATION_FIELD,
            ("recording", pa.string()),
            ("kind", pa.string()),
            ("values", pa.list_(pa.string())),
            *_SPAN_FIELDS,
            ("source", pa.string()),
            ("round", pa.int32()),
            ("overrides", pa.bool_()),
        ]
    ),
    "copies": pa.schema([_OPERATION_FIELD, ("recording", pa.string()), ("original", pa.string())]),
    "settings": pa.schema([_OPERATION_FIELD, ("name", pa.string()), ("value", pa.string())]),
}

ITEM_ARRAYS = (
    "vector",
    "runner_up_vector",
    "catalogue_vector",
    "catalogue_runner_up_vector",
    "evidence",
    "runner_up_evidence",
)

_ADDED_SINCE_FORMAT_1: dict[str, dict[str, object]] = {
    "items": dict.fromkeys(ITEM_ARRAYS[2:]),
    "labels": {"overrides": None},
    "recordings": {"embedded_by": "timeline-1 tonic-1-782bb85b08 contour-d3432299f1 items-1", "adapter": ""}
    | dict.fromkeys(["rendition_table", "rendition_start", "rendition_stop"]),
}
"""The columns that parts of format 1 lack, with the value that their rows have."""

IRREPLACEABLE = {*LOGS, "models"}
"""The tables that cannot be recomputed from audio."""

_BULK_SCHEMAS = {
    "heard": _ARRAYS_SCHEMA,
    "models": _ARRAYS_SCHEMA,
    "items": pa.schema(
        [
            *_SPAN_FIELDS,
            ("tonic_hz", pa.float64()),
            ("tonic_probability", pa.float64()),
            ("runner_up_hz", pa.float64()),
            ("melody_s", pa.float64()),
            ("vocal_s", pa.float64()),
            *((name, _VECTOR_TYPE) for name in ITEM_ARRAYS),
        ]
    ),
}

_ROW_GROUP_BYTES = 1 << 17
"""Small, because reading one row reads its whole group."""


def window_table(kind: str, model: str) -> str:
    """The name of the table for one model's windows. Each such table has a FAISS index."""
    return f"{kind}-{re.sub('[^a-z0-9]+', '-', model.lower())}"


def blank_values(row: Mapping) -> dict:
    """What a purge leaves of a row: nothing, except that an index needs a vector for each."""
    return dict.fromkeys(row) | (
        {"vector": np.zeros(len(row["vector"]), np.float16)} if row.get("vector") else {}
    )


def is_indexed(table: str) -> bool:
    return "-" in table


def schema_of(table: str) -> pa.Schema:
    return _WINDOWS_SCHEMA if is_indexed(table) else (LOGS | _BULK_SCHEMAS)[table]


def migrated(table: str, rows: pa.Table) -> pa.Table:
    """A whole part of any format, with the current columns."""
    for name, value in _ADDED_SINCE_FORMAT_1.get(table, {}).items():
        if name not in rows.column_names:
            rows = rows.append_column(
                name, pa.repeat(pa.scalar(value, schema_of(table).field(name).type), len(rows))
            )
    return rows.select(schema_of(table).names)


def vector_column(vectors: np.ndarray) -> pa.Array:
    """[n, D] as a column of float16 lists."""
    offsets = np.arange(len(vectors) + 1, dtype=np.int32) * np.int32(vectors.shape[-1])
    return pa.ListArray.from_arrays(offsets, pa.array(vectors.astype(np.float16).ravel()))


def vectors_in(column: pa.ChunkedArray, dtype: type = np.float32) -> np.ndarray:
    """A column of vectors, none of them null, as [n, D]."""
    values = column.combine_chunks().flatten().to_numpy(zero_copy_only=False)
    return values.astype(dtype, copy=False).reshape(len(column), -1 if len(column) else 0)


def array_rows(owner: str, arrays: Mapping[str, np.ndarray], extractors: Mapping[str, str]) -> list[dict]:
    """One row per array. `extractors` gives the version of the model that made each."""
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
    """The array in a row made by `array_rows`."""
    return np.frombuffer(row["values"], row["dtype"]).reshape(row["shape"])


def latest_per(table: pa.Table, key: str) -> pa.Table:
    """The last row for each value of `key`, in the table's order."""
    encoded = table[key].combine_chunks().dictionary_encode()
    if len(encoded.dictionary) == len(table):
        return table
    last_rows = np.zeros(len(encoded.dictionary), np.int64)
    np.maximum.at(last_rows, encoded.indices.to_numpy(), np.arange(len(table)))
    return table.take(np.sort(last_rows))


def parquet_bytes(table: pa.Table, *, read_whole: bool) -> memoryview:
    """A part's content. Unless it is always `read_whole`, it has small row groups for random access."""
    sink = pa.BufferOutputStream()
    group_rows = None if read_whole else max(1, len(table) * _ROW_GROUP_BYTES // max(table.nbytes, 1))
    pq.write_table(
        table,
        sink,
        row_group_size=group_rows,
        compression="zstd",
        use_dictionary=read_whole,
        write_statistics=False,
        write_page_checksum=True,
    )
    return memoryview(sink.getvalue())


def read_part(path: Path, rows: np.ndarray | None, columns: Sequence[str] | None) -> pa.Table:
    """The given rows (ascending, counted within the part), or all."""
    with path.open("rb") as file:
        # Buffering hands the Python file to other threads, and one that lets it go during exit aborts the process.
        part = pq.ParquetFile(file, pre_buffer=False, page_checksum_verification=True)
        if rows is None:
            return part.read(columns, use_threads=False)
        group_rows = part.metadata.row_group(0).num_rows
        groups, positions = np.unique(rows // group_rows, return_inverse=True)
        table = part.read_row_groups(groups.tolist(), columns, use_threads=False)
    return table.take(positions * group_rows + rows % group_rows)


def where_in(table: pa.Table, column: str, values: Collection | pa.ChunkedArray) -> pa.Table:
    flags = is_in(table[column], values)
    return table if pc.all(flags).as_py() else table.filter(flags)


def is_in(column: pa.ChunkedArray, values: Collection | pa.ChunkedArray) -> pa.ChunkedArray:
    wanted = values if isinstance(values, pa.ChunkedArray) else pa.array(list(values), column.type)
    return pc.is_in(column, wanted, skip_nulls=True)
