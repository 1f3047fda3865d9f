"""What reading the melody finds out about one item."""

from dataclasses import dataclass

import numpy as np

from vecraga.audio.windows import Span


@dataclass(frozen=True, eq=False)
class ItemMelody:
    """A span with one tonic and one raga. Without melody it has no vector."""

    span: Span
    tonic_hz: float | None
    tonic_probability: float
    runner_up_hz: float | None
    """Another likely tonic, where the first is uncertain."""
    melody_s: float
    vector: np.ndarray | None
    runner_up_vector: np.ndarray | None
