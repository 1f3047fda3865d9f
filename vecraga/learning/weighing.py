"""Weighing the svaras heard against each raga's written grammar.

A raga is a row of traits: its svaras, its moves, the svaras that it dwells on and its tradition. Evidence
becomes a row of votes on those traits, so their inner product is part of the classifier's search.
"""

from typing import NamedTuple, Self

import numpy as np

from vecraga.numerics import stable_product
from vecraga.raga.embedding import DIM, SCALE_DIM
from vecraga.raga.evidence import Evidence
from vecraga.raga.traits import BOTH_WAYS, ONE_WAY, TRAITS

MISHEARD = 0.2
"""The share of the probability that follows the embedding alone, in case the svaras were misheard."""
_HALF_HEARD_S = 25
"""With this much melody, a svara's absence counts half as much as it can."""


EMBEDDING_PARTS = (slice(SCALE_DIM), slice(SCALE_DIM, DIM), slice(DIM, DIM + 1))
"""A reference's scale, what only recordings show, and its offset. The svaras heard replace mostly the first."""


class Weighing(NamedTuple):
    """The fitted weights."""

    cues: np.ndarray
    """For each of `cues`, what it counts for: see `by_length`."""
    embedding: np.ndarray
    """For each of `EMBEDDING_PARTS`, what it counts for beside the evidence: see `by_length`."""

    @classmethod
    def of(cls, flat: np.ndarray) -> Self:
        return cls(*np.split(flat, [-2 * len(EMBEDDING_PARTS)]))

    def trust(self, melody_s: np.ndarray) -> np.ndarray:
        """[n, parts]: the weight of each part of the embedding."""
        return stable_product(by_length(melody_s), self.embedding.reshape(-1, 2).T)

    def votes(self, evidence: np.ndarray, melody_s: np.ndarray) -> np.ndarray:
        """[n, TRAITS]: a raga's log odds gain the inner product with its traits."""
        cast = np.zeros((len(evidence), TRAITS), np.float32)
        weights = stable_product(by_length(melody_s), self.cues.reshape(-1, 2).T).T
        for (columns, cue), weight in zip(cues(evidence), weights, strict=True):
            cast[:, columns] += weight[:, None] * cue
        return cast

    def queries(self, plain: np.ndarray, evidence: np.ndarray, melody_s: np.ndarray) -> np.ndarray:
        """The classifier's `plain` queries, with each part of the embedding weighted, and then the votes."""
        weighed = np.hstack([plain, self.votes(evidence, melody_s)])
        for part, trust in zip(EMBEDDING_PARTS, self.trust(melody_s).T, strict=True):
            weighed[:, part] *= trust[:, None]
        return weighed


NOT_FITTED = Weighing.of(np.zeros(0))


def by_length(melody_s: np.ndarray) -> np.ndarray:
    """[n, 2]: how far each passage is short, and long. Every weight is fitted for both."""
    long = melody_s / (melody_s + _HALF_HEARD_S)
    return np.column_stack([1 - long, long]).astype(np.float32)


def cues(evidence: np.ndarray) -> list[tuple[slice, np.ndarray]]:
    """For evidence vectors, each cue's columns of the traits, and its values [n, columns]."""
    heard = Evidence.of(evidence)
    of_presence = [
        np.ones_like(heard.sung),
        np.broadcast_to(np.arange(12) == 7, heard.sung.shape),  # the drone sounds Pa
        np.log(heard.sung / 0.02 + 0.15),
        np.log(heard.surely_sung / 0.01 + 0.1),
        np.log(heard.rested_on / 0.02 + 0.3),
        heard.in_raga_log_odds / 2,
    ]
    return [
        *((trait, cue) for trait in (BOTH_WAYS, ONE_WAY) for cue in of_presence),
        (slice(TRAITS), heard.votes),
    ]
