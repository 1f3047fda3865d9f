"""The cohort: a sample of a library's recordings, labelled or not, which shows what its voices are like.

It gives the space in which voices are compared, and the neighbours against which a likeness is judged.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from vecraga.learning.classifier import PassageBatch
from vecraga.learning.neighbours import averaged_with, nearest
from vecraga.numerics import means_by, stable_product, unit, whitening

_SAME_VOICE_POWER = 4
"""Cosines are raised to this, to count how many recordings have much the same voice."""
_VOICES_TO_TRUST = 2
"""With one more voice than this, half of their mean is removed."""
_WHITENING_SHRINKAGE = 1.0
"""Added to the covariance within voices, in units of its mean eigenvalue."""
_UNLABELLED_WEIGHT = 0.55
"""Of the cohort's residuals, beside those of labelled singers."""
_SINGERS_TO_TRUST = 8
_PASSAGES_FOR_PAIRS = (15, 50)
"""Among fewer, neighbours are often two singers, and whitening would remove just what tells them apart."""
_NEIGHBOURS = 5
_STRESS, _PASSAGES_FOR_STRESS = 80, 80
"""The weight of the mean squared cosine to the cohort. A cohort of fewer passages gets less."""


@dataclass(frozen=True, eq=False)
class Cohort:
    vectors: np.ndarray
    """Unit [passages, D]."""
    performances: np.ndarray
    centre: np.ndarray
    """What the voices share, such as an era or a language."""
    voices: np.ndarray
    """Roughly how many different voices there are."""
    within_songs: np.ndarray
    """[n, D]: examples of what varies within one recording of a voice."""
    between_songs: np.ndarray
    """[n, D]: the differences between recordings that are probably of one voice."""

    @classmethod
    def of(cls, passages: PassageBatch) -> Self:
        vectors, windows = passages.vectors, passages.windows.astype(np.float32)
        # One singer may fill most of a library, and is then no more typical than the others.
        weights = 1 / (np.maximum(vectors @ vectors.T, 0) ** _SAME_VOICE_POWER).sum(axis=1)
        voices = weights.sum()
        centre = weights @ vectors / voices * (voices - 1) / (voices - 1 + _VOICES_TO_TRUST)
        within = [
            _within_voices(own)
            for own in np.split(windows, passages.window_counts.cumsum()[:-1])
            if len(own) > 1
        ]
        first, second = _mutual_neighbours(unit(vectors - centre), passages.performances)
        trust = np.interp(len(vectors), _PASSAGES_FOR_PAIRS, (0, 1))
        residuals = np.vstack([vectors[:0], *within]), float(trust) * (vectors[first] - vectors[second])
        return cls(vectors, passages.performances, centre, np.array(voices), *residuals)


class Placed(NamedTuple):
    """Voices in a `VoiceSpace`."""

    vectors: np.ndarray
    neighbourhoods: np.ndarray
    """Each averaged with its nearest in the cohort, which weakens what is particular to one recording."""
    crowding: np.ndarray
    """The mean cosine to those. In a crowd of like voices, a likeness means less."""


@dataclass(frozen=True, eq=False)
class VoiceSpace:
    """Centred, and whitened by what varies within a voice."""

    centre: np.ndarray
    whitening: np.ndarray
    cohort: np.ndarray
    cohort_performances: np.ndarray
    cohort_crowding: np.ndarray
    voices: np.ndarray

    @classmethod
    def fit(cls, cohort: Cohort, windows: np.ndarray, singers: np.ndarray, songs: int) -> Self:
        """Also from labelled `windows` [n, D] of so many `songs`, with their `singers` numbered from 0."""
        centre, residuals, guessed = cohort.centre, [_UNLABELLED_WEIGHT * cohort.within_songs], 1.0
        if len(windows):
            means = means_by(windows, singers)
            trust = (len(means) - 1) / (len(means) - 1 + _SINGERS_TO_TRUST)
            centre = centre + trust * (means.mean(axis=0) - centre)
            residuals.append(windows - means[singers])
            # Labels on several songs of a singer show for sure what the cohort's pairs can only guess.
            guessed = min(1, len(means) / songs)
        residuals.append(_UNLABELLED_WEIGHT * guessed * cohort.between_songs)
        matrix = whitening(*residuals, shrinkage=_WHITENING_SHRINKAGE, freedom=sum(map(len, residuals)) / 2)
        vectors, performances = unit((cohort.vectors - centre) @ matrix), cohort.performances
        crowding = _nearest_others(vectors, performances, vectors, performances, _NEIGHBOURS)[0].mean(axis=1)
        return cls(centre, matrix, vectors, performances, crowding, cohort.voices)

    def project(self, vectors: np.ndarray) -> np.ndarray:
        """Voice embeddings [n, D] as unit vectors in this space."""
        return unit(stable_product(vectors - self.centre, self.whitening))

    def differences_stressed(self, projected: np.ndarray, performance: int) -> np.ndarray:
        """With their cosines to the cohort's other recordings appended, which show the ways in which voices differ.

        Within one recording, the rest is mostly the words and the notes.
        """
        others = self.cohort[self.cohort_performances != performance]
        others = others - others.sum(axis=0) / max(len(others), 1)
        weight = math.sqrt(_STRESS / max(len(others), _PASSAGES_FOR_STRESS))
        return unit(np.hstack([projected, weight * projected @ others.T]))

    def place(self, projected: np.ndarray, performances: np.ndarray) -> Placed:
        cosines, rows = _nearest_others(
            projected, performances, self.cohort, self.cohort_performances, _NEIGHBOURS
        )
        averaged = averaged_with(projected, self.cohort, cosines, rows, self.cohort_crowding.clip(0.1))
        return Placed(projected, averaged, cosines.mean(axis=1))


def _within_voices(windows: np.ndarray) -> np.ndarray:
    """How each window differs from the third of its recording that is most like it. The rest may be another singer."""
    count = math.ceil((len(windows) - 1) / 3)
    alike = np.argsort(-windows @ windows.T, axis=1)[:, 1 : count + 1]
    return (windows - windows[alike].mean(axis=1)) * (count / (count + 1)) ** 0.5


def _nearest_others(
    queries: np.ndarray, own: np.ndarray, vectors: np.ndarray, performances: np.ndarray, count: int
) -> tuple[np.ndarray, np.ndarray]:
    """Cosines and rows [queries, count] of the nearest from other performances. The cosine is 0 for none."""
    cosines, rows = nearest(queries, vectors, count + 1)
    cosines = np.where((rows >= 0) & (performances[rows] != own[:, None]), np.maximum(cosines, 0), 0)
    order = np.argsort(-cosines, axis=1, kind="stable")[:, :count]
    return np.take_along_axis(cosines, order, axis=1), np.take_along_axis(rows, order, axis=1)


def _mutual_neighbours(vectors: np.ndarray, performances: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Pairs in which each is among the other's two nearest. Most are of one singer."""
    cosines, rows = _nearest_others(vectors, performances, vectors, performances, 2)
    own = np.arange(len(vectors))[:, None]
    is_pair = (cosines > 0.3) & (rows[rows] == own[..., None]).any(axis=2) & (own < rows)
    return np.nonzero(is_pair)[0], rows[is_pair]
