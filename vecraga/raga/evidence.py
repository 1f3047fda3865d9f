"""Evidence: what the svara model heard in an item, as one short vector that a library stores."""

from typing import NamedTuple, Self

import numpy as np

from vecraga.audio.spans import Span
from vecraga.raga.contour import cut
from vecraga.raga.svara_model import svara_steps
from vecraga.raga.svaras import svara_shares
from vecraga.runtime.networks import Network
from vecraga.runtime.weights import weights_digest

VERSION = f"svaras-1-{weights_digest('svaras')}"
_WIDTHS = (12, 12, 12, 12, 12, 1, 144)
DIM = sum(_WIDTHS)
_LONGEST_MOVE_STEPS = 8


class Evidence(NamedTuple):
    """The parts of evidence vectors [..., DIM]. The first five have a column for each semitone above Sa."""

    sung: np.ndarray
    """Its share of the melody."""
    surely_sung: np.ndarray
    """The same, counting only where the model is sure."""
    rested_on: np.ndarray
    """The share of the pitch itself, without the model."""
    in_raga_log_odds: np.ndarray
    in_raga: np.ndarray
    """The probability that it is in the raga, averaged over 12 s chunks."""
    carnatic_log_odds: np.ndarray
    moves: np.ndarray
    """The share of each move from one svara to another, at 12 * first + second."""

    @classmethod
    def of(cls, vectors: np.ndarray) -> Self:
        return cls(*np.split(vectors.astype(np.float32), np.cumsum(_WIDTHS)[:-1], axis=-1))


def gather_evidence(
    cents: np.ndarray, tonic_hz: float, span: Span, *, network: Network | None = None
) -> np.ndarray:
    """float32 [DIM], by the shipped network or another. Zeros, as without melody, are no evidence."""
    part = cut(cents, span)
    steps = svara_steps(part, tonic_hz, network=network)
    if not (voiced := steps.voiced).any():
        return np.zeros(DIM, np.float32)
    chances, in_raga = steps.chances[voiced], steps.in_raga[voiced]
    svaras = np.where(voiced, steps.chances.argmax(axis=1), -1)
    held = np.flatnonzero((svaras[:-1] == svaras[1:]) & voiced[1:])
    before, after = svaras[held[:-1]], svaras[held[1:]]
    moves = (12 * before + after)[(before != after) & (np.diff(held) <= _LONGEST_MOVE_STEPS)]
    evidence = Evidence(
        chances.mean(axis=0),
        (chances**4).mean(axis=0),
        svara_shares(part, tonic_hz),
        in_raga.mean(axis=0),
        (0.5 + np.tanh(in_raga / 2) / 2).mean(axis=0),
        steps.carnatic[voiced].mean(keepdims=True),
        np.bincount(moves, minlength=144) / max(1, len(moves)),
    )
    return np.concatenate(evidence, dtype=np.float32)
