"""A researcher's table of vectors or of splits: a Parquet file, a sheet, or a data frame."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from vecraga.errors import UsageError, VecragaError, reason
from vecraga.formats.sheets import HEADER_WITHIN_ROWS, PATH_HEADINGS, heading_key, is_no_value
from vecraga.formats.spreadsheets import Line, read_tables, tidy_cell
from vecraga.notation import parse_time_s

MAX_DIMENSIONS = 4096
_HEADINGS = {
    "recording": ("recording", "recordingid"),
    "path": PATH_HEADINGS,
    "start_s": ("start", "starts"),
    "end_s": ("end", "ends"),
    **{name: (name.replace("_", ""),) for name in ("raga_vector", "voice_vector", "vector", "split")},
}
"""By `heading_key`."""
_COLUMN_OF = {heading: column for column, headings in _HEADINGS.items() for heading in headings}


class OwnTable(NamedTuple):
    name: str
    """For messages."""
    folder: Path
    """Where its relative paths start."""
    rows: list[tuple[str, dict[str, Any]]]
    """Each row's place, such as "line 3", and its cells that are not empty, by the keys of `_HEADINGS`."""

    def has(self, column: str) -> bool:
        return any(column in cells for _, cells in self.rows)


def read_own_table(source: Any) -> OwnTable:
    if not isinstance(source, str | os.PathLike):
        return OwnTable("The table", Path.cwd(), _arrow_rows("The table", _as_arrow(source)))
    path = Path(source).expanduser()
    if path.suffix.lower() not in (".parquet", ".pq"):
        return OwnTable(str(source), path.absolute().parent, _sheet_rows(path))
    try:
        with path.open("rb") as file:
            table = pq.read_table(file)
    except (OSError, pa.ArrowException) as error:
        raise VecragaError(f"Cannot read {source}: {reason(error)}") from error
    return OwnTable(str(source), path.absolute().parent, _arrow_rows(str(source), table))


def parse_seconds(cell: Any) -> float:
    """Programs write seconds with exponents too, which a label sheet would take for fractions of a day."""
    with suppress(ValueError, TypeError):
        if 0 <= float(cell) < np.inf:
            return float(cell)
    return parse_time_s(str(cell))


def parse_vector(cell: Any) -> np.ndarray:
    """float32 [D], from a list or from text such as `[0.1, 0.2]` and `0.1 0.2`."""
    if isinstance(cell, str):
        text = cell.strip("[]() ")
        cell = text.split("," if "," in text else None)
    try:
        vector = np.array(cell, np.float32)
    except ValueError, TypeError:
        raise UsageError("The vector is not a list of numbers, written with decimal points.") from None
    if vector.ndim != 1 or not 2 <= len(vector) <= MAX_DIMENSIONS:
        raise UsageError(
            f"The vector has the shape {vector.shape}, not 2 to {MAX_DIMENSIONS} numbers in a row."
        )
    if not (np.isfinite(vector).all() and vector.any()):
        raise UsageError("The vector is all zeros, or holds NaN or infinity.")
    return vector


def _as_arrow(frame: Any) -> pa.Table:
    if isinstance(frame, dict):  # Arrow takes a matrix only as a list of its rows
        frame = {
            name: list(cells) if isinstance(cells, np.ndarray) and cells.ndim > 1 else cells
            for name, cells in frame.items()
        }
    try:
        return pa.table(frame)
    except (TypeError, ValueError, pa.ArrowException) as error:
        raise UsageError(
            f"A table is a file, a data frame or a dict of columns. This {type(frame).__name__} is not: {error}"
        ) from error


def _columns(name: str, headings: Sequence[str]) -> dict[str, int]:
    """The position of each column that is read. Empty unless one of them names recordings."""
    found: dict[str, int] = {}
    for position, heading in enumerate(headings):
        column = _COLUMN_OF.get(heading_key(heading))
        if column and found.setdefault(column, position) != position:
            raise UsageError(f"{name} has the columns {headings[found[column]]!r} and {heading!r}. Keep one.")
    return found if found.keys() & {"recording", "path"} else {}


def _arrow_rows(name: str, table: pa.Table) -> list[tuple[str, dict[str, Any]]]:
    if not (columns := _columns(name, table.column_names)):
        raise UsageError(f"{name} has no path or recording column. It has: {', '.join(table.column_names)}.")
    cells = (
        table[at].to_numpy() if column.endswith("vector") else table[at].to_pylist()
        for column, at in columns.items()
    )
    return [
        (f"row {number}", _filled(dict(zip(columns, row, strict=True))))
        for number, row in enumerate(zip(*cells, strict=True))
    ]


def _sheet_rows(path: Path) -> list[tuple[str, dict[str, Any]]]:
    for table in read_tables(path):
        for line in islice(table.lines, HEADER_WITHIN_ROWS):
            headings = list(map(tidy_cell, line.cells or []))
            if len(columns := _columns(str(path), headings)) > 1:
                return list(_rows_below(path, table.lines, headings, columns))
    raise UsageError(f"{path} has no header row with path or recording, and vector or split.")


def _rows_below(
    path: Path, lines: Iterator[Line], headings: list[str], columns: Mapping[str, int]
) -> Iterator[tuple[str, dict[str, Any]]]:
    for line in lines:
        cells = list(map(tidy_cell, line.cells or []))
        if line.cells is None or any(cells[len(headings) :]):
            raise UsageError(f"{path}, line {line.number}: Its quotes or separators do not fit the header.")
        if cells != headings:  # as where two sheets were joined
            yield (
                f"line {line.number}",
                _filled({name: cells[at] for name, at in columns.items() if at < len(cells)}),
            )


def _filled(cells: dict[str, Any]) -> dict[str, Any]:
    return {
        name: cell
        for name, cell in cells.items()
        if not (cell is None or (isinstance(cell, str | float) and is_no_value(str(cell))))
    }
