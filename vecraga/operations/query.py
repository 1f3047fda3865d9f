"""`query`: the tonic, raga, singer and timeline of a file, and what sounds like it."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import chain

import numpy as np

from vecraga.audio.in_memory import Audio
from vecraga.audio.spans import Span
from vecraga.learning.classifier import RagaAnswer, RagaCandidate, SingerAnswer
from vecraga.learning.diarisation import Turn, find_turns
from vecraga.learning.raga_answers import VERDICT_CANDIDATES
from vecraga.operations.browse import thinned
from vecraga.operations.query_audio import EmbeddedQuery, check_top, embed_query, shown_path
from vecraga.raga.catalogue import by_key
from vecraga.raga.clues import find_clues
from vecraga.raga.evidence import Evidence
from vecraga.raga.svaras import svara_names
from vecraga.raga.transcription import transcribe_span
from vecraga.results import ItemAnswer, QueryResult, RunnerUp, SimilarPassage, TimelineSegment
from vecraga.runtime.threads import thread_pool
from vecraga.state.embedding import MUSIC
from vecraga.state.labels import Label, fields_on, shown_labels
from vecraga.state.library_state import LibraryState
from vecraga.state.passages import Passage, RecordingVectors, performance_number
from vecraga.state.predictions import NO_MELODY, classifier, predict
from vecraga.state.records import WINDOW_KIND, Item
from vecraga.state.renditions import find_renditions, with_titles
from vecraga.state.similarity import similar_passages
from vecraga.store.manifest import holds_library

MAIN_RAGA_SHARE = 0.6
"""A recording is in a raga when that covers this much of its melody."""
_OTHER_SINGERS_SHARE = 0.2
_EXPLAINED_S, _LEAST_EXPLAINED_S = 1200, 60
"""How much of a recording is transcribed to find times to listen to, and at least how much of each item."""


def query(
    state: LibraryState,
    path: Audio,
    asked: Span,
    *,
    tonic: str | float | None,
    tradition: str | None,
    top: int,
    with_contour: bool,
    quick: bool,
    device: str,
) -> QueryResult:
    check_top(top)
    embedded = embed_query(state, path, asked, tonic=tonic, tradition=tradition, device=device)
    (recording, features, span), tradition, embeddings, _, cents = embedded
    id_, own = (recording.id, [recording.id]) if recording else (None, [])
    items, labels = embeddings.items, state.labels(own).get(id_ or "", [])

    def similar_in(kind: str) -> list[SimilarPassage]:
        return similar_passages(state, kind, embeddings.windows[kind], top=top, leave_out=own)

    most_s = 0 if quick else max(_EXPLAINED_S / len(items), _LEAST_EXPLAINED_S)
    with thread_pool() as pool:
        of_singers = pool.submit(_singers, state, embedded, labels, top)
        of_ragas = pool.submit(_ragas, state, embedded, most_s, top)
        similar = pool.map(similar_in, WINDOW_KIND.values())
        renditions = [] if quick else find_renditions(state, features, items, top=top, leave_out=own)
    (ragas, otherwise), ((singer, *singers), turns) = of_ragas.result(), of_singers.result()
    answers = list(map(partial(_item_answer, labels), items, ragas, otherwise, singers, strict=True))
    answers = with_titles(state, id_, answers, renditions)
    return QueryResult(
        path=shown_path(state, path, recording),
        duration_s=features.duration_s,
        tonic_hz=max(items, key=lambda item: item.melody_s).tonic_hz,
        raga=recording_raga(items, ragas, top),
        singer=replace(singer, name=None, verdict="several") if _is_shared(turns) else singer,
        segments=_timeline(turns, answers),
        similar=list(chain.from_iterable(similar)),
        renditions=renditions,
        items=answers,
        tradition=tradition,
        recording=id_,
        labels=shown_labels(labels, recording) if recording else [],
        damage=features.damage,
        library=str(state.folder) if holds_library(state.folder) else None,
        contour=thinned(cents, span) if with_contour else None,
    )


def _ragas(
    state: LibraryState, embedded: EmbeddedQuery, explained_s: float, top: int
) -> tuple[list[RagaAnswer], list[RagaAnswer]]:
    """Each item's answer on its tonic, and on its second likeliest."""
    melodic, cents = embedded.melodic_passages(), embedded.cents
    # The first candidate is explained against another, even if no other is asked for.
    answers = predict(state, "raga", melodic, top=max(top, VERDICT_CANDIDATES))
    return [
        _explained(answer, cents, each.item, explained_s, top)
        for answer, each in zip(answers, melodic, strict=True)
    ], predict(state, "raga", map(Passage.on_runner_up, melodic), top=top)


def _singers(
    state: LibraryState, embedded: EmbeddedQuery, labels: list[Label], top: int
) -> tuple[list[SingerAnswer], list[Turn]]:
    """The answer for the whole, then for each item; and who sings when."""
    (recording, features, _), tradition, embeddings, segments, _ = embedded
    id_, windows = recording.id if recording else None, embeddings.windows["voice"]
    sung = RecordingVectors("singer", recording, embeddings.items, windows, tradition).item_passages()
    answers = predict(state, "singer", [sung[0].with_windows(windows), *sung], top=top)
    if not features.has_audio:
        return answers, list(map(Turn, segments))
    said = [each for each in labels if each.kind == "singer"]
    return answers, find_turns(
        features.arrays["statistics"],
        segments,
        classifier(state, "singer", without=id_ if said else None),
        credits=[(each.span, each.values) for each in said if not each.is_self_label],
        performance=performance_number(id_),
    )


def _is_shared(turns: list[Turn]) -> bool:
    """Whether several named singers have a fair part of the singing."""
    sung_s: dict[str | None, float] = defaultdict(float)
    for turn in turns:
        sung_s[turn.singer] += turn.segment.span.duration_s * (turn.segment.content == "vocal")
    named_s = [seconds for singer, seconds in sung_s.items() if singer]
    return sum(named_s) - max(named_s, default=0) > _OTHER_SINGERS_SHARE * sum(sung_s.values())


def _explained(answer: RagaAnswer, cents: np.ndarray, item: Item, most_s: float, top: int) -> RagaAnswer:
    """The `top` candidates with their evidence: the first against the next that differs, the rest against it."""
    listed = [by_key(each.key) for each in answer.candidates if each.tradition]
    clues = {}
    if most_s and len(listed) > 1 and item.tonic_hz and item.evidence is not None:
        middle = Span(-most_s / 2, most_s / 2).shifted(item.span.middle_s).within(item.span)
        notes, shares = transcribe_span(cents, item.tonic_hz, middle), Evidence.of(item.evidence).sung
        first, *rivals = listed
        clues = {raga.key: find_clues(raga, first, notes, shares) for raga in rivals}
        against = (find_clues(first, rival, notes, shares) for rival in rivals)
        clues[first.key] = next(filter(None, against), ())
    candidates = [replace(each, evidence=clues.get(each.key, ())) for each in answer.candidates[:top]]
    return replace(answer, candidates=candidates)


def spelling(answer: RagaAnswer, tradition: str | None = None) -> tuple[str, ...]:
    """The names of the 12 semitones in the likeliest catalogue raga."""
    listed = [candidate.key for candidate in answer.candidates if candidate.tradition]
    return by_key(listed[0]).svara_names if listed else svara_names(tradition)


def _item_answer(
    labels: list[Label],
    item: Item,
    raga: RagaAnswer,
    otherwise: RagaAnswer,
    singer: SingerAnswer,
) -> ItemAnswer:
    svaras = {}
    if item.evidence is not None:
        svaras = dict(zip(spelling(raga), Evidence.of(item.evidence).sung.tolist(), strict=True))
    runner_up = RunnerUp(item.runner_up_hz, otherwise) if item.runner_up_hz else None
    return ItemAnswer(
        *item.span,
        item.melody_s,
        item.tonic_hz,
        item.tonic_probability,
        runner_up,
        raga,
        singer,
        svaras,
        fields_on(labels, item.span),
    )


def recording_raga(items: Sequence[Item], answers: Sequence[RagaAnswer], top: int) -> RagaAnswer:
    """The answer for a whole recording: its items' answers, weighted by their melody."""
    melodic = [
        (item.melody_s, answer)
        for item, answer in zip(items, answers, strict=True)
        if item.vector is not None
    ]
    if len(melodic) <= 1:
        return melodic[0][1] if melodic else NO_MELODY
    total_s = sum(melody_s for melody_s, _ in melodic)
    candidates: dict[str, RagaCandidate] = {}
    shares: dict[tuple, float] = defaultdict(float)
    # A candidate keeps the evidence of the longest item that lists it.
    for melody_s, answer in sorted(melodic, key=lambda each: each[0]):
        shares[answer.name, answer.key, answer.verdict, answer.between] += melody_s / total_s
        for candidate in answer.candidates:
            so_far = candidates[candidate.key].probability if candidate.key in candidates else 0.0
            candidates[candidate.key] = replace(
                candidate, probability=so_far + candidate.probability * melody_s / total_s
            )
    ranked = sorted(candidates.values(), key=lambda candidate: -candidate.probability)[:top]
    main = max(shares, key=shares.__getitem__)
    name, key, verdict, between = main if shares[main] >= MAIN_RAGA_SHARE else (None, None, "several", ())
    return RagaAnswer(name, key, verdict, ranked, between=between)


def _timeline(turns: list[Turn], items: list[ItemAnswer]) -> list[TimelineSegment]:
    found = []
    for segment, number, singer in turns:
        if segment.content not in MUSIC:
            found.append(TimelineSegment(*segment.span, segment.content, None, None, None))
            continue
        for item in items:
            if (span := segment.span.within(Span(item.start_s, item.end_s))).duration_s > 0:
                voice = f"voice {number}" if number else None
                found.append(
                    TimelineSegment(*span, segment.content, singer, item.raga.name, item.tonic_hz, voice)
                )
    return found
