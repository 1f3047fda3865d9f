"""From a recording's features and corrections to its timeline, items and vectors. This needs no audio."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Self

import numpy as np

from vecraga.audio.spans import BLOCK_S, Span
from vecraga.learning.content import ContentAdapter
from vecraga.raga import contour
from vecraga.raga.drone import DRONE_BINS
from vecraga.raga.embedding import OwnModel, pool
from vecraga.raga.items import ItemSummary, WindowedItem, find_items, with_evidence
from vecraga.raga.phrases import phrase_windows
from vecraga.state.labels import Label
from vecraga.state.line_windows import line_windows
from vecraga.state.pipeline import Pipeline, analyse
from vecraga.state.records import NO_WINDOWS, Embeddings, Features, Item, Windows
from vecraga.state.sound import sound_of
from vecraga.voice.embedding import voice_windows
from vecraga.voice.timeline import CONTENTS, FRAME_S, SILENCE, SPEECH, VOCAL, Segment, segments

MUSIC = ("vocal", "instrumental")


@dataclass(frozen=True)
class Corrections:
    """The labels that change how a recording is embedded, and the library's content adapter."""

    tonics: tuple[tuple[Span, float], ...] = ()
    content_labels: tuple[Label, ...] = ()
    adapter: ContentAdapter | None = field(default=None, compare=False)

    @classmethod
    def from_labels(cls, labels: Iterable[Label], adapter: ContentAdapter | None = None) -> Self:
        labels = [label for label in labels if not label.is_self_label]
        tonics = tuple((label.span, float(label.values[0])) for label in labels if label.kind == "tonic")
        return cls(tonics, tuple(label for label in labels if label.kind == "content"), adapter)

    @property
    def adapter_version(self) -> str:
        return self.adapter.version if self.adapter else ""

    def with_labels(self, labels: Iterable[Label]) -> Self:
        return self.from_labels(labels, self.adapter)

    def with_tonics_of(self, items: Iterable[Item]) -> Self:
        """For embedding a short span: the items around it know the tonic better than the span alone does."""
        known = tuple((item.span, item.tonic_hz) for item in items if item.tonic_hz)
        return replace(self, tonics=known + self.tonics)


def analyse_and_embed(
    path: Path,
    duration_s: float,
    pipeline: Pipeline,
    corrections: Corrections,
    threads: int,
    device: str,
    report: Callable[[float], None],
) -> tuple[Features, Embeddings]:
    """The job that `ingest` gives a worker. `duration_s` is an estimate, for reporting the share done."""
    features = analyse(
        path,
        pipeline,
        threads=threads,
        device=device,
        on_progress=lambda done_s: report(done_s / max(duration_s, done_s)),
    )
    return features, embed(features, pipeline, corrections)


def embed(
    features: Features, pipeline: Pipeline, corrections: Corrections, span: Span | None = None
) -> Embeddings:
    """The items and windows of the recording, or of `span` of it."""
    span = span or Span(0.0, features.duration_s)
    parts = timeline(features, corrections, span)
    cents = melody(features, parts)
    tonics = [
        (each.within(span).shifted(-span.start_s), hz)
        for each, hz in corrections.tonics
        if each.overlap_s(span)
    ]
    sound = sound_of(features, parts, span)
    found = find_items(
        contour.cut(cents, span), _drone(features)[span.rows(BLOCK_S)], tonics=tonics, sound=sound
    )

    def placed(within_span: Span) -> Span:
        return within_span.shifted(span.start_s).within(span)

    found = [replace(item, span=placed(item.span), windows=list(map(placed, item.windows))) for item in found]
    found = [with_evidence(item, cents) for item in found]
    sung = [part.span for part in parts if part.content == "vocal"]
    items = [
        Item(
            **{each.name: getattr(item, each.name) for each in fields(ItemSummary)},
            vocal_s=sum(map(item.span.overlap_s, sung)),
        )
        for item in found
    ]
    if model := pipeline.raga_model:
        found = [_embedded_by(model, features.arrays | {"cents": cents}, item) for item in found]
        items = list(map(_with_own_vectors, items, found, strict=True))
    raga_spans = [window for item in found for window in item.windows]
    voice = (
        Windows.of(*voice_windows(features.arrays["statistics"], parts)) if features.has_audio else NO_WINDOWS
    )
    phrase_spans, phrase_vectors = phrase_windows(contour.cut(features.arrays["cents"], span))
    windows = {
        "raga": Windows.of(raga_spans, np.vstack([item.window_vectors for item in found])),
        "voice": voice,
        "phrase": Windows(phrase_spans + span.start_s, phrase_vectors),
        "rendition": line_windows(cents, items),
    }
    return Embeddings(items, windows)


def content_truth(features: Features, labels: Iterable[Label]) -> np.ndarray:
    """For each half second, the position in `CONTENTS` of what `labels` say is there, or -1."""
    likeliest = features.arrays["content"].argmax(axis=1)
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


def timeline(features: Features, corrections: Corrections, span: Span | None = None) -> list[Segment]:
    """Segments that cover the recording, or `span` of it."""
    content = features.arrays["content"]
    if corrections.adapter and features.has_audio:
        content = corrections.adapter.apply(content, features.arrays["content_features"])
    truth = content_truth(features, corrections.content_labels)
    content = np.where(truth[:, None] < 0, content, 255 * np.eye(len(CONTENTS), dtype=np.uint8)[truth])
    found = segments(content, features.duration_s)
    if span is None:
        return found
    return [Segment(part.span.within(span), part.content) for part in found if part.span.overlap_s(span)]


def melody(features: Features, parts: list[Segment]) -> np.ndarray:
    """The contour where there is music: speech has pitch too, but no raga."""
    cents = np.zeros_like(features.arrays["cents"])
    for part in parts:
        if part.content in MUSIC:
            rows = part.span.rows(contour.HOP_S)
            cents[rows] = features.arrays["cents"][rows]
    return cents


def _drone(features: Features) -> np.ndarray:
    if features.has_audio:
        return features.arrays["drone"]
    return np.zeros((int(features.duration_s // BLOCK_S) + 1, DRONE_BINS), np.float16)


def _with_own_vectors(item: Item, own: WindowedItem) -> Item:
    return replace(
        item,
        vector=own.vector,
        runner_up_vector=own.runner_up_vector,
        catalogue_vector=item.vector,
        catalogue_runner_up_vector=item.runner_up_vector,
    )


def _embedded_by(model: OwnModel, arrays: dict[str, np.ndarray], item: WindowedItem) -> WindowedItem:
    """The item, with the vectors of a library's own model in place of the shipped model's."""
    vectors = model.embed(arrays, item.tonic_hz or contour.BASE_HZ, item.windows)
    if item.vector is None:
        return replace(item, window_vectors=vectors)
    weights = [contour.voiced_s(arrays["cents"], span) for span in item.windows]
    other = pool(model.embed(arrays, item.runner_up_hz, item.windows), weights) if item.runner_up_hz else None
    return replace(item, window_vectors=vectors, vector=pool(vectors, weights), runner_up_vector=other)
