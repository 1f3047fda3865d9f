"""Fit the weights that turn singer scores into probabilities, on singers held out from the voice model.

python -m training.singer_calibration
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache, lru_cache

import numpy as np
from safetensors.numpy import save_file
from scipy.optimize import minimize

from training.songs import SINGER_SETS
from training.voice_models import EmbeddedSong, embedded_songs, singer_classifier, song_passages
from vecraga.learning.singers import RANKING_TERMS, log_probabilities
from vecraga.numerics import unit
from vecraga.runtime.weights import weights_path

CALIBRATION_SETS = (*SINGER_SETS, "alapana", "pop+alapana")
_LIBRARIES_PER_SET = 100
_RIDGE = 3e-5

type Trial = tuple[np.ndarray, np.ndarray, np.ndarray]


def song_weights(is_known: np.ndarray, singers_known: int) -> np.ndarray:
    """Gives strangers' songs the share that they are presumed to have: most, while few singers are labelled."""
    share = 0.3 + 0.35 / singers_known
    return np.where(is_known, (1 - share) / is_known.sum(), share / (~is_known).sum())


def _random_library(
    songs: list[EmbeddedSong], random: np.random.Generator
) -> tuple[list[EmbeddedSong], list[EmbeddedSong]]:
    """The labelled songs, and all that are in the library.

    Small libraries are drawn as often as large ones. Some hold only labelled songs, or only their singers.
    """
    singers = sorted({sung.song.singer for sung in songs if sung.song.fold is not None})
    known = random.permutation(singers)[: int(np.exp(random.uniform(0, np.log(len(singers)))))]
    most_songs, labelled = random.choice([1, 1, 2, 4, 12]), []
    for singer in known:
        own = [sung for sung in songs if sung.song.singer == singer]
        count = min(len(own) - 1, random.integers((most_songs + 1) // 2, most_songs + 1))
        labelled += [own[index] for index in random.permutation(len(own))[:count]]
    strangers_share, songs_share = random.choice([0, 0.1, 0.3, 1, 1]), random.choice([0, 0.5, 0.8, 1, 1])
    everyone = sorted({sung.song.singer for sung in songs})
    present = {*known, *(singer for singer in everyone if random.random() < strangers_share)}
    others = [sung for sung in songs if sung.song.singer in present and random.random() < songs_share]
    return labelled, list(dict.fromkeys(labelled + others))


def _in_one_setting(songs: list[EmbeddedSong], random: np.random.Generator) -> list[EmbeddedSong]:
    """As if all shared a style or a studio that the voice model does not know, which makes strangers alike."""
    shared = unit(random.normal(size=songs[0].vectors.shape[1:])) * random.uniform(0.3, 0.9)
    return [replace(sung, vectors=unit(sung.vectors + shared).astype(np.float32)) for sung in songs]


@cache
def _trials(name: str) -> list[Trial]:
    """Per library: the evidence for songs and short parts of them, the right column, and each one's weight."""
    random, trials = np.random.default_rng(0), []
    as_recorded = [sung for part in name.split("+") for sung in embedded_songs(part) if sung.spans]
    for _ in range(_LIBRARIES_PER_SET):
        songs = _in_one_setting(as_recorded, random) if random.random() < 0.35 else as_recorded
        labelled, library = _random_library(songs, random)
        classifier = singer_classifier(labelled, library, np.zeros(0))
        tested = [sung for sung in songs if sung not in labelled]
        tested += [
            replace(sung, vectors=sung.vectors[random.integers(len(sung.vectors)) :][: random.integers(1, 4)])
            for sung in tested[::2]
        ]
        singers, _, terms = classifier.evidence(song_passages(tested))
        is_right = np.array(classifier.names)[singers] == np.array([[sung.song.singer] for sung in tested])
        is_known = is_right.any(axis=1)
        truth = np.where(is_known, is_right.argmax(axis=1), singers.shape[1])
        trials.append((terms, truth, song_weights(is_known, len(classifier.names))))
    return trials


def fit_calibration(sets: Sequence[str]) -> np.ndarray:
    """The weights for whether a singer is known, and for who it is."""
    trials, among_known = [trial for name in sets for trial in _trials(name)], []
    for terms, truth, weights in trials:
        if (is_known := truth < terms.shape[1]).any():
            among_known.append((terms[is_known][..., RANKING_TERMS], truth[is_known], weights[is_known]))
    calibration = np.zeros((2, trials[0][0].shape[2]), np.float32)
    calibration[0], calibration[1, RANKING_TERMS] = _regression(trials, 0), _regression(among_known, 100)
    return calibration


def _regression(trials: list[Trial], prior_log_odds: float) -> np.ndarray:
    def measured(calibration: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
        """The loss, its slope and its curvature. The terms are so alike that only Newton's method is quick."""
        ridge = _RIDGE * len(trials)
        loss, slope, curvature = (
            ridge * calibration @ calibration / 2,
            ridge * calibration,
            ridge * np.eye(len(calibration)),
        )
        for terms, truth, weights in trials:
            logs = log_probabilities(terms @ calibration + prior_log_odds)
            chances, wanted = np.exp(logs[:, :-1]), np.eye(logs.shape[1])[truth]
            flat, means = terms.reshape(-1, len(calibration)), np.einsum("nk,nkt->nt", chances, terms)
            loss -= weights @ (logs * wanted).sum(axis=1)
            slope += ((chances - wanted[:, :-1]) * weights[:, None]).ravel() @ flat
            curvature += flat.T * (chances * weights[:, None]).ravel() @ flat - means.T * weights @ means
        return loss, slope, curvature

    remembered = lru_cache(1)(lambda values: measured(np.array(values)))
    return minimize(
        lambda values: remembered(tuple(values))[:2],
        np.zeros(trials[0][0].shape[2]),
        jac=True,
        hess=lambda values: remembered(tuple(values))[2],
        method="trust-exact",
        options={"gtol": 0.01, "initial_trust_radius": 10},
    ).x.astype(np.float32)


def main() -> None:
    save_file({"terms": fit_calibration(CALIBRATION_SETS)}, weights_path("singer-calibration"))


if __name__ == "__main__":
    main()
