"""The references: labelled windows, capped per class, and the namers fitted to them.

They follow from the labels in force, so a new label counts from the next question on.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from vecraga.learning.content_adapting import ContentAdapter
from vecraga.learning.content_rounds import fit_adapter
from vecraga.learning.teaching import MAX_LABELS_PER_CLASS, restrained
from vecraga.library.core.contents import Contents
from vecraga.library.core.derived import derived
from vecraga.library.core.label_log import RANKS, Label
from vecraga.library.core.reading import Corrections, content_truth, read, with_tonics_of
from vecraga.library.core.recipe import Recipe
from vecraga.library.core.records import Recording, Windows

if TYPE_CHECKING:
    from vecraga.learning.raga_naming import RagaNamer
    from vecraga.learning.singer_naming import SingerNamer

WINDOW_KIND = {"raga": "raga", "singer": "voice"}
"""For each kind of label that names something, the kind of window that it names."""
MAX_WINDOWS_PER_CLASS = 320
MAX_CONTENT_RECORDINGS = 200
_INSIDE_SHARE = 0.8


@dataclass(frozen=True, eq=False)
class Example:
    label: Label
    windows: Windows


def examples(contents: Contents, kind: str, labels: list[Label]) -> list[Example]:
    """The windows under each raga or singer label. Labels with no melody or voice under them are left out."""
    recipe = contents.recipe
    recordings = contents.recordings({label.recording for label in labels})
    stored = contents.windows(recordings.values(), recipe.tables[WINDOW_KIND[kind]])
    found = []
    for label in labels:
        if (windows := stored.get(label.recording)) is None:
            continue
        shares = windows.share_in(label.span)
        if shares.any() and not (shares >= _INSIDE_SHARE).any():
            # The span is shorter than the stored windows, or falls between two.
            windows = _read_span(contents, recordings[label.recording], label, recipe)
        else:
            windows = windows.select(shares >= _INSIDE_SHARE)
        if len(windows.spans):
            found.append(Example(label, windows))
    return found


def _read_span(contents: Contents, recording: Recording, label: Label, recipe: Recipe) -> Windows:
    corrections = corrections_for(contents, [recording.id])(recording.id)
    corrections = with_tonics_of(contents.items([recording])[recording.id], corrections)
    reading = read(contents.heard(recording), recipe, corrections, label.span.within(recording.span))
    return reading.windows[WINDOW_KIND[label.kind]]


def all_labels(contents: Contents, kind: str) -> list[Label]:
    return [label for labels in contents.labels(kind=kind).values() for label in labels]


def reference_examples(contents: Contents, kind: str, labels: list[Label]) -> list[Example]:
    """`examples`, capped so that a class with 500 recordings costs no more than one with 40."""
    by_class = defaultdict(list)
    # The log is in order of first labelling: reversed, the newest of the highest rank are kept,
    # and the self-labels of the earliest round.
    for label in sorted(labels, key=lambda label: (RANKS[label.source], -(label.round or 0)))[::-1]:
        by_class[label.values].append(label)
    kept = [label for members in by_class.values() for label in members[:MAX_LABELS_PER_CLASS]]
    # Self-labels have a budget of their own, so they take no window from a person's label.
    counts = Counter((label.values, label.is_self_label) for label in kept)
    capped = []
    for example in examples(contents, kind, kept):
        share = MAX_WINDOWS_PER_CLASS // counts[example.label.values, example.label.is_self_label]
        capped.append(Example(example.label, example.windows.at_most(share)))
    return capped


def stacked(found: list[Example], dimensions: int) -> tuple[np.ndarray, list[tuple[str, ...]], list[str]]:
    """Per window: its vector, its label's values and its recording. Self-labels are `restrained`."""
    vectors = np.vstack(
        [example.windows.vectors for example in found] or [np.zeros((0, dimensions), np.float32)]
    )
    labels = [example.label for example in found for _ in example.windows.spans]
    values, recordings = [label.values for label in labels], [label.recording for label in labels]
    return restrained(vectors, values, recordings, [label.is_self_label for label in labels])


def fit_raga_namer(found: list[Example], *, shipped: bool) -> RagaNamer:
    from vecraga.learning.raga_naming import RagaNamer
    from vecraga.raga.extractor import DIM

    vectors, values, recordings = stacked(found, DIM)
    return RagaNamer.fit(vectors, [key for (key,) in values], recordings, shipped=shipped)


def fit_singer_namer(found: list[Example]) -> SingerNamer:
    from vecraga.learning.singer_naming import SingerNamer
    from vecraga.voice.vectors import DIM

    return SingerNamer.fit(*stacked(found, DIM))


def raga_namer(contents: Contents) -> RagaNamer:
    from vecraga.learning.raga_naming import RagaNamer

    def fit() -> dict[str, np.ndarray]:
        found = reference_examples(contents, "raga", all_labels(contents, "raga"))
        return fit_raga_namer(found, shipped=contents.recipe.knows_catalogue).to_arrays()

    return RagaNamer.from_arrays(derived(contents, "ragas", fit))


def singer_namer(contents: Contents) -> SingerNamer:
    from vecraga.learning.singer_naming import SingerNamer

    def fit() -> dict[str, np.ndarray]:
        return fit_singer_namer(
            reference_examples(contents, "singer", all_labels(contents, "singer"))
        ).to_arrays()

    return SingerNamer.from_arrays(derived(contents, "singers", fit))


def content_examples(contents: Contents, labels: dict[str, list[Label]]) -> list[tuple[np.ndarray, ...]]:
    """For each recording: content, content features and truth of its labelled half seconds."""
    heard_by = contents.recipe.heard_by
    found = []
    for recording in contents.recordings(labels).values():
        if recording.heard_by == heard_by:
            heard = contents.heard(recording)
            truth = content_truth(heard, labels[recording.id])
            rows = (heard.arrays["content"], heard.arrays["content_features"], truth)
            found.append(tuple(array[truth >= 0] for array in rows))
    return found


def content_labels(contents: Contents, *, self_labels: bool) -> dict[str, list[Label]]:
    """By recording, those that the adapter learns from: either people's, or the self-labels."""
    found = [
        (recording, own)
        for recording, labels in contents.labels(kind="content").items()
        if (own := [label for label in labels if label.is_self_label == self_labels])
    ]
    found.sort(key=lambda entry: max(RANKS[label.source] for label in entry[1]))
    return dict(found[-MAX_CONTENT_RECORDINGS:])


def content_adapter(contents: Contents) -> ContentAdapter | None:
    """None until some content is labelled."""

    def fit() -> dict[str, np.ndarray]:
        given, own = (
            content_examples(contents, content_labels(contents, self_labels=flag)) for flag in (False, True)
        )
        return fit_adapter(given, own).to_arrays() if any(len(truth) for *_, truth in given) else {}

    arrays = (
        derived(contents, "content", fit)
        if "content" in contents.label_log["kind"].unique().to_pylist()
        else {}
    )
    return ContentAdapter.from_arrays(arrays) if arrays else None


def corrections_for(contents: Contents, ids: Collection[str]) -> Callable[[str | None], Corrections]:
    """How to read each of these recordings, or any other."""
    labels, adapter = contents.labels(ids), content_adapter(contents)
    return lambda recording: Corrections.from_labels(labels.get(recording or "", []), adapter)
