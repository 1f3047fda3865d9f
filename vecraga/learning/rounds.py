"""Self-labelling in rounds: spread people's names to the passages that surely share them."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import islice

import numpy as np

from vecraga.learning.gating import Outcome, gated
from vecraga.learning.guessing import Fit, Guess, taught
from vecraga.learning.passages import Given, Passages
from vecraga.learning.splits import group_folds, testable_labels
from vecraga.networks.nearest import nearest
from vecraga.networks.vectors import unit

_LEAST_CLOSENESS = (0.55, 0.85)
"""Where no passage is far from every name, and where three in four are: those are strangers."""
_FAR_BELOW = 0.6
_LEAST_MARGIN = 0.1
_REFUSED_WITHIN = 0.5
_LEAST_PROBABILITY = 0.5
_LEAST_AGREEMENT = 0.5
_GROWTH = 2
_EXAMPLES = 3
_SHORTLISTED_PER_PLACE = 3


@dataclass(frozen=True, eq=False)
class Pool:
    """All that a run of rounds may look at."""

    passages: Passages
    around: np.ndarray
    """[n, D]: the passages' `neighbourhoods`."""
    given: Mapping[int, Given]
    is_open: np.ndarray
    """Which passages may get a self-label."""
    fit: Fit
    refused: Mapping[int, str] = field(default_factory=dict)
    """By row, the self-labels that a person has cleared."""


def learn_names(pool: Pool, truth: Collection[int], *, rounds: int) -> Outcome[dict[int, str]]:
    """Each round's self-labels by row. `truth` are the rows whose direct labels may be held out."""
    performances = pool.passages.performances
    names = [label.names for label in pool.given.values()]
    testable = testable_labels(names, performances[list(pool.given)].tolist()) if len(set(names)) > 1 else ()
    tested = np.array([row for row in truth if (n := pool.given[row].names) in testable and len(n) == 1], int)
    folds = group_folds([pool.given[row].names for row in tested], performances[tested].tolist())
    trials = [_trial(pool, tested[folds == fold]) for fold in np.unique(folds)]
    return gated((added for added, _ in islice(self_labelling(pool), 1, None)), trials, rounds)


def _trial(pool: Pool, tested: np.ndarray) -> Iterator[list[float]]:
    """The share of each tested performance's windows that is named rightly, round by round."""
    performances = pool.passages.performances
    is_held_out = np.isin(performances, performances[tested])
    given = {row: label for row, label in pool.given.items() if not is_held_out[row]}
    asked = pool.passages.take(tested).each_window()
    truth = np.repeat([pool.given[row].names[0] for row in tested], pool.passages.window_counts[tested])
    owners = np.unique(asked.performances, return_inverse=True)[1]
    for _, guess in self_labelling(replace(pool, given=given, is_open=pool.is_open & ~is_held_out)):
        yield (np.bincount(owners, guess(asked).names[:, 0] == truth) / np.bincount(owners)).tolist()


def self_labelling(pool: Pool) -> Iterator[tuple[dict[int, str], Guess]]:
    """Round by round from 0, which adds nothing: the names added by row, and the namer refitted with them.

    It ends when nothing more is sure.
    """
    self_labels: dict[int, str] = {}
    added: dict[int, str] = {}
    while True:
        guess = taught(pool.fit, pool.passages, pool.given, self_labels)
        yield added, guess
        if not (added := choose_self_labels(pool, self_labels, guess)):
            return
        self_labels |= added


def choose_self_labels(pool: Pool, self_labels: Mapping[int, str], guess: Guess) -> dict[int, str]:
    """One round's names by row, surest first. Only names that a person gave to a solo are spread."""
    given = _rows_by_name({row: label.names[0] for row, label in pool.given.items() if len(label.names) == 1})
    own = _rows_by_name(self_labels)
    if not given or not pool.is_open.any():
        return {}
    places = {name: _GROWTH * (len(rows) + len(own[name])) for name, rows in given.items()}
    close, names = _close_to_a_class(pool, given, own)
    shortlist = _first_of_each(names, {name: _SHORTLISTED_PER_PLACE * n for name, n in places.items()})
    rows, names = close[shortlist], names[shortlist]
    if not len(rows):
        return {}
    asked = pool.passages.take(rows)
    whole, windows = guess(asked), guess(asked.each_window())
    agreement = asked.share_of_windows(windows.names[:, 0] == names[asked.owners])
    is_sure = (whole.probability_of(names) > _LEAST_PROBABILITY) & (agreement > _LEAST_AGREEMENT)
    rows, names = rows[is_sure], names[is_sure]
    kept = _first_of_each(names, places)
    return dict(zip(rows[kept].tolist(), names[kept].tolist(), strict=True))


def _close_to_a_class(
    pool: Pool, given: Mapping[str, list[int]], own: Mapping[str, list[int]]
) -> tuple[np.ndarray, np.ndarray]:
    """Open rows, closest first, and the name of the class whose neighbourhood each shares."""
    points, owners = [], []
    for name, rows in given.items():
        weight = min(1, len(rows) / max(1, len(own[name])))
        centre = pool.around[rows].sum(axis=0) + weight * pool.around[own[name]].sum(axis=0)
        # Its newest examples stand beside the centre, as a singer may have an early and a late voice.
        found = [unit(centre), *pool.around[rows[-_EXAMPLES:]]]
        points += found
        owners += [name] * len(found)
    closeness, found_points = nearest(pool.around, np.array(points), min(len(points), _EXAMPLES + 2))
    classes = np.unique(owners, return_inverse=True)[1][found_points]
    margins = closeness[:, 0] - np.where(classes != classes[:, :1], closeness, 0).max(axis=1)
    least = np.interp(np.mean(closeness[pool.is_open, 0] < _FAR_BELOW), (0, 0.75), _LEAST_CLOSENESS)
    is_close = pool.is_open & (closeness[:, 0] >= least) & (margins >= _LEAST_MARGIN)
    is_close[[row for rows in own.values() for row in rows]] = False
    close = np.flatnonzero(is_close)[np.argsort(-closeness[is_close, 0], kind="stable")]
    names = np.array(owners)[found_points[close, 0]]
    is_kept = 1 - _nearness_to_refused(pool, close, names) > _REFUSED_WITHIN * (1 - closeness[close, 0])
    return close[is_kept], names[is_kept]


def _nearness_to_refused(pool: Pool, rows: np.ndarray, names: np.ndarray) -> np.ndarray:
    """A cleared self-label warns against giving its name to what is like it."""
    nearness = np.zeros(len(rows))
    for name, refused in _rows_by_name(pool.refused).items():
        asked = names == name
        nearness[asked] = nearest(pool.around[rows[asked]], pool.around[refused], 1)[0][:, 0]
    return nearness


def _rows_by_name(names: Mapping[int, str]) -> dict[str, list[int]]:
    rows = defaultdict(list)
    for row, name in names.items():
        rows[name].append(row)
    return rows


def _first_of_each(names: np.ndarray, most: Mapping[str, int]) -> np.ndarray:
    seen: Counter[str] = Counter()
    kept = np.zeros(len(names), bool)
    for position, name in enumerate(names.tolist()):
        seen[name] += 1
        kept[position] = seen[name] <= most[name]
    return kept
