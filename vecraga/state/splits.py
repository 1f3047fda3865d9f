"""A library's labelled passages, divided for a test: into folds, or as the user has split them."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from itertools import compress
from pathlib import Path
from typing import NamedTuple

import numpy as np

from vecraga.audio.spans import Span
from vecraga.errors import UsageError, VecragaError
from vecraga.label_rules import METADATA
from vecraga.learning.folds import group_folds, joined_groups
from vecraga.learning.training_set import (
    MAX_LABELS_PER_CLASS,
)
from vecraga.raga.fingerprint import was_fitted_on
from vecraga.state.cross_validation import FEWEST_WINDOWS
from vecraga.state.labels import Label
from vecraga.state.library_state import LibraryState
from vecraga.state.passages import Passage, kept_labels, labelled_passages
from vecraga.state.performances import performance_groups

UNSPLIT = "your split calls it neither train nor test"
LEAKS = "your split trains on its performance or group too"
type Column = Mapping[str, set[str]]
"""By recording, its values in one column."""
type Columns = dict[str, dict[str, set[str]]]
"""By column, then by recording, its values."""


class NothingToTest(VecragaError):
    """Too few labels of this kind. The message says what would do."""


class Splitting(NamedTuple):
    column: Column
    """Recordings that share a value are kept together."""
    is_test: Mapping[str, bool] | None = None
    """The user's own split, by recording."""

    def takes(self, recording: str) -> bool:
        return self.is_test is None or recording in self.is_test

    def folds(self, names: Sequence, ids: Sequence[str], groups: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each row's fold, and whether it is to be tested."""
        if self.is_test is None:
            return group_folds(names, groups.tolist()), np.ones(len(ids), bool)
        tested = np.array([self.is_test[id_] for id_ in ids], bool)
        return tested.astype(int), tested

    def leaks(self, groups: np.ndarray, tested: np.ndarray) -> np.ndarray:
        return tested & np.isin(groups, groups[~tested])


class Split:
    """A library's labelled passages in folds, and which of them can be tested."""

    def __init__(self, state: LibraryState, kind: str, splitting: Splitting) -> None:
        if not (labels := true_labels(state, kind)):
            raise NothingToTest(f"No recording has a {kind} label from a person. `vecraga label` gives one.")
        taken = [label for label in labels if splitting.takes(label.recording)]
        budgets, is_test = kept_labels(taken), splitting.is_test
        if is_test:  # the cap is on training, so every label for testing is kept
            training = kept_labels([label for label in taken if not is_test[label.recording]])
            budgets = training | {
                label: budgets.get(label, FEWEST_WINDOWS) for label in taken if is_test[label.recording]
            }
        self.kind, self.passages = kind, labelled_passages(state, kind, budgets)
        if not self.passages:
            raise NothingToTest(
                f"No {'melody' if kind == 'raga' else 'singing'} lies under the {kind} labels."
            )
        self.labels = [passage.label for passage in self.passages if passage.label]
        self.budgets = [budgets[label] for label in self.labels]
        self.names = np.array([label.values[0] for label in self.labels])
        self.contours = contours_of(state, {label.recording for label in self.labels})
        group_of = split_groups(state, self.contours, splitting.column)
        self.groups = np.array([group_of[label.recording] for label in self.labels])
        ids, self.is_own = [label.recording for label in self.labels], is_test is not None
        self.folds, self.tested = splitting.folds(self.names.tolist(), ids, self.groups)
        self.left_out = Counter({UNSPLIT: len(labels) - len(taken)})
        self.left_out[f"its {kind} has {MAX_LABELS_PER_CLASS} newer labels"] = len(taken) - len(budgets)
        self.left_out["no current analysis of melody or singing lies under it"] = len(budgets) - len(
            self.labels
        )
        self.leave_out(splitting.leaks(self.groups, self.tested), LEAKS)

    def keep_only(self, is_kept: Callable[[Passage], bool], reason: str) -> None:
        """The other passages are neither tested nor learnt from. The folds stay as they were."""
        kept = np.array(list(map(is_kept, self.passages)))
        self.left_out[reason] += int(np.count_nonzero(~kept & ~self.tested))
        self.leave_out(~kept, reason)
        self.passages, self.labels = list(compress(self.passages, kept)), list(compress(self.labels, kept))
        self.budgets = list(compress(self.budgets, kept))
        self.names, self.groups, self.folds, self.tested = (
            each[kept] for each in (self.names, self.groups, self.folds, self.tested)
        )

    def leave_out(self, chosen: np.ndarray, reason: str) -> None:
        """Those passages are still learnt from."""
        self.left_out[reason] += int(np.count_nonzero(chosen & self.tested))
        self.tested &= ~chosen
        if not self.tested.any():
            reasons = "; ".join(f"{count}: {reason}" for reason, count in (+self.left_out).items())
            raise NothingToTest(f"No {self.kind} label can be tested ({reasons or 'your split tests none'}).")

    def leave_out_lone_names(self, needs_an_example: np.ndarray | bool = True) -> None:
        is_lone = np.zeros(len(self.names), bool)
        for fold in np.unique(self.folds):
            is_lone |= (self.folds == fold) & ~np.isin(self.names, self.names[self.folds != fold])
        self.leave_out(
            is_lone & needs_an_example, f"its {self.kind} has no other labelled recording to learn from"
        )

    def windows(self) -> tuple[list[Passage], np.ndarray]:
        """Each sampled window as a passage, and the row that it is from."""
        windows, owners = [], []
        for row, (passage, budget) in enumerate(zip(self.passages, self.budgets, strict=True)):
            sampled = passage.windows.at_most(budget)
            for number, span in enumerate(map(Span._make, sampled.spans.tolist())):
                seconds = min(passage.seconds / len(passage.windows.spans), span.duration_s)
                windows.append(
                    replace(
                        passage.with_windows(sampled.select(np.array([number]))), span=span, seconds=seconds
                    )
                )
                owners.append(row)
        return windows, np.array(owners)


def true_labels(state: LibraryState, kind: str) -> list[Label]:
    return [label for label in state.all_labels(kind) if label.is_truth]


def contours_of(state: LibraryState, ids: Collection[str]) -> dict[str, np.ndarray]:
    recordings = state.recordings(ids)
    return dict(zip(recordings, state.contours(recordings.values()), strict=True))


def column_values(state: LibraryState, name: str) -> dict[str, set[str]]:
    """Each recording's values in a sheet's column, a kind of label, an audio tag, or `folder`."""
    labelled: Columns = defaultdict(lambda: defaultdict(set))
    for recording, labels in state.labels().items():
        for label in labels:
            if not label.is_self_label:
                labelled[label.kind.removeprefix(METADATA).casefold()][recording].update(label.values)
    from_files: Columns = defaultdict(dict)
    for recording, location in state.locations().items():
        from_files["folder"][recording] = {str(Path(path).parent) for path in location.paths}
        for tag, value in location.tags.items():
            from_files[tag.casefold()][recording] = {value}
    columns = from_files | labelled
    if name.strip().casefold() not in columns:
        raise UsageError(f"This library has no column {name!r}. It has: {', '.join(sorted(columns))}.")
    return columns[name.strip().casefold()]


def split_groups(state: LibraryState, contours: Mapping[str, np.ndarray], column: Column) -> dict[str, int]:
    """A number per recording, shared by those of one performance or with a value of `column` in common."""
    performances, sharing = performance_groups(state, contours), defaultdict(list)
    for index, id_ in enumerate(contours):
        for value in [performances[id_], *(text.casefold() for text in column.get(id_, ()))]:
            sharing[value].append(index)
    return dict(zip(contours, joined_groups(len(contours), sharing.values()).tolist(), strict=True))


def used_in_fitting(
    state: LibraryState, contours: Mapping[str, np.ndarray], *, or_shipped: bool = False
) -> set[str]:
    """The recordings that the library's raga model was fitted on, or the shipped one if asked."""
    model = state.pipeline.raga_model
    found = set(contours).intersection(model.fitted_on if model else ())
    if or_shipped or model is None or model.starts_from_shipped:
        found.update(id_ for id_, cents in contours.items() if was_fitted_on(cents))
    return found
