"""`train raga`: fit a raga model to the library's labels, and switch to it if it does better."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from itertools import compress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from vecraga.audio.decode import decode_blocks
from vecraga.audio.spans import Span
from vecraga.errors import UsageError, VecragaError
from vecraga.learning.classifier import Trainer
from vecraga.learning.ragas import RagaClassifier
from vecraga.learning.scores import group_folds, sign_test
from vecraga.raga.chroma import VERSION as CHROMA_VERSION
from vecraga.raga.chroma import fine_chroma, tonic_chroma
from vecraga.raga.contour import cut
from vecraga.raga.embedding import CNN_LSTM, CONTOUR, OwnModel
from vecraga.results import TrainingReport
from vecraga.runtime.extras import require_extra
from vecraga.runtime.weights import Weights
from vecraga.runtime.workers import choose_device, core_count, run_in_worker
from vecraga.state.cache import Arrays
from vecraga.state.corrections import corrections_lookup
from vecraga.state.cross_validation import (
    ALL_CANDIDATES,
    Trial,
    column_values,
    cross_validate,
    split_groups,
    true_labels,
    used_in_fitting,
)
from vecraga.state.embedding import embed, melody, timeline
from vecraga.state.labels import Label
from vecraga.state.library_state import LibraryState
from vecraga.state.passages import Passage, in_batches, kept_labels, labelled_passages, window_tonics
from vecraga.state.predictions import trainer
from vecraga.state.records import Features, Recording, Windows
from vecraga.state.targets import recording_in_file
from vecraga.state.transaction import Transaction

MODELS = (CONTOUR, CNN_LSTM, "shipped")
MAX_WIDTH = 4
HELD_OUT_ONE_IN = 4
CNN_LSTM_EPOCHS = 30
_CAPS = {"labels": 100, "windows": 1000}
"""For each raga."""
_CONTOUR_WINDOWS_PER_STEP = 128
_COMMIT_S = 3600
_MOST_CHANCE = 0.05
"""That an equally good model would win as often. It takes five wins at the least."""


class Window(NamedTuple):
    arrays: Arrays
    """Of its whole recording: `cents` where there is music, and perhaps `chroma`."""
    span: Span
    tonic_hz: float
    raga: str
    recording: str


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


def model_fitter(
    model: str, *, epochs: int | None, width: float | None, device: str
) -> tuple[Callable[[list[Window]], Weights], str]:
    """The function that trains such a model, and the device that it will use."""
    if epochs is not None and epochs < 1:
        raise UsageError("Training needs at least one epoch.")
    if width is not None and (model != CNN_LSTM or not 0 < width <= MAX_WIDTH):
        raise UsageError(f"The width is a setting of the cnn-lstm model, above 0 and at most {MAX_WIDTH}.")
    require_extra("torch", "Training")
    device = choose_device(device)
    if model == CONTOUR:
        return partial(_train_contour, epochs=epochs, device=device), device
    width = width or (1 if device == "cuda" else 0.25)
    return partial(_train_cnn_lstm, epochs=epochs or CNN_LSTM_EPOCHS, width=width, device=device), device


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
    passages, windows, report.problems = load_examples(
        state, true_labels(state, "raga"), with_chroma=report.model == CNN_LSTM
    )
    names, ids = np.array([own[0].raga for own in windows]), np.array([own[0].recording for own in windows])
    contours = {own[0].recording: own[0].arrays["cents"] for own in windows}
    seen = used_in_fitting(state, contours, or_shipped=report.model == CONTOUR)
    group_of = split_groups(state, contours, column)
    is_held_out = held_out(names, ids, group_of, seen)
    is_tested = is_held_out & np.isin(names, names[~is_held_out])
    if len(set(names[is_tested])) < 2:
        raise VecragaError(
            "Training needs two ragas with two labelled recordings each, so that some can be held out."
            + (f" They must differ in {group_by}." if group_by else " Copies of one performance count once.")
        )
    fitted_on, tested_ids = sorted(set(ids[~is_held_out].tolist())), set(ids[is_tested].tolist())
    report.ragas, report.trained_on, report.held_out = (
        len(set(names[~is_held_out])),
        len(fitted_on),
        len(tested_ids),
    )
    if count := len(seen & tested_ids):
        report.notes.append(
            f"{count} held-out recording(s) were used to fit the current or the shipped model. That flatters "
            "it, and a contour model, which starts from the shipped one."
        )

    training = [window for own in compress(windows, ~is_held_out) for window in own]
    on_progress(f"Training on {len(training)} windows of {report.ragas} ragas, on {report.device}")
    model = OwnModel.of(report.model, fit(training), fitted_on)

    def test(passages: list[Passage], fit: Trainer) -> Trial:
        return cross_validate(passages, fit, is_held_out, is_tested, top=ALL_CANDIDATES, **_CAPS)

    on_progress(f"Testing on {len(tested_ids)} held-out recording(s)")
    vectors = [
        np.vstack([model.embed(each.arrays, each.tonic_hz, [each.span]) for each in own]) for own in windows
    ]
    by_new_model = [
        each.with_windows(Windows(each.windows.spans, own))
        for each, own in zip(passages, vectors, strict=True)
    ]
    new = test(by_new_model, partial(RagaClassifier.fit, model=None))
    current = test(passages, trainer(state, "raga"))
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


def load_examples(
    state: LibraryState, labels: list[Label], *, with_chroma: bool
) -> tuple[list[Passage], list[list[Window]], list[str]]:
    """The passages under these raga labels, the windows of each, and problems."""
    budgets = kept_labels(labels, **_CAPS)
    ids = {label.recording for label in budgets}
    features, problems = _features(state, state.recordings(ids).values(), with_chroma=with_chroma)
    corrections = corrections_lookup(state, ids)
    arrays = {
        id_: own.arrays | {"cents": melody(own, timeline(own, corrections(id_)))}
        for id_, own in features.items()
    }
    passages, windows = [], []
    for passage in labelled_passages(
        state, "raga", [each for each in labels if each in budgets and each.recording in arrays]
    ):
        label = passage.label
        assert label is not None
        passages.append(passage.at_most(budgets[label]))
        spans = window_tonics(state, passages[-1])
        windows.append(
            [Window(arrays[label.recording], *each, label.values[0], label.recording) for each in spans]
        )
    if len({own[0].raga for own in windows}) < 2:
        advice = "Training needs two ragas or more, each labelled by a person in a recording with melody."
        raise VecragaError("\n".join([advice, *problems]))
    return passages, windows, problems


def held_out(names: np.ndarray, ids: np.ndarray, group_of: Mapping[str, int], seen: set[str]) -> np.ndarray:
    """A mask of passages. Recordings that no model was fitted on are the first to be held out."""
    groups = np.array([group_of[id_] for id_ in ids])
    order = np.argsort(np.isin(groups, [group_of[id_] for id_ in seen]), kind="stable")
    folds = np.empty_like(groups)
    folds[order] = group_folds(names[order].tolist(), groups[order].tolist(), folds=HELD_OUT_ONE_IN)
    # A raga with one recording is learnt from it, and not tested.
    can_spare = np.isin(names, names[folds != 0])
    return np.isin(groups, groups[(folds == 0) & can_spare])


def _train_cnn_lstm(windows: list[Window], *, epochs: int, width: float, device: str) -> Weights:
    chroma = np.array(
        [tonic_chroma(each.arrays["chroma"], each.tonic_hz, each.span).astype(np.float16) for each in windows]
    )
    classes = np.unique([each.raga for each in windows], return_inverse=True)[1]
    return run_in_worker(
        "vecraga.raga.nets.cnn_lstm:train", chroma, classes, width=width, epochs=epochs, device=device
    )


def _train_contour(windows: list[Window], *, epochs: int | None, device: str) -> Weights:
    pieces = defaultdict(list)
    for each in windows:
        pieces[each.recording, each.tonic_hz, each.raga].append(cut(each.arrays["cents"], each.span))
    _, tonics_hz, keys = zip(*pieces, strict=True)
    contours = [np.concatenate(own) for own in pieces.values()]
    steps = epochs and math.ceil(epochs * len(windows) / _CONTOUR_WINDOWS_PER_STEP)
    return run_in_worker(
        "vecraga.raga.nets.contour:adapt", contours, tonics_hz, keys, steps=steps, device=device
    )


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
        features, failed = _features(state, batch, with_chroma=pipeline.needs_chroma)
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


def _features(
    state: LibraryState, recordings: Iterable[Recording], *, with_chroma: bool
) -> tuple[dict[str, Features], list[str]]:
    """Each recording's features, and problems. Chroma that is not stored is taken from the audio."""
    found, problems = {recording.id: state.features(recording) for recording in recordings}, []
    paths = state.paths([id_ for id_, own in found.items() if with_chroma and "chroma" not in own.arrays])
    with ThreadPoolExecutor(core_count()) as threads:
        jobs = {id_: threads.submit(_chroma_of, state, id_, Path(path)) for id_, path in paths.items()}
    for id_, job in jobs.items():
        own = found.pop(id_)
        try:
            arrays = own.arrays | {"chroma": job.result()}
        except (OSError, VecragaError) as error:
            problems.append(
                f"{paths[id_]}: the CNN-LSTM needs its audio ({getattr(error, 'strerror', None) or error})"
            )
        else:
            found[id_] = replace(own, arrays=arrays, extractors=own.extractors | {"chroma": CHROMA_VERSION})
    return found, problems


def _chroma_of(state: LibraryState, id_: str, path: Path) -> np.ndarray:
    return np.concatenate([fine_chroma(block) for block in blocks_of(state, id_, path)])


def blocks_of(state: LibraryState, id_: str, path: Path) -> Iterator[np.ndarray]:
    """A recording's audio, if `path` still holds it."""
    if recording_in_file(state, path) != id_:
        raise VecragaError("the file now holds other audio")
    return decode_blocks(path)
