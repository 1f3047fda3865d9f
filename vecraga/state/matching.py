"""Searching the catalogue: which items pass the filters of `list` and `export`, and how surely."""

import json
import os
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from functools import cache, cached_property
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from vecraga.audio.spans import Span
from vecraga.raga.catalogue import ragas, ragas_by_key
from vecraga.raga.names import display_name, is_name_of, name_key, parse_tradition
from vecraga.results import ITEM, MATCHES, lies_on
from vecraga.state.items import item_spans
from vecraga.state.labels import Label, label_over
from vecraga.state.library_state import LibraryState, where_in
from vecraga.state.predictions import prediction_table

_LABELLED, _NAMED, _GUESS = range(len(MATCHES))

type _Place = tuple[str, int]
"""A recording, and the row of one of its items."""
type _Hits = dict[_Place, tuple[int, float]]
"""For each item, its position in `MATCHES`, and the probability of a guess."""


class Match(NamedTuple):
    recording: str
    row: int
    how: str | None
    """One of `MATCHES`, if a raga or a singer was asked for."""


def by_path(state: LibraryState) -> list[str]:
    return state.files_of().select(["path", "recording"]).sort_by("path")["recording"].unique().to_pylist()


def matching(
    state: LibraryState,
    ids: Collection[str] | None = None,
    *,
    raga: str | None = None,
    singer: str | None = None,
    tradition: str | None = None,
    labelled: bool | None = None,
    search: str | None = None,
    guesses: bool = True,
) -> list[Match]:
    """The items that pass every filter: labelled, then named, then guesses by probability; else by path."""
    spans = item_spans(state, ids)
    search_in = _Search(state, spans)
    places = [(id_, row) for id_ in by_path(state) for row in spans.get(id_, ())]
    wanted_tradition, named, tests = parse_tradition(tradition) if tradition else None, [], []
    if raga is not None:
        named.append(search_in.ragas(raga, wanted_tradition))
    if singer is not None:
        named.append(search_in.singers(singer))
    if wanted_tradition:
        tests.append(search_in.tradition(wanted_tradition))
    if labelled is not None:
        with_label = {place for place, _ in search_in.labels(("raga", "singer"), lambda value: True)}
        tests.append(lambda place: (place in with_label) == labelled)
    tests += [search_in.word(word) for word in (search or "").split() if name_key(word)]
    tests += [hits.__contains__ for hits in named]
    places = [place for place in places if all(test(place) for test in tests)]
    if not named:
        return [Match(*place, None) for place in places]
    # With both a raga and a singer, an item is as sure as the less sure of the two.
    ranks = {place: max((hits[place][0], -hits[place][1]) for hits in named) for place in places}
    return [
        Match(*place, MATCHES[ranks[place][0]])
        for place in sorted(places, key=ranks.__getitem__)
        if guesses or ranks[place][0] != _GUESS
    ]


class _Search:
    def __init__(self, state: LibraryState, spans: dict[str, dict[int, Span]]) -> None:
        self._state, self._spans = state, spans

    def ragas(self, text: str, tradition: str | None) -> _Hits:
        """A whole name means that raga alone: Kalyani is not Purvikalyani. Other text may be part of any name."""
        known = {*ragas_by_key(), *self._values(["raga"])}
        keys = {key for key in known if is_name_of(text, key, tradition)}
        keys = keys or {key for key in known if _is_part(text, *_spellings(key))}
        names = {display_name(key) for key in keys}

        def is_predicted(name: str, key: str | None) -> bool:
            # "Behag / Bihag" has the key of the first. A guess has only a name.
            first, *others = name.split(" / ")
            return (key in keys if key else first in names) or not names.isdisjoint(others)

        return self._named("raga", keys.__contains__, is_predicted)

    def singers(self, text: str) -> _Hits:
        """Whole words of a name are meant if any name has them: Asha is then not Prakasha."""
        known = self._values(["singer"])
        names = {name for name in known if name_key(text) in _runs_of_words(name)}
        names = names or {name for name in known if _is_part(text, name)}
        return self._named("singer", names.__contains__, lambda name, key: name in names)

    def tradition(self, tradition: str) -> Callable[[_Place], bool]:
        """The recording's own label, else that of the item's raga."""
        stated, keys = self._state.traditions(), {each.key for each in ragas() if each.tradition == tradition}
        by_raga = self._named("raga", keys.__contains__, lambda name, key: key in keys)
        return lambda place: stated[place[0]] == tradition if place[0] in stated else place in by_raga

    def word(self, word: str) -> Callable[[_Place], bool]:
        """In a path, a tag, a label or a field."""
        folded = name_key(word)
        ids = {id_ for id_, text in self._file_texts if folded in text}
        kinds = set(self._state.label_log["kind"].unique().to_pylist()) - {"raga", "tonic", ITEM}
        hits = [
            *self.labels(kinds, lambda value: _is_part(word, value)),
            *self.labels(["raga"], lambda key: _is_part(word, display_name(key)) or is_name_of(word, key)),
        ]
        places = {place for place, _ in hits}
        return lambda place: place[0] in ids or place in places

    @cached_property
    def _file_texts(self) -> list[tuple[str, str]]:
        files = self._state.files_of().select(["recording", "path", "tags"]).to_pydict().values()
        return [
            (id_, name_key("\0".join([os.fsdecode(path), *json.loads(tags).values()])))
            for id_, path, tags in zip(*files, strict=True)
        ]

    def labels(
        self, kinds: Collection[str], is_wanted: Callable[[str], bool]
    ) -> Iterator[tuple[_Place, Label]]:
        """Each label in force that has a wanted value, with each item that it lies on."""
        wanted = set(filter(is_wanted, self._values(kinds)))
        log = where_in(self._state.label_log, "kind", kinds)
        values = log["values"].combine_chunks()
        is_hit = pc.is_in(values.flatten(), pa.array(list(wanted), pa.string()))
        hits = log.take(pc.list_parent_indices(values).filter(is_hit))
        for kind in hits["kind"].unique().to_pylist():
            ids = where_in(hits, "kind", [kind])["recording"].unique().to_pylist()
            for id_, labels in self._state.labels(ids, kind).items():
                for label in labels:
                    if not wanted.isdisjoint(label.values):
                        spans = self._spans.get(id_, {})
                        yield from (((id_, row), label) for row in spans if lies_on(label.span, spans[row]))

    def _values(self, kinds: Collection[str]) -> list[str]:
        log = where_in(self._state.label_log, "kind", kinds)
        return log["values"].combine_chunks().flatten().unique().to_pylist()

    def _named(
        self, kind: str, is_wanted: Callable[[str], bool], is_predicted: Callable[[str, str | None], bool]
    ) -> _Hits:
        """By a label, or by a prediction where the item has none."""
        is_predicted, predicted = cache(is_predicted), defaultdict(list)
        table = where_in(prediction_table(self._state, kind), "verdict", ["named", "not sure"])
        columns = table.select(["recording", "row", "name", "likeliest", "key", "probability"]).to_pydict()
        for id_, row, name, likeliest, key, probability in zip(*columns.values(), strict=True):
            if row in self._spans.get(id_, ()) and is_predicted(name or likeliest, key):
                predicted[id_].append((row, (_NAMED, 1.0) if name else (_GUESS, probability)))
        labels = self._state.labels(predicted, kind)
        hits = {
            (id_, row): hit
            for id_, own in predicted.items()
            for row, hit in own
            if not label_over(labels.get(id_, []), kind, self._spans[id_][row])
        }
        return hits | {
            place: (_NAMED if label.is_self_label else _LABELLED, 1.0)
            for place, label in self.labels([kind], is_wanted)
        }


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
