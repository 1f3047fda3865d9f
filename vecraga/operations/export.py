"""`export`: the catalogue for spreadsheets, scripts, Audacity and players. It changes no label and no audio."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import batched
from pathlib import Path
from typing import Any

import pyarrow as pa

from vecraga.audio.files import has_media_suffix, is_pitch_track
from vecraga.errors import AudioError, UsageError, VecragaError
from vecraga.formats import audacity
from vecraga.formats.exports import (
    audacity_bytes,
    file_names,
    json_lines_bytes,
    named_passages,
    playlist_files,
    sheet_bytes,
    vectors_table,
)
from vecraga.operations.duplicates import once_each
from vecraga.results import Entry, ExportReport
from vecraga.runtime.files import write_durably
from vecraga.state.corrections import corrections_lookup, with_content_features
from vecraga.state.embedding import timeline
from vecraga.state.entries import entries, matching
from vecraga.state.groups import last_run
from vecraga.state.library_state import LibraryState, PathLike, absolute
from vecraga.state.passages import load_embedded
from vecraga.state.records import WINDOW_KIND
from vecraga.store.tables import parquet_bytes

_TEXT_FORMATS = {"csv": sheet_bytes, "jsonl": json_lines_bytes}
_FILE_FORMATS = (*_TEXT_FORMATS, "parquet")
_FORMATS = (*_FILE_FORMATS, "audacity", "m3u")
_PLAYLIST_KINDS = ("raga", "singer", "group")
_RECORDINGS_AT_ONCE = 2000


def export(
    state: LibraryState, to: PathLike, format: str | None, by: str | None, *, overwrite: bool, **filters: Any
) -> ExportReport:
    where, suffix = Path(to).expanduser(), Path(to).suffix.lower().removeprefix(".")
    format = (format or ("m3u" if by else suffix)).lower()
    if format not in _FORMATS or (suffix == "m3u" == format):
        raise UsageError(
            "Name a .csv, .jsonl or .parquet file, or a folder with --format audacity or --format m3u."
        )
    if by and (format != "m3u" or by not in _PLAYLIST_KINDS):
        raise UsageError(
            f"Only playlists (--format m3u) are made --by something: {', '.join(_PLAYLIST_KINDS)}."
        )
    if format not in _FILE_FORMATS and where.exists() and not where.is_dir():
        raise VecragaError(f"{to} is a file, and this export fills a folder.")
    found = entries(state, matching(state, **filters))
    files: Mapping[Path, bytes | memoryview]
    if format in _FILE_FORMATS:
        files = {where: _parquet(state, found) if format == "parquet" else _TEXT_FORMATS[format](found)}
    else:
        named = _playlists(state, found, by or "raga") if format == "m3u" else _audacity_files(state, found)
        files = {where / name: content for name, content in named.items()}
    _write_files(state, files, overwrite=overwrite)
    return ExportReport(format, len(found), [str(absolute(path)) for path in files])


def export_bytes(state: LibraryState, format: str, **filters: Any) -> bytes:
    if format.lower() not in _TEXT_FORMATS:
        raise UsageError("Only csv and jsonl can be printed. Name a file or folder to export to.")
    return _TEXT_FORMATS[format.lower()](entries(state, matching(state, **filters)))


def _parquet(state: LibraryState, found: list[Entry]) -> memoryview:
    """The file's metadata names the models that the vectors are from."""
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
    models = {f"{kind}_model": state.pipeline.tables[kind] for kind in WINDOW_KIND.values()}
    return parquet_bytes(pa.concat_tables(tables).replace_schema_metadata(models), read_whole=True)


def _audacity_files(state: LibraryState, found: list[Entry]) -> dict[str, bytes]:
    names = file_names({entry.recording: Path(entry.path).stem for entry in found}, audacity.SUFFIX)
    corrections = corrections_lookup(state, names)
    parts = {
        each.id: timeline(state.features(each), corrections(each.id))
        for each in with_content_features(state, names)
    }
    return {names[entry.recording]: audacity_bytes(entry, parts.get(entry.recording, [])) for entry in found}


def _playlists(state: LibraryState, found: list[Entry], by: str) -> dict[str, bytes]:
    recordings = state.recordings()
    playable = {entry.recording: entry for entry in found if recordings[entry.recording].has_audio}
    # A file that was deleted after being converted gives way to its copy.
    for copy, original in state.originals.items():
        if original in playable and copy in recordings and not Path(playable[original].path).exists():
            if copy in playable:
                del playable[original]
            else:
                playable[original] = replace(playable[original], path=state.paths([copy])[copy])
    if by != "group":
        return playlist_files(once_each(state, named_passages(playable, by)))
    if (run := last_run(state)) is None:
        raise VecragaError("There are no groups yet. Run `vecraga discover` first.")
    passages = (
        (f"Group {group}", playable[id_], span)
        for group in run.ids
        for id_, span in (run.places[row] for row in run.members[group])
        if id_ in playable
    )
    return playlist_files(once_each(state, passages))


def _write_files(state: LibraryState, files: Mapping[Path, bytes | memoryview], *, overwrite: bool) -> None:
    """Nothing is written if any of them may not be."""
    real = {path: absolute(path) for path in files}
    recordings = {path for path, row in state.file_rows(real.values()).items() if row["recording"]}
    for path, where in real.items():
        if where.is_relative_to(state.folder):
            raise VecragaError(f"{path} is inside the library. Export to somewhere else.")
        if where.exists() and not where.is_file():
            raise VecragaError(f"{path} is not a file. Name a file to export to.")
        if where in recordings or has_media_suffix(where) or is_pitch_track(where):
            raise VecragaError(f"{path} names a recording, which an export never replaces.")
        if where.exists() and not overwrite:
            raise VecragaError(f"{path} exists, and may hold edits. Use another name, or --overwrite.")
        if where.exists() and _holds_audio(where):
            raise VecragaError(f"{path} holds audio, which an export never replaces.")
    for path, content in files.items():
        try:
            write_durably(real[path], content)
        except OSError as error:
            raise VecragaError(f"Cannot write {path}: {error.strerror or error}.") from error


def _holds_audio(path: Path) -> bool:
    from vecraga.audio.decode import open_audio

    try:
        with open_audio(path):
            return True
    except AudioError:
        return False
