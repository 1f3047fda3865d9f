"""Raga embeddings of a contour on a given tonic, by the shipped model or one trained on a library.

An embedding has three parts: the scale that the network detects, the manner in which it is sung, and whitened
melody surfaces. The first can be compared with embeddings of written scales.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property, partial
from typing import Self

import numpy as np

from vecraga.audio.spans import Span
from vecraga.numerics import principal_axes, unit, whitened_projection
from vecraga.raga.chroma import tonic_chroma
from vecraga.raga.contour import cut, hz_to_cents
from vecraga.raga.features import Scale, count_moves, scale_features, surfaces
from vecraga.runtime.networks import Architecture, Network
from vecraga.runtime.weights import Weights, digest_of, load_weights, weights_digest, with_prefix

VERSION = f"contour-{weights_digest('raga')}"
WINDOW_S = 30
SCALE_DIM, MANNER_DIM, SURFACE_DIM = 64, 128, 64
DIM = SCALE_DIM + MANNER_DIM + SURFACE_DIM
PART_SHARES = (0.25, 0.35, 0.4)
"""The share of an embedding's squared length that each of its three parts has."""
VARIANCE_FLOOR = 0.3
"""Keeps rare moves from being magnified when the network's input is standardised."""
_BATCH_WINDOWS = 64
_MELODY_ARCHITECTURE = Architecture("raga-melodies", "vecraga.raga.nets.contour:build_melodies")
_SCALE_ARCHITECTURE = Architecture("raga-scales", "vecraga.raga.nets.contour:build_scales")

CNN_LSTM, CONTOUR = "cnn-lstm", "contour"
CNN_LSTM_DIM = 64


@dataclass(frozen=True, eq=False)
class RagaEmbedder:
    """The contour model: networks for melodies and written scales, and the projection of melody surfaces."""

    melodies: Network
    scales: Network
    surface_mean: np.ndarray
    surface_matrix: np.ndarray

    @classmethod
    def from_arrays(cls, arrays: Weights, version: str | None = None) -> Self:
        version = version or digest_of(arrays)
        return cls(
            Network(_MELODY_ARCHITECTURE, version, partial(dict, arrays)),
            Network(_SCALE_ARCHITECTURE, version, partial(with_prefix, "scales.", arrays)),
            arrays["surfaces.mean"].astype(np.float32),
            arrays["surfaces.matrix"].astype(np.float32),
        )

    def embed(self, cents: np.ndarray, tonic_hz: float, spans: Sequence[Span]) -> np.ndarray:
        """Unit float32 [spans, DIM]."""
        vectors = np.zeros((len(spans), DIM), np.float32)
        for start in range(0, len(spans), _BATCH_WINDOWS):
            batch = (cents, tonic_hz, spans[start : start + _BATCH_WINDOWS])
            vectors[start : start + _BATCH_WINDOWS] = self.join(window_moves(*batch), surfaces(*batch))
        return vectors

    def join(self, moves: np.ndarray, melody_surfaces: np.ndarray) -> np.ndarray:
        """Raga vectors, from the moves and the surfaces of the same windows."""
        scale, manner, _ = self.melodies.run(moves)
        whitened = (melody_surfaces - self.surface_mean) @ self.surface_matrix
        parts = zip((scale, manner, whitened), PART_SHARES, strict=True)
        return unit(np.hstack([unit(part) * share**0.5 for part, share in parts]))

    def tonic_fit(self, cents: np.ndarray, tonic_hz: float, spans: Sequence[Span]) -> np.ndarray:
        """Per span, the log odds that `tonic_hz` is the tonic, judged by how much the melody resembles a raga."""
        return self.melodies.run(window_moves(cents, tonic_hz, spans))[2]

    def embed_scales(self, scales: Sequence[Scale], *, in_concert: bool) -> np.ndarray:
        """Unit float32 [scales, SCALE_DIM], comparable with the first part of a raga vector."""
        return unit(self.scales.run(scale_features(scales, in_concert=in_concert))[0])


@dataclass(frozen=True)
class OwnModel:
    """A raga model trained on a library's labels: the adapted contour model, or the CNN-LSTM."""

    kind: str
    """`CONTOUR` or `CNN_LSTM`."""
    digest: str
    """A hash of the weights. It names the model's table, so vectors of two models are never compared."""
    fitted_on: tuple[str, ...] = field(compare=False)
    """The ids of the training recordings."""
    weights: Mapping[str, np.ndarray] = field(compare=False, repr=False)

    @classmethod
    def of(cls, kind: str, weights: Mapping[str, np.ndarray], fitted_on: Sequence[str]) -> Self:
        return cls(kind, digest_of(weights), tuple(fitted_on), weights)

    @property
    def version(self) -> str:
        return f"own-{self.kind}-{self.digest}"

    @property
    def starts_from_shipped(self) -> bool:
        return self.kind == CONTOUR

    @property
    def networks(self) -> tuple[Network, ...]:
        return (self._cnn_lstm(),) if self.kind == CNN_LSTM else ()

    def embed(self, features: Mapping[str, np.ndarray], tonic_hz: float, spans: Sequence[Span]) -> np.ndarray:
        """Unit float32 [spans, D], from a recording's `cents` and, for the CNN-LSTM, its `chroma`."""
        if self.kind == CONTOUR:
            return self._contour_embedder.embed(features["cents"], tonic_hz, spans)
        network = self._cnn_lstm()
        states = [network.run(tonic_chroma(features["chroma"], tonic_hz, span)[None])[0] for span in spans]
        return unit(np.reshape(states, (len(spans), CNN_LSTM_DIM)))

    @cached_property
    def _contour_embedder(self) -> RagaEmbedder:
        return RagaEmbedder.from_arrays(self.weights, self.digest)

    def _cnn_lstm(self) -> Network:
        width = float(self.weights["width"])
        architecture = Architecture(CNN_LSTM, "vecraga.raga.nets.cnn_lstm:build", (width,))
        return Network(architecture, self.digest, partial(dict, self.weights))


@cache
def shipped_embedder() -> RagaEmbedder:
    return RagaEmbedder.from_arrays(load_weights("raga"), VERSION)


def embed(cents: np.ndarray, tonic_hz: float, spans: Sequence[Span]) -> np.ndarray:
    """Unit float32 [spans, DIM], by the shipped model."""
    return shipped_embedder().embed(cents, tonic_hz, spans)


def pool(window_vectors: np.ndarray, weights: Sequence[float] | np.ndarray) -> np.ndarray:
    """One unit vector [DIM] for windows [n, DIM], weighted by their seconds of melody."""
    return unit(np.asarray(weights, np.float32) @ window_vectors)


def window_moves(cents: np.ndarray, tonic_hz: float, spans: Sequence[Span]) -> np.ndarray:
    """float32 [spans, MOVES]: the network's input."""
    parts = [cut(cents, span) for span in spans]
    padded = np.zeros((len(parts), max(map(len, parts), default=0)), np.float32)
    for row, part in enumerate(parts):
        padded[row, : len(part)] = part
    return count_moves(np.where(padded > 0, padded - float(hz_to_cents(tonic_hz)), np.nan))


def fit_surfaces(melody_surfaces: np.ndarray, ragas: np.ndarray) -> dict[str, np.ndarray]:
    """Fit the projection of melody surfaces, given each window's raga. Returns `RagaEmbedder`'s arrays for it."""
    mean, matrix = whitened_projection(melody_surfaces, ragas, dim=256, shrinkage=2)
    kept = principal_axes((melody_surfaces - mean) @ matrix, SURFACE_DIM)
    return {"surfaces.mean": mean, "surfaces.matrix": (matrix @ kept).astype(np.float16)}
