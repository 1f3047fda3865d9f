"""The catalogue as a sheet, as JSON Lines and as Parquet."""

import csv
import io
import json
import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import asdict
from functools import cache
from typing import Any

import numpy as np
import pyarrow as pa

from vecraga.library.browse.listing import Entry, ListedItem, ShownLabel
from vecraga.library.core.contents import Contents
from vecraga.library.core.label_log import DIRECT, RANKS
from vecraga.library.export.export_files import printable
from vecraga.library.labels.sheet_cells import guard_cell
from vecraga.library.labels.sheets import EXPORTED_COLUMNS, is_reserved_heading
from vecraga.library.search.naming import voice_of
from vecraga.networks.vectors import unit
from vecraga.raga.names import OWN_PREFIX, AmbiguousRaga, display_name, resolve
from vecraga.store.parquet import parquet_bytes

_LABEL_COLUMNS = ("path", "start", "end", "raga", "tradition", "singer", "tonic", "content")
_RECORDINGS_AT_ONCE = 2000


def is_direct(label: ShownLabel) -> bool:
    return RANKS[label.source] == DIRECT


def label_text(label: ShownLabel) -> str:
    return raga_text(label.key) if label.key else label.value


@cache
def raga_text(key: str) -> str:
    """The raga's name, with its tradition where the name alone would not read back as that raga."""
    name = display_name(key)
    try:
        if key.startswith(OWN_PREFIX) or ((found := resolve(name)) and found.key == key):
            return name
    except AmbiguousRaga:
        pass
    return f"{key.partition('/')[0].title()} {name}"


def written_span(start_s: float, end_s: float, duration_s: float) -> tuple[float, float]:
    """To a hundredth of a second. An end at the recording's own is rounded up, so that it reads back as that."""
    is_last = end_s >= duration_s - 1e-6
    return round(start_s, 2), math.ceil(duration_s * 100) / 100 if is_last else round(end_s, 2)


def sheet_bytes(entries: list[Entry]) -> bytes:
    """A row for each item, and for each other span that a person has labelled."""
    headings = {name: None for entry in entries for name in entry.metadata}
    metadata = {name: f"metadata {name}" if is_reserved_heading(name) else name for name in headings}
    columns = [*_LABEL_COLUMNS, *EXPORTED_COLUMNS, *metadata.values()]
    text = io.StringIO()
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(map(guard_cell, columns))
    for entry in entries:
        for row in _sheet_rows(entry, metadata):
            writer.writerow(_cell(row.get(column)) for column in columns)
    # Excel takes a file without the byte-order mark for the system's old code page.
    return printable(text.getvalue()).encode("utf-8-sig")


def _cell(value: Any) -> str | float:
    return round(value, 3) if isinstance(value, float) else guard_cell(value or "")


def _sheet_rows(entry: Entry, metadata: dict[str, str]) -> Iterator[dict[str, Any]]:
    rows: dict[tuple[float, float], dict[str, Any]] = defaultdict(dict)
    for item in entry.items:
        row = rows[written_span(item.start_s, item.end_s, entry.duration_s)]
        row |= _predicted(item)
        for label in (item.raga, item.singer):
            if label and not is_direct(label):
                row |= {f"indirect_{label.kind}": label_text(label), f"{label.kind}_source": label.source}
    for label in filter(is_direct, entry.labels):
        rows[written_span(label.start_s, label.end_s, entry.duration_s)][label.kind] = label_text(label)
    for name, text in entry.metadata.items():
        rows[written_span(0.0, entry.duration_s, entry.duration_s)][metadata[name]] = text
    shared = {"path": entry.path, "recording_id": f"recording:{entry.recording}"}
    shared |= {f"tag_{name}": text for name, text in entry.tags.items()}
    # A later row covers an earlier one, so a span goes after those around it.
    for start_s, end_s in sorted(rows, key=lambda span: (span[0], -span[1])):
        yield shared | {"start": start_s, "end": end_s} | rows[start_s, end_s]


def _predicted(item: ListedItem) -> dict[str, Any]:
    raga, singer = item.predicted_raga, item.predicted_singer
    return {
        "predicted_raga": raga_text(raga.key) if raga.key else raga.likeliest,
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
        **dict.fromkeys(["tradition", "raga", "raga_source", "singer", "singer_source"], _TEXT),
        **dict.fromkeys(["predicted_raga", "raga_verdict", "predicted_singer", "singer_verdict"], _TEXT),
        **dict.fromkeys(["raga_probability", "singer_probability"], _NUMBER),
        **dict.fromkeys(["predicted_tonic_hz", "tonic_probability"], _NUMBER),
        **dict.fromkeys(["tags", "metadata"], pa.map_(_TEXT, _TEXT)),
        **dict.fromkeys(["raga_vector", "voice_vector"], _VECTOR),
    }
)


def vectors_bytes(contents: Contents, entries: list[Entry]) -> memoryview:
    """Parquet with a row for each item. Its metadata names the models that the vectors are from."""
    models = {f"{kind}_model": contents.recipe.tables[kind] for kind in ("raga", "voice")}
    schema = _PARQUET_SCHEMA.with_metadata(models)
    batches = [entries[at : at + _RECORDINGS_AT_ONCE] for at in range(0, len(entries), _RECORDINGS_AT_ONCE)]
    tables = [pa.Table.from_pylist(list(_vector_rows(contents, batch)), schema) for batch in batches]
    return parquet_bytes(pa.concat_tables([schema.empty_table(), *tables]), read_whole=True)


def _vector_rows(contents: Contents, entries: list[Entry]) -> Iterator[dict[str, Any]]:
    recordings, tables = contents.recordings([entry.recording for entry in entries]), contents.recipe.tables
    items, voices = (
        contents.items(recordings.values()),
        contents.windows(recordings.values(), tables["voice"]),
    )
    for entry in entries:
        id_ = entry.recording
        is_current = recordings[id_].placements["raga"].table == tables["raga"]
        for listed, item in zip(entry.items, items[id_], strict=True):
            sung = voice_of(item, voices[id_]) if id_ in voices else np.zeros((0, 0))
            row = vars(entry) | vars(listed) | _predicted(listed) | {"path": printable(entry.path)}
            for kind, label in (("raga", listed.raga), ("singer", listed.singer)):
                row |= {kind: label and label_text(label), f"{kind}_source": label and label.source}
            yield row | {
                "raga_vector": item.vector if is_current else None,
                "voice_vector": unit(sung.mean(axis=0)) if len(sung) else None,
            }
