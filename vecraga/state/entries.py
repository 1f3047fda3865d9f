"""The catalogue: an entry for each recording, with its items' labels and predictions."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import partial

from vecraga.audio.spans import Span
from vecraga.label_rules import ITEM, title_in
from vecraga.results import Entry, ListedItem
from vecraga.runtime.threads import map_on_threads
from vecraga.state.items import item_spans
from vecraga.state.labels import Label, fields_on, human_label_over, label_over, shown_labels
from vecraga.state.library_state import LibraryState
from vecraga.state.matching import Match
from vecraga.state.predictions import item_predictions
from vecraga.state.records import Recording

_ITEM_COLUMNS = ["tonic_hz", "tonic_probability", "melody_s", "vocal_s"]


def entries(state: LibraryState, ids: Collection[str] | None = None) -> list[Entry]:
    """For these recordings or all, by path."""
    return sorted((entry for entry, _ in _entries(state, ids).values()), key=lambda each: each.path)


def item_entries(state: LibraryState, matches: Sequence[Match]) -> list[Entry]:
    """For each match, its recording's entry with that item alone."""
    found = _entries(state, {match.recording for match in matches})
    return [
        replace(found[id_][0], items=[replace(found[id_][1][row], match=how)]) for id_, row, how in matches
    ]


def matching_entries(state: LibraryState, matches: Sequence[Match]) -> list[Entry]:
    """An entry for each recording, in the order of their first matches, with only the items that match."""
    by_recording = defaultdict(list)
    for entry in item_entries(state, matches):
        by_recording[entry.recording].append(entry)
    return [
        replace(own[0], items=sorted((each.items[0] for each in own), key=lambda item: item.number))
        for own in by_recording.values()
    ]


def _entries(
    state: LibraryState, ids: Collection[str] | None
) -> dict[str, tuple[Entry, dict[int, ListedItem]]]:
    """Each with its items by row."""
    recordings, locations, labels = state.recordings(ids), state.locations(ids), state.labels(ids)
    ragas, singers = map_on_threads(partial(item_predictions, state, ids=ids), ("raga", "singer"))
    spans = item_spans(state, ids)
    rows = [row for own in spans.values() for row in own]
    stored = dict(zip(rows, state.snapshot.take("items", rows, _ITEM_COLUMNS).to_pylist(), strict=True))

    def listed(recording: Recording, own: list[Label], number: int, row: int, span: Span) -> ListedItem:
        raga, singer, cut = (label_over(own, kind, span) for kind in ("raga", "singer", ITEM))
        fields = fields_on(own, span)
        tagged = locations[recording.id].tags.get("title") if len(spans[recording.id]) == 1 else None
        return ListedItem(
            *span,
            raga=raga.shown(recording) if raga else None,
            singer=singer.shown(recording) if singer else None,
            predicted_raga=ragas[row],
            predicted_singer=singers[row],
            **stored[row],
            fields=fields,
            number=number,
            title=title_in(fields) or tagged,
            cut_by=cut.source if cut else None,
        )

    def entry(recording: Recording) -> tuple[Entry, dict[int, ListedItem]]:
        own, (paths, tags) = labels.get(recording.id, []), locations[recording.id]
        fields = [each.shown(recording) for each in own if each.is_metadata]
        overall = {
            kind: human_label_over(own, kind, recording.span) for kind in ("raga", "singer", "tradition")
        }
        items = {
            row: listed(recording, own, number, row, span)
            for number, (row, span) in enumerate(spans[recording.id].items(), start=1)
        }
        found = Entry(
            path=paths[0],
            duration_s=recording.duration_s,
            **{kind: label.text if label else None for kind, label in overall.items()},
            labels=shown_labels(own, recording),
            items=list(items.values()),
            tags=tags,
            metadata={
                name: "; ".join(dict.fromkeys(each.value for each in fields if each.kind == name))
                for name in dict.fromkeys(each.kind for each in fields)
            },
            paths=paths,
            recording=recording.id,
            damage=recording.damage,
            metadata_spans=fields,
        )
        return found, items

    return {id_: entry(recording) for id_, recording in recordings.items()}
