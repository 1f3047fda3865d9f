"""Fitting a raga model on some labelled recordings, and testing it and the current one on the rest."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from vecraga.audio.windows import Span
from vecraga.errors import VecragaError
from vecraga.learning.class_report import ClassReport
from vecraga.learning.splits import group_folds
from vecraga.library.core.contents import Contents
from vecraga.library.core.reading import melody, timeline
from vecraga.library.core.references import Example, corrections_for, examples
from vecraga.library.evaluation.labelled_windows import (
    LabelledWindows,
    cross_validate,
    direct_labels,
    raga_guesser,
)
from vecraga.library.evaluation.sides import column_values, heard_in_fitting, split_groups
from vecraga.library.evaluation.switching import load_heard
from vecraga.networks.runtime import prepare_networks
from vecraga.networks.workers import run_apart
from vecraga.raga.chroma import tonic_chroma
from vecraga.raga.contour import cut
from vecraga.raga.own_model import CNN_LSTM, CONTOUR, OwnModel

if TYPE_CHECKING:
    from vecraga.library.evaluation.training import TrainingReport

HELD_OUT_ONE_IN = 4
MAX_LABELS_PER_RAGA = 100
MAX_WINDOWS_PER_RAGA = 1000
CNN_LSTM_EPOCHS = 30
_CONTOUR_WINDOWS_PER_STEP = 128
Arrays = Mapping[str, np.ndarray]


class _Window(NamedTuple):
    heard: Arrays
    """Of its whole recording: `cents` where there is music, and perhaps `chroma`."""
    tonic_hz: float
    span: Span
    raga: str
    recording: str


def fit_and_test(
    contents: Contents,
    report: TrainingReport,
    epochs: int | None,
    width: float,
    group_by: str | None,
    on_progress: Callable[[str], None],
) -> OwnModel:
    """The model, fitted on the training side alone. Fills in `report`."""
    column = column_values(contents, group_by) if group_by else {}
    on_progress("Reading the labelled recordings")
    windows, heard = _load(contents, report)
    contours = {id_: arrays["cents"] for id_, arrays in heard.items()}
    seen = heard_in_fitting(contents, contours, or_shipped=report.model == CONTOUR)
    is_held_out = _held_out(windows, split_groups(contents, contours, column), seen)
    is_tested = is_held_out & np.isin(windows.names, windows.names[~is_held_out])
    if len(set(windows.names[is_tested])) < 2:
        raise VecragaError(
            "Training needs two ragas with two labelled recordings each, so that some can be held out."
            + (f" They must differ in {group_by}." if group_by else " Copies of one performance count once.")
        )
    fitted_on, held_out = (
        sorted(set(windows.recordings[side].tolist())) for side in (~is_held_out, is_tested)
    )
    report.ragas = len(set(windows.names[~is_held_out]))
    report.trained_on, report.held_out = len(fitted_on), len(held_out)
    if count := len(seen.intersection(held_out)):
        report.notes.append(
            f"{count} held-out recording(s) were used to fit the current or the shipped model. That flatters "
            "it, and a contour model, which starts from the shipped one."
        )

    columns = (
        windows.tonics_hz(contents),
        windows.spans,
        windows.names.tolist(),
        windows.recordings.tolist(),
    )
    every = [_Window(heard[id_], hz, span, raga, id_) for hz, span, raga, id_ in zip(*columns, strict=True)]
    learnt = [every[row] for row in np.flatnonzero(~is_held_out)]
    on_progress(f"Training on {len(learnt)} windows of {report.ragas} ragas, on {report.device}")
    if report.model == CNN_LSTM:
        weights = _train_cnn_lstm(learnt, epochs or CNN_LSTM_EPOCHS, width, report.device)
    else:
        weights = _train_contour(learnt, epochs, report.device)
    model = OwnModel.of(report.model, weights, fitted_on)

    on_progress(f"Testing on {len(held_out)} held-out recording(s)")
    prepare_networks(list(model.networks))
    melody_s = windows.melody_s(contours)

    def tested(vectors: np.ndarray, *, shipped: bool) -> dict[str, ClassReport]:
        # Both choose among the labelled ragas only: the new model knows no others to be tempted by.
        guesser = raga_guesser(windows, melody_s, lambda _: vectors, shipped=shipped, labelled_only=True)
        return cross_validate(windows, guesser, is_held_out, is_tested).reports("raga")

    new_vectors = np.vstack([model.embed(each.heard, each.tonic_hz, [each.span]) for each in every])
    report.reports = tested(new_vectors, shipped=False)
    report.f1 = report.reports["window"].macro_f1
    report.current_f1 = tested(windows.vectors, shipped=contents.recipe.knows_catalogue)["window"].macro_f1
    return model


def _train_cnn_lstm(learnt: list[_Window], epochs: int, width: float, device: str | None) -> Arrays:
    chroma = [
        tonic_chroma(each.heard["chroma"], each.tonic_hz, each.span).astype(np.float16) for each in learnt
    ]
    classes = np.unique([each.raga for each in learnt], return_inverse=True)[1]
    return run_apart(
        "vecraga.raga.cnn_lstm:train", np.array(chroma), classes, width=width, epochs=epochs, device=device
    )


def _train_contour(learnt: list[_Window], epochs: int | None, device: str | None) -> Arrays:
    pieces = defaultdict(list)
    for each in learnt:
        pieces[each.recording, each.tonic_hz, each.raga].append(cut(each.heard["cents"], each.span))
    _, tonics_hz, ragas = zip(*pieces, strict=True)
    contours = [np.concatenate(own) for own in pieces.values()]
    steps = epochs and math.ceil(epochs * len(learnt) / _CONTOUR_WINDOWS_PER_STEP)
    return run_apart(
        "vecraga.raga.contour_adapting:adapt", contours, tonics_hz, ragas, steps=steps, device=device
    )


def _load(contents: Contents, report: TrainingReport) -> tuple[LabelledWindows, dict[str, Arrays]]:
    found = _capped_examples(contents)
    ids = {example.label.recording for example in found}
    recordings, corrections = contents.recordings(ids).values(), corrections_for(contents, ids)
    heard, report.problems = load_heard(contents, recordings, with_chroma=report.model == CNN_LSTM)
    found = [example for example in found if example.label.recording in heard]
    if len({example.label.values for example in found}) < 2:
        advice = "Training needs two ragas or more, each labelled by a person in a recording with melody."
        raise VecragaError("\n".join([advice, *report.problems]))
    return LabelledWindows.of(found), {
        id_: own.arrays | {"cents": melody(own, timeline(own, corrections(id_)))}
        for id_, own in heard.items()
    }


def _capped_examples(contents: Contents) -> list[Example]:
    by_raga = defaultdict(list)
    for label in direct_labels(contents, "raga"):
        by_raga[label.values].append(label)
    labels = [label for own in by_raga.values() for label in own[-MAX_LABELS_PER_RAGA:]]
    counts = Counter(label.values for label in labels)
    return [
        Example(example.label, example.windows.at_most(MAX_WINDOWS_PER_RAGA // counts[example.label.values]))
        for example in examples(contents, "raga", labels)
    ]


def _held_out(windows: LabelledWindows, group_of: Mapping[str, int], seen: set[str]) -> np.ndarray:
    """A mask of windows. Recordings that no model has heard are the first to be held out."""
    groups = np.array([group_of[recording] for recording in windows.recordings])
    order = np.argsort(np.isin(groups, [group_of[recording] for recording in seen]), kind="stable")
    names = windows.names[order].tolist()
    folds = np.empty_like(groups)
    folds[order] = group_folds(names, groups[order].tolist(), folds=HELD_OUT_ONE_IN)
    # A raga with one recording is learnt from it, and not tested.
    can_spare = np.isin(windows.names, windows.names[folds != 0])
    return np.isin(groups, groups[(folds == 0) & can_spare])
