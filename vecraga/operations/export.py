"""`export`: the catalogue for spreadsheets, scripts, Audacity and players. It changes no label and no recording."""

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import replace
from itertools import batched, islice
from mmap import ACCESS_READ, mmap
from pathlib import Path
from typing import Any

import pyarrow as pa

from vecraga.arguments import PathLike
from vecraga.audio.files import has_media_suffix, is_pitch_track
from vecraga.audio.spans import Span
from vecraga.errors import AudioError, UsageError, VecragaError, reason
from vecraga.formats import audacity, cues
from vecraga.formats.exports import json_lines_bytes, sheet_bytes, vectors_table
from vecraga.formats.file_names import file_names
from vecraga.formats.playlists import named_passages, playlist_files
from vecraga.label_rules import lies_on
from vecraga.operations.duplicates import once_each
from vecraga.results import Entry, ExportReport
from vecraga.runtime.files import write_durably
from vecraga.state.corrections import corrections_lookup, with_content_features
from vecraga.state.embedding import timeline
from vecraga.state.entries import entries, matching_entries
from vecraga.state.groups import last_run
from vecraga.state.library_state import LibraryState, absolute
from vecraga.state.matching import matching
from vecraga.state.passages import load_embedded
from vecraga.state.records import WINDOW_KIND
from vecraga.state.targets import id_of
from vecraga.store.tables import parquet_bytes

_TEXT_FORMATS = {"csv": sheet_bytes, "jsonl": json_lines_bytes}
_FILE_FORMATS = (*_TEXT_FORMATS, "parquet")
_FOLDER_FORMATS = ("tracks", "cue", "audacity", "m3u")
_PLAYLIST_KINDS = ("raga", "singer", "group")
_RECORDINGS_AT_ONCE = 2000


def export(
    state: LibraryState,
    to: PathLike,
    format: str | None,
    by: str | None,
    *,
    overwrite: bool,
    guesses: bool,
    **filters: Any,
) -> ExportReport:
    where, suffix = Path(to).expanduser(), Path(to).suffix.lower().removeprefix(".")
    format = (format or ("m3u" if by else suffix)).lower()
    if format not in (*_FILE_FORMATS, *_FOLDER_FORMATS) or (suffix == format and format in _FOLDER_FORMATS):
        raise UsageError(
            f"Name a .csv, .jsonl or .parquet file, or a folder with --format {', '.join(_FOLDER_FORMATS)}."
        )
    if by and (format != "m3u" or by not in _PLAYLIST_KINDS):
        raise UsageError(
            f"Only playlists (--format m3u) are made --by something: {', '.join(_PLAYLIST_KINDS)}."
        )
    if format not in _FILE_FORMATS and where.exists() and not where.is_dir():
        raise VecragaError(f"{to} is a file, and this export fills a folder.")
    # A sheet marks its guesses. A player cannot.
    found, notes = _chosen(state, None, filters, guesses=guesses or format not in ("m3u", "tracks"))
    if format == "tracks":
        return _export_tracks(state, where, found, notes, overwrite=overwrite)
    if format in ("cue", "audacity"):
        found = entries(state, [entry.recording for entry in found])
    files: Mapping[Path, bytes | memoryview]
    if format in _FILE_FORMATS:
        files = {
            where: parquet_bytes(items_table(state, found), read_whole=True)
            if format == "parquet"
            else _TEXT_FORMATS[format](found)
        }
    elif format == "m3u":
        passages = _playlist_passages(state, found, by or "raga", guesses=guesses)
        files, found = (
            {where / name: text for name, text in playlist_files(passages).items()},
            _only(passages),
        )
    else:
        named = _cue_files(found, where) if format == "cue" else _audacity_files(state, found)
        files = {where / name: content for name, content in named.items()}
    _check_paths(state, files, overwrite=overwrite)
    for path, content in files.items():
        _write(path, content)
    return _report(format, found, files, [], notes)


def export_bytes(state: LibraryState, format: str, recording: PathLike | None, **filters: Any) -> bytes:
    if format.lower() not in _TEXT_FORMATS:
        raise UsageError("Only csv and jsonl can be printed. Name a file or folder to export to.")
    ids = [id_of(state, recording)] if recording else None
    return _TEXT_FORMATS[format.lower()](_chosen(state, ids, filters, guesses=True)[0])


def _chosen(
    state: LibraryState, ids: list[str] | None, filters: dict[str, Any], *, guesses: bool
) -> tuple[list[Entry], list[str]]:
    """The entries to export, and a note on any guesses left out. Raises if there is none."""
    matches = list(matching(state, ids, **filters))
    kept = [match for match in matches if guesses or match.how != "guess"]
    left = len(matches) - len(kept)
    notes = [f"{left} item(s) that are only guesses are left out. --guesses takes them too."] if left else []
    if not kept:
        asked = " and ".join(f"the {name} {text!r}" for name, text in filters.items() if text is not None)
        why = f"No item matches {asked}." if len(state.present) else "The library is empty."
        raise VecragaError(f"Nothing was written. {notes[0] if notes else why}")
    return matching_entries(state, kept), notes


def _report(
    format: str, found: list[Entry], paths: Iterable[Path], problems: list[str], notes: list[str]
) -> ExportReport:
    items = sum(len(entry.items) for entry in found)
    return ExportReport(format, len(found), [str(absolute(path)) for path in paths], items, problems, notes)


def _export_tracks(
    state: LibraryState, folder: Path, found: list[Entry], notes: list[str], *, overwrite: bool
) -> ExportReport:
    from vecraga.operations.tracks import Source, cut_from, superseded, track_names

    sources, problems = [], []
    for entry in found:
        try:
            sources.append(Source.of(state, entry))
        except (VecragaError, OSError) as error:
            problems.append(f"{entry.path}: {error}")
    paths = [folder / name for name in track_names(sources)]
    _check_paths(state, paths, overwrite=overwrite, is_ours=lambda path: cut_from(path) is not None)
    done, written, waiting = [], [], iter(paths)
    for source in sources:
        own = list(islice(waiting, len(source.entry.items)))
        try:
            for path, track in zip(own, source.tracks(), strict=True):
                with (
                    track,
                    mmap(track.fileno(), 0, access=ACCESS_READ) as content,
                    memoryview(content) as view,
                ):
                    _write(path, view)
                written.append(path)
            done.append(source)
        except AudioError as error:
            problems.append(f"{source.entry.path}: {error}")
    if not written:
        raise VecragaError("\n".join(["Nothing was written.", *problems]))
    for path in superseded(state, folder, done, written) if overwrite else []:
        if not state.file_rows([absolute(path)]):  # one that has been ingested is a recording now
            path.unlink(missing_ok=True)
    return _report("tracks", [source.entry for source in done], written, problems, notes)


def _cue_files(found: list[Entry], folder: Path) -> dict[str, bytes]:
    names = file_names({entry.recording: Path(entry.path).stem for entry in found}, cues.SUFFIX)
    return {names[entry.recording]: cues.cue_bytes(entry, absolute(folder)) for entry in found}


def items_table(state: LibraryState, found: list[Entry]) -> pa.Table:
    tables = [vectors_table([], {})]
    for batch in batched(found, _RECORDINGS_AT_ONCE, strict=False):
        vectors = {
            (kind, passage.recording or "", passage.span.start_s): passage.vector
            for kind in WINDOW_KIND
            for embedded in load_embedded(
                state, kind, [entry.recording for entry in batch], raga_windows=False
            )
            for passage in embedded.item_passages()
        }
        tables.append(vectors_table(batch, vectors))
    return with_model_names(state, pa.concat_tables(tables))


def with_model_names(state: LibraryState, table: pa.Table) -> pa.Table:
    """With metadata that names the models that its vectors are from."""
    return table.replace_schema_metadata(
        {f"{kind}_model": state.pipeline.tables[kind] for kind in WINDOW_KIND.values()}
    )


def _audacity_files(state: LibraryState, found: list[Entry]) -> dict[str, bytes]:
    names = file_names({entry.recording: Path(entry.path).stem for entry in found}, audacity.SUFFIX)
    corrections = corrections_lookup(state, names)
    parts = {
        each.id: timeline(state.features(each), corrections(each.id))
        for each in with_content_features(state, names)
    }
    return {
        names[entry.recording]: audacity.audacity_bytes(entry, parts.get(entry.recording, []))
        for entry in found
    }


def _only(passages: Iterable[tuple[str, Entry, Span]]) -> list[Entry]:
    """Their entries, with just the items that they play."""
    played: dict[str, tuple[Entry, list[Span]]] = {}
    for _, entry, span in passages:
        played.setdefault(entry.recording, (entry, []))[1].append(span)
    return [
        replace(
            entry, items=[item for item in entry.items if any(lies_on(span, item.span) for span in spans)]
        )
        for entry, spans in played.values()
    ]


def _playlist_passages(
    state: LibraryState, found: list[Entry], by: str, *, guesses: bool
) -> list[tuple[str, Entry, Span]]:
    recordings = state.recordings()
    playable = {entry.recording: entry for entry in found if recordings[entry.recording].has_audio}
    # A file that was deleted after being converted gives way to its copy, or to a copy of that.
    copies = {id_: first for id_, first in state.first_originals.items() if id_ in recordings}
    paths = state.paths(copies)
    existing = {first: id_ for id_, first in copies.items() if Path(paths[id_]).exists()}
    for id_, first in copies.items():
        if id_ in playable and first in existing and not Path(playable[id_].path).exists():
            if existing[first] in playable:
                del playable[id_]
            else:
                playable[id_] = replace(playable[id_], path=paths[existing[first]])
    if by != "group":
        passages = list(named_passages(playable, by, guesses=guesses))
    elif run := last_run(state):
        passages = [
            (f"Group {group}", playable[id_], span)
            for group in run.ids
            for id_, span in (run.places[row] for row in run.members[group])
            if id_ in playable and any(lies_on(span, item.span) for item in playable[id_].items)
        ]
    else:
        raise VecragaError("There are no groups yet. Run `vecraga discover` first.")
    if not playable:
        raise VecragaError("Nothing was written. These are pitch tracks, which have no sound.")
    if not passages:
        hint = "" if guesses or by == "group" else " Label some, or add --guesses."
        raise VecragaError(f"Nothing was written. None of these items has a {by} that is known.{hint}")
    return once_each(state, passages)


def _check_paths(
    state: LibraryState,
    paths: Collection[Path],
    *,
    overwrite: bool,
    is_ours: Callable[[Path], bool] | None = None,
) -> None:
    """Raises if any of them may not be written. For audio, `is_ours` tells the files of an earlier export."""
    real = {path: absolute(path) for path in paths}
    recordings = {path for path, row in state.file_rows(real.values()).items() if row["recording"]}
    for path, where in real.items():
        if where.is_relative_to(state.folder):
            raise VecragaError(f"{path} is inside the library. Export to somewhere else.")
        if where.exists() and not where.is_file():
            raise VecragaError(f"{path} is not a file. Name a file to export to.")
        if where in recordings or (has_media_suffix(where) and not is_ours) or is_pitch_track(where):
            raise VecragaError(f"{path} names a recording, which an export never replaces.")
        if where.exists() and not overwrite:
            raise VecragaError(f"{path} exists, and may hold edits. Use another name, or --overwrite.")
        if where.exists() and (not is_ours(where) if is_ours else _holds_audio(where)):
            raise VecragaError(f"{path} holds audio of your own, which an export never replaces.")


def _write(path: Path, content: bytes | memoryview) -> None:
    try:
        write_durably(absolute(path), content)
    except OSError as error:
        raise VecragaError(f"Cannot write {path}: {reason(error)}.") from error


def _holds_audio(path: Path) -> bool:
    from vecraga.audio.decode import open_audio

    try:
        with open_audio(path):
            return True
    except AudioError:
        return False
