"""The vectors of many items at once, as arrays: for questions about a whole library.

Stored items never change, so the vectors of each large part of their table are cached.
"""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from vecraga.learning.classifier import PassageBatch
from vecraga.numerics import expand_ranges, runs, sum_by, unit
from vecraga.raga.evidence import DIM as EVIDENCE_DIM
from vecraga.state.cache import Arrays
from vecraga.state.items import ItemTable
from vecraga.state.library_state import LibraryState, without_lost
from vecraga.state.passages import performance_number, tradition_lookup
from vecraga.state.records import ITEM_SHARE, WINDOW_KIND, share_in
from vecraga.store.manifest import Part, Series
from vecraga.store.tables import vectors_in

_CACHED_FROM_ITEMS = 200
"""Fewer items of one part are quicker to read from the library."""
_SINGER_COLUMNS = ["start_s", "end_s", "vocal_s", "tonic_probability"]
_ITEMS_AT_ONCE = 2000
_READ_AT_ONCE_S = 150 * 3600


class ItemVectors(NamedTuple):
    positions: np.ndarray
    """In the `ItemTable` that was asked about."""
    passages: PassageBatch
    """Without their windows. The vectors are float16."""


def comparable(state: LibraryState, kind: str, items: ItemTable) -> np.ndarray:
    """Flags the items whose vectors of this kind are from the library's model."""
    return _in_model_table(state, kind, items.recordings).to_numpy()[items.owners]


def item_vectors(
    state: LibraryState, kind: str, items: ItemTable, *, tradition: str | None = None, column: str = "vector"
) -> Iterator[ItemVectors]:
    """In batches, the comparable items that have melody, or singing. A raga's vector is read from `column`."""
    wanted = np.flatnonzero(comparable(state, kind, items))
    wanted = wanted[np.argsort(items.rows[wanted])]
    tradition_of = tradition_lookup(state, set(items.ids(wanted)), tradition)
    for part in state.snapshot.manifest.parts.get(Series("items"), []):
        positions = wanted[slice(*items.rows[wanted].searchsorted([part.start, part.stop]))]
        if not len(positions):
            continue
        rows = items.rows[positions]
        if len(rows) < _CACHED_FROM_ITEMS:
            arrays = _read_in_batches(
                state, kind, column, items.recordings.take(np.unique(items.owners[positions])), rows
            )
        else:
            source = (part, state.pipeline.tables, state.snapshot.manifest.holes())
            read = partial(_read_part, state, kind, column, part)
            arrays = state.cached(f"{kind}-{column}s-{part.start}", read, source=source)
        _, found, stored = np.intersect1d(rows, arrays["rows"], assume_unique=True, return_indices=True)
        for start in range(0, len(found), _ITEMS_AT_ONCE):
            own = positions[found[start : start + _ITEMS_AT_ONCE]]
            batch = {name: array[stored[start : start + _ITEMS_AT_ONCE]] for name, array in arrays.items()}
            del batch["rows"]
            batch.setdefault("evidence", np.broadcast_to(np.float16(0), (len(own), EVIDENCE_DIM)))
            traditions = np.array([tradition_of(id_) or "" for id_ in items.ids(own)])
            yield ItemVectors(own, PassageBatch(**batch, windows=batch["vectors"][:0], traditions=traditions))


def joined_vectors(state: LibraryState, kind: str, items: ItemTable) -> tuple[ItemTable, list[PassageBatch]]:
    """The items that `item_vectors` gives, in its order, and its batches."""
    found = list(item_vectors(state, kind, items))
    positions = np.concatenate([np.zeros(0, int), *(each.positions for each in found)])
    return items.take(positions), [each.passages for each in found]


def _in_model_table(state: LibraryState, kind: str, recordings: pa.Table) -> pa.ChunkedArray:
    windows = WINDOW_KIND[kind]
    return pc.equal(recordings[f"{windows}_table"], state.pipeline.tables[windows]).fill_null(False)


def _read_part(state: LibraryState, kind: str, column: str, part: Part) -> Arrays:
    """Also of the items that were replaced or removed, since an undo can bring them back."""
    logged = without_lost(state.snapshot.read("recordings"), state.snapshot.manifest.holes())
    logged = logged.filter(_in_model_table(state, kind, logged))
    logged = logged.filter((pc.field("items_start") < part.stop) & (pc.field("items_stop") > part.start))
    return _read_in_batches(state, kind, column, logged, np.arange(part.start, part.stop))


def _read_in_batches(
    state: LibraryState, kind: str, column: str, recordings: pa.Table, among: np.ndarray
) -> Arrays:
    batches = np.cumsum(recordings["duration_s"].to_numpy()) // _READ_AT_ONCE_S
    pieces = [_read(state, kind, column, recordings[run.start : run.stop], among) for run in runs(batches)]
    pieces = [piece for piece in pieces if len(piece["rows"])] or pieces[:1]
    return {name: np.concatenate([piece[name] for piece in pieces]) for name in pieces[0]}


def _read(state: LibraryState, kind: str, column: str, recordings: pa.Table, among: np.ndarray) -> Arrays:
    """The columns of a `PassageBatch`, and the `rows` that they are for: those of `recordings` with a vector."""
    rows, owners = expand_ranges(recordings["items_start"].to_numpy(), recordings["items_stop"].to_numpy())
    rows, owners = (each[np.isin(rows, among)] for each in (rows, owners))
    stored = state.item_rows(rows) if kind == "raga" else state.snapshot.take("items", rows, _SINGER_COLUMNS)
    columns = {}
    if kind == "raga":
        columns["evidence"] = evidence = np.zeros((len(rows), EVIDENCE_DIM), np.float16)
        has_vector = stored[column].is_valid().to_numpy()
        sums, counts = vectors_in(stored[column].drop_null()), np.ones(len(rows), int)
        heard = vectors_in(stored["evidence"].drop_null())
        evidence[stored["evidence"].is_valid().to_numpy()] = heard.reshape(-1, EVIDENCE_DIM)
    else:
        sums, counts = _voice_sums(state, recordings, owners, stored)
        sums = sums[has_vector := counts > 0]
    columns |= {
        "rows": rows,
        "window_counts": counts,
        "seconds": stored["melody_s" if kind == "raga" else "vocal_s"].to_numpy(),
        "performances": np.array(list(map(performance_number, recordings["recording"].to_pylist())))[owners],
        "tonic_probability": stored["tonic_probability"].to_numpy(),
    }
    return {name: array[has_vector] for name, array in columns.items()} | {
        "vectors": unit(sums).astype(np.float16),
        "agreement": np.linalg.norm(sums, axis=1) / counts[has_vector],
    }


def _voice_sums(
    state: LibraryState, recordings: pa.Table, owners: np.ndarray, items: pa.Table
) -> tuple[np.ndarray, np.ndarray]:
    """For each item, the sum of the voice windows that lie in it, and their number."""
    rows, window_owners = expand_ranges(
        *(recordings[f"voice_{edge}"].to_numpy() for edge in ("start", "stop"))
    )
    windows = state.snapshot.take(state.pipeline.tables["voice"], rows)
    starts_s, ends_s, from_s, to_s = (
        each[edge].to_numpy() for each in (windows, items) for edge in ("start_s", "end_s")
    )
    # With the recordings laid end to end, one search finds the windows that touch each item.
    offsets_s = np.cumsum([0, *recordings["duration_s"].to_numpy() + 1])
    near, item_of = expand_ranges(
        np.searchsorted(offsets_s[window_owners] + ends_s, offsets_s[owners] + from_s),
        np.searchsorted(offsets_s[window_owners] + starts_s, offsets_s[owners] + to_s),
    )
    inside = share_in(starts_s[near], ends_s[near], from_s[item_of], to_s[item_of]) >= ITEM_SHARE
    vectors = vectors_in(windows["vector"])[near[inside]]
    return sum_by(vectors, item_of[inside], len(items)), np.bincount(item_of[inside], minlength=len(items))
