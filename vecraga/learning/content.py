"""Adapting the timeline to a library's content labels, and self-labelling it in rounds."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import NamedTuple, Self

import numpy as np

from vecraga.learning.folds import FOLDS
from vecraga.learning.rounds import Outcome, gate_rounds
from vecraga.learning.timbres import NO_TIMBRES, Timbres
from vecraga.numerics import at_most, evenly_spaced, runs
from vecraga.runtime.weights import digest_of
from vecraga.voice.timeline import (
    CONTENTS,
    FEATURES,
    FRAME_S,
    SILENCE,
    content_probabilities,
    frame_contents,
    stored_content,
)

_MAX_FRAMES_PER_CONTENT = 2000
_MAX_ANCHORS = 128
_KERNEL_WIDTH = 0.35
"""The root-mean-square distance between features, each from -1 to 1, over which a correction fades."""
_RIDGE = 0.1
_FIT_STEPS = 200
_MAX_SHIFT_LOG_ODDS = 3.0
"""Labelled spans include a little of their neighbours, which must not overturn confident predictions."""
_ANCHORS_FOR_MAX_SHIFT = 10

_MIN_STRETCH_PROBABILITY = 0.85
_MIN_STRETCH_FRAMES = round(3 / FRAME_S)
_STRETCHES_PER_CONTENT = 3
_MIN_ACCURACY_GAIN = 0.005
"""Above zero, because an adapter that only ties on held-out songs often does worse on new ones."""
_MAX_TESTED_FRAMES = round(600 / FRAME_S)

type Frames = tuple[np.ndarray, ...]
"""A recording's content and content features by half second and, if they are labelled, their truth."""


class Stretch(NamedTuple):
    """A self-label: a run of half seconds, and its index into `CONTENTS`."""

    recording: str
    frames: range
    content: int


@dataclass(frozen=True, eq=False)
class ContentAdapter:
    """Shifts the network's logits for sounds near the labelled ones, and leaves other sounds alone.

    A correction is local so that labelling one flute as instrumental does not silence every singer.
    """

    anchors: np.ndarray
    """`[anchors, FEATURES]`: features of labelled frames that the network got wrong."""
    shifts: np.ndarray
    """`[anchors, 4]`"""
    timbres: Timbres = NO_TIMBRES

    @classmethod
    def fit(cls, content: np.ndarray, content_features: np.ndarray, truth: np.ndarray) -> Self:
        """`truth` indexes `CONTENTS`, one per half second. With no labels, or no errors, nothing changes."""
        by_content = [np.flatnonzero(truth == index) for index in range(len(CONTENTS))]
        rows = np.concatenate([own[evenly_spaced(len(own), _MAX_FRAMES_PER_CONTENT)] for own in by_content])
        # A labelled span includes its pauses, which are no evidence against silence.
        rows = rows[(content[rows, SILENCE] < 255) | (truth[rows] == SILENCE)]
        content, features, truth = content[rows], content_features[rows], truth[rows]
        anchors = features[at_most(np.flatnonzero(content.argmax(axis=1) != truth).tolist(), _MAX_ANCHORS)]
        shifts = np.zeros((len(anchors), len(CONTENTS)), np.float32)
        if len(anchors) == 0:
            return cls(anchors.reshape(0, FEATURES), shifts)
        nearness = _nearness(features, anchors)
        prior, wanted = content_probabilities(content), np.eye(len(CONTENTS), dtype=np.float32)[truth]
        # Softmax regression by Böhning's bound on the Hessian: one inverse, and every step is downhill.
        step = np.linalg.inv(nearness.T @ nearness / 2 + _RIDGE * np.eye(len(anchors))).astype(np.float32)
        for _ in range(_FIT_STEPS):
            odds = prior * np.exp(np.clip(nearness @ shifts, -30, 30))
            errors = odds / odds.sum(axis=1, keepdims=True) - wanted
            shifts -= step @ (nearness.T @ errors + _RIDGE * shifts)
        return cls(anchors, shifts)

    def apply(
        self, content: np.ndarray, content_features: np.ndarray, statistics: np.ndarray | None = None
    ) -> np.ndarray:
        """The corrected content, uint8 `[half seconds, 4]`. The timbres need the voice `statistics`."""
        if statistics is not None:
            content = self.timbres.apply(content, statistics)
        if len(self.anchors) == 0:
            return content
        shifts = _nearness(content_features, self.anchors) @ self.shifts
        most = _MAX_SHIFT_LOG_ODDS * min(1, len(self.anchors) / _ANCHORS_FOR_MAX_SHIFT)
        shifts *= most / np.maximum(np.ptp(shifts, axis=1, keepdims=True), most)
        corrected = stored_content(np.log(content_probabilities(content)) + shifts)
        return np.where(content[:, [SILENCE]] == 255, content, corrected)

    @cached_property
    def version(self) -> str:
        return digest_of(self.to_arrays())

    def to_arrays(self) -> dict[str, np.ndarray]:
        return {"anchors": self.anchors, "shifts": self.shifts} | self.timbres._asdict()

    @classmethod
    def from_arrays(cls, arrays: dict[str, np.ndarray]) -> Self:
        return cls(arrays["anchors"], arrays["shifts"], Timbres(arrays["vectors"], arrays["is_instrument"]))


def fit_adapter(given: Sequence[Frames], self_labelled: Sequence[Frames] = ()) -> ContentAdapter:
    """Fit on human labels and self-labels. The latter add at most half as many frames, split evenly by content."""
    columns = [np.concatenate(column) for column in zip(*given, strict=True)]
    if self_labelled:
        own = [np.concatenate(column) for column in zip(*self_labelled, strict=True)]
        by_content = [rows for index in range(len(CONTENTS)) if len(rows := np.flatnonzero(own[2] == index))]
        most = len(columns[2]) // (2 * max(1, len(by_content)))
        for rows in by_content:
            kept = rows[evenly_spaced(len(rows), most)]
            columns = [np.concatenate([old, new[kept]]) for old, new in zip(columns, own, strict=True)]
    return ContentAdapter.fit(*columns)


def learn_content(
    given: Mapping[str, Frames], batches: Sequence[Mapping[str, Frames]], truth: Collection[str]
) -> Outcome[list[Stretch]]:
    """Self-label one batch of recordings per round. The labelled recordings in `truth` may be held out."""
    tested = list(truth) if len(given) > 1 else []
    trials = [_trial(given, batches, tested[fold::FOLDS]) for fold in range(min(FOLDS, len(tested)))]
    rounds = islice(self_labelling(list(given.values()), batches), 1, None)
    return gate_rounds((added for added, _ in rounds), trials, len(batches), least_gain=_MIN_ACCURACY_GAIN)


def self_labelling(
    given: Sequence[Frames], batches: Sequence[Mapping[str, Frames]]
) -> Iterator[tuple[list[Stretch], ContentAdapter]]:
    """Round by round from 0, which adds nothing: the stretches added, and the adapter refitted with them."""
    adapter = fit_adapter(given)
    yield [], adapter
    own: list[Frames] = []
    for batch in batches:
        added = [
            Stretch(id_, frames, content)
            for id_, columns in batch.items()
            for frames, content in confident_stretches(adapter.apply(*columns))
        ]
        if not added:
            return
        for id_, frames, content in added:
            own.append((*(column[frames] for column in batch[id_]), np.full(len(frames), content)))
        adapter = fit_adapter(given, own)
        yield added, adapter


def confident_stretches(content: np.ndarray) -> list[tuple[range, int]]:
    """The longest few confident stretches of each content except silence, in time order."""
    probabilities = content_probabilities(content)
    states = np.where(
        probabilities.max(axis=1) >= _MIN_STRETCH_PROBABILITY, probabilities.argmax(axis=1), SILENCE
    )
    long = sorted((run for run in runs(states) if len(run) >= _MIN_STRETCH_FRAMES), key=len, reverse=True)
    found = [
        (run, index)
        for index in range(len(CONTENTS))
        if index != SILENCE
        for run in [run for run in long if states[run.start] == index][:_STRETCHES_PER_CONTENT]
    ]
    return sorted(found, key=lambda stretch: stretch[0].start)


def timeline_accuracy(adapter: ContentAdapter, frames: Frames) -> float:
    content, features, truth = frames
    return float(np.mean(frame_contents(adapter.apply(content, features)) == truth))


def _nearness(features: np.ndarray, anchors: np.ndarray) -> np.ndarray:
    a, b = features.astype(np.float32) / 127, anchors.astype(np.float32) / 127
    squared = ((a * a).sum(axis=1)[:, None] + (b * b).sum(axis=1) - 2 * a @ b.T) / FEATURES
    return np.exp(-squared / _KERNEL_WIDTH**2)


def _trial(
    given: Mapping[str, Frames], batches: Sequence[Mapping[str, Frames]], tested: Sequence[str]
) -> Iterator[list[float]]:
    held_out = [tuple(column[:_MAX_TESTED_FRAMES] for column in given[id_]) for id_ in tested]
    for _, adapter in self_labelling([own for id_, own in given.items() if id_ not in tested], batches):
        yield [timeline_accuracy(adapter, frames) for frames in held_out]
