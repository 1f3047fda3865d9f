"""Testing on a library's own labels: splits that do not leak, and cross-validation on them."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from itertools import combinations
from pathlib import Path
from typing import NamedTuple

import numpy as np

from vecraga.errors import UsageError
from vecraga.label_rules import METADATA
from vecraga.learning.classifier import (
    MAX_LABELS_PER_CLASS,
    MAX_WINDOWS_PER_CLASS,
    Answer,
    Trainer,
    training_set,
    window_budgets,
)
from vecraga.learning.neighbours import nearest
from vecraga.learning.scores import ClassReport, class_report, joined_groups
from vecraga.raga.fingerprint import SAME_PERFORMANCE, Fingerprints, fingerprint, was_fitted_on
from vecraga.raga.names import display_name
from vecraga.state.copies import has_same_pitch
from vecraga.state.labels import Label
from vecraga.state.library_state import LibraryState
from vecraga.state.passages import Passage, given_labels, stacked

ALL_CANDIDATES = 50
"""Enough to find the likeliest labelled raga among the catalogue's."""
FEWEST_WINDOWS = MAX_WINDOWS_PER_CLASS // MAX_LABELS_PER_CLASS
"""A label's share in a full class. One that is tested beyond the cap gets as many."""
_SHORTLIST = 4
_WINDOWS_SEARCHED = 12
_SHORT_FRAMES = 3000
_MOST_LAG_FRAMES = 8  # codecs pad the start differently

type Column = Mapping[str, set[str]]
"""By recording, its values in one column."""
type Columns = dict[str, dict[str, set[str]]]
"""By column, then by recording, its values."""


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
    **caps: int,
) -> Trial:
    """Predict each `tested` passage and its windows, by a classifier fitted to the other folds' labels."""
    given, whole, trial = given_labels(passages), stacked(passages), Trial([], [], [])
    budgets = window_budgets(given, **caps)
    for fold in np.unique(folds[tested]):
        classifier = fit(
            training_set(whole, {row: given[row] for row in given if folds[row] != fold}, **caps)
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


def performance_groups(state: LibraryState, contours: Mapping[str, np.ndarray]) -> dict[str, int]:
    """For recordings given with their contours, a number that those of one performance share."""
    ids, cents = list(contours), list(contours.values())
    pairs = _pairs_of_like_length(cents) | _pairs_that_sound_alike(state, ids)
    same = [pair for pair in pairs if _is_same(*sorted((cents[index] for index in pair), key=len))]
    return dict(zip(ids, joined_groups(len(ids), same).tolist(), strict=True))


def _pairs_of_like_length(contours: list[np.ndarray]) -> set[tuple[int, int]]:
    order = sorted(range(len(contours)), key=lambda index: len(contours[index]))
    runs = (sorted(order[start : start + _SHORTLIST]) for start in range(len(order)))
    return {
        (first, second)
        for run in runs
        for first, second in combinations(run, 2)
        if abs(len(contours[first]) - len(contours[second])) <= 2 * _MOST_LAG_FRAMES
    }


def _pairs_that_sound_alike(state: LibraryState, ids: list[str]) -> set[tuple[int, int]]:
    """Each recording with the few others that hold its nearest windows."""
    recordings, pairs = state.recordings(ids).values(), set()
    for kind in ("raga", "voice"):
        stored = state.windows(recordings, kind)
        vectors = {
            index: stored[id_].at_most(_WINDOWS_SEARCHED).vectors
            for index, id_ in enumerate(ids)
            if id_ in stored and len(stored[id_].spans)
        }
        if len(vectors) < 2:
            continue
        joined = np.vstack(list(vectors.values()))
        owners = np.repeat(list(vectors), [len(own) for own in vectors.values()])
        cosines, rows = nearest(joined, joined, min(len(joined), _WINDOWS_SEARCHED + _SHORTLIST))
        for index in vectors:
            hits = owners[rows[owners == index]].ravel()[np.argsort(-cosines[owners == index], axis=None)]
            others = list(dict.fromkeys(hits[hits != index].tolist()))[:_SHORTLIST]
            pairs |= {(min(index, other), max(index, other)) for other in others}
    return pairs


def _is_same(shorter: np.ndarray, longer: np.ndarray) -> bool:
    if len(longer) < _SHORT_FRAMES and has_same_pitch(shorter, longer):
        return True
    return Fingerprints(fingerprint(longer)).likeness(shorter) >= SAME_PERFORMANCE
