"""Fit the weights that join the svaras heard with the raga embedding, on excerpts that neither network heard.

The excerpts last from 10 s to 5 minutes. Besides pitch tracks as they are, there are tracks passed through
audio and our own tracker, tracks of ragas known only by their scale, tracks moved to the svaras of rarer
ragas, and synthetic singing in manners that the corpus lacks.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cache
from random import Random
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from training.corpus import Track
from training.raga_calibration import fold_calibration
from training.raga_models import FOLDS, TrainedModel, fold_of, key, trained_model, training_sets
from training.svara_labels import raga_only
from training.svara_models import PARTS, kept, part_without, real_through_audio, svara_model
from training.svara_synthesis import synthesise
from vecraga.audio.spans import Span, tile
from vecraga.learning.raga_answers import UNKNOWN_PRIOR
from vecraga.learning.raga_search import with_svaras
from vecraga.learning.ragas import References, model_references
from vecraga.learning.weighing import EMBEDDING_PARTS, Weighing, by_length, cues
from vecraga.raga.catalogue import Raga, by_key, ragas
from vecraga.raga.contour import HOP_S, cents_to_hz, has_melody, melody_s
from vecraga.raga.embedding import WINDOW_S, pool
from vecraga.raga.evidence import gather_evidence
from vecraga.raga.features import scale_of
from vecraga.raga.traits import traits_of
from vecraga.runtime.workers import run_in_worker

SHARES = {
    "carnatic track": 0.12,
    "hindustani track": 0.1,
    "carnatic audio": 0.1,
    "hindustani audio": 0.08,
    "carnatic scale only": 0.15,
    "carnatic moved": 0.2,
    "hindustani moved": 0.1,
    "synthetic": 0.15,
}
"""How much each kind of excerpt weighs."""
_LENGTHS_S = (10, 300)
_SYNTHETIC_EXCERPTS = 100
_SA_CENTS = 2900
_PENALTY = 2e-3


class Excerpt(NamedTuple):
    kind: str
    track: str
    """Its id; empty for synthesis."""
    truth: str
    melody_s: float
    evidence: np.ndarray
    scores: np.ndarray
    """[EMBEDDING_PARTS, ragas], of each catalogue raga's best reference."""
    log_priors: np.ndarray
    unknown: float
    """The log odds of an unknown raga."""


@cache
def excerpts() -> list[Excerpt]:
    return kept("excerpts-2", lambda: [*_real_excerpts(Random(0)), *_synthetic_excerpts(Random(0))])


@cache
def fold_weighing(fold: int) -> Weighing:
    """Fitted on a fold's training tracks alone, for scoring its test tracks."""
    allowed = {"", *(track.id for track in training_sets()[f"fold-{fold}"])}
    return kept(
        f"weighing-{fold}", lambda: fit_weighing([each for each in excerpts() if each.track in allowed])
    )


def fit_weighing(cases: Sequence[Excerpt]) -> Weighing:
    """A logistic regression over the catalogue."""
    evidence, scores, log_priors, seconds = _columns(cases)
    traits, weights = np.array([traits_of(raga) for raga in ragas()]), case_weights(cases)
    is_true = np.array([case.truth for case in cases])[:, None] == np.array([raga.key for raga in ragas()])
    parts = [*(cue @ traits[:, columns].T for columns, cue in cues(evidence)), *scores.swapaxes(0, 1)]
    terms = np.array(
        [part * share[:, None] for part in parts for share in by_length(seconds).T],
        np.float32,
    ).reshape(-1, is_true.size)

    def loss(factors: np.ndarray) -> tuple[float, np.ndarray]:
        logs = log_softmax((factors.astype(np.float32) @ terms).reshape(is_true.shape) + log_priors, axis=1)
        slope = terms @ ((np.exp(logs) - is_true) * weights[:, None]).ravel()
        return _PENALTY * factors @ factors - weights @ logs[is_true], slope + 2 * _PENALTY * factors

    return Weighing.of(
        minimize(loss, np.zeros(len(terms)), jac=True, method="L-BFGS-B", options={"ftol": 1e-6}).x
    )


def log_odds(cases: Sequence[Excerpt], weighing: Weighing | None) -> np.ndarray:
    """[cases, ragas + 1], with an unknown raga's last: with the evidence, or by the embedding alone."""
    evidence, scores, log_priors, seconds = _columns(cases)
    odds = scores.sum(axis=1) + log_priors
    if weighing:
        heard = weighing.votes(evidence, seconds) @ np.array([traits_of(raga) for raga in ragas()]).T
        weighed = (weighing.trust(seconds)[..., None] * scores).sum(axis=1) + log_priors + heard
        odds = with_svaras(odds, weighed)
    return np.column_stack([odds, [case.unknown for case in cases]])


def _columns(cases: Sequence[Excerpt]) -> list[np.ndarray]:
    names = ("evidence", "scores", "log_priors", "melody_s")
    return [np.array([getattr(case, name) for case in cases], np.float32) for name in names]


def case_weights(cases: Sequence[Excerpt]) -> np.ndarray:
    """Within each kind, a raga with many excerpts counts only a little more."""
    counts = Counter((case.kind, case.truth) for case in cases)
    weights = np.array([counts[case.kind, case.truth] ** -0.75 for case in cases], np.float32)
    for kind in {case.kind for case in cases}:
        own = np.array([case.kind == kind for case in cases])
        weights[own] *= SHARES[kind] / weights[own].sum()
    return weights


def _real_excerpts(rng: Random) -> Iterator[Excerpt]:
    tracks = [track for track in training_sets()["all"] if track.train_folds]
    counts = Counter(map(key, tracks))
    for track in tracks:
        yield from _excerpts_of(
            track, 8 if track.tradition == "hindustani" else 1 + 2 * (counts[key(track)] < 9), rng
        )


def _excerpts_of(track: Track, count: int, rng: Random) -> Iterator[Excerpt]:
    whole, raga, fold = raga_only(track).cents, by_key(key(track)), fold_of(track)
    held_out = (f"fold-{fold}", part_without(track))
    versions = [("audio", each.cents, raga, held_out) for each in 2 * real_through_audio()[track.id]]
    versions += [("track", whole, raga, held_out)] * count
    if track.test_fold is not None:
        versions += [("scale only", whole, raga, ("untested", "untested"))] * count
    if others := _moved_ragas(raga):
        for other in rng.choices(others, [each.prior**0.5 for each in others], k=count):
            versions.append(("moved", _moved(whole, raga, other), other, held_out))
    for kind, cents, truth, networks in versions:
        yield from _excerpt(f"{track.tradition} {kind}", track.id, truth, cents, networks, fold, rng)


def _synthetic_excerpts(rng: Random) -> Iterator[Excerpt]:
    chosen = rng.choices(ragas(), [raga.prior**0.5 for raga in ragas()], k=3 * _SYNTHETIC_EXCERPTS)
    sung = [synthesise(raga, rng) for raga in chosen]
    sung[:_SYNTHETIC_EXCERPTS] = kept(
        "retracked-excerpts",
        lambda: run_in_worker("training.svara_audio:retracked", sung[:_SYNTHETIC_EXCERPTS], Random(0)),
    )
    for raga, performance in zip(chosen, sung, strict=True):
        fold = rng.choice(FOLDS)
        networks = (f"fold-{fold}", PARTS[fold % len(PARTS)])
        yield from _excerpt("synthetic", "", raga, performance.cents, networks, fold, rng)


def _excerpt(
    kind: str,
    track: str,
    truth: Raga,
    relative: np.ndarray,
    networks: tuple[str, str],
    fold: int,
    rng: Random,
) -> Iterator[Excerpt]:
    """A random part of a contour above Sa, if it has melody. `networks` names the raga and the svara network."""
    frames = min(len(relative), round(np.exp(rng.uniform(*np.log(_LENGTHS_S))) / HOP_S))
    part = relative[rng.randint(0, len(relative) - frames) :][:frames].astype(float)
    cents, tonic_hz = np.nan_to_num(part + _SA_CENTS).astype(np.int16), float(cents_to_hz(_SA_CENTS))
    span = Span(0, frames * HOP_S)
    if windows := [window for window in tile(span, WINDOW_S) if has_melody(cents, window)]:
        model, seconds = trained_model(networks[0]), melody_s(cents, span)
        vector = pool(model.embedder.embed(cents, tonic_hz, windows), [melody_s(cents, w) for w in windows])
        evidence = gather_evidence(cents, tonic_hz, span, model=svara_model(networks[1]))
        yield Excerpt(
            kind, track, truth.key, seconds, evidence, *_best_rows(_references(model, fold), vector, seconds)
        )


@cache
def _references(model: TrainedModel, fold: int) -> References:
    return model_references(model.raga_model(ragas(), fold_calibration(fold)), {}, {})


def _best_rows(known: References, vector: np.ndarray, seconds: float) -> tuple[np.ndarray, np.ndarray, float]:
    """The last three fields of an `Excerpt`."""
    certainty = seconds / (seconds + known.half_certainty_s)
    scores = certainty * np.array([known.rows[:, part] @ np.r_[vector, 1][part] for part in EMBEDDING_PARTS])
    order = np.argsort(scores.sum(axis=0) + known.rows[:, -1])
    best = dict(zip(known.keys[order].tolist(), order, strict=True))
    rows = [best[raga.key] for raga in ragas()]
    return (
        scores[:, rows],
        known.rows[rows, -1],
        float(certainty * known.unknown_score + np.log(UNKNOWN_PRIOR)),
    )


@cache
def _moved_ragas(raga: Raga) -> list[Raga]:
    """Ragas of the same tradition and shape, whose svaras other than Sa and Pa lie within a semitone."""
    own = np.array([*raga.ascent, *raga.descent])

    def is_near(other: Raga) -> bool:
        theirs = np.array([*other.ascent, *other.descent])
        if len(theirs) != len(own) or len(scale_of(other).svaras) != len(scale_of(raga).svaras):
            return False
        is_fixed = np.isin(own % 12, (0, 7)) | np.isin(theirs % 12, (0, 7))
        return bool(np.abs(theirs - own).max() == 1 and (theirs == own)[is_fixed].all())

    return [other for other in ragas() if other.tradition == raga.tradition and is_near(other)]


def _moved(relative: np.ndarray, raga: Raga, other: Raga) -> np.ndarray:
    ours, theirs = (100 * np.array([*sorted(scale_of(each).svaras), 12]) for each in (raga, other))
    octaves, within = np.divmod(relative.astype(float), 1200)
    return 1200 * octaves + np.interp(within, ours, theirs)
