"""Scenes with frozen Whisper's outputs, kept on disk: Whisper costs four times as much as a training step."""

from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from training.voice_bank import SCENE_FRAMES
from training.voice_scenes import Scenes, Stage
from training.voice_sources import ON
from vecraga.runtime.networks import Architecture, Network
from vecraga.voice.model import WHISPER, whisper_weights
from vecraga.voice.nets import heads as network
from vecraga.voice.nets import whisper
from vecraga.voice.spectrogram import MELS, mel_chunks
from vecraga.voice.timeline import CONTENTS, FRAMES_PER_CHUNK

CHUNKS = 2
EXAMPLE = np.dtype(
    [
        ("inputs", np.float16, (CHUNKS, network.STEPS, network.INPUTS)),
        ("voice_mels", np.float16, (CHUNKS, network.STEPS, 4 * MELS)),
        ("statistics", np.float32, (CHUNKS, whisper.CHANNELS)),
        ("activity", np.uint8, (SCENE_FRAMES,)),
        ("allowed", bool, (CHUNKS * FRAMES_PER_CHUNK, len(CONTENTS))),
        ("knows_voice", bool),
        ("identity", np.int64),
        ("origins", "U16", (2,)),
    ]
)
"""The last five are as in `Scenes`. One example takes 0.9 MB."""
_SCENES_AT_ONCE = 8
# In int8, as the product runs it.
_WHISPER = Network(
    Architecture("whisper-start", "vecraga.voice.nets.whisper:build"),
    WHISPER.revision,
    whisper_weights,
    int8=True,
)


def write_examples(path: Path, stage: Stage, count: int) -> np.ndarray:
    examples = np.lib.format.open_memmap(path, "w+", EXAMPLE, (count,))
    for start in range(0, count, _SCENES_AT_ONCE):
        batch = examples[start : start + _SCENES_AT_ONCE]
        _fill(batch, stage.draw(len(batch)))
    return examples


def usable_rows(examples: np.ndarray, left_out: tuple[str, ...]) -> np.ndarray:
    """The examples with nothing in them that comes from `left_out`."""
    return np.flatnonzero(~np.isin(examples["origins"], left_out).any(axis=1))


def _fill(examples: np.ndarray, scenes: Scenes) -> None:
    log_mels = network.log_mel(_mels(scenes.mix))
    frames = torch.cat([torch.from_numpy(_WHISPER.run(chunk.numpy())[0]) for chunk in log_mels.split(1)])
    weights = scenes.activity.reshape(len(frames), -1) / ON + network.LEAST_WEIGHT
    fields = vars(scenes) | {
        "inputs": network.head_input(log_mels, frames),
        "voice_mels": (_mels(scenes.voice) + 1e-3).log10() / 2,
        "statistics": network.weighted_mean(frames, weights),
    }
    for name in EXAMPLE.names or ():
        examples[name] = np.asarray(fields[name]).reshape(examples[name].shape)


def _mels(audio: Tensor) -> Tensor:
    return torch.from_numpy(np.concatenate([mel_chunks(row) for row in audio.numpy()]))
