"""Scores for classifiers and clusterings."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from vecraga.runtime.workers import run_in_worker


@dataclass(frozen=True)
class ClassScore:
    name: str
    precision: float
    recall: float
    f1: float
    support: int


@dataclass(frozen=True)
class ClassReport:
    accuracy: float
    macro_f1: float
    classes: tuple[ClassScore, ...]
    """One per true class, by name."""
    confusion: tuple[tuple[int, ...], ...]
    """Counts with a row per true class, and a column per class plus one for any other answer."""

    @property
    def count(self) -> int:
        return sum(score.support for score in self.classes)


@dataclass(frozen=True)
class ItemPrediction:
    """A labelled span, and the answer of a classifier that had not seen its recording."""

    path: str
    recording: str
    start_s: float
    end_s: float
    fold: int
    truth: str
    predicted: str | None
    """The likeliest name, even where `query` would not be sure."""
    probability: float | None


@dataclass(frozen=True)
class ScoreTable:
    title: str
    columns: tuple[str, ...]
    rows: dict[str, tuple[float | None, ...]]
    """By method or class. None where a figure is void or does not apply."""


@dataclass(frozen=True)
class Reproduction:
    """A paper's tables, measured on a library."""

    tables: list[ScoreTable]
    notes: list[str]


@dataclass(frozen=True)
class ClusterScores:
    items: int
    classes: int
    groups: int
    silhouette: float | None
    """This and the next two need no truth, and are None unless there are 2 to `items - 1` groups."""
    davies_bouldin: float | None
    calinski_harabasz: float | None
    ari: float
    nmi: float
    mutual_information: float
    """In nats. Singh, Gupta and Arora (arXiv:2411.18611) report this as NMI."""
    paper_accuracy: float | None
    """Each class takes the group with most of its items. None when two classes take the same group."""
    hungarian_accuracy: float
    """Under the best one-to-one match of groups and classes."""


def class_report(truth: Sequence[str], answers: Sequence[str | None]) -> ClassReport:
    """Score answers against the truth. None, or a name outside the truth, counts as wrong."""
    names = sorted(set(truth))
    column: dict[str | None, int] = {name: index for index, name in enumerate(names)}
    confusion = np.zeros((len(names), len(names) + 1), int)
    for true, answer in zip(truth, answers, strict=True):
        confusion[column[true], column.get(answer, -1)] += 1
    right, support, answered = confusion.diagonal(), confusion.sum(axis=1), confusion.sum(axis=0)[:-1]
    f1 = 2 * right / (support + answered)
    columns = (right / np.maximum(answered, 1), right / support, f1, support)
    return ClassReport(
        accuracy=float(right.sum() / support.sum()),
        macro_f1=float(f1.mean()),
        classes=tuple(map(ClassScore, names, *(values.tolist() for values in columns), strict=False)),
        confusion=tuple(map(tuple, confusion.tolist())),
    )


def accuracies(reports: Mapping[str, ClassReport]) -> dict[str, float]:
    return {level: report.accuracy for level, report in reports.items()}


def cluster_scores(vectors: np.ndarray, truth: np.ndarray, groups: np.ndarray) -> ClusterScores:
    """An item in no group (-1) counts as wrong, and as a group of its own in ARI and NMI."""
    grouped, (counts, _) = groups >= 0, _counts(truth, groups)
    matched = _hungarian_accuracy(truth, groups)
    # The paper's ACC is void unless each class can have its largest group to itself.
    is_valid = counts.any(axis=1).all() and round(matched * len(truth)) == counts.max(axis=1).sum()
    return ClusterScores(
        len(truth),
        len(counts),
        len(np.unique(groups[grouped])),
        **_by_sklearn("shape_scores", vectors[grouped], groups[grouped]),
        **_by_sklearn("agreement_scores", truth, _singled_out(groups)),
        paper_accuracy=matched if is_valid else None,
        hungarian_accuracy=matched,
    )


def agreement(truth: np.ndarray, groups: np.ndarray) -> tuple[float, float]:
    """Hungarian accuracy and ARI."""
    accuracy = _hungarian_accuracy(truth, groups)
    return accuracy, _by_sklearn("agreement_scores", truth, _singled_out(groups))["ari"]


def matched_confusion(truth: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Counts with a row per class, in sorted order.

    Column i is the group matched to class i, and the last column counts the rest.
    """
    from scipy.optimize import linear_sum_assignment

    counts, sizes = _counts(truth, groups)
    rows, columns = linear_sum_assignment(counts, maximize=True)
    matched = np.zeros((len(counts), len(counts)), int)
    matched[:, rows] = counts[:, columns]
    return np.column_stack([matched, sizes - matched.sum(axis=1)])


def _hungarian_accuracy(truth: np.ndarray, groups: np.ndarray) -> float:
    return float(matched_confusion(truth, groups).trace() / len(truth))


def _by_sklearn(function: str, *arrays: np.ndarray) -> dict[str, float]:
    return run_in_worker(f"vecraga.learning.in_sklearn:{function}", *arrays, keep_worker=True)


def _singled_out(groups: np.ndarray) -> np.ndarray:
    """`groups`, with each ungrouped item in a group of its own."""
    return np.where(groups >= 0, groups, -1 - np.arange(len(groups)))


def _counts(truth: np.ndarray, groups: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """[classes, groups], and the size of each class."""
    _, classes, sizes = np.unique(truth, return_inverse=True, return_counts=True)
    counts = np.zeros((len(sizes), max(groups.max(), 0) + 1), int)
    np.add.at(counts, (classes[groups >= 0], groups[groups >= 0]), 1)
    return counts, sizes


def sign_test(wins: int, losses: int) -> float:
    """The chance of at least so many wins, if each were a coin's toss."""
    trials = wins + losses
    return sum(math.comb(trials, count) for count in range(wins, trials + 1)) / (1 << trials)
