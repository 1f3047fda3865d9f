"""The exports that fill a folder: Audacity labels for each recording, and playlists."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from vecraga.audio.windows import Span
from vecraga.errors import VecragaError
from vecraga.library.browse.listing import Entry
from vecraga.library.core.contents import Contents
from vecraga.library.core.reading import timeline
from vecraga.library.core.references import corrections_for
from vecraga.library.discovery.groups import as_discovery
from vecraga.library.discovery.stored_groups import last_run
from vecraga.library.export.export_files import file_names, printable
from vecraga.library.export.export_tables import is_direct, label_text, raga_text, written_span
from vecraga.library.labels import audacity
from vecraga.library.labels.singer_names import split_singers
from vecraga.voice.timeline import Segment

PLAYLIST_KINDS = ("raga", "singer", "group")


def audacity_files(contents: Contents, entries: list[Entry]) -> dict[str, bytes]:
    ids = [entry.recording for entry in entries]
    recordings, corrections = contents.recordings(ids), corrections_for(contents, ids)
    names = file_names({entry.recording: Path(entry.path).stem for entry in entries}, audacity.SUFFIX)
    files = {}
    for entry in entries:
        recording = recordings[entry.recording]
        is_readable = recording.has_audio and recording.heard_by == contents.recipe.heard_by
        parts = timeline(contents.heard(recording), corrections(recording.id)) if is_readable else []
        lines = [
            audacity.label_line(*written_span(*span, entry.duration_s), kind, value, mark)
            for span, kind, value, mark in sorted(_audacity_labels(entry, parts), key=lambda each: each[0])
        ]
        files[names[recording.id]] = "".join([audacity.recording_line(recording.id), *lines]).encode()
    return files


def _audacity_labels(entry: Entry, parts: list[Segment]) -> Iterator[tuple[Span, str, str, str | None]]:
    labelled = defaultdict(list)
    for label in entry.labels:
        span, source = (
            Span(label.start_s, label.end_s),
            {"round": "self-label"}.get(label.source, label.source),
        )
        labelled[label.kind].append(span)
        yield span, label.kind, label_text(label), None if is_direct(label) else source
    for part in parts:
        # A label on the whole recording leaves its interludes to be found.
        if not any(abs(span.duration_s - span.overlap_s(part.span)) < 1 for span in labelled["content"]):
            yield part.span, "content", part.content, "predicted"
    for item in entry.items:
        span, raga, singer = Span(item.start_s, item.end_s), item.predicted_raga, item.predicted_singer
        if raga.key and raga.name and not item.raga:
            yield span, "raga", raga_text(raga.key), f"predicted {raga.probability:.0%}"
        if singer.name and not item.singer:
            yield span, "singer", singer.name, f"predicted {singer.probability:.0%}"
        if item.tonic_hz and not any(
            each.overlap_s(span) > span.duration_s / 2 for each in labelled["tonic"]
        ):
            yield span, "tonic", f"{item.tonic_hz:.1f}", f"predicted {item.tonic_probability:.0%}"


def playlist_files(contents: Contents, entries: list[Entry], by: str) -> dict[str, bytes]:
    """By label, and by a named prediction where there is none. Pitch tracks cannot be played."""
    playable = {id_ for id_, recording in contents.recordings().items() if recording.has_audio}
    by_id = {entry.recording: entry for entry in entries if entry.recording in playable}
    playlists = defaultdict(list)
    for name, entry, span in _grouped(contents, by_id) if by == "group" else _named(by_id, by):
        playlists[name].append(_playlist_entry(entry, span))
    names = file_names({name: name for name in sorted(playlists)}, ".m3u8")
    return {names[name]: "".join(["#EXTM3U\n", *lines]).encode() for name, lines in playlists.items()}


def _named(entries: dict[str, Entry], kind: str) -> Iterator[tuple[str, Entry, Span]]:
    for entry in entries.values():
        said = [(label_text(each), each.start_s, each.end_s) for each in entry.labels if each.kind == kind]
        for item in entry.items:
            guess = item.predicted_raga if kind == "raga" else item.predicted_singer
            if guess.name and not getattr(item, kind):
                said.append((raga_text(guess.key) if guess.key else guess.name, item.start_s, item.end_s))
        for text, start_s, end_s in sorted(said, key=lambda each: each[1]):
            for name in split_singers(text) if kind == "singer" else [text]:
                yield name, entry, Span(start_s, end_s)


def _grouped(contents: Contents, entries: dict[str, Entry]) -> Iterator[tuple[str, Entry, Span]]:
    if (run := last_run(contents)) is None:
        raise VecragaError("There are no groups yet. Run `vecraga discover` first.")
    for group in as_discovery(contents, run).clusters:
        for member in group.recordings:
            if member.recording in entries:
                yield f"Group {group.id}", entries[member.recording], Span(member.start_s, member.end_s)


def _playlist_entry(entry: Entry, span: Span) -> str:
    title = " ".join(printable(entry.tags.get("title") or Path(entry.path).stem).split())
    lines = [f"#EXTINF:{round(span.duration_s)},{title}"]
    if span.duration_s < entry.duration_s - 1:
        lines += [f"#EXTVLCOPT:start-time={span.start_s:.1f}", f"#EXTVLCOPT:stop-time={span.end_s:.1f}"]
    # A line break in a name would start another entry.
    is_plain = printable(entry.path).splitlines() == [entry.path]
    return "\n".join([*lines, entry.path if is_plain else Path(entry.path).as_uri(), ""])
