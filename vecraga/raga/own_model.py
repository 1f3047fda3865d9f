"""A raga model that a library trained on its own labels."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Self

import numpy as np

from vecraga.audio.windows import Span
from vecraga.networks.runtime import Architecture, Network
from vecraga.networks.shipped import digest_of
from vecraga.networks.vectors import unit
from vecraga.raga import extractor
from vecraga.raga.chroma import tonic_chroma

CNN_LSTM, CONTOUR = "cnn-lstm", "contour"
CNN_LSTM_DIM = 64


@dataclass(frozen=True)
class OwnModel:
    kind: str
    digest: str
    """Of the weights. It names the model's table, so two models' vectors never meet."""
    fitted_on: tuple[str, ...] = field(compare=False)
    """Recording ids."""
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

    def embed(self, heard: Mapping[str, np.ndarray], tonic_hz: float, spans: Sequence[Span]) -> np.ndarray:
        """Unit float32 [spans, D], from a recording's `cents` and, for the CNN-LSTM, its `chroma`."""
        if self.kind == CONTOUR:
            return self._contour_extractor.embed(heard["cents"], tonic_hz, spans)
        network = self._cnn_lstm()
        states = [network.run(tonic_chroma(heard["chroma"], tonic_hz, span)[None])[0] for span in spans]
        return unit(np.reshape(states, (len(spans), CNN_LSTM_DIM)))

    @cached_property
    def _contour_extractor(self) -> extractor.Extractor:
        return extractor.Extractor.from_arrays(self.weights, self.digest)

    def _cnn_lstm(self) -> Network:
        width = float(self.weights["width"])
        architecture = Architecture(CNN_LSTM, "vecraga.raga.cnn_lstm:build", (width,))
        return Network(architecture, self.digest, partial(dict, self.weights))
