"""`transcribe`: the svaras sung in a file."""

from typing import NamedTuple

import numpy as np

from vecraga.audio.in_memory import Audio
from vecraga.audio.spans import Span
from vecraga.errors import UsageError
from vecraga.notation import parse_tonic_hz
from vecraga.operations.query import spelling
from vecraga.operations.query_audio import CONTEXT_S, Query, embeddings_of, load_query, shown_path
from vecraga.raga.catalogue import Raga
from vecraga.raga.features import scale_of
from vecraga.raga.names import resolve, typo_hint
from vecraga.raga.svaras import format_svaras
from vecraga.raga.transcription import transcribe_span
from vecraga.results import Note, Transcription
from vecraga.state.corrections import corrections_of
from vecraga.state.embedding import melody, timeline
from vecraga.state.library_state import LibraryState
from vecraga.state.passages import RecordingVectors, tradition_lookup
from vecraga.state.predictions import predict
from vecraga.state.records import NO_WINDOWS, Embeddings
from vecraga.voice.timeline import Segment


class Transcribed(NamedTuple):
    """A transcription, and what was found on the way to it."""

    transcription: Transcription
    query: Query
    embeddings: Embeddings
    segments: list[Segment]
    cents: np.ndarray


def transcribe(
    state: LibraryState,
    path: Audio,
    asked: Span,
    *,
    tonic: str | float | None,
    raga: str | None,
    tradition: str | None,
    device: str,
) -> Transcribed:
    tonic_hz = None if tonic is None else parse_tonic_hz(str(tonic))
    assumed = state.assumed_tradition(tradition)
    given = None if raga is None else _catalogue_raga(raga, assumed)
    recording, features, span = audio = load_query(state, path, asked, CONTEXT_S, device)
    id_ = recording.id if recording else None
    tradition = tradition_lookup(state, [id_] if id_ else [], tradition)(id_)

    corrections = corrections_of(state, id_)
    embeddings, segments = (
        embeddings_of(state, audio, corrections, tonic_hz),
        timeline(features, corrections, span),
    )
    items, cents = embeddings.items, melody(features, segments)
    answers = predict(
        state,
        "raga",
        RecordingVectors("raga", recording, items, NO_WINDOWS, tradition).item_passages(),
        top=5,
    )
    notes = []
    for item, answer in zip(items, answers, strict=True):
        if item.tonic_hz:
            names = given.svara_names if given else spelling(answer, tradition)
            scale = scale_of(given).svaras if given else None
            notes += [
                Note(*note.span, note.semitone, format_svaras((note.semitone,), names))
                for note in transcribe_span(cents, item.tonic_hz, item.span, scale=scale)
            ]
    main = max(items, key=lambda item: item.melody_s)
    transcription = Transcription(shown_path(state, path, recording), main.tonic_hz, notes)
    return Transcribed(transcription, audio, embeddings, segments, cents)


def _catalogue_raga(name: str, tradition: str | None) -> Raga:
    if raga := resolve(name, tradition):
        return raga
    hint = f"Did you mean {near}?" if (near := typo_hint(name)) else "`vecraga ragas` lists it."
    raise UsageError(f"{name!r} is not in the catalogue, so its svaras are not known. {hint}")
