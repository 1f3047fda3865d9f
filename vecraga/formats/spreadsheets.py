"""The cells of a CSV file or an Excel workbook, as text."""

import csv
import datetime
import io
import re
import unicodedata
import warnings
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple

from vecraga.errors import VecragaError, reason

MAX_FILE_MB = 64
MAX_UNPACKED_MB = 256
MAX_ROWS = 500_000
MAX_COLUMNS = 256

_DELIMITERS = ",;\t|"
_UNIT_SEPARATOR = "\x1f"
_ZIP, _OLD_EXCEL = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_SAVE_AS = "Save it as CSV UTF-8, or as an .xlsx workbook."
_TEXT_LINE = re.compile(r"[^\r\n]+\r?\n?|\r\n?|\n")
_MERGE = re.compile(rb'mergeCell ref="([A-Z]+)(\d+):[A-Z]+(\d+)"')
# What pasting leaves behind: colour codes, control characters, zero-width spaces and byte-order marks.
_INVISIBLE = re.compile(r"\x1b\[[\d;]*m|[\x00-\x08\x0e-\x1f\x7f\u200b\u200e\u200f\u202a-\u202e\ufeff]")
_FORMULA_LIKE = r"'*[=+\-@\t\r]"


class Line(NamedTuple):
    """A row, by the number that an editor shows. `cells` is None when a quote in it is not closed."""

    number: int
    cells: list[str] | None


class Table(NamedTuple):
    """A workbook's tab, or (with no `tab`) the reading of a CSV file with one delimiter."""

    tab: str | None
    lines: Iterator[Line]


def guard_cell(text: str) -> str:
    """`text` for a CSV cell, which a spreadsheet will not run as a formula. `unguard_cell` undoes it."""
    return "'" + text if re.match(_FORMULA_LIKE, text) else text


def unguard_cell(text: str) -> str:
    return text[1:] if text.startswith("'") and re.match(_FORMULA_LIKE, text) else text


def tidy_cell(text: str) -> str:
    return unguard_cell(unicodedata.normalize("NFC", _INVISIBLE.sub("", text)).strip())


def read_tables(path: Path) -> list[Table]:
    """Every table that the file may hold. Their rows are parsed when asked for."""
    data = _read_bytes(path)
    if data.startswith(_OLD_EXCEL):
        raise VecragaError(f"{path} is an old (.xls) or password-protected workbook. {_SAVE_AS}")
    if data.startswith(_ZIP):
        return _workbook_tables(path, data)
    lines = _decoded_lines(path, data)
    tables = [Table(None, _text_lines(path, lines, delimiter)) for delimiter in _DELIMITERS]
    dashed = [line.replace(" - ", _UNIT_SEPARATOR) for line in lines]
    return [*tables, Table(None, _text_lines(path, dashed, _UNIT_SEPARATOR))]


def read_text_lines(path: Path) -> list[str]:
    """Of a text file in any of the encodings that a sheet may have, and within the same limits."""
    return _decoded_lines(path, _read_bytes(path))


def _read_bytes(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_FILE_MB * 2**20 + 1)
    except OSError as error:
        raise VecragaError(f"Cannot read the sheet {path}: {reason(error)}.") from error
    if len(data) > MAX_FILE_MB * 2**20:
        raise _too_large(path, f"{MAX_FILE_MB} MB")
    return data


def _too_large(path: Path, limit: str) -> VecragaError:
    return VecragaError(f"The sheet {path} is over the limit of {limit}. Split it into smaller sheets.")


def _decoded_lines(path: Path, data: bytes) -> list[str]:
    from bs4 import UnicodeDammit

    # Excel's plain "CSV" is in the system's code page, which is 1252 in Western languages and in India.
    # Latin-1 fits any bytes, so that no other is guessed: `check_letters` knows what these two garble.
    text = UnicodeDammit(data, user_encodings=["utf-8", "windows-1252", "latin-1"]).unicode_markup or ""
    lines = [line[0] for line in islice(_TEXT_LINE.finditer(text), MAX_ROWS + 1)]
    if len(lines) > MAX_ROWS:
        raise _too_large(path, f"{MAX_ROWS:,} rows")
    return lines


def _text_lines(path: Path, lines: list[str], delimiter: str) -> Iterator[Line]:
    start = 0
    while start < len(lines):
        if lines[start].count(delimiter) > 100 * MAX_COLUMNS:
            raise _too_large(path, f"{MAX_COLUMNS} columns")
        # A reader per row: after a stray quote, reading goes on at the next line, not at the next quote.
        first, rest = lines[start], (lines[index] for index in range(start + 1, len(lines)))
        if first.startswith('"' + delimiter) and first.count('"') % 2:  # a ditto mark, typed in an editor
            first = '"""' + first
        reader = csv.reader(chain([first], rest), delimiter=delimiter, skipinitialspace=True, strict=True)
        try:
            cells = next(reader)
        except csv.Error:
            cells = None
        if cells and any(cells[MAX_COLUMNS:]):
            raise _too_large(path, f"{MAX_COLUMNS} columns")
        yield Line(start + 1, cells and cells[:MAX_COLUMNS])
        start += 1 if cells is None else reader.line_num


def _workbook_tables(path: Path, data: bytes) -> list[Table]:
    import openpyxl

    with _reading_workbook(path):
        archive = zipfile.ZipFile(io.BytesIO(data))
        unpacked_bytes = sum(member.file_size for member in archive.infolist())
        if unpacked_bytes > MAX_UNPACKED_MB * 2**20:
            raise _too_large(path, f"{MAX_UNPACKED_MB} MB unpacked")
        with warnings.catch_warnings(action="ignore"):  # They concern styles, which do not matter here.
            workbook = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
    return [Table(tab.title, _workbook_lines(path, archive, tab)) for tab in workbook.worksheets]


@contextmanager
def _reading_workbook(path: Path) -> Iterator[None]:
    try:
        yield
    except VecragaError:
        raise
    except Exception as error:  # openpyxl lets through whatever zip, zlib and XML parsing raise.
        raise VecragaError(f"{path} is damaged, or is not an Excel workbook. {_SAVE_AS}") from error


def _workbook_lines(path: Path, archive: zipfile.ZipFile, tab: Any) -> Iterator[Line]:
    # Some programs state a wrong size, which would cut rows off.
    tab.reset_dimensions()
    with _reading_workbook(path):
        merges = _merges_by_top_row(archive, tab)
        carried: dict[int, tuple[int, str]] = {}
        for number, row in enumerate(tab.iter_rows(), start=1):
            if any(cell.value is not None for cell in row[MAX_COLUMNS:]):
                raise _too_large(path, f"{MAX_COLUMNS} columns")
            if number > MAX_ROWS:
                raise _too_large(path, f"{MAX_ROWS:,} rows")
            texts = dict(enumerate(map(_cell_text, row[:MAX_COLUMNS])))
            # A cell merged down several rows is stored in the first, and meant for all.
            carried |= {column: (last, texts[column]) for column, last in merges[number] if column in texts}
            if any(texts.values()):
                texts |= {column: text for column, (last, text) in carried.items() if number <= last}
            yield Line(number, [texts.get(column, "") for column in range(max(texts, default=-1) + 1)])


def _merges_by_top_row(archive: zipfile.ZipFile, tab: Any) -> defaultdict[int, list[tuple[int, int]]]:
    """The column (from 0) and last row of merged cells, which openpyxl's streaming mode does not report."""
    from openpyxl.utils import column_index_from_string

    merges = defaultdict(list)
    for letters, top, last in _MERGE.findall(archive.read(tab._worksheet_path)):
        merges[int(top)].append((column_index_from_string(letters.decode()) - 1, int(last)))
    return merges


def _cell_text(cell: Any) -> str:
    match value := cell.value:
        case None:
            return ""
        case datetime.datetime():
            return value.isoformat(" ").removesuffix(" 00:00:00")
        case datetime.time():
            since_midnight = datetime.datetime.combine(datetime.date.min, value) - datetime.datetime.min
            return _duration_text(since_midnight, cell.number_format)
        case datetime.timedelta():
            return _duration_text(value, cell.number_format)
        case float():
            return f"{value:.15g}"
        case _:
            return str(value)


def _duration_text(duration: datetime.timedelta, number_format: str) -> str:
    """A time as it was typed: Excel takes 1:23 for 1 h 23 min, and 25:30 for 25:30:00."""
    minutes, seconds = divmod(round(duration.total_seconds(), 3), 60)
    hours, minutes = divmod(int(minutes), 60)
    shows_seconds = "s" in re.sub(r"\[\$.*?\]", "", number_format).lower()
    if seconds == 0 and (hours >= 24 or not shows_seconds):
        return f"{hours}:{minutes:02}"
    return f"{hours}:{minutes:02}:{seconds:06.3f}".removesuffix(".000")
