"""The catalogue as a sheet, JSON Lines, Parquet, Audacity labels and playlists."""

import csv
import io
import json
import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from vecraga.audio.spans import Span
from vecraga.formats import audacity
from vecraga.formats.export_marks import AUTOMATIC_CUTS, GIVEN_CUTS, ExportMark
from vecraga.formats.sheets import EXPORTED_COLUMNS, is_reserved_heading
from vecraga.formats.spreadsheets import guard_cell
from vecraga.raga.names import split_singers, unambiguous_name
from vecraga.results import ITEM, METADATA, USUAL_FIELDS, Entry, ListedItem, ShownLabel, title_in
from vecraga.voice.timeline import Segment

_LABEL_COLUMNS = ("path", "start", "end", "raga", "tradition", "singer", "tonic", "content")


def importable_text(label: ShownLabel) -> str:
    return unambiguous_name(label.key) if label.key else label.value


def written_span(start_s: float, end_s: float, duration_s: float) -> tuple[float, float]:
    """To a hundredth of a second. An end at the recording's own is rounded up, so that it reads back as that."""
    is_last = end_s >= duration_s - 1e-6
    return round(start_s, 2), math.ceil(duration_s * 100) / 100 if is_last else round(end_s, 2)


def sheet_bytes(entries: list[Entry]) -> bytes:
    """A row for each item, and for each part of one that a person has labelled by itself."""
    used = {name: name for entry in entries for name in entry.metadata}
    # The usual fields are there to be filled in, unless the library has another spelling of one.
    taken = {name.casefold() for name in used} | ({"title"} if title_in(used) else set())
    names = sorted(
        [*used, *(name for name in USUAL_FIELDS if name not in taken)],
        key=lambda name: [*USUAL_FIELDS, name.casefold()].index(name.casefold()),
    )
    fields = {name: f"metadata {name}" if is_reserved_heading(name) else name for name in names}
    columns = [*_LABEL_COLUMNS, *fields.values(), *EXPORTED_COLUMNS]
    text = io.StringIO()
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(map(guard_cell, columns))
    for entry in entries:
        for row in _sheet_rows(entry, fields):
            writer.writerow(_cell(row.get(column)) for column in columns)
    # Excel takes a file without the byte-order mark for the system's old code page.
    return printable(text.getvalue()).encode("utf-8-sig")


def _cell(value: Any) -> str | float:
    return round(value, 3) if isinstance(value, float | int) else guard_cell(value or "")


def _sheet_rows(entry: Entry, fields: dict[str, str]) -> Iterator[dict[str, Any]]:
    said = [(label, label.kind, label.kind) for label in entry.labels if label.is_truth]
    said += [(each, METADATA + each.kind, fields[each.kind]) for each in entry.metadata_spans]
    shared = {"path": entry.path, "recording_id": f"recording:{entry.recording}"}
    shared |= {f"tag_{name}": text for name, text in entry.tags.items()}
    for item in entry.items:
        rows: dict[Span, dict[str, Any]] = defaultdict(dict)
        texts: dict[Span, dict[str, str]] = defaultdict(dict)
        rows[item.span] = _predicted(item) | {"item_number": item.number, "matched_by": item.match}
        texts[item.span] = {ITEM: GIVEN_CUTS if item.cut_by else AUTOMATIC_CUTS}
        for label in (item.raga, item.singer):
            if label and not label.is_truth:
                rows[item.span] |= {
                    f"indirect_{label.kind}": importable_text(label),
                    f"{label.kind}_source": label.source,
                }
        for label, kind, column in said:
            if item.has(label):
                is_exact = kind == "content" and label.span.overlap_s(item.span) < item.span.duration_s - 0.1
                span = (
                    item.span if item.is_covered_by(label) and not is_exact else label.span.within(item.span)
                )
                rows[span][column] = texts[span][kind] = importable_text(label)
        # A later row covers an earlier one, so a span goes after those around it.
        for span in sorted(rows, key=lambda span: (span.start_s, -span.end_s)):
            start_s, end_s = written_span(*span, entry.duration_s)
            mark = ExportMark.of(Span(start_s, end_s), texts[span])
            yield shared | {"start": start_s, "end": end_s, "exported_as": str(mark)} | rows[span]


def _predicted(item: ListedItem) -> dict[str, Any]:
    raga, singer = item.predicted_raga, item.predicted_singer
    return {
        "predicted_raga": unambiguous_name(raga.key) if raga.key else raga.likeliest,
        "raga_probability": raga.probability,
        "raga_verdict": raga.verdict,
        "predicted_singer": singer.name or singer.likeliest,
        "singer_probability": singer.probability,
        "singer_verdict": singer.verdict,
        "predicted_tonic_hz": item.tonic_hz,
        "tonic_probability": item.tonic_probability,
    }


def json_lines_bytes(entries: list[Entry]) -> bytes:
    return printable(
        "".join(json.dumps(asdict(entry), ensure_ascii=False) + "\n" for entry in entries)
    ).encode()


_TEXT, _NUMBER, _VECTOR = pa.string(), pa.float64(), pa.list_(pa.float32())
_PARQUET_SCHEMA = pa.schema(
    {
        **dict.fromkeys(["path", "recording"], _TEXT),
        **dict.fromkeys(["start_s", "end_s", "melody_s", "vocal_s"], _NUMBER),
        **dict.fromkeys(
            ["tradition", "raga", "raga_source", "singer", "singer_source", "title", "match"], _TEXT
        ),
        **dict.fromkeys(["predicted_raga", "raga_verdict", "predicted_singer", "singer_verdict"], _TEXT),
        **dict.fromkeys(["raga_probability", "singer_probability"], _NUMBER),
        **dict.fromkeys(["predicted_tonic_hz", "tonic_probability"], _NUMBER),
        **dict.fromkeys(["tags", "metadata"], pa.map_(_TEXT, _TEXT)),
        **dict.fromkeys(["raga_vector", "voice_vector"], _VECTOR),
    }
)


def vectors_table(
    entries: Iterable[Entry], vectors: Mapping[tuple[str, str, float], np.ndarray | None]
) -> pa.Table:
    """A row for each item. `vectors` are by kind of label, recording and the item's start."""
    rows = []
    for entry in entries:
        for item in entry.items:
            row = (
                vars(entry)
                | vars(item)
                | _predicted(item)
                | {"path": printable(entry.path), "metadata": item.fields}
            )
            for kind, label, column in (
                ("raga", item.raga, "raga_vector"),
                ("singer", item.singer, "voice_vector"),
            ):
                row |= {kind: label and importable_text(label), f"{kind}_source": label and label.source}
                row[column] = vectors.get((kind, entry.recording, item.start_s))
            rows.append(row)
    return pa.Table.from_pylist(rows, _PARQUET_SCHEMA)


def audacity_bytes(entry: Entry, parts: list[Segment]) -> bytes:
    lines = [
        audacity.label_line(*written_span(*span, entry.duration_s), kind, value, mark)
        for span, kind, value, mark in sorted(_audacity_labels(entry, parts), key=lambda each: each[0])
    ]
    return "".join([audacity.recording_line(entry.recording), *lines]).encode()


def _audacity_labels(entry: Entry, parts: list[Segment]) -> Iterator[tuple[Span, str, str, str | None]]:
    labelled = defaultdict(list)
    for label in entry.labels:
        span, source = (
            Span(label.start_s, label.end_s),
            {"round": "self-label"}.get(label.source, label.source),
        )
        labelled[label.kind].append(span)
        yield span, label.kind, importable_text(label), None if label.is_truth else source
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


def playlist_files(passages: Iterable[tuple[str, Entry, Span]]) -> dict[str, bytes]:
    """An M3U file for each name."""
    playlists = defaultdict(list)
    for name, entry, span in passages:
        playlists[name].append(_playlist_entry(entry, span))
    names = file_names({name: name for name in sorted(playlists)}, ".m3u8")
    return {names[name]: "".join(["#EXTM3U\n", *lines]).encode() for name, lines in playlists.items()}


def named_passages(
    entries: dict[str, Entry], kind: str, *, guesses: bool
) -> Iterator[tuple[str, Entry, Span]]:
    """Each item by its labels; else by a named prediction or, with `guesses`, by the likeliest name."""
    for entry in entries.values():
        for item in entry.items:
            said = [
                (importable_text(each), each.span.within(item.span))
                for each in entry.labels
                if each.kind == kind and item.has(each)
            ]
            predicted = item.predicted_raga if kind == "raga" else item.predicted_singer
            guess = predicted.likeliest if guesses and predicted.verdict == "not sure" else None
            if (name := predicted.name or guess) and not getattr(item, kind):
                said.append((unambiguous_name(predicted.key) if predicted.key else name, item.span))
            for text, span in sorted(said, key=lambda each: each[1]):
                for name in split_singers(text) if kind == "singer" else [text]:
                    yield name, entry, span


def shown_title(entry: Entry, item: ListedItem) -> str:
    """For a player: the item's title, else its recording's name and, if it is only a part, its number."""
    name = entry.tags.get("title") or Path(entry.path).stem
    return item.title or (name if item.span.duration_s > entry.duration_s - 1 else f"{name} {item.number:02}")


def _playlist_entry(entry: Entry, span: Span) -> str:
    item = max(entry.items, key=lambda item: item.span.overlap_s(span))
    lines = [f"#EXTINF:{round(span.duration_s)},{one_line(shown_title(entry, item))}"]
    if span.duration_s < entry.duration_s - 1:
        lines += [f"#EXTVLCOPT:start-time={span.start_s:.1f}", f"#EXTVLCOPT:stop-time={span.end_s:.1f}"]
    # A line break in a name would start another entry, and VLC reads #, ? and % as parts of a URL.
    is_plain = printable(entry.path).splitlines() == [entry.path] and not re.search("[#?%]", entry.path)
    return "\n".join([*lines, entry.path if is_plain else Path(entry.path).as_uri(), ""])


_UNSAFE = re.compile(r'[\x00-\x1f\x7f<>:"/\\|?*\ud800-\udfff]')
_RESERVED_ON_WINDOWS = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\.|$)", re.IGNORECASE)
_MOST_NAME_BYTES = 160


def file_names(wanted: Mapping[str, str], suffix: str) -> dict[str, str]:
    """For each key, its wanted name made fit for any system. Names that would clash are numbered."""
    names, taken = {}, set()
    clashes: Counter[str] = Counter()
    for key, text in wanted.items():
        stem = _UNSAFE.sub("_", text).encode()[:_MOST_NAME_BYTES].decode(errors="ignore").strip(". ") or "_"
        name = stem = f"_{stem}" if _RESERVED_ON_WINDOWS.match(stem) else stem
        while name.casefold() in taken:
            clashes[stem.casefold()] += 1
            name = f"{stem} ({clashes[stem.casefold()] + 1})"
        taken.add(name.casefold())
        names[key] = name + suffix
    return names


def one_line(text: str) -> str:
    """For a tag, or a format in which a line break would start another command."""
    return " ".join(printable(text).replace("\0", " ").splitlines())


def printable(text: str) -> str:
    """A path that is not valid Unicode, as text that any file can hold."""
    return text.encode(errors="backslashreplace").decode()
