"""The raga and singer namers behind one face, for rounds and review."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from vecraga.learning.passages import Given, Passages
from vecraga.learning.raga_naming import RagaNamer
from vecraga.learning.raga_references import RagaModel
from vecraga.learning.singer_naming import SingerNamer
from vecraga.learning.teaching import MAX_LABELS_PER_CLASS, restrained

_TOP = 5


class Guesses(NamedTuple):
    names: np.ndarray
    """Text [passages, 5], likeliest first: raga keys or singers. Empty where there are fewer."""
    probabilities: np.ndarray

    def probability_of(self, names: np.ndarray) -> np.ndarray:
        return (self.probabilities * (self.names == names[:, None])).sum(axis=1)


Guess = Callable[[Passages], Guesses]
Fit = Callable[[np.ndarray, list[tuple[str, ...]], list[str]], Guess]
"""From windows [n, D], the names of each and its recording."""


def taught(
    fit: Fit, passages: Passages, given: Mapping[int, Given], self_labels: Mapping[int, str] | None = None
) -> Guess:
    """Fit to labelled rows of `passages`, capped as a library's references are."""
    labels = sorted(given.items(), key=lambda entry: entry[1].is_direct)[::-1]
    by_class = defaultdict(list)
    for row, label in labels:
        by_class[label.names].append(row)
    for row, name in (self_labels or {}).items():
        by_class[name,].append(row)
    kept = {row: names for names, rows in by_class.items() for row in rows[:MAX_LABELS_PER_CLASS]}
    rows = np.array(list(kept), int)
    chosen = passages.take(rows)
    owners = rows[chosen.owners].tolist()
    return fit(
        *restrained(
            chosen.windows.astype(np.float32),
            [kept[row] for row in owners],
            [str(number) for number in passages.performances[owners]],
            [row not in given for row in owners],
        )
    )


def fit_ragas(
    vectors: np.ndarray, names: list[tuple[str, ...]], recordings: list[str], *, shipped: bool | RagaModel
) -> Guess:
    namer = RagaNamer.fit(vectors, [key for (key,) in names], recordings, shipped=shipped)

    def guess(passages: Passages) -> Guesses:
        ranked: dict[int, list[tuple[str, float]]] = {}
        for tradition in np.unique(passages.traditions).tolist():
            rows = np.flatnonzero(passages.traditions == tradition)
            answers = namer.name(
                passages.vectors[rows], passages.seconds[rows], tradition=tradition or None, top=_TOP
            )
            for row, answer, trust in zip(rows, answers, passages.tonic_probability[rows], strict=True):
                ranked[int(row)] = [(each.key, each.probability * trust) for each in answer.candidates]
        return _as_guesses([ranked[row] for row in range(len(passages))])

    return guess


def fit_singers(
    vectors: np.ndarray,
    names: list[tuple[str, ...]],
    recordings: list[str],
    *,
    calibration: np.ndarray | None = None,
) -> Guess:
    namer = SingerNamer.fit(vectors, names, recordings, calibration=calibration)

    def guess(passages: Passages) -> Guesses:
        answers = namer.name(passages.windows, passages.owners, top=_TOP)
        return _as_guesses([[(each.name, each.probability) for each in one.candidates] for one in answers])

    return guess


def _as_guesses(ranked: Sequence[list[tuple[str, float]]]) -> Guesses:
    pairs = [pair for found in ranked for pair in found + [("", 0.0)] * (_TOP - len(found))]
    return Guesses(
        np.array([name for name, _ in pairs], str).reshape(-1, _TOP),
        np.array([probability for _, probability in pairs]).reshape(-1, _TOP),
    )
