"""All that `learn` and `review` choose among: each span that a person has labelled, and each other item."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from vecraga.audio.spans import Span
from vecraga.learning.classifier import PassageBatch
from vecraga.state.item_vectors import joined_vectors
from vecraga.state.items import item_table
from vecraga.state.library_state import LibraryState
from vecraga.state.passages import (
    Passage,
    given_labels,
    item_passages,
    kept_labels,
    labelled_passages,
    stacked,
)

_WINDOWS_IN_MEMORY = 600_000
_WINDOWS_PER_PASSAGE = (4, 32)


class PassagePool:
    """The labelled passages come first, oldest first. The windows of the others are read when they are needed."""

    def __init__(self, state: LibraryState, kind: str, ids: Collection[str] | None = None) -> None:
        human = {
            id_: [each for each in labels if not each.is_self_label]
            for id_, labels in state.labels(ids, kind).items()
        }
        items = item_table(state, ids, with_gaps=True)
        is_untouched = np.ones(len(items), bool)
        for position, id_, span in items.places(human):
            is_untouched[position] = not any(label.span.overlap_s(span) for label in human[id_])
        self._state, self._kind = state, kind
        self._items, unlabelled = joined_vectors(state, kind, items.take(is_untouched))
        self._most_windows = int(np.clip(_WINDOWS_IN_MEMORY // max(1, len(items)), *_WINDOWS_PER_PASSAGE))

        labels = [label for own in human.values() for label in own]
        kept = kept_labels(labels)
        labelled = [
            each.at_most(len(each.windows.spans) if each.label in kept else self._most_windows)
            for each in labelled_passages(state, kind, labels)
            if len(each.windows.spans)
        ]
        self._loaded = dict(enumerate(labelled))
        self.given = given_labels(labelled)
        self.batch = PassageBatch.joined([stacked(labelled), *unlabelled])
        """Without windows."""
        self.ids = [each.recording or "" for each in labelled] + self._items.ids()

    def span(self, row: int) -> Span:
        first = len(self.given)
        return self._loaded[row].span if row < first else Span(*self._items.spans[row - first].tolist())

    def passages(self, rows: Collection[int]) -> list[Passage]:
        new = np.array([row for row in rows if row not in self._loaded], int)
        read = item_passages(self._state, self._kind, self._items.take(new - len(self.given)))
        self._loaded |= {
            row: each.at_most(self._most_windows) for row, each in zip(new.tolist(), read, strict=True)
        }
        return [self._loaded[row] for row in rows]

    def with_windows(self, rows: np.ndarray) -> PassageBatch:
        """These rows of `batch`."""
        return replace(stacked(self.passages(rows.tolist())), performances=self.batch.performances[rows])
