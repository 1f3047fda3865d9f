"""From a contour and its tonic to raga vectors.

A vector has three parts: the scale that the network hears, the manner in which it is sung, and whitened
melody surfaces. The first can be compared with written scales.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, partial
from typing import Self

import numpy as np

from vecraga.audio.windows import Span
from vecraga.networks.runtime import Architecture, Network
from vecraga.networks.shipped import Weights, digest_of, load_weights, under, weights_digest
from vecraga.networks.vectors import unit
from vecraga.raga.contour import cut, hz_to_cents
from vecraga.raga.moves import count_moves
from vecraga.raga.projection import fit_whitening, principal_axes
from vecraga.raga.scale_vectors import Scale, scale_features
from vecraga.raga.surfaces import surfaces

VERSION = f"contour-{weights_digest('raga')}"
WINDOW_S = 30
SCALE_DIM, MANNER_DIM, SURFACE_DIM = 64, 128, 64
DIM = SCALE_DIM + MANNER_DIM + SURFACE_DIM
PART_SHARES = (0.25, 0.35, 0.4)
VARIANCE_FLOOR = 0.3
"""Keeps rare moves from being magnified when the network's input is standardised."""
_BATCH = 64
_MELODIES = Architecture("raga-melodies", "vecraga.raga.contour_network:build_melodies")
_SCALES = Architecture("raga-scales", "vecraga.raga.contour_network:build_scales")


@dataclass(frozen=True, eq=False)
class Extractor:
    melodies: Network
    scales: Network
    surface_mean: np.ndarray
    surface_matrix: np.ndarray

    @classmethod
    def from_arrays(cls, arrays: Weights, version: str | None = None) -> Self:
        version = version or digest_of(arrays)
        return cls(
            Network(_MELODIES, version, partial(dict, arrays)),
            Network(_SCALES, version, partial(under, "scales.", arrays)),
            arrays["surfaces.mean"].astype(np.float32),
            arrays["surfaces.matrix"].astype(np.float32),
        )

    def embed(self, cents: np.ndarray, tonic_hz: float, spans: Sequence[Span]) -> np.ndarray:
        """Unit float32 [spans, DIM]."""
        vectors = np.zeros((len(spans), DIM), np.float32)
        for start in range(0, len(spans), _BATCH):
            batch = (cents, tonic_hz, spans[start : start + _BATCH])
            vectors[start : start + _BATCH] = self.join(window_moves(*batch), surfaces(*batch))
        return vectors

    def join(self, moves: np.ndarray, melody_surfaces: np.ndarray) -> np.ndarray:
        """Raga vectors, from the moves and the surfaces of the same windows."""
        scale, manner, _ = self.melodies.run(moves)
        whitened = (melody_surfaces - self.surface_mean) @ self.surface_matrix
        parts = (scale, manner, whitened)
        return unit(
            np.hstack([unit(part) * share**0.5 for part, share in zip(parts, PART_SHARES, strict=True)])
        )

    def tonic_fit(self, cents: np.ndarray, tonic_hz: float, spans: Sequence[Span]) -> np.ndarray:
        """Per span, the log odds that this is some raga on its own tonic, rather than on another note."""
        return self.melodies.run(window_moves(cents, tonic_hz, spans))[2]

    def embed_scales(self, scales: Sequence[Scale], *, in_concert: bool) -> np.ndarray:
        """Unit float32 [scales, SCALE_DIM], comparable with the first part of a raga vector."""
        return unit(self.scales.run(scale_features(scales, in_concert=in_concert))[0])


def window_moves(cents: np.ndarray, tonic_hz: float, spans: Sequence[Span]) -> np.ndarray:
    """float32 [spans, MOVES]: the network's input."""
    parts = [cut(cents, span) for span in spans]
    padded = np.zeros((len(parts), max(map(len, parts), default=0)), np.float32)
    for row, part in enumerate(parts):
        padded[row, : len(part)] = part
    return count_moves(np.where(padded > 0, padded - float(hz_to_cents(tonic_hz)), np.nan))


@cache
def shipped_extractor() -> Extractor:
    return Extractor.from_arrays(load_weights("raga"), VERSION)


def embed(cents: np.ndarray, tonic_hz: float, spans: Sequence[Span]) -> np.ndarray:
    """Unit float32 [spans, DIM], by the shipped model."""
    return shipped_extractor().embed(cents, tonic_hz, spans)


def pool(window_vectors: np.ndarray, weights: Sequence[float] | np.ndarray) -> np.ndarray:
    """One unit vector [DIM] for windows [n, DIM], weighted by their seconds of melody."""
    return unit(np.asarray(weights, np.float32) @ window_vectors)


def fit_surfaces(melody_surfaces: np.ndarray, ragas: np.ndarray) -> dict[str, np.ndarray]:
    """An extractor's arrays for the third part of its vectors."""
    mean, matrix = fit_whitening(melody_surfaces, ragas, dim=256, shrinkage=2)
    kept = principal_axes((melody_surfaces - mean) @ matrix, SURFACE_DIM)
    return {"surfaces.mean": mean, "surfaces.matrix": (matrix @ kept).astype(np.float16)}
