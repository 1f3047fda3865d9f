"""Naming the singer of a voice, from a library's labelled windows."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Self

import numpy as np

from vecraga.learning.singer_calibration import SHORTLIST, evidence, log_probabilities
from vecraga.learning.singer_references import choose_references
from vecraga.learning.singer_scores import check_score
from vecraga.learning.singer_space import SingerSpace
from vecraga.networks.shipped import load_weights

DEFAULT_SCORE = "centroid"
_SURE = 0.5


@dataclass(frozen=True)
class SingerCandidate:
    name: str
    probability: float
    similarity: float


@dataclass(frozen=True)
class SingerAnswer:
    name: str | None
    verdict: str
    """One of "named", "not sure" and "unknown" (none that I know)."""
    candidates: list[SingerCandidate]


@dataclass(frozen=True, eq=False)
class SingerNamer:
    names: list[str]
    space: SingerSpace | None
    """None while no singer is labelled."""
    calibration: np.ndarray

    @classmethod
    def fit(
        cls,
        vectors: np.ndarray,
        singers: Sequence[tuple[str, ...]],
        recordings: Sequence,
        *,
        score: str = DEFAULT_SCORE,
        calibration: np.ndarray | None = None,
    ) -> Self:
        """From labelled windows `[n, D]`, each with its singers (two for a duet) and its recording's id.

        `score` is one of `singer_scores.SCORES`. `calibration` replaces the shipped one, for benchmarks.
        """
        check_score(score)
        calibration = load_weights("singer-calibration")[score] if calibration is None else calibration
        vectors = np.asarray(vectors, np.float32)
        chosen = choose_references(vectors, singers, recordings)
        if not chosen.names:
            return cls([], None, calibration)
        space = SingerSpace.fit(vectors[chosen.rows], chosen.singers, chosen.songs, score=score)
        return cls(chosen.names, space, calibration)

    def weigh(
        self, vectors: np.ndarray, groups: np.ndarray, *, most: int = SHORTLIST
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Per group: the nearest singers, their scores, and log probabilities with a stranger's last."""
        assert self.space is not None
        scores, singers = self.space.nearest(np.asarray(vectors, np.float32), groups, most=most)
        terms = evidence(self.space, scores, singers, np.maximum(np.bincount(groups), 1))
        return singers, scores, log_probabilities(terms @ self.calibration)

    def name(self, vectors: np.ndarray, groups: np.ndarray, *, top: int = 5) -> list[SingerAnswer]:
        """One answer per group, from 0 to the highest of `groups [n]`, for the windows `[n, D]` in it."""
        groups = np.asarray(groups, int)
        windows = np.bincount(groups)
        if self.space is None or len(groups) == 0:
            return [SingerAnswer(None, "unknown", []) for _ in windows]
        singers, scores, logs = self.weigh(vectors, groups, most=max(top, SHORTLIST))
        order = np.argsort(-logs[:, :-1], axis=1, kind="stable")[:, : max(top, 1)]
        ranked = [
            np.take_along_axis(table, order, axis=1).tolist() for table in (singers, np.exp(logs), scores)
        ]
        return [
            self._answer(best, chances, cosines, stranger, top)
            if count
            else SingerAnswer(None, "unknown", [])
            for best, chances, cosines, stranger, count in zip(
                *ranked, np.exp(logs[:, -1]), windows, strict=True
            )
        ]

    def _answer(
        self, singers: list[int], probabilities: list[float], scores: list[float], stranger: float, top: int
    ) -> SingerAnswer:
        candidates = [
            SingerCandidate(self.names[singer], probability, score)
            for singer, probability, score in zip(singers, probabilities, scores, strict=True)
        ]
        if probabilities[0] > _SURE:
            return SingerAnswer(candidates[0].name, "named", candidates[:top])
        return SingerAnswer(None, "unknown" if stranger > _SURE else "not sure", candidates[:top])

    def to_arrays(self) -> dict[str, np.ndarray]:
        space = {} if self.space is None else vars(self.space)
        arrays = {"names": np.array(self.names, str), "calibration": self.calibration}
        return arrays | {name: np.asarray(value) for name, value in space.items()}

    @classmethod
    def from_arrays(cls, arrays: dict[str, np.ndarray]) -> Self:
        names, space = arrays["names"].tolist(), None
        if names:
            parts = {field.name: arrays[field.name] for field in fields(SingerSpace) if field.name != "score"}
            space = SingerSpace(**parts, score=str(arrays["score"]))
        return cls(names, space, arrays["calibration"])
