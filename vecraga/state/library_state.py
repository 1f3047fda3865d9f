"""A library at one commit, with its logs folded into what holds now. Tables are read when first needed."""

import json
import os
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import cached_property, wraps
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING, Any, Concatenate, NamedTuple, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from vecraga.arguments import PathLike
from vecraga.audio.spans import Span
from vecraga.errors import VecragaError
from vecraga.raga.names import parse_tradition
from vecraga.runtime.threads import Memo
from vecraga.state.cache import Arrays, cached_arrays, digest
from vecraga.state.labels import Label, in_force
from vecraga.state.records import Features, Item, Placement, Recording, Windows
from vecraga.store.manifest import Manifest, Part, Series, holds_library
from vecraga.store.recovery import current_manifest
from vecraga.store.snapshot import Snapshot
from vecraga.store.tables import (
    ITEM_ARRAYS,
    PLACEMENTS,
    WINDOW_KINDS,
    array_in,
    latest_per,
    vectors_in,
    where_in,
)

if TYPE_CHECKING:
    from vecraga.state.pipeline import Pipeline

_VERSION_COLUMNS = ("heard_by", "embedded_by", "adapter", *(f"{kind}_table" for kind in WINDOW_KINDS))
_CONTOURS_AT_ONCE_S = 50 * 3600


class Location(NamedTuple):
    paths: list[str]
    """Absolute, the best first."""
    tags: dict[str, str]


class LibraryState:
    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot = snapshot
        self.folder = snapshot.folder
        self.memo = Memo()

    def latest(self) -> LibraryState:
        """The library as it is now: this same state, unless there has been a commit since."""
        manifest = current_manifest(require_library(self.folder))
        return self if manifest == self.snapshot.manifest else LibraryState(Snapshot(self.folder, manifest))

    @classmethod
    def empty(cls, folder: Path) -> Self:
        return cls(Snapshot(folder, Manifest()))

    @cached_property
    def settings(self) -> dict[str, Any]:
        return {row["name"]: json.loads(row["value"]) for row in self.snapshot.log("settings").to_pylist()}

    @cached_property
    def pipeline(self) -> Pipeline:
        # Imported here, so that `info` and `history` do not load the models.
        from vecraga.raga.embedding import OwnModel
        from vecraga.state.pipeline import Pipeline
        from vecraga.voice.model import EARLIER

        own = self.settings.get("raga_model")
        model = OwnModel.of(own["kind"], self.model_arrays(own["rows"]), own["fitted_on"]) if own else None
        is_earlier = not self.settings.get("voices_refreshed") and any(
            EARLIER.version in versions for versions in self.analysed["heard_by"].unique().to_pylist()
        )
        return Pipeline(self.settings.get("voice_recipe", "default"), model, is_earlier)

    def model_arrays(self, rows: Sequence[int]) -> Arrays:
        """The arrays that a setting points at, by their start and stop rows."""
        return {row["name"]: array_in(row) for row in self.snapshot.take("models", range(*rows)).to_pylist()}

    # Recordings

    @cached_property
    def logged_recordings(self) -> pa.Table:
        """The latest row for each recording that was ever analysed."""
        return latest_per(self.snapshot.log("recordings"), "recording")

    @cached_property
    def analysed(self) -> pa.Table:
        """Those whose analysis is intact. It outlives `remove`, as labels do."""
        return without_lost(self.logged_recordings, self.snapshot.manifest.holes())

    @cached_property
    def present(self) -> pa.Table:
        """The recordings in the library: those that some path leads to."""
        return where_in(self.analysed, "recording", self.files["recording"])

    def recordings(self, ids: Collection[str] | None = None) -> dict[str, Recording]:
        """Those of `ids` that are in the library, or all."""
        return recordings_in(self.present, ids)

    def sample(self, count: int) -> pa.Table:
        """Rows of `present`. Ids are hashes, so the first are a fair sample, and one that seldom changes."""
        return self.present.take(pc.bottom_k_unstable(self.present, count, ["recording"]))

    @cached_property
    def present_ids(self) -> frozenset[str]:
        return frozenset(self.present["recording"].to_pylist())

    @cached_property
    def outdated(self) -> dict[str, Recording]:
        """The recordings that other models than the library's have analysed or embedded."""
        return recordings_in(where_versions(self.present, lambda each: not self.pipeline.is_current(each)))

    @cached_property
    def copy_log(self) -> pa.Table:
        """Each recording that has been compared with the earlier ones, and the original that it is a copy of."""
        return self.snapshot.log("copies")

    @cached_property
    def originals(self) -> dict[str, str]:
        """For each recording that is another encoding of an earlier one, the id of that one."""
        linked = self.copy_log.filter(self.copy_log["original"].is_valid())
        return dict(zip(linked["recording"].to_pylist(), linked["original"].to_pylist(), strict=True))

    @cached_property
    def first_originals(self) -> dict[str, str]:
        """For each recording that has other encodings, the id of the earliest. A copy may be a copy's."""
        firsts = {id_: id_ for id_ in [*self.originals.values(), *self.originals]}
        for id_ in firsts:
            while firsts[id_] in self.originals:
                firsts[id_] = self.originals[firsts[id_]]
        return firsts

    def features(self, recording: Recording) -> Features:
        rows = self.snapshot.take(*recording.placements["heard"]).to_pylist()
        arrays, versions = (
            {row["name"]: array_in(row) for row in rows},
            {row["name"]: row["extractor"] for row in rows},
        )
        return Features(recording.duration_s, arrays, versions, recording.damage)

    def contours(self, recordings: Iterable[Recording]) -> Iterator[np.ndarray]:
        """Only the contour of each, which is quicker than all of its features."""
        for batch in batched_by_length(recordings, _CONTOURS_AT_ONCE_S):
            rows = [recording.placements["heard"].rows.start for recording in batch]
            stored = self.snapshot.take("heard", rows, ["dtype", "shape", "values"])
            yield from map(array_in, stored.to_pylist())

    def items(self, recordings: Iterable[Recording]) -> dict[str, list[Item]]:
        placed = {recording.id: recording.placements["items"].rows for recording in recordings}
        table = self.item_rows([row for rows in placed.values() for row in rows])
        rows = table.drop_columns(list(ITEM_ARRAYS)).to_pylist()
        for name in ITEM_ARRAYS:
            for row, array in zip(rows, _optional_vectors(table[name]), strict=True):
                row[name] = array
        items = (Item(Span(row.pop("start_s"), row.pop("end_s")), **row) for row in rows)
        return {recording: [next(items) for _ in rows] for recording, rows in placed.items()}

    def item_rows(self, rows: Sequence[int] | np.ndarray) -> pa.Table:
        """As stored, but without evidence of another width than the svara model's."""
        from vecraga.raga.evidence import DIM

        table = self.snapshot.take("items", rows)
        for name in ("evidence", "runner_up_evidence"):
            current = pc.if_else(pc.equal(pc.list_value_length(table[name]), DIM), table[name], None)
            table = table.set_column(table.column_names.index(name), name, current)
        return table

    def windows(self, recordings: Iterable[Recording], kind: str) -> dict[str, Windows]:
        """The stored windows of this kind, for those recordings whose vectors are from the library's model."""
        pipeline = self.pipeline
        placed = {
            each.id: each.placements[kind].rows for each in recordings if pipeline.is_comparable(each, kind)
        }
        stored = self.snapshot.take(pipeline.tables[kind], [row for rows in placed.values() for row in rows])
        spans = np.column_stack([stored["start_s"].to_numpy(), stored["end_s"].to_numpy()])
        vectors = vectors_in(stored["vector"])
        stops = np.cumsum([len(rows) for rows in placed.values()])
        return {
            recording: Windows(spans[stop - len(rows) : stop], vectors[stop - len(rows) : stop])
            for (recording, rows), stop in zip(placed.items(), stops, strict=True)
        }

    # Labels

    @cached_property
    def label_log(self) -> pa.Table:
        return self.snapshot.log("labels")

    def labels(self, ids: Collection[str] | None = None, kind: str | None = None) -> dict[str, list[Label]]:
        """The labels in force, by recording. Without `ids`, those of all recordings in the library."""
        return in_force(self.logged_labels(ids, kind))

    def all_labels(self, kind: str | None = None) -> list[Label]:
        """The labels in force, with the most recently labelled recordings last."""
        return [label for labels in self.labels(kind=kind).values() for label in labels]

    def logged_labels(
        self, ids: Collection[str] | pa.ChunkedArray | None = None, kind: str | None = None
    ) -> list[Label]:
        """Oldest first, including those that others have since covered."""
        log = where_in(self.label_log, "kind", [kind]) if kind else self.label_log
        log = where_in(log, "recording", self.present["recording"] if ids is None else ids)
        return [Label.from_row(row) for row in log.to_pylist()]

    def traditions(self, ids: Collection[str] | None = None) -> dict[str, str]:
        """The tradition of each recording that is labelled with one."""
        return {id_: labels[0].values[0] for id_, labels in self.labels(ids, "tradition").items()}

    def assumed_tradition(self, asked: str | None = None) -> str | None:
        """The tradition asked for, else the library's. None stands for both, which "any" asks for."""
        if asked is None:
            return self.settings.get("tradition")
        return None if asked.strip().lower() == "any" else parse_tradition(asked)

    # Files

    @cached_property
    def files(self) -> pa.Table:
        """The latest row for each path: its recording, why it was skipped, or neither if it was removed."""
        return latest_per(self.file_log, "path")

    @cached_property
    def file_log(self) -> pa.Table:
        return self.snapshot.log("files")

    @cached_property
    def removed(self) -> pa.Table:
        """For each path that `remove` took out, the row that it had before."""
        paths = self.files.filter(self.files["size_bytes"].is_null())["path"]
        rows = where_in(self.file_log, "path", paths)
        return latest_per(rows.filter(rows["recording"].is_valid()), "path")

    def file_rows(self, paths: Iterable[Path]) -> dict[Path, dict]:
        wanted = {os.fsencode(path): path for path in paths}
        return {wanted[row["path"]]: row for row in where_in(self.files, "path", wanted).to_pylist()}

    def file_row(self, path: Path) -> dict | None:
        """For asking one at a time: a sheet asks for every row."""
        position = self._file_positions.get(os.fsencode(path))
        return None if position is None else self.files.slice(position, 1).to_pylist()[0]

    @cached_property
    def _file_positions(self) -> dict[bytes, int]:
        return {path: position for position, path in enumerate(self.files["path"].to_numpy())}

    def files_of(self, ids: Collection[str] | None = None) -> pa.Table:
        return where_in(self.files, "recording", self.present["recording"] if ids is None else ids)

    def locations(self, ids: Collection[str] | None = None) -> dict[str, Location]:
        return {
            id_: Location(list(rows), json.loads(next(iter(rows.values()))["tags"]))
            for id_, rows in self._rows_by_path(ids).items()
        }

    def paths(self, ids: Collection[str] | None = None) -> dict[str, str]:
        """The best path of each recording."""
        return {id_: next(iter(rows)) for id_, rows in self._rows_by_path(ids).items()}

    def last_paths(self, ids: Collection[str]) -> dict[str, str]:
        """The same, also for recordings that no path leads to any more."""
        rows = where_in(self.file_log, "recording", ids).to_pylist()
        return {row["recording"]: self.current_path(row) for row in rows} | self.paths(ids)

    def _rows_by_path(self, ids: Collection[str] | None) -> dict[str, dict[str, dict]]:
        """For each recording, its `files` rows by their current paths, the best first."""
        found: dict[str, dict[str, dict]] = defaultdict(dict)
        for row in self.files_of(ids).select(["recording", "path", "tags", "library_folder"]).to_pylist():
            found[row["recording"]][self.current_path(row)] = row
        for id_, rows in found.items():
            if len(rows) > 1:
                # A path that is gone stays on record, as its drive may only be unplugged.
                found[id_] = {path: rows[path] for path in [*filter(os.path.exists, rows)] or [*rows][-1:]}
        return found

    def current_path(self, row: dict) -> str:
        """Where the file of a `files` row is now, if the library has moved together with its music."""
        path, then = os.fsdecode(row["path"]), os.fsdecode(row["library_folder"])
        if then == str(self.folder) or Path(path).anchor != Path(then).anchor or Path(path).exists():
            return path
        moved = os.path.normpath(self.folder / os.path.relpath(path, then))
        return moved if Path(moved).exists() else path

    def cached(self, name: str, compute: Callable[[], Arrays], *, source: object = None) -> Arrays:
        """Something derived from this state, such as a fitted classifier. Any commit outdates it.

        For a result that outlasts commits, `source` identifies all that it depends on.
        """
        return self.memo.get(
            name, lambda: cached_arrays(name, source or self.snapshot.manifest.digest(), compute)
        )

    def forget(self) -> None:
        """Free the memory of all that was derived."""
        self.memo = Memo()
        pa.default_memory_pool().release_unused()

    def version_of(self, *logs: str) -> str:
        """For a `source`: it changes whenever what these logs hold may have."""
        parts = [self.snapshot.manifest.parts.get(Series(log)) for log in logs]
        return digest(parts, [self.snapshot.undone_in(log) for log in logs], self.snapshot.manifest.holes())


def once_per_state[**P, T](
    function: Callable[Concatenate[LibraryState, P], T],
) -> Callable[Concatenate[LibraryState, P], T]:
    """Like `functools.cache`, in the state's own `memo`."""

    @wraps(function)
    def remembered(state: LibraryState, /, *args: P.args, **options: P.kwargs) -> T:
        return state.memo.get((function, args, *options.items()), lambda: function(state, *args, **options))

    return remembered


def require_library(folder: Path) -> Path:
    if not holds_library(folder):
        raise VecragaError(f"There is no library at {folder}. `vecraga ingest FOLDER` starts one.")
    return folder


def absolute(path: PathLike) -> Path:
    return Path(os.path.realpath(Path(path).expanduser()))


def is_unchanged(file_row: dict, status: os.stat_result) -> bool:
    return (file_row["size_bytes"], file_row["modified_ns"]) == (status.st_size, status.st_mtime_ns)


def batched_by_length(recordings: Iterable[Recording], batch_s: float) -> Iterator[list[Recording]]:
    batch, total_s = [], 0.0
    for recording in recordings:
        batch.append(recording)
        if (total_s := total_s + recording.duration_s) >= batch_s:
            yield batch
            batch, total_s = [], 0.0
    if batch:
        yield batch


def recordings_in(table: pa.Table, ids: Collection[str] | None = None) -> dict[str, Recording]:
    rows = (table if ids is None else where_in(table, "recording", ids)).to_pylist()
    return {row["recording"]: _recording(row) for row in rows}


def where_versions(recordings: pa.Table, is_wanted: Callable[[Recording], bool]) -> pa.Table:
    """The rows that pass a test of their versions. The test runs once for each distinct set of versions."""
    versions = pc.binary_join_element_wise(
        *recordings.select(_VERSION_COLUMNS).columns, "|", null_handling="replace"
    )
    distinct = versions.unique()
    examples = map(_recording, recordings.take(pc.index_in(distinct, versions)).to_pylist())
    return recordings.filter(
        pc.is_in(versions, distinct.filter(pa.array(map(is_wanted, examples), pa.bool_())))
    )


def without_lost(recordings: pa.Table, holes: list[tuple[str, Part]]) -> pa.Table:
    """The rows of the `recordings` log that point at nothing lost to damage."""
    for (table, hole), name in product(holes, PLACEMENTS):
        starts, stops = recordings[f"{name}_start"], recordings[f"{name}_stop"]
        overlaps = pc.and_(pc.less(starts, hole.stop), pc.greater(stops, hole.start))
        is_lost = pc.and_(pc.equal(recordings[f"{name}_table"], table), overlaps)
        recordings = recordings.filter(pc.invert(is_lost.fill_null(False)))
    return recordings


def _recording(row: dict) -> Recording:
    placements = {
        name: Placement(row[f"{name}_table"], range(row[f"{name}_start"], row[f"{name}_stop"]))
        for name in PLACEMENTS
        if row[f"{name}_table"]
    }
    identity = (row["recording"], row["duration_s"], row["damage"], row["heard_by"])
    return Recording(*identity, placements, row["embedded_by"], row["adapter"], row["operation"])


def _optional_vectors(column: pa.ChunkedArray) -> list[np.ndarray | None]:
    return [None if array is None else array.astype(np.float32) for array in column.to_numpy()]
