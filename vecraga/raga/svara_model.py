"""The svara model: which svara is being sung, through gamakas and meend, from a contour and its tonic."""

from dataclasses import dataclass
from functools import cache, partial

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from vecraga.numerics import softmax
from vecraga.raga.contour import HOP_S, hz_to_cents
from vecraga.runtime.networks import Architecture, Network
from vecraga.runtime.weights import load_weights, weights_digest

STEP_FRAMES = 2
STEP_S = STEP_FRAMES * HOP_S
CHUNK_FRAMES = 600
ARCHITECTURE = Architecture("svaras", "vecraga.raga.nets.svaras:build")
_MARGIN_FRAMES = 40
"""Each end of a chunk is only context."""
_BATCH_CHUNKS = 4


@dataclass(frozen=True, eq=False)
class SvaraSteps:
    """The network's outputs for a contour, with one row every `STEP_S`."""

    cents: np.ndarray
    """Above Sa, and NaN where there is no pitch."""
    chances: np.ndarray
    """[steps, 12]: the probability that each semitone is the svara being sung."""
    in_raga: np.ndarray
    """[steps, 12]: the log odds that each semitone is in the raga, judged from the 12 s around the step."""
    carnatic: np.ndarray
    """The log odds that those 12 s are Carnatic."""

    @property
    def voiced(self) -> np.ndarray:
        return np.isfinite(self.cents)


@cache
def shipped_network() -> Network:
    return Network(ARCHITECTURE, f"svaras-{weights_digest('svaras')}", partial(load_weights, "svaras"))


def svara_steps(cents: np.ndarray, tonic_hz: float, *, network: Network | None = None) -> SvaraSteps:
    """Run the shipped network, or another, over a contour."""
    network = network or shipped_network()
    relative = np.where(cents > 0, cents - hz_to_cents(tonic_hz), np.nan).astype(np.float32)
    count, hop = -(-len(cents) // STEP_FRAMES), CHUNK_FRAMES - 2 * _MARGIN_FRAMES
    padded = np.pad(relative, (_MARGIN_FRAMES, CHUNK_FRAMES), constant_values=np.nan)
    chunks = sliding_window_view(padded, CHUNK_FRAMES)[: max(1, len(cents)) : hop]
    outputs = [
        network.run(np.nan_to_num(batch), np.isfinite(batch).astype(np.float32))
        for batch in np.split(chunks, range(_BATCH_CHUNKS, len(chunks), _BATCH_CHUNKS))
    ]
    svaras, in_raga, carnatic = map(np.concatenate, zip(*outputs, strict=True))
    margin, chunk_of = _MARGIN_FRAMES // STEP_FRAMES, np.arange(count) * STEP_FRAMES // hop
    frames = padded[_MARGIN_FRAMES:][: count * STEP_FRAMES].reshape(count, STEP_FRAMES)
    return SvaraSteps(
        np.fmax.reduce(frames, axis=1),
        softmax(svaras[:, margin:-margin].reshape(-1, 12)[:count]),
        in_raga[chunk_of],
        carnatic[chunk_of],
    )
