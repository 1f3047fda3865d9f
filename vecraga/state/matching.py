"""Searching the catalogue: which items pass the filters of `list` and `export`, and how surely."""

import json
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from vecraga.label_rules import ITEM, lies_on
from vecraga.raga.catalogue import ragas, ragas_by_key
from vecraga.raga.names import display_name, is_name_of, name_key, parse_tradition
from vecraga.results import MATCHES
from vecraga.state.cache import Arrays, table_arrays, table_in
from vecraga.state.items import ItemTable, item_table
from vecraga.state.library_state import LibraryState
from vecraga.state.predictions import predictions_of
from vecraga.store.tables import is_in, where_in

_LABELLED, _NAMED, _GUESS, _NO_MATCH = range(len(MATCHES) + 1)


class Match(NamedTuple):
    recording: str
    row: int
    how: str | None
    """One of `MATCHES`, if a raga or a singer was asked for."""


@dataclass(frozen=True, eq=False)
class Matches:
    """In the order to show them."""

    items: ItemTable
    how: np.ndarray | None
    """Positions in `MATCHES`, if a raga or a singer was asked for."""

    def __len__(self) -> int:
        return len(self.items)

    def __iter__(self) -> Iterator[Match]:
        how = [None] * len(self) if self.how is None else [MATCHES[each] for each in self.how]
        return map(Match, self.items.ids(), self.items.rows.tolist(), how, strict=True)

    def take(self, chosen: np.ndarray | slice) -> Matches:
        return Matches(self.items.take(chosen), None if self.how is None else self.how[chosen])


def matching(
    state: LibraryState,
    ids: Collection[str] | None = None,
    *,
    raga: str | None = None,
    singer: str | None = None,
    tradition: str | None = None,
    labelled: bool | None = None,
    search: str | None = None,
) -> Matches:
    """The items that pass every filter: labelled, then named, then guesses by probability; else by path."""
    items = _by_path(state, item_table(state, ids))
    search_in, passes = _Search(state, items), np.ones(len(items), bool)
    wanted_tradition, named = parse_tradition(tradition) if tradition else None, []
    if raga is not None:
        named.append(search_in.ragas(raga, wanted_tradition))
    if singer is not None:
        named.append(search_in.singers(singer))
    if wanted_tradition:
        passes &= search_in.tradition(wanted_tradition)
    if labelled is not None:
        passes &= (search_in.labels(("raga", "singer"), lambda value: True) < _NO_MATCH) == labelled
    for word in filter(name_key, (search or "").split()):
        passes &= search_in.word(word)
    if not named:
        return Matches(items.take(passes), None)
    # With both a raga and a singer, an item is as sure as the less sure of the two.
    ranks = np.max(named, axis=0)
    found = np.flatnonzero(passes & (ranks < _NO_MATCH))
    return Matches(items, ranks.astype(int)).take(found[np.argsort(ranks[found], kind="stable")])


def _by_path(state: LibraryState, items: ItemTable) -> ItemTable:
    ids = state.files.select(["path", "recording"]).sort_by("path")["recording"]
    order = pc.index_in(items.recordings["recording"], ids).to_numpy()
    return items.take(np.argsort(order[items.owners], kind="stable"))


class _Search:
    """Its methods give a flag for each item, or a rank: a position in `MATCHES`, plus the doubt about a guess."""

    def __init__(self, state: LibraryState, items: ItemTable) -> None:
        self._state, self._items = state, items

    def ragas(self, text: str, tradition: str | None) -> np.ndarray:
        """A whole name means that raga alone: Kalyani is not Purvikalyani. Other text may be part of any name."""
        known = {*ragas_by_key(), *self._values(["raga"])}
        keys = {key for key in known if is_name_of(text, key, tradition)}
        keys = keys or {key for key in known if _is_part(text, *_spellings(key))}
        names = {display_name(key) for key in keys}

        def is_predicted(name: str, key: str | None) -> bool:
            # "Behag / Bihag" has the key of the first. A guess has only a name.
            first, *others = name.split(" / ")
            return (key in keys if key else first in names) or not names.isdisjoint(others)

        namesakes = {key for key in known if display_name(key) in names}
        return self._named("raga", keys, is_predicted, namesakes)

    def singers(self, text: str) -> np.ndarray:
        """Whole words of a name are meant if any name has them: Asha is then not Prakasha."""
        known = self._values(["singer"])
        names = {name for name in known if name_key(text) in _runs_of_words(name)}
        names = names or {name for name in known if _is_part(text, name)}
        return self._named("singer", names, lambda name, key: name in names, names)

    def tradition(self, tradition: str) -> np.ndarray:
        """The recording's own label, else that of the item's raga."""
        stated, keys = self._state.traditions(), {each.key for each in ragas() if each.tradition == tradition}
        by_raga = self._named("raga", keys, lambda name, key: key in keys, keys) < _NO_MATCH
        is_stated = self._items.in_recordings([id_ for id_ in stated if stated[id_] == tradition])
        return np.where(self._items.in_recordings(stated), is_stated, by_raga)

    def word(self, word: str) -> np.ndarray:
        """In a path, a tag, a label or a field."""
        files = self._state.files.select(["recording"]).filter(
            pc.match_substring(self._file_texts(), name_key(word))
        )
        kinds = set(self._state.label_log["kind"].unique().to_pylist()) - {"raga", "tonic", ITEM}
        ranks = np.minimum(
            self.labels(kinds, lambda value: _is_part(word, value)),
            self.labels(["raga"], lambda key: _is_part(word, display_name(key)) or is_name_of(word, key)),
        )
        return self._items.in_recordings(files["recording"]) | (ranks < _NO_MATCH)

    def _file_texts(self) -> pa.ChunkedArray:
        """For each of `files`, its path and tags as they are searched."""

        def fold() -> Arrays:
            files = self._state.files.select(["path", "tags"]).to_pydict().values()
            texts = [
                name_key("\0".join([path.decode(errors="replace"), *json.loads(tags or "{}").values()]))
                for path, tags in zip(*files, strict=True)
            ]
            return table_arrays(pa.table({"text": pa.array(texts, pa.string())}))

        return table_in(self._state.cached("file-texts", fold, source=self._state.version_of("files")))[
            "text"
        ]

    def labels(self, kinds: Collection[str], is_wanted: Callable[[str], bool]) -> np.ndarray:
        """By the labels in force that have a wanted value."""
        wanted, ranks = (
            set(filter(is_wanted, self._values(kinds))),
            np.full(len(self._items), float(_NO_MATCH)),
        )
        log = where_in(self._state.label_log, "kind", kinds)
        values = log["values"].combine_chunks()
        hits = log.take(pc.list_parent_indices(values).filter(is_in(values.flatten(), wanted)))
        for kind in hits["kind"].unique().to_pylist():
            labels = self._state.labels(
                where_in(hits, "kind", [kind])["recording"].unique().to_pylist(), kind
            )
            for position, id_, span in self._items.places(labels):
                for label in labels[id_]:
                    if not wanted.isdisjoint(label.values) and lies_on(label.span, span):
                        ranks[position] = min(ranks[position], _NAMED if label.is_self_label else _LABELLED)
        return ranks

    def _values(self, kinds: Collection[str]) -> list[str]:
        log = where_in(self._state.label_log, "kind", kinds)
        return log["values"].combine_chunks().flatten().unique().to_pylist()

    def _named(
        self, kind: str, keys: set[str], is_predicted: Callable[[str, str | None], bool], likely: set[str]
    ) -> np.ndarray:
        """By a label with one of `keys`, or by a prediction where the item has none. Only `likely` keys can pass."""
        is_predicted, ranks = cache(is_predicted), self.labels([kind], keys.__contains__)
        table = where_in(predictions_of(self._state, kind, likely), "verdict", ["named", "not sure"])
        columns = table.select(["row", "name", "likeliest", "key", "probability"]).to_pydict()
        hits = {
            row: _NAMED if name else _GUESS + (1 - probability) / 2
            for row, name, likeliest, key, probability in zip(*columns.values(), strict=True)
            if is_predicted(name or likeliest, key)
        }
        found = np.flatnonzero(np.isin(self._items.rows, list(hits)))
        ranks[found] = np.minimum(ranks[found], [hits[row] for row in self._items.rows[found].tolist()])
        return ranks


def _spellings(key: str) -> tuple[str, ...]:
    return display_name(key), *(ragas_by_key()[key].spellings if key in ragas_by_key() else ())


def _is_part(text: str, *names: str) -> bool:
    return bool(part := name_key(text)) and any(part in name_key(name) for name in names)


def _runs_of_words(name: str) -> set[str]:
    words = name.replace(".", " ").split()
    return {
        name_key("".join(words[first:stop]))
        for first in range(len(words))
        for stop in range(first + 1, len(words) + 1)
    }
