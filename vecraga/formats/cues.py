"""Cue sheets, and the chapters inside a media file: where each piece starts, and what it is called."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import groupby
from pathlib import Path, PureWindowsPath

from vecraga.audio.files import has_media_suffix
from vecraga.errors import UsageError, VecragaError
from vecraga.formats.sheets import Sheet, SheetRow, is_no_value
from vecraga.formats.spreadsheets import read_text_lines, tidy_cell
from vecraga.raga.names import split_singers
from vecraga.results import Entry, ListedItem
from vecraga.text import one_line, valid_unicode

SUFFIX = ".cue"
_FRAMES_PER_S = 75
_REMARKS = ("composer", "tala", "date", "venue", "genre")
"""The fields that are written as `REM NAME value`. So is the raga."""
_NAMES = {"title": "title", "performer": "singer", "songwriter": "composer"}
_NAMES |= {name: name for name in ("raga", *_REMARKS)}
_COMMAND = re.compile(r"(?:rem\s+(?=(?:raga|" + "|".join(_REMARKS) + r")\s))?(\S+)\s*(.*)", re.IGNORECASE)
_INDEX = re.compile(r"(\d{1,2})\s+(\d{1,5}):([0-5]?\d)(?::(\d\d?))?")
_FILE_TYPE = re.compile(r"\s+(?:wave?|mp3|aiff|flac|binary|motorola)$", re.IGNORECASE)
_NO_TITLE = re.compile(
    r"(?:(?:audio ?)?track|chapter|marker|untitled|unknown (?:title|album|track))?[\s#\d:.]*", re.IGNORECASE
)
_FILE_TYPES = {".mp3": "MP3", ".aif": "AIFF", ".aiff": "AIFF"}


@dataclass
class _Track:
    line: int
    said: dict[str, str] = field(default_factory=dict)
    file: str | None = None
    start_s: float | None = None


def is_cue(path: Path) -> bool:
    return path.suffix.lower() == SUFFIX


def cues_beside(audio: Path) -> list[Path]:
    """`NAME.cue` and `NAME.flac.cue`, for `NAME.flac`."""
    names = (name + suffix for name in (audio.stem, audio.name) for suffix in (SUFFIX, SUFFIX.upper()))
    return [path for path in map(audio.with_name, names) if path.is_file()][:1]


def read_cue(path: Path, audio: Path | None = None) -> Sheet:
    """A row for each track, with the path of `audio` if that is given. Any fault refuses the whole sheet."""
    disc, tracks = _parse(path.name, read_text_lines(path))
    files = {track.file for track in tracks}
    if audio and len(files) > 1:
        raise UsageError(f"{path} is about several files, so it cannot be given to one.")
    rows = []
    for name, own in groupby(tracks, lambda track: track.file):
        where = str(audio or _audio_named(path, name or "", is_only=len(files) == 1))
        rows += _rows(path.name, where, disc, list(own))
    return Sheet(rows, [], source="cue")


def read_cues(paths: Iterable[Path]) -> Sheet:
    """A faulty one is reported, and the rest are read."""
    sheet = Sheet([], [], source="cue")
    for path in paths:
        try:
            sheet.rows.extend(read_cue(path).rows)
        except VecragaError as error:
            sheet.problems.append(str(error))
    return sheet


def read_chapters(path: Path) -> Sheet:
    """A row for each chapter, or each track of a cue sheet in the tags. A single chapter says nothing."""
    from vecraga.audio.decode import open_audio

    with open_audio(path) as (container, stream):
        tags = {name.lower(): text for name, text in (stream.metadata | container.metadata).items()}
        chapters = container.chapters()
    if "cuesheet" in tags:
        disc, tracks = _parse(path.name, tags["cuesheet"].splitlines())
    else:
        titles = {
            float(each["start"] * (each["time_base"] or 0)): each["metadata"].get("title", "")
            for each in chapters
        }
        disc, tracks = (
            {},
            [
                _Track(number, _said("title", titles[start_s]), start_s=max(start_s, 0.0))
                for number, start_s in enumerate(sorted(titles), start=1)
            ],
        )
    return Sheet(_rows(path.name, str(path), disc, tracks) if tracks[1:] else [], [], source="chapter")


def _parse(name: str, lines: Iterable[str]) -> tuple[dict[str, str], list[_Track]]:
    """What is said of the whole disc, and its tracks."""
    disc, tracks, file = dict[str, str](), list[_Track](), None
    for number, line in enumerate(lines, start=1):
        if not (found := _COMMAND.fullmatch(tidy_cell(line))):
            continue
        command, rest = found[1].lower(), found[2]
        if command == "file":
            file = _unquoted(re.sub(r'(?<=")\s+\w+$', "", _FILE_TYPE.sub("", rest)))
        elif command == "track":
            tracks.append(_Track(number))
        elif command == "index":
            index = _INDEX.fullmatch(rest)
            if not index or not tracks or (int(index[1]) == 1 and tracks[-1].start_s is not None):
                raise VecragaError(
                    f"{name}, line {number}: each TRACK needs one start in minutes, seconds and frames, "
                    "such as INDEX 01 12:30:00."
                )
            if int(index[1]) == 1:
                tracks[-1].file = file
                tracks[-1].start_s = 60 * int(index[2]) + int(index[3]) + int(index[4] or 0) / _FRAMES_PER_S
        elif command in _NAMES:
            (tracks[-1].said if tracks else disc).update(_said(_NAMES[command], _unquoted(rest)))
    if not tracks:
        raise VecragaError(f"{name} is not a cue sheet: it has no TRACK.")
    if lacking := next((track for track in tracks if track.start_s is None), None):
        raise VecragaError(f"{name}, line {lacking.line}: this TRACK has no INDEX 01, which gives its start.")
    return {"album" if key == "title" else key: text for key, text in disc.items()}, tracks


def _unquoted(text: str) -> str:
    return text[1:-1] if re.fullmatch('["“].*["”]', text) else text


def _said(name: str, text: str) -> dict[str, str]:
    text = " ".join(valid_unicode(tidy_cell(text)).split())
    return {} if is_no_value(text) or (name == "title" and _NO_TITLE.fullmatch(text)) else {name: text}


def _rows(name: str, audio: str, disc: dict[str, str], tracks: list[_Track]) -> list[SheetRow]:
    """For one file: a row for all of it, and one for each track, which lasts until the next."""

    def row(line: int, said: dict[str, str]) -> SheetRow:
        fields = dict(said)
        raga, singers = fields.pop("raga", None), split_singers(fields.pop("singer", ""))
        return SheetRow(line, audio, raga, None, singers, None, None, None, None, fields, file=name)

    rows = [row(1, disc)] if disc and tracks[1:] else []
    for track, end_s in zip(tracks, [*(each.start_s for each in tracks[1:]), None], strict=True):
        if end_s is not None and end_s <= (track.start_s or 0):
            raise VecragaError(f"{name}, line {track.line}: the next TRACK does not start after this one.")
        own = {key: text for key, text in track.said.items() if text != disc.get(key)}
        said = own if tracks[1:] else disc | own
        rows.append(replace(row(track.line, said), start_s=track.start_s, end_s=end_s, is_item=True))
    return rows


def _audio_named(cue: Path, name: str, *, is_only: bool) -> Path | str:
    """A cue sheet often names the WAV file that it was made from, which has since been converted or renamed."""
    folder, named = cue.absolute().parent, PureWindowsPath(name)
    if name and (path := folder / name.replace("\\", "/")).is_file():
        return path
    beside = _media_by_name(folder, folder.stat().st_mtime_ns)
    for stem in (named.name, named.stem, cue.stem) if is_only else (named.name, named.stem):
        if len(found := beside.get(stem.casefold(), [])) == 1:
            return found[0]
    return name or cue.stem


@lru_cache(maxsize=1)
def _media_by_name(folder: Path, modified_ns: int) -> dict[str, list[Path]]:
    """With and without its suffix. A folder may hold thousands of cue sheets, which should not each list it."""
    found = defaultdict(list)
    for path in filter(has_media_suffix, folder.iterdir()):
        for name in (path.name, path.stem):
            found[name.casefold()].append(path)
    return found


def cue_bytes(entry: Entry, folder: Path) -> bytes:
    """The cue sheet of a recording, to be saved in `folder`. A prediction is a remark that is never read back."""
    audio = Path(entry.path)
    name = os.path.relpath(audio, folder) if audio.anchor == folder.anchor else audio
    # What is said of the disc is read back as a person's label on all of it.
    singer = _common(
        each.singer.value if each.singer and each.singer.is_truth else None for each in entry.items
    )
    album = _common(each.field_text("album") for each in entry.items)
    lines = [_line("PERFORMER", singer), _line("TITLE", album or entry.tags.get("album"))]
    lines.append(f'FILE "{one_line(str(name))}" {_FILE_TYPES.get(audio.suffix.lower(), "WAVE")}')
    for item in entry.items:
        lines += [f"  TRACK {item.number:02} AUDIO", *(line and f"    {line}" for line in _track_lines(item))]
    # Players take a file without the byte-order mark for the system's old code page.
    text = "".join(f"{line}\r\n" for line in lines if line)
    return text.encode("ascii" if text.isascii() else "utf-8-sig")


def _common(texts: Iterable[str | None]) -> str | None:
    distinct = set(texts)
    return distinct.pop() if len(distinct) == 1 else None


def _track_lines(item: ListedItem) -> list[str]:
    raga, singer = (label if label and label.is_truth else None for label in (item.raga, item.singer))
    seconds, frames = divmod(round(item.start_s * _FRAMES_PER_S), _FRAMES_PER_S)
    return [
        _line("TITLE", item.title or f"Track {item.number:02}"),
        _line("PERFORMER", singer.value) if singer else _line("REM PREDICTED_SINGER", item.name_of("singer")),
        _line("REM RAGA", raga.importable_text)
        if raga
        else _line("REM PREDICTED_RAGA", item.name_of("raga")),
        *(_line(f"REM {name.upper()}", item.field_text(name)) for name in _REMARKS),
        f"INDEX 01 {seconds // 60:02}:{seconds % 60:02}:{frames:02}",
    ]


def _line(command: str, text: str | None) -> str:
    return f'{command} "{cue_text(text)}"' if text else ""


def cue_text(text: str) -> str:
    """The format has no way to write a double quote."""
    return one_line(text).replace('"', "'")
