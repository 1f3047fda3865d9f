"""Keeping rounds only while held-out accuracy does not fall."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from statistics import fmean
from typing import TypeVar

T = TypeVar("T")

LEAST_TESTED = 4
"""With fewer held-out recordings, accuracy is not measured."""


@dataclass(frozen=True)
class Round[T]:
    number: int
    added: T
    accuracy: float | None
    kept: bool


@dataclass(frozen=True)
class Outcome[T]:
    tested: int
    """Held-out recordings."""
    accuracy_before: float | None
    rounds: list[Round[T]]
    """Only the last can be one that is not kept."""


def gated[T](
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
        scores = [next(trial, old) for trial, old in zip(trials, scores, strict=True)]
        now = accuracy()
        done.append(Round(number, added, now, kept=now is None or last is None or now >= last + least_gain))
        if not done[-1].kept:
            break
        last = now
    return Outcome(tested, before, done)
