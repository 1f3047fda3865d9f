"""The interface that the raga and singer classifiers share: their inputs, training sets and answers."""

import json
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import chain
from typing import Literal, NamedTuple, Protocol, Self

import numpy as np
from numpy.typing import ArrayLike

from vecraga.numerics import evenly_spaced, expand_ranges, unit
from vecraga.raga.clues import Clue
from vecraga.raga.evidence import DIM as EVIDENCE_DIM

MAX_LABELS_PER_CLASS = 40
MAX_WINDOWS_PER_CLASS = 320
SELF_LABEL, BULK, DIRECT = range(3)
"""The ranks of labels: from a learning round, through a group or a tag, and from a person."""
_RANKED_CANDIDATES = 5


@dataclass(frozen=True)
class RagaCandidate:
    key: str
    name: str
    tradition: str | None
    probability: float
    basis: Literal["recordings", "scale"]
    same_scale: tuple[str, ...]
    """Other ragas with the same svaras up and down, which only their phrases tell apart."""
    evidence: tuple[Clue, ...] = ()
    """From `query`: what speaks for and against it, beside the best other candidate."""


@dataclass(frozen=True)
class RagaAnswer:
    name: str | None
    """Two names, as in "Yaman / Kalyani", where only the tradition is in doubt. `key` is the likelier's."""
    key: str | None
    verdict: str
    """One of "named", "not sure", "unknown", "no melody" and, for a whole recording, "several"."""
    candidates: list[RagaCandidate]
    unknown_probability: float = 0.0
    between: tuple[str, ...] = ()
    """With "not sure": two or three ragas of the same svaras, if it is surely one of them."""


@dataclass(frozen=True)
class SingerCandidate:
    name: str
    probability: float
    similarity: float

    @property
    def key(self) -> str:
        """What a label stores."""
        return self.name


@dataclass(frozen=True)
class SingerAnswer:
    name: str | None
    verdict: str
    """One of "named", "not sure", "unknown" and "no singing"."""
    candidates: list[SingerCandidate]
    unknown_probability: float = 0.0


@dataclass(frozen=True)
class DoubtfulName:
    """Singers' names that seem to be "one voice", the most used first; or one that seems "several voices"."""

    seems: Literal["one voice", "several voices"]
    names: list[str]


type Answer = RagaAnswer | SingerAnswer


class Ranking(NamedTuple):
    """A classifier's first five candidates for each passage, as arrays [passages, 5]."""

    names: np.ndarray
    """Raga keys or singers, likeliest first. Empty where there are fewer."""
    probabilities: np.ndarray

    @classmethod
    def of(cls, answers: Sequence[Answer]) -> Self:
        names, probabilities = (
            np.full((len(answers), _RANKED_CANDIDATES), "", object),
            np.zeros((len(answers), _RANKED_CANDIDATES)),
        )
        for row, answer in enumerate(answers):
            candidates: Sequence[RagaCandidate | SingerCandidate] = answer.candidates
            for column, candidate in enumerate(candidates[:_RANKED_CANDIDATES]):
                names[row, column], probabilities[row, column] = candidate.key, candidate.probability
        return cls(names.astype(str), probabilities)

    def probability_of(self, names: np.ndarray) -> np.ndarray:
        return (self.probabilities * (self.names == names[:, None])).sum(axis=1)


@dataclass(frozen=True, eq=False)
class PassageBatch:
    """Stretches of audio that each have one raga or one singer: items, labelled spans or single windows."""

    vectors: np.ndarray
    """[n, D], of unit length: each passage's windows, pooled."""
    windows: np.ndarray
    """[windows, D], passage by passage, at least one of each; or none at all, which is enough for predicting."""
    window_counts: np.ndarray
    seconds: np.ndarray
    """Each passage's seconds of melody, or of singing."""
    performances: np.ndarray
    """A number for each passage's recording, the same in every batch."""
    traditions: np.ndarray
    """Text; empty where either tradition may apply."""
    tonic_probability: np.ndarray
    evidence: np.ndarray
    """[n, EVIDENCE_DIM]: the svaras heard in each item. Zeros for other passages."""
    agreement: np.ndarray
    """The length of the mean of each passage's windows."""

    @classmethod
    def of(
        cls,
        windows: Sequence[np.ndarray],
        *,
        seconds: ArrayLike = 0.0,
        traditions: ArrayLike = "",
        tonic_probability: ArrayLike = 1.0,
        evidence: ArrayLike = 0.0,
    ) -> Self:
        """From the windows [n, D] of each passage. Each other argument is one value, or one per passage."""
        means = np.array([own.mean(axis=0, dtype=np.float32) for own in windows])
        return cls(
            unit(means),
            np.concatenate(windows),
            np.array([len(own) for own in windows]),
            np.full(len(windows), seconds),
            np.arange(len(windows)),
            np.full(len(windows), traditions),
            np.full(len(windows), tonic_probability),
            np.full((len(windows), EVIDENCE_DIM), evidence, np.float32),
            np.linalg.norm(means, axis=1),
        )

    @classmethod
    def joined(cls, batches: Sequence[PassageBatch]) -> Self:
        """Without their windows, and with vectors of float16."""
        batches = [each for each in batches if len(each)] or batches[:1]
        columns = {
            name: np.concatenate(
                [getattr(each, name) for each in batches], dtype=np.float16 if name == "vectors" else None
            )
            for name in vars(batches[0]).keys() - {"windows"}
        }
        return cls(windows=columns["vectors"][:0], **columns)

    def __len__(self) -> int:
        return len(self.vectors)

    @property
    def owners(self) -> np.ndarray:
        """Each window's passage."""
        return np.repeat(np.arange(len(self)), self.window_counts)

    def window_rows(self, rows: np.ndarray, most: Sequence[int] | None = None) -> np.ndarray:
        """The positions in `windows` of these passages' windows, or of at most `most` of each."""
        stops, counts = self.window_counts.cumsum()[rows], self.window_counts[rows]
        if most is None:
            return expand_ranges(stops - counts, stops)[0]
        ranges, spaced = zip(stops - counts, counts, most, strict=True), cache(evenly_spaced)
        return np.concatenate([start + spaced(count, limit) for start, count, limit in ranges])

    def take(self, rows: np.ndarray) -> PassageBatch:
        columns = {name: column[rows] for name, column in vars(self).items() if name != "windows"}
        windows = self.windows[self.window_rows(rows)] if len(self.windows) else self.windows
        return PassageBatch(windows=windows, **columns)

    def each_window(self, window_s: float = 30) -> PassageBatch:
        """Every window as a passage of its own."""
        owners = self.owners
        return PassageBatch(
            self.windows.astype(np.float32),
            self.windows,
            np.ones(len(owners), int),
            np.minimum(self.seconds / self.window_counts, window_s)[owners],
            self.performances[owners],
            self.traditions[owners],
            self.tonic_probability[owners],
            np.broadcast_to(np.float32(0), (len(owners), EVIDENCE_DIM)),
            np.ones(len(owners)),
        )


class Given(NamedTuple):
    """The label on a passage."""

    names: tuple[str, ...]
    """A raga's key, or the singers."""
    rank: int = DIRECT
    round: int = 0
    """For a self-label, the round that added it."""


class TrainingSet(NamedTuple):
    """Labelled windows, from which a classifier is fitted."""

    vectors: np.ndarray
    """Float32 [windows, D]."""
    names: Sequence[tuple[str, ...]]
    """For each window: its raga's key, or its singers."""
    recordings: Sequence[int]
    """For each window: its number among `PassageBatch.performances`."""

    @classmethod
    def joined(cls, sets: Sequence[TrainingSet]) -> TrainingSet:
        vectors, names, recordings = zip(*([each for each in sets if each.names] or [NO_LABELS]), strict=True)
        return cls(np.vstack(vectors), list(chain(*names)), list(chain(*recordings)))

    def to_arrays(self) -> dict[str, np.ndarray]:
        names, owners = np.unique([json.dumps(each) for each in self.names], return_inverse=True)
        return {
            "vectors": self.vectors,
            "names": names,
            "owners": owners,
            "recordings": np.array(self.recordings),
        }

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> TrainingSet:
        names = [tuple(json.loads(each)) for each in arrays["names"]]
        return cls(
            arrays["vectors"], [names[owner] for owner in arrays["owners"]], arrays["recordings"].tolist()
        )

    def without(self, recordings: Sequence[int]) -> TrainingSet:
        return self.take(~np.isin(self.recordings, recordings)) if recordings else self

    def take(self, flags: ArrayLike) -> TrainingSet:
        rows = np.flatnonzero(flags).tolist()
        return TrainingSet(
            self.vectors[rows], [self.names[row] for row in rows], [self.recordings[row] for row in rows]
        )


NO_LABELS = TrainingSet(np.zeros((0, 1), np.float32), (), ())


class Classifier(Protocol):
    def predict(self, passages: PassageBatch, *, top: int = 5) -> Sequence[Answer]:
        """One answer per passage, with `top` candidates. Their probabilities do not depend on `top`."""


type Trainer = Callable[[TrainingSet], Classifier]


type Loader = Callable[[np.ndarray], PassageBatch]
"""Gives rows of a batch, with their windows."""


def training_set(passages: PassageBatch | Loader, given: Mapping[int, Given], **caps: int) -> TrainingSet:
    """The windows of the labelled rows of `passages`, within their `window_budgets`."""
    if not (budgets := window_budgets(given, **caps)):
        return NO_LABELS
    labelled = (passages if callable(passages) else passages.take)(np.array(list(budgets)))
    rows = labelled.window_rows(np.arange(len(budgets)), list(budgets.values()))
    owners = labelled.owners[rows]
    labels = [given[row] for row in np.array(list(budgets))[owners].tolist()]
    everything = TrainingSet(
        labelled.windows[rows].astype(np.float32),
        [label.names for label in labels],
        labelled.performances[owners].tolist(),
    )
    return limit_self_labels(everything, [label.rank == SELF_LABEL for label in labels])


def window_budgets(
    given: Mapping[int, Given], *, labels: int = MAX_LABELS_PER_CLASS, windows: int = MAX_WINDOWS_PER_CLASS
) -> dict[int, int]:
    """The rows that a classifier learns from, each with the most windows that it may give.

    A class is capped at `labels` and `windows`, so 500 recordings cost no more than 40. `given` is oldest
    first; the newest labels of the highest rank are kept, and the self-labels of the earliest round.
    """
    by_class = defaultdict(list)
    for row in sorted(given, key=lambda row: (given[row].rank, -given[row].round))[::-1]:
        by_class[given[row].names].append(row)
    # Self-labels have a budget of their own, so they take no window from a person's label.
    budget_of = {
        row: (names, given[row].rank == SELF_LABEL)
        for names, rows in by_class.items()
        for row in rows[:labels]
    }
    sharers = Counter(budget_of.values())
    return {row: windows // sharers[budget] for row, budget in budget_of.items()}


def limit_self_labels(training: TrainingSet, is_self_label: Sequence[bool]) -> TrainingSet:
    """Average a class's self-labelled windows down to as many windows and recordings as people labelled.

    All of them contribute, but make up half of the class at most. A class with no human label gets none.
    """
    vectors, names, recordings = training
    human_rows = [row for row, is_self in enumerate(is_self_label) if not is_self]
    human: dict[tuple[str, ...], list[int]] = defaultdict(list)
    self_labelled: dict[tuple[str, ...], dict[int, list[int]]] = defaultdict(lambda: defaultdict(list))
    for row, is_self in enumerate(is_self_label):
        (self_labelled[names[row]][recordings[row]] if is_self else human[names[row]]).append(row)
    kept = [vectors[human_rows]]
    kept_names, kept_recordings = [names[row] for row in human_rows], [recordings[row] for row in human_rows]
    for name, by_recording in self_labelled.items():
        members = list(by_recording.values())
        bundles = min(len(members), len({recordings[row] for row in human[name]}))
        for bundle in range(bundles):
            joined = np.concatenate(members[bundle::bundles])
            parts = np.array_split(joined, min(len(joined), len(human[name]) // bundles))
            kept.append(unit(np.array([vectors[part].sum(axis=0) for part in parts])))
            kept_names += [name] * len(parts)
            kept_recordings += [recordings[members[bundle][0]]] * len(parts)
    return TrainingSet(np.vstack(kept), kept_names, kept_recordings)
