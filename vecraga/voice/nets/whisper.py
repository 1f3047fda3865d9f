"""The start of Whisper-tiny's encoder, in torch. Import this only in a worker process."""

import torch
from torch import Tensor, nn
from torch.nn.functional import gelu, pad, scaled_dot_product_attention

from vecraga.voice.model import BLOCKS, WIDTH
from vecraga.voice.spectrogram import CHUNK_FRAMES, MELS

CHANNELS = (BLOCKS + 1) * WIDTH
_ATTENTION_HEADS = 6


class WhisperStart(nn.Module):
    """Log-mel `[chunks, frames, 80]` to what the convolutions and each block give, `[chunks, frames / 2, 1152]`."""

    positions: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.conv1 = nn.Linear(3 * MELS, WIDTH)
        self.conv2 = nn.Linear(3 * WIDTH, WIDTH)
        self.register_buffer("positions", torch.zeros(CHUNK_FRAMES // 2, WIDTH))
        self.layers = nn.ModuleList(_Block() for _ in range(BLOCKS))

    def forward(self, log_mel: Tensor) -> Tensor:
        convolved = gelu(self.conv2(_with_neighbours(gelu(self.conv1(_with_neighbours(log_mel, 1))), 2)))
        outputs, frames = [convolved], convolved + self.positions[: convolved.shape[1]]
        for layer in self.layers:
            frames = layer(frames)
            outputs.append(frames)
        return torch.cat(outputs, dim=2)


class _Block(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.self_attn_layer_norm = nn.LayerNorm(WIDTH)
        self.self_attn = nn.ModuleDict(
            {f"{name}_proj": nn.Linear(WIDTH, WIDTH, bias=name != "k") for name in ("q", "k", "v", "out")}
        )
        self.final_layer_norm = nn.LayerNorm(WIDTH)
        self.fc1 = nn.Linear(WIDTH, 4 * WIDTH)
        self.fc2 = nn.Linear(4 * WIDTH, WIDTH)

    def forward(self, frames: Tensor) -> Tensor:
        normal = self.self_attn_layer_norm(frames)
        by_head = (-1, frames.shape[1], _ATTENTION_HEADS, WIDTH // _ATTENTION_HEADS)
        query, key, value = (
            self.self_attn[f"{name}_proj"](normal).reshape(by_head).transpose(1, 2) for name in "qkv"
        )
        attended = scaled_dot_product_attention(query, key, value).transpose(1, 2).flatten(2)
        frames = frames + self.self_attn["out_proj"](attended)
        return frames + self.fc2(gelu(self.fc1(self.final_layer_norm(frames))))


def _with_neighbours(frames: Tensor, stride: int) -> Tensor:
    """Turns a three-frame convolution into a matrix product, which the export can quantise."""
    padded = pad(frames, (0, 0, 1, 1))
    return torch.cat([padded[:, start : start + frames.shape[1] : stride] for start in range(3)], dim=2)
