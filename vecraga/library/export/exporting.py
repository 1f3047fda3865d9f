"""`export`: the catalogue for spreadsheets, scripts, Audacity and players. Changes no library and no audio."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from vecraga.errors import UsageError, VecragaError
from vecraga.library.browse.filters import matching
from vecraga.library.browse.listing import entries
from vecraga.library.core.folder import LibraryFolder, PathLike, absolute
from vecraga.library.export.export_files import write_files
from vecraga.library.export.export_folders import PLAYLIST_KINDS, audacity_files, playlist_files
from vecraga.library.export.export_tables import json_lines_bytes, sheet_bytes, vectors_bytes

TEXT_FORMATS = {"csv": sheet_bytes, "jsonl": json_lines_bytes}
_FILE_FORMATS = (*TEXT_FORMATS, "parquet")
_FORMATS = (*_FILE_FORMATS, "audacity", "m3u")


@dataclass(frozen=True)
class ExportReport:
    format: str
    recordings: int
    files: list[str]


def export(
    library: LibraryFolder,
    to: PathLike,
    *,
    format: str | None = None,
    by: str | None = None,
    raga: str | None = None,
    singer: str | None = None,
    overwrite: bool = False,
) -> ExportReport:
    """Write a csv, jsonl or parquet file, or a folder of audacity labels or m3u playlists.

    `format` defaults to the file's suffix. Playlists are `by` raga, singer or group. `raga` and `singer` choose
    recordings as in `list`. No file is replaced without `overwrite`, and audio never.
    """
    where, suffix = Path(to).expanduser(), Path(to).suffix.lower().removeprefix(".")
    format = (format or ("m3u" if by else suffix)).lower()
    if format not in _FORMATS or (suffix == "m3u" == format):
        raise UsageError(
            "Name a .csv, .jsonl or .parquet file, or a folder with --format audacity or --format m3u."
        )
    if by and (format != "m3u" or by not in PLAYLIST_KINDS):
        raise UsageError(
            f"Only playlists (--format m3u) are made --by something: {', '.join(PLAYLIST_KINDS)}."
        )
    if format not in _FILE_FORMATS and where.exists() and not where.is_dir():
        raise VecragaError(f"{to} is a file, and this export fills a folder.")
    contents = library.contents()
    found = entries(contents, matching(contents, raga=raga, singer=singer))
    files: Mapping[Path, bytes | memoryview]
    if format in _FILE_FORMATS:
        files = {
            where: vectors_bytes(contents, found) if format == "parquet" else TEXT_FORMATS[format](found)
        }
    else:
        named = (
            playlist_files(contents, found, by or "raga")
            if format == "m3u"
            else audacity_files(contents, found)
        )
        files = {where / name: content for name, content in named.items()}
    write_files(contents, files, overwrite=overwrite)
    return ExportReport(format, len(found), [str(absolute(path)) for path in files])
