"""Cross-validating raga and singer naming on a library's labels."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from statistics import fmean, mode

import numpy as np

from vecraga.learning.grouping import Options
from vecraga.learning.singer_scores import SCORES, classify_by_cosine
from vecraga.learning.splits import group_folds, testable_labels, window_folds
from vecraga.learning.thesis_classifiers import cross_classify_apart, standardised
from vecraga.library.core.contents import Contents
from vecraga.library.core.label_log import Label
from vecraga.library.core.references import MAX_LABELS_PER_CLASS, reference_examples
from vecraga.library.evaluation.evaluating_groups import score_grouping
from vecraga.library.evaluation.evaluation_report import NothingToTest, Scores
from vecraga.library.evaluation.labelled_windows import (
    Guess,
    Guesser,
    LabelledWindows,
    cross_validate,
    direct_labels,
    raga_guesser,
    singer_guesser,
)
from vecraga.library.evaluation.sides import contours_of, heard_in_fitting, split_groups
from vecraga.networks.vectors import unit
from vecraga.raga.names import OWN_PREFIX
from vecraga.raga.projection import fit_whitening
from vecraga.raga.surfaces import surfaces
from vecraga.voice.spectrogram import CHUNK_S

_SURFACE_AXES = 256
_ONE_GROUP = "its {kind} has no other labelled recording to learn from"


@dataclass(eq=False)
class _Split:
    """A library's labelled windows, in folds, and which of them can be tested."""

    kind: str
    windows: LabelledWindows
    contours: dict[str, np.ndarray]
    groups: np.ndarray
    folds: np.ndarray
    tested: np.ndarray
    left_out: Counter[str]

    def leave_out(self, chosen: np.ndarray, reason: str) -> None:
        """Those windows are still learnt from."""
        self.left_out[reason] += len(np.unique(self.windows.owners[chosen & self.tested]))
        self.tested &= ~chosen
        if not self.tested.any():
            reasons = "; ".join(f"{count}: {reason}" for reason, count in (+self.left_out).items())
            raise NothingToTest(f"No {self.kind} label can be tested ({reasons}).")

    def tested_labels(self) -> list[Label]:
        return [self.windows.labels[owner] for owner in np.unique(self.windows.owners[self.tested])]

    def in_one_group(self) -> np.ndarray:
        names = self.windows.names.tolist()
        return ~np.isin(names, np.array(list(testable_labels(names, self.groups.tolist())), str))


def evaluate_ragas(
    contents: Contents, column: Mapping[str, set[str]], *, shipped: bool, grouping: Options
) -> Scores:
    split = _split(contents, "raga", column)
    windows, knows_catalogue = split.windows, shipped and contents.recipe.knows_catalogue
    if shipped:
        heard = np.isin(windows.recordings, np.array(list(heard_in_fitting(contents, split.contours)), str))
        split.leave_out(
            np.isin(split.groups, split.groups[heard]),
            "the raga model was fitted on it (--no-shipped can test it)",
        )
    needs_an_example = np.strings.startswith(windows.names, OWN_PREFIX) | (not knows_catalogue)
    split.leave_out(needs_an_example & split.in_one_group(), _ONE_GROUP.format(kind="raga"))
    guesser = partial(
        raga_guesser,
        windows,
        windows.melody_s(split.contours),
        (lambda _: windows.vectors) if shipped else _library_alone(contents, split),
        shipped=knows_catalogue,
        tradition=contents.settings.get("tradition"),
    )
    others = {"among the labelled ragas only": guesser(labelled_only=True)} if knows_catalogue else {}
    # Groups are found among the shipped model's vectors, so a test without that model has none to score.
    clustering = score_grouping(contents, "raga", split.tested_labels(), grouping) if shipped else None
    return replace(_scores(split, guesser(), others), clustering=clustering)


def evaluate_singers(
    contents: Contents, column: Mapping[str, set[str]], *, classifiers: bool, grouping: Options
) -> Scores:
    split = _split(contents, "singer", column)
    windows = split.windows
    is_duet = np.array([len(label.values) > 1 for label in windows.labels])[windows.owners]
    split.leave_out(is_duet, "it names several singers")
    split.leave_out(split.in_one_group(), _ONE_GROUP.format(kind="singer"))
    is_thesis = contents.recipe.voice == "thesis"
    features = _thesis_rows(contents, windows) if is_thesis else windows.vectors
    features, names, folds = features[~is_duet], windows.names[~is_duet], split.folds[~is_duet]
    answers = {}
    if len(np.unique(folds)) > 1:
        answers = {
            f"cosine {score}": _by_cosine(features, names, folds, score, is_thesis) for score in SCORES
        }
        answers |= cross_classify_apart(features, names, folds) if classifiers else {}
    solo_row = np.cumsum(~is_duet) - 1
    others = {method: _by_vote(found[solo_row]) for method, found in answers.items()}
    clustering = score_grouping(contents, "singer", split.tested_labels(), grouping)
    return replace(_scores(split, singer_guesser(windows), others), clustering=clustering)


def _split(contents: Contents, kind: str, column: Mapping[str, set[str]]) -> _Split:
    labels = direct_labels(contents, kind)
    if not labels:
        raise NothingToTest(f"No recording has a {kind} label from a person. `vecraga label` gives one.")
    if not (found := reference_examples(contents, kind, labels)):
        raise NothingToTest(f"No {'melody' if kind == 'raga' else 'singing'} lies under the {kind} labels.")
    windows = LabelledWindows.of(found)
    contours = contours_of(contents, {label.recording for label in windows.labels})
    group_of = split_groups(contents, contours, column)
    groups = [group_of[recording] for recording in windows.recordings]
    beyond = sum(max(0, n - MAX_LABELS_PER_CLASS) for n in Counter(label.values for label in labels).values())
    left_out = {
        f"its {kind} has {MAX_LABELS_PER_CLASS} newer labels": beyond,
        "no current analysis of melody or singing lies under it": len(labels) - len(found) - beyond,
    }
    folds, tested = group_folds(windows.names.tolist(), groups), np.ones(len(groups), bool)
    return _Split(kind, windows, contours, np.array(groups), folds, tested, Counter(left_out))


def _scores(split: _Split, guesser: Guesser, others: Mapping[str, Guesser]) -> Scores:
    windows, tested = split.windows, split.tested
    trial = cross_validate(windows, guesser, split.folds, tested)
    leaky = cross_validate(windows, guesser, window_folds(len(tested)), tested)
    named = [truth == guess.likeliest for truth, guess in trial.recordings if guess.is_named]
    other_reports = {
        method: cross_validate(windows, other, split.folds, tested).reports(split.kind)
        for method, other in others.items()
    }
    return Scores(
        reports=trial.reports(split.kind),
        recordings=len(np.unique(windows.recordings[tested])),
        groups=len(np.unique(split.groups[tested])),
        left_out=dict(+split.left_out),
        other_methods={
            method: {level: report.accuracy for level, report in reports.items()}
            for method, reports in other_reports.items()
        },
        named=len(named) / len(trial.recordings),
        right_when_named=fmean(named) if named else None,
        leaky_window_accuracy=leaky.reports(split.kind)["window"].accuracy,
    )


def _library_alone(contents: Contents, split: _Split) -> Callable[[np.ndarray], np.ndarray]:
    """Vectors that owe nothing to a trained raga model: melody surfaces, whitened afresh for each fold."""
    windows = split.windows
    rows = zip(windows.recordings, windows.tonics_hz(contents), windows.spans, strict=True)
    features = np.vstack([surfaces(split.contours[id_], tonic_hz, [span]) for id_, tonic_hz, span in rows])

    def vectors_given(learnt: np.ndarray) -> np.ndarray:
        names = windows.names[learnt]
        if len(names) == len(set(names)):  # no raga has two windows, so nothing shows how one varies
            return features
        axes = min(_SURFACE_AXES, len(names) - 1)
        mean, matrix = fit_whitening(features[learnt], names, dim=axes, shrinkage=2)
        return unit((features - mean) @ matrix)

    return vectors_given


def _thesis_rows(contents: Contents, windows: LabelledWindows) -> np.ndarray:
    """Each window's 30 features, before they are scaled to unit length."""
    features = np.zeros_like(windows.vectors)
    middles = np.array([span.middle_s // CHUNK_S for span in windows.spans], int)
    for id_, recording in contents.recordings(set(windows.recordings.tolist())).items():
        own = windows.recordings == id_
        features[own] = contents.heard(recording).arrays["statistics"][middles[own]]
    return features


def _by_cosine(
    features: np.ndarray, names: np.ndarray, folds: np.ndarray, score: str, standardise: bool
) -> np.ndarray:
    answers = np.empty_like(names)
    for fold in np.unique(folds):
        sides = features[folds != fold], features[folds == fold]
        train, test = standardised(*sides) if standardise else sides
        answers[folds == fold] = classify_by_cosine(train, names[folds != fold], test, score=score)
    return answers


def _by_vote(answers: np.ndarray) -> Guesser:
    """For a method that has already answered every window from outside its fold."""

    def guess(_: np.ndarray, asked: Sequence[np.ndarray]) -> list[Guess]:
        return [Guess(mode(answers[rows].tolist())) for rows in asked]

    return guess
