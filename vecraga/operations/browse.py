"""Pages of the catalogue; and one recording, by its id: its entry, its contour and its sound."""

import math
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from vecraga.audio.spans import Span
from vecraga.errors import NoAudio, UsageError, VecragaError
from vecraga.raga.contour import HOP_S
from vecraga.results import Contour, Entry, RecordingDetail
from vecraga.runtime.threads import thread_pool
from vecraga.state.entries import entries, item_entries, matching_entries
from vecraga.state.library_state import LibraryState, is_unchanged
from vecraga.state.matching import Matches, matching
from vecraga.state.predictions import classifier
from vecraga.state.records import Recording
from vecraga.state.targets import recording_with_id

if TYPE_CHECKING:
    from vecraga.audio.wav import Playback

MAX_POINTS = 1_000_000
"""Five and a half hours at full detail."""


def recordings_page(
    state: LibraryState, offset: int, limit: int | None, filters: dict[str, Any]
) -> tuple[int, list[Entry]]:
    matches = _matching(state, filters)
    owners = matches.items.owners
    in_order = owners[np.sort(np.unique(owners, return_index=True)[1])]
    return len(in_order), matching_entries(
        state, list(matches.take(np.isin(owners, in_order[offset:][:limit])))
    )


def items_page(
    state: LibraryState, offset: int, limit: int | None, filters: dict[str, Any]
) -> tuple[int, list[Entry]]:
    matches = _matching(state, filters)
    return len(matches), item_entries(state, list(matches.take(np.arange(len(matches))[offset:][:limit])))


def _matching(state: LibraryState, filters: dict[str, Any]) -> Matches:
    """While a filter waits for one classifier the other is fitted too, as the entries need both."""
    with thread_pool() as pool:
        if any(map(filters.get, ("raga", "singer", "tradition"))):
            for kind in ("raga", "singer"):
                pool.submit(classifier, state, kind)
        return matching(state, **filters)


def recording_detail(state: LibraryState, id_: str) -> RecordingDetail:
    recording, silent_because = recording_with_id(state, id_), None
    try:
        audio_file(state, recording)
    except NoAudio as error:
        silent_because = str(error)
    return RecordingDetail(entries(state, [id_])[0], silent_because, id_ in state.outdated)


def stored_contour(state: LibraryState, id_: str, span: Span, max_points: int | None) -> Contour:
    if max_points is not None and max_points < 1:
        raise UsageError("A contour needs at least one point.")
    recording = recording_with_id(state, id_)
    if (span := span.within(recording.span)).duration_s <= 0:
        raise UsageError("The span holds no part of the recording.")
    return thinned(next(state.contours([recording])), span, max_points or MAX_POINTS)


def thinned(cents: np.ndarray, span: Span, max_points: int = MAX_POINTS) -> Contour:
    """`span` of a contour. Points are dropped and not averaged, because the mean of two svaras was not sung."""
    rows = span.rows(HOP_S)
    step = max(1, math.ceil(len(cents[rows]) / max_points))
    return Contour(rows.start * HOP_S, step * HOP_S, cents[rows][::step])


def open_sound(state: LibraryState, id_: str) -> Playback:
    from vecraga.audio.wav import Playback

    recording = recording_with_id(state, id_)
    return Playback(audio_file(state, recording), recording.duration_s)


def audio_file(state: LibraryState, recording: Recording) -> Path:
    if not recording.has_audio:
        raise NoAudio("This recording is a pitch track, which has no sound.")
    reason = "Its file is not there. Plug in its drive, or ingest the folder that it has moved to."
    for row in state.files_of([recording.id]).to_pylist():
        if (path := Path(state.current_path(row))).is_file():
            status = path.stat()
            if is_unchanged(row, status) or _id_in(path, status.st_size, status.st_mtime_ns) == recording.id:
                return path
            reason = "Its file holds other audio now."
    raise NoAudio(reason)


def blocks_of(state: LibraryState, id_: str) -> Iterator[np.ndarray]:
    """A recording's audio, decoded."""
    from vecraga.audio.decode import decode_blocks

    return decode_blocks(audio_file(state, recording_with_id(state, id_)))


@lru_cache(maxsize=256)
def _id_in(path: Path, size_bytes: int, modified_ns: int) -> str | None:
    """Reads the whole file, which each seek in a retagged concert should not do again."""
    from vecraga.audio.decode import identify

    try:
        return identify(path).recording
    except VecragaError, OSError:
        return None
