"""Fit the eight numbers that turn similarities into probabilities, on tracks that the networks never heard."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import logsumexp

from benchmarks.corpus import Track
from benchmarks.raga_models import FOLDS, Fitted, fitted, fitted_without, key, training_sets, window_seconds
from vecraga.learning.raga_references import OTHER_MANNER, UNKNOWN_PRIOR, Calibration, Recorded, blend
from vecraga.raga.catalogue import ragas
from vecraga.raga.extractor import DIM, SCALE_DIM, pool
from vecraga.raga.scale_vectors import scale_of

START = Calibration(24, 0.3, 20, 7, 2, 2, 4, 3)


@dataclass(frozen=True, eq=False)
class Trial:
    """Held-out excerpts, and what one model knows of each catalogue raga."""

    scales: np.ndarray
    means: np.ndarray
    counts: np.ndarray
    vectors: np.ndarray
    seconds: np.ndarray
    truth: np.ndarray
    weights: np.ndarray


def trial(model: Fitted, held_out: list[Track], rng: np.random.Generator) -> Trial:
    keys = [raga.key for raga in ragas()]
    recorded, tracks_of = model.recorded(), Counter(map(key, training_sets()["all"]))
    means, counts = zip(
        *(recorded.get(name, Recorded(np.zeros(DIM, np.float32), 0)) for name in keys), strict=True
    )
    scales = np.pad(
        model.extractor.embed_scales([scale_of(raga) for raga in ragas()]), ((0, 0), (0, DIM - SCALE_DIM))
    )
    excerpts = []
    for track in held_out:
        windows, seconds = model.windows(track), window_seconds(track)
        for length in (1, 1, 2, 4, len(windows)):
            rows = slice(start := rng.integers(max(1, len(windows) - length + 1)), start + length)
            weight = tracks_of[key(track)] ** -0.75
            excerpts.append(
                (pool(windows[rows], seconds[rows]), seconds[rows].sum(), keys.index(key(track)), weight)
            )
    return Trial(scales, np.array(means), np.array(counts), *map(np.array, zip(*excerpts, strict=True)))


def trials() -> list[Trial]:
    rng = np.random.default_rng(0)
    held_out = [track for track in training_sets()["all"] if track.train_folds]
    found = [
        trial(model, [track for track in held_out if fitted_without(track) is model], rng)
        for model in (fitted(f"fold-{fold}") for fold in FOLDS)
    ]
    return [
        *found,
        trial(fitted("untested"), [track for track in held_out if track.test_fold is not None], rng),
    ]


def log_odds(case: Trial, calibration: Calibration) -> np.ndarray:
    """[excerpts, ragas + unknown], as `RagaNamer` scores them within one tradition."""
    vectors, offsets = blend(case.scales, case.means, case.counts, calibration)
    certainty = (case.seconds / (case.seconds + calibration.half_certainty_s))[:, None]
    scores = certainty * (case.vectors @ vectors.T.astype(np.float32) + offsets)
    bare = certainty * calibration.scale_gain * (case.vectors @ case.scales.T) + np.log(OTHER_MANNER)
    known = np.maximum(scores, bare) + np.log([raga.prior for raga in ragas()])
    return np.hstack([known, certainty * calibration.unknown_score + np.log(UNKNOWN_PRIOR)])


def fit_calibration(cases: list[Trial]) -> Calibration:
    """Ragas with and without recordings weigh as their priors do, so that having recordings earns nothing."""
    truth = np.concatenate([case.truth for case in cases])
    weights = np.concatenate([case.weights for case in cases])
    is_recorded = np.concatenate([case.counts[case.truth] > 0 for case in cases])
    carnatic = np.array([raga.tradition == "carnatic" for raga in ragas()])
    share = np.average(cases[0].counts > 0, weights=[raga.prior for raga in ragas()] * carnatic)
    weights *= np.where(
        is_recorded, share / weights[is_recorded].sum(), (1 - share) / weights[~is_recorded].sum()
    )
    # Nearly all the tracks are Carnatic. Each competes within its tradition, or that would be learnt too.
    rivals = np.pad(carnatic[truth, None] == carnatic, ((0, 0), (0, 1)), constant_values=True)
    rows = np.arange(len(truth))

    def loss(values: np.ndarray) -> float:
        odds = np.where(
            rivals, np.concatenate([log_odds(case, Calibration(*values * START)) for case in cases]), -np.inf
        )
        named = logsumexp(odds, axis=1) - odds[rows, truth]
        odds[rows, truth] = -np.inf  # the same excerpts stand in for ragas that the catalogue lacks
        return float(weights @ (named + UNKNOWN_PRIOR * (logsumexp(odds, axis=1) - odds[:, -1])))

    best = minimize(
        loss,
        np.ones(len(START)),
        method="L-BFGS-B",
        bounds=[(0.01, 3.3)] * len(START),
        options={"eps": 1e-3, "ftol": 1e-5},
    )
    return Calibration(*(best.x * START).tolist())
