"""A library's raga labels as examples: loading them, holding some out, and fitting a model to the rest."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import partial
from itertools import compress
from typing import NamedTuple

import numpy as np

from vecraga.audio.spans import Span
from vecraga.errors import UsageError, VecragaError, reason
from vecraga.learning.folds import group_folds
from vecraga.learning.training_set import Caps
from vecraga.operations.browse import blocks_of
from vecraga.raga.chroma import VERSION as CHROMA_VERSION
from vecraga.raga.chroma import fine_chroma, tonic_chroma
from vecraga.raga.contour import cut
from vecraga.raga.embedding import CNN_LSTM, CONTOUR, OwnModel
from vecraga.runtime.devices import choose_device
from vecraga.runtime.extras import require_extra
from vecraga.runtime.threads import thread_pool
from vecraga.runtime.weights import Weights
from vecraga.runtime.workers import run_in_worker
from vecraga.state.cache import Arrays
from vecraga.state.corrections import corrections_lookup
from vecraga.state.embedding import melody, timeline
from vecraga.state.labels import Label
from vecraga.state.library_state import LibraryState
from vecraga.state.passages import Passage, kept_labels, labelled_passages, window_tonics
from vecraga.state.records import Features, Recording

MAX_WIDTH = 4
HELD_OUT_ONE_IN = 4
CNN_LSTM_EPOCHS = 30
CAPS = Caps(labels=100, windows=1000)
"""For each raga."""
_CONTOUR_WINDOWS_PER_STEP = 128


class Window(NamedTuple):
    arrays: Arrays
    """Of its whole recording: `cents` where there is music, and perhaps `chroma`."""
    span: Span
    tonic_hz: float
    raga: str
    recording: str


class Examples(NamedTuple):
    """Labelled passages, and the windows of each."""

    passages: list[Passage]
    windows: list[list[Window]]

    @property
    def ragas(self) -> np.ndarray:
        return np.array([own[0].raga for own in self.windows])

    @property
    def ids(self) -> np.ndarray:
        return np.array([own[0].recording for own in self.windows])

    @property
    def contours(self) -> dict[str, np.ndarray]:
        """By recording."""
        return {own[0].recording: own[0].arrays["cents"] for own in self.windows}

    def split(
        self, group_of: Mapping[str, int], seen: set[str], among: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Masks of the passages to train on and to test, out of the mask `among` or all."""
        is_trained = np.ones(len(self.passages), bool) if among is None else among.copy()
        is_trained[is_trained] = ~_held_out(self.ragas[is_trained], self.ids[is_trained], group_of, seen)
        return is_trained, ~is_trained & np.isin(self.ragas, self.ragas[is_trained])

    def windows_of(self, chosen: np.ndarray) -> list[Window]:
        return [window for own in compress(self.windows, chosen) for window in own]


def embed_windows(model: OwnModel, windows: Iterable[Window]) -> np.ndarray:
    return np.vstack([model.embed(each.arrays, each.tonic_hz, [each.span]) for each in windows])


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


def load_examples(
    state: LibraryState, labels: list[Label], *, with_chroma: bool
) -> tuple[Examples, list[str]]:
    """The examples under these raga labels, and problems."""
    budgets = kept_labels(labels, CAPS)
    ids = {label.recording for label in budgets}
    recordings = state.recordings(ids).values()
    if with_chroma and recordings and not any(each.has_audio for each in recordings):
        raise VecragaError("These are pitch tracks, and the CNN-LSTM needs audio. Use --model contour.")
    features, problems = features_of(state, recordings, with_chroma=with_chroma)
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
    return Examples(passages, windows), problems


def _held_out(names: np.ndarray, ids: np.ndarray, group_of: Mapping[str, int], seen: set[str]) -> np.ndarray:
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


def features_of(
    state: LibraryState, recordings: Iterable[Recording], *, with_chroma: bool
) -> tuple[dict[str, Features], list[str]]:
    """Each recording's features, and problems. Chroma that is not stored is taken from the audio."""
    found, problems = {recording.id: state.features(recording) for recording in recordings}, []
    paths = state.paths([id_ for id_, own in found.items() if with_chroma and "chroma" not in own.arrays])
    with thread_pool() as threads:
        jobs = {id_: threads.submit(_chroma_of, state, id_) for id_ in paths}
    for id_, job in jobs.items():
        own = found.pop(id_)
        try:
            arrays = own.arrays | {"chroma": job.result()}
        except (OSError, VecragaError) as error:
            problems.append(f"{paths[id_]}: the CNN-LSTM needs its audio ({reason(error)})")
        else:
            found[id_] = replace(own, arrays=arrays, extractors=own.extractors | {"chroma": CHROMA_VERSION})
    return found, problems


def _chroma_of(state: LibraryState, id_: str) -> np.ndarray:
    return np.concatenate([fine_chroma(block) for block in blocks_of(state, id_)])
