"""Audacity's label files: `start<TAB>end<TAB>kind: value`.

What no person said ends in a mark such as `[predicted 81% #3fa9]`. The digits are a checksum of the value, so
reading tells a value that someone has changed from one that was left alone.
"""

import re
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from vecraga.audio.spans import Span
from vecraga.errors import UsageError, VecragaError
from vecraga.formats.exports import written_span
from vecraga.formats.sheets import Sheet, SheetRow, parse_content
from vecraga.formats.spreadsheets import read_text_lines
from vecraga.notation import parse_tonic_hz
from vecraga.raga.names import name_key, parse_tradition, split_singers, unambiguous_name
from vecraga.results import Entry
from vecraga.voice.timeline import CONTENTS, Segment

SUFFIX = ".labels.txt"
_START_BYTES = 200
_LINE = re.compile(r"(\d+(?:[.,]\d+)?)\t(\d+(?:[.,]\d+)?)(?:\t(.*))?")
_RECORDING = re.compile(r"recording:(\w+)")
_SAID = re.compile(r"(raga|singer|tonic|content|tradition)\s*:\s*(.*)", re.IGNORECASE)
_MARKED = re.compile(r"(.*?)\s*\[(?:predicted|self-label|group|tag)[^\[\]#]*#([0-9a-f]{4})\]")
_PART_OF_A_MARK = re.compile(
    r"predicted|self-label|\[(group|tag)\b|#[0-9a-f]{4}\b|\d%|\[[^\]]*$", re.IGNORECASE
)


def _label_line(start_s: float, end_s: float, kind: str, value: str, mark: str | None = None) -> str:
    """`mark` says where a value is from, unless from a person."""
    ending = f" [{mark} #{_checksum(kind, value)}]" if mark else ""
    return f"{start_s:.6f}\t{end_s:.6f}\t{kind}: {value}{ending}\n"


def _recording_line(recording: str) -> str:
    """A label, since Audacity would drop a comment."""
    return f"0.000000\t0.000000\trecording:{recording}\n"


def _checksum(kind: str, value: str) -> str:
    return f"{zlib.crc32(f'{kind} {name_key(value)}'.encode()) & 0xFFFF:04x}"


def holds_audacity_labels(path: Path) -> bool:
    """Whether it is such a file, or a folder with some."""
    if not path.is_file():
        return bool(_files_in(path))
    with path.open("rb") as file:  # UTF-16 has a zero byte beside each digit
        return bool(_LINE.match(file.read(_START_BYTES).decode("ascii", "ignore").replace("\0", "")))


def _files_in(folder: Path) -> list[Path]:
    return sorted(filter(holds_audacity_labels, filter(Path.is_file, folder.glob("*.txt"))))


def read_audacity(path: Path, known_paths: Iterable[str]) -> Sheet:
    """A label file, or those in a folder, as the rows of a sheet: only what a person has said or changed.

    A file that does not name its recording belongs to the one of `known_paths` that it is called after.
    """
    sheet, audio_names = Sheet([], [], is_export=True, lists_all_labels=True), defaultdict(set)
    for known in map(Path, known_paths):
        audio_names[known.stem.casefold()].add(known.name)
    for file in _files_in(path) or [path]:
        stem = re.sub(r"(\.labels)?\.txt$", "", file.name, flags=re.IGNORECASE)
        namesakes = audio_names[stem.casefold()]
        audio = min(namesakes) if len(namesakes) == 1 else stem
        try:
            _read_file(file.name, audio, "".join(read_text_lines(file)), sheet)
        except VecragaError as error:
            sheet.problems.append(str(error))
    return sheet


def _read_file(name: str, audio: str, text: str, sheet: Sheet) -> None:
    named = set(re.findall(r"\trecording:(\w+)", text))
    if len(named) > 1:
        sheet.problems.append(f"{name} holds the labels of several recordings. Export each track by itself.")
        return
    blank = SheetRow(0, "" if named else audio, None, None, (), None, None, None, None, {})
    blank = replace(blank, recording=next(iter(named), None), file=name)
    rows = []
    for number, line in enumerate(text.splitlines(), start=1):
        try:
            # A line that starts with a backslash holds the frequencies of the label before it.
            if (
                line.strip()
                and not line.startswith("\\")
                and (row := _row(replace(blank, line=number), line))
            ):
                rows.append(row)
        except UsageError as error:
            sheet.problems.append(f"{name}, line {number}: {error}")
    sheet.rows.extend(sorted(rows, key=lambda row: (row.start_s or 0) - (row.end_s or 0)))


def _row(blank: SheetRow, line: str) -> SheetRow | None:
    if not (found := _LINE.fullmatch(line)):
        raise UsageError("It is not a start, an end and a label, with tabs between them.")
    text = (found[3] or "").strip()
    if not text or _RECORDING.fullmatch(text):
        return None
    if not (said := _SAID.fullmatch(f"content: {text}" if text.lower() in CONTENTS else text)):
        raise UsageError(
            f"{text!r} does not say what it is. Start it with raga:, singer:, tonic: or content:."
        )
    kind, value = said[1].lower(), said[2]
    if marked := _MARKED.fullmatch(value):
        value = marked[1]
        if marked[2] == _checksum(kind, value):
            return None
    if _PART_OF_A_MARK.search(value):
        raise UsageError(f"{text!r} has part of a mark left. Take all of it away to confirm the label.")
    start_s, end_s = (float(time.replace(",", ".")) for time in (found[1], found[2]))
    if end_s <= start_s:
        raise UsageError(f"{text!r} marks a point. Drag it out over the part that it is about.")
    if kind == "singer" and not split_singers(value):
        raise UsageError("The singer's name is empty.")
    return replace(
        blank,
        start_s=start_s,
        end_s=end_s,
        raga=value if kind == "raga" else None,
        singers=split_singers(value) if kind == "singer" else (),
        tonic_hz=parse_tonic_hz(value) if kind == "tonic" else None,
        content=parse_content(value) if kind == "content" else None,
        tradition=parse_tradition(value) if kind == "tradition" else None,
    )


def audacity_bytes(entry: Entry, parts: list[Segment]) -> bytes:
    lines = [
        _label_line(*written_span(*span, entry.duration_s), kind, value, mark)
        for span, kind, value, mark in sorted(_audacity_labels(entry, parts), key=lambda each: each[0])
    ]
    return "".join([_recording_line(entry.recording), *lines]).encode()


def _audacity_labels(entry: Entry, parts: list[Segment]) -> Iterator[tuple[Span, str, str, str | None]]:
    labelled = defaultdict(list)
    for label in entry.labels:
        span, source = (
            Span(label.start_s, label.end_s),
            {"round": "self-label"}.get(label.source, label.source),
        )
        labelled[label.kind].append(span)
        yield span, label.kind, label.importable_text, None if label.is_truth else source
    for part in parts:
        # A label on the whole recording leaves its interludes to be found.
        if not any(abs(span.duration_s - span.overlap_s(part.span)) < 1 for span in labelled["content"]):
            yield part.span, "content", part.content, "predicted"
    for item in entry.items:
        span, raga, singer = Span(item.start_s, item.end_s), item.predicted_raga, item.predicted_singer
        if raga.key and raga.name and not item.raga:
            yield span, "raga", unambiguous_name(raga.key), f"predicted {raga.probability:.0%}"
        if singer.name and not item.singer:
            yield span, "singer", singer.name, f"predicted {singer.probability:.0%}"
        if item.tonic_hz and not any(
            each.overlap_s(span) > span.duration_s / 2 for each in labelled["tonic"]
        ):
            yield span, "tonic", f"{item.tonic_hz:.1f}", f"predicted {item.tonic_probability:.0%}"
