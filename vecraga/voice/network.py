"""The voice network, in torch: our own layers on top of frozen Whisper. Import this only in a worker."""

from typing import NamedTuple

import torch
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn.functional import gelu, layer_norm

from vecraga.voice import whisper
from vecraga.voice.contents import CONTENTS, FEATURES, FRAMES_PER_CHUNK
from vecraga.voice.spectrogram import CHUNK_FRAMES, MELS

STEPS = CHUNK_FRAMES // 4  # of 40 ms
WIDTH = 256
SUMMARY = 96
EMBEDDING = 128
_WHISPER_CHANNELS = (whisper.BLOCKS + 1) * whisper.WIDTH


def log_mel(power: Tensor) -> Tensor:
    """Whisper's input, with each chunk brought to one level (about -23 dBFS) and floored 70 dB below it."""
    return (power / power.mean((1, 2), keepdim=True).clamp_min(1e-20) * 0.05 + 5e-9).log10() / 4 + 1


def head_input(log_mels: Tensor, whisper_frames: Tensor) -> Tensor:
    """`[chunks, 125, channels]`: each Whisper layer on one scale, and the spectrogram itself."""
    layers = whisper_frames.reshape(-1, STEPS, 2, whisper.BLOCKS + 1, whisper.WIDTH).mean(2)
    scaled = layer_norm(layers, [whisper.WIDTH]).flatten(2)
    return torch.cat([scaled, 3 * log_mels.reshape(-1, STEPS, 4 * MELS)], dim=2)


def moments(frames: Tensor, weights: Tensor) -> Tensor:
    """Weighted mean and standard deviation over time: `[chunks, time, C]` to `[chunks, 2 C]`."""
    share = (weights / weights.sum(1, keepdim=True))[:, None]
    mean = (share @ frames)[:, 0]
    variance = (share @ (frames * frames))[:, 0] - mean * mean
    return torch.cat([mean, variance.clamp_min(1e-5).sqrt()], dim=1)


def twice(steps: Tensor) -> Tensor:
    """From steps of 40 ms to Whisper's 20 ms."""
    return torch.stack([steps, steps], dim=2).flatten(1, 2)


class _Mixer(nn.Module):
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


class Heard(NamedTuple):
    steps: Tensor
    """`[chunks, 125, WIDTH]`"""
    voice_logits: Tensor
    """`[chunks, 125]`: whether anyone sings or speaks."""
    summaries: Tensor
    """`[chunks, 10, SUMMARY]`, one per half second."""
    embedding: Tensor
    """`[chunks, EMBEDDING]`: who it is."""


def pooling_weights(voice_logits: Tensor) -> Tensor:
    # The floor keeps a chunk usable when a person says that it is sung and the network did not.
    return voice_logits.sigmoid() + 0.02


class ChunkHead(nn.Module):
    """Follows the voice through one chunk."""

    def __init__(self) -> None:
        super().__init__()
        self.body = nn.Sequential(
            nn.Linear(_WHISPER_CHANNELS + 4 * MELS, WIDTH),
            *(_Mixer(WIDTH, 3, dilation) for dilation in (1, 2, 4, 1)),
            nn.LayerNorm(WIDTH),
        )
        self.voice = nn.Linear(WIDTH, 1)
        self.summary = nn.Linear(WIDTH, SUMMARY)
        self.timbre = nn.Linear(WIDTH, 384)
        self.embedding = nn.Linear(2 * 384, EMBEDDING)

    def forward(self, inputs: Tensor) -> Heard:
        steps = self.body(inputs)
        voice_logits = self.voice(steps)[..., 0]
        summaries = twice(gelu(self.summary(steps)))
        summaries = summaries.reshape(-1, FRAMES_PER_CHUNK, 2 * STEPS // FRAMES_PER_CHUNK, SUMMARY).mean(2)
        timbre = moments(gelu(self.timbre(steps)), pooling_weights(voice_logits).detach())
        return Heard(steps, voice_logits, summaries, self.embedding(timbre))


class ContextHead(nn.Module):
    """Summaries `[batch, frames, SUMMARY]` to content logits and features, looking 3 s either way."""

    def __init__(self) -> None:
        super().__init__()
        mixers = [_Mixer(SUMMARY, 2, dilation) for dilation in (1, 2)]
        self.features = nn.Sequential(*mixers, nn.LayerNorm(SUMMARY), nn.Linear(SUMMARY, FEATURES), nn.Tanh())
        self.content = nn.Linear(FEATURES, len(CONTENTS))

    def forward(self, summaries: Tensor) -> tuple[Tensor, Tensor]:
        features = self.features(summaries)
        return self.content(features), features


class Heads(nn.Module):
    """Everything that we train."""

    def __init__(self) -> None:
        super().__init__()
        self.chunk = ChunkHead()
        self.context = ContextHead()


def raw_statistics(whisper_frames: Tensor, heard: Heard) -> Tensor:
    """Per chunk: the moments of Whisper's layers while the voice sounds, then our own embedding."""
    pooled = moments(whisper_frames, twice(pooling_weights(heard.voice_logits)))
    return torch.cat([pooled, heard.embedding], dim=1)


class ChunkNetwork(nn.Module):
    """Mel power `[chunks, 500, 80]` to summaries, and to the raw voice statistics of each chunk."""

    def __init__(self, head: ChunkHead) -> None:
        super().__init__()
        self.whisper = whisper.load_whisper()
        self.head = head

    def forward(self, power: Tensor) -> tuple[Tensor, Tensor]:
        log_mels = log_mel(power)
        frames = torch.cat(self.whisper(log_mels), dim=2)
        heard = self.head(head_input(log_mels, frames))
        return heard.summaries, raw_statistics(frames, heard)


def load_heads(path: str) -> Heads:
    heads = Heads()
    heads.load_state_dict(load_file(path))
    return heads


def build_chunk_network(path: str) -> tuple[nn.Module, tuple[Tensor]]:
    return ChunkNetwork(load_heads(path).chunk), (torch.ones(2, CHUNK_FRAMES, MELS),)


def build_context_network(path: str) -> tuple[nn.Module, tuple[Tensor]]:
    return load_heads(path).context, (torch.zeros(1, FRAMES_PER_CHUNK, SUMMARY),)
