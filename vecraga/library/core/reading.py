"""From what was heard, and what people have corrected, to a timeline, items and vectors. Needs no audio."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace

import numpy as np

from vecraga.audio.windows import BLOCK_S, Span
from vecraga.learning.content_adapting import ContentAdapter
from vecraga.library.core.label_log import Label
from vecraga.library.core.recipe import Recipe
from vecraga.library.core.records import Heard, Item, Reading, Windows
from vecraga.raga import contour
from vecraga.raga.drone import DRONE_BINS
from vecraga.raga.extractor import pool
from vecraga.raga.own_model import OwnModel
from vecraga.raga.phrase_windows import phrase_windows
from vecraga.raga.reading import Item as MelodyItem
from vecraga.raga.reading import read_melody
from vecraga.voice.contents import CONTENTS, FRAME_S, SILENCE, SPEECH, VOCAL
from vecraga.voice.timeline import Segment, segments
from vecraga.voice.vectors import voice_windows

MUSIC = ("vocal", "instrumental")
_NO_VOICE = Windows.of([], np.zeros((0, 0), np.float32))


@dataclass(frozen=True)
class Corrections:
    """The labels that change how a recording is read."""

    tonics: tuple[tuple[Span, float], ...] = ()
    contents: tuple[Label, ...] = ()
    adapter: ContentAdapter | None = field(default=None, compare=False)

    @classmethod
    def from_labels(cls, labels: Iterable[Label], adapter: ContentAdapter | None = None) -> Corrections:
        labels = [label for label in labels if not label.is_self_label]
        return cls(
            tuple((label.span, float(label.values[0])) for label in labels if label.kind == "tonic"),
            tuple(label for label in labels if label.kind == "content"),
            adapter,
        )


def content_truth(heard: Heard, labels: Iterable[Label]) -> np.ndarray:
    """For each half second, the position in `CONTENTS` of what `labels` say is there, or -1."""
    likeliest = heard.arrays["content"].argmax(axis=1)
    truth = np.full(len(likeliest), -1)
    for label in labels:
        content = CONTENTS.index(label.values[0])
        rows = slice(*(round(min(time_s / FRAME_S, len(truth))) for time_s in label.span))
        if not (label.is_whole or label.cut_from_whole):
            truth[rows] = content
        elif content == VOCAL:
            # A vocal recording still has interludes: the label says only that its voice is not speech.
            truth[rows][likeliest[rows] == SPEECH] = content
        else:
            truth[rows][likeliest[rows] != SILENCE] = content
    return truth


def timeline(heard: Heard, corrections: Corrections, span: Span | None = None) -> list[Segment]:
    """Segments that cover the recording, or `span` of it."""
    content = heard.arrays["content"]
    if corrections.adapter and heard.has_audio:
        content = corrections.adapter.apply(content, heard.arrays["content_features"])
    truth = content_truth(heard, corrections.contents)
    content = np.where(truth[:, None] < 0, content, 255 * np.eye(len(CONTENTS), dtype=np.uint8)[truth])
    found = segments(content, heard.duration_s)
    if span is None:
        return found
    return [Segment(part.span.within(span), part.content) for part in found if part.span.overlap_s(span)]


def melody(heard: Heard, parts: list[Segment]) -> np.ndarray:
    """The contour where there is music: speech has pitch too, but no raga."""
    cents = np.zeros_like(heard.arrays["cents"])
    for part in parts:
        if part.content in MUSIC:
            rows = part.span.rows(contour.HOP_S)
            cents[rows] = heard.arrays["cents"][rows]
    return cents


def read(heard: Heard, recipe: Recipe, corrections: Corrections, span: Span | None = None) -> Reading:
    """The items and windows of the recording, or of `span` of it."""
    span = span or Span(0.0, heard.duration_s)
    parts = timeline(heard, corrections, span)
    found = read_melody(
        contour.cut(melody(heard, parts), span),
        _drone(heard)[span.rows(BLOCK_S)],
        tonics=[
            (s.within(span).shifted(-span.start_s), hz) for s, hz in corrections.tonics if s.overlap_s(span)
        ],
    )

    def placed(within_span: Span) -> Span:
        return within_span.shifted(span.start_s).within(span)

    if model := recipe.raga_model:
        arrays = heard.arrays | {"cents": melody(heard, parts)}
        found = [_embedded_by(model, arrays, item, list(map(placed, item.windows))) for item in found]
    items = [
        Item(
            placed(item.span),
            item.tonic_hz,
            item.tonic_probability,
            item.runner_up_hz,
            item.melody_s,
            item.vector,
            item.runner_up_vector,
            sum(part.span.overlap_s(placed(item.span)) for part in parts if part.content == "vocal"),
        )
        for item in found
    ]
    raga_spans = [placed(window) for item in found for window in item.windows]
    phrase_spans, phrase_vectors = phrase_windows(contour.cut(heard.arrays["cents"], span))
    windows = {
        "raga": Windows.of(raga_spans, np.vstack([item.window_vectors for item in found])),
        "voice": Windows.of(*voice_windows(heard.arrays["statistics"], parts))
        if heard.has_audio
        else _NO_VOICE,
        "phrase": Windows(phrase_spans + span.start_s, phrase_vectors),
    }
    return Reading(items, windows)


def _drone(heard: Heard) -> np.ndarray:
    if heard.has_audio:
        return heard.arrays["drone"]
    return np.zeros((int(heard.duration_s // BLOCK_S) + 1, DRONE_BINS), np.float16)


def _embedded_by(
    model: OwnModel, arrays: dict[str, np.ndarray], item: MelodyItem, spans: list[Span]
) -> MelodyItem:
    """The item with a library's own model's vectors, for its windows at `spans` of the recording."""
    vectors = model.embed(arrays, item.tonic_hz or contour.BASE_HZ, spans)
    if item.vector is None:
        return replace(item, window_vectors=vectors)
    weights = [contour.voiced_s(arrays["cents"], span) for span in spans]
    other = pool(model.embed(arrays, item.runner_up_hz, spans), weights) if item.runner_up_hz else None
    return replace(item, window_vectors=vectors, vector=pool(vectors, weights), runner_up_vector=other)


def with_tonics_of(items: list[Item], corrections: Corrections) -> Corrections:
    """For reading a short span: the items around it know the tonic better than the span alone does."""
    known = tuple((item.span, item.tonic_hz) for item in items if item.tonic_hz)
    return replace(corrections, tonics=known + corrections.tonics)
