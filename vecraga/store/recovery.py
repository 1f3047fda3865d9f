"""Finding commits that the manifest lacks, because it is lost or an older copy has come back.

A part's name gives its table and rows, so the parts alone describe the library. A commit writes its
`operations` part last, and leaves a marker while it runs. An `operations` part beyond the manifest, with no
marker, was therefore committed.
"""

import os
import re
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

import pyarrow as pa

from vecraga.store.manifest import PART_NAME, PARTS_FOLDER, Manifest, Part, Series, read_manifest
from vecraga.store.tables import is_indexed, read_part

MARKER_PREFIX = "pending."


def marker_path(folder: Path, before: Manifest) -> Path:
    return folder / PARTS_FOLDER / f"{MARKER_PREFIX}{before.row_count('operations')}"


def current_manifest(folder: Path) -> Manifest:
    """The stored manifest, with any commits that are newer than it. The next commit stores the result."""
    while True:
        stored = read_manifest(folder)
        if _committed_operations(folder) <= stored.row_count("operations"):
            return stored
        recovered = manifest_from_parts(folder, stored)
        if read_manifest(folder) == stored:  # otherwise they were only a writer's at work
            return recovered


def manifest_from_parts(folder: Path, known: Manifest | None = None) -> Manifest:
    """Rows that no readable part holds get a part that `find_faults` reports.

    Without a `known` manifest the indexes are reported too, so that a repair rebuilds them.
    """
    named: dict[Series, set[Part]] = defaultdict(set)
    for name in _names(folder):
        if found := PART_NAME.fullmatch(name):
            part = Part(int(found["start"]), int(found["stop"]), 0, 0, int(found["generation"] or 0))
            if found["stem"] != "operations" or not known or part.stop <= _committed_operations(folder):
                named[Series(found["stem"], found["suffix"])].add(part)
    manifest = Manifest()
    for series in sorted({*named, *(known.parts if known else ())}):
        listed = known.parts.get(series, []) if known else []
        if series.suffix == "parquet" or known:
            manifest.parts[series] = _chain(folder, series, named[series], listed)
        if series.suffix == "parquet" and is_indexed(series.table) and not known:
            manifest.parts[series._replace(suffix="faiss")] = [
                _unverified(*part[:2]) for part in manifest.parts[series]
            ]
    return manifest


def _names(folder: Path) -> list[str]:
    with suppress(FileNotFoundError):
        return os.listdir(folder / PARTS_FOLDER)  # noqa: PTH208 (a Path per part is slow)
    return []


def _committed_operations(folder: Path) -> int:
    names = [name for name in _names(folder) if name.startswith(("operations.", MARKER_PREFIX))]
    written = max((int(found["stop"]) for found in map(PART_NAME.fullmatch, names) if found), default=0)
    pending = [int(found[1]) for name in names if (found := re.fullmatch(rf"{MARKER_PREFIX}(\d+)", name))]
    return min(written, max(pending, default=written))


def _chain(folder: Path, series: Series, named: set[Part], listed: list[Part]) -> list[Part]:
    """Parts from row 0 on: the widest and newest that can be read, and what lies between them as unverified."""
    known = {part._replace(size_bytes=0, crc32=0): part for part in listed}
    candidates = named | {part for part in listed if part.is_hole}
    parts: list[Part] = []
    reached = 0
    for blank in sorted(candidates, key=lambda part: (part.start, -part.stop, -part.generation)):
        if blank.start >= reached and (part := known.get(blank) or _readable(folder, series, blank)):
            parts += [_unverified(reached, part.start), part] if part.start > reached else [part]
            reached = part.stop
    end = max(part.stop for part in [*named, *listed])
    return [*parts, _unverified(reached, end)] if end > reached else parts


def _readable(folder: Path, series: Series, blank: Part) -> Part | None:
    for path in series.paths(folder, blank):
        with suppress(OSError, pa.ArrowException):
            content = path.read_bytes()
            if series.suffix == "faiss" or len(read_part(path, None, None)) == blank.stop - blank.start:
                return Part.holding(blank.start, blank.stop, content, blank.generation)
    return None


def _unverified(start: int, stop: int) -> Part:
    """A part whose checksum matches no file."""
    return Part(start, stop, 1, 0)
