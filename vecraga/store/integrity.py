"""Checking a library's files against their checksums, and repairing or dropping damaged parts."""

import shutil
import uuid
import zlib
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa

from vecraga.runtime.files import sync_folder, write_durably
from vecraga.store.commits import locked, replace_parts, rewritten_bytes
from vecraga.store.manifest import (
    PART_NAME,
    PARTS_FOLDER,
    Manifest,
    Part,
    Series,
    read_manifest,
    write_manifest,
)
from vecraga.store.snapshot import Snapshot
from vecraga.store.tables import is_indexed, read_part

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
        listed = sorted(read_manifest(folder).listed(), key=lambda entry: entry[0].suffix == "faiss")
        unchecked = [entry for entry in listed if entry not in checked]
        for series, part in unchecked:
            paths = series.paths(folder, part)
            checked[series, part] = {path: problem for path in paths if (problem := _problem(path, part))}
        # A part may be gone because it was merged meanwhile: then the next manifest no longer lists it.
        if not any(checked[entry] for entry in unchecked):
            return [Fault(*entry, checked[entry]) for entry in listed if checked[entry]]


def mend(folder: Path, fault: Fault) -> bool:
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
    """Rebuild the manifest from the row ranges in the parts' names. Unreadable parts are left for `mend`."""
    with locked(folder):
        named: dict[str, set[tuple[int, int]]] = defaultdict(set)
        for path in (folder / PARTS_FOLDER).glob("*"):
            if found := PART_NAME.fullmatch(path.name):
                named[found["stem"]].add((int(found["start"]), int(found["stop"])))
        manifest = Manifest()
        for table, ranges in named.items():
            parts = manifest.parts[Series(table)] = _chain(folder, Series(table), ranges)
            if is_indexed(table):
                index_parts = [_unverified(part.start, part.stop) for part in parts]
                manifest.parts[Series(table, "faiss")] = index_parts
        write_manifest(folder, manifest)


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


def _chain(folder: Path, series: Series, ranges: set[tuple[int, int]]) -> list[Part]:
    """Parts from row 0 on: the widest readable ones, and what lies between them as unverified."""
    parts: list[Part] = []
    reached = 0
    for start, stop in sorted(ranges, key=lambda rows: (rows[0], -rows[1])):
        if start >= reached and (part := _readable(folder, series, start, stop)):
            parts += [_unverified(reached, start), part] if start > reached else [part]
            reached = stop
    end = max(stop for _, stop in ranges)
    return [*parts, _unverified(reached, end)] if end > reached else parts


def _readable(folder: Path, series: Series, start: int, stop: int) -> Part | None:
    for path in series.paths(folder, Part.hole(start, stop)):
        with suppress(OSError, pa.ArrowException):
            content = path.read_bytes()
            if len(read_part(path, None, None)) == stop - start:
                return Part.holding(start, stop, content)
    return None


def _unverified(start: int, stop: int) -> Part:
    """A part whose checksum matches no file, so that `find_faults` reports it."""
    return Part(start, stop, 1, 0)
