"""Fit the nine numbers that turn raga similarities into probabilities, on held-out pitch tracks."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from scipy.optimize import minimize

from training.corpus import Track, cached
from training.raga_models import (
    FOLDS,
    NETWORKS_VERSION,
    TrainedModel,
    fold_of,
    key,
    protocol_windows,
    trained_model,
    training_sets,
    window_seconds,
)
from vecraga.audio.spans import Span
from vecraga.learning.raga_answers import UNKNOWN_PRIOR
from vecraga.learning.ragas import (
    Calibration,
    RagaClassifier,
    RagaModel,
    by_recording,
    make_model,
    model_references,
)
from vecraga.raga.catalogue import ragas
from vecraga.raga.contour import has_melody, melody_s
from vecraga.raga.embedding import pool

VERSION = 1
"""Names the cached calibrations: raise it when this module or the classifier's scoring changes."""
START = Calibration(30, 0.5, 22, 9, 2, 1, 2, 5, 4)


@dataclass(frozen=True, eq=False)
class Trial:
    """A model and a library's labels, then one row per held-out excerpt."""

    model: RagaModel
    labelled: Mapping[str, np.ndarray]
    vectors: np.ndarray
    seconds: np.ndarray
    truth: np.ndarray
    """Raga keys."""
    traditions: np.ndarray

    def losses(self, calibration: Calibration) -> np.ndarray:
        """Per excerpt, the cross-entropy of its raga, plus that of "unknown" if the catalogue lacked it."""
        model = replace(self.model, calibration=calibration)
        classifier = RagaClassifier(model_references(model, self.labelled, self.labelled))
        losses = np.zeros(len(self.truth))
        # Nearly all the tracks are Carnatic. Each competes within its tradition, or that would be fitted too.
        for tradition in np.unique(self.traditions).tolist():
            rows = self.traditions == tradition
            keys, logs = classifier.log_probabilities(self.vectors[rows], self.seconds[rows], tradition)
            is_true = self.truth[rows, None] == np.array([*keys, ""])
            # A true raga that the search did not reach counts as the least likely one that it did.
            least = logs[:, :-1].min(axis=1, where=np.isfinite(logs[:, :-1]), initial=0)
            others = np.exp(logs, dtype=float).sum(axis=1, where=~is_true)
            losses[rows] = UNKNOWN_PRIOR * (np.log(others) - logs[:, -1]) - np.maximum(logs[is_true], least)
        return losses


def _excerpts(
    model: TrainedModel, track: Track, rng: np.random.Generator
) -> Iterator[tuple[np.ndarray, float]]:
    """The vectors and seconds of one window, three windows, the whole track and a clip of 3 to 20 s."""
    windows, seconds = model.windows(track), window_seconds(track)
    for length in (1, 3, len(windows)):
        rows = slice(start := rng.integers(max(1, len(windows) - length + 1)), start + length)
        yield pool(windows[rows], seconds[rows]), seconds[rows].sum()
    start_s = protocol_windows(track)[rng.integers(len(windows))].start_s
    if has_melody(track.cents, clip := Span(start_s, start_s + rng.uniform(3, 20))):
        yield model.embedder.embed(track.cents, track.tonic_hz, [clip])[0], melody_s(track.cents, clip)


def trials(allowed: Sequence[Track]) -> list[Trial]:
    """Two per fold: by its own network, and by one trained on none of the tested ragas, with half labelled.

    Every excerpt, reference recording and label comes from `allowed`. The networks were trained on more.
    """
    rng = np.random.default_rng(0)

    def trial(model: TrainedModel, labelled: list[Track], held_out: list[Track]) -> Trial:
        recorded = model.recorded([track for track in model.training if track in allowed])
        excerpts = [(*each, key(t), t.tradition) for t in held_out for each in _excerpts(model, t, rng)]
        return Trial(
            make_model(model.embedder, ragas(), recorded, START),
            by_recording(model.labelled([(track, key(track)) for track in labelled])),
            *map(np.array, zip(*excerpts, strict=True)),
        )

    usable = [track for track in allowed if track.train_folds]
    tested = [track for track in usable if track.test_fold is not None]
    found = []
    for fold in FOLDS:
        if held_out := [track for track in usable if fold_of(track) == fold]:
            found.append(trial(trained_model(f"fold-{fold}"), [], held_out))
        if held_out := [track for track in tested if track.test_fold == fold]:
            labelled = []
            for name in sorted(set(map(key, tested))):
                members = [track for track in tested if key(track) == name and fold in track.train_folds]
                count = rng.choice([0, 0, 0, 1, 2, 8])
                labelled += [members[row] for row in rng.permutation(len(members))[:count]]
            found.append(trial(trained_model("untested"), labelled, held_out))
    return found


def _excerpt_weights(cases: Sequence[Trial], allowed: Sequence[Track]) -> np.ndarray:
    """Ragas with and without recordings weigh as their priors do, so having recordings gives no advantage."""
    track_counts = Counter(map(key, allowed))
    weights = np.array([track_counts[name] ** -0.75 for case in cases for name in case.truth])
    is_recorded = np.array([name in case.model.recorded for case in cases for name in case.truth])
    carnatic = [raga for raga in ragas() if raga.tradition == "carnatic"]
    share = np.average(
        [raga.key in track_counts for raga in carnatic], weights=[raga.prior for raga in carnatic]
    )
    return weights * np.where(
        is_recorded, share / weights[is_recorded].sum(), (1 - share) / weights[~is_recorded].sum()
    )


def fit_calibration(allowed: Sequence[Track]) -> Calibration:
    """The calibration under which the product's classifier best predicts excerpts of these tracks."""
    cases = trials(allowed)
    weights = _excerpt_weights(cases, allowed)

    def loss(factors: np.ndarray) -> float:
        calibration = Calibration(*(factors * START).tolist())
        return float(weights @ np.concatenate([case.losses(calibration) for case in cases]))

    # The bounds keep the search off the plateau where bare scales always win and recordings count for nothing.
    options = {"eps": 1e-3, "ftol": 1e-4}
    best = minimize(
        loss, np.ones(len(START)), method="L-BFGS-B", bounds=[(0.3, 2)] * len(START), options=options
    )
    return Calibration(*(best.x * START).tolist())


@cache
def fold_calibration(fold: int) -> Calibration:
    """Fitted on a fold's training tracks alone, for scoring its test tracks."""
    arrays = cached(
        f"raga-calibration-{NETWORKS_VERSION}-{VERSION}/fold-{fold}",
        lambda: {"calibration": np.array(fit_calibration(training_sets()[f"fold-{fold}"]))},
    )
    return Calibration(*arrays["calibration"].tolist())
