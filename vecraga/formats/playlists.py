"""M3U playlists, with an entry for each item."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

from vecraga.audio.spans import Span
from vecraga.formats.file_names import file_names
from vecraga.raga.names import split_singers, unambiguous_name
from vecraga.results import Entry, ListedItem
from vecraga.text import one_line, printable


def playlist_files(passages: Iterable[tuple[str, Entry, Span]]) -> dict[str, bytes]:
    """An M3U file for each name."""
    playlists = defaultdict(list)
    for name, entry, span in passages:
        playlists[name].append(_playlist_entry(entry, span))
    names = file_names({name: name for name in sorted(playlists)}, ".m3u8")
    return {names[name]: "".join(["#EXTM3U\n", *lines]).encode() for name, lines in playlists.items()}


def named_passages(
    entries: dict[str, Entry], kind: str, *, guesses: bool
) -> Iterator[tuple[str, Entry, Span]]:
    """Each item by its labels; else by a named prediction or, with `guesses`, by the likeliest name."""
    for entry in entries.values():
        for item in entry.items:
            said = [
                (each.importable_text, each.span.within(item.span))
                for each in entry.labels
                if each.kind == kind and item.has(each)
            ]
            predicted = item.predicted_raga if kind == "raga" else item.predicted_singer
            guess = predicted.likeliest if guesses and predicted.verdict == "not sure" else None
            if (name := predicted.name or guess) and not getattr(item, kind):
                said.append((unambiguous_name(predicted.key) if predicted.key else name, item.span))
            for text, span in sorted(said, key=lambda each: each[1]):
                for name in split_singers(text) if kind == "singer" else [text]:
                    yield name, entry, span


def shown_title(entry: Entry, item: ListedItem) -> str:
    """For a player: the item's title, else its recording's name and, if it is only a part, its number."""
    name = entry.tags.get("title") or Path(entry.path).stem
    return item.title or (name if item.span.duration_s > entry.duration_s - 1 else f"{name} {item.number:02}")


def _playlist_entry(entry: Entry, span: Span) -> str:
    item = max(entry.items, key=lambda item: item.span.overlap_s(span))
    lines = [f"#EXTINF:{round(span.duration_s)},{one_line(shown_title(entry, item))}"]
    if span.duration_s < entry.duration_s - 1:
        lines += [f"#EXTVLCOPT:start-time={span.start_s:.1f}", f"#EXTVLCOPT:stop-time={span.end_s:.1f}"]
    # A line break in a name would start another entry, and VLC reads #, ? and % as parts of a URL.
    is_plain = printable(entry.path).splitlines() == [entry.path] and not re.search("[#?%]", entry.path)
    return "\n".join([*lines, entry.path if is_plain else Path(entry.path).as_uri(), ""])
