"""The incremental training of Anand Pol's thesis: label the next part by prediction, add all of it, train again."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np

from vecraga.learning.thesis_classifiers import CLASSIFIERS, classify_by_cosine, standardised
from vecraga.runtime.workers import run_in_worker

PARTS = 4
_COSINE_SCORES = ("max", "mean", "top5")

type Classify = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]
"""From training rows and their names, the name of each test row."""


def rotations(parts: np.ndarray, stages: Sequence[int]) -> Iterator[tuple[list[np.ndarray], np.ndarray]]:
    """Masks of the rows that each stage adds, and of those tested, with each of the `parts` tested in turn.

    `stages` are how many parts each adds. The first stage is the labelled one.
    """
    stage_of_part = np.repeat(np.arange(len(stages) + 1), [*stages, 1])
    for first in range(PARTS):
        stage = stage_of_part[(parts - first) % PARTS]
        yield [stage == number for number in range(len(stages))], stage == len(stages)


def accuracy_by_round(
    features: np.ndarray, truth: np.ndarray, parts: np.ndarray, stages: Sequence[int], *, with_cosine: bool
) -> dict[str, tuple[float | None, ...]]:
    """For each of the thesis's methods, the share of tested rows that it gets right after each stage."""
    methods: dict[str, Classify] = {name: partial(_classify_apart, name) for name in CLASSIFIERS}
    if with_cosine:
        methods |= {f"cosine {score}": partial(_by_cosine, score) for score in _COSINE_SCORES}
    return {name: _accuracies(method, features, truth, parts, stages) for name, method in methods.items()}


def _accuracies(
    method: Classify, features: np.ndarray, truth: np.ndarray, parts: np.ndarray, stages: Sequence[int]
) -> tuple[float, ...]:
    right = np.zeros(len(stages))
    for added, tested in rotations(parts, stages):
        names, known = truth.copy(), np.zeros(len(truth), bool)
        for stage, rows in enumerate(added):
            known |= rows
            names[~known] = method(features[known], names[known], features[~known])
            right[stage] += np.sum((names == truth)[tested])
    return tuple((right / len(truth)).tolist())


def _classify_apart(classifier: str, *arrays: np.ndarray) -> np.ndarray:
    return run_in_worker(
        "vecraga.learning.thesis_classifiers:classify", classifier, *arrays, keep_worker=True
    )


def _by_cosine(score: str, train: np.ndarray, names: np.ndarray, test: np.ndarray) -> np.ndarray:
    train, test = standardised(train, test)
    return classify_by_cosine(train, names, test, score=score)
