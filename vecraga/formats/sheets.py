"""Label sheets: a `path` column, and any of the label columns."""

import os
import re
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import NamedTuple, TypeVar

from vecraga.errors import UsageError, VecragaError
from vecraga.formats.spreadsheets import Line, Table, read_tables, unguard_cell
from vecraga.notation import parse_time_s, parse_tonic_hz
from vecraga.raga.names import parse_tradition, split_singers
from vecraga.voice.timeline import CONTENTS

HEADER_WITHIN_ROWS = 50

_TIME_UNITS = ("", "s", "sec", "seconds", "time", "times", "mss", "mmss", "hmmss", "hhmmss")
# Headings without case, spaces and punctuation. An earlier one wins; the others are then metadata.
_HEADINGS = {
    "path": ("path", "filepath", "file", "filename"),
    "raga": ("raga", "raag", "raaga", "ragam", "raagam", "rag", "raganame"),
    "tradition": ("tradition",),
    "singer": ("singer", "singers", "singername"),
    "tonic": ("tonic", "tonichz"),
    "content": ("content",),
    "start": tuple("start" + unit for unit in _TIME_UNITS),
    "end": tuple("end" + unit for unit in _TIME_UNITS),
}
_LABEL_COLUMNS = ", ".join(list(_HEADINGS)[1:])
EXPORTED_COLUMNS = (
    *("predicted_raga", "raga_probability", "raga_verdict"),
    *("predicted_singer", "singer_probability", "singer_verdict"),
    *("predicted_tonic_hz", "tonic_probability"),
    *("indirect_raga", "raga_source", "indirect_singer", "singer_source"),
    *("tag_title", "tag_artist", "tag_album", "recording_id"),
)
"""What `export` adds to a sheet. No person said it, so it is never read back, not even as metadata."""
_NO_VALUE = {"", "-", "--", "–", "—", "?", "na", "n/a", "#n/a", "nan", "null", "none", "unknown"}
_NO_VALUE |= {"unknown artist", "various artists"}  # what taggers fill in
# What pasting leaves behind: colour codes, control characters, zero-width spaces and byte-order marks.
_INVISIBLE = re.compile(r"\x1b\[[\d;]*m|[\x00-\x08\x0e-\x1f\x7f\u200b\u200e\u200f\u202a-\u202e\ufeff]")
_RECORDING_ID = re.compile(r"recording:(\w+)")
_FORMULA_ERROR = re.compile(r"#[A-Z/0]+[!?]")

_Value = TypeVar("_Value")


@dataclass(frozen=True)
class SheetRow:
    """None where a cell is empty. `path` and `raga` are as typed: what they mean depends on the library."""

    line: int
    path: str
    raga: str | None
    tradition: str | None
    singers: tuple[str, ...]
    tonic_hz: float | None
    content: str | None
    start_s: float | None
    end_s: float | None
    metadata: dict[str, str]
    recording: str | None = None
    """Its id, where an export has put it."""
    file: str | None = None
    """Where the rows are from several."""


@dataclass(frozen=True)
class Sheet:
    """Each row that is not empty is either in `rows`, or in `problems` as "line N: reason"."""

    rows: list[SheetRow]
    problems: list[str]
    is_export: bool = False

    @property
    def notes(self) -> list[str]:
        """A column that was meant as a label must not pass unnoticed."""
        others = dict.fromkeys(column for row in self.rows for column in row.metadata)
        if not others or self.is_export:
            return []
        return [
            f"Kept as metadata, not as labels: {', '.join(others)}. The label columns are {_LABEL_COLUMNS}."
        ]


class _Header(NamedTuple):
    table: Table
    cells: list[str]
    columns: dict[str, int]

    @property
    def is_export(self) -> bool:
        return "recording_id" in self.cells or "predicted_raga" in self.cells


def read_sheet(path: str | os.PathLike[str]) -> Sheet:
    """Read a CSV file or a workbook. Raises `VecragaError` only when no row of it can be read."""
    headers = [header for table in read_tables(Path(path)) if (header := _find_header(table))]
    if not headers:
        raise VecragaError(
            f"The sheet {path} has no 'path' column in its first {HEADER_WITHIN_ROWS} rows. "
            f"It needs a header row with path and any of {_LABEL_COLUMNS}."
        )
    header = max(headers, key=lambda found: (len(found.columns), len(found.cells)))
    for column in header.columns.values():
        if [_heading(cell) for cell in header.cells].count(_heading(header.cells[column])) > 1:
            raise VecragaError(f"The sheet {path} has two {header.cells[column]!r} columns. Keep one.")
    rows = []
    problems = [
        f"tab {other.table.tab!r}: not read, as only {header.table.tab!r} is. Save it as a file of its own."
        for other in headers
        if other.table.tab != header.table.tab
    ]
    for line in header.table.lines:
        try:
            if row := _read_row(line, header):
                rows.append(row)
        except UsageError as error:
            problems.append(f"line {line.number}: {error}")
    return Sheet(rows, problems, header.is_export)


def is_no_value(text: str) -> bool:
    """Whether this is how people write that they do not know."""
    return text.strip().casefold() in _NO_VALUE


def parse_content(text: str) -> str:
    """The entry of `CONTENTS` that is meant."""
    typed = text.strip().lower()
    content = {"vocals": "vocal", "instrument": "instrumental", "silent": "silence"}.get(typed, typed)
    if content not in CONTENTS:
        raise UsageError(f"{text!r} is not a kind of content. Use {', '.join(CONTENTS)}.")
    return content


def _find_header(table: Table) -> _Header | None:
    """Leaves the table's lines at the row after the header."""
    for line in islice(table.lines, HEADER_WITHIN_ROWS):
        cells = _tidy(line.cells or [])
        headings = [_heading(cell) for cell in cells]
        columns = {
            label: headings.index(found[0])
            for label, spellings in _HEADINGS.items()
            if (found := [spelling for spelling in spellings if spelling in headings])
        }
        # A title such as "File: concerts.xlsx" must not pass for the header.
        if "path" in columns and (len(columns) > 1 or "path" in headings):
            return _Header(table, cells, columns)
    return None


def is_reserved_heading(cell: str) -> bool:
    return cell in EXPORTED_COLUMNS or any(_heading(cell) == spellings[0] for spellings in _HEADINGS.values())


def _heading(cell: str) -> str:
    return re.sub(r"[\W_]", "", cell.casefold())


def _tidy(cells: list[str]) -> list[str]:
    """Composed, unpadded, and without the empty cells at the end."""
    tidy = [unguard_cell(unicodedata.normalize("NFC", _INVISIBLE.sub("", cell)).strip()) for cell in cells]
    while tidy and not tidy[-1]:
        tidy.pop()
    return tidy


def _read_row(line: Line, header: _Header) -> SheetRow | None:
    """None for an empty row, and for the header repeated where two sheets were joined."""
    if line.cells is None:
        raise UsageError('A quote (") is not closed, or text follows it. Write a quote within a cell as "".')
    cells = _tidy(line.cells)
    if not cells or cells == header.cells:
        return None
    if len(cells) > len(header.cells):
        raise UsageError(
            f"{cells[-1]!r} is in a column with no heading. "
            "Name the column, or put quotes around a cell that holds the separator."
        )
    cells += [""] * (len(header.cells) - len(cells))
    if not cells[header.columns["path"]]:
        raise UsageError("The path is empty.")

    def read(label: str, parse: Callable[[str], _Value]) -> _Value | None:
        text = " ".join(cells[header.columns[label]].split()) if label in header.columns else ""
        if _FORMULA_ERROR.fullmatch(text):
            raise UsageError(f"The {label} is the spreadsheet error {text}. Repair the formula.")
        return None if is_no_value(text) else parse(text)

    start_s, end_s = read("start", parse_time_s), read("end", parse_time_s)
    if end_s is not None and end_s <= (start_s or 0):
        raise UsageError(f"The end ({end_s:g} s) is not after the start ({start_s or 0:g} s).")
    return SheetRow(
        line=line.number,
        path=cells[header.columns["path"]],
        raga=read("raga", str),
        tradition=read("tradition", parse_tradition),
        singers=read("singer", split_singers) or (),
        tonic_hz=read("tonic", parse_tonic_hz),
        content=read("content", parse_content),
        start_s=start_s,
        end_s=end_s,
        metadata=_metadata(cells, header),
        recording=next((found[1] for cell in cells if (found := _RECORDING_ID.fullmatch(cell))), None),
    )


def _metadata(cells: list[str], header: _Header) -> dict[str, str]:
    metadata: dict[str, str] = {}
    for column, (heading, cell) in enumerate(zip(header.cells, cells, strict=True)):
        is_ours = heading in EXPORTED_COLUMNS and header.is_export
        if cell and column not in header.columns.values() and not is_ours:
            unique = heading and header.cells.index(heading) == column
            metadata[heading if unique else f"{heading} (column {column + 1})".strip()] = cell
    return metadata
