"""One Parquet part: its bytes, and reading some of its rows."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

_ROW_GROUP_BYTES = 1 << 17
"""Reading one row costs its whole group."""


def parquet_bytes(table: pa.Table, *, read_whole: bool) -> memoryview:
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
