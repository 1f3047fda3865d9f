"""Accuracy, per-class precision and recall, and the confusion matrix."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np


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
