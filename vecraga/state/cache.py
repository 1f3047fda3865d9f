"""The cache of what is derived from libraries. It lies outside them, so that reading one does not write to it."""

import hashlib
import io
import os
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from zipfile import BadZipFile

import numpy as np
import pyarrow as pa

from vecraga.runtime.files import cache_folder, write_durably

type Arrays = dict[str, np.ndarray]

_MOST_FILES, _MOST_BYTES = 400, 2 << 30


def derived_folder() -> Path:
    return cache_folder() / "derived"


def cached_arrays(name: str, source: object, compute: Callable[[], Arrays]) -> Arrays:
    """`source` identifies all that the result depends on."""
    path = derived_folder() / f"{name}-{digest(source, _installation())}.npz"
    try:
        with np.load(path) as stored:
            arrays = dict(stored)
    except OSError, ValueError, EOFError, BadZipFile:
        _write(path, arrays := compute())
    with suppress(OSError):
        os.utime(path)
    return arrays


def table_arrays(table: pa.Table) -> Arrays:
    """A table in the form that the cache holds."""
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, table.schema) as stream:
        stream.write(table)
    return {"table": np.frombuffer(sink.getvalue(), np.uint8)}


def table_in(arrays: Arrays) -> pa.Table:
    return pa.ipc.open_stream(pa.py_buffer(arrays["table"])).read_all()


def digest(*sources: object) -> str:
    return hashlib.sha256(repr(sources).encode()).hexdigest()[:24]


def table_digest(table: pa.Table) -> str:
    batches = (each.serialize() for each in table.combine_chunks().to_batches() if len(each))
    return hashlib.sha256(b"".join(batches)).hexdigest()[:24]


def _write(path: Path, arrays: Arrays) -> None:
    """Then deletes the files that have been unused for longest."""
    content = io.BytesIO()
    np.savez(content, allow_pickle=False, **arrays)
    with suppress(OSError):  # a full or read-only cache costs only time
        write_durably(path, content.getbuffer())
        files = sorted(
            ((file.stat(), file) for file in path.parent.glob("*.npz")), key=lambda f: -f[0].st_mtime
        )
        fitting = np.cumsum([status.st_size for status, _ in files]).searchsorted(_MOST_BYTES)
        for _, old in files[min(int(fitting), _MOST_FILES) :]:
            old.unlink()


@cache
def _installation() -> str:
    """Changes whenever the code or the weights do."""
    files = (file for file in Path(__file__).parents[1].rglob("*.*") if file.parent.name != "__pycache__")
    return digest(
        sorted((file.name, status.st_size, status.st_mtime_ns) for file in files for status in [file.stat()])
    )
