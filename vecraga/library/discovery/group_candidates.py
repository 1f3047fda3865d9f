"""The items that `discover` groups, their windows, and what the library already takes them for."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from vecraga.learning.raga_naming import RagaAnswer
from vecraga.learning.singer_naming import SingerAnswer
from vecraga.library.core.contents import Contents
from vecraga.library.core.records import Item, Recording, Windows
from vecraga.library.core.references import WINDOW_KIND, raga_namer, singer_namer
from vecraga.library.core.traditions import chosen_tradition
from vecraga.library.search.naming import name_ragas, name_singers
from vecraga.networks.vectors import unit

_AT_ONCE = 2000


@dataclass(frozen=True, eq=False)
class Candidate:
    recording: Recording
    item: Item


def _stored_at(recording: Recording) -> int:
    """Batches in this order read each part of a table once."""
    return recording.placements["items"].rows.start


class Candidates:
    """Reads what is stored about items, for one kind of label: raga or singer."""

    def __init__(self, contents: Contents, kind: str, tradition: str | None = None) -> None:
        self.contents, self.kind = contents, kind
        self._table = contents.recipe.tables[WINDOW_KIND[kind]]
        self._asked_tradition, self._tradition = tradition, chosen_tradition(tradition, contents)

    def unlabelled(self) -> tuple[list[Candidate], np.ndarray, Counter[str]]:
        """The items with no person's label, their vectors [n, D], and why the others were left out.

        They are in the order of their ids, so the order of ingesting does not change the groups.
        """
        recordings = sorted(self.contents.recordings().values(), key=_stored_at)
        labels = self.contents.labels(kind=self.kind)
        kept, vectors, left_out = [], [], Counter[str]()
        for start in range(0, len(recordings), _AT_ONCE):
            batch, unnamed = recordings[start : start + _AT_ONCE], []
            for recording, items in zip(batch, self.contents.items(batch).values(), strict=True):
                given = [label.span for label in labels.get(recording.id, []) if not label.is_self_label]
                for item in items:
                    if sum(span.overlap_s(item.span) for span in given) > item.span.duration_s / 2:
                        left_out["labelled"] += 1
                    elif self._is_outdated(recording):
                        left_out["needs refresh"] += 1
                    else:
                        unnamed.append(Candidate(recording, item))
            for candidate, vector in zip(unnamed, self.vectors(unnamed), strict=True):
                if vector is None:
                    left_out["no melody" if self.kind == "raga" else "no voice"] += 1
                else:
                    kept.append(candidate)
                    vectors.append(vector)
        order = sorted(range(len(kept)), key=lambda row: kept[row].recording.id)
        return [kept[row] for row in order], np.array([vectors[row] for row in order], np.float32), left_out

    def _is_outdated(self, recording: Recording) -> bool:
        placed = recording.placements.get(WINDOW_KIND[self.kind])
        return placed is not None and placed.table != self._table

    def vectors(self, candidates: Sequence[Candidate]) -> list[np.ndarray | None]:
        """One unit vector an item, or None where it has no melody or voice."""
        if self.kind == "raga":
            return [candidate.item.vector for candidate in candidates]
        return [
            unit(each.vectors.sum(axis=0)) if len(each.spans) else None for each in self.windows(candidates)
        ]

    def windows(self, candidates: Sequence[Candidate]) -> list[Windows]:
        stored = self.contents.windows((each.recording for each in candidates), self._table)
        nothing = Windows.of([], np.zeros((0, 0), np.float32))
        found = [stored.get(each.recording.id, nothing) for each in candidates]
        return [
            windows.select(windows.share_in(each.item.span) >= 0.5)
            for each, windows in zip(candidates, found, strict=True)
        ]

    def answers(self, candidates: Sequence[Candidate], *, top: int) -> list[RagaAnswer | SingerAnswer]:
        """What `query` says of each item."""
        by_tradition = defaultdict(list)
        for position, candidate in sorted(
            enumerate(candidates), key=lambda pair: _stored_at(pair[1].recording)
        ):
            by_tradition[self.tradition_of(candidate)].append(position)
        found: dict[int, RagaAnswer | SingerAnswer] = {}
        for tradition, positions in by_tradition.items():
            for start in range(0, len(positions), _AT_ONCE):
                batch = positions[start : start + _AT_ONCE]
                answers = self._name([candidates[position] for position in batch], tradition, top)
                found.update(zip(batch, answers, strict=True))
        return [found[position] for position in range(len(candidates))]

    def _name(
        self, candidates: list[Candidate], tradition: str | None, top: int
    ) -> Sequence[RagaAnswer | SingerAnswer]:
        if self.kind == "raga":
            items = [candidate.item for candidate in candidates]
            return name_ragas(raga_namer(self.contents), items, tradition=tradition, top=top)
        voices = [windows.vectors for windows in self.windows(candidates)]
        return name_singers(singer_namer(self.contents), voices, top=top)

    def tradition_of(self, candidate: Candidate) -> str | None:
        labelled = None if self._asked_tradition else self._traditions.get(candidate.recording.id)
        return labelled or self._tradition

    @cached_property
    def _traditions(self) -> dict[str, str]:
        return {id_: labels[0].values[0] for id_, labels in self.contents.labels(kind="tradition").items()}
