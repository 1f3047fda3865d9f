"""The audio that a question is about: from the library's stored analysis if it has one, else heard afresh."""

import math
from dataclasses import dataclass, replace
from pathlib import Path

from vecraga.audio.scanning import is_pitch_track
from vecraga.audio.times import format_time
from vecraga.audio.windows import Span
from vecraga.errors import AudioError, UsageError, VecragaError
from vecraga.library.core.contents import Contents
from vecraga.library.core.folder import absolute
from vecraga.library.core.reading import Corrections, read, timeline, with_tonics_of
from vecraga.library.core.recipe import Recipe
from vecraga.library.core.records import Heard, Reading, Recording
from vecraga.library.core.references import corrections_for
from vecraga.library.core.targets import Targets, recording_id, recording_in_file, recording_with_id
from vecraga.networks.devices import choose_device, core_count
from vecraga.networks.runtime import prepare_networks
from vecraga.networks.workers import run_apart
from vecraga.voice.timeline import Segment

_CONTEXT_S = 90
"""Heard on either side of a span, to find its tonic."""


@dataclass(frozen=True, eq=False)
class Subject:
    recording: Recording | None
    """None for audio that is not in the library."""
    heard: Heard
    span: Span
    corrections: Corrections
    segments: list[Segment]
    reading: Reading


def load_subject(
    contents: Contents,
    path: Path,
    *,
    start_s: float | None = None,
    end_s: float | None = None,
    tonic_hz: float | None = None,
    device: str = "cpu",
) -> Subject:
    """A file, or the path of a recording whose file is gone. Errors name the path."""
    is_whole = not start_s and end_s is None
    recipe = contents.recipe
    recording, heard, span = load_heard_span(contents, path, asked_span(start_s, end_s), device=device)
    ids = [recording.id] if recording else []
    corrections = stored = corrections_for(contents, ids)(recording.id if recording else None)
    if tonic_hz:
        corrections = replace(corrections, tonics=((span, tonic_hz),))
    if recording and recipe.is_current(recording) and corrections == stored:
        reading = contents.reading(recording)
    else:
        context = _with_context(span, _CONTEXT_S).within(Span(0.0, heard.duration_s))
        reading = read(heard, recipe, corrections, context)
    if not is_whole:
        reading = read(heard, recipe, with_tonics_of(reading.items, corrections), span)
    return Subject(recording, heard, span, corrections, timeline(heard, corrections, span), reading)


def asked_span(start_s: float | None, end_s: float | None) -> Span:
    asked = Span(start_s or 0.0, math.inf if end_s is None else end_s)
    if not 0 <= asked.start_s < asked.end_s:
        raise UsageError("The start must be 0 or more, and the end after it.")
    return asked


def load_heard_span(
    contents: Contents, path: Path, asked: Span, *, context_s: float = _CONTEXT_S, device: str = "cpu"
) -> tuple[Recording | None, Heard, Span]:
    """The library's recording if it is one, what is heard in and around `asked`, and what there is of that span."""
    try:
        recording = _recording_at(contents, path)
        if recording and recording.heard_by in contents.recipe.readable:
            heard = contents.heard(recording)
        else:
            heard = _hear(file_of(contents, path), contents.recipe, _with_context(asked, context_s), device)
    except OSError as error:
        raise VecragaError(f"{path}: {error.strerror or error}") from error
    except AudioError as error:
        raise AudioError(f"{path}: {error}") from error
    if asked.start_s >= heard.duration_s:
        raise VecragaError(f"{path} ends at {format_time(heard.duration_s)}, before the start asked for.")
    return recording, heard, asked.within(Span(0.0, heard.duration_s))


def file_of(contents: Contents, target: Path) -> Path:
    id_ = recording_id(target)
    return Path(contents.locations([id_])[id_].paths[0]) if id_ else absolute(target)


def _with_context(span: Span, context_s: float) -> Span:
    return Span(max(span.start_s - context_s, 0.0), span.end_s + context_s)


def _recording_at(contents: Contents, path: Path) -> Recording | None:
    if id_ := recording_id(path):
        return recording_with_id(contents, id_)
    where = absolute(path)
    if where.is_file():
        ids = [recording_in_file(contents, where)] if len(contents.present) else []
    elif where.exists():
        raise VecragaError(f"{path} is not a file. To add a folder to the library, use `vecraga ingest`.")
    else:
        ids = [
            row["recording"]
            for row in Targets(contents).rows_at(where)
            if contents.current_path(row) == str(where)
        ]
    return next(iter(contents.recordings(ids).values()), None)


def _hear(path: Path, recipe: Recipe, around: Span, device: str) -> Heard:
    from vecraga.library.core.listening import hear
    from vecraga.library.core.pitch_tracks import hear_track

    if is_pitch_track(path):
        return hear_track(path, recipe)
    path.stat()  # a mistyped name should not wait for a download
    prepare_networks(recipe.networks)
    threads = core_count()
    # Starting CUDA takes longer than the CPU needs for a song, so it is used only when asked for.
    if device == "auto" or choose_device(device) == "cpu":
        return hear(path, recipe, threads=threads, around=around)
    return run_apart(
        "vecraga.library.core.listening:hear", path, recipe, threads=threads, around=around, device=device
    )
