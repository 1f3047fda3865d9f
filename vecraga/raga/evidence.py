"""Evidence: what the svara model heard in an item, as one short vector that a library stores."""

from typing import NamedTuple, Self

import numpy as np

from vecraga.audio.spans import Span
from vecraga.raga.contour import cut
from vecraga.raga.svara_model import SvaraModel, SvaraSteps, svara_steps
from vecraga.raga.svaras import svara_shares
from vecraga.raga.traits import TRAITS
from vecraga.runtime.weights import weights_digest

VERSION = f"svaras-2-{weights_digest('svaras')}"
_WIDTHS = (12, 12, 12, 12, TRAITS)
DIM = sum(_WIDTHS)
_SECOND_SA_SHARES = (0.004, 0.02)
"""Of the melody: less than the first may be a slip or a gamaka, and the second is beyond doubt."""
_SECOND_SA_VOTE = -6


class Evidence(NamedTuple):
    """The parts of evidence vectors [..., DIM]. The first four have a column for each semitone above Sa."""

    sung: np.ndarray
    """Its share of the melody."""
    surely_sung: np.ndarray
    """The same, counting only where the model is sure."""
    rested_on: np.ndarray
    """The share of the pitch itself, without the model."""
    in_raga_log_odds: np.ndarray
    votes: np.ndarray
    """On each of a raga's traits."""

    @classmethod
    def of(cls, vectors: np.ndarray) -> Self:
        return cls(*np.split(vectors.astype(np.float32), np.cumsum(_WIDTHS)[:-1], axis=-1))

    @property
    def in_raga(self) -> np.ndarray:
        """The probability that each semitone is in the raga."""
        return (1 + np.tanh(self.in_raga_log_odds / 2)) / 2


def gather_evidence(
    cents: np.ndarray, tonic_hz: float, span: Span, *, model: SvaraModel | None = None
) -> np.ndarray:
    """float32 [DIM], by the shipped model or another. Zeros, as without melody, are no evidence."""
    part = cut(cents, span)
    steps = svara_steps(part, tonic_hz, model=model)
    if not (voiced := steps.voiced).any():
        return np.zeros(DIM, np.float32)
    chances, shares = steps.chances[voiced], svara_shares(part, tonic_hz)
    votes = np.append(steps.votes, _range_vote(steps))
    evidence = Evidence(chances.mean(axis=0), (chances**4).mean(axis=0), shares, steps.in_raga, votes)
    return np.concatenate(evidence, dtype=np.float32)


def _range_vote(steps: SvaraSteps) -> float:
    """Against the ragas that stay below the upper Sa, if Sa is sung in two octaves. The tonic's may be either."""
    octaves = np.rint(steps.cents[steps.voiced] / 1200).astype(int)
    surely_sa = np.bincount(octaves - octaves.min(), steps.chances[steps.voiced, 0] ** 4, minlength=2)
    return float(np.interp(np.sort(surely_sa)[-2] / len(octaves), _SECOND_SA_SHARES, (0, _SECOND_SA_VOTE)))
