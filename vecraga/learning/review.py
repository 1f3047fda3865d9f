"""Active learning: which passages to label next, and which existing labels look wrong."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from itertools import chain
from typing import NamedTuple

import numpy as np

from vecraga.learning.classifier import Answer, DoubtfulName, PassageBatch, Ranking
from vecraga.learning.folds import group_folds, joined_groups
from vecraga.learning.neighbours import nearest, neighbourhoods
from vecraga.learning.singers import SHORTLIST, SingerClassifier
from vecraga.learning.training_set import Given, Trainer, TrainingSet
from vecraga.runtime.threads import map_on_threads

_SEARCHED_NEIGHBOURS = 200
_SIMILARITY_POWER = 2
_ALIKE_COSINE = 0.75
_CONFIDENCE_DISCOUNT = 0.5

# A label is doubtful when its own probability is low and another name's is high.
_MAX_LABEL_PROBABILITY = 0.1
_MIN_RIVAL_PROBABILITY = 0.6
_MIN_RIVAL_PROBABILITY_SOLE_EXAMPLE = 0.9

_ALIKE_ODDS, _UNLIKE_ODDS = 4.0, 0.3
_LEAST_RECORDINGS_OF_MIXED, _MIXED_SHARE = 3, 0.6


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


def held_out_answers(
    fit: Trainer, training: TrainingSet, passages: PassageBatch, given: Mapping[int, Given]
) -> dict[int, Answer]:
    """For each labelled row, the answer of a classifier fitted without its fold. Pass only human labels."""
    rows = np.array(list(given), int)
    folds = group_folds([given[row].names for row in rows], passages.performances[rows].tolist())

    def answers_of(fold: int) -> Iterable[tuple[int, Answer]]:
        held_out = passages.take(rows[folds == fold])
        predicted = fit(training.without(held_out.performances.tolist())).predict(held_out, top=SHORTLIST)
        return zip(rows[folds == fold].tolist(), predicted, strict=True)

    return dict(chain.from_iterable(map_on_threads(answers_of, np.unique(folds))))


def doubtful_labels(
    answers: Mapping[int, Answer], passages: PassageBatch, given: Mapping[int, Given]
) -> list[Doubt]:
    """The labels that their `held_out_answers` contradict, worst first."""
    examples, found = _performances_by_name(passages, given), []
    for row, names, probabilities in zip(answers, *Ranking.of(list(answers.values())), strict=True):
        labelled = given[row].names
        own = probabilities[np.isin(names, labelled)].sum()
        # A name with no other example cannot win, so the case against it must be stronger.
        has_examples = all(len(examples[name]) > 1 for name in labelled)
        needed = _MIN_RIVAL_PROBABILITY if has_examples else _MIN_RIVAL_PROBABILITY_SOLE_EXAMPLE
        if own <= _MAX_LABEL_PROBABILITY and probabilities[0] >= needed:
            found.append((own - probabilities[0], Doubt(row, answers[row])))
    return [doubt for _, doubt in sorted(found, key=lambda entry: entry[0])]


def doubtful_singers(
    fit: Trainer,
    training: TrainingSet,
    passages: PassageBatch,
    given: Mapping[int, Given],
    answers: Mapping[int, Answer],
) -> list[DoubtfulName]:
    """Names that seem to be one voice, and names that seem to be several, such as a composer's."""
    solos: dict[str, list[int]] = defaultdict(list)
    for row, label in given.items():
        if len(label.names) == 1:
            solos[label.names[0]].append(row)
    examples = _performances_by_name(passages, given)
    mixed = [
        name
        for name, rows in solos.items()
        if len(examples[name]) >= _LEAST_RECORDINGS_OF_MIXED
        and np.mean([_odds(answers[row], name) < _UNLIKE_ODDS for row in rows]) > _MIXED_SHARE
    ]
    single = {name: rows for name, rows in solos.items() if name not in mixed}
    taken_for = _taken_for(fit, training, passages, single)
    names = list(single)
    pairs = [
        (names.index(name), names.index(other)) for name, other in taken_for if (other, name) in taken_for
    ]
    groups = joined_groups(len(names), pairs)
    same = [
        [name for name, own in zip(names, groups, strict=True) if own == group] for group in np.unique(groups)
    ]
    return [
        *(
            DoubtfulName("one voice", sorted(each, key=lambda name: -len(solos[name])))
            for each in same
            if len(each) > 1
        ),
        *(DoubtfulName("several voices", [name]) for name in mixed),
    ]


def _taken_for(
    fit: Trainer, training: TrainingSet, passages: PassageBatch, solos: Mapping[str, list[int]]
) -> set[tuple[str, str]]:
    """Pairs in which most recordings of the first name are as surely the second singer's as a name needs."""
    rows = np.array([row for own in solos.values() for row in own], int)
    if len(solos) < 2:
        return set()
    classifier = fit(training.take([len(names) == 1 and names[0] in solos for names in training.names]))
    assert isinstance(classifier, SingerClassifier)
    odds = dict(zip(rows.tolist(), classifier.odds(passages.take(rows)), strict=True))
    return {
        (name, other)
        for name, own in solos.items()
        for other in {each for row in own for each in odds[row]} - {name}
        if np.median([odds[row].get(other, 0) for row in own]) > _ALIKE_ODDS
    }


def _odds(answer: Answer, name: str) -> float:
    """That it is this singer rather than one who has no label."""
    chance = sum(each.probability for each in answer.candidates if each.name == name)
    return chance / max(answer.unknown_probability, 1e-12)


def _performances_by_name(passages: PassageBatch, given: Mapping[int, Given]) -> dict[str, set[int]]:
    found = defaultdict(set)
    for row, label in given.items():
        for name in label.names:
            found[name].add(passages.performances[row])
    return found
