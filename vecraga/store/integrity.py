"""Checking a library's files against their checksums, and repairing or dropping damaged parts."""

import shutil
import uuid
import zlib
from dataclasses import dataclass
from pathlib import Path

from vecraga.runtime.files import sync_folder, write_durably
from vecraga.store.commits import locked, replace_parts, rewritten_bytes
from vecraga.store.manifest import (
    PARTS_FOLDER,
    Part,
    Series,
    write_manifest,
)
from vecraga.store.recovery import current_manifest, manifest_from_parts
from vecraga.store.snapshot import Snapshot

DAMAGED_FOLDER = "damaged"


@dataclass(frozen=True)
class Fault:
    series: Series
    part: Part
    problems: dict[Path, str]
    """For each bad copy of the part, what is wrong."""


def find_faults(folder: Path) -> list[Fault]:
    """Compare every file with the checksum that the manifest has for it. Tables come before indexes."""
    checked: dict[tuple[Series, Part], dict[Path, str]] = {}
    while True:
        listed = sorted(current_manifest(folder).listed(), key=lambda entry: entry[0].suffix == "faiss")
        unchecked = [entry for entry in listed if entry not in checked]
        for series, part in unchecked:
            paths = series.paths(folder, part)
            checked[series, part] = {path: problem for path in paths if (problem := _problem(path, part))}
        # A part may be gone because it was merged meanwhile: then the next manifest no longer lists it.
        if not any(checked[entry] for entry in unchecked):
            return [Fault(*entry, checked[entry]) for entry in listed if checked[entry]]


def repair_part(folder: Path, fault: Fault) -> bool:
    """Restore a part from its other copy, or an index from its table. Else leave a hole, and return False."""
    series, part = fault.series, fault.part
    if series.suffix == "faiss":
        content = rewritten_bytes(Snapshot.latest(folder), series, part.start, part.stop)
        replace_parts(folder, series, [part], content)
        return True
    if intact := [path for path in series.paths(folder, part) if path not in fault.problems]:
        with locked(folder):
            for path in fault.problems:
                write_durably(path, intact[0].read_bytes())
            sync_folder(folder / PARTS_FOLDER)
        return True
    for path in filter(Path.exists, fault.problems):
        _set_aside(folder, path)
    replace_parts(folder, series, [part], memoryview(b""))
    return False


def rebuild_manifest(folder: Path) -> None:
    """For a manifest that is lost or damaged. A part that cannot be read is left for `repair_part`."""
    with locked(folder):
        write_manifest(folder, manifest_from_parts(folder))


def store_newer_commits(folder: Path) -> None:
    """For a manifest that is older than the parts."""
    with locked(folder):
        write_manifest(folder, current_manifest(folder))


def _problem(path: Path, part: Part) -> str | None:
    try:
        content = path.read_bytes()
    except FileNotFoundError:
        return "missing"
    return None if (len(content), zlib.crc32(content)) == (part.size_bytes, part.crc32) else "damaged"


def _set_aside(folder: Path, path: Path) -> None:
    """Keep a copy of a damaged file, from which data may still be recovered by hand."""
    (folder / DAMAGED_FOLDER).mkdir(exist_ok=True)
    shutil.copy(path, folder / DAMAGED_FOLDER / f"{uuid.uuid4().hex[:8]}.{path.name}")
