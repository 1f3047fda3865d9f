"""`train raga`: fit a raga model to the library's labels, and switch to it if it does better."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from vecraga.errors import UsageError, VecragaError
from vecraga.learning.ragas import RagaClassifier
from vecraga.learning.scores import sign_test
from vecraga.learning.training_set import Trainer
from vecraga.operations.raga_examples import (
    CAPS,
    Window,
    embed_windows,
    features_of,
    load_examples,
    model_fitter,
)
from vecraga.raga.embedding import CNN_LSTM, CONTOUR, OwnModel
from vecraga.results import TrainingReport
from vecraga.runtime.weights import Weights
from vecraga.state.corrections import corrections_lookup
from vecraga.state.cross_validation import ALL_CANDIDATES, Trial, cross_validate
from vecraga.state.embedding import embed
from vecraga.state.library_state import LibraryState
from vecraga.state.passages import Passage, in_batches
from vecraga.state.predictions import trainer
from vecraga.state.records import Windows
from vecraga.state.splits import column_values, split_groups, true_labels, used_in_fitting
from vecraga.state.transaction import Transaction

MODELS = (CONTOUR, CNN_LSTM, "shipped")
_COMMIT_S = 3600
_MOST_CHANCE = 0.05
"""That an equally good model would win as often. It takes five wins at the least."""


def train_raga(
    state: LibraryState,
    model: str,
    *,
    switch: bool | None,
    epochs: int | None,
    width: float | None,
    group_by: str | None,
    device: str,
    on_progress: Callable[[str], None],
) -> TrainingReport:
    if model not in MODELS:
        raise UsageError(f"There is no model {model!r}: choose from {', '.join(MODELS)}.")
    report, trained = TrainingReport(model), None
    if model == "shipped":
        if (epochs, width, group_by, device) != (None, None, None, "auto"):
            raise UsageError(
                "The shipped model is not trained, so --epochs, --width, --group-by and --device have no effect."
            )
        is_better, summary = state.pipeline.raga_model is not None, "the shipped raga model"
    else:
        fit, report.device = model_fitter(model, epochs=epochs, width=width, device=device)
        trained = _fit_and_test(state, report, fit, group_by, on_progress)
        assert report.f1 is not None and report.current_f1 is not None
        is_better = report.f1 > report.current_f1 and sign_test(report.wins, report.losses) <= _MOST_CHANCE
        summary = f"a {model} model with held-out F1 {report.f1:.2f}, against {report.current_f1:.2f}"
    report.switched = is_better if switch is None else switch
    transaction = Transaction(state.folder, "train")
    with transaction.commit():
        transaction.summary = f"{'switched' if report.switched else 'did not switch'} to {summary}"
        if report.switched:
            transaction.save_setting("raga_model", trained and _saved(transaction, trained))
    if report.switched:
        report.problems = list(
            dict.fromkeys(report.problems + _embed_all(state.latest(), transaction, on_progress))
        )
    return report


def _fit_and_test(
    state: LibraryState,
    report: TrainingReport,
    fit: Callable[[list[Window]], Weights],
    group_by: str | None,
    on_progress: Callable[[str], None],
) -> OwnModel:
    """The model, fitted without the held-out recordings. Fills in `report`."""
    column = column_values(state, group_by) if group_by else {}
    on_progress("Loading the labelled recordings")
    examples, report.problems = load_examples(
        state, true_labels(state, "raga"), with_chroma=report.model == CNN_LSTM
    )
    names, ids = examples.ragas, examples.ids
    seen = used_in_fitting(state, examples.contours, or_shipped=report.model == CONTOUR)
    group_of = split_groups(state, examples.contours, column)
    is_trained, is_tested = examples.split(group_of, seen)
    if len(set(names[is_tested])) < 2:
        raise VecragaError(
            "Training needs two ragas with two labelled recordings each, so that some can be held out."
            + (f" They must differ in {group_by}." if group_by else " Copies of one performance count once.")
        )
    fitted_on, tested_ids = sorted(set(ids[is_trained].tolist())), set(ids[is_tested].tolist())
    report.ragas, report.trained_on, report.held_out = (
        len(set(names[is_trained])),
        len(fitted_on),
        len(tested_ids),
    )
    if count := len(seen & tested_ids):
        report.notes.append(
            f"{count} held-out recording(s) were used to fit the current or the shipped model. That flatters "
            "it, and a contour model, which starts from the shipped one."
        )

    training = examples.windows_of(is_trained)
    on_progress(f"Training on {len(training)} windows of {report.ragas} ragas, on {report.device}")
    model = OwnModel.of(report.model, fit(training), fitted_on)

    def test(passages: list[Passage], fit: Trainer) -> Trial:
        return cross_validate(passages, fit, ~is_trained, is_tested, top=ALL_CANDIDATES, caps=CAPS)

    on_progress(f"Testing on {len(tested_ids)} held-out recording(s)")
    by_new_model = [
        each.with_windows(Windows(each.windows.spans, embed_windows(model, own)))
        for each, own in zip(*examples, strict=True)
    ]
    new = test(by_new_model, partial(RagaClassifier.fit, model=None))
    current = test(examples.passages, trainer(state, "raga"))
    labelled = set(names.tolist())  # the new model chooses among these only, so the current one must too
    report.reports = new.reports("raga", among=labelled)
    report.f1 = report.reports["window"].macro_f1
    report.current_f1 = current.reports("raga", among=labelled)["window"].macro_f1
    # Windows of one performance are not independent, so each performance has one vote.
    gains = np.bincount(
        [group_of[id_] for id_ in ids[new.owners]],
        new.right_windows(labelled).astype(int) - current.right_windows(labelled),
    )
    report.wins, report.losses = int((gains > 0).sum()), int((gains < 0).sum())
    return model


def _saved(transaction: Transaction, model: OwnModel) -> dict[str, Any]:
    rows = transaction.save_model_arrays(model.version, model.weights)
    return {"kind": model.kind, "rows": rows, "fitted_on": model.fitted_on}


def _embed_all(
    state: LibraryState, transaction: Transaction, on_progress: Callable[[str], None]
) -> list[str]:
    """Give every recording the new model's vectors. One that cannot have them keeps its old ones, with a message."""
    pipeline, problems, done = state.pipeline, [], 0
    # Chroma, where the model wants it, is the one feature that may be missing.
    movable = list(filter(replace(pipeline, raga_model=None).has_features, state.recordings().values()))
    for batch in in_batches(movable, _COMMIT_S):
        on_progress(f"Embedding with the new model: {done}/{len(movable)} recordings")
        features, failed = features_of(state, batch, with_chroma=pipeline.needs_chroma)
        problems += failed
        done += len(batch)
        with transaction.commit():
            if transaction.before.pipeline != pipeline:
                raise VecragaError(
                    "The library changed its models meanwhile. Run `vecraga ingest --refresh`."
                )
            corrections = corrections_lookup(transaction.before, features)
            for id_, recording in transaction.before.recordings(features).items():
                stored = (
                    recording
                    if pipeline.has_features(recording)
                    else transaction.save_features(id_, features[id_])
                )
                transaction.save_embeddings(
                    stored, embed(features[id_], pipeline, corrections(id_)), corrections(id_)
                )
    return problems
