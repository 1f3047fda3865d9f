"""The svara model: which svara is being sung, through gamakas and meend, from a contour and its tonic."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from typing import NamedTuple, Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from vecraga.numerics import runs, softmax
from vecraga.raga.contour import HOP_S, hz_to_cents
from vecraga.runtime.networks import Architecture, Network
from vecraga.runtime.weights import Weights, load_weights, weights_digest, with_prefix

STEP_FRAMES = 2
STEP_S = STEP_FRAMES * HOP_S
CHUNK_FRAMES = 600
POOLED = 281
_STEPS_ARCHITECTURE = Architecture("svaras", "vecraga.raga.nets.svaras:build")
_SUMMARY_ARCHITECTURE = Architecture("svara-summary", "vecraga.raga.nets.svaras:build_summary")
_MARGIN_FRAMES = 40
"""Each end of a chunk is only context."""
_BATCH_CHUNKS = 4
_HELD_STEPS, _HELD_CENTS, _HELD_GAIN = 6, 25, 4.0
"""A pitch that stays so long, so near one semitone, gains this in log probability."""


@dataclass(frozen=True, eq=False)
class SvaraSteps:
    """The model's outputs for a contour. The first two have one row every `STEP_S`."""

    cents: np.ndarray
    """Above Sa, and NaN where there is no pitch."""
    chances: np.ndarray
    """[steps, 12]: the probability that each semitone is the svara being sung."""
    in_raga: np.ndarray
    """[12]: the log odds that each semitone is in the raga."""
    votes: np.ndarray
    """[LEARNED_TRAITS]: a raga's log likelihood is the inner product with its traits."""

    @property
    def voiced(self) -> np.ndarray:
        return np.isfinite(self.cents)

    def note_scores(self) -> np.ndarray:
        """Log `chances`, raised for plainly held notes, which the network may take for the next note's gamaka."""
        scores, nearest = np.log(self.chances + 1e-4), np.rint(self.cents / 100)
        held = np.where(np.abs(self.cents - 100 * nearest) <= _HELD_CENTS, nearest % 12, -1).astype(int)
        for run in runs(held):
            if held[run.start] >= 0 and len(run) >= _HELD_STEPS:
                scores[run.start : run.stop, held[run.start]] += _HELD_GAIN
        return scores


class SvaraModel(NamedTuple):
    steps: Network
    summary: Network

    @classmethod
    def of(cls, version: str, load: Callable[[], Weights]) -> Self:
        return cls(
            Network(_STEPS_ARCHITECTURE, version, lambda: with_prefix("steps.", load()), int8=True),
            Network(_SUMMARY_ARCHITECTURE, version, lambda: with_prefix("summary.", load())),
        )


@cache
def shipped_svara_model() -> SvaraModel:
    return SvaraModel.of(f"svaras-{weights_digest('svaras')}", partial(load_weights, "svaras"))


def svara_steps(cents: np.ndarray, tonic_hz: float, *, model: SvaraModel | None = None) -> SvaraSteps:
    """Run the shipped model, or another, over a contour."""
    model = model or shipped_svara_model()
    relative = np.where(cents > 0, cents - hz_to_cents(tonic_hz), np.nan).astype(np.float32)
    count, hop = -(-len(cents) // STEP_FRAMES), CHUNK_FRAMES - 2 * _MARGIN_FRAMES
    padded = np.pad(relative, (_MARGIN_FRAMES, CHUNK_FRAMES), constant_values=np.nan)
    chunks = sliding_window_view(padded, CHUNK_FRAMES)[: max(1, len(cents)) : hop]
    outputs = [
        model.steps.run(np.nan_to_num(batch), np.isfinite(batch).astype(np.float32))
        for batch in np.split(chunks, range(_BATCH_CHUNKS, len(chunks), _BATCH_CHUNKS))
    ]
    svaras, sums = map(np.concatenate, zip(*outputs, strict=True))
    in_raga, votes = model.summary.run(sums.sum(axis=0, keepdims=True))
    margin = _MARGIN_FRAMES // STEP_FRAMES
    frames = padded[_MARGIN_FRAMES:][: count * STEP_FRAMES].reshape(count, STEP_FRAMES)
    return SvaraSteps(
        np.fmax.reduce(frames, axis=1),
        softmax(svaras[:, margin:-margin].reshape(-1, 12)[:count]),
        in_raga[0],
        votes[0],
    )
