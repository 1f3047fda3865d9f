"""Folds for cross-validation that keep recordings whole."""

from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from itertools import pairwise

import numpy as np

from vecraga.numerics import components

FOLDS = 5


def group_folds(labels: Sequence[Hashable], groups: Sequence[Hashable], *, folds: int = FOLDS) -> np.ndarray:
    """Each row's fold. A group stays whole, and each label's groups are spread as evenly as they can be.

    The spread counts groups, not rows: a singer's only two songs never share a fold, however short.
    Each label's first group goes to fold 0, unless its other labels decide otherwise.
    """
    labels_of: dict[Hashable, set[Hashable]] = {}
    for label, group in zip(labels, groups, strict=True):
        labels_of.setdefault(group, set()).add(label)
    group_count = Counter(label for held in labels_of.values() for label in held)
    placed = {label: np.zeros(folds) for label in group_count}
    fold_of = {}
    # Groups with many labels are the hardest to place, so they go first.
    for group, held in sorted(labels_of.items(), key=lambda entry: -len(entry[1])):
        crowding = np.sum([placed[label] / group_count[label] for label in held], axis=0)
        fold_of[group] = fold = int(crowding.round(9).argmin())
        for label in held:
            placed[label][fold] += 1
    return np.array([fold_of[group] for group in groups], dtype=int)


def window_folds(count: int, *, folds: int = FOLDS) -> np.ndarray:
    """Folds that ignore which recording a window came from. They leak: use them only to show that."""
    return np.random.default_rng(0).permutation(count) % folds


def joined_groups(count: int, together: Iterable[Sequence[int]]) -> np.ndarray:
    """A group number for each of `count` things, such that each list in `together` shares one."""
    pairs = np.array([pair for members in together for pair in pairwise(members)], int)
    return components(count, *pairs.reshape(-1, 2).T)


def testable_labels(labels: Sequence[Hashable], groups: Sequence[Hashable]) -> set[Hashable]:
    """The labels found in two groups or more. No other can be in both the training and the test split."""
    counts = Counter(label for label, _ in set(zip(labels, groups, strict=True)))
    return {label for label, count in counts.items() if count > 1}
