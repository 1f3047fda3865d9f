"""All that `learn` and `review` choose among: each span that a person has labelled, and each other item."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from vecraga.audio.spans import Span
from vecraga.learning.classifier import PassageBatch
from vecraga.state.item_vectors import item_vectors, joined_vectors
from vecraga.state.items import ItemTable, item_table
from vecraga.state.labels import Label
from vecraga.state.library_state import LibraryState
from vecraga.state.passages import (
    Passage,
    is_on_item,
    item_passages,
    kept_labels,
    labelled_passages,
    stacked,
)

_WINDOWS_IN_MEMORY = 600_000
_WINDOWS_PER_PASSAGE = (4, 32)


class PassagePool:
    """The labelled passages come first, oldest first. Windows are read only when they are asked for."""

    def __init__(self, state: LibraryState, kind: str, ids: Collection[str] | None = None) -> None:
        self._state, self._kind = state, kind
        human = {
            id_: [each for each in labels if not each.is_self_label]
            for id_, labels in state.labels(ids, kind).items()
        }
        items = item_table(state, ids, with_gaps=True)
        self._most_windows = int(np.clip(_WINDOWS_IN_MEMORY // max(1, len(items)), *_WINDOWS_PER_PASSAGE))
        is_untouched, on_items = np.ones(len(items), bool), dict[int, Label]()
        for position, id_, span in items.places(human):
            is_untouched[position] = not any(label.span.overlap_s(span) for label in human[id_])
            whole = Span(0, items.recordings["duration_s"][items.owners[position]].as_py())
            if own := [each for each in human[id_] if is_on_item(each.span.within(whole), span)]:
                on_items[position] = own[0]

        labels = [label for own in human.values() for label in own]
        self._kept = kept_labels(labels)
        self.labels, labelled = self._labelled_batch(labels, items, on_items)
        self.given = {row: label.given for row, label in enumerate(self.labels)}
        self._items, unlabelled = joined_vectors(state, kind, items.take(is_untouched))
        self._loaded: dict[int, Passage] = {}
        self.batch = PassageBatch.joined([labelled, *unlabelled])
        """Without windows."""
        self.ids = [label.recording for label in self.labels] + self._items.ids()

    def _labelled_batch(
        self, labels: list[Label], items: ItemTable, on_items: dict[int, Label]
    ) -> tuple[list[Label], PassageBatch]:
        """The labels that have a vector. Where one lies on an item, the item's is at hand."""
        stored = list(item_vectors(self._state, self._kind, items.take(np.array([*on_items], int))))
        asked = list(on_items.values())
        found: list[Label | None] = [asked[position] for each in stored for position in each.positions]
        read = labelled_passages(self._state, self._kind, set(labels).difference(found))
        rows = {label: row for row, label in enumerate(found + [each.label for each in read])}
        batch = PassageBatch.joined([*(each.passages for each in stored), stacked(read)])
        labels = [label for label in labels if label in rows]
        return labels, batch.take(np.array([rows[label] for label in labels], int))

    def span(self, row: int) -> Span:
        first = len(self.labels)
        return self.labels[row].span if row < first else Span(*self._items.spans[row - first].tolist())

    def passages(self, rows: Collection[int]) -> list[Passage]:
        new, first = np.array(sorted(set(rows) - self._loaded.keys()), int), len(self.labels)
        read = labelled_passages(self._state, self._kind, [self.labels[row] for row in new[new < first]])
        read += item_passages(self._state, self._kind, self._items.take(new[new >= first] - first))
        for row, each in zip(new.tolist(), read, strict=True):
            self._loaded[row] = each.at_most(
                len(each.windows.spans) if each.label in self._kept else self._most_windows
            )
        return [self._loaded[row] for row in rows]

    def with_windows(self, rows: np.ndarray) -> PassageBatch:
        """These rows of `batch`."""
        return replace(stacked(self.passages(rows.tolist())), performances=self.batch.performances[rows])
