"""Active learning: which passages to label next, and which existing labels look wrong."""

from collections import Counter
from collections.abc import Collection, Mapping
from typing import NamedTuple

import numpy as np

from vecraga.learning.classifier import Answer, Given, PassageBatch, Ranking, Trainer, training_set
from vecraga.learning.neighbours import nearest, neighbourhoods
from vecraga.learning.scores import group_folds

_SEARCHED_NEIGHBOURS = 200
_SIMILARITY_POWER = 2
_ALIKE_COSINE = 0.75
_CONFIDENCE_DISCOUNT = 0.5

# A label is doubtful when its own probability is low and another name's is high.
_MAX_LABEL_PROBABILITY = 0.1
_MIN_RIVAL_PROBABILITY = 0.6
_MIN_RIVAL_PROBABILITY_SOLE_EXAMPLE = 0.9


class Pick(NamedTuple):
    row: int
    alike: int
    """How many other unlabelled passages are very like it."""


class Doubt(NamedTuple):
    row: int
    answer: Answer
    """The prediction of a classifier fitted without its label."""


def next_to_label(
    passages: PassageBatch, given: Collection[int], confidence: np.ndarray, *, top: int
) -> list[Pick]:
    """The most useful passages to label, best first, and each unlike those before it.

    A label's value is how much closer it brings a labelled example to the passages around it, weighted up
    where the classifier's confidence, `confidence` [n], is low. This favours the centres of large unlabelled
    clusters.
    """
    rows = np.setdiff1d(np.arange(len(passages)), list(given))
    if not len(rows):
        return []
    vectors = neighbourhoods(passages.vectors, passages.performances)
    cosines, near = nearest(vectors[rows], vectors[rows], min(_SEARCHED_NEIGHBOURS, len(rows)))
    likeness = np.maximum(cosines, 0) ** _SIMILARITY_POWER
    covered = np.zeros(len(rows))
    if len(given):
        closest, _ = nearest(vectors[rows], vectors[list(given)], 1)
        covered = np.maximum(closest[:, 0], 0) ** _SIMILARITY_POWER
    weights = 1 - _CONFIDENCE_DISCOUNT * confidence[rows]
    picks: list[int] = []
    for _ in range(min(top, len(rows))):
        gains = (np.maximum(likeness - covered[near], 0) * weights[near]).sum(axis=1)
        gains[picks] = -1
        picks.append(best := int(gains.argmax()))
        covered = np.maximum(covered, np.maximum(vectors[rows] @ vectors[rows[best]], 0) ** _SIMILARITY_POWER)
    return [Pick(int(rows[pick]), max(0, int((cosines[pick] >= _ALIKE_COSINE).sum()) - 1)) for pick in picks]


def doubtful_labels(fit: Trainer, passages: PassageBatch, given: Mapping[int, Given]) -> list[Doubt]:
    """The labels that cross-validation on the others contradicts, worst first. Pass only human labels."""
    rows = np.array(list(given), int)
    folds = group_folds([given[row].names for row in rows], passages.performances[rows].tolist())
    found = []
    for fold in np.unique(folds):
        others = {row: given[row] for row in rows[folds != fold].tolist()}
        examples = Counter(name for label in others.values() for name in label.names)
        held_out = rows[folds == fold]
        answers = fit(training_set(passages, others)).predict(passages.take(held_out))
        ranked = zip(held_out.tolist(), answers, *Ranking.of(answers), strict=True)
        for row, answer, names, probabilities in ranked:
            labelled = given[row].names
            own = probabilities[np.isin(names, labelled)].sum()
            # A name with no other example cannot win, so the case against it must be stronger.
            has_examples = all(examples[name] for name in labelled)
            needed = _MIN_RIVAL_PROBABILITY if has_examples else _MIN_RIVAL_PROBABILITY_SOLE_EXAMPLE
            if own <= _MAX_LABEL_PROBABILITY and probabilities[0] >= needed:
                found.append((own - probabilities[0], Doubt(row, answer)))
    return [doubt for _, doubt in sorted(found, key=lambda entry: entry[0])]
