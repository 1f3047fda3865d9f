"""`query`: the tonic, raga, singer and timeline of a file, and what sounds like it. Changes nothing."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from vecraga.audio.windows import Span
from vecraga.errors import UsageError
from vecraga.learning.raga_naming import RagaAnswer
from vecraga.learning.singer_naming import SingerAnswer
from vecraga.learning.singer_turns import singer_segments
from vecraga.library.browse.listing import ShownLabel, shown_labels
from vecraga.library.core.contents import Contents
from vecraga.library.core.folder import LibraryFolder, PathLike
from vecraga.library.core.reading import MUSIC, melody
from vecraga.library.core.records import Item
from vecraga.library.core.references import WINDOW_KIND, raga_namer, singer_namer
from vecraga.library.core.traditions import chosen_tradition
from vecraga.library.search.contours import Contour, thinned
from vecraga.library.search.naming import main_raga, name_ragas, name_singers, voice_of
from vecraga.library.search.similarity import Passage, similar_passages
from vecraga.library.search.subjects import Subject, file_of, load_subject
from vecraga.pictures import picture_path
from vecraga.raga import contour
from vecraga.raga.catalogue import by_key
from vecraga.raga.names import OWN_PREFIX
from vecraga.raga.notes import parse_tonic_hz
from vecraga.raga.svaras import svara_names, svara_shares
from vecraga.voice.timeline import Segment

MAX_TOP = 1000


@dataclass(frozen=True)
class RunnerUp:
    """The second likeliest tonic, and the raga that would follow from it."""

    tonic_hz: float
    raga: RagaAnswer


@dataclass(frozen=True)
class ItemAnswer:
    start_s: float
    end_s: float
    melody_s: float
    tonic_hz: float | None
    tonic_probability: float
    runner_up: RunnerUp | None
    raga: RagaAnswer
    singer: SingerAnswer
    svaras: dict[str, float]
    """The evidence: each svara's share of the melody."""


@dataclass(frozen=True)
class TimelineSegment:
    start_s: float
    end_s: float
    content: str
    singer: str | None
    raga: str | None
    tonic_hz: float | None


@dataclass(frozen=True)
class QueryResult:
    path: str
    duration_s: float
    tonic_hz: float | None
    raga: RagaAnswer
    singer: SingerAnswer
    segments: list[TimelineSegment]
    similar: list[Passage]
    items: list[ItemAnswer]
    tradition: str | None
    """The one that was assumed, if any."""
    recording: str | None
    """Its id, if the library has this audio."""
    labels: list[ShownLabel]
    damage: str | None
    library: str | None
    contour: Contour | None
    """Only if it was asked for."""


def query(
    library: LibraryFolder,
    path: PathLike,
    *,
    start_s: float | None = None,
    end_s: float | None = None,
    tonic: str | float | None = None,
    tradition: str | None = None,
    top: int = 5,
    with_contour: bool = False,
    device: str = "auto",
) -> QueryResult:
    """Describe a file, or a span of it. Without a library, the shipped references still name its raga."""
    check_top(top)
    tonic_hz = None if tonic is None else parse_tonic_hz(str(tonic))
    contents = library.contents_or_empty()
    heard_as = chosen_tradition(tradition, contents)
    subject = load_subject(
        contents,
        Path(path),
        start_s=start_s,
        end_s=end_s,
        tonic_hz=tonic_hz,
        device=device,
    )
    items, windows = subject.reading.items, subject.reading.windows
    ragas, singers = raga_namer(contents), singer_namer(contents)
    labels = _labels_of(contents, subject)
    if tradition is None:
        heard_as = next((label.value for label in labels if label.kind == "tradition"), heard_as)
    raga_answers = name_ragas(ragas, items, tradition=heard_as, top=top)
    otherwise = name_ragas(ragas, items, tradition=heard_as, top=top, runner_up=True)
    voices = [windows["voice"].vectors, *(voice_of(item, windows["voice"]) for item in items)]
    singer, *item_singers = name_singers(singers, voices, top=top)
    cents = melody(subject.heard, subject.segments)
    answers = [
        _item_answer(cents, *each) for each in zip(items, raga_answers, otherwise, item_singers, strict=True)
    ]
    own, tables = (
        [subject.recording.id] if subject.recording else [],
        contents.recipe.tables,
    )
    return QueryResult(
        path=str(file_of(contents, Path(path))) if own else str(path),
        duration_s=subject.heard.duration_s,
        tonic_hz=max(items, key=lambda item: item.melody_s).tonic_hz,
        raga=main_raga(items, raga_answers, top=top),
        singer=singer,
        segments=_timeline(
            singer_segments(subject.heard.arrays["statistics"], subject.segments, singers)
            if subject.heard.has_audio
            else [(segment, None) for segment in subject.segments],
            answers,
        ),
        similar=[
            passage
            for kind in WINDOW_KIND.values()
            for passage in similar_passages(
                contents, kind, tables[kind], windows[kind], top=top, leave_out=own
            )
        ],
        items=answers,
        tradition=heard_as,
        recording=own[0] if own else None,
        labels=labels,
        damage=subject.heard.damage,
        library=str(library.folder) if library.exists else None,
        contour=thinned(cents, subject.span) if with_contour else None,
    )


def plot(library: LibraryFolder, path: PathLike, to: PathLike, **options: Any) -> QueryResult:
    """`query` with these options, and its timeline, contour and svaras drawn as a .png, .svg or .pdf file."""
    from vecraga.library.search.query_picture import draw_query

    picture = picture_path(to)
    result = query(library, path, with_contour=True, **options)
    assert result.contour is not None
    draw_query(result, result.contour, picture)
    return replace(result, contour=None)


def check_top(top: int) -> None:
    if not 1 <= top <= MAX_TOP:
        raise UsageError(f"The number of results must be from 1 to {MAX_TOP}.")


def _labels_of(contents: Contents, subject: Subject) -> list[ShownLabel]:
    if not (recording := subject.recording):
        return []
    return shown_labels(contents.labels([recording.id]).get(recording.id, []), recording)


def _item_answer(
    cents: np.ndarray, item: Item, raga: RagaAnswer, otherwise: RagaAnswer, singer: SingerAnswer
) -> ItemAnswer:
    svaras = {}
    if item.tonic_hz:
        shares = svara_shares(contour.cut(cents, item.span), item.tonic_hz)
        svaras = dict(zip(svara_names_for(raga), shares.tolist(), strict=True))
    runner_up = RunnerUp(item.runner_up_hz, otherwise) if item.runner_up_hz else None
    return ItemAnswer(
        *item.span, item.melody_s, item.tonic_hz, item.tonic_probability, runner_up, raga, singer, svaras
    )


def svara_names_for(answer: RagaAnswer) -> tuple[str, ...]:
    """The twelve svaras as the likeliest raga's own tradition writes them."""
    listed = [candidate.key for candidate in answer.candidates if not candidate.key.startswith(OWN_PREFIX)]
    return by_key(listed[0]).svara_names if listed else svara_names(None)


def _timeline(sung: list[tuple[Segment, str | None]], items: list[ItemAnswer]) -> list[TimelineSegment]:
    found = []
    for segment, singer in sung:
        if segment.content not in MUSIC:
            found.append(TimelineSegment(*segment.span, segment.content, None, None, None))
            continue
        for item in items:
            if (span := segment.span.within(Span(item.start_s, item.end_s))).duration_s > 0:
                found.append(TimelineSegment(*span, segment.content, singer, item.raga.name, item.tonic_hz))
    return found
