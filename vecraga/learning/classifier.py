"""The interface that the raga and singer classifiers share: their inputs and answers."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Literal, NamedTuple, Protocol, Self

import numpy as np
from numpy.typing import ArrayLike

from vecraga.numerics import evenly_spaced, expand_ranges, unit
from vecraga.raga.clues import Clue
from vecraga.raga.embedding import WINDOW_S
from vecraga.raga.evidence import DIM as EVIDENCE_DIM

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
    """One of "named", "not sure", "unknown", "no singing" and, for a whole recording, "several"."""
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

    def each_window(self) -> PassageBatch:
        """Every window as a passage of its own."""
        owners = self.owners
        return PassageBatch(
            self.windows.astype(np.float32),
            self.windows,
            np.ones(len(owners), int),
            np.minimum(self.seconds / self.window_counts, WINDOW_S)[owners],
            self.performances[owners],
            self.traditions[owners],
            self.tonic_probability[owners],
            np.broadcast_to(np.float32(0), (len(owners), EVIDENCE_DIM)),
            np.ones(len(owners)),
        )


class Classifier(Protocol):
    def predict(self, passages: PassageBatch, *, top: int = 5) -> Sequence[Answer]:
        """One answer per passage, with `top` candidates. Their probabilities do not depend on `top`."""
