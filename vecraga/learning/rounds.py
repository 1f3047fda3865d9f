"""Self-labelling in rounds: propagate human labels to similar passages while held-out accuracy does not fall."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import batched, islice
from statistics import fmean

import numpy as np

from vecraga.learning.classifier import Classifier, PassageBatch, Ranking
from vecraga.learning.folds import group_folds, testable_labels
from vecraga.learning.neighbours import nearest
from vecraga.learning.training_set import (
    MAX_LABELS_PER_CLASS,
    SELF_LABEL,
    Given,
    Loader,
    Trainer,
    training_set,
)
from vecraga.numerics import unit
from vecraga.runtime.threads import map_on_threads

LEAST_TESTED = 4
"""With fewer held-out recordings, accuracy is not measured."""

_REFUSED_DISTANCE_RATIO = 0.5
_MIN_PROBABILITY = 0.875
"""More than a name needs, since a wrong self-label brings in others like it."""
_MIN_WINDOW_AGREEMENT = 0.5
_MAX_WINDOW_OBJECTION = 0.1
_ADDED_PER_LABEL = 2
_RECENT_EXAMPLES = 3
_SHORTLISTED_PER_PLACE = 3
_REACH_GROWTH = 1.25
_READ_AT_ONCE = 1000


@dataclass(frozen=True)
class Round[T]:
    number: int
    added: T
    accuracy: float | None
    kept: bool


@dataclass(frozen=True)
class Outcome[T]:
    tested: int
    """The number of held-out recordings."""
    accuracy_before: float | None
    rounds: list[Round[T]]
    """Only the last can be one that is not kept."""


@dataclass(frozen=True, eq=False)
class RoundInputs:
    """The passages, labels and trainer that a run of rounds uses."""

    passages: PassageBatch
    around: np.ndarray
    """[n, D]: the passages' `neighbourhoods`."""
    given: Mapping[int, Given]
    is_open: np.ndarray
    """Which passages may get a self-label."""
    fit: Trainer
    refused: Mapping[int, str] = field(default_factory=dict)
    """By row, the self-labels that a person has cleared."""
    load: Loader | None = None
    """For `passages` without windows."""
    is_trial: bool = False
    """Whether the self-labels only serve to fit a classifier."""

    def with_windows(self, rows: np.ndarray) -> PassageBatch:
        return (self.load or self.passages.take)(rows)


def learn_names(pool: RoundInputs, truth: Collection[int], *, rounds: int) -> Outcome[dict[int, str]]:
    """Run the rounds; each adds self-labels by row. `truth` are the rows whose direct labels may be held out."""
    performances = pool.passages.performances
    names = [label.names for label in pool.given.values()]
    testable = testable_labels(names, performances[list(pool.given)].tolist()) if len(set(names)) > 1 else ()
    tested = np.array([row for row in truth if (n := pool.given[row].names) in testable and len(n) == 1], int)
    folds = group_folds([pool.given[row].names for row in tested], performances[tested].tolist())
    trials = [_trial(pool, tested[folds == fold]) for fold in np.unique(folds)]
    return gate_rounds((added for added, _ in islice(self_labelling(pool), 1, None)), trials, rounds)


def gate_rounds[T](
    additions: Iterator[T], trials: Sequence[Iterator[list[float]]], rounds: int, *, least_gain: float = 0
) -> Outcome[T]:
    """Take up to `rounds` of `additions`, stopping at the first that adds under `least_gain` to held-out accuracy.

    A trial repeats the rounds without one fold's labels, so that these cannot choose its self-labels. From
    round 0 on it yields the accuracy on each recording of that fold. One that ends early stays as it was.
    """
    scores = [next(trial) for trial in trials]
    tested = sum(map(len, scores))

    def accuracy() -> float | None:
        return round(fmean(score for fold in scores for score in fold), 9) if tested >= LEAST_TESTED else None

    before = last = accuracy()
    done = []
    for number, added in enumerate(islice(additions, rounds), start=1):
        scores = list(map_on_threads(lambda each: next(*each), zip(trials, scores, strict=True)))
        now = accuracy()
        done.append(Round(number, added, now, kept=now is None or last is None or now >= last + least_gain))
        if not done[-1].kept:
            break
        last = now
    return Outcome(tested, before, done)


def self_labelling(pool: RoundInputs) -> Iterator[tuple[dict[int, str], Classifier]]:
    """Round by round from 0, which adds nothing: the names added by row, and the classifier refitted with them.

    It ends when no further passage qualifies.
    """
    self_labels: dict[int, str] = {}
    added: dict[int, str] = {}
    while True:
        classifier = pool.fit(training_set(pool.with_windows, with_self_labels(pool.given, self_labels)))
        yield added, classifier
        if not (added := choose_self_labels(pool, self_labels, classifier)):
            return
        self_labels |= added


def choose_self_labels(
    pool: RoundInputs, self_labels: Mapping[int, str], classifier: Classifier
) -> dict[int, str]:
    """One round's names by row, closest first. Only human labels with a single name are propagated."""
    given = _rows_by_name({row: label.names[0] for row, label in pool.given.items() if len(label.names) == 1})
    own = _rows_by_name(self_labels)
    if not given or not pool.is_open.any():
        return {}
    places = {name: _ADDED_PER_LABEL * (len(rows) + len(own[name])) for name, rows in given.items()}
    listed = {name: _SHORTLISTED_PER_PLACE * count for name, count in places.items()}
    if pool.is_trial:  # a classifier learns from no more than this
        places = {
            name: min(places[name], MAX_LABELS_PER_CLASS - len(rows) - len(own[name]))
            for name, rows in given.items()
        }
    if max(places.values()) <= 0:
        return {}
    close, names = _closest_classes(pool, given, own)
    shortlist = _first_of_each(names, listed)
    rows, names = close[shortlist], names[shortlist]
    is_checked, reach = np.zeros(len(rows), bool), 1.0
    while ((kept := _first_of_each(names, places)) & ~is_checked).any():
        # Further ahead each time, or the last few places would be filled one prediction at a time.
        asked = _first_of_each(names, places, reach) & ~is_checked
        reach *= _REACH_GROWTH
        stays = np.ones(len(rows), bool)
        stays[asked] = _is_sure(classifier, pool, rows[asked], names[asked])
        rows, names, is_checked = rows[stays], names[stays], (is_checked | asked)[stays]
    return dict(zip(rows[kept].tolist(), names[kept].tolist(), strict=True))


def _is_sure(classifier: Classifier, pool: RoundInputs, rows: np.ndarray, names: np.ndarray) -> np.ndarray:
    """Whether each passage is given its name, as a whole and in its windows, which are read only if need be."""
    whole = Ranking.of(classifier.predict(pool.passages.take(rows), top=1))
    is_sure = whole.probability_of(names) > _MIN_PROBABILITY
    # In the order stored, so that few parts of a table are opened at a time.
    for batch in map(
        list, batched(sorted(np.flatnonzero(is_sure), key=rows.__getitem__), _READ_AT_ONCE, strict=False)
    ):
        is_sure[batch] = _windows_agree(classifier, pool.with_windows(rows[batch]), names[batch])
    return is_sure


def _windows_agree(classifier: Classifier, queries: PassageBatch, names: np.ndarray) -> np.ndarray:
    """Whether most of each passage's windows are given its name, and few surely another."""
    windows = classifier.predict(queries.each_window(), top=1)
    agrees = Ranking.of(windows).names[:, 0] == names[queries.owners]
    objects = ~agrees & [each.verdict == "named" for each in windows]
    agreement, objection = (
        np.bincount(queries.owners, flags) / queries.window_counts for flags in (agrees, objects)
    )
    return (agreement > _MIN_WINDOW_AGREEMENT) & (objection < _MAX_WINDOW_OBJECTION)


def with_self_labels(given: Mapping[int, Given], self_labels: Mapping[int, str]) -> dict[int, Given]:
    """`given` plus the self-labels, of which earlier ones have priority in the training set."""
    ordered = enumerate(self_labels.items())
    return {**given, **{row: Given((name,), SELF_LABEL, order) for order, (row, name) in ordered}}


def _trial(pool: RoundInputs, tested: np.ndarray) -> Iterator[list[float]]:
    """Round by round, the share of each held-out performance's windows that is classified correctly."""
    performances = pool.passages.performances
    is_held_out = np.isin(performances, performances[tested])
    given = {row: label for row, label in pool.given.items() if not is_held_out[row]}
    held_out = pool.with_windows(tested)
    queries = held_out.each_window()
    truth = np.repeat([pool.given[row].names[0] for row in tested], held_out.window_counts)
    owners = np.unique(queries.performances, return_inverse=True)[1]
    trial = replace(pool, given=given, is_open=pool.is_open & ~is_held_out, is_trial=True)
    for _, classifier in self_labelling(trial):
        is_right = Ranking.of(classifier.predict(queries, top=1)).names[:, 0] == truth
        yield (np.bincount(owners, is_right) / np.bincount(owners)).tolist()


def _closest_classes(
    pool: RoundInputs, given: Mapping[str, list[int]], own: Mapping[str, list[int]]
) -> tuple[np.ndarray, np.ndarray]:
    """Open rows, closest first, and the name of the class that each one's neighbourhood is closest to."""
    points, owners = [], []
    for name, rows in given.items():
        weight = min(1, len(rows) / max(1, len(own[name])))
        centre = pool.around[rows].sum(axis=0) + weight * pool.around[own[name]].sum(axis=0)
        # Search its newest examples as well as its centre, because a singer's voice changes with age.
        found = [unit(centre), *pool.around[rows[-_RECENT_EXAMPLES:]]]
        points += found
        owners += [name] * len(found)
    closeness, found_points = (each[:, 0] for each in nearest(pool.around, np.array(points), 1))
    is_open = pool.is_open.copy()
    is_open[[row for rows in own.values() for row in rows]] = False
    close = np.flatnonzero(is_open)[np.argsort(-closeness[is_open], kind="stable")]
    names = np.array(owners)[found_points[close]]
    is_kept = 1 - _nearness_to_refused(pool, close, names) > _REFUSED_DISTANCE_RATIO * (1 - closeness[close])
    return close[is_kept], names[is_kept]


def _nearness_to_refused(pool: RoundInputs, rows: np.ndarray, names: np.ndarray) -> np.ndarray:
    """Each row's highest cosine to a passage from which a person cleared the same self-label."""
    nearness = np.zeros(len(rows))
    for name, refused in _rows_by_name(pool.refused).items():
        has_name = names == name
        nearness[has_name] = nearest(pool.around[rows[has_name]], pool.around[refused], 1)[0][:, 0]
    return nearness


def _rows_by_name(names: Mapping[int, str]) -> dict[str, list[int]]:
    rows = defaultdict(list)
    for row, name in names.items():
        rows[name].append(row)
    return rows


def _first_of_each(names: np.ndarray, most: Mapping[str, int], times: float = 1) -> np.ndarray:
    """Flags the first `times * most[name]` occurrences of each name."""
    kept = np.zeros(len(names), bool)
    for name, rows in _rows_by_name(dict(enumerate(names.tolist()))).items():
        kept[rows[: max(0, round(times * most[name]))]] = True
    return kept
