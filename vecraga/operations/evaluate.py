"""`evaluate`: how often the library's answers match its own labels, on recordings held out."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import compress, product
from statistics import fmean, mode
from typing import Any

import numpy as np

from vecraga.arguments import PathLike
from vecraga.errors import UsageError, VecragaError, reason
from vecraga.formats.own_tables import read_own_table
from vecraga.learning.classifier import PassageBatch, RagaAnswer
from vecraga.learning.discovery import Options
from vecraga.learning.folds import window_folds
from vecraga.learning.ragas import RagaClassifier
from vecraga.learning.scores import ClusterScores, ItemPrediction, accuracies, class_report, cluster_scores
from vecraga.learning.singers import SingerClassifier
from vecraga.learning.thesis_classifiers import SCORES, classify_by_cosine, cross_classify_apart, standardised
from vecraga.learning.training_set import MAX_WINDOWS_PER_CLASS, Caps, Trainer, TrainingSet
from vecraga.numerics import sum_by, unit, whitened_projection
from vecraga.operations.discover import group_items
from vecraga.operations.evaluate_timeline import evaluate_timeline
from vecraga.operations.own_tables import NO_OWN_VECTOR, OwnVectors, is_column_name, own_split, vector_column
from vecraga.raga.features import surfaces
from vecraga.raga.names import OWN_PREFIX, unambiguous_name
from vecraga.results import Evaluation, Scores
from vecraga.state.cross_validation import ALL_CANDIDATES, Trial, cross_validate
from vecraga.state.labels import is_labelled
from vecraga.state.library_state import LibraryState, absolute
from vecraga.state.passages import Passage, load_embedded, window_tonics
from vecraga.state.predictions import trainer
from vecraga.state.records import WINDOW_KIND, Windows
from vecraga.state.splits import NothingToTest, Split, Splitting, column_values, used_in_fitting
from vecraga.state.targets import recording_with_id
from vecraga.voice.spectrogram import CHUNK_S
from vecraga.voice.thesis_features import require_thesis_extra

QUESTIONS = ("raga", "singer", "timeline")
_SURFACE_AXES = 256


@dataclass(frozen=True)
class Settings:
    grouping: Options
    group_by: str | None
    shipped: bool
    classifiers: bool
    vectors: Any
    """A table of another model's, or None."""
    split: Any
    """A column's name, a table with the column `split`, or None."""


def evaluate(
    state: LibraryState, asked: Sequence[str] | None, settings: Settings, pictures: PathLike | None
) -> Evaluation:
    if unknown := set(asked or ()) - set(QUESTIONS):
        raise UsageError(f"Cannot evaluate {min(unknown)!r}: choose from {', '.join(QUESTIONS)}.")
    own = {} if settings.vectors is None else _own_vectors(state, settings.vectors, asked)
    asked, is_thesis = list(own or asked or QUESTIONS), state.pipeline.voice_recipe == "thesis"
    _refuse_idle_options(settings, asked, is_thesis=is_thesis)
    if classifiers := settings.classifiers or is_thesis:
        require_thesis_extra()
    group_by, split = settings.group_by, settings.split
    splitting = Splitting(
        column_values(state, group_by) if group_by else {}, None if split is None else own_split(state, split)
    )
    split_by = split if is_column_name(split) else "your table"
    result = Evaluation(str(state.folder), (group_by or "recording") if split is None else split_by)
    if group_by and (without := len(state.present) - len(splitting.column)):
        result.notes.append(f"{without} recording(s) have no {group_by}: each is a group of its own.")
    tests = {
        "raga": partial(_evaluate_ragas, own=own.get("raga"), settings=settings),
        "singer": partial(
            _evaluate_singers, own=own.get("singer"), settings=settings, classifiers=classifiers
        ),
        "timeline": partial(evaluate_timeline, classifiers=is_thesis),
    }
    for question in dict.fromkeys(asked):
        try:
            result.scores[question] = tests[question](state, splitting)
        except NothingToTest as error:
            result.not_tested[question] = str(error)
    if not result.scores:
        raise VecragaError("\n".join(["There is nothing to evaluate.", *result.not_tested.values()]))
    _refuse_idle_options(settings, result.scores, *result.not_tested.values(), is_thesis=is_thesis)
    _explain_missing_grouping(result, settings)
    if pictures is not None:
        _draw(result, pictures)
    return result


def _own_vectors(state: LibraryState, source: Any, asked: Sequence[str] | None) -> dict[str, OwnVectors]:
    """For each question asked, or else for each that the table has vectors for."""
    if asked and "timeline" in asked:
        raise UsageError("--vectors has no effect on the timeline. Choose --of raga or --of singer.")
    table = read_own_table(source)
    kinds = asked or [kind for kind in WINDOW_KIND if vector_column(table, kind)] or ["raga"]
    return {kind: OwnVectors(state, table, kind) for kind in kinds}


def _grouped(settings: Settings, questions: Collection[str]) -> list[str]:
    """The questions on which `discover` is scored. Without the shipped model, ragas have no vectors to group."""
    has_raga_vectors = settings.shipped or settings.vectors is not None
    return [each for each in questions if each == "singer" or (each == "raga" and has_raga_vectors)]


def _refuse_idle_options(
    settings: Settings, questions: Collection[str], *reasons: str, is_thesis: bool
) -> None:
    """`reasons` say why other questions are not among `questions`."""
    if not settings.shipped and "raga" not in questions:
        idle = "--no-shipped has no effect unless ragas are tested."
    elif settings.classifiers and not ("singer" in questions or (is_thesis and "timeline" in questions)):
        idle = "--classifiers has no effect unless singers are tested, or a thesis library's timeline."
    elif settings.grouping != Options() and not _grouped(settings, questions):
        idle = "--method and --space have no effect unless singers are tested, or ragas without --no-shipped."
    else:
        return
    raise UsageError("\n".join([idle, *reasons]))


def _explain_missing_grouping(result: Evaluation, settings: Settings) -> None:
    grouped = _grouped(settings, result.scores)
    reasons = [
        f"Discovery of {kind}s is not scored: it needs two names, each on most of an item that is tested."
        for kind in grouped
        if result.scores[kind].clustering is None
    ]
    if settings.grouping != Options() and len(reasons) == len(grouped):
        raise UsageError("\n".join(["--method and --space have no effect here.", *reasons]))
    result.notes += reasons
    if "raga" in result.scores and "raga" not in grouped:
        result.notes.append(
            "Discovery of ragas is not scored without the shipped model, whose vectors it groups."
        )


def _draw(result: Evaluation, folder: PathLike) -> None:
    from vecraga.formats.pictures import draw_confusion  # Matplotlib is slow to import

    for question, scores in result.scores.items():
        level, report = next(iter(scores.reports.items()))
        path = absolute(folder) / f"{question}-confusion.png"
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            draw_confusion(report, path, title=f"{question.title()} per {level}, split by {result.split_by}")
        except OSError as error:
            result.notes.append(f"{path} could not be written: {reason(error)}. Try --pictures DIR.")
        else:
            result.scores[question] = replace(scores, picture=str(path))


def _scores(
    state: LibraryState, split: Split, fit: Trainer, trial: Trial, others: dict[str, dict[str, float]]
) -> Scores:
    named = [truth == answer.candidates[0].key for truth, answer in trial.recordings if answer.name]
    return Scores(
        reports=trial.reports(split.kind),
        recordings=len({label.recording for label in compress(split.labels, split.tested)}),
        groups=len(np.unique(split.groups[split.tested])),
        left_out=dict(+split.left_out),
        other_methods=others,
        named=len(named) / len(trial.recordings),
        right_when_named=fmean(named) if named else None,
        leaky_window_accuracy=None if split.is_own else _leaky_accuracy(split, fit),
        predictions=_predictions(state, split, trial),
    )


def _leaky_accuracy(split: Split, fit: Trainer) -> float | None:
    windows, owners = split.windows()
    if len(windows) == len(split.passages):  # one window each, which cannot lie on both sides
        return None
    folds = window_folds(len(windows))
    leaky = cross_validate(windows, fit, folds, split.tested[owners], caps=Caps(labels=MAX_WINDOWS_PER_CLASS))
    return leaky.reports(split.kind)["window"].accuracy


def _predictions(state: LibraryState, split: Split, trial: Trial) -> list[ItemPrediction]:
    paths, found = state.paths(split.contours), []
    shown = unambiguous_name if split.kind == "raga" else str
    for row, (truth, answer) in zip(dict.fromkeys(trial.owners), trial.recordings, strict=True):
        id_, best = split.labels[row].recording, answer.candidates[0] if answer.candidates else None
        likeliest = (shown(best.key), best.probability) if best else (None, None)
        place = (paths[id_], id_, *split.passages[row].span)
        found.append(ItemPrediction(*place, int(split.folds[row]), shown(truth), *likeliest))
    return sorted(found, key=lambda each: (each.path, each.start_s))


def _switch_to(own: OwnVectors, split: Split, fit: Trainer) -> dict[str, dict[str, float]]:
    """Gives `split` the user's vectors, and returns the accuracy that ours had. The windows of the two may differ."""
    ours = cross_validate(split.passages, fit, split.folds, split.tested).reports(split.kind)
    split.passages = list(map(own.given_to, split.passages))
    return {"vecraga's vectors": {"recording": ours["recording"].accuracy}}


def _evaluate_ragas(
    state: LibraryState, splitting: Splitting, *, own: OwnVectors | None, settings: Settings
) -> Scores:
    split, shipped = Split(state, "raga", splitting), settings.shipped
    knows_catalogue = shipped and not own and state.pipeline.raga_model is None
    if own:
        split.keep_only(own.covers, NO_OWN_VECTOR)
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
    others = {}
    if own:  # both are tested without the catalogue, which only our vectors could use
        from_labels = partial(RagaClassifier.fit, model=None)
        others, fit = _switch_to(own, split, from_labels if shipped else fit), from_labels
    trial = cross_validate(split.passages, fit, split.folds, split.tested, top=ALL_CANDIDATES)
    if knows_catalogue:
        among_labelled = trial.reports("raga", among=set(split.names.tolist()))
        others["among the labelled ragas only"] = accuracies(among_labelled)
    clustering = (
        _score_grouping(state, split, settings.grouping, own) if _grouped(settings, ["raga"]) else None
    )
    return replace(_scores(state, split, fit, trial, others), clustering=clustering)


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


def _evaluate_singers(
    state: LibraryState,
    splitting: Splitting,
    *,
    own: OwnVectors | None,
    settings: Settings,
    classifiers: bool,
) -> Scores:
    split, fit = Split(state, "singer", splitting), trainer(state, "singer")
    if own:  # both are tested without the unlabelled recordings, which the table need not cover
        fit = SingerClassifier.fit
        split.keep_only(own.covers, NO_OWN_VECTOR)
    is_duet = np.array([len(label.values) > 1 for label in split.labels])
    split.leave_out(is_duet, "it names several singers")
    split.leave_out_lone_names()
    others = _switch_to(own, split, fit) if own else {}
    trial = cross_validate(split.passages, fit, split.folds, split.tested)
    is_thesis = not own and state.pipeline.voice_recipe == "thesis"
    others |= _thesis_singers(state, split, ~is_duet, classifiers=classifiers, is_thesis=is_thesis)
    scores = _scores(state, split, fit, trial, others)
    if own:  # when to give a name is calibrated for our vectors only
        scores = replace(scores, named=None, right_when_named=None)
    return replace(scores, clustering=_score_grouping(state, split, settings.grouping, own))


def _thesis_singers(
    state: LibraryState, split: Split, is_solo: np.ndarray, *, classifiers: bool, is_thesis: bool
) -> dict[str, dict[str, float]]:
    """The thesis's methods answer each window, and a recording's windows vote."""
    windows, owners = split.windows()
    windows, owners = list(compress(windows, is_solo[owners])), owners[is_solo[owners]]
    names, folds = split.names[owners], split.folds[owners]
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
            ).accuracy,
            "window": class_report(names[tested].tolist(), found[tested].tolist()).accuracy,
        }
        for method, found in answers.items()
    }


def _score_grouping(
    state: LibraryState, split: Split, options: Options, own: OwnVectors | None
) -> ClusterScores | None:
    """How well `discover` groups the tested items, told only how many names there are. It needs two names."""
    labels = list(compress(split.labels, split.tested))
    embedded = load_embedded(state, split.kind, {label.recording for label in labels})
    items = {each.recording and each.recording.id: each.item_passages() for each in embedded}
    named = [
        (item, label.values[0])
        for label in labels
        for item in items[label.recording]
        if item.vector is not None and is_labelled([label], item.span) and (not own or own.covers(item))
    ]
    truth = np.array([name for _, name in named])
    if (count := len(set(truth))) < 2:
        return None
    tested, options = [item for item, _ in named], replace(options, k=count)
    found = (
        own.group(tested, options)
        if own
        else group_items(
            state,
            split.kind,
            np.array([each.vector for each in tested]),
            lambda rows: [tested[row] for row in rows],
            options,
            use_labels=False,
        )
    )
    return cluster_scores(found.vectors, truth, found.groups)
