"""The raga paper's CNN-LSTM. Import this only in a worker process."""

import torch
from torch import nn

CONVOLUTION_CHANNELS = (64, 64, 128, 128, 256)
PITCH_POOLING = (1, 2, 2, 3, 1)  # 12 bins down to one; time is never pooled
LSTM_UNITS = (128, 128)
DIM = 64
_LONGEST_MEMORY_FRAMES = 500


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
        for units in [*(max(1, round(units * width)) for units in LSTM_UNITS), DIM]:
            self.lstms.append(_long_memory_lstm(inputs, units))
            inputs = units

    def forward(self, chroma: torch.Tensor) -> torch.Tensor:
        hidden = self.convolutions(chroma[:, None])[..., 0].transpose(1, 2)
        for lstm in self.lstms:
            hidden = lstm(hidden)[0]
        return hidden[:, -1]


def _long_memory_lstm(inputs: int, units: int) -> nn.LSTM:
    """With torch's usual gate biases, the last state would hear only the last half second."""
    lstm = nn.LSTM(inputs, units, batch_first=True)
    memory = torch.logspace(0, 1, units, base=_LONGEST_MEMORY_FRAMES).log()
    input_gate, forget_gate, _, _ = lstm.get_parameter("bias_ih_l0").data.chunk(4)
    input_gate.copy_(-memory)
    forget_gate.copy_(memory)
    return lstm
