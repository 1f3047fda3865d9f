"""`transcribe`: the svaras sung in a file."""

from pathlib import Path

from vecraga.audio.spans import Span
from vecraga.errors import UsageError
from vecraga.notation import parse_tonic_hz
from vecraga.operations.query import CONTEXT_S, embeddings_of, file_of, load_query, spelling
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
from vecraga.state.records import NO_WINDOWS


def transcribe(
    state: LibraryState,
    path: Path,
    asked: Span,
    *,
    tonic: str | float | None,
    raga: str | None,
    tradition: str | None,
    device: str,
) -> Transcription:
    tonic_hz = None if tonic is None else parse_tonic_hz(str(tonic))
    assumed = state.assumed_tradition(tradition)
    given = None if raga is None else _catalogue_raga(raga, assumed)
    recording, features, span = audio = load_query(state, path, asked, CONTEXT_S, device)
    id_ = recording.id if recording else None
    tradition = tradition_lookup(state, [id_] if id_ else [], tradition)(id_)

    corrections = corrections_of(state, id_)
    items = embeddings_of(state, audio, corrections, tonic_hz).items
    cents = melody(features, timeline(features, corrections, span))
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
    return Transcription(str(file_of(state, path) if recording else path), main.tonic_hz, notes)


def _catalogue_raga(name: str, tradition: str | None) -> Raga:
    if raga := resolve(name, tradition):
        return raga
    hint = f"Did you mean {near}?" if (near := typo_hint(name)) else "`vecraga ragas` lists it."
    raise UsageError(f"{name!r} is not in the catalogue, so its svaras are not known. {hint}")
