"""The pitch network. Import this only in a worker process: it needs torch.

Each semitone is scored from the spectrum at its own harmonics, with weights that all semitones share, so
what is learnt at one pitch holds at every other. A small branch that sees all pitches at once, over two
seconds, decides between rival sources.
"""

import math

import torch
from torch import Tensor, nn

from vecraga.audio.spans import SAMPLE_RATE
from vecraga.raga.contour import BASE_HZ
from vecraga.raga.pitch import BAND, CHUNK_FRAMES, LOWEST_CENTS, SEMITONES, STEPS, WINDOWS

_SPECTRUM_FROM_CENTS = 700
SPECTRUM_STEPS = 258
# Fractions tell a pitch from its own octave and twelfth.
_LONG_HARMONICS = (1 / 3, 1 / 2, 2 / 3, 1, 4 / 3, 3 / 2, 2, 5 / 2, 3, 7 / 2, 4, 5, 6, 7, 8, 9, 10)
_SHORT_HARMONICS = (1, 3 / 2, 2, 3, 4, 5, 6, 8)
_WIDE, _NARROW, _CONTEXT = 32, 16, 64  # channels


class PitchNetwork(nn.Module):
    rows: Tensor
    intervals: Tensor
    cents: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.long, self.short = (_LogFrequency(len(window)) for window in WINDOWS)
        long_rows = _harmonic_rows(_LONG_HARMONICS, 0, extra=(-4, -2, 2, 4))
        level_row = torch.full((1, SEMITONES), 2 * SPECTRUM_STEPS)
        rows = torch.cat([long_rows, _harmonic_rows(_SHORT_HARMONICS, SPECTRUM_STEPS), level_row])
        self.register_buffer("rows", rows.flatten(), persistent=False)
        semitone = torch.arange(SEMITONES)
        self.register_buffer("intervals", semitone - semitone[:, None] + SEMITONES - 1, persistent=False)
        self.register_buffer("cents", step_cents(), persistent=False)

        self.harmonics = nn.Linear(len(rows), _WIDE, bias=False)
        self.backing = nn.Sequential(nn.Conv2d(2 * len(rows), 64, 1), nn.ReLU(), nn.Conv2d(64, _WIDE, 1))
        self.register = nn.Parameter(torch.zeros(_WIDE, SEMITONES, 1))
        self.early = nn.Sequential(
            nn.BatchNorm2d(_WIDE),
            nn.ReLU(),
            _Local(_WIDE, 1),
            nn.Conv2d(_WIDE, _NARROW, 1),
            nn.BatchNorm2d(_NARROW),
            nn.ReLU(),
        )
        self.rivalry = nn.Parameter(0.02 * torch.randn(_NARROW // 2 - 2, 2 * SEMITONES - 1))
        self.context = _OverTime(2 * SEMITONES + SPECTRUM_STEPS // STEPS + 1, _CONTEXT, (1, 4, 12, 32))
        self.advice = nn.Conv2d(_CONTEXT, 2 * SEMITONES, 1)
        self.merge = nn.Conv2d(_NARROW // 2, _NARROW, 1)
        self.late = nn.Sequential(*(_Local(_NARROW, step) for step in (2, 4, 1)))
        self.steps = nn.Conv2d(_NARROW, STEPS, 1)
        self.trust = nn.Sequential(_OverTime(_CONTEXT + _NARROW + 2, 32, (1, 3)), nn.Conv2d(32, 1, 1))

    def features(self, long: Tensor, short: Tensor) -> Tensor:
        """Features [batch, features, frames] from spectra [batch, frames, bins] of sound at about unit level.

        The rows are both spectra relative to the frame's level, then the level, then zeros.
        """
        level = (long.square().mean(dim=2, keepdim=True) + 0.01).sqrt()
        both = torch.cat([self.long(long), self.short(short)], dim=2) * (12 / level)
        return torch.cat([0.5 * torch.log(1 + both), torch.log(level) + 1, 0 * level], dim=2).transpose(1, 2)

    def _at_harmonics(self, features: Tensor) -> Tensor:
        return features.index_select(1, self.rows).reshape(features.shape[0], self.harmonics.in_features, -1)

    def score(self, features: Tensor) -> tuple[Tensor, Tensor]:
        """Logits of the pitch [batch, classes, frames], and of its being the lead's [batch, frames]."""
        batch, frames = features.shape[0], features.shape[2]
        # What sounds all through the chunk, on average and at its quietest, is probably a drone.
        usual = features.mean(dim=2, keepdim=True)
        floor = -0.25 * torch.log(torch.exp(-4 * features).mean(dim=2, keepdim=True))
        backing = torch.cat([self._at_harmonics(usual), self._at_harmonics(floor)], dim=1)[..., None]
        x = (self.harmonics.weight[None] @ self._at_harmonics(features)).reshape(batch, -1, SEMITONES, frames)
        x = x + (self.backing(backing) + self.register)
        # Channels last is faster to train; ONNX has no such layout.
        x = self.early(x.contiguous(memory_format=torch.channels_last) if self.training else x)

        # Rivals are the other pitches of the same frame, weighed by their interval from this one.
        outline = features[:, SPECTRUM_STEPS : 2 * SPECTRUM_STEPS + 1 : STEPS]
        context = self.context(torch.cat([x[:, -2:].flatten(1, 2), outline], dim=1))
        rivals = self.rivalry[:, self.intervals] @ x[:, : len(self.rivalry)]
        advice = self.advice(context).reshape(batch, 2, SEMITONES, frames)
        x = self.late(torch.relu(x + self.merge(torch.cat([rivals, advice], dim=1))))
        logits = self.steps(x).transpose(1, 2).flatten(1, 2)

        # Whether to trust the winner is judged from its own features and from its lead over the rest.
        shares = logits.detach().softmax(dim=1).reshape(batch, SEMITONES, STEPS, frames).sum(dim=2)
        chosen = x.gather(2, shares.argmax(dim=1)[:, None, None].expand(-1, x.shape[1], 1, -1))[:, :, 0]
        sharpness = [shares.amax(dim=1, keepdim=True), shares.square().sum(dim=1, keepdim=True)]
        trust = self.trust(torch.cat([context[:, :, 0], chosen, *sharpness], dim=1))
        return logits, trust[:, 0, 0]

    def to_cents(self, logits: Tensor) -> Tensor:
        """The mean pitch [batch, frames] of the classes around the best."""
        near = logits.argmax(dim=1, keepdim=True).clamp(2, len(self.cents) - 3)
        near = near + torch.arange(-2, 3, device=logits.device)[:, None]
        return (logits.gather(1, near).softmax(dim=1) * self.cents[near]).sum(dim=1)

    def forward(self, long: Tensor, short: Tensor) -> tuple[Tensor, Tensor]:
        """Cents, and the probability that they are the lead's pitch, each [batch, frames]."""
        logits, trust = self.score(self.features(long, short))
        return self.to_cents(logits), trust.sigmoid()


def build() -> tuple[nn.Module, tuple[Tensor, ...]]:
    return PitchNetwork(), tuple(torch.ones(1, CHUNK_FRAMES, int(BAND * len(window))) for window in WINDOWS)


def step_cents() -> Tensor:
    """The pitch of each of the SEMITONES * STEPS classes."""
    return LOWEST_CENTS + (torch.arange(SEMITONES * STEPS) - STEPS // 2) * (100 / STEPS)


class _LogFrequency(nn.Module):
    """Triangular filters, a step apart. Nearly all weights are zero, so they are applied in bands."""

    def __init__(self, window_size: int) -> None:
        super().__init__()
        bin_hz = SAMPLE_RATE / window_size
        cents = _SPECTRUM_FROM_CENTS + torch.arange(SPECTRUM_STEPS)[:, None] * (100 / STEPS)
        hz = BASE_HZ * 2 ** (cents / 1200)
        width_hz = (hz * (2 ** (1 / 12 / STEPS) - 1)).clamp_min(bin_hz)
        filters = (1 - (torch.arange(int(BAND * window_size)) * bin_hz - hz).abs() / width_hz).clamp_min(0)
        filters *= (hz / 500) ** 0.3 / filters.sum(dim=1, keepdim=True).sqrt()
        self.bins = []
        for number, band in enumerate(filters.tensor_split([130, 190, 230])):
            used = band.sum(dim=0).nonzero()
            self.bins.append(slice(int(used[0]), int(used[-1]) + 1))
            self.register_buffer(f"band{number}", band[:, self.bins[-1]].T.contiguous(), persistent=False)

    def forward(self, spectrum: Tensor) -> Tensor:
        bands = zip(self.bins, self.buffers(), strict=True)
        return torch.cat([spectrum[:, :, bins] @ band for bins, band in bands], dim=2)


def _harmonic_rows(harmonics: tuple[float, ...], first_row: int, extra: tuple[int, ...] = ()) -> Tensor:
    """Rows [taps, SEMITONES] of the features. Taps beyond the spectrum read a last row of zeros."""
    offsets = [round(12 * STEPS * math.log2(h)) + step for h in harmonics for step in (-1, 0, 1)]
    lowest = (LOWEST_CENTS - _SPECTRUM_FROM_CENTS) * STEPS // 100
    rows = lowest + torch.tensor([*offsets, *extra])[:, None] + STEPS * torch.arange(SEMITONES)
    return torch.where((rows >= 0) & (rows < SPECTRUM_STEPS), rows + first_row, 2 * SPECTRUM_STEPS + 1)


class _Local(nn.Module):
    """A residual separable convolution over pitch and time."""

    def __init__(self, channels: int, time_step: int) -> None:
        super().__init__()
        self.spread = nn.Conv2d(
            channels,
            channels,
            3,
            padding=(1, time_step),
            dilation=(1, time_step),
            groups=channels,
            bias=False,
        )
        self.mix = nn.Conv2d(channels, channels, 1, bias=False)
        self.norm = nn.BatchNorm2d(channels)

    def forward(self, x: Tensor) -> Tensor:
        return torch.relu(x + self.norm(self.mix(self.spread(x))))


class _OverTime(nn.Module):
    """Dilated residual convolutions over [batch, features, frames]."""

    def __init__(self, features: int, channels: int, time_steps: tuple[int, ...]) -> None:
        super().__init__()
        self.entry = nn.Sequential(nn.Conv2d(features, channels, 1), nn.BatchNorm2d(channels), nn.ReLU())
        self.layers = nn.ModuleList(
            nn.Sequential(
                nn.Conv2d(channels, channels, (1, 3), padding=(0, step), dilation=(1, step)),
                nn.BatchNorm2d(channels),
            )
            for step in time_steps
        )

    def forward(self, x: Tensor) -> Tensor:
        x = self.entry(x[:, :, None])
        for layer in self.layers:
            x = torch.relu(x + layer(x))
        return x
