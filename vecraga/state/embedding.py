"""From a recording's features and corrections to its timeline, items and vectors. This needs no audio."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Self

import numpy as np

from vecraga.audio.spans import BLOCK_S, Span
from vecraga.label_rules import ITEM, lies_on
from vecraga.learning.content import ContentAdapter
from vecraga.raga import contour, renditions
from vecraga.raga.drone import DRONE_BINS
from vecraga.raga.embedding import OwnModel, pool, shipped_embedder
from vecraga.raga.items import (
    LEAST_ITEM_MELODY_S,
    ItemSummary,
    WindowedItem,
    choose_tonic,
    find_items,
    item_on,
    with_evidence,
)
from vecraga.raga.phrases import phrase_windows
from vecraga.raga.tonic import TonicCandidate
from vecraga.state.cuts import SAME_S, outside, with_given
from vecraga.state.labels import Label
from vecraga.state.pipeline import Pipeline, analyse
from vecraga.state.records import NO_WINDOWS, Embeddings, Features, Item, Windows
from vecraga.state.sound import sound_of
from vecraga.voice.embedding import voice_windows
from vecraga.voice.timeline import CONTENTS, FRAME_S, SILENCE, SPEECH, VOCAL, Segment, clipped, segments

MUSIC = ("vocal", "instrumental")


@dataclass(frozen=True)
class Corrections:
    """The labels that change how a recording is embedded, and the library's content adapter."""

    tonics: tuple[tuple[Span, float], ...] = ()
    content_labels: tuple[Label, ...] = ()
    adapter: ContentAdapter | None = field(default=None, compare=False)
    items: tuple[Span, ...] = ()
    """The spans that a person has made items."""

    @classmethod
    def from_labels(cls, labels: Iterable[Label], adapter: ContentAdapter | None = None) -> Self:
        labels = [label for label in labels if not label.is_self_label]
        tonics = tuple((label.span, float(label.values[0])) for label in labels if label.kind == "tonic")
        items = tuple(label.span for label in labels if label.kind == ITEM)
        return cls(tonics, tuple(label for label in labels if label.kind == "content"), adapter, items)

    @property
    def adapter_version(self) -> str:
        return self.adapter.version if self.adapter else ""

    def with_labels(self, labels: Iterable[Label]) -> Self:
        return self.from_labels(labels, self.adapter)

    def with_tonics_of(self, items: Iterable[Item]) -> Self:
        """For embedding a short span: the items around it know the tonic better than the span alone does."""
        known = tuple((item.span, item.tonic_hz) for item in items if item.tonic_hz)
        return replace(self, tonics=known + self.tonics)

    def keeps(self, item: Item, before: Corrections) -> bool:
        """Whether an item that was found under `before` need not be found again. It may still be cut."""
        given_up = (part for span in before.items for part in outside(span, self.items))
        # Its neighbours are found again too, or their ends would keep the cuts.
        near = Span(item.span.start_s - 2 * SAME_S, item.span.end_s + 2 * SAME_S)
        return self._on(item.span) == before._on(item.span) and not any(
            part.overlap_s(near) > SAME_S for part in given_up
        )

    def _on(self, span: Span) -> list[tuple[Span, object]]:
        said = [*self.tonics, *((label.span, label.values) for label in self.content_labels)]
        return [(each.within(span), value) for each, value in said if each.overlap_s(span) > SAME_S]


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
    features: Features,
    pipeline: Pipeline,
    corrections: Corrections,
    span: Span | None = None,
    *,
    kept: Mapping[Item, Windows] | None = None,
) -> Embeddings:
    """The items and windows of the recording, or of `span` of it.

    `kept` are stored items with their raga windows. They stay as they are, unless a person's cuts change them.
    """
    span, kept = span or Span(0.0, features.duration_s), kept or {}
    parts = timeline(features, corrections, span)
    cents, sung = melody(features, parts), [part.span for part in parts if part.content == "vocal"]
    ready = {item.span: (item, windows) for item, windows in kept.items()}
    found = {
        item.span: item
        for stretch in (outside(span, ready) if ready else [span])
        for item in _automatic_items(features, parts, cents, corrections, stretch)
    }
    around = sorted([*kept, *found.values()], key=lambda item: item.span)

    def finished(item: WindowedItem) -> tuple[Item, Windows]:
        item = with_evidence(item, cents)
        summary = {each.name: getattr(item, each.name) for each in fields(ItemSummary)}
        stored = Item(**summary, vocal_s=sum(map(item.span.overlap_s, sung)))
        if model := pipeline.raga_model:
            item = _embedded_by(model, features.arrays | {"cents": cents}, item)
            stored = _with_own_vectors(stored, item)
        return stored, Windows.of(item.windows, item.window_vectors)

    embedded = [
        ready.get(each)
        or finished(found.get(each) or _given_item(features, cents, corrections, each, around))
        for each in with_given([item.span for item in around], corrections.items)
    ]
    raga = [own for _, own in embedded if len(own.spans)] or [embedded[0][1]]
    voice = (
        Windows.of(*voice_windows(features.arrays["statistics"], parts)) if features.has_audio else NO_WINDOWS
    )
    phrase_spans, phrase_vectors = phrase_windows(contour.cut(features.arrays["cents"], span))
    items = [item for item, _ in embedded]
    windows = {
        "raga": Windows(*map(np.vstack, zip(*raga, strict=True))),
        "voice": voice,
        "phrase": Windows(phrase_spans + span.start_s, phrase_vectors),
        "rendition": _line_windows(cents, items),
    }
    return Embeddings(items, windows)


def _automatic_items(
    features: Features, parts: list[Segment], cents: np.ndarray, corrections: Corrections, span: Span
) -> list[WindowedItem]:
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

    return [replace(item, span=placed(item.span), windows=list(map(placed, item.windows))) for item in found]


def _given_item(
    features: Features, cents: np.ndarray, corrections: Corrections, span: Span, around: Sequence[ItemSummary]
) -> WindowedItem:
    """`span` as one item. If it is short, the item that it was cut from knows the tonic better."""
    embedder, source = shipped_embedder(), max(around, key=lambda item: item.span.overlap_s(span))
    given = [(each.overlap_s(span), hz) for each, hz in reversed(corrections.tonics) if lies_on(each, span)]
    if not contour.melodic_stretches(cents, span):
        choices = []
    elif given:
        choices = [TonicCandidate(max(given, key=lambda each: each[0])[1], 1.0)]
    elif source.tonic_hz and contour.melody_s(cents, span) < LEAST_ITEM_MELODY_S:
        choices = [TonicCandidate(source.tonic_hz, source.tonic_probability)]
    else:
        choices = choose_tonic(cents, _drone(features), span, embedder)
    return item_on(cents, span, choices, embedder)


def _line_windows(cents: np.ndarray, items: Iterable[ItemSummary]) -> Windows:
    """For the index of renditions: those of each item that has melody, on its own tonic."""
    found = [(np.zeros((0, 2)), np.zeros((0, renditions.DIM), np.float32))]
    for item in items:
        if item.tonic_hz and item.vector is not None:
            spans, vectors = renditions.rendition_windows(contour.cut(cents, item.span), item.tonic_hz)
            found.append((spans + item.span.start_s, vectors))
    return Windows(*map(np.vstack, zip(*found, strict=True)))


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
        content = corrections.adapter.apply(
            content, features.arrays["content_features"], features.arrays["statistics"]
        )
    truth = content_truth(features, corrections.content_labels)
    content = np.where(truth[:, None] < 0, content, 255 * np.eye(len(CONTENTS), dtype=np.uint8)[truth])
    found = segments(content, features.duration_s)
    return found if span is None else clipped(found, span)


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
