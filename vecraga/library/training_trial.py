"""Fitting a raga model on some labelled recordings, and testing it and the current one on the rest."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING

import numpy as np

from vecraga.errors import VecragaError
from vecraga.learning.class_report import ClassReport
from vecraga.learning.splits import group_folds
from vecraga.library.contents import Contents
from vecraga.library.labelled_windows import LabelledWindows, cross_validate, direct_labels, raga_guesser
from vecraga.library.reading import melody, timeline
from vecraga.library.references import Example, corrections_for, examples
from vecraga.library.sides import column_values, heard_in_fitting, split_groups
from vecraga.library.switching import load_heard
from vecraga.networks.runtime import prepare_networks
from vecraga.networks.workers import run_apart
from vecraga.raga.chroma import tonic_chroma
from vecraga.raga.own_model import CNN_LSTM, OwnModel

if TYPE_CHECKING:
    from vecraga.library.training import TrainingReport

HELD_OUT_ONE_IN = 4
MAX_LABELS_PER_RAGA = 100
MAX_WINDOWS_PER_RAGA = 1000
WINDOWS_PER_STEP = 16
Arrays = Mapping[str, Mapping[str, np.ndarray]]
"""By recording: its `cents` where there is music, and perhaps its `chroma`."""


def fit_and_test(
    contents: Contents,
    report: "TrainingReport",
    epochs: int,
    width: float,
    group_by: str | None,
    on_progress: Callable[[str], None],
) -> OwnModel:
    """The model, fitted on the training side alone. Fills in `report`."""
    column = column_values(contents, group_by) if group_by else {}
    found = _capped_examples(contents)
    on_progress(f"Reading {len(found)} labelled recording(s)")
    arrays = _load(contents, {example.label.recording for example in found}, report)
    found = [example for example in found if example.label.recording in arrays]
    if len({example.label.values for example in found}) < 2:
        advice = "Training needs two ragas or more, each labelled by a person in a recording with melody."
        raise VecragaError("\n".join([advice, *report.problems]))
    windows, contours = LabelledWindows.of(found), {id_: own["cents"] for id_, own in arrays.items()}
    seen = heard_in_fitting(contents, contours)
    is_held_out = _held_out(windows, split_groups(contents, contours, column), seen)
    is_tested = is_held_out & np.isin(windows.names, windows.names[~is_held_out])
    if len(set(windows.names[is_tested])) < 2:
        raise VecragaError(
            "Training needs two ragas with two labelled recordings each, so that some can be held out."
            + (f" They must differ in {group_by}." if group_by else " Copies of one performance count once.")
        )
    fitted_on, held_out = (
        sorted(set(windows.recordings[rows].tolist())) for rows in (~is_held_out, is_tested)
    )
    report.ragas = len(set(windows.names[~is_held_out]))
    report.trained_on, report.held_out = len(fitted_on), len(held_out)
    if count := len(seen.intersection(held_out)):
        report.notes.append(
            f"The current model was fitted on {count} held-out recording(s), which flatters it."
        )

    tonics_hz, learnt = windows.tonics_hz(contents), np.flatnonzero(~is_held_out)
    steps = epochs * math.ceil(len(learnt) / WINDOWS_PER_STEP)
    on_progress(
        f"Training on {len(learnt)} windows of {report.ragas} ragas: {steps} steps on {report.device}"
    )
    inputs = [
        (arrays[windows.recordings[row]], tonics_hz[row], windows.spans[row]) for row in range(len(tonics_hz))
    ]
    chroma = [
        tonic_chroma(heard["chroma"], *rest).astype(np.float16)
        for heard, *rest in (inputs[row] for row in learnt)
    ]
    classes = np.unique(windows.names[learnt], return_inverse=True)[1]
    weights = run_apart(
        "vecraga.raga.cnn_lstm:train",
        np.array(chroma),
        classes,
        width=width,
        steps=steps,
        device=report.device,
    )
    model = OwnModel.of(report.model, weights, fitted_on)

    on_progress(f"Testing on {len(held_out)} held-out recording(s)")
    prepare_networks(list(model.networks))
    melody_s = windows.melody_s(contours)

    def tested(vectors: np.ndarray, *, shipped: bool) -> dict[str, ClassReport]:
        # Both choose among the labelled ragas only: the new model knows no others to be tempted by.
        guesser = raga_guesser(windows, melody_s, lambda _: vectors, shipped=shipped, labelled_only=True)
        return cross_validate(windows, guesser, is_held_out, is_tested).reports("raga")

    new_vectors = np.vstack([model.embed(heard, tonic_hz, [span]) for heard, tonic_hz, span in inputs])
    report.reports = tested(new_vectors, shipped=False)
    report.f1 = report.reports["window"].macro_f1
    report.current_f1 = tested(windows.vectors, shipped=contents.recipe.knows_catalogue)["window"].macro_f1
    return model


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


def _load(contents: Contents, ids: set[str], report: "TrainingReport") -> Arrays:
    recordings, corrections = contents.recordings(ids).values(), corrections_for(contents, ids)
    found, report.problems = load_heard(contents, recordings, with_chroma=report.model == CNN_LSTM)
    return {
        id_: heard.arrays | {"cents": melody(heard, timeline(heard, corrections(id_)))}
        for id_, heard in found.items()
    }


def _held_out(windows: LabelledWindows, group_of: Mapping[str, int], seen: set[str]) -> np.ndarray:
    """A mask of windows. Recordings that the current model has not heard are the first to be held out."""
    groups = np.array([group_of[recording] for recording in windows.recordings])
    order = np.argsort(np.isin(groups, [group_of[recording] for recording in seen]), kind="stable")
    names = windows.names[order].tolist()
    folds = np.empty_like(groups)
    folds[order] = group_folds(names, groups[order].tolist(), folds=HELD_OUT_ONE_IN)
    # A raga with one recording is learnt from it, and not tested.
    can_spare = np.isin(windows.names, windows.names[folds != 0])
    return np.isin(groups, groups[(folds == 0) & can_spare])
