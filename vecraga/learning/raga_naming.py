"""Naming ragas, by a FAISS search among references."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import cache
from typing import Literal, Self

import numpy as np

from vecraga.learning.raga_references import (
    UNKNOWN_PRIOR,
    RagaModel,
    References,
    by_recording,
    library_references,
    model_references,
    shipped_model,
)
from vecraga.networks.nearest import nearest
from vecraga.raga.catalogue import Raga, ragas
from vecraga.raga.names import OWN_PREFIX, display_name

SURE = 0.7
"""The probability from which a raga is named."""
_UNKNOWN_FROM = 2 * UNKNOWN_PRIOR
_ENOUGH_MELODY_S = 10
_SHORTLIST = 128
_MOST_OF_SAME_SCALE = 4


@dataclass(frozen=True)
class RagaCandidate:
    key: str
    name: str
    tradition: str | None
    probability: float
    basis: Literal["recordings", "scale"]
    same_scale: tuple[str, ...]
    """Other ragas with the same svaras up and down, which only their phrases tell apart."""


@dataclass(frozen=True)
class RagaAnswer:
    name: str | None
    """Two names, as in "Yaman / Kalyani", where only the tradition is in doubt. `key` is the likelier's."""
    key: str | None
    verdict: str
    """From a namer: "named", "not sure", or "unknown" for none that it knows."""
    candidates: list[RagaCandidate]
    unknown_probability: float = 0.0


@dataclass(frozen=True, eq=False)
class RagaNamer:
    references: References

    @classmethod
    def fit(
        cls,
        vectors: np.ndarray,
        keys: Sequence[str],
        recordings: Sequence[str],
        *,
        shipped: bool | RagaModel = True,
    ) -> Self:
        """From labelled windows [n, D], and the shipped model or another. With neither, D may be anything."""
        labelled = by_recording(vectors, keys, recordings)
        if not shipped:
            return cls(library_references(labelled, vectors.shape[1]))
        return cls(model_references(shipped_model() if shipped is True else shipped, labelled))

    def name(
        self,
        item_vectors: np.ndarray,
        melody_s: np.ndarray,
        *,
        tradition: str | None = None,
        top: int = 5,
        tonic_probability: np.ndarray | None = None,
    ) -> list[RagaAnswer]:
        """One answer per vector. What the candidates' probabilities leave is doubt, the tonic's included."""
        known = self.references
        allowed = np.arange(len(known.keys))
        if tradition:
            allowed = np.flatnonzero(
                np.char.startswith(known.keys, tradition) | np.char.startswith(known.keys, OWN_PREFIX)
            )
        if not len(allowed) or not len(item_vectors):
            return [RagaAnswer(None, None, "unknown", [], 1.0) for _ in item_vectors]
        certainty = np.asarray(melody_s) / (np.asarray(melody_s) + known.half_certainty_s)
        queries = np.column_stack([item_vectors * certainty[:, None], certainty, np.ones(len(certainty))])
        # Each of a raga's labelled recordings has a row, so the shortlist grows with them.
        keys, owners = np.unique(known.keys[allowed], return_inverse=True)
        length = min(len(allowed), max(_SHORTLIST, top * int(np.bincount(owners).max())))
        scores, found = nearest(queries.astype(np.float32), known.rows[allowed], length)

        log_odds = np.full((len(queries), len(keys) + 1), -np.inf, np.float32)
        for rank in reversed(range(length)):
            log_odds[np.arange(len(queries)), owners[found[:, rank]]] = scores[:, rank]
        log_odds[:, -1] = certainty * known.unknown_score + np.log(UNKNOWN_PRIOR)
        chances = np.exp(log_odds - log_odds.max(axis=1, keepdims=True))
        chances /= chances.sum(axis=1, keepdims=True)
        if tonic_probability is not None:
            chances *= np.asarray(tonic_probability)[:, None]

        names, recorded = keys.tolist(), set(known.keys[known.is_recorded].tolist())
        best = np.argsort(-log_odds[:, :-1], axis=1)[:, : max(top, 5)]
        answers = []
        for row, order, heard_s in zip(chances, best.tolist(), melody_s, strict=True):
            candidates = [_candidate(names[i], float(row[i]), names[i] in recorded) for i in order]
            answers.append(_answer(candidates, float(row[-1]), heard_s, top))
        return answers

    def to_arrays(self) -> dict[str, np.ndarray]:
        return asdict(self.references)

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> Self:
        return cls(References(**arrays))


def _answer(candidates: list[RagaCandidate], unknown: float, melody_s: float, top: int) -> RagaAnswer:
    best, listed = candidates[0], candidates[:top]
    if best.probability >= SURE:
        return RagaAnswer(best.name, best.key, "named", listed, unknown)
    counterpart = _catalogue()[best.key].counterpart if best.key in _catalogue() else None
    for other in candidates:
        if other.key == counterpart and best.probability + other.probability >= SURE:
            return RagaAnswer(
                " / ".join(dict.fromkeys([best.name, other.name])), best.key, "named", listed, unknown
            )
    is_unknown = melody_s >= _ENOUGH_MELODY_S and unknown > max(_UNKNOWN_FROM, best.probability)
    return RagaAnswer(None, None, "unknown" if is_unknown else "not sure", listed, unknown)


def _candidate(key: str, probability: float, is_recorded: bool) -> RagaCandidate:
    tradition = _catalogue()[key].tradition if key in _catalogue() else None
    name = display_name(key) if tradition or key.startswith(OWN_PREFIX) else key
    return RagaCandidate(
        key, name, tradition, probability, "recordings" if is_recorded else "scale", _same_scale(key)
    )


@cache
def _catalogue() -> dict[str, Raga]:
    return {raga.key: raga for raga in ragas()}


@cache
def _same_scale(key: str) -> tuple[str, ...]:
    if (raga := _catalogue().get(key)) is None:
        return ()
    others = [_catalogue()[raga.counterpart]] if raga.counterpart else []
    others += sorted(_by_svaras()[_svaras_up_and_down(raga)], key=lambda other: -other.prior)
    return tuple(dict.fromkeys(other.name for other in others if other.name != raga.name))[
        :_MOST_OF_SAME_SCALE
    ]


@cache
def _by_svaras() -> dict[tuple[frozenset[int], ...], list[Raga]]:
    found = defaultdict(list)
    for raga in ragas():
        found[_svaras_up_and_down(raga)].append(raga)
    return found


def _svaras_up_and_down(raga: Raga) -> tuple[frozenset[int], ...]:
    return tuple(frozenset(pitch % 12 for pitch in (0, *path)) for path in (raga.ascent, raga.descent))
