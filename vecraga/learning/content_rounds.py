"""Self-labelling of the timeline: long stretches on which the adapted network has no doubt."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np

from vecraga.learning.content_adapting import ContentAdapter
from vecraga.learning.gating import Outcome, gated
from vecraga.learning.splits import FOLDS
from vecraga.voice.contents import CONTENTS, FRAME_S, SILENCE, content_probabilities
from vecraga.voice.smoothing import runs
from vecraga.voice.timeline import frame_contents

_LEAST_PROBABILITY = 0.85
_LEAST_FRAMES = round(3 / FRAME_S)
_STRETCHES_PER_CONTENT = 3
_LEAST_GAIN = 0.005
"""These self-labels serve only the adapter, and one that merely ties on held-out songs often loses on new ones."""
_MOST_TESTED_FRAMES = round(600 / FRAME_S)

Frames = tuple[np.ndarray, ...]
"""A recording's content and content features by half second and, if they are labelled, their truth."""


class Stretch(NamedTuple):
    recording: str
    frames: range
    content: int


def fit_adapter(given: Sequence[Frames], self_labelled: Sequence[Frames] = ()) -> ContentAdapter:
    """Self-labels add at most half as many frames as people have labelled, and as many of each content."""
    columns = [np.concatenate(column) for column in zip(*given, strict=True)]
    if self_labelled:
        own = [np.concatenate(column) for column in zip(*self_labelled, strict=True)]
        by_content = [rows for index in range(len(CONTENTS)) if len(rows := np.flatnonzero(own[2] == index))]
        most = len(columns[2]) // (2 * max(1, len(by_content)))
        for rows in by_content:
            kept = rows[np.linspace(0, len(rows) - 1, min(most, len(rows))).astype(int)]
            columns = [np.concatenate([old, new[kept]]) for old, new in zip(columns, own, strict=True)]
    return ContentAdapter.fit(*columns)


def learn_content(
    given: Mapping[str, Frames], batches: Sequence[Mapping[str, Frames]], truth: Collection[str]
) -> Outcome[list[Stretch]]:
    """One round for each batch of unlabelled recordings. Those of `truth` may be held out."""
    tested = list(truth) if len(given) > 1 else []
    trials = [_trial(given, batches, tested[fold::FOLDS]) for fold in range(min(FOLDS, len(tested)))]
    rounds = islice(self_labelling(list(given.values()), batches), 1, None)
    return gated((added for added, _ in rounds), trials, len(batches), least_gain=_LEAST_GAIN)


def _trial(
    given: Mapping[str, Frames], batches: Sequence[Mapping[str, Frames]], tested: Sequence[str]
) -> Iterator[list[float]]:
    asked = [tuple(column[:_MOST_TESTED_FRAMES] for column in given[id_]) for id_ in tested]
    for _, adapter in self_labelling([own for id_, own in given.items() if id_ not in tested], batches):
        yield [timeline_accuracy(adapter, frames) for frames in asked]


def timeline_accuracy(adapter: ContentAdapter, frames: Frames) -> float:
    content, features, truth = frames
    return float(np.mean(frame_contents(adapter.apply(content, features)) == truth))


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
            for id_, heard in batch.items()
            for frames, content in sure_stretches(adapter.apply(*heard))
        ]
        if not added:
            return
        for id_, frames, content in added:
            own.append((*(column[frames] for column in batch[id_]), np.full(len(frames), content)))
        adapter = fit_adapter(given, own)
        yield added, adapter


def sure_stretches(content: np.ndarray) -> list[tuple[range, int]]:
    """The longest few of each content but silence, in order of time."""
    probabilities = content_probabilities(content)
    states = np.where(probabilities.max(axis=1) >= _LEAST_PROBABILITY, probabilities.argmax(axis=1), SILENCE)
    long = sorted((run for run in runs(states) if len(run) >= _LEAST_FRAMES), key=len, reverse=True)
    found = [
        (run, index)
        for index in range(len(CONTENTS))
        if index != SILENCE
        for run in [run for run in long if states[run.start] == index][:_STRETCHES_PER_CONTENT]
    ]
    return sorted(found, key=lambda stretch: stretch[0].start)
