"""A library's passages for one kind of name: the span of each person's label, and each item without one."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from vecraga.audio.windows import Span
from vecraga.learning.guessing import Fit, fit_ragas, fit_singers
from vecraga.learning.passages import Given, Passages
from vecraga.library.core.contents import Contents
from vecraga.library.core.label_log import Label
from vecraga.library.core.records import Recording, Windows
from vecraga.library.core.references import WINDOW_KIND
from vecraga.networks.vectors import unit

_WINDOWS_IN_MEMORY = 600_000
_WINDOWS_PER_PASSAGE = (4, 32)
_SECONDS_AT_ONCE = 200 * 3600


class Place(NamedTuple):
    recording: str
    span: Span
    is_whole: bool
    typical: Span
    """The window that is most like the rest."""
    label: Label | None
    """A person's."""


@dataclass(frozen=True, eq=False)
class StoredPassages:
    passages: Passages
    places: list[Place]

    @property
    def given(self) -> dict[int, Given]:
        labels = enumerate(place.label for place in self.places)
        return {row: Given(label.values, label.is_direct) for row, label in labels if label}


def fit_of(contents: Contents, kind: str) -> Fit:
    return fit_singers if kind == "singer" else partial(fit_ragas, shipped=contents.recipe.knows_catalogue)


def stored_passages(
    contents: Contents, kind: str, ids: Collection[str] | None = None
) -> StoredPassages | None:
    """Of these recordings or all, in the order stored. None if no melody, or no singing, is stored."""
    # In any other order, each batch would read a little of every row group.
    recordings = sorted(
        contents.recordings(ids).values(), key=lambda each: each.placements["items"].rows.start
    )
    labels, traditions = contents.labels(ids, kind), contents.labels(ids, "tradition")
    items = sum(len(recording.placements["items"].rows) for recording in recordings)
    most = int(np.clip(_WINDOWS_IN_MEMORY // max(1, items), *_WINDOWS_PER_PASSAGE))
    places, vectors, kept, facts = [], [], [], []
    for number, (recording, rows, windows) in enumerate(_with_windows(contents, kind, recordings)):
        given = [label for label in labels.get(recording.id, []) if not label.is_self_label]
        stated = traditions.get(recording.id)
        tradition = stated[0].values[0] if stated else contents.settings.get("tradition") or ""
        for span, label, seconds, trust in _spans(recording, rows, given, kind):
            shares = windows.share_in(span)
            if shares.max() < (1e-9 if label else 0.5):
                continue
            inside = windows.select(shares >= min(0.8, shares.max()))
            vectors.append(pooled := unit(inside.vectors.sum(axis=0)))
            typical = Span(*inside.spans[(inside.vectors @ pooled).argmax()].tolist()).within(span)
            is_whole = label.is_whole if label else len(rows) == 1
            places.append(Place(recording.id, span, is_whole, typical, label))
            kept.append(inside.at_most(most).vectors.astype(np.float16))
            facts.append((len(kept[-1]), seconds, number, tradition, trust))
    if not places:
        return None
    columns = map(np.array, zip(*facts, strict=True))
    return StoredPassages(Passages(np.array(vectors), np.concatenate(kept), *columns), places)


def _with_windows(
    contents: Contents, kind: str, recordings: list[Recording]
) -> Iterator[tuple[Recording, list[dict], Windows]]:
    """Each recording that has windows by the library's present model, with the rows of its items."""
    columns = ["start_s", "end_s", "melody_s", "vocal_s", "tonic_probability"]
    batches = np.cumsum([recording.duration_s for recording in recordings]) // _SECONDS_AT_ONCE
    for number in np.unique(batches):
        batch = [recordings[index] for index in np.flatnonzero(batches == number)]
        windows = contents.windows(batch, contents.recipe.tables[WINDOW_KIND[kind]])
        rows = [row for recording in batch for row in recording.placements["items"].rows]
        items = iter(contents.snapshot.take("items", rows, columns).to_pylist())
        for recording in batch:
            own = [next(items) for _ in recording.placements["items"].rows]
            if recording.id in windows and len(windows[recording.id].spans):
                yield recording, own, windows[recording.id]


def _spans(
    recording: Recording, items: list[dict], given: list[Label], kind: str
) -> Iterator[tuple[Span, Label | None, float, float]]:
    """Each passage's span, label, seconds of melody or singing, and the probability of its tonic."""
    spans = [Span(item["start_s"], item["end_s"]) for item in items]
    seconds = [item["melody_s" if kind == "raga" else "vocal_s"] for item in items]
    for label in given:
        shares = [label.span.overlap_s(span) / max(span.duration_s, 1e-9) for span in spans]
        trust = items[int(np.argmax(np.multiply(shares, seconds)))]["tonic_probability"]
        yield label.span.within(recording.span), label, float(np.dot(shares, seconds)), trust
    for item, span, heard_s in zip(items, spans, seconds, strict=True):
        if not any(label.span.overlap_s(span) for label in given):
            yield span, None, heard_s, item["tonic_probability"]
