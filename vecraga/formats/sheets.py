"""Label sheets: a `path` column, and any of the label columns."""

import os
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain, islice, pairwise
from pathlib import Path
from typing import NamedTuple, TypeVar

from vecraga.errors import UsageError, VecragaError
from vecraga.formats.export_marks import ExportMark
from vecraga.formats.spreadsheets import Line, Table, read_tables, tidy_cell
from vecraga.label_rules import FIELD_SPELLINGS, USUAL_FIELDS, title_in
from vecraga.notation import parse_time_s, parse_tonic_hz
from vecraga.raga.names import parse_tradition, split_singers
from vecraga.voice.timeline import CONTENTS

HEADER_WITHIN_ROWS = 50
_SHORTEST_END_S = 0.5
_DAY_FRACTION = (
    "That looks like a fraction of a day, as Excel stores a time. Format the column as a time, or as text."
)

_CLOCK_UNITS = ("mss", "mmss", "minsec", "hmmss", "hhmmss")
_UNITS_S = {"ms": 0.001, "m": 60, "min": 60, "mins": 60, "minutes": 60}
_TIME_UNITS = ("", "s", "sec", "secs", "seconds", "time", "times", *_CLOCK_UNITS, *_UNITS_S)
_TIME_HEADINGS = (*_TIME_UNITS, *(f"time{unit}" for unit in (*_CLOCK_UNITS, *_UNITS_S, "sec", "seconds")))
PATH_HEADINGS = ("path", "filepath", "file", "filename")
# By `heading_key`. An earlier one wins; the others are then metadata.
_HEADINGS = {
    "path": PATH_HEADINGS,
    "raga": ("raga", "raag", "raaga", "ragam", "raagam", "rag", "raganame"),
    "tradition": ("tradition",),
    "singer": ("singer", "singers", "singername"),
    "tonic": ("tonic", "tonichz"),
    "content": ("content",),
    "start": tuple("start" + unit for unit in _TIME_HEADINGS),
    "end": tuple("end" + unit for unit in _TIME_HEADINGS),
}
_LABEL_COLUMNS = ", ".join(list(_HEADINGS)[1:])
_KNOWN_FIELDS = {*USUAL_FIELDS, *chain(*FIELD_SPELLINGS.values())}
EXPORTED_COLUMNS = (
    *("predicted_raga", "raga_probability", "raga_verdict"),
    *("predicted_singer", "singer_probability", "singer_verdict"),
    *("predicted_tonic_hz", "tonic_probability"),
    *("indirect_raga", "raga_source", "indirect_singer", "singer_source"),
    *("tag_title", "tag_artist", "tag_album", "item_number", "matched_by", "recording_id", "exported_as"),
)
"""What `export` adds to a sheet. No person said it, so it is never read back, not even as metadata."""
_NO_VALUE = {"", "-", "--", "–", "—", "?", "na", "n/a", "#n/a", "nan", "null", "none", "unknown"}
_NO_VALUE |= {"unknown artist", "various artists"}  # what taggers fill in
_DITTOS = {'"', "''", "“", "”", "〃", ",,", "-do-", "'-do-", "do.", "ditto"}
_RECORDING_ID = re.compile(r"recording:(\w+)")
_NUMBER = re.compile(r"\d+([.,]\d+)?")
_SONG_NUMBER = re.compile(r"^\d{1,3}[.)]\s*(?=[^\d\s])")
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
    exported: ExportMark | None = None
    file: str | None = None
    """Where the rows are from several."""
    is_item: bool = False
    """Its span is one item, exactly, as a cue sheet's track is."""
    lacks_a_row: bool = False
    """Another row that seems to be for its file could not be read."""
    is_heading: bool = False
    """It names the file for the songs below it, and is no song itself."""
    bare_times: tuple[str, ...] = field(default=(), compare=False)
    """Its start and end, where they are plain numbers under a heading with no unit."""


@dataclass(frozen=True)
class Sheet:
    """Each row that is not empty is either in `rows`, or in `problems` as "line N: reason"."""

    rows: list[SheetRow]
    problems: list[str]
    is_export: bool = False
    source: str = "sheet"
    lists_all_labels: bool = False
    """Whether a row that names its recording stands for a label that was exported without a mark."""

    @property
    def notes(self) -> list[str]:
        """A column that was meant as a label must not pass unnoticed."""
        others = dict.fromkeys(column for row in self.rows for column in row.metadata)
        others = {name: None for name in others if name.casefold() not in _KNOWN_FIELDS}
        if not others or self.is_export or self.source != "sheet":
            return []
        return [
            f"Kept as fields, not as labels: {', '.join(others)}. The label columns are {_LABEL_COLUMNS}."
        ]


class _Header(NamedTuple):
    table: Table
    cells: list[str]
    columns: dict[str, int]
    song_columns: list[int]
    """Those that name a song: its raga and its title."""
    time_shapes: frozenset[str] = frozenset()
    """How the starts and ends below it are written, with each number as 0 or 9: "9:9:0"."""
    audio: str | None = None
    """The file that a sheet with no path column is about."""

    @property
    def is_export(self) -> bool:
        return any(cell.casefold() in ("recording_id", "predicted_raga") for cell in self.cells)

    @property
    def known_headings(self) -> int:
        return len(self.columns) + sum(cell.casefold() in _KNOWN_FIELDS for cell in self.cells)


def read_sheet(path: str | os.PathLike[str], audio: str | None = None) -> Sheet:
    """Read a CSV file or a workbook. Raises `VecragaError` only when no row of it can be read.

    Given `audio`, it is that file's song list, and has no path column.
    """
    headers = [header for table in read_tables(Path(path)) if (header := _find_header(table, audio))]
    if audio and not headers:
        raise VecragaError(
            f"The song list {path} needs a header row with title or raga, above the songs. "
            "Separate its columns by commas, semicolons, tabs, | or ' - '."
        )
    if not headers:
        raise VecragaError(
            f"The sheet {path} has no 'path' column in its first {HEADER_WITHIN_ROWS} rows. "
            f"It needs a header row with path and any of {_LABEL_COLUMNS}. "
            "For one recording's song list, name the recording: label FILE --from LIST."
        )
    header = max(headers, key=lambda found: (len(found.columns), len(found.cells)))
    if audio and "path" in header.columns:
        raise UsageError(f"The sheet {path} names its own files. Use label --from SHEET, with no target.")
    for column in header.columns.values():
        if [heading_key(cell) for cell in header.cells].count(heading_key(header.cells[column])) > 1:
            raise VecragaError(f"The sheet {path} has two {header.cells[column]!r} columns. Keep one.")
    rows, unread = list[SheetRow](), set[str]()
    problems = [
        f"tab {other.table.tab!r}: not read, as only {header.table.tab!r} is. Save it as a file of its own."
        for other in headers
        if other.table.tab != header.table.tab
    ]
    typed = list(header.table.lines)
    lines = list(_with_dittos_filled(_with_paths_carried_down(typed, header)))
    headings = _heading_lines(typed, lines, header)
    times = [header.columns[name] for name in ("start", "end") if name in header.columns]
    cells = (
        line.cells[column].strip()
        for line in lines
        for column in times
        if column < len(line.cells or []) and line.cells
    )
    header = header._replace(
        time_shapes=frozenset(
            re.sub(r"\d+", lambda digits: "9" if digits[0].strip("0") else "0", cell) for cell in cells
        )
    )
    for line in lines:
        try:
            if row := _read_row(line, header):
                rows.append(replace(row, is_heading=True) if line.number in headings else row)
        except UsageError as error:
            problems.append(f"line {line.number}: {error}")
            unread.add(_path_in(line, header) or (rows[-1].path if rows else ""))
    if rows and "" in unread:  # the first row
        unread.add(rows[0].path)
    rows = [replace(row, lacks_a_row=True) if row.path in unread else row for row in rows]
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


def _find_header(table: Table, audio: str | None) -> _Header | None:
    """Its table's lines start at the row after it."""
    lines, header = list(islice(table.lines, HEADER_WITHIN_ROWS)), None
    for row, line in enumerate(lines):
        found = _as_header(table._replace(lines=chain(lines[row + 1 :], table.lines)), line, audio)
        if not found or (header and found.cells == header.cells):
            continue
        if not header or found.known_headings > 1 or not _tidy(lines[row - 1].cells or []):
            header = found
        # "Title, Music Academy 1974" may be a caption above the header.
        if (len(header.cells), header.known_headings) != (2, 1):
            break
    return header


def _as_header(table: Table, line: Line, audio: str | None) -> _Header | None:
    cells = _tidy(line.cells or [])
    headings = [heading_key(cell) for cell in cells]
    columns = {
        label: headings.index(found[0])
        for label, spellings in _HEADINGS.items()
        if (found := [spelling for spelling in spellings if spelling in headings])
    }
    song_columns = [
        column for column, cell in enumerate(cells) if column == columns.get("raga") or title_in({cell: cell})
    ]
    # A title such as "File: concerts.xlsx" must not pass for the header.
    if "path" in columns and (len(columns) > 1 or "path" in headings):
        return _Header(table, cells, columns, song_columns)
    if audio and song_columns:
        return _Header(table, cells, columns, song_columns, audio=audio)
    return None


def _path_in(line: Line, header: _Header) -> str:
    if header.audio:
        return header.audio
    return "".join(_tidy((line.cells or [])[header.columns["path"] :][:1]))


def _with_paths_carried_down(lines: list[Line], header: _Header) -> list[Line]:
    """A song list may name each file only on its first row.

    An empty path is left as a mistake if the sheet repeats a path elsewhere, or does not start with one.
    """
    paths = [
        _path_in(line, header)
        for line in lines
        if (cells := _tidy(line.cells or [])) and cells != header.cells
    ]
    named = list(filter(None, paths))
    # Without titles or times, several files' rows are more likely a row for each file.
    lists_songs = (
        len(named) == 1 or "start" in header.columns or title_in({cell: cell for cell in header.cells})
    )
    if all(paths) or not (paths[0] and lists_songs) or header.is_export or len(set(named)) < len(named):
        return lines
    carried, path, column = [], "", header.columns["path"]
    for line in lines:
        cells = _tidy(line.cells or [])
        if not cells or cells == header.cells:  # the list has ended
            path = ""
        elif own := _path_in(line, header):
            path = own
        elif path and _names_a_song(cells, header):
            cells += [""] * (column + 1 - len(cells))
            line = line._replace(cells=[*cells[:column], path, *cells[column + 1 :]])
        carried.append(line)
    return carried


def _with_dittos_filled(lines: list[Line]) -> Iterator[Line]:
    above = dict[int, str]()
    for line in lines:
        if line.cells and any(line.cells):
            above = {
                column: above.get(column, "") if cell.strip().casefold() in _DITTOS else cell
                for column, cell in enumerate(line.cells)
            }
            line = line._replace(cells=list(above.values()))
        yield line


def _heading_lines(typed: list[Line], filled: list[Line], header: _Header) -> set[int]:
    """The numbers of those that give their path to the line below, and name no song."""
    is_filled = [
        old != new and _path_in(old, header) != _path_in(new, header)
        for old, new in zip(typed, filled, strict=True)
    ]
    return {
        line.number
        for line, (own, below) in zip(typed, pairwise(is_filled), strict=False)
        if below and not own and not _names_a_song(_tidy(line.cells or []), header)
    }


def _names_a_song(cells: list[str], header: _Header) -> bool:
    return any(cells[column] for column in header.song_columns if column < len(cells))


def is_reserved_heading(cell: str) -> bool:
    return cell.casefold() in EXPORTED_COLUMNS or any(
        heading_key(cell) == spellings[0] for spellings in _HEADINGS.values()
    )


def heading_key(cell: str) -> str:
    """Without case, spaces and punctuation."""
    return re.sub(r"[\W_]", "", cell.casefold())


def _tidy(cells: list[str]) -> list[str]:
    """Composed, unpadded, and without the empty cells at the end."""
    tidy = list(map(tidy_cell, cells))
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
    if not (path := _path_in(line, header)):
        raise UsageError("The path is empty. Each row needs one.")
    for column in () if header.is_export else header.song_columns:
        cells[column] = _SONG_NUMBER.sub("", cells[column])

    def read(label: str, parse: Callable[[str], _Value]) -> _Value | None:
        text = " ".join(cells[header.columns[label]].split()) if label in header.columns else ""
        if _FORMULA_ERROR.fullmatch(text):
            raise UsageError(f"The {label} is the spreadsheet error {text}. Repair the formula.")
        return None if is_no_value(text) else parse(text)

    start_s, end_s = (read(name, partial(_time_s, header, name)) for name in ("start", "end"))
    if end_s is not None and end_s < _SHORTEST_END_S and not header.is_export:
        raise UsageError(f"The end is {end_s:g} s. {_DAY_FRACTION}")
    if end_s is not None and end_s <= (start_s or 0):
        raise UsageError(f"The end ({end_s:g} s) is not after the start ({start_s or 0:g} s).")
    by_heading = dict(zip(map(str.casefold, header.cells), cells, strict=True))
    named = _RECORDING_ID.fullmatch(by_heading.get("recording_id", "")) or _RECORDING_ID.fullmatch(path)
    return SheetRow(
        line=line.number,
        path=path,
        raga=read("raga", str),
        tradition=read("tradition", parse_tradition),
        singers=read("singer", split_singers) or (),
        tonic_hz=read("tonic", parse_tonic_hz),
        content=read("content", parse_content),
        start_s=start_s,
        end_s=end_s,
        metadata=_metadata(cells, header),
        recording=named[1] if named else None,
        exported=ExportMark.parse(by_heading.get("exported_as", "")),
        bare_times=tuple(
            text
            for name in ("start", "end")
            if (text := read(name, str)) and _NUMBER.fullmatch(text) and not _time_unit(header, name)
        ),
    )


def _time_unit(header: _Header, column: str) -> str:
    return heading_key(header.cells[header.columns[column]]).removeprefix(column).removeprefix("time")


def _time_s(header: _Header, column: str, text: str) -> float:
    """A time as its heading says it is written. What could be read in two ways is refused."""
    unit = _time_unit(header, column)
    if re.fullmatch(r"[01]?[.,]\d{4,}(e-\d+)?|\d[.,]?\d*e-\d+", text, re.IGNORECASE) and not header.is_export:
        raise UsageError(f"The {column} is {text}. {_DAY_FRACTION}")
    is_whole_number, dotted = text.isdecimal(), re.fullmatch(r"\d+(\.\d+){1,2}|\d+,\d+", text)
    if unit in _CLOCK_UNITS:
        if dotted and re.fullmatch(r"\d+([.,][0-5]\d){1,2}", text):
            return parse_time_s(re.sub("[.,]", ":", text))
        has_dots = any(re.fullmatch(r"[09][.,][09]", shape) for shape in header.time_shapes)
        if dotted or (
            is_whole_number and int(text) and has_dots
        ):  # a spreadsheet drops the zeros of 1.20 and 5.00
            raise UsageError(
                f"The {column} {text!r} could be minutes or seconds. Write it with a colon, as in 1:20."
            )
        # Excel takes 25:30 for hours and minutes, and saves it as 25:30:00.
        has_hours = unit.startswith("h") or any(
            re.fullmatch("[09]:[09]:9.*", shape) for shape in header.time_shapes
        )
        return parse_time_s(text if has_hours else re.sub(r"^(\d+:\d\d):00$", r"\1", text))
    if unit in _UNITS_S and (is_whole_number or dotted):
        if dotted and _UNITS_S[unit] > 1:
            raise UsageError(
                f"The {column} {text!r} could be decimal minutes, or minutes and seconds. Write 1:20."
            )
        return parse_time_s(text) * _UNITS_S[unit]
    return parse_time_s(text)


def _metadata(cells: list[str], header: _Header) -> dict[str, str]:
    metadata: dict[str, str] = {}
    for column, (heading, cell) in enumerate(zip(header.cells, cells, strict=True)):
        is_ours = heading.casefold() in EXPORTED_COLUMNS and header.is_export
        if not is_no_value(cell) and column not in header.columns.values() and not is_ours:
            if header.is_export and is_reserved_heading(heading.removeprefix("metadata ")):
                metadata[heading.removeprefix("metadata ")] = cell
                continue
            unique = heading and header.cells.index(heading) == column
            metadata[heading if unique else f"{heading} (column {column + 1})".strip()] = cell
    return metadata
