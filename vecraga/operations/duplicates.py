"""`list --duplicates`: copies, re-encodings and excerpts. Playlists use them to hold each performance once."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import pyarrow.compute as pc

from vecraga.audio.spans import Span
from vecraga.results import Duplicate, Entry
from vecraga.state.duplicates import SAME_LENGTH_S, Link, find_links
from vecraga.state.library_state import LibraryState
from vecraga.state.matching import matching

_HELD_SHARE = 0.8
"""A playlist leaves out a passage if it has this much of its audio already."""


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
    passages, links = list(passages), defaultdict(list)
    for link in find_links(state, {entry.recording for _, entry, _ in passages}):
        links[link.recording].append(link)
    linked = {*links, *(link.original for own in links.values() for link in own)}

    def preference(row: int) -> tuple[bool, float, bool]:
        _, entry, span = passages[row]
        return not Path(entry.path).exists(), -round(span.duration_s / 10), entry.recording in links

    held: dict[tuple[str, str], list[Span]] = defaultdict(list)
    repeats = set()
    for row in sorted(
        (row for row, each in enumerate(passages) if each[1].recording in linked), key=preference
    ):
        name, entry, span = passages[row]
        places = list(_places(links, entry.recording, span, set()))
        if any(
            sum(map(there.overlap_s, held[name, id_])) >= _HELD_SHARE * span.duration_s
            for id_, there in places
        ):
            repeats.add(row)
        else:
            for id_, there in places:
                held[name, id_].append(there)
    return [passage for row, passage in enumerate(passages) if row not in repeats]


def _places(links: dict[str, list[Link]], id_: str, span: Span, seen: set[str]) -> Iterator[tuple[str, Span]]:
    """The passage itself, and the parts of it that are in its originals, and in theirs."""
    yield id_, span
    for link in links.get(id_, []):
        if link.span.overlap_s(span) and link.original not in seen:
            there = span.within(link.span).shifted(link.original_start_s - link.span.start_s)
            yield from _places(links, link.original, there, seen | {id_})
