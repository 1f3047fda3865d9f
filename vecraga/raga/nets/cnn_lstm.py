"""The CNN-LSTM raga model of Singh, Gupta and Arora (arXiv:2411.18611). Import this only in a worker process."""

import math

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from vecraga.raga.chroma import WINDOW_FRAMES
from vecraga.raga.embedding import CNN_LSTM_DIM
from vecraga.runtime.in_torch import warmup_schedule

CONVOLUTION_CHANNELS = (64, 64, 128, 128, 256)
PITCH_POOLING = (1, 2, 2, 3, 1)  # 12 bins down to one; time is never pooled
LSTM_UNITS = (128, 128)
_LONGEST_MEMORY_FRAMES = 500
BATCH = 16
_CROP_FRAMES = WINDOW_FRAMES // 3
_LEARNING_RATE = 0.005
_LOGIT_SCALE = 10
_BATCH_NORM_BATCHES = 8


class CnnLstm(nn.Module):
    """Tonic-normalised chroma [windows, frames, 12] to the last LSTM state [windows, 64].

    `width` scales every layer but the last: 1 is the paper's network.
    """

    def __init__(self, width: float) -> None:
        super().__init__()
        self.convolutions = nn.Sequential()
        inputs = 1
        for channels, pooling in zip(CONVOLUTION_CHANNELS, PITCH_POOLING, strict=True):
            outputs = max(1, round(channels * width))
            self.convolutions.extend(
                [
                    nn.Conv2d(inputs, outputs, 5, padding=2, bias=False),
                    nn.MaxPool2d((1, pooling)) if pooling > 1 else nn.Identity(),
                    nn.BatchNorm2d(outputs),
                    nn.ReLU(),
                ]
            )
            inputs = outputs
        self.lstms = nn.ModuleList()
        for units in [*(max(1, round(units * width)) for units in LSTM_UNITS), CNN_LSTM_DIM]:
            self.lstms.append(_long_memory_lstm(inputs, units))
            inputs = units

    def forward(self, chroma: torch.Tensor) -> torch.Tensor:
        hidden = self.convolutions(chroma[:, None])[..., 0].transpose(1, 2)
        for lstm in self.lstms:
            hidden = lstm(hidden)[0]
        return hidden[:, -1]


def train(
    chroma: np.ndarray, classes: np.ndarray, *, width: float, epochs: int, device: str
) -> dict[str, np.ndarray]:
    """The weights, from windows [n, 938, 12] and their class numbers, by cross-entropy.

    Classes are drawn equally often. Each window is cropped to a random 10 s, which trains faster.
    """
    torch.manual_seed(0)
    steps = epochs * math.ceil(len(chroma) / BATCH)
    windows, targets = torch.from_numpy(chroma), torch.from_numpy(classes).long()
    network, head = CnnLstm(width).to(device), nn.Linear(CNN_LSTM_DIM, int(classes.max()) + 1).to(device)
    optimiser = torch.optim.AdamW([*network.parameters(), *head.parameters()], _LEARNING_RATE)
    schedule = warmup_schedule(optimiser, steps, warmup_share=0.1)
    chances = 1 / targets.bincount()[targets]
    for _ in range(steps):
        rows = torch.multinomial(chances, BATCH, replacement=True)
        frames = (torch.randint(WINDOW_FRAMES, (BATCH, 1)) + torch.arange(_CROP_FRAMES)) % WINDOW_FRAMES
        states = network(windows[rows[:, None], frames].to(device, torch.float32))
        # Vectors are compared by cosine, so the head sees only their direction.
        logits = _LOGIT_SCALE * head(functional.normalize(states))
        optimiser.zero_grad()
        functional.cross_entropy(logits, targets[rows].to(device)).backward()
        nn.utils.clip_grad_norm_(network.parameters(), 1)
        optimiser.step()
        schedule.step()
    # Batch norm's running statistics lag behind the weights. After a short run that makes all vectors alike.
    sample = windows[torch.multinomial(chances, _BATCH_NORM_BATCHES * BATCH, replacement=True)]
    batches = (batch.to(device, torch.float32) for batch in sample.split(BATCH))
    torch.optim.swa_utils.update_bn(batches, network)
    weights = {name: tensor.cpu().numpy().copy() for name, tensor in network.state_dict().items()}
    return weights | {"width": np.array(width)}


def build(width: float) -> tuple[nn.Module, tuple[torch.Tensor]]:
    return CnnLstm(width), (torch.zeros(2, WINDOW_FRAMES, 12),)


def _long_memory_lstm(inputs: int, units: int) -> nn.LSTM:
    """An LSTM with gate biases set for long memory. With torch's defaults it keeps only half a second."""
    lstm = nn.LSTM(inputs, units, batch_first=True)
    memory = torch.logspace(0, 1, units, base=_LONGEST_MEMORY_FRAMES).log()
    input_gate, forget_gate, _, _ = lstm.get_parameter("bias_ih_l0").data.chunk(4)
    input_gate.copy_(-memory)
    forget_gate.copy_(memory)
    return lstm
