"""`evaluate`: how often the library's answers match its own labels, on recordings held out."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from itertools import compress, product
from statistics import fmean, mode

import numpy as np

from vecraga.audio.spans import Span
from vecraga.errors import UsageError, VecragaError
from vecraga.learning.classifier import (
    MAX_LABELS_PER_CLASS,
    MAX_WINDOWS_PER_CLASS,
    PassageBatch,
    RagaAnswer,
    Trainer,
    TrainingSet,
)
from vecraga.learning.content import fit_adapter
from vecraga.learning.discovery import Options
from vecraga.learning.ragas import RagaClassifier
from vecraga.learning.scores import (
    ClassReport,
    ClusterScores,
    class_report,
    cluster_scores,
    group_folds,
    testable_labels,
    window_folds,
)
from vecraga.learning.singers import SCORES, classify_by_cosine
from vecraga.learning.thesis_classifiers import cross_classify_apart, standardised
from vecraga.numerics import sum_by, unit, whitened_projection
from vecraga.operations.discover import group_items
from vecraga.raga.features import surfaces
from vecraga.raga.names import OWN_PREFIX
from vecraga.results import Evaluation, Scores
from vecraga.state.corrections import MAX_CONTENT_RECORDINGS, content_truths, labelled_part
from vecraga.state.cross_validation import (
    ALL_CANDIDATES,
    Trial,
    column_values,
    contours_of,
    cross_validate,
    split_groups,
    true_labels,
    used_in_fitting,
)
from vecraga.state.labels import is_labelled
from vecraga.state.library_state import LibraryState, PathLike, absolute
from vecraga.state.passages import Passage, kept_labels, labelled_passages, load_embedded, window_tonics
from vecraga.state.predictions import trainer
from vecraga.state.records import Features, Windows
from vecraga.state.targets import recording_with_id
from vecraga.voice.spectrogram import CHUNK_S
from vecraga.voice.thesis_features import WINDOW_S as THESIS_WINDOW_S
from vecraga.voice.thesis_features import require_thesis_extra
from vecraga.voice.timeline import CONTENTS, FRAME_S, FRAMES_PER_CHUNK, VOCAL, frame_contents

QUESTIONS = ("raga", "singer", "timeline")
_SURFACE_AXES = 256
_WINDOW_FRAMES = round(THESIS_WINDOW_S / FRAME_S)

type Column = Mapping[str, set[str]]
"""By recording, its values of the column to group by."""


class NothingToTest(VecragaError):
    """Too few labels of this kind. The message says what would do."""


def evaluate(
    state: LibraryState,
    asked: Sequence[str],
    grouping: Options,
    *,
    group_by: str | None,
    shipped: bool,
    classifiers: bool,
    pictures: PathLike | None,
) -> Evaluation:
    if unknown := set(asked) - set(QUESTIONS):
        raise UsageError(f"Cannot evaluate {min(unknown)!r}: choose from {', '.join(QUESTIONS)}.")
    if classifiers := classifiers or state.pipeline.voice_recipe == "thesis":
        require_thesis_extra()
    column = column_values(state, group_by) if group_by else {}
    result = Evaluation(str(state.folder), group_by or "recording")
    if group_by and (without := len(state.present) - len(column)):
        result.notes.append(f"{without} recording(s) have no {group_by}: each is a group of its own.")
    tests = {
        "raga": partial(_evaluate_ragas, shipped=shipped, grouping=grouping),
        "singer": partial(_evaluate_singers, classifiers=classifiers, grouping=grouping),
        "timeline": partial(_evaluate_timeline, classifiers=classifiers),
    }
    for question in dict.fromkeys(asked):
        try:
            result.scores[question] = tests[question](state, column)
        except NothingToTest as reason:
            result.not_tested[question] = str(reason)
    if not result.scores:
        raise VecragaError("\n".join(["There is nothing to evaluate.", *result.not_tested.values()]))
    if pictures is not None:
        _draw(result, pictures)
    return result


def _draw(result: Evaluation, folder: PathLike) -> None:
    from vecraga.formats.pictures import draw_confusion  # Matplotlib is slow to import

    for question, scores in result.scores.items():
        level, report = next(iter(scores.reports.items()))
        path = absolute(folder) / f"{question}-confusion.png"
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            draw_confusion(report, path, title=f"{question.title()} per {level}, split by {result.split_by}")
        except OSError as error:
            result.notes.append(f"{path} could not be written: {error.strerror}. Try --pictures DIR.")
        else:
            result.scores[question] = replace(scores, picture=str(path))


# Ragas and singers


class _Split:
    """A library's labelled passages in folds, and which of them can be tested."""

    def __init__(self, state: LibraryState, kind: str, column: Column) -> None:
        if not (labels := true_labels(state, kind)):
            raise NothingToTest(f"No recording has a {kind} label from a person. `vecraga label` gives one.")
        budgets = kept_labels(labels)
        self.kind, self.passages = kind, labelled_passages(state, kind, budgets)
        if not self.passages:
            raise NothingToTest(
                f"No {'melody' if kind == 'raga' else 'singing'} lies under the {kind} labels."
            )
        self.labels = [passage.label for passage in self.passages if passage.label]
        self.budgets = [budgets[label] for label in self.labels]
        self.names = np.array([label.values[0] for label in self.labels])
        self.contours = contours_of(state, {label.recording for label in self.labels})
        group_of = split_groups(state, self.contours, column)
        self.groups = np.array([group_of[label.recording] for label in self.labels])
        self.folds = group_folds(self.names.tolist(), self.groups.tolist())
        self.tested = np.ones(len(self.labels), bool)
        self.left_out = Counter[str]()
        self.left_out[f"its {kind} has {MAX_LABELS_PER_CLASS} newer labels"] = len(labels) - len(budgets)
        self.left_out["no current analysis of melody or singing lies under it"] = len(budgets) - len(
            self.labels
        )

    def leave_out(self, chosen: np.ndarray, reason: str) -> None:
        """Those passages are still learnt from."""
        self.left_out[reason] += int(np.count_nonzero(chosen & self.tested))
        self.tested &= ~chosen
        if not self.tested.any():
            reasons = "; ".join(f"{count}: {reason}" for reason, count in (+self.left_out).items())
            raise NothingToTest(f"No {self.kind} label can be tested ({reasons}).")

    def leave_out_lone_names(self, needs_an_example: np.ndarray | bool = True) -> None:
        is_lone = ~np.isin(
            self.names, list(map(str, testable_labels(self.names.tolist(), self.groups.tolist())))
        )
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

    def scores(self, fit: Trainer, trial: Trial, others: Mapping[str, dict[str, ClassReport]]) -> Scores:
        windows, owners = self.windows()
        leaky = cross_validate(
            windows, fit, window_folds(len(windows)), self.tested[owners], labels=MAX_WINDOWS_PER_CLASS
        )
        named = [truth == answer.candidates[0].key for truth, answer in trial.recordings if answer.name]
        return Scores(
            reports=trial.reports(self.kind),
            recordings=len({self.labels[row].recording for row in np.flatnonzero(self.tested)}),
            groups=len(np.unique(self.groups[self.tested])),
            left_out=dict(+self.left_out),
            other_methods={method: _accuracies(reports) for method, reports in others.items()},
            named=len(named) / len(trial.recordings),
            right_when_named=fmean(named) if named else None,
            leaky_window_accuracy=leaky.reports(self.kind)["window"].accuracy,
        )


def _accuracies(reports: Mapping[str, ClassReport]) -> dict[str, float]:
    return {level: report.accuracy for level, report in reports.items()}


def _evaluate_ragas(state: LibraryState, column: Column, *, shipped: bool, grouping: Options) -> Scores:
    split, knows_catalogue = _Split(state, "raga", column), shipped and state.pipeline.raga_model is None
    if shipped:
        seen = used_in_fitting(state, split.contours)
        seen_groups = split.groups[[label.recording in seen for label in split.labels]]
        split.leave_out(
            np.isin(split.groups, seen_groups), "the raga model was fitted on it (--no-shipped can test it)"
        )
    split.leave_out_lone_names(np.strings.startswith(split.names, OWN_PREFIX) | (not knows_catalogue))
    if not shipped:
        split.passages = [
            _as_surfaces(passage.at_most(budget), split.contours[label.recording], state)
            for passage, label, budget in zip(split.passages, split.labels, split.budgets, strict=True)
        ]
    fit = trainer(state, "raga") if shipped else _SurfaceClassifier
    trial = cross_validate(split.passages, fit, split.folds, split.tested, top=ALL_CANDIDATES)
    among_labelled = {"among the labelled ragas only": trial.reports("raga", among=set(split.names.tolist()))}
    scores = split.scores(fit, trial, among_labelled if knows_catalogue else {})
    # Groups are found among the shipped model's vectors, so a test without that model has none to score.
    return replace(scores, clustering=_score_grouping(state, split, grouping)) if shipped else scores


def _as_surfaces(passage: Passage, cents: np.ndarray, state: LibraryState) -> Passage:
    spans = window_tonics(state, passage)
    return passage.with_windows(
        Windows(passage.windows.spans, np.vstack([surfaces(cents, hz, [span]) for span, hz in spans]))
    )


class _SurfaceClassifier:
    """Owes nothing to a trained raga model: melody surfaces, whitened on the training set."""

    def __init__(self, training: TrainingSet) -> None:
        names = np.array([name for (name,) in training.names])
        self._projection = None
        if len(names) > len(set(names)):  # otherwise nothing shows how one raga varies
            axes = min(_SURFACE_AXES, len(names) - 1)
            self._projection = whitened_projection(training.vectors, names, dim=axes, shrinkage=2)
        self._inner = RagaClassifier.fit(
            training._replace(vectors=self._project(training.vectors)), model=None
        )

    def _project(self, vectors: np.ndarray) -> np.ndarray:
        return unit((vectors - self._projection[0]) @ self._projection[1] if self._projection else vectors)

    def predict(self, passages: PassageBatch, *, top: int = 5) -> list[RagaAnswer]:
        pooled = unit(sum_by(self._project(passages.windows), passages.owners, len(passages)))
        return self._inner.predict(replace(passages, vectors=pooled), top=top)


def _evaluate_singers(state: LibraryState, column: Column, *, classifiers: bool, grouping: Options) -> Scores:
    split, fit = _Split(state, "singer", column), trainer(state, "singer")
    is_duet = np.array([len(label.values) > 1 for label in split.labels])
    split.leave_out(is_duet, "it names several singers")
    split.leave_out_lone_names()
    trial = cross_validate(split.passages, fit, split.folds, split.tested)
    scores = split.scores(fit, trial, _thesis_singers(state, split, ~is_duet, classifiers=classifiers))
    return replace(scores, clustering=_score_grouping(state, split, grouping))


def _thesis_singers(
    state: LibraryState, split: _Split, is_solo: np.ndarray, *, classifiers: bool
) -> dict[str, dict[str, ClassReport]]:
    """The thesis's methods answer each window, and a recording's windows vote."""
    windows, owners = split.windows()
    windows, owners = list(compress(windows, is_solo[owners])), owners[is_solo[owners]]
    names, folds, is_thesis = (
        split.names[owners],
        split.folds[owners],
        state.pipeline.voice_recipe == "thesis",
    )
    if len(np.unique(folds)) < 2:
        return {}
    features = np.array([window.vector for window in windows])
    if is_thesis:  # its 30 features, before they are scaled to unit length
        stored = cache(lambda id_: state.features(recording_with_id(state, id_)).arrays["statistics"])
        features = np.array(
            [stored(each.recording)[int(each.span.middle_s // CHUNK_S)] for each in windows], np.float32
        )
    answers = {f"cosine {score}": np.empty_like(names) for score in SCORES}
    for fold, score in product(np.unique(folds), SCORES):
        train, test = features[folds != fold], features[folds == fold]
        train, test = standardised(train, test) if is_thesis else (train, test)
        answers[f"cosine {score}"][folds == fold] = classify_by_cosine(
            train, names[folds != fold], test, score=score
        )
    answers |= cross_classify_apart(features, names, folds) if classifiers else {}
    rows, tested = np.flatnonzero(split.tested), split.tested[owners]
    return {
        method: {
            "recording": class_report(
                split.names[rows].tolist(), [mode(found[owners == row].tolist()) for row in rows]
            ),
            "window": class_report(names[tested].tolist(), found[tested].tolist()),
        }
        for method, found in answers.items()
    }


def _score_grouping(state: LibraryState, split: _Split, options: Options) -> ClusterScores | None:
    """How well `discover` groups the tested items, told only how many names there are. It needs two names."""
    labels = list(compress(split.labels, split.tested))
    embedded = load_embedded(state, split.kind, {label.recording for label in labels})
    items = {each.recording and each.recording.id: each.item_passages() for each in embedded}
    named = [
        (item, label.values[0])
        for label in labels
        for item in items[label.recording]
        if item.vector is not None and is_labelled([label], item.span)
    ]
    truth = np.array([name for _, name in named])
    if (count := len(set(truth))) < 2:
        return None
    found = group_items(
        state, split.kind, [item for item, _ in named], replace(options, k=count), use_labels=False
    )
    return cluster_scores(found.vectors, truth, found.groups)


# The timeline

type Marked = tuple[Features, np.ndarray]
"""A recording, and for each half second its true position in `CONTENTS`, or -1."""


def _evaluate_timeline(state: LibraryState, column: Column, *, classifiers: bool) -> Scores:
    labels, by_recording = true_labels(state, "content"), defaultdict(list)
    # "This recording is vocal" does not say which of its seconds are.
    exact = [
        each for each in labels if each.values != ("vocal",) or not (each.is_whole or each.cut_from_whole)
    ]
    for label in exact:
        by_recording[label.recording].append(label)
    newest = dict(list(by_recording.items())[-MAX_CONTENT_RECORDINGS:])
    marked = {id_: (features, truth) for id_, features, truth in content_truths(state, newest)}
    if not marked:
        raise NothingToTest("No span has a content label. `vecraga label --content --start --end` gives one.")
    groups, recordings = (
        list(split_groups(state, contours_of(state, marked), column).values()),
        list(marked.values()),
    )
    folds = group_folds([int(np.bincount(truth[truth >= 0]).argmax()) for _, truth in recordings], groups)
    unadapted = [features.arrays["content"] for features, _ in recordings]
    adapted = list(unadapted)
    for fold in np.unique(folds) if len(set(folds)) > 1 else []:
        adapter = fit_adapter([labelled_part(*each) for each in compress(recordings, folds != fold)])
        for row in np.flatnonzero(folds == fold):
            adapted[row] = adapter.apply(unadapted[row], recordings[row][0].arrays["content_features"])
    others = {"without your labels": _accuracies(_timeline_reports(recordings, unadapted))}
    if classifiers and state.pipeline.voice_recipe == "thesis":
        others |= _thesis_timeline(recordings, folds)
    left_out = {
        "it calls a whole recording vocal, without saying when": len(labels) - len(exact),
        f"it is outdated, silent, or not among the {MAX_CONTENT_RECORDINGS} newest recordings": sum(
            label.recording not in marked for label in exact
        ),
    }
    return Scores(
        _timeline_reports(recordings, adapted),
        len(marked),
        len(set(groups)),
        dict(+Counter(left_out)),
        others,
    )


def _thesis_windows(truth: np.ndarray) -> list[slice]:
    """The thesis's 15 s windows, where at least half of one is labelled."""
    every = (slice(at, at + _WINDOW_FRAMES) for at in range(0, len(truth), _WINDOW_FRAMES))
    return [rows for rows in every if (truth[rows] >= 0).sum() >= _WINDOW_FRAMES / 2]


def _by_window(frames: np.ndarray, truth: np.ndarray) -> list[str]:
    shares = ((frames[rows] == VOCAL)[truth[rows] >= 0].mean() for rows in _thesis_windows(truth))
    return ["vocal" if share > 0.5 else "not vocal" for share in shares]


def _timeline_reports(recordings: list[Marked], contents: list[np.ndarray]) -> dict[str, ClassReport]:
    pairs = [
        (truth, frame_contents(content)) for (_, truth), content in zip(recordings, contents, strict=True)
    ]
    levels = {
        "half second": (
            [CONTENTS[true] for truth, _ in pairs for true in truth[truth >= 0]],
            [CONTENTS[found] for truth, frames in pairs for found in frames[truth >= 0]],
        ),
        f"{THESIS_WINDOW_S} s": (
            [true for truth, _ in pairs for true in _by_window(truth, truth)],
            [found for truth, frames in pairs for found in _by_window(frames, truth)],
        ),
    }
    return {level: class_report(truth, answers) for level, (truth, answers) in levels.items() if truth}


def _thesis_timeline(recordings: list[Marked], folds: np.ndarray) -> dict[str, dict[str, float]]:
    folds = np.repeat(folds, [len(_thesis_windows(truth)) for _, truth in recordings])
    if len(set(folds)) < 2:
        return {}
    rows = [
        features.arrays["statistics"][window.start // FRAMES_PER_CHUNK]
        for features, truth in recordings
        for window in _thesis_windows(truth)
    ]
    names = np.array([true for _, truth in recordings for true in _by_window(truth, truth)])
    answers = cross_classify_apart(np.array(rows, np.float32), names, folds)
    return {
        method: {f"{THESIS_WINDOW_S} s": float(np.mean(found == names))} for method, found in answers.items()
    }
