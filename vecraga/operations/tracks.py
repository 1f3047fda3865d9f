"""Items as tagged audio files of their own."""

import math
import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO, NamedTuple

from vecraga.audio.decode import open_audio
from vecraga.audio.spans import Span
from vecraga.audio.tracks import TrackFormat, cut_tracks, track_format
from vecraga.errors import AudioError, UsageError
from vecraga.formats.file_names import MOST_NAME_BYTES, file_names, safe_stem
from vecraga.formats.playlists import shown_title
from vecraga.notation import span_text
from vecraga.operations.browse import audio_file
from vecraga.results import Entry, ListedItem, Track
from vecraga.state.cuts import SAME_S
from vecraga.state.entries import entries
from vecraga.state.items import item_spans
from vecraga.state.library_state import LibraryState
from vecraga.state.targets import recording_with_id
from vecraga.text import one_line

_SIGNATURE = re.compile(r"cut by vecraga from recording:(\w+)")
_FIELD_TAGS = ("album", "composer", "date", "genre", "tala")
_INHERITED_TAGS = ("album", "album_artist", "date", "genre")


class Source(NamedTuple):
    """A recording's file, and the items to be cut from it."""

    entry: Entry
    path: Path
    format: TrackFormat

    @classmethod
    def of(cls, state: LibraryState, entry: Entry) -> Source:
        """Raises `VecragaError` or `OSError` if its audio is not at hand."""
        path = audio_file(state, recording_with_id(state, entry.recording))
        return cls(entry, path, track_format(path, is_damaged=entry.damage is not None))

    def tracks(self) -> Iterator[BinaryIO]:
        def span_of(item: ListedItem) -> Span:
            """The last takes whatever is left, since packets may add up to a little more than their sound."""
            return Span(item.start_s, math.inf) if item.end_s > self.entry.duration_s - SAME_S else item.span

        return cut_tracks(
            self.path, self.format, [(span_of(item), _tags(self.entry, item)) for item in self.entry.items]
        )


def track_names(sources: Sequence[Source]) -> list[str]:
    """For each item of each, in order. They sort by recording and number."""
    items = [(source, item) for source in sources for item in source.entry.items]
    stems = {
        str(position): f"{_tape_name(source)} {item.number:02} {item.title or item.name_of('raga') or ''}"
        for position, (source, item) in enumerate(items)
    }
    return [
        name + source.format.suffix
        for name, (source, _) in zip(file_names(stems, "").values(), items, strict=True)
    ]


def open_track(state: LibraryState, id_: str, number: int) -> Track:
    (entry,) = entries(state, [id_])
    if not 1 <= number <= len(entry.items):
        raise UsageError(f"The recording has items 1 to {len(entry.items)}.")
    source = Source.of(state, replace(entry, items=[entry.items[number - 1]]))
    (file,) = source.tracks()
    return Track(track_names([source])[0], file)


def cut_from(path: Path) -> str | None:
    """The recording that an exported track is of. Only such a file may be replaced: other audio is the user's own."""
    try:
        with open_audio(path) as (container, stream):
            found = _SIGNATURE.search(" ".join((stream.metadata | container.metadata).values()))
    except AudioError:
        return None
    return found[1] if found else None


def superseded(
    state: LibraryState, folder: Path, sources: Sequence[Source], written: Collection[Path]
) -> list[Path]:
    """Earlier tracks of the same items, whose names had other titles; and those beyond a last item, after a join."""
    spans = item_spans(state, [source.entry.recording for source in sources])
    exported = {(source.entry.recording, item.number) for source in sources for item in source.entry.items}
    stems = defaultdict(set)
    for source in sources:
        stems[_tape_name(source)].add(source.entry.recording)
    kept = {path.stat().st_ino for path in written}  # the file system may spell their names otherwise

    def is_superseded(path: Path) -> bool:
        name = unicodedata.normalize("NFC", path.name)
        owners = {
            id_
            for number in re.finditer(r" (\d{2,})\b", name)
            for id_ in stems.get(name[: number.start()], ())
            if (id_, min(int(number[1]), len(spans[id_]))) in exported
        }
        return bool(owners) and path.is_file() and path.stat().st_ino not in kept and cut_from(path) in owners

    return list(filter(is_superseded, folder.iterdir()))


def _tape_name(source: Source) -> str:
    """It leaves room for the number and the title."""
    return safe_stem(unicodedata.normalize("NFC", Path(source.entry.path).stem), MOST_NAME_BYTES // 2)


def _tags(entry: Entry, item: ListedItem) -> dict[str, str]:
    """By FFmpeg's names. MP4 has no tag for a raga, so that is also the grouping, which players show."""
    raga, tala = item.name_of("raga"), item.field_text("tala")
    artist = item.singer.value if item.singer else item.field_text("artist") or entry.tags.get("artist")
    comment = [
        raga and f"Raga {raga}{'' if item.raga else ' (predicted)'}",
        tala and f"tala {tala}",
        f"{span_text(*item.span)}, cut by vecraga from recording:{entry.recording}",
    ]
    # A tape's composer tag cannot be that of each of its pieces.
    is_all = item.span.duration_s > entry.duration_s / 2 and item.number == 1
    inherited = (*_INHERITED_TAGS, "composer") if is_all else _INHERITED_TAGS
    tags = {
        "album": Path(entry.path).stem,
        **{name: entry.tags[name] for name in inherited if name in entry.tags},
        **{name: text for name in _FIELD_TAGS if (text := item.field_text(name))},
        "title": shown_title(entry, item),
        "artist": artist,
        "track": str(item.number),
        "raga": raga,
        "grouping": raga,
        "comment": "; ".join(part for part in comment if part),
    }
    return {
        name.upper() if name in ("raga", "tala") else name: one_line(text)
        for name, text in tags.items()
        if text
    }
