"""The contour network. Import this only in a worker process."""

from collections.abc import Mapping
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from vecraga.networks.in_torch import load_state
from vecraga.raga.extractor import MANNER_DIM, SCALE_DIM, VARIANCE_FLOOR
from vecraga.raga.moves import MOVES
from vecraga.raga.scale_vectors import SCALE_FEATURES

HIDDEN = 384


class ContourNetwork(nn.Module):
    """One perceptron hears a melody's moves, and another reads written scales."""

    def __init__(self, *, dropout: float = 0.0) -> None:
        super().__init__()
        self.standardise = nn.BatchNorm1d(MOVES, eps=VARIANCE_FLOOR, affine=False)
        self.dropout = nn.Dropout(dropout)
        self.melodies = _perceptron(MOVES, HIDDEN, HIDDEN, SCALE_DIM + MANNER_DIM + 1)
        self.scales = _perceptron(SCALE_FEATURES, 256, SCALE_DIM)

    def forward(self, moves: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Unit vectors of the scale and of the manner, and the log odds that the tonic is right."""
        scale, manner, fit = self.melodies(self.dropout(self.standardise(moves))).split(
            [SCALE_DIM, MANNER_DIM, 1], dim=1
        )
        return functional.normalize(scale), functional.normalize(manner), fit[:, 0]


def from_arrays(arrays: Mapping[str, np.ndarray]) -> ContourNetwork:
    """Ready for tuning, where dropout keeps it from learning a few recordings by heart."""
    return load_state(ContourNetwork(dropout=0.3), arrays)


def to_arrays(network: ContourNetwork) -> dict[str, np.ndarray]:
    tensors = network.state_dict().items()
    return {
        name: (tensor.half() if tensor.ndim > 1 else tensor).cpu().numpy().copy() for name, tensor in tensors
    }


def build_melodies() -> tuple[nn.Module, tuple[Tensor]]:
    return ContourNetwork(), (torch.ones(2, MOVES),)


def build_scales() -> tuple[nn.Module, tuple[Tensor]]:
    return ContourNetwork().scales, (torch.ones(2, SCALE_FEATURES),)


def _perceptron(*widths: int) -> nn.Sequential:
    layers = [layer for ends in pairwise(widths) for layer in (nn.Linear(*ends), nn.ReLU())]
    return nn.Sequential(*layers[:-1])
