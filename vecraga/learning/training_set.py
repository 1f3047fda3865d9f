"""What a classifier is fitted on: labelled windows, within a budget for each class."""

import json
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from itertools import chain, compress
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from vecraga.learning.classifier import Classifier, PassageBatch
from vecraga.numerics import unit

MAX_LABELS_PER_CLASS = 40
MAX_WINDOWS_PER_CLASS = 320
SELF_LABEL, BULK, DIRECT = range(3)
"""The ranks of labels: from a learning round, through a group or a tag, and from a person."""
type Trainer = Callable[[TrainingSet], Classifier]
type Loader = Callable[[np.ndarray], PassageBatch]
"""Gives rows of a batch, with their windows."""


class Caps(NamedTuple):
    """The most that one class may give."""

    labels: int = MAX_LABELS_PER_CLASS
    windows: int = MAX_WINDOWS_PER_CLASS


USUAL_CAPS = Caps()


class Given(NamedTuple):
    """The label on a passage."""

    names: tuple[str, ...]
    """A raga's key, or the singers."""
    rank: int = DIRECT
    round: int = 0
    """For a self-label, the round that added it."""


class TrainingSet(NamedTuple):
    """Labelled windows, from which a classifier is fitted."""

    vectors: np.ndarray
    """Float32 [windows, D]."""
    names: Sequence[tuple[str, ...]]
    """For each window: its raga's key, or its singers."""
    recordings: Sequence[int]
    """For each window: its number among `PassageBatch.performances`."""
    is_self_label: Sequence[bool] = ()
    """For each window, or empty if none is."""

    @classmethod
    def joined(cls, sets: Sequence[TrainingSet]) -> TrainingSet:
        vectors, *columns = zip(*([each for each in sets if each.names] or [NO_LABELS]), strict=True)
        return cls(np.vstack(vectors), *(list(chain(*column)) for column in columns))

    def to_arrays(self) -> dict[str, np.ndarray]:
        names, owners = np.unique([json.dumps(each) for each in self.names], return_inverse=True)
        return {
            "vectors": self.vectors,
            "names": names,
            "owners": owners,
            "recordings": np.array(self.recordings),
            "is_self_label": np.array(self.is_self_label),
        }

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> TrainingSet:
        names = [tuple(json.loads(each)) for each in arrays["names"]]
        columns = (arrays[name].tolist() for name in ("recordings", "is_self_label"))
        return cls(arrays["vectors"], [names[owner] for owner in arrays["owners"]], *columns)

    def without(self, recordings: Sequence[int]) -> TrainingSet:
        return self.take(~np.isin(self.recordings, recordings)) if recordings else self

    def take(self, flags: ArrayLike) -> TrainingSet:
        kept = np.asarray(flags, bool).tolist()
        return TrainingSet(
            self.vectors[kept],
            list(compress(self.names, kept)),
            list(compress(self.recordings, kept)),
            list(compress(self.is_self_label, kept)),
        )


NO_LABELS = TrainingSet(np.zeros((0, 1), np.float32), (), ())


def training_set(
    passages: PassageBatch | Loader, given: Mapping[int, Given], *, caps: Caps = USUAL_CAPS
) -> TrainingSet:
    """What a classifier is fitted on."""
    return limit_self_labels(labelled_windows(passages, given, caps=caps))


def labelled_windows(
    passages: PassageBatch | Loader, given: Mapping[int, Given], *, caps: Caps = USUAL_CAPS
) -> TrainingSet:
    """The windows of the labelled rows of `passages`, within their `window_budgets`."""
    if not (budgets := window_budgets(given, caps=caps)):
        return NO_LABELS
    labelled = (passages if callable(passages) else passages.take)(np.array(list(budgets)))
    rows = labelled.window_rows(np.arange(len(budgets)), list(budgets.values()))
    owners = labelled.owners[rows]
    said = [given[row] for row in np.array(list(budgets))[owners].tolist()]
    return TrainingSet(
        labelled.windows[rows].astype(np.float32),
        [label.names for label in said],
        labelled.performances[owners].tolist(),
        [label.rank == SELF_LABEL for label in said],
    )


def window_budgets(given: Mapping[int, Given], *, caps: Caps = USUAL_CAPS) -> dict[int, int]:
    """The rows that a classifier learns from, each with the most windows that it may give.

    A class is capped in `labels` and in windows, so 500 recordings cost no more than 40. `given` is oldest
    first; the newest labels of the highest rank are kept, and the self-labels of the earliest round.
    """
    by_class = defaultdict(list)
    for row in sorted(given, key=lambda row: (given[row].rank, -given[row].round))[::-1]:
        by_class[given[row].names].append(row)
    # Self-labels have a budget of their own, so they take no window from a person's label.
    budget_of = {
        row: (names, given[row].rank == SELF_LABEL)
        for names, rows in by_class.items()
        for row in rows[: caps.labels]
    }
    sharers = Counter(budget_of.values())
    return {row: caps.windows // sharers[budget] for row, budget in budget_of.items()}


def limit_self_labels(training: TrainingSet) -> TrainingSet:
    """Average a class's self-labelled windows down to as many windows and recordings as people labelled.

    All of them contribute, but make up half of the class at most. A class with no human label gets none.
    """
    vectors, names, recordings, is_self_label = training
    if not any(is_self_label):
        return training
    human_rows = [row for row, is_self in enumerate(is_self_label) if not is_self]
    human: dict[tuple[str, ...], list[int]] = defaultdict(list)
    self_labelled: dict[tuple[str, ...], dict[int, list[int]]] = defaultdict(lambda: defaultdict(list))
    for row, is_self in enumerate(is_self_label):
        (self_labelled[names[row]][recordings[row]] if is_self else human[names[row]]).append(row)
    kept = [vectors[human_rows]]
    kept_names, kept_recordings = [names[row] for row in human_rows], [recordings[row] for row in human_rows]
    for name, by_recording in self_labelled.items():
        members = list(by_recording.values())
        bundles = min(len(members), len({recordings[row] for row in human[name]}))
        for bundle in range(bundles):
            joined = np.concatenate(members[bundle::bundles])
            parts = np.array_split(joined, min(len(joined), len(human[name]) // bundles))
            kept.append(unit(np.array([vectors[part].sum(axis=0) for part in parts])))
            kept_names += [name] * len(parts)
            kept_recordings += [recordings[members[bundle][0]]] * len(parts)
    flags = [row >= len(human_rows) for row in range(len(kept_names))]
    return TrainingSet(np.vstack(kept), kept_names, kept_recordings, flags)
