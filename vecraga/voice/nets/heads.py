"""The voice network, in torch: our own layers on top of Whisper. Import this only in a worker."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import gelu, layer_norm

from vecraga.voice.nets import whisper
from vecraga.voice.spectrogram import CHUNK_FRAMES, MELS
from vecraga.voice.timeline import CONTENTS, FEATURES, FRAMES_PER_CHUNK

STEPS = CHUNK_FRAMES // 4  # of 40 ms
WIDTH = 160
SUMMARY = 64
INPUTS = whisper.CHANNELS + 4 * MELS
_LEAST_WEIGHT = 0.002
"""Keeps a chunk's statistics usable when a person says that it is sung and the network did not."""


class ChunkOutput(NamedTuple):
    steps: Tensor
    """`[chunks, 125, WIDTH]`"""
    voice_logits: Tensor
    """`[chunks, 125]`: whether anyone sings or speaks."""
    summaries: Tensor
    """`[chunks, 10, SUMMARY]`, one per half second."""


class ChunkNetwork(nn.Module):
    """Mel power `[chunks, 500, 80]` to summaries, and to Whisper's mean while the voice sounds."""

    def __init__(self) -> None:
        super().__init__()
        self.whisper = whisper.WhisperStart()
        self.chunk = ChunkHead()

    def forward(self, power: Tensor) -> tuple[Tensor, Tensor]:
        steps = self.whisper(doubled_in_speed(power))
        output = self.chunk(head_input(log_mel(power), steps))
        return output.summaries, voice_statistics(steps, output.voice_logits)


class EarlierChunkNetwork(ChunkNetwork):
    """For the libraries that it analysed. Whisper hears at the true speed."""

    def forward(self, power: Tensor) -> tuple[Tensor, Tensor]:
        steps = _paired(self.whisper(log_mels := log_mel(power)))
        output = self.chunk(head_input(log_mels, steps))
        return output.summaries, weighted_mean(steps, output.voice_logits.sigmoid() + 0.02)


class ChunkHead(nn.Module):
    """Detects the voice in each 40 ms step of a chunk, and summarises each half second."""

    def __init__(self) -> None:
        super().__init__()
        self.body = nn.Sequential(
            nn.Linear(INPUTS, WIDTH),
            *(Mixer(WIDTH, 3, dilation) for dilation in (1, 2, 4)),
            nn.LayerNorm(WIDTH),
        )
        self.voice = nn.Linear(WIDTH, 1)
        self.summary = nn.Linear(WIDTH, SUMMARY)

    def forward(self, inputs: Tensor) -> ChunkOutput:
        steps = self.body(inputs)
        voice_logits = self.voice(steps)[..., 0]
        summaries = gelu(self.summary(steps))
        summaries = torch.stack([summaries, summaries], dim=2)  # a half second is 12.5 steps
        summaries = summaries.reshape(-1, FRAMES_PER_CHUNK, 2 * STEPS // FRAMES_PER_CHUNK, SUMMARY).mean(2)
        return ChunkOutput(steps, voice_logits, summaries)


class ContextHead(nn.Module):
    """Summaries `[batch, frames, SUMMARY]` to content logits and features, looking 3 s either way."""

    def __init__(self) -> None:
        super().__init__()
        mixers = [Mixer(SUMMARY, 2, dilation) for dilation in (1, 2)]
        self.features = nn.Sequential(*mixers, nn.LayerNorm(SUMMARY), nn.Linear(SUMMARY, FEATURES), nn.Tanh())
        self.content = nn.Linear(FEATURES, len(CONTENTS))

    def forward(self, summaries: Tensor) -> tuple[Tensor, Tensor]:
        features = self.features(summaries)
        return self.content(features), features


class Heads(nn.Module):
    """The trainable layers: everything except Whisper."""

    def __init__(self) -> None:
        super().__init__()
        self.chunk = ChunkHead()
        self.context = ContextHead()


def build_chunk_network() -> tuple[nn.Module, tuple[Tensor]]:
    return ChunkNetwork(), (torch.ones(2, CHUNK_FRAMES, MELS),)


def build_earlier_chunk_network() -> tuple[nn.Module, tuple[Tensor]]:
    return EarlierChunkNetwork(), (torch.ones(2, CHUNK_FRAMES, MELS),)


def build_context_network() -> tuple[nn.Module, tuple[Tensor]]:
    return ContextHead(), (torch.zeros(1, 2 * FRAMES_PER_CHUNK, SUMMARY),)


def log_mel(power: Tensor) -> Tensor:
    """Whisper's input, with each chunk brought to one level (about -23 dBFS) and floored 70 dB below it."""
    # The floor is added before scaling, because the ONNX optimiser drops an addend under 1e-8.
    return (0.05 * (power / power.mean((1, 2), keepdim=True).clamp_min(1e-20) + 1e-7)).log10() / 4 + 1


def doubled_in_speed(power: Tensor) -> Tensor:
    """Log-mel of half as many frames. Singing is slower than speech, so Whisper loses nothing by it."""
    return log_mel(_paired(power))


def _paired(frames: Tensor) -> Tensor:
    return frames.unflatten(1, (-1, 2)).mean(2)


def head_input(log_mels: Tensor, whisper_frames: Tensor) -> Tensor:
    """`[chunks, 125, channels]`: each Whisper layer on one scale, and the spectrogram itself."""
    layers = whisper_frames.reshape(-1, STEPS, whisper.BLOCKS + 1, whisper.WIDTH)
    scaled = layer_norm(layers, [whisper.WIDTH]).flatten(2)
    return torch.cat([scaled, 3 * log_mels.reshape(-1, STEPS, 4 * MELS)], dim=2)


def voice_statistics(steps: Tensor, voice_logits: Tensor) -> Tensor:
    """Whisper's mean where the voice surely sounds. Where it is doubtful, the backing is most of the sound."""
    return weighted_mean(steps, voice_logits.sigmoid() ** 4 + _LEAST_WEIGHT)


def weighted_mean(frames: Tensor, weights: Tensor) -> Tensor:
    """Over time: `[chunks, time, C]` and `[chunks, time]` to `[chunks, C]`."""
    return ((weights / weights.sum(1, keepdim=True))[:, None] @ frames)[:, 0]


class Mixer(nn.Module):
    """Mixes along time, then across channels, as in ConvNeXt."""

    def __init__(self, width: int, reach: int, dilation: int) -> None:
        super().__init__()
        self.time = nn.Conv1d(
            width, width, 2 * reach + 1, padding=reach * dilation, dilation=dilation, groups=width
        )
        self.channels = nn.Sequential(
            nn.LayerNorm(width), nn.Linear(width, 2 * width), nn.GELU(), nn.Linear(2 * width, width)
        )

    def forward(self, steps: Tensor) -> Tensor:
        return steps + self.channels(steps + self.time(steps.transpose(1, 2)).transpose(1, 2))
