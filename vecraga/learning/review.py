"""Where a person's time is best spent: what to label next, and which labels to check."""

from collections import Counter
from collections.abc import Collection, Mapping
from typing import NamedTuple

import numpy as np

from vecraga.learning.guessing import Fit, Guesses, taught
from vecraga.learning.neighbourhoods import neighbourhoods
from vecraga.learning.passages import Given, Passages
from vecraga.learning.splits import group_folds
from vecraga.networks.nearest import nearest

_REACH = 200
_POWER = 2
_ALIKE = 0.75
_SURE_WEIGHT = 0.5
_COMPANY = True
_OWN_AT_MOST = 0.1
_OTHER_AT_LEAST = 0.6
_OTHER_AT_LEAST_ALONE = 0.9


class Pick(NamedTuple):
    row: int
    alike: int
    """How many other unlabelled passages are very like it."""


class Doubt(NamedTuple):
    row: int
    guesses: Guesses
    """Of this one passage, by a namer that was not told its label."""


def next_to_label(
    passages: Passages, given: Collection[int], sureness: np.ndarray, *, top: int
) -> list[Pick]:
    """The passages whose labels would teach the most, best first, and each unlike those before it.

    A label is worth how much nearer it brings a labelled example to the passages around it, the more so where
    the namer's `sureness` [n] is low. So it favours the middle of a large unlabelled cluster, not an oddity.
    """
    rows = np.setdiff1d(np.arange(len(passages)), list(given))
    if not len(rows):
        return []
    around = neighbourhoods(passages.vectors, passages.performances)
    vectors = around if _COMPANY else passages.vectors
    cosines, near = nearest(vectors[rows], vectors[rows], min(_REACH, len(rows)))
    likeness = np.maximum(cosines, 0) ** _POWER
    covered = np.zeros(len(rows))
    if len(given):
        closest, _ = nearest(vectors[rows], vectors[list(given)], 1)
        covered = np.maximum(closest[:, 0], 0) ** _POWER
    weights = 1 - _SURE_WEIGHT * sureness[rows]
    picks: list[int] = []
    for _ in range(min(top, len(rows))):
        gains = (np.maximum(likeness - covered[near], 0) * weights[near]).sum(axis=1)
        gains[picks] = -1
        picks.append(best := int(gains.argmax()))
        covered = np.maximum(covered, np.maximum(vectors[rows] @ vectors[rows[best]], 0) ** _POWER)
    return [Pick(int(rows[pick]), max(0, int((cosines[pick] >= _ALIKE).sum()) - 1)) for pick in picks]


def doubtful_labels(fit: Fit, passages: Passages, given: Mapping[int, Given]) -> list[Doubt]:
    """The labels that the other labels contradict, worst first. Self-labels have no say."""
    rows = np.array(list(given), int)
    folds = group_folds([given[row].names for row in rows], passages.performances[rows].tolist())
    found = []
    for fold in np.unique(folds):
        others = {row: given[row] for row in rows[folds != fold].tolist()}
        examples = Counter(name for label in others.values() for name in label.names)
        guesses = taught(fit, passages, others)(passages.take(rows[folds == fold]))
        for row, names, probabilities in zip(rows[folds == fold].tolist(), *guesses, strict=True):
            labelled = given[row].names
            own = probabilities[np.isin(names, labelled)].sum()
            # A name with no other example cannot win, so the case against it must be stronger.
            needed = _OTHER_AT_LEAST if all(examples[name] for name in labelled) else _OTHER_AT_LEAST_ALONE
            if own <= _OWN_AT_MOST and probabilities[0] >= needed:
                found.append((own - probabilities[0], Doubt(row, Guesses(names, probabilities))))
    return [doubt for _, doubt in sorted(found, key=lambda entry: entry[0])]
