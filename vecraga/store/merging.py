"""Merging the small parts that commits leave, so that a library stays quick to read."""

from contextlib import suppress
from itertools import takewhile
from pathlib import Path

import numpy as np

from vecraga.errors import VecragaError
from vecraga.store.commits import replace_parts, rewritten_bytes
from vecraga.store.manifest import (
    Part,
)
from vecraga.store.snapshot import Snapshot

MERGED_AT_ONCE = 8
"""Parts are merged once this many have built up."""
_FULL_PART_BYTES = {"parquet": 16 << 20, "faiss": 320 << 20}
"""A part this large is left alone, which bounds the time and memory of one merge."""
_OVERFILL = 1.2
_LEAST_GROWTH = 4
"""A merged part is this many times its largest piece, so a small commit never rewrites a large part."""
_LEAST_COUNTED_BYTES = 32_768


def merge_small_parts(folder: Path) -> None:
    """Merge runs of small parts. This is optional after a commit, and a failure leaves the library intact."""
    with suppress(OSError, VecragaError):
        while _merge_once(Snapshot.latest(folder)):
            pass


def _merge_once(snapshot: Snapshot) -> bool:
    for series, parts in snapshot.manifest.parts.items():
        if run := _run_to_merge(parts, _FULL_PART_BYTES[series.suffix]):
            content = rewritten_bytes(snapshot, series, run[0].start, run[-1].stop)
            replace_parts(snapshot.folder, series, run, content)
            return True
    return False


def _run_to_merge(parts: list[Part], full_bytes: int) -> list[Part]:
    """The newest parts, if they fill one, or if enough have built up and none is most of them."""
    unfilled = list(takewhile(lambda part: 0 < part.size_bytes < full_bytes, reversed(parts)))
    # With room to spare, because the merged part is a little smaller than its pieces.
    filling = np.cumsum([part.size_bytes for part in unfilled]).searchsorted(_OVERFILL * full_bytes) + 1
    if filling <= len(unfilled):
        return unfilled[:filling][::-1]
    sizes = np.maximum([part.size_bytes for part in unfilled], _LEAST_COUNTED_BYTES)
    counts = 1 + np.flatnonzero(sizes.cumsum() >= _LEAST_GROWTH * np.maximum.accumulate(sizes))
    return unfilled[: counts[-1]][::-1] if len(counts) and counts[-1] >= MERGED_AT_ONCE else []
