"""`list --duplicates`: copies, re-encodings and excerpts. Elsewhere they make a performance count once."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from typing import Any

import pyarrow.compute as pc

from vecraga.audio.spans import Span
from vecraga.results import Duplicate, Entry
from vecraga.state.duplicates import SAME_LENGTH_S, Link, find_links
from vecraga.state.library_state import LibraryState
from vecraga.state.matching import matching

_HELD_SHARE = 0.8
"""A passage is a repeat if this much of its audio is held already."""


def duplicates(state: LibraryState, filters: dict[str, Any]) -> list[Duplicate]:
    """Those that involve the recordings that pass the filters of `list`, by the original's path."""
    ids = {match.recording for match in matching(state, **filters)}
    counts = state.files_of(ids)["recording"].value_counts()
    copied = counts.field("values").filter(pc.greater(counts.field("counts"), 1)).to_pylist()
    links = [link for link in find_links(state) if link.recording in ids or link.original in ids]
    involved = {*copied, *(link.recording for link in links), *(link.original for link in links)}
    locations, recordings = state.locations(involved), state.recordings(involved)

    def shown(link: Link, kind: str, path: str) -> Duplicate:
        there = Span(0, link.span.duration_s).shifted(link.original_start_s)
        there = there.within(recordings[link.original].span)
        return Duplicate(
            kind, path, *link.span, locations[link.original].paths[0], *there, link.recording, link.original
        )

    def kind_of(link: Link) -> str:
        own_s, original_s = recordings[link.recording].duration_s, recordings[link.original].duration_s
        if link.span.duration_s < own_s - SAME_LENGTH_S:
            return "overlap"
        return "excerpt" if own_s < original_s - SAME_LENGTH_S else "re-encoding"

    found = [shown(link, kind_of(link), locations[link.recording].paths[0]) for link in links]
    for id_ in recordings.keys() & copied:
        found += [
            shown(Link(id_, recordings[id_].span, id_, 0.0), "copy", path)
            for path in locations[id_].paths[1:]
        ]
    return sorted(found, key=lambda each: (each.original, each.original_start_s, each.path))


def once_each(
    state: LibraryState, passages: Iterable[tuple[str, Entry, Span]]
) -> list[tuple[str, Entry, Span]]:
    """The passages of named playlists, without those whose audio is in their playlist already.

    Of several, the one that stays is a file that exists, then the longest, then the original.
    """
    passages = list(passages)
    links = links_by_recording(state, {entry.recording for _, entry, _ in passages})

    def preference(row: int) -> tuple[bool, float, bool]:
        _, entry, span = passages[row]
        return not Path(entry.path).exists(), -round(span.duration_s / 10), entry.recording in links

    linked = {*links, *(link.original for own in links.values() for link in own)}
    rows = sorted((row for row, each in enumerate(passages) if each[1].recording in linked), key=preference)
    heard: dict[str, Performances] = defaultdict(lambda: Performances(links))
    repeats = set()
    for row in rows:
        name, entry, span = passages[row]
        if not heard[name].add(entry.recording, span):
            repeats.add(row)
    return [passage for row, passage in enumerate(passages) if row not in repeats]


def links_by_recording(state: LibraryState, ids: Collection[str]) -> dict[str, list[Link]]:
    links = defaultdict(list)
    for link in find_links(state, ids):
        links[link.recording].append(link)
    return dict(links)


class Performances:
    """A set of passages, in which the same audio counts once, whatever file it is in."""

    def __init__(self, links: dict[str, list[Link]]) -> None:
        self._links = links
        self._held: dict[str, list[Span]] = defaultdict(list)

    def add(self, id_: str, span: Span) -> bool:
        """Whether its audio was new."""
        places = list(_places(self._links, id_, span, set()))
        if any(
            sum(map(there.overlap_s, self._held[each])) >= _HELD_SHARE * span.duration_s
            for each, there in places
        ):
            return False
        for each, there in places:
            self._held[each].append(there)
        return True


def _places(links: dict[str, list[Link]], id_: str, span: Span, seen: set[str]) -> Iterator[tuple[str, Span]]:
    """The passage itself, and the parts of it that are in its originals, and in theirs."""
    yield id_, span
    for link in links.get(id_, []):
        if link.span.overlap_s(span) and link.original not in seen:
            there = span.within(link.span).shifted(link.original_start_s - link.span.start_s)
            yield from _places(links, link.original, there, seen | {id_})
