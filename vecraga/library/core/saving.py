"""Turning analyses, labels and settings into the rows of a commit."""

import json
from collections.abc import Iterable
from typing import Any

import pyarrow as pa

from vecraga.audio.scanning import FoundFile
from vecraga.library.core.label_log import Label
from vecraga.library.core.operations import Change
from vecraga.library.core.recipe import Recipe
from vecraga.library.core.records import PITCH_TRACK, Heard, Placement, Reading, Recording, Windows
from vecraga.store.columns import array_rows, vector_column


def save_heard(change: Change, recording_id: str, heard: Heard, recipe: Recipe) -> Recording:
    """Follow with `save_reading`, which puts the recording on record."""
    rows = change.commit.append("heard", array_rows(recording_id, heard.arrays, heard.extractors))
    heard_by = recipe.heard_by if heard.has_audio else PITCH_TRACK
    return Recording(
        recording_id, heard.duration_s, heard.damage, heard_by, {"heard": Placement("heard", rows)}
    )


def save_reading(change: Change, recording: Recording, reading: Reading, recipe: Recipe) -> None:
    """Replaces any earlier reading, until this operation is undone."""
    items = [
        vars(item)
        | item.span._asdict()
        | {
            name: v.astype("float16")
            for name in ("vector", "runner_up_vector")
            if (v := getattr(item, name)) is not None
        }
        for item in reading.items
    ]
    placements = {
        "heard": recording.placements["heard"],
        "items": Placement("items", change.commit.append("items", items)),
    }
    for kind, table in recipe.tables.items():
        placements[kind] = Placement(table, change.commit.append(table, window_rows(reading.windows[kind])))
    row = {name: getattr(recording, name) for name in ("duration_s", "damage", "heard_by")}
    for name, (table, rows) in placements.items():
        row |= {f"{name}_table": table, f"{name}_start": rows.start, f"{name}_stop": rows.stop}
    change.log("recordings", [row | {"recording": recording.id}])


def window_rows(windows: Windows) -> pa.Table:
    starts_s, ends_s = windows.spans.T
    return pa.table({"start_s": starts_s, "end_s": ends_s, "vector": vector_column(windows.vectors)})


def save_file(
    change: Change,
    file: FoundFile,
    *,
    recording: str | None,
    tags: dict[str, str] | None,
    skipped_because: str | None,
) -> None:
    row = {
        "path": bytes(file.path),
        "size_bytes": file.stat.st_size,
        "modified_ns": file.stat.st_mtime_ns,
        "recording": recording,
        "skipped_because": skipped_because,
        "tags": json.dumps(tags or {}),
        "library_folder": bytes(change.before.snapshot.folder),
    }
    change.log("files", [row])


def save_labels(change: Change, labels: Iterable[Label]) -> None:
    """Only logs them. `relabelling.apply_labels` also updates what depends on them."""
    change.log("labels", [vars(label) for label in labels])


def save_setting(change: Change, name: str, value: Any) -> None:
    change.log("settings", [{"name": name, "value": json.dumps(value)}])
