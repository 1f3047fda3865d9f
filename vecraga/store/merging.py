"""Merging small parts, so that opening stays quick while appending costs only what is added."""

import math
from contextlib import suppress
from pathlib import Path

from vecraga.errors import VecragaError
from vecraga.networks.durable import discard, write_unfinished
from vecraga.store.commits import locked, publish, rewritten_bytes
from vecraga.store.manifest import PARTS_FOLDER, Part, Series, read_manifest
from vecraga.store.snapshot import Snapshot

MERGED_AT_ONCE = 8
_FULL_BYTES = {"parquet": 8 << 20, "faiss": 32 << 20}
"""A part this large is left alone, which bounds the time and memory of one merge."""


def merge_small_parts(folder: Path) -> None:
    """Optional work after a commit: if it fails, the library is as good as before."""
    with suppress(OSError, VecragaError):
        while _merge_once(Snapshot.latest(folder)):
            pass


def _merge_once(snapshot: Snapshot) -> bool:
    for series, parts in snapshot.manifest.parts.items():
        if run := _run_to_merge(parts, _FULL_BYTES[series.suffix]):
            content = rewritten_bytes(snapshot, series, run[0].start, run[-1].stop)
            replace_parts(snapshot.folder, series, run, content)
            return True
    return False


def _run_to_merge(parts: list[Part], full_bytes: int) -> list[Part]:
    """The newest parts, if enough of them are of one order of size. So a row is rewritten only a few times."""
    run: list[Part] = []
    for part in reversed(parts):
        if part.is_hole:
            break
        if part.size_bytes >= full_bytes or (
            len(run) >= MERGED_AT_ONCE and _tier(part) > max(map(_tier, run))
        ):
            break
        run.insert(0, part)
    while run and _tier(run[0]) > max(map(_tier, run[1:]), default=0):
        run.pop(0)
    return run if len(run) >= MERGED_AT_ONCE else []


def _tier(part: Part) -> int:
    return int(math.log(max(part.size_bytes / 32_768, 1), MERGED_AT_ONCE))


def replace_parts(folder: Path, series: Series, old: list[Part], content: memoryview) -> None:
    """Put one part in place of neighbouring ones, unless another process already has. No content leaves a hole."""
    new = Part.holding(old[0].start, old[-1].stop, content)
    unfinished = {}
    try:
        for path in [] if new.is_hole else series.paths(folder, new):
            unfinished[path] = write_unfinished(folder / PARTS_FOLDER, content)
        with locked(folder):
            manifest = read_manifest(folder)
            parts = manifest.parts[series]
            if all(part in parts for part in old):
                for path, written in unfinished.items():
                    written.replace(path)
                manifest.parts[series] = sorted([new, *(part for part in parts if part not in old)])
                publish(folder, manifest)
    finally:
        for written in unfinished.values():
            discard(written)
