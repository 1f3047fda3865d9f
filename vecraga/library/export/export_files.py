"""Writing exports without harming what is there."""

import re
from collections import Counter
from collections.abc import Mapping
from pathlib import Path

from vecraga.audio.scanning import has_media_suffix, is_pitch_track
from vecraga.errors import AudioError, VecragaError
from vecraga.library.core.contents import Contents
from vecraga.library.core.folder import absolute
from vecraga.networks.durable import write_durably

_UNSAFE = re.compile(r'[\x00-\x1f\x7f<>:"/\\|?*\ud800-\udfff]')
_RESERVED_ON_WINDOWS = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\.|$)", re.IGNORECASE)
_MOST_NAME_BYTES = 160


def write_files(contents: Contents, files: Mapping[Path, bytes | memoryview], *, overwrite: bool) -> None:
    """Nothing is written if any of them may not be."""
    real = {path: absolute(path) for path in files}
    recordings = {path for path, row in contents.file_rows(real.values()).items() if row["recording"]}
    for path, where in real.items():
        if where.is_relative_to(contents.snapshot.folder):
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
    from vecraga.audio.container import open_audio

    try:
        with open_audio(path):
            return True
    except AudioError:
        return False


def file_names(wanted: Mapping[str, str], suffix: str) -> dict[str, str]:
    """For each key, its wanted name made fit for any system. Names that would clash are numbered."""
    names, taken = {}, set()
    clashes: Counter[str] = Counter()
    for key, text in wanted.items():
        stem = _UNSAFE.sub("_", text).encode()[:_MOST_NAME_BYTES].decode(errors="ignore").strip(". ") or "_"
        name = stem = f"_{stem}" if _RESERVED_ON_WINDOWS.match(stem) else stem
        while name.casefold() in taken:
            clashes[stem.casefold()] += 1
            name = f"{stem} ({clashes[stem.casefold()] + 1})"
        taken.add(name.casefold())
        names[key] = name + suffix
    return names


def printable(text: str) -> str:
    """A path that is not valid Unicode, as text that any file can hold."""
    return text.encode(errors="backslashreplace").decode()
