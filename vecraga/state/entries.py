"""The catalogue: choosing recordings, and an entry for each with its labels and predictions."""

import json
import os
from collections.abc import Callable, Collection
from functools import cache

from vecraga.audio.spans import Span
from vecraga.raga.names import is_name_of, name_key, parse_tradition
from vecraga.results import METADATA, Entry, ListedItem
from vecraga.state.labels import Label, human_label_over, label_over, shown_labels
from vecraga.state.library_state import LibraryState, where_in
from vecraga.state.predictions import OUTDATED, item_predictions, prediction_table
from vecraga.state.records import Recording

_ITEM_COLUMNS = ["start_s", "end_s", "tonic_hz", "tonic_probability", "melody_s", "vocal_s"]


def matching(
    state: LibraryState,
    *,
    raga: str | None = None,
    singer: str | None = None,
    tradition: str | None = None,
    labelled: bool | None = None,
    search: str | None = None,
) -> list[str]:
    """The ids of the recordings that pass every filter, by path."""
    wanted_tradition = parse_tradition(tradition) if tradition else None
    ids = state.files_of().select(["path", "recording"]).sort_by("path")["recording"].unique().to_pylist()
    chosen = set(ids)
    if raga is not None:
        chosen &= _named(state, "raga", lambda key: is_name_of(raga, key, tradition))
    if singer is not None:
        chosen &= _named(state, "singer", lambda name: name_key(name) == name_key(singer))
    if wanted_tradition:
        stated = state.traditions()
        by_raga = _named(state, "raga", lambda key: key.startswith(f"{wanted_tradition}/")) - stated.keys()
        chosen &= by_raga | {id_ for id_, own in stated.items() if own == wanted_tradition}
    if labelled is not None:
        with_label = {*state.labels(kind="raga"), *state.labels(kind="singer")}
        chosen = chosen & with_label if labelled else chosen - with_label
    if search:
        chosen &= _containing(state, name_key(search))
    return [id_ for id_ in ids if id_ in chosen]


def entries(state: LibraryState, ids: Collection[str] | None = None) -> list[Entry]:
    """For these recordings or all, by path."""
    recordings, locations, labels = state.recordings(ids), state.locations(ids), state.labels(ids)
    ragas, singers = item_predictions(state, "raga", ids), item_predictions(state, "singer", ids)
    rows = [row for recording in recordings.values() for row in recording.placements["items"].rows]
    stored = dict(zip(rows, state.snapshot.take("items", rows, _ITEM_COLUMNS).to_pylist(), strict=True))

    def listed(recording: Recording, own: list[Label], row: int) -> ListedItem:
        span = Span(stored[row]["start_s"], stored[row]["end_s"])
        raga, singer = label_over(own, "raga", span), label_over(own, "singer", span)
        return ListedItem(
            raga=raga.shown(recording) if raga else None,
            singer=singer.shown(recording) if singer else None,
            predicted_raga=ragas.get(row, OUTDATED),
            predicted_singer=singers.get(row, OUTDATED),
            **stored[row],
            fields={
                each.kind.removeprefix(METADATA): each.text
                for each in own
                if each.is_metadata and label_over([each], each.kind, span)
            },
        )

    def entry(recording: Recording) -> Entry:
        own, (paths, tags) = labels.get(recording.id, []), locations[recording.id]
        spans = [each.shown(recording) for each in own if each.is_metadata]
        overall = {
            kind: human_label_over(own, kind, recording.span) for kind in ("raga", "singer", "tradition")
        }
        return Entry(
            path=paths[0],
            duration_s=recording.duration_s,
            **{kind: label.text if label else None for kind, label in overall.items()},
            labels=shown_labels(own, recording),
            items=[listed(recording, own, row) for row in recording.placements["items"].rows],
            tags=tags,
            metadata={
                name: "; ".join(dict.fromkeys(each.value for each in spans if each.kind == name))
                for name in dict.fromkeys(each.kind for each in spans)
            },
            paths=paths,
            recording=recording.id,
            damage=recording.damage,
            metadata_spans=spans,
        )

    return sorted(map(entry, recordings.values()), key=lambda each: each.path)


def _named(state: LibraryState, kind: str, is_wanted: Callable[[str], bool]) -> set[str]:
    """The recordings with such a label, or with such a prediction for an item that has no label."""
    is_wanted, labels = cache(is_wanted), state.labels(kind=kind)
    found = {
        id_ for id_, own in labels.items() if any(is_wanted(value) for label in own for value in label.values)
    }
    predicted, column = prediction_table(state, kind), "key" if kind == "raga" else "name"
    hits = where_in(
        predicted, column, list(filter(is_wanted, predicted[column].drop_null().unique().to_pylist()))
    )
    for id_, start_s, end_s in zip(
        *hits.select(["recording", "start_s", "end_s"]).to_pydict().values(), strict=True
    ):
        if not label_over(labels.get(id_, []), kind, Span(start_s, end_s)):
            found.add(id_)
    return found


def _containing(state: LibraryState, folded: str) -> set[str]:
    """The recordings with this text in a path, a tag or a sheet's metadata."""
    files = state.files_of().select(["recording", "path", "tags"]).to_pydict().values()
    found = {
        id_
        for id_, path, tags in zip(*files, strict=True)
        if folded in name_key("\0".join([os.fsdecode(path), *json.loads(tags).values()]))
    }
    for kind in state.label_log["kind"].unique().to_pylist():
        if kind.startswith(METADATA):
            found |= {label.recording for label in state.all_labels(kind) if folded in name_key(label.text)}
    return found
