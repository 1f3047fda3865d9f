"""Cross-validation on a library's own labels."""

from collections import Counter
from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from vecraga.learning.classifier import Answer
from vecraga.learning.scores import ClassReport, class_report
from vecraga.learning.training_set import (
    MAX_LABELS_PER_CLASS,
    MAX_WINDOWS_PER_CLASS,
    USUAL_CAPS,
    Caps,
    Trainer,
    training_set,
    window_budgets,
)
from vecraga.raga.names import display_name
from vecraga.state.passages import Passage, given_labels, stacked

ALL_CANDIDATES = 50
"""Enough to find the likeliest labelled raga among the catalogue's."""
FEWEST_WINDOWS = MAX_WINDOWS_PER_CLASS // MAX_LABELS_PER_CLASS
"""A label's share in a full class. One that is tested beyond the cap gets as many."""


class Trial(NamedTuple):
    """The true name and the answer, for each tested label and for each of their windows."""

    recordings: list[tuple[str, Answer]]
    windows: list[tuple[str, Answer]]
    owners: list[int]
    """Each window's passage."""

    def reports(self, kind: str, *, among: Collection[str] | None = None) -> dict[str, ClassReport]:
        """Scores the likeliest candidate, or the likeliest of those `among` some names."""
        return {
            level: named_report(
                kind, [truth for truth, _ in pairs], [_likeliest(answer, among) for _, answer in pairs]
            )
            for level, pairs in [("recording", self.recordings), ("window", self.windows)]
        }

    def right_windows(self, among: Collection[str]) -> np.ndarray:
        return np.array([truth == _likeliest(answer, among) for truth, answer in self.windows])


def _likeliest(answer: Answer, among: Collection[str] | None) -> str | None:
    return next((each.key for each in answer.candidates if among is None or each.key in among), None)


def cross_validate(
    passages: Sequence[Passage],
    fit: Trainer,
    folds: np.ndarray,
    tested: np.ndarray,
    *,
    top: int = 1,
    caps: Caps = USUAL_CAPS,
) -> Trial:
    """Predict each `tested` passage and its windows, by a classifier fitted to the other folds' labels."""
    given, whole, trial = given_labels(passages), stacked(passages), Trial([], [], [])
    budgets = window_budgets(given, caps=caps)
    for fold in np.unique(folds[tested]):
        classifier = fit(
            training_set(whole, {row: given[row] for row in given if folds[row] != fold}, caps=caps)
        )
        rows = np.flatnonzero(tested & (folds == fold))
        truth = np.array([given[row].names[0] for row in rows.tolist()])
        sampled = stacked([passages[row].at_most(budgets.get(row, FEWEST_WINDOWS)) for row in rows.tolist()])
        trial.recordings.extend(
            zip(truth.tolist(), classifier.predict(whole.take(rows), top=top), strict=True)
        )
        answers = classifier.predict(sampled.each_window(), top=top)
        trial.windows.extend(zip(truth[sampled.owners].tolist(), answers, strict=True))
        trial.owners.extend(rows[sampled.owners].tolist())
    return trial


def named_report(kind: str, truth: Sequence[str], answers: Sequence[str | None]) -> ClassReport:
    """With ragas shown by name, and by tradition too where two are spelt alike."""
    shown = {key: display_name(key) if kind == "raga" else key for key in set(truth)}
    counts = Counter(shown.values())
    shown = {
        key: name if counts[name] == 1 else f"{name} ({key.partition('/')[0]})" for key, name in shown.items()
    }
    return class_report([shown[key] for key in truth], [shown.get(key or "") for key in answers])
