"""The audio that `query`, `transcribe` and `find` are asked about: its features and its embeddings."""

import os
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from vecraga.audio.in_memory import Audio, as_file, audio_name
from vecraga.audio.spans import Span
from vecraga.errors import AudioError, UsageError, VecragaError, reason
from vecraga.notation import format_time, parse_tonic_hz
from vecraga.runtime.devices import choose_device, core_count
from vecraga.runtime.workers import run_in_worker
from vecraga.state.corrections import corrections_of
from vecraga.state.embedding import Corrections, embed, melody, timeline
from vecraga.state.library_state import LibraryState, absolute
from vecraga.state.passages import Passage, RecordingVectors, tradition_lookup
from vecraga.state.pipeline import Pipeline, analyse
from vecraga.state.records import NO_WINDOWS, WINDOW_KIND, Embeddings, Features, Recording
from vecraga.state.targets import Targets, recording_id, recording_in_file, recording_with_id
from vecraga.voice.timeline import Segment

MAX_TOP = 1000
_CONTEXT_S = 90
"""Analysed on either side of a span, to find its tonic."""


class Query(NamedTuple):
    """The audio that a question is about."""

    recording: Recording | None
    """None for audio that is not in the library."""
    features: Features
    span: Span


class EmbeddedQuery(NamedTuple):
    query: Query
    tradition: str | None
    """The one asked for, else the recording's, else the library's."""
    embeddings: Embeddings
    segments: list[Segment]
    cents: np.ndarray
    """Of the whole recording, where the segments are music."""

    def melodic_passages(self) -> list[Passage]:
        """One for each item."""
        return RecordingVectors(
            "raga", self.query.recording, self.embeddings.items, NO_WINDOWS, self.tradition
        ).item_passages()


def embed_query(
    state: LibraryState,
    audio: Audio,
    asked: Span,
    *,
    tonic: str | float | None,
    tradition: str | None,
    device: str,
) -> EmbeddedQuery:
    tonic_hz = None if tonic is None else parse_tonic_hz(str(tonic))
    state.assumed_tradition(tradition)  # a mistyped one should not wait for the analysis
    recording, features, span = query = load_query(state, audio, asked, _CONTEXT_S, device)
    id_ = recording.id if recording else None
    corrections = corrections_of(state, id_)
    segments = timeline(features, corrections, span)
    return EmbeddedQuery(
        query,
        tradition_lookup(state, [id_] if id_ else [], tradition)(id_),
        _embeddings_of(state, query, corrections, tonic_hz),
        segments,
        melody(features, segments),
    )


def check_top(top: int) -> None:
    if not 1 <= top <= MAX_TOP:
        raise UsageError(f"The number of results must be from 1 to {MAX_TOP}.")


def load_query(state: LibraryState, audio: Audio, asked: Span, context_s: float, device: str) -> Query:
    """The stored features if the library has this audio, even if its file is gone. Otherwise it is analysed."""
    if not 0 <= asked.start_s < asked.end_s:
        raise UsageError("The start must be 0 or more, and the end after it.")
    name = audio_name(audio)
    try:
        with as_file(audio) as path:
            recording = _recording_at(state, path)
            if recording and state.pipeline.has_features(recording):
                features = state.features(recording)
            else:
                features = _analyse(_file_of(state, path), state.pipeline, _widened(asked, context_s), device)
    except OSError as error:
        raise VecragaError(f"{name}: {reason(error)}") from error
    except AudioError as error:
        raise AudioError(f"{name}: {error}") from error
    if asked.start_s >= features.duration_s:
        raise VecragaError(f"{name} ends at {format_time(features.duration_s)}, before the start asked for.")
    return Query(recording, features, asked.within(Span(0.0, features.duration_s)))


def _recording_at(state: LibraryState, path: Path) -> Recording | None:
    if id_ := recording_id(path):
        return recording_with_id(state, id_)
    where = absolute(path)
    if where.is_file():
        ids = [recording_in_file(state, where)] if len(state.present) else []
    elif where.exists():
        raise VecragaError(f"{path} is not a file. To add a folder to the library, use `vecraga ingest`.")
    else:
        ids = [
            row["recording"] for row in Targets(state).rows_at(where) if state.current_path(row) == str(where)
        ]
    return next(iter(state.recordings(ids).values()), None)


def shown_path(state: LibraryState, audio: Audio, recording: Recording | None) -> str:
    if recording is None:
        return audio_name(audio)
    if isinstance(audio, str | os.PathLike):
        return str(_file_of(state, Path(audio)))
    return state.paths([recording.id])[recording.id]


def _file_of(state: LibraryState, target: Path) -> Path:
    id_ = recording_id(target)
    return Path(state.paths([id_])[id_]) if id_ else absolute(target)


def _widened(span: Span, context_s: float) -> Span:
    return Span(max(span.start_s - context_s, 0.0), span.end_s + context_s)


def _analyse(path: Path, pipeline: Pipeline, around: Span, device: str) -> Features:
    path.stat()  # a mistyped name should not wait for a download
    pipeline.prepare(path)
    # Starting CUDA takes longer than the CPU needs for a song, so it is used only when asked for.
    if device == "auto" or choose_device(device) == "cpu":
        return analyse(path, pipeline, threads=core_count(), around=around)
    return run_in_worker(
        "vecraga.state.pipeline:analyse", path, pipeline, threads=core_count(), around=around, device=device
    )


def _embeddings_of(
    state: LibraryState, audio: Query, corrections: Corrections, tonic_hz: float | None
) -> Embeddings:
    """The stored ones where they serve. A span takes its tonic from the items around it."""
    (recording, features, span), pipeline = audio, state.pipeline
    whole = Span(0.0, features.duration_s)
    if tonic_hz:
        corrections = replace(corrections, tonics=((span, tonic_hz),))
    if recording and pipeline.is_current(recording) and not tonic_hz:
        windows = {kind: state.windows([recording], kind)[recording.id] for kind in WINDOW_KIND.values()}
        around = Embeddings(state.items([recording])[recording.id], windows)
    else:
        around = embed(features, pipeline, corrections, _widened(span, _CONTEXT_S).within(whole))
    return (
        around if span == whole else embed(features, pipeline, corrections.with_tonics_of(around.items), span)
    )
