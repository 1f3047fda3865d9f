"""A library at one commit, with its logs folded into what holds now. Tables are read when first needed."""

import json
import os
from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from vecraga.audio.windows import Span
from vecraga.library.core.label_log import Label, in_force
from vecraga.library.core.records import Heard, Item, Placement, Reading, Recording, Windows
from vecraga.store.columns import array_in, latest_per, vectors_in
from vecraga.store.manifest import Part
from vecraga.store.schemas import PLACEMENTS, WINDOW_KINDS
from vecraga.store.snapshot import Snapshot

if TYPE_CHECKING:
    from vecraga.library.core.recipe import Recipe


@dataclass(frozen=True)
class Location:
    paths: list[str]
    """Absolute; the best first."""
    tags: dict[str, str]


class Contents:
    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot = snapshot

    @cached_property
    def settings(self) -> dict[str, Any]:
        return {row["name"]: json.loads(row["value"]) for row in self.snapshot.log("settings").to_pylist()}

    @cached_property
    def recipe(self) -> Recipe:
        from vecraga.library.core.recipe import Recipe
        from vecraga.raga.own_model import OwnModel

        model = None
        if own := self.settings.get("raga_model"):
            rows = self.snapshot.take("models", range(*own["rows"])).to_pylist()
            model = OwnModel.of(own["kind"], {row["name"]: array_in(row) for row in rows}, own["fitted_on"])
        return Recipe(self.settings.get("voice_recipe", "default"), model)

    @cached_property
    def files(self) -> pa.Table:
        """The last word on each path: its recording, why it was skipped, or neither if it was removed."""
        return latest_per(self.snapshot.log("files"), "path")

    @cached_property
    def analysed(self) -> pa.Table:
        """Every recording that was ever heard. Its analysis outlives `remove`, as its labels do."""
        latest = latest_per(self.snapshot.log("recordings"), "recording")
        return without_lost(latest, self.snapshot.manifest.holes())

    @cached_property
    def present(self) -> pa.Table:
        """The recordings in the library: those that some path leads to."""
        return where_in(self.analysed, "recording", self.files["recording"])

    @cached_property
    def label_log(self) -> pa.Table:
        return self.snapshot.log("labels")

    def recordings(self, ids: Collection[str] | None = None) -> dict[str, Recording]:
        """Those of `ids` that are in the library, or all."""
        return recordings_in(self.present, ids)

    def labels(self, ids: Collection[str] | None = None, kind: str | None = None) -> dict[str, list[Label]]:
        """The labels in force, by recording. Without `ids`, those of all recordings in the library."""
        return in_force(self.logged_labels(ids, kind))

    def logged_labels(
        self, ids: Collection[str] | pa.ChunkedArray | None = None, kind: str | None = None
    ) -> list[Label]:
        """Oldest first, with those that others have since covered."""
        log = where_in(self.label_log, "kind", [kind]) if kind else self.label_log
        log = where_in(log, "recording", self.present["recording"] if ids is None else ids)
        return [Label.from_row(row) for row in log.to_pylist()]

    def file_rows(self, paths: Iterable[Path]) -> dict[Path, dict]:
        """The rows of `files` for those of `paths` that it has."""
        wanted = {os.fsencode(path): path for path in paths}
        return {wanted[row["path"]]: row for row in where_in(self.files, "path", wanted).to_pylist()}

    def files_of(self, ids: Collection[str] | None = None) -> pa.Table:
        return where_in(self.files, "recording", self.present["recording"] if ids is None else ids)

    def locations(self, ids: Collection[str] | None = None) -> dict[str, Location]:
        rows = self.files_of(ids)
        by_recording = defaultdict(list)
        for row in rows.select(["recording", "path", "tags", "library_folder"]).to_pylist():
            by_recording[row["recording"]].append(row)
        return {recording: self._location(rows) for recording, rows in by_recording.items()}

    def _location(self, rows: list[dict]) -> Location:
        by_path = {self.current_path(row): row for row in rows}
        paths = list(by_path)
        if len(paths) > 1:
            # A path that is gone stays on record, as its drive may only be unplugged.
            paths = [path for path in paths if os.path.exists(path)] or paths[-1:]  # noqa: PTH110
        return Location(paths, json.loads(by_path[paths[0]]["tags"]))

    def current_path(self, row: dict) -> str:
        """Where the file of a `files` row is now, if the library has moved together with its music."""
        path, then, now = os.fsdecode(row["path"]), os.fsdecode(row["library_folder"]), self.snapshot.folder
        if then == str(now) or Path(path).anchor != Path(then).anchor or Path(path).exists():
            return path
        moved = os.path.normpath(now / os.path.relpath(path, then))
        return moved if Path(moved).exists() else path

    def heard(self, recording: Recording) -> Heard:
        rows = self.snapshot.take(*recording.placements["heard"]).to_pylist()
        arrays = {row["name"]: array_in(row) for row in rows}
        return Heard(
            recording.duration_s, arrays, {row["name"]: row["extractor"] for row in rows}, recording.damage
        )

    def items(self, recordings: Iterable[Recording]) -> dict[str, list[Item]]:
        placed = {recording.id: recording.placements["items"].rows for recording in recordings}
        table = self.snapshot.take("items", [row for rows in placed.values() for row in rows])
        vectors = [_optional_vectors(table[name]) for name in ("vector", "runner_up_vector")]
        rows = table.drop_columns(["vector", "runner_up_vector"]).to_pylist()
        items = (
            Item(Span(row.pop("start_s"), row.pop("end_s")), vector=vector, runner_up_vector=other, **row)
            for row, vector, other in zip(rows, *vectors, strict=True)
        )
        return {recording: [next(items) for _ in rows] for recording, rows in placed.items()}

    def windows(self, recordings: Iterable[Recording], table: str) -> dict[str, Windows]:
        """The stored windows of those recordings that were read with the model of `table`."""
        placed = {r.id: p.rows for r in recordings for p in r.placements.values() if p.table == table}
        stored = self.snapshot.take(table, [row for rows in placed.values() for row in rows])
        spans = np.column_stack([stored["start_s"].to_numpy(), stored["end_s"].to_numpy()])
        vectors = vectors_in(stored["vector"])
        stops = np.cumsum([len(rows) for rows in placed.values()])
        return {
            recording: Windows(spans[stop - len(rows) : stop], vectors[stop - len(rows) : stop])
            for (recording, rows), stop in zip(placed.items(), stops, strict=True)
        }

    def reading(self, recording: Recording) -> Reading:
        tables = {kind: placed.table for kind, placed in recording.placements.items() if kind in WINDOW_KINDS}
        windows = {kind: self.windows([recording], table)[recording.id] for kind, table in tables.items()}
        return Reading(self.items([recording])[recording.id], windows)


def without_lost(recordings: pa.Table, holes: list[tuple[str, Part]]) -> pa.Table:
    """The rows of the `recordings` log that point at nothing lost to damage."""
    for (table, hole), name in product(holes, PLACEMENTS):
        overlaps = pc.and_(
            pc.less(recordings[f"{name}_start"], hole.stop),
            pc.greater(recordings[f"{name}_stop"], hole.start),
        )
        is_lost = pc.and_(pc.equal(recordings[f"{name}_table"], table), overlaps)
        recordings = recordings.filter(pc.invert(is_lost.fill_null(False)))
    return recordings


def recordings_in(table: pa.Table, ids: Collection[str] | None) -> dict[str, Recording]:
    rows = (table if ids is None else where_in(table, "recording", ids)).to_pylist()
    return {row["recording"]: _recording(row) for row in rows}


def _recording(row: dict) -> Recording:
    placements = {
        name: Placement(row[f"{name}_table"], range(row[f"{name}_start"], row[f"{name}_stop"]))
        for name in PLACEMENTS
        if row[f"{name}_table"]
    }
    return Recording(row["recording"], row["duration_s"], row["damage"], row["heard_by"], placements)


def where_in(table: pa.Table, column: str, values: Collection | pa.ChunkedArray) -> pa.Table:
    wanted = values if isinstance(values, pa.ChunkedArray) else pa.array(list(values), table[column].type)
    return table.filter(pc.is_in(table[column], wanted, skip_nulls=True))


def _optional_vectors(column: pa.ChunkedArray) -> list[np.ndarray | None]:
    arrays = column.to_numpy()
    return [None if array is None else array.astype(np.float32) for array in arrays]


def is_unchanged(file_row: dict, status: os.stat_result) -> bool:
    return (file_row["size_bytes"], file_row["modified_ns"]) == (status.st_size, status.st_mtime_ns)
