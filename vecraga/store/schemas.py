"""The tables of a library. All only append, so a row's number is its address for good.

*Logs* carry the number of the operation that wrote each row; the rows of undone operations are passed over.
The other tables hold bulk data, which counts only while a `recordings` or `settings` row points at it.
"""

import re

import pyarrow as pa

WINDOW_KINDS = ("raga", "voice", "phrase")
PLACEMENTS = ("heard", "items", *WINDOW_KINDS)
"""What a recording has rows of. Each names its table, because vectors of two models never share one."""

_OPERATION = pa.field("operation", pa.int32())
_VECTOR = pa.list_(pa.float16())
_SPAN = [("start_s", pa.float64()), ("end_s", pa.float64())]

_ARRAYS = pa.schema(
    [
        ("owner", pa.string()),
        ("name", pa.string()),
        ("extractor", pa.string()),
        ("dtype", pa.string()),
        ("shape", pa.list_(pa.int64())),
        ("values", pa.large_binary()),
    ]
)
_WINDOWS = pa.schema([*_SPAN, ("vector", _VECTOR)])

LOGS = {
    "operations": pa.schema(
        [
            _OPERATION,
            ("time", pa.string()),
            ("command", pa.string()),
            ("summary", pa.string()),
            ("undoes", pa.int32()),
        ]
    ),
    "recordings": pa.schema(
        [
            _OPERATION,
            ("recording", pa.string()),
            ("duration_s", pa.float64()),
            ("damage", pa.string()),
            ("heard_by", pa.string()),
            *(
                (f"{placement}_{name}", type_)
                for placement in PLACEMENTS
                for name, type_ in [("table", pa.string()), ("start", pa.int64()), ("stop", pa.int64())]
            ),
        ]
    ),
    "files": pa.schema(
        [
            _OPERATION,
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
            _OPERATION,
            ("recording", pa.string()),
            ("kind", pa.string()),
            ("values", pa.list_(pa.string())),
            *_SPAN,
            ("source", pa.string()),
            ("round", pa.int32()),
        ]
    ),
    "settings": pa.schema([_OPERATION, ("name", pa.string()), ("value", pa.string())]),
}

IRREPLACEABLE = {*LOGS, "models"}

_BULK = {
    "heard": _ARRAYS,
    "models": _ARRAYS,
    "items": pa.schema(
        [
            *_SPAN,
            ("tonic_hz", pa.float64()),
            ("tonic_probability", pa.float64()),
            ("runner_up_hz", pa.float64()),
            ("melody_s", pa.float64()),
            ("vocal_s", pa.float64()),
            ("vector", _VECTOR),
            ("runner_up_vector", _VECTOR),
        ]
    ),
}


def window_table(kind: str, model: str) -> str:
    """Each table of windows has an archive index beside it."""
    return f"{kind}-{re.sub('[^a-z0-9]+', '-', model.lower())}"


def schema_of(table: str) -> pa.Schema:
    return _WINDOWS if is_indexed(table) else (LOGS | _BULK)[table]


def is_indexed(table: str) -> bool:
    return "-" in table
