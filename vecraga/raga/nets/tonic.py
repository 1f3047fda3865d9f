"""Two small networks that score every possible Sa: one from the melody, one from the drone.

Transposing the input shifts their output by the same amount. Import this only in a worker process.
"""

import numpy as np
import torch
from torch import Tensor, nn

from vecraga.raga.contour import class_interval, hz_to_cents
from vecraga.raga.tonic import CLASSES, DRONE_CUES, LOWEST_SA_CENTS, MELODY_CUES, WAVES

_HIDDEN_UNITS, _MIDDLE_UNITS = 64, 24


class _Scorer(nn.Module):
    """The last two layers, which both networks apply to each candidate Sa."""

    def __init__(self) -> None:
        super().__init__()
        self.offset, self.middle = _parameter(_HIDDEN_UNITS), _parameter(_HIDDEN_UNITS, _MIDDLE_UNITS)
        self.bias, self.out = _parameter(_MIDDLE_UNITS), _parameter(_MIDDLE_UNITS)

    def score(self, hidden: Tensor) -> Tensor:
        return ((hidden + self.offset).relu() @ self.middle + self.bias).relu() @ self.out


class MelodyNetwork(_Scorer):
    """A circular convolution over pitch classes, computed as a product of Fourier series.

    The same weights serve any number of `classes`, so training uses fewer.
    """

    cosines: Tensor
    sines: Tensor

    def __init__(self, classes: int = CLASSES) -> None:
        super().__init__()
        self.real, self.imaginary = (_parameter(WAVES, MELODY_CUES, _HIDDEN_UNITS) for _ in range(2))
        angles = 2 * torch.pi / classes * torch.outer(torch.arange(classes), torch.arange(WAVES))
        self.register_buffer("cosines", angles.cos(), persistent=False)
        self.register_buffer("sines", angles.sin(), persistent=False)

    def forward(self, real: Tensor, imaginary: Tensor) -> Tensor:
        """The two parts of `melody_cues`, each [batch, WAVES, cues], to logits [batch, classes]."""
        real, imaginary = real.transpose(0, 1), imaginary.transpose(0, 1)
        product_real = (real @ self.real - imaginary @ self.imaginary).transpose(0, 1)
        product_imaginary = (real @ self.imaginary + imaginary @ self.real).transpose(0, 1)
        return self.score(self.cosines @ product_real - self.sines @ product_imaginary)


class DroneNetwork(_Scorer):
    """Only `mains` depends on absolute pitch: it marks the pitches that mains hum can imitate."""

    mains: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.partials, self.doubt = _parameter(DRONE_CUES, _HIDDEN_UNITS), _parameter(4, _HIDDEN_UNITS)
        sa_cents = LOWEST_SA_CENTS + 10 * np.arange(2 * CLASSES)[:, None, None]
        apart = class_interval(sa_cents - hz_to_cents(np.outer([1, 3, 4 / 3, 9 / 4], [50, 60])))
        mains = np.exp(-0.5 * (apart / 14) ** 2).sum(axis=2)
        self.register_buffer("mains", torch.tensor(mains).float(), persistent=False)

    def forward(self, cues: Tensor) -> Tensor:
        """`drone_cues` to logits [batch, 2 * CLASSES], from LOWEST_SA_CENTS up."""
        return self.score(cues @ self.partials + self.mains @ self.doubt)


def build_melody() -> tuple[nn.Module, tuple[Tensor, ...]]:
    return MelodyNetwork(), (torch.ones(2, WAVES, MELODY_CUES), torch.ones(2, WAVES, MELODY_CUES))


def build_drone() -> tuple[nn.Module, tuple[Tensor, ...]]:
    return DroneNetwork(), (torch.ones(2, 2 * CLASSES, DRONE_CUES),)


def _parameter(*shape: int) -> nn.Parameter:
    return nn.Parameter(0.1 * torch.randn(shape))
