"""A library's labelled singers, in a space fitted to tell them apart."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from vecraga.learning.singer_scores import nearest_singers, references_for, sum_by
from vecraga.networks.vectors import unit

_SHRINKAGE = 1.0
"""Added to the within-singer covariance, in units of its mean eigenvalue."""
_WINDOWS_TO_TRUST = 100
"""With this many windows, the library's covariance counts half."""
_SINGERS_TO_TRUST = 2
"""With one more singer than this, half of the library's mean is removed."""


@dataclass(frozen=True, eq=False)
class SingerSpace:
    centre: np.ndarray
    whitening: np.ndarray
    references: np.ndarray
    owners: np.ndarray
    song_counts: np.ndarray
    """Per singer."""
    score: str

    @classmethod
    def fit(cls, vectors: np.ndarray, singers: np.ndarray, songs: np.ndarray, *, score: str) -> Self:
        """From at least one window. `singers` numbers them from 0 with no gap; `songs` is any integer."""
        counts = np.bincount(singers)
        means = (sum_by(vectors, singers, len(counts)) / counts[:, None]).astype(np.float32)
        # What all the singers share (an era, a language) says nothing, but one singer's mean is that singer.
        centre = means.mean(axis=0) * (len(counts) - 1) / (len(counts) - 1 + _SINGERS_TO_TRUST)
        whitening = _whitening(vectors - means[singers], counts[singers])
        references, owners = references_for(score, unit((vectors - centre) @ whitening), singers)
        song_counts = np.bincount(np.unique(np.stack([singers, songs]), axis=1)[0])
        return cls(centre, whitening, references, owners, song_counts, score)

    def place(self, vectors: np.ndarray) -> np.ndarray:
        return unit((vectors - self.centre) @ self.whitening)

    def nearest(self, vectors: np.ndarray, groups: np.ndarray, *, most: int) -> tuple[np.ndarray, np.ndarray]:
        """Scores and singers `[groups, at most most]`, best first, with each group's windows pooled."""
        queries = unit(sum_by(self.place(vectors), groups, groups.max() + 1))
        return nearest_singers(queries, self.references, self.owners, score=self.score, most=most)


def _whitening(residuals: np.ndarray, peers: np.ndarray) -> np.ndarray:
    """Shrinks the directions in which a singer's windows differ. `peers` counts them, per row."""
    # A singer with many windows weighs more, but not in proportion.
    weighted = (residuals / peers[:, None] ** 0.25).astype(np.float32)
    spreads, directions = np.linalg.eigh(weighted.T @ weighted)
    freedom = np.sum(1 - 1 / peers)
    relative = np.maximum(spreads, 0) / max(spreads.mean(), 1e-9) * freedom / (freedom + _WINDOWS_TO_TRUST)
    return (directions / np.sqrt(relative + _SHRINKAGE)).astype(np.float32)
