"""Changing a library. Each changing command is one transaction, which `undo` takes back as a whole."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pyarrow as pa

from vecraga.audio.files import FoundFile
from vecraga.errors import VecragaError
from vecraga.label_rules import ITEM
from vecraga.state.cuts import with_given
from vecraga.state.labels import Label, in_force
from vecraga.state.library_state import LibraryState, recordings_in
from vecraga.state.records import ITEM_SHARE, Embeddings, Features, Item, Placement, Recording, Windows
from vecraga.store.commits import committing
from vecraga.store.merging import merge_small_parts
from vecraga.store.tables import array_rows, vector_column
from vecraga.text import valid_unicode

if TYPE_CHECKING:
    from vecraga.state.embedding import Corrections

_CORRECTING_KINDS = ("tonic", "content", ITEM)


class Transaction:
    """One operation of the history, written in one commit or in several.

    With no `command` it only recomputes what is derived. Its rows then belong to the operations that they
    replace, and the history does not show it. With `skip_if_empty`, neither does it show one that saves nothing.
    """

    before: LibraryState
    """Inside `commit`: what the library holds. It is locked, so nobody else can change that."""

    def __init__(self, folder: Path, command: str | None, *, skip_if_empty: bool = False) -> None:
        self.summary = ""
        self.undoes: int | None = None
        self._folder, self._command, self._number = folder, command, 0
        self._skip_if_empty = skip_if_empty
        self._time = datetime.now().astimezone().isoformat(timespec="seconds")

    @contextmanager
    def commit(self) -> Iterator[Self]:
        """All that is saved inside the block lands together, or none of it."""
        with committing(self._folder) as self._commit:
            snapshot = self._commit.before
            if self._number in snapshot.undone:
                raise VecragaError(f"This {self._command} was undone while it ran, so it has stopped.")
            self.before = LibraryState(snapshot)
            self._operation = (
                self._number or int(snapshot.operations["operation"].to_numpy().max(initial=0)) + 1
            )
            yield self
            is_logged = bool(self._command) and not (
                self._skip_if_empty and not self._number and self._commit.is_empty
            )
            if is_logged:
                entry = {
                    "time": self._time,
                    "command": self._command,
                    "summary": valid_unicode(self.summary),
                    "undoes": self.undoes,
                }
                self.log("operations", [entry])
        self._number = self._operation if is_logged else 0
        merge_small_parts(self._folder)

    def log(self, table: str, rows: Iterable[Mapping]) -> None:
        self._commit.append(table, [{"operation": self._operation, **row} for row in rows])

    def rewrite(self, table: str, changes: Mapping[int, Mapping | None]) -> None:
        """Only for a purge: every other change appends."""
        self._commit.rewrite(table, changes)

    def save_setting(self, name: str, value: Any) -> None:
        self.log("settings", [{"name": name, "value": json.dumps(value)}])

    def save_model_arrays(self, owner: str, arrays: Mapping[str, np.ndarray]) -> list[int]:
        """Returns their start and stop rows, for a setting to point at."""
        rows = self._commit.append("models", array_rows(owner, arrays, {}))
        return [rows.start, rows.stop]

    def save_windows(self, table: str, windows: Windows) -> range:
        starts_s, ends_s = windows.spans.T
        columns = {"start_s": starts_s, "end_s": ends_s, "vector": vector_column(windows.vectors)}
        return self._commit.append(table, pa.table(columns))

    def save_file(
        self, file: FoundFile, recording: str | None, tags: dict[str, str], skipped_because: str | None
    ) -> None:
        row = {
            "path": bytes(file.path),
            "size_bytes": file.stat.st_size,
            "modified_ns": file.stat.st_mtime_ns,
            "recording": recording,
            "skipped_because": skipped_because,
            "tags": json.dumps(tags),
            "library_folder": bytes(self._folder),
        }
        self.log("files", [row])

    def save_labels(self, labels: Iterable[Label]) -> None:
        """Only logs them. `apply_labels` also updates what depends on them."""
        self.log("labels", map(vars, labels))

    def apply_labels(self, labels: Sequence[Label]) -> None:
        """Log the labels. A cut, tonic or content updates its recording's vectors in the same commit."""
        self.save_labels(labels)
        if not (ids := {label.recording for label in labels if label.kind in _CORRECTING_KINDS}):
            return
        from vecraga.state.corrections import corrections_lookup

        old, after = (
            corrections_lookup(self.before, ids),
            in_force([*self.before.logged_labels(ids), *labels]),
        )
        recordings = recordings_in(self.before.analysed, ids)
        items = self.before.items(recordings.values())
        for id_, recording in recordings.items():
            new = old(id_).with_labels(after.get(id_, []))
            if new != old(id_) and self.before.pipeline.has_features(recording):
                self._correct(recording, items[id_], old(id_), new)

    def _correct(self, recording: Recording, items: list[Item], old: Corrections, new: Corrections) -> None:
        """Embed again only the items that a correction touches, so that it never moves another cut."""
        from vecraga.state.embedding import embed

        state, spans = self.before, [item.span for item in items]
        kept = [item for item in items if state.pipeline.is_current(recording) and new.keeps(item, old)]
        if not kept:
            self.embed_again(recording, new)
        elif kept != items or with_given(spans, new.items) != spans:
            stored = state.windows([recording], "raga")[recording.id]
            windows = {item: stored.select(stored.share_in(item.span) > ITEM_SHARE) for item in kept}
            embeddings = embed(state.features(recording), state.pipeline, new, kept=windows)
            self.save_embeddings(recording, embeddings, new, adapter=recording.adapter)

    def save_features(self, id_: str, features: Features) -> Recording:
        """Follow with `save_embeddings`, which puts the recording in the log."""
        arrays = {"cents": features.arrays["cents"]} | features.arrays  # first, where `contours` reads it
        rows = self._commit.append("heard", array_rows(id_, arrays, features.extractors))
        placements = {"heard": Placement("heard", rows)}
        return Recording(id_, features.duration_s, features.damage, features.analysed_by, placements)

    def embed_again(self, recording: Recording, corrections: Corrections) -> None:
        from vecraga.state.embedding import embed

        self.save_embeddings(
            recording, embed(self.before.features(recording), self.before.pipeline, corrections), corrections
        )

    def save_embeddings(
        self,
        recording: Recording,
        embeddings: Embeddings,
        corrections: Corrections,
        *,
        adapter: str | None = None,
    ) -> None:
        """They replace any earlier ones, until this operation is undone. `adapter` is that of items kept."""
        pipeline = self.before.pipeline
        item_rows = self._commit.append("items", list(map(_item_row, embeddings.items)))
        placements = {"heard": recording.placements["heard"], "items": Placement("items", item_rows)}
        for kind, table in pipeline.tables.items():
            new, stored = embeddings.windows[kind], self.before.windows([recording], kind).get(recording.id)
            is_same = stored is not None and _are_same(stored, new)
            placements[kind] = (
                recording.placements[kind] if is_same else Placement(table, self.save_windows(table, new))
            )
        row = {
            "operation": self._operation if self._command else recording.operation,
            "recording": recording.id,
            "duration_s": recording.duration_s,
            "damage": recording.damage,
            "heard_by": recording.analysed_by,
            "embedded_by": pipeline.embedded_by,
            "adapter": corrections.adapter_version if adapter is None else adapter,
        }
        for name, (table, rows) in placements.items():
            row |= {f"{name}_table": table, f"{name}_start": rows.start, f"{name}_stop": rows.stop}
        self.log("recordings", [row])


def _item_row(item: Item) -> dict[str, Any]:
    row = vars(item) | item.span._asdict()
    return {
        name: value.astype(np.float16) if isinstance(value, np.ndarray) else value
        for name, value in row.items()
    }


def _are_same(stored: Windows, new: Windows) -> bool:
    return np.array_equal(stored.spans, new.spans) and np.array_equal(
        stored.vectors, new.vectors.astype(np.float16)
    )
