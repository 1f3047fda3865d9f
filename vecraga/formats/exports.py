"""The catalogue as a table: a sheet, JSON Lines or Parquet."""

import csv
import io
import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np
import pyarrow as pa

from vecraga.audio.spans import Span
from vecraga.formats.export_marks import AUTOMATIC_CUTS, GIVEN_CUTS, ExportMark
from vecraga.formats.sheets import EXPORTED_COLUMNS, is_reserved_heading
from vecraga.formats.spreadsheets import guard_cell
from vecraga.json_lines import json_line
from vecraga.label_rules import ITEM, METADATA, USUAL_FIELDS, title_in
from vecraga.raga.names import unambiguous_name
from vecraga.results import Entry, ListedItem
from vecraga.text import printable

_LABEL_COLUMNS = ("path", "start", "end", "raga", "tradition", "singer", "tonic", "content")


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
                    f"indirect_{label.kind}": label.importable_text,
                    f"{label.kind}_source": label.source,
                }
        for label, kind, column in said:
            if item.has(label):
                is_exact = kind == "content" and label.span.overlap_s(item.span) < item.span.duration_s - 0.1
                span = (
                    item.span if item.is_covered_by(label) and not is_exact else label.span.within(item.span)
                )
                rows[span][column] = texts[span][kind] = label.importable_text
        # A later row covers an earlier one, so a span goes after those around it.
        for span in sorted(rows, key=lambda span: (span.start_s, -span.end_s)):
            start_s, end_s = written_span(*span, entry.duration_s)
            mark = ExportMark.of(Span(start_s, end_s), texts[span])
            yield shared | {"start": start_s, "end": end_s, "exported_as": str(mark)} | rows[span]


def _predicted(item: ListedItem) -> dict[str, Any]:
    raga, singer = item.predicted_raga, item.predicted_singer
    return {
        "predicted_raga": raga.likeliest_key and unambiguous_name(raga.likeliest_key),
        "raga_probability": raga.probability,
        "raga_verdict": raga.verdict,
        "predicted_singer": singer.name or singer.likeliest,
        "singer_probability": singer.probability,
        "singer_verdict": singer.verdict,
        "predicted_tonic_hz": item.tonic_hz,
        "tonic_probability": item.tonic_probability,
    }


def json_lines_bytes(entries: list[Entry]) -> bytes:
    return printable("".join(json_line(entry) + "\n" for entry in entries)).encode()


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
                row |= {kind: label and label.importable_text, f"{kind}_source": label and label.source}
                row[column] = vectors.get((kind, entry.recording, item.start_s))
            rows.append(row)
    return pa.Table.from_pylist(rows, _PARQUET_SCHEMA)
