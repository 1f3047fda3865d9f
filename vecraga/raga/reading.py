"""Reading a recording's melody: its items, each with a tonic and raga vectors."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from vecraga.audio.windows import Span, tile
from vecraga.raga import extractor
from vecraga.raga.contour import HOP_S, voiced_s
from vecraga.raga.tonic import tonic_candidates


@dataclass(frozen=True, eq=False)
class Item:
    """A span with one tonic and one raga. Without melody it has no vector and no windows."""

    span: Span
    tonic_hz: float | None
    tonic_probability: float
    runner_up_hz: float | None
    """Another likely tonic, where the first is uncertain."""
    melody_s: float
    vector: np.ndarray | None
    runner_up_vector: np.ndarray | None
    windows: list[Span]
    window_vectors: np.ndarray


def read_melody(
    cents: np.ndarray,
    drone: np.ndarray,
    *,
    tonics: Sequence[tuple[Span, float]] = (),
    tradition: str | None = None,
) -> list[Item]:
    """Items that tile the recording. `tonics` are a person's corrections, in Hz; later ones win."""
    span = Span(0.0, len(cents) * HOP_S)
    windows = [window for window in tile(span, extractor.WINDOW_S) if voiced_s(cents, window) >= 1]
    found = (
        [(tonics[-1][1], 1.0)] if tonics else [(c.hz, c.probability) for c in tonic_candidates(cents, drone)]
    )
    if not windows or not found:
        return [Item(span, None, 0.0, None, 0.0, None, None, [], np.zeros((0, extractor.DIM), np.float32))]
    weights = [voiced_s(cents, window) for window in windows]
    vectors = extractor.embed(cents, found[0][0], windows)
    other_hz = found[1][0] if len(found) > 1 and found[0][1] < 0.8 else None
    other = extractor.pool(extractor.embed(cents, other_hz, windows), weights) if other_hz else None
    pooled = extractor.pool(vectors, weights)
    return [Item(span, *found[0], other_hz, voiced_s(cents, span), pooled, other, windows, vectors)]
