"""The svara network: dilated convolutions over the contour. Import this only in a worker process."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from vecraga.raga.svara_model import CHUNK_FRAMES, POOLED, STEP_FRAMES
from vecraga.raga.traits import LEARNED_TRAITS

WIDTH = 128
PITCH_BINS = 36
_LOCAL_DILATIONS, _WIDE_DILATIONS = (1, 2, 4, 8), (1, 3, 9, 2)
_FRAME_FEATURES = PITCH_BINS + 5
_SUMMARY_WIDTH = 384
_FULLY_HEARD_STEPS = 1200


class _Convolution(nn.Module):
    """Three taps over [chunks, steps, channels], as one matrix product."""

    def __init__(self, channels: int, dilation: int) -> None:
        super().__init__()
        self.dilation = dilation
        self.linear = nn.Linear(3 * channels, WIDTH)

    def forward(self, steps: Tensor) -> Tensor:
        padded = functional.pad(steps, (0, 0, self.dilation, self.dilation))
        taps = [padded[:, : -2 * self.dilation], steps, padded[:, 2 * self.dilation :]]
        return self.linear(torch.cat(taps, dim=2))


def _block(dilation: int) -> nn.Module:
    return nn.Sequential(nn.LayerNorm(WIDTH), _Convolution(WIDTH, dilation), nn.ReLU())


class SvaraNetwork(nn.Module):
    """Halfway up, each step is given a summary of its chunk: a shaken svara depends on the scale around it."""

    def __init__(self) -> None:
        super().__init__()
        self.first = _Convolution(STEP_FRAMES * _FRAME_FEATURES, 1)
        self.local = nn.ModuleList(map(_block, _LOCAL_DILATIONS))
        self.context = nn.Sequential(
            nn.LayerNorm(WIDTH), nn.Linear(WIDTH, WIDTH), nn.ReLU(), nn.Linear(WIDTH, WIDTH)
        )
        self.wide = nn.ModuleList(map(_block, _WIDE_DILATIONS))
        self.norm = nn.LayerNorm(WIDTH)
        self.svaras = nn.Linear(WIDTH, 12)
        self.pooled = nn.Sequential(nn.Linear(WIDTH, POOLED - 25), nn.ReLU())

    def forward(self, cents: Tensor, voiced: Tensor) -> tuple[Tensor, Tensor]:
        """From cents above Sa and 0 or 1, both [chunks, frames]: the logits of the svara at each step
        [chunks, steps, 12], and sums over each chunk's melody [chunks, POOLED], the last of which counts it.
        """
        features = _frame_features(cents, voiced).unflatten(1, (-1, STEP_FRAMES)).flatten(2)
        weights = voiced.unflatten(1, (-1, STEP_FRAMES)).mean(dim=2)[:, None]
        heard = weights.sum(dim=2, keepdim=True)
        steps = self.first(features)
        for block in self.local:
            steps = steps + block(steps)
        steps = steps + self.context(weights / (heard + 1) @ steps)
        for block in self.wide:
            steps = steps + block(steps)
        steps = self.norm(steps)
        svaras = self.svaras(steps).float()
        chances = svaras.softmax(dim=2)
        sums = [weights @ self.pooled(steps), weights @ torch.cat([chances, chances**4], dim=2), heard]
        return svaras, torch.cat(sums, dim=2)[:, 0].float()


class SummaryNetwork(nn.Module):
    """Judges a passage of any length from the sums of its chunks."""

    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            nn.Linear(POOLED, _SUMMARY_WIDTH),
            nn.GELU(),
            nn.Dropout(0.1),
            nn.Linear(_SUMMARY_WIDTH, _SUMMARY_WIDTH),
            nn.GELU(),
            nn.Linear(_SUMMARY_WIDTH, 12 + LEARNED_TRAITS),
        )

    def forward(self, sums: Tensor) -> tuple[Tensor, Tensor]:
        """The log odds that each semitone is in the raga [passages, 12], and votes on the learned traits."""
        heard = sums[:, -1:]
        means = (sums[:, :-1] / (heard + 1) + 0.003).log() / 2 + 1.2
        outputs = self.layers(torch.cat([means, 2 * (heard / _FULLY_HEARD_STEPS).clamp_max(1).sqrt()], dim=1))
        return outputs[:, :12], outputs[:, 12:]


def build() -> tuple[nn.Module, tuple[Tensor, Tensor]]:
    return SvaraNetwork(), (torch.ones(2, CHUNK_FRAMES), torch.ones(2, CHUNK_FRAMES))


def build_summary() -> tuple[nn.Module, tuple[Tensor]]:
    return SummaryNetwork(), (torch.ones(2, POOLED),)


def _frame_features(cents: Tensor, voiced: Tensor) -> Tensor:
    """The pitch class, spread over its two nearest bins; the slope; and roughly the register."""
    place = (cents / 1200 - (cents / 1200).floor()) * PITCH_BINS
    apart = (place[..., None] - torch.arange(PITCH_BINS, device=cents.device)).abs()
    bins = (1 - torch.minimum(apart, PITCH_BINS - apart)).relu() * (2 * voiced[..., None])
    rise = cents[:, 1:] - cents[:, :-1]
    rise = functional.pad((rise - 1200 * (rise / 1200).round()) * voiced[:, 1:] * voiced[:, :-1], (1, 0))
    slopes = [(rise / 25).tanh(), (rise / 120).tanh(), (rise / 25).tanh().abs()]
    register = (cents / 1200 - 0.4).tanh() * voiced
    return torch.cat([bins, torch.stack([*slopes, register, voiced], dim=2)], dim=2)
