"""`list`: every item with its labels and, apart from them, what is predicted for it."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from vecraga.audio.windows import Span
from vecraga.library.browse.filters import matching
from vecraga.library.browse.predicting import OUTDATED, Prediction, predictions
from vecraga.library.core.contents import Contents
from vecraga.library.core.folder import LibraryFolder
from vecraga.library.core.label_log import METADATA, Label, label_over
from vecraga.library.core.records import Recording
from vecraga.library.labels.spelling import shown_values


@dataclass(frozen=True)
class ShownLabel:
    kind: str
    value: str
    """Several singers are written `A; B`."""
    start_s: float
    end_s: float
    source: str
    """label, sheet, pattern or ingest from a person; group; tag; or round, which is a self-label."""
    round: int | None
    key: str | None
    """A raga's key, which tells Carnatic from Hindustani Todi."""


@dataclass(frozen=True)
class ListedItem:
    start_s: float
    end_s: float
    raga: ShownLabel | None
    singer: ShownLabel | None
    predicted_raga: Prediction
    predicted_singer: Prediction
    tonic_hz: float | None
    tonic_probability: float
    melody_s: float
    vocal_s: float


@dataclass(frozen=True)
class Entry:
    path: str
    duration_s: float
    raga: str | None
    """The label over most of the recording, unless that is a self-label. So is `singer`."""
    singer: str | None
    tradition: str | None
    labels: list[ShownLabel]
    items: list[ListedItem]
    tags: dict[str, str]
    metadata: dict[str, str]
    paths: list[str]
    recording: str
    damage: str | None


def list_recordings(
    library: LibraryFolder,
    *,
    raga: str | None = None,
    singer: str | None = None,
    tradition: str | None = None,
    labelled: bool | None = None,
    search: str | None = None,
) -> list[Entry]:
    """The catalogue, by path. `raga` and `singer` match labels, and predictions where there is no label.

    `labelled` keeps only recordings with, or without, a raga or singer label; `search` looks in paths, tags
    and metadata.
    """
    filters = {"raga": raga, "singer": singer, "tradition": tradition, "labelled": labelled, "search": search}
    return list_page(library, offset=0, limit=None, **filters)[1]


def list_page(
    library: LibraryFolder, *, offset: int = 0, limit: int | None = None, **filters: Any
) -> tuple[int, list[Entry]]:
    """How many recordings pass the filters of `list`, and the entries of `limit` of them."""
    contents = library.contents()
    ids = matching(contents, **filters)
    return len(ids), entries(contents, ids[offset:][:limit])


def entries(contents: Contents, ids: Collection[str] | None = None) -> list[Entry]:
    """The catalogue's entries for these recordings, or for all, by path."""
    recordings, locations, labels = contents.recordings(ids), contents.locations(ids), contents.labels(ids)
    predicted = predictions(contents, ids)
    rows = [row for recording in recordings.values() for row in recording.placements["items"].rows]
    columns = ["start_s", "end_s", "tonic_hz", "tonic_probability", "melody_s", "vocal_s"]
    stored = dict(zip(rows, contents.snapshot.take("items", rows, columns).to_pylist(), strict=True))
    found = []
    for id_, recording in recordings.items():
        own = labels.get(id_, [])
        items = []
        for row in recording.placements["items"].rows:
            span = Span(stored[row]["start_s"], stored[row]["end_s"])
            raga, singer = (
                _shown(over, recording) if (over := label_over(own, kind, span)) else None
                for kind in predicted
            )
            guesses: dict[str, Any] = {
                f"predicted_{kind}": by_row.get(row, OUTDATED) for kind, by_row in predicted.items()
            }
            items.append(ListedItem(raga=raga, singer=singer, **guesses, **stored[row]))
        overall = {
            kind: shown_values(over)
            if (over := label_over(own, kind, recording.span)) and not over.is_self_label
            else None
            for kind in ("raga", "singer", "tradition")
        }
        found.append(
            Entry(
                path=locations[id_].paths[0],
                duration_s=recording.duration_s,
                **overall,
                labels=shown_labels(own, recording),
                items=items,
                tags=locations[id_].tags,
                metadata={
                    each.kind.removeprefix(METADATA): each.values[0]
                    for each in own
                    if each.kind.startswith(METADATA)
                },
                paths=locations[id_].paths,
                recording=id_,
                damage=recording.damage,
            )
        )
    return sorted(found, key=lambda entry: entry.path)


def shown_labels(labels: list[Label], recording: Recording) -> list[ShownLabel]:
    return [_shown(label, recording) for label in labels if not label.kind.startswith(METADATA)]


def _shown(label: Label, recording: Recording) -> ShownLabel:
    key = label.values[0] if label.kind == "raga" else None
    return ShownLabel(
        label.kind, shown_values(label), *label.span.within(recording.span), label.source, label.round, key
    )
