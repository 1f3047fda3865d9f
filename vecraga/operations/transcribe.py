"""`transcribe`: the svaras sung in a file."""

from vecraga.audio.in_memory import Audio
from vecraga.audio.spans import Span
from vecraga.errors import UsageError
from vecraga.operations.query import spelling
from vecraga.operations.query_audio import EmbeddedQuery, embed_query, shown_path
from vecraga.raga.catalogue import Raga
from vecraga.raga.features import scale_of
from vecraga.raga.names import resolve, typo_hint
from vecraga.raga.svaras import format_svaras
from vecraga.raga.transcription import transcribe_span
from vecraga.results import Note, Transcription
from vecraga.state.library_state import LibraryState
from vecraga.state.predictions import predict
from vecraga.state.sound import lulls_in


def transcribe(
    state: LibraryState,
    path: Audio,
    asked: Span,
    *,
    tonic: str | float | None,
    raga: str | None,
    tradition: str | None,
    device: str,
) -> tuple[Transcription, EmbeddedQuery]:
    """The transcription, and what was found on the way to it."""
    given = None if raga is None else _catalogue_raga(raga, state.assumed_tradition(tradition))
    embedded = embed_query(state, path, asked, tonic=tonic, tradition=tradition, device=device)
    items, answers = embedded.embeddings.items, predict(state, "raga", embedded.melodic_passages(), top=5)
    lulls = lulls_in(embedded.segments, embedded.cents)
    notes = []
    for item, answer in zip(items, answers, strict=True):
        if item.tonic_hz:
            names = given.svara_names if given else spelling(answer, embedded.tradition)
            scale = scale_of(given).svaras if given else None
            notes += [
                Note(*note.span, note.semitone, format_svaras((note.semitone,), names))
                for note in transcribe_span(embedded.cents, item.tonic_hz, item.span, scale=scale)
                if not any(lull.start_s <= note.span.middle_s < lull.end_s for lull in lulls)
            ]
    main = max(items, key=lambda item: item.melody_s)
    return Transcription(shown_path(state, path, embedded.query.recording), main.tonic_hz, notes), embedded


def _catalogue_raga(name: str, tradition: str | None) -> Raga:
    if raga := resolve(name, tradition):
        return raga
    hint = f"Did you mean {near}?" if (near := typo_hint(name)) else "`vecraga ragas` lists those that are."
    raise UsageError(f"{name!r} is not in the catalogue, so its svaras are not known. {hint}")
