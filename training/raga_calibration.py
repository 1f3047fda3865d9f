"""Fit the few numbers that turn similarities into probabilities, on tracks that the networks never heard."""

from collections import Counter
from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import minimize
from scipy.special import logsumexp

from benchmarks.corpus import Track
from benchmarks.raga_models import (
    FOLDS,
    Fitted,
    fitted,
    fitted_without,
    key,
    protocol_windows,
    training_sets,
    window_seconds,
)
from vecraga.audio.windows import Span
from vecraga.learning.raga_references import OTHER_MANNER, UNKNOWN_PRIOR, Calibration, Recorded, blend
from vecraga.raga.catalogue import ragas
from vecraga.raga.extractor import DIM, SCALE_DIM, pool
from vecraga.raga.melodic import has_melody, melody_s
from vecraga.raga.scale_vectors import scale_of

START = Calibration(30, 0.5, 22, 9, 2, 1, 2, 5, 4)


@dataclass(frozen=True, eq=False)
class Trial:
    """What one model knows of each catalogue raga, then one row per held-out excerpt."""

    scales: np.ndarray
    plain_scales: np.ndarray
    means: np.ndarray
    counts: np.ndarray
    is_tuned_on: np.ndarray
    vectors: np.ndarray
    seconds: np.ndarray
    truth: np.ndarray
    weights: np.ndarray


def trial(model: Fitted, labelled: list[Track], held_out: list[Track], rng: np.random.Generator) -> Trial:
    keys = [raga.key for raga in ragas()]
    recorded = replace(model, training=[*model.training, *labelled]).recorded()
    means, counts = zip(
        *(recorded.get(name, Recorded(np.zeros(DIM, np.float32), 0)) for name in keys), strict=True
    )
    written, padding = [scale_of(raga) for raga in ragas()], ((0, 0), (0, DIM - SCALE_DIM))
    scales, plain_scales = (
        np.pad(model.extractor.embed_scales(written, in_concert=flag), padding) for flag in (True, False)
    )
    tracks_of, excerpts = Counter(map(key, training_sets()["all"])), []
    for track in held_out:
        windows, seconds = model.windows(track), window_seconds(track)
        label = (keys.index(key(track)), tracks_of[key(track)] ** -0.75)
        for length in (1, 3, len(windows)):
            rows = slice(start := rng.integers(max(1, len(windows) - length + 1)), start + length)
            excerpts.append((pool(windows[rows], seconds[rows]), seconds[rows].sum(), *label))
        start_s = protocol_windows(track)[rng.integers(len(windows))].start_s
        if has_melody(track.cents, clip := Span(start_s, start_s + rng.uniform(3, 20))):
            vector = model.extractor.embed(track.cents, track.tonic_hz, [clip])[0]
            excerpts.append((vector, melody_s(track.cents, clip), *label))
    is_tuned_on = np.isin(keys, [key(track) for track in model.training])
    return Trial(
        scales,
        plain_scales,
        np.array(means),
        np.array(counts),
        is_tuned_on,
        *map(np.array, zip(*excerpts, strict=True)),
    )


def trials() -> list[Trial]:
    """Per fold: its own network; and one that heard none of the tested ragas, with half of them labelled."""
    rng, found = np.random.default_rng(0), []
    usable = [track for track in training_sets()["all"] if track.train_folds]
    tested = [track for track in usable if track.test_fold is not None]
    for fold in FOLDS:
        model = fitted(f"fold-{fold}")
        found.append(trial(model, [], [track for track in usable if fitted_without(track) is model], rng))
        labelled = []
        for name in sorted(set(map(key, tested))):
            members = [track for track in tested if key(track) == name and fold in track.train_folds]
            labelled += [
                members[row] for row in rng.permutation(len(members))[: rng.choice([0, 0, 0, 1, 2, 8])]
            ]
        found.append(trial(fitted("untested"), labelled, [t for t in tested if t.test_fold == fold], rng))
    return found


def log_odds(case: Trial, calibration: Calibration) -> np.ndarray:
    """[excerpts, ragas + unknown], as `RagaNamer` scores them within one tradition."""
    vectors, offsets = blend(case.scales, case.means, case.counts, calibration)
    certainty = (case.seconds / (case.seconds + calibration.half_certainty_s))[:, None]
    scores = certainty * (case.vectors @ vectors.T.astype(np.float32) + offsets)
    bare, plain = (
        certainty * calibration.scale_gain * (case.vectors @ scales.T) + np.log(OTHER_MANNER)
        for scales in (case.scales, case.plain_scales)
    )
    in_concert = np.maximum(scores, bare) - certainty * calibration.tuning_cost * case.is_tuned_on
    known = np.maximum(in_concert, plain)
    unknown = certainty * calibration.unknown_score
    return np.hstack([known, unknown]) + np.log([*(raga.prior for raga in ragas()), UNKNOWN_PRIOR])


def fit_calibration(cases: list[Trial]) -> Calibration:
    """Ragas with and without recordings weigh as their priors do, so that having recordings earns nothing."""
    truth = np.concatenate([case.truth for case in cases])
    weights = np.concatenate([case.weights for case in cases])
    is_tuned_on = np.concatenate([case.is_tuned_on[case.truth] for case in cases])
    carnatic = np.array([raga.tradition == "carnatic" for raga in ragas()])
    share = np.average(cases[0].is_tuned_on, weights=[raga.prior for raga in ragas()] * carnatic)
    weights *= np.where(
        is_tuned_on, share / weights[is_tuned_on].sum(), (1 - share) / weights[~is_tuned_on].sum()
    )
    # Nearly all the tracks are Carnatic. Each competes within its tradition, or that would be learnt too.
    rivals = np.pad(carnatic[truth, None] == carnatic, ((0, 0), (0, 1)), constant_values=True)
    rows = np.arange(len(truth))

    def loss(factors: np.ndarray) -> float:
        calibration = Calibration(*(factors * START).tolist())
        odds = np.where(rivals, np.concatenate([log_odds(case, calibration) for case in cases]), -np.inf)
        named = logsumexp(odds, axis=1) - odds[rows, truth]
        odds[rows, truth] = -np.inf  # the same excerpts stand in for ragas that the catalogue lacks
        return float(weights @ (named + UNKNOWN_PRIOR * (logsumexp(odds, axis=1) - odds[:, -1])))

    # The bounds keep the search off the plateau where bare scales always win and recordings count for nothing.
    options = {"eps": 1e-3, "ftol": 1e-4}
    best = minimize(
        loss, np.ones(len(START)), method="L-BFGS-B", bounds=[(0.3, 2)] * len(START), options=options
    )
    return Calibration(*(best.x * START).tolist())
