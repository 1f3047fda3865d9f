"""Naming ragas, by a search among references."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Self

import faiss
import numpy as np

from vecraga.networks.shipped import load_weights
from vecraga.raga.projection import unit


@dataclass(frozen=True)
class RagaCandidate:
    key: str
    name: str
    tradition: str | None
    probability: float
    basis: Literal["recordings", "scale"]
    same_scale: tuple[str, ...]


@dataclass(frozen=True)
class RagaAnswer:
    name: str | None
    key: str | None
    verdict: Literal["named", "not sure", "unknown"]
    candidates: list[RagaCandidate]


@dataclass(frozen=True, eq=False)
class RagaNamer:
    keys: np.ndarray
    references: np.ndarray

    @classmethod
    def fit(
        cls, vectors: np.ndarray, keys: Sequence[str], recordings: Sequence[str], *, shipped: bool = True
    ) -> Self:
        labels = np.array(keys, str)
        means = {key: unit(vectors[labels == key].mean(axis=0)) for key in np.unique(labels)}
        if shipped:
            weights = load_weights("raga")
            means = dict(zip(bytes(weights["keys"]).decode().split(), weights["means"], strict=True)) | means
        return cls(np.array(list(means), str), np.array(list(means.values()), np.float32).reshape(-1, vectors.shape[1]))

    def name(
        self, item_vectors: np.ndarray, melody_s: np.ndarray, *, tradition: str | None = None, top: int = 5
    ) -> list[RagaAnswer]:
        rows = np.flatnonzero([not tradition or key.split("/")[0] in (tradition, "own") for key in self.keys])
        if not len(rows) or not len(item_vectors):
            return [RagaAnswer(None, None, "unknown", []) for _ in item_vectors]
        cosines, found = faiss.knn(item_vectors, self.references[rows], len(rows), faiss.METRIC_INNER_PRODUCT)
        odds = np.exp(20 * cosines)
        answers = []
        for keys, shares in zip(self.keys[rows][found], odds / odds.sum(axis=1, keepdims=True), strict=True):
            candidates = [
                RagaCandidate(
                    str(key), key.split("/", 1)[1].title(), key.split("/")[0], float(p), "recordings", ()
                )
                for key, p in zip(keys[:top], shares, strict=False)
            ]
            sure = candidates[0].probability > 0.6
            best = (candidates[0].name, candidates[0].key) if sure else (None, None)
            answers.append(RagaAnswer(*best, "named" if sure else "not sure", candidates))
        return answers

    def to_arrays(self) -> dict[str, np.ndarray]:
        return {"keys": self.keys, "references": self.references}

    @classmethod
    def from_arrays(cls, arrays: dict[str, np.ndarray]) -> Self:
        return cls(**arrays)
