"""Passages: the items and labelled spans of a library, with the vectors that the classifiers need."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from hashlib import blake2b
from typing import NamedTuple
from zlib import crc32

import numpy as np

from vecraga.audio.spans import Span
from vecraga.learning.classifier import PassageBatch
from vecraga.learning.training_set import (
    USUAL_CAPS,
    Caps,
    Given,
    TrainingSet,
    labelled_windows,
    limit_self_labels,
    window_budgets,
)
from vecraga.numerics import unit
from vecraga.raga.evidence import DIM as EVIDENCE_DIM
from vecraga.state.cache import cached_arrays, digest, table_digest
from vecraga.state.corrections import corrections_of
from vecraga.state.embedding import Corrections, embed, timeline
from vecraga.state.items import ItemTable
from vecraga.state.labels import Label
from vecraga.state.library_state import LibraryState, batched_by_length
from vecraga.state.records import ITEM_SHARE, NO_WINDOWS, WINDOW_KIND, Features, Item, Recording, Windows
from vecraga.store.tables import where_in
from vecraga.voice.embedding import voice_windows
from vecraga.voice.timeline import Segment, clipped

_BATCH_S = 150 * 3600
_LABEL_SHARE = 0.8
"""How much of a window must lie inside a labelled span to count as part of it."""
_SAME_EDGE_S = 1
_CACHED_FROM_LABELS, _CACHED_GROUPS = 300, 64
_PLACED_BY = ["recording", "operation", "embedded_by", "items_start"]


@dataclass(frozen=True, eq=False, slots=True)
class Passage:
    """A stretch of audio with one raga or one singer."""

    recording: str | None
    span: Span
    item: Item
    """The item that it is, or that holds most of it."""
    vector: np.ndarray | None
    """Its windows, pooled. None where there is no melody, or no singing."""
    windows: Windows
    seconds: float
    """Of melody, or of singing."""
    tradition: str | None
    label: Label | None = None
    is_whole: bool = False
    """Whether it is all of its recording."""
    evidence: np.ndarray | None = None
    """The svaras heard in it, if it is a whole item."""

    @property
    def label_span(self) -> tuple[float | None, float | None]:
        """The start and end that a label on it would have."""
        return (None, None) if self.is_whole else self.span

    def with_windows(self, windows: Windows) -> Passage:
        return replace(self, windows=windows, vector=_pooled(windows), evidence=None)

    def in_catalogue_space(self) -> Passage:
        """With the shipped model's vector of its item, in a library that has its own model."""
        return replace(self, vector=self.item.catalogue_vector, windows=NO_WINDOWS)

    def on_runner_up(self) -> Passage:
        """The same passage, supposing that its second likeliest tonic is the right one."""
        item = replace(
            self.item, tonic_probability=1.0, catalogue_vector=self.item.catalogue_runner_up_vector
        )
        return replace(self, vector=item.runner_up_vector, evidence=item.runner_up_evidence, item=item)

    def at_most(self, windows: int) -> Passage:
        """With fewer windows, to bound time or memory. They are stored as float16, so that loses nothing more."""
        spans, vectors = self.windows.at_most(windows)
        return replace(self, windows=Windows(spans, vectors.astype(np.float16)))

    def best_window(self, vector: np.ndarray) -> tuple[Span, float]:
        """The window that is most like `vector`, and its cosine."""
        cosines = self.windows.vectors @ vector
        return Span(*self.windows.spans[cosines.argmax()].tolist()), min(float(cosines.max()), 1.0)


class RecordingVectors(NamedTuple):
    """A recording's items, and its windows for one kind of label: raga or singer."""

    kind: str
    recording: Recording | None
    items: list[Item]
    windows: Windows
    tradition: str | None

    def item_passages(self) -> list[Passage]:
        return [self.item_passage(item) for item in self.items]

    def item_passage(self, item: Item) -> Passage:
        inside = (
            self.windows.select(self.windows.share_in(item.span) >= ITEM_SHARE)
            if len(self.windows.spans)
            else NO_WINDOWS
        )
        vector = item.vector if self.kind == "raga" else _pooled(inside)
        id_ = self.recording.id if self.recording else None
        return Passage(
            id_,
            item.span,
            item,
            vector,
            inside,
            self._seconds(item),
            self.tradition,
            is_whole=len(self.items) == 1,
            evidence=item.evidence if self.kind == "raga" else None,
        )

    def label_passage(self, state: LibraryState, label: Label) -> Passage | None:
        """None if there is no melody, or no singing, under the label."""
        assert self.recording is not None
        span = label.span.within(self.recording.span)
        seconds = [
            self._seconds(each) * span.overlap_s(each.span) / max(each.span.duration_s, 1e-9)
            for each in self.items
        ]
        item = self.items[int(np.argmax(seconds))]
        passage = replace(self.item_passage(item), span=span, label=label, is_whole=label.is_whole)
        if not is_on_item(span, item.span) or not len(passage.windows.spans):
            shares = self.windows.share_in(span)
            windows = self.windows.select(shares >= _LABEL_SHARE)
            if shares.any() and not len(windows.spans):  # the span is shorter than a window, or between two
                windows = self._windows_of(state, label.recording, span)
            passage = replace(passage.with_windows(windows), seconds=sum(seconds))
        return None if passage.vector is None else passage

    def _windows_of(self, state: LibraryState, id_: str, span: Span) -> Windows:
        features, corrections, parts = _analysis(state, id_)
        if self.kind == "singer":
            return Windows.of(*voice_windows(features.arrays["statistics"], clipped(parts, span)))
        return embed(features, state.pipeline, corrections.with_tonics_of(self.items), span).windows["raga"]

    def _seconds(self, item: Item) -> float:
        return item.melody_s if self.kind == "raga" else item.vocal_s


def is_on_item(span: Span, item: Span) -> bool:
    return max(abs(span.start_s - item.start_s), abs(span.end_s - item.end_s)) <= _SAME_EDGE_S


@lru_cache(maxsize=1)
def _analysis(state: LibraryState, id_: str) -> tuple[Features, Corrections, list[Segment]]:
    """Kept for the recording's next label: a duet may have hundreds."""
    features, corrections = state.features(state.recordings([id_])[id_]), corrections_of(state, id_)
    return features, corrections, timeline(features, corrections)


def tradition_lookup(
    state: LibraryState, ids: Collection[str] | None, asked: str | None = None
) -> Callable[[str | None], str | None]:
    """Which ragas compete for each recording: the tradition asked for, else its own label, else the library's."""
    assumed, labelled = state.assumed_tradition(asked), {} if asked else state.traditions(ids)
    return lambda recording: labelled.get(recording or "", assumed)


def load_embedded(
    state: LibraryState,
    kind: str,
    ids: Collection[str] | None = None,
    *,
    tradition: str | None = None,
    raga_windows: bool = True,
) -> Iterator[RecordingVectors]:
    """These recordings or all, in the order stored, without those whose vectors are from another model.

    An item has its own raga vector, so predicting is quicker without `raga_windows`.
    """
    window_kind, traditions = WINDOW_KIND[kind], tradition_lookup(state, ids, tradition)
    recordings = [
        each for each in state.recordings(ids).values() if state.pipeline.is_comparable(each, window_kind)
    ]
    for batch in in_batches(recordings, _BATCH_S):
        items = state.items(batch)
        windows = state.windows(batch, window_kind) if raga_windows or kind != "raga" else {}
        for each in batch:
            yield RecordingVectors(
                kind, each, items[each.id], windows.get(each.id, NO_WINDOWS), traditions(each.id)
            )


def in_batches(recordings: Iterable[Recording], batch_s: float) -> Iterator[list[Recording]]:
    """In the order stored, so that each part of a table is read once."""
    return batched_by_length(
        sorted(recordings, key=lambda each: each.placements["items"].rows.start), batch_s
    )


def item_passages(
    state: LibraryState, kind: str, items: ItemTable, *, tradition: str | None = None
) -> list[Passage]:
    """With their windows. The items' vectors must be from the library's model."""
    found, wanted = dict[int, Passage](), set(items.rows.tolist())
    for each in load_embedded(state, kind, set(items.ids()), tradition=tradition):
        assert each.recording is not None
        placed = zip(each.recording.placements["items"].rows, each.items, strict=True)
        found |= {row: each.item_passage(item) for row, item in placed if row in wanted}
    return [found[row] for row in items.rows.tolist()]


def kept_labels(labels: Sequence[Label], caps: Caps = USUAL_CAPS) -> dict[Label, int]:
    """Those of `labels`, oldest first, that a classifier learns from; with the windows that each may give."""
    budgets = window_budgets({row: label.given for row, label in enumerate(labels)}, caps=caps)
    return {labels[row]: budget for row, budget in budgets.items()}


def labelled_passages(state: LibraryState, kind: str, labels: Collection[Label]) -> list[Passage]:
    """In the order of `labels`. Those with no current vectors under them are left out."""
    by_recording = defaultdict(list)
    found: dict[Label, Passage | None] = {}
    for label in labels:
        by_recording[label.recording].append(label)
    for embedded in load_embedded(state, kind, by_recording):
        assert embedded.recording is not None
        found |= {
            label: embedded.label_passage(state, label) for label in by_recording[embedded.recording.id]
        }
    return [passage for label in labels if (passage := found.get(label))]


def library_training_set(state: LibraryState, kind: str, labels: Sequence[Label]) -> TrainingSet:
    """What a classifier learns from these labels, oldest first."""
    return limit_self_labels(library_windows(state, kind, labels))


def library_windows(
    state: LibraryState, kind: str, labels: Sequence[Label], *, in_catalogue_space: bool = False
) -> TrainingSet:
    """The same before self-labels are averaged, while any recording can still be left out."""
    kept, groups = list(kept_labels(labels))[::-1], defaultdict(list)

    def read(own: list[Label]) -> TrainingSet:
        passages = labelled_passages(state, kind, own)
        if in_catalogue_space:
            passages = [each for each in map(Passage.in_catalogue_space, passages) if each.vector is not None]
        return labelled_windows(stacked(passages), given_labels(passages))

    if len(kept) < _CACHED_FROM_LABELS:
        return read(kept)
    # Many labelled recordings are slow to gather, so a new label rereads only its own group of names.
    for label in kept:
        groups[crc32(repr(label.values).encode()) % _CACHED_GROUPS].append(label)
    stored = where_in(state.present, "recording", {label.recording for label in kept})
    placements = {row.pop("recording"): row for row in stored.select(_PLACED_BY).to_pylist()}
    corrections = where_in(state.label_log, "kind", ["tonic", "content"])
    shared = digest(state.folder, state.pipeline.tables, table_digest(corrections), in_catalogue_space)

    def cached(own: list[Label]) -> TrainingSet:
        source = [(each, placements.get(each.recording)) for each in own]
        return TrainingSet.from_arrays(
            cached_arrays("training", (shared, source), lambda: read(own).to_arrays())
        )

    return TrainingSet.joined([cached(groups[number]) for number in sorted(groups)])


def window_tonics(state: LibraryState, passage: Passage) -> list[tuple[Span, float]]:
    """Each window of a raga's passage, with the tonic of the item that it lies in."""
    (items,) = state.items(state.recordings([passage.recording or ""]).values()).values()
    return [
        (span, max((item.span.overlap_s(span), item.tonic_hz) for item in items if item.tonic_hz)[1])
        for span in map(Span._make, passage.windows.spans.tolist())
    ]


def given_labels(passages: Sequence[Passage]) -> dict[int, Given]:
    return {row: passage.label.given for row, passage in enumerate(passages) if passage.label}


def stacked(passages: Sequence[Passage]) -> PassageBatch:
    """As arrays. Each needs a vector, which stands in for its windows if they were not loaded."""
    vectors = np.array([passage.vector for passage in passages])
    windows = [
        each.windows.vectors if len(each.windows.spans) else vectors[[row]]
        for row, each in enumerate(passages)
    ]
    evidence = np.zeros((len(passages), EVIDENCE_DIM), np.float16)
    for row, passage in enumerate(passages):
        if passage.evidence is not None:
            evidence[row] = passage.evidence
    return PassageBatch(
        vectors,
        np.concatenate(windows) if windows else vectors,
        np.array([len(own) for own in windows], int),
        np.array([passage.seconds for passage in passages]),
        np.array([performance_number(passage.recording) for passage in passages], int),
        np.array([passage.tradition or "" for passage in passages]),
        np.array([passage.item.tonic_probability for passage in passages]),
        evidence,
        np.array([np.linalg.norm(own.mean(axis=0, dtype=np.float32)) for own in windows]),
    )


def performance_number(recording: str | None) -> int:
    """A recording's id, as `PassageBatch.performances` holds it."""
    return int.from_bytes(blake2b(recording.encode(), digest_size=7).digest()) if recording else -1


def _pooled(windows: Windows) -> np.ndarray | None:
    return unit(windows.vectors.sum(axis=0, dtype=np.float32)) if len(windows.spans) else None
