"""`table` and `search`: a library's contents and its nearest windows, as flat Arrow tables."""

from collections.abc import Collection, Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import ArrayLike

from vecraga.arguments import PathLike
from vecraga.errors import UsageError, VecragaError
from vecraga.numerics import unit
from vecraga.operations.export import items_table, with_model_names
from vecraga.operations.query_audio import check_top
from vecraga.state.corrections import corrections_lookup
from vecraga.state.embedding import timeline
from vecraga.state.entries import entries
from vecraga.state.labels import Label, shown_labels
from vecraga.state.library_state import LibraryState
from vecraga.state.passages import in_batches
from vecraga.state.records import WINDOW_KIND, Windows
from vecraga.state.similarity import Archive
from vecraga.state.targets import Targets
from vecraga.text import printable

_TEXT, _NUMBER, _VECTOR = pa.string(), pa.float64(), pa.list_(pa.float32())
_PLACE = {"path": _TEXT, "recording": _TEXT, "start_s": _NUMBER, "end_s": _NUMBER}
_LABELS = pa.schema(
    _PLACE | {"kind": _TEXT, "value": _TEXT, "source": _TEXT, "round": pa.int64(), "key": _TEXT}
)
_SEGMENTS = pa.schema(_PLACE | {"content": _TEXT})
_WINDOWS = pa.schema(
    _PLACE | {"raga": _TEXT, "singer": _TEXT, "raga_vector": _VECTOR, "voice_vector": _VECTOR}
)
_HITS = pa.schema({"query": pa.int64(), "rank": pa.int64(), "similarity": _NUMBER} | _PLACE)
_BATCH_S = 150 * 3600


def table(state: LibraryState, name: str, within: PathLike | None) -> pa.Table:
    makers = {"items": _items, "windows": _windows, "labels": _labels, "segments": _segments}
    if name not in makers:
        raise UsageError(f"There is no table {name!r}: choose from {', '.join(makers)}.")
    return makers[name](state, _chosen(state, within))


def _chosen(state: LibraryState, within: PathLike | None) -> list[str] | None:
    return None if within is None else Targets(state).find(Path(within))


def _paths(state: LibraryState, ids: Collection[str] | None) -> dict[str, str]:
    return {id_: printable(path) for id_, path in state.paths(ids).items()}


def _items(state: LibraryState, ids: Collection[str] | None) -> pa.Table:
    """The Parquet export, with a column for each tag and field."""
    items = items_table(state, entries(state, ids))
    for field in items.schema:
        if pa.types.is_map(field.type):
            column, items = items[field.name].combine_chunks(), items.drop_columns(field.name)
            for key in column.keys.unique().to_pylist():
                if (field.name, key) == ("metadata", "title"):  # the export has that column
                    continue
                name = f"tag_{key}" if field.name == "tags" else key
                while name in items.column_names:
                    name = f"metadata {name}"
                items = items.append_column(name, pc.map_lookup(column, key, "first"))
    return items


def _labels(state: LibraryState, ids: Collection[str] | None) -> pa.Table:
    recordings, paths = state.recordings(ids), _paths(state, ids)
    rows = [
        vars(label) | {"path": paths[id_], "recording": id_}
        for id_, labels in state.labels(ids).items()
        for label in shown_labels(labels, recordings[id_])
    ]
    return _in_order(pa.Table.from_pylist(rows, _LABELS))


def _segments(state: LibraryState, ids: Collection[str] | None) -> pa.Table:
    paths = _paths(state, ids)
    corrections = corrections_lookup(state, paths)
    rows = [
        {"path": paths[id_], "recording": id_, **part.span._asdict(), "content": part.content}
        for id_, recording in state.recordings(ids).items()
        if state.pipeline.has_features(recording)
        for part in timeline(state.features(recording), corrections(id_))
    ]
    return _in_order(pa.Table.from_pylist(rows, _SEGMENTS))


def _in_order(rows: pa.Table) -> pa.Table:
    return rows.sort_by([("path", "ascending"), ("start_s", "ascending")])


def _windows(state: LibraryState, ids: Collection[str] | None) -> pa.Table:
    return with_model_names(state, pa.Table.from_batches(_window_batches(state, ids), _WINDOWS))


def _window_batches(state: LibraryState, ids: Collection[str] | None) -> Iterator[pa.RecordBatch]:
    paths, labels = _paths(state, ids), state.labels(ids)
    for batch in in_batches(state.recordings(ids).values(), _BATCH_S):
        stored = {kind: state.windows(batch, kind) for kind in WINDOW_KIND.values()}
        for recording in batch:
            given = [label for label in labels.get(recording.id, []) if not label.is_self_label]
            for kind, found in stored.items():
                if (windows := found.get(recording.id)) and (count := len(windows.spans)):
                    offsets = np.arange(count + 1, dtype=np.int32) * windows.vectors.shape[1]
                    columns = {
                        "path": [paths[recording.id]] * count,
                        "recording": [recording.id] * count,
                        "start_s": windows.spans[:, 0],
                        "end_s": windows.spans[:, 1],
                        **{each: _names_over(windows, given, each) for each in WINDOW_KIND},
                        **{f"{each}_vector": pa.nulls(count, _VECTOR) for each in stored},
                        f"{kind}_vector": pa.ListArray.from_arrays(offsets, windows.vectors.ravel()),
                    }
                    yield pa.record_batch(columns, _WINDOWS)


def _names_over(windows: Windows, labels: list[Label], kind: str) -> np.ndarray:
    """For each window, the label that covers more than half of it, or None."""
    names = np.full(len(windows.spans), None)
    for label in labels:
        if label.kind == kind:
            names[windows.share_in(label.span) > 0.5] = label.importable_text
    return names


def search(
    state: LibraryState, vectors: ArrayLike, *, by: str | None, top: int, within: PathLike | None
) -> pa.Table:
    check_top(top)
    queries = _queries(vectors)
    kind = _kind_of(state, queries.shape[1], getattr(vectors, "model", None), by)
    archive = Archive(state, kind, only=_chosen(state, within))
    cosines, rows = archive.search(unit(queries), top)
    numbers, ranks = np.nonzero(rows >= 0)
    if not len(numbers):
        return _HITS.empty_table()
    ids, owners, _ = archive.locate(rows[rows >= 0])
    spans = state.snapshot.take(state.pipeline.tables[kind], rows[rows >= 0], ["start_s", "end_s"])
    paths = _paths(state, ids)
    places = (pa.array(each).take(owners) for each in ([paths[id_] for id_ in ids], ids))
    return pa.table(
        [numbers, ranks + 1, cosines[rows >= 0].clip(-1, 1), *places, *spans.columns], schema=_HITS
    )


def _queries(vectors: ArrayLike) -> np.ndarray:
    """float32 [n, D], also from one vector, or a table's column of them."""
    try:
        given = np.asarray(vectors)
        queries = np.array(given.tolist() if given.dtype == object else given, np.float32, ndmin=2)
    except ValueError, TypeError:
        raise UsageError("The vectors must be numbers, all of one length, with none missing.") from None
    if queries.ndim != 2 or not queries.size:
        raise UsageError(
            f"The vectors have the shape {given.shape}. Give one, or several as (vectors, dimensions)."
        )
    if not (np.isfinite(queries).all() and queries.any(axis=1).all()):
        raise UsageError("A vector is missing, is all zeros, or holds NaN or infinity.")
    return queries


def _kind_of(state: LibraryState, dimensions: int, model: str | None, by: str | None) -> str:
    """The index that these vectors belong to. Any other would give a meaningless answer."""
    if by not in (None, *WINDOW_KIND.values()):
        raise UsageError(f"A search is by raga or by voice, not by {by!r}.")
    tables = {kind: state.pipeline.tables[kind] for kind in ([by] if by else WINDOW_KIND.values())}
    if model and model not in tables.values():
        raise VecragaError(
            f"These vectors are from {model}, and the index is from {' or '.join(tables.values())}."
        )
    lengths = {
        kind: len(state.snapshot.take(name, archive.allowed.argmax(keepdims=True))["vector"][0])
        for kind, name in tables.items()
        if model in (None, name) and (archive := Archive(state, kind)).row_count
    }
    fitting = [kind for kind, length in lengths.items() if length == dimensions]
    if len(fitting) > 1:
        raise UsageError('Say which vectors these are: by="raga" or by="voice".')
    if not fitting:
        held = "; ".join(f"{kind} vectors have {length}" for kind, length in lengths.items())
        raise UsageError(
            f"The vectors have {dimensions} dimensions. In this library, {held or 'there are none'}."
        )
    return fitting[0]
