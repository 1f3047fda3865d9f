"""A researcher's own vectors and splits, matched to the recordings of a library."""

import math
import os
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from vecraga.audio.spans import BLOCK_S, Span
from vecraga.errors import UsageError, VecragaError
from vecraga.formats.own_tables import OwnTable, parse_seconds, parse_vector, read_own_table
from vecraga.learning.discovery import Grouping, Options, group_windows
from vecraga.numerics import unit
from vecraga.raga.names import name_key
from vecraga.state.library_state import LibraryState
from vecraga.state.passages import Passage
from vecraga.state.records import NO_WINDOWS, WINDOW_KIND, Recording, Windows
from vecraga.state.splits import column_values
from vecraga.state.targets import path_matcher, recording_id, recording_with_id

NO_OWN_VECTOR = "no vector in your table"
_IS_TEST = {
    **dict.fromkeys(["train", "training"], False),
    **dict.fromkeys(["test", "testing"], True),
    **dict.fromkeys(["validation", "valid", "val", "dev"], None),
}


class OwnVectors:
    """Another model's vectors for one kind of label. A row may be a window, an item or a whole recording."""

    def __init__(self, state: LibraryState, table: OwnTable, kind: str) -> None:
        if not (column := vector_column(table, kind)):
            raise UsageError(
                f"{table.name} has no {WINDOW_KIND[kind]}_vector or vector column with vectors in it."
            )
        found, length = defaultdict(list), 0

        def read(recording: Recording, cells: dict[str, Any]) -> tuple[Span, np.ndarray]:
            vector = parse_vector(cells[column])
            if length not in (0, len(vector)):
                raise UsageError(f"The vector has {len(vector)} numbers, and those before it have {length}.")
            return _span(recording, cells), vector

        for id_, (span, vector) in _matched(state, table, column, read):
            found[id_].append((span, vector))
            length = len(vector)
        self.kind, self._windows = kind, {}
        for id_, rows in found.items():
            spans, vectors = zip(*sorted(rows, key=lambda row: row[0]), strict=True)
            self._windows[id_] = Windows.of(list(spans), unit(np.array(vectors)))

    def given_to(self, passage: Passage) -> Passage:
        """With the rows that lie mostly in it. Its `vector` is None if none does."""
        windows = self._windows.get(passage.recording or "", NO_WINDOWS)
        return passage.with_windows(windows.select(windows.share_in(passage.span) > 0.5))

    def covers(self, passage: Passage) -> bool:
        return self.given_to(passage).vector is not None

    def group(self, items: Sequence[Passage], options: Options) -> Grouping:
        if options.k is None and options.threshold is None:
            raise UsageError("The number of groups is estimated only for vecraga's own vectors. Give --k.")
        return group_windows([self.given_to(each).windows.vectors for each in items], options, kind=self.kind)


def vector_column(table: OwnTable, kind: str) -> str | None:
    return next(filter(table.has, (f"{WINDOW_KIND[kind]}_vector", "vector")), None)


def is_column_name(split: Any) -> bool:
    return isinstance(split, str) and not (Path(split).suffix or os.sep in split or Path(split).is_file())


def own_split(state: LibraryState, split: Any) -> dict[str, bool]:
    """Whether each recording is for testing. `split` names a column of the library, or is a table with one.

    Recordings for validation, or with no value, take no part.
    """
    if is_column_name(split):
        values = column_values(state, split)
    else:
        values, table = defaultdict(set), read_own_table(split)
        if not table.has("split"):
            raise UsageError(f"{table.name} has no values in a column named split.")
        for id_, value in _matched(state, table, "split", lambda _, cells: str(cells["split"])):
            values[id_].add(value)
    if unknown := [text for own in values.values() for text in own if name_key(text) not in _IS_TEST]:
        raise UsageError(f"A split is train, test or validation, not {min(unknown)!r}.")
    sides = {id_: {_IS_TEST[name_key(text)] for text in own} for id_, own in values.items()}
    if torn := [id_ for id_, own in sides.items() if len(own) > 1]:
        raise UsageError(
            f"{state.paths(torn[:1])[torn[0]]} is split as {' and '.join(sorted(values[torn[0]]))}. "
            "Keep each recording on one side, or its test would leak."
        )
    is_test = {id_: side for id_, (side,) in sides.items() if side is not None}
    if len(set(is_test.values())) < 2:
        seen = ", ".join(sorted(set().union(*values.values()))[:5]) or "none"
        raise UsageError(f"The split column needs the values train and test. It has: {seen}.")
    return is_test


def _matched[T](
    state: LibraryState, table: OwnTable, column: str, read: Callable[[Recording, dict[str, Any]], T]
) -> Iterator[tuple[str, T]]:
    """For each row with a value in `column`, the id of its recording and what `read` makes of it."""
    matcher, recordings = path_matcher(state), state.recordings()

    @cache
    def recording_of(named: str, path: str) -> Recording:
        if id_ := recording_id(Path(named)):
            return recordings.get(id_) or recording_with_id(state, id_)
        if not (path or named):
            raise UsageError("The path is empty.")
        return recordings[matcher.match(path or named, table.folder)]

    for place, cells in table.rows:
        if column in cells:
            try:
                recording = recording_of(str(cells.get("recording", "")), str(cells.get("path", "")))
                yield recording.id, read(recording, cells)
            except VecragaError as error:
                raise type(error)(f"{table.name}, {place}: {error}") from error


def _span(recording: Recording, cells: dict[str, Any]) -> Span:
    end_s = parse_seconds(cells["end_s"]) if "end_s" in cells else math.inf
    span = Span(parse_seconds(cells.get("start_s", 0)), end_s)
    # Another model may pad its last window, but times far beyond the end are in another unit.
    if span.within(recording.span).duration_s <= 0 or recording.duration_s + BLOCK_S < end_s < math.inf:
        raise UsageError(
            f"{span.start_s:g} to {end_s:g} s is no span of this recording, which lasts {recording.duration_s:.1f} s."
        )
    if span.start_s and "end_s" not in cells:
        raise UsageError("It has a start but no end.")
    return span.within(recording.span)
