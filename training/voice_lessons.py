"""Scenes as frozen Whisper heard them, on disk. Hearing a scene costs four times as much as learning from it."""

from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from training.voice_bank import SCENE_FRAMES
from training.voice_scenes import Scenes, Stage
from training.voice_sources import ON
from vecraga.networks.runtime import Architecture, Network
from vecraga.voice import network, whisper
from vecraga.voice.contents import CONTENTS, FRAMES_PER_CHUNK
from vecraga.voice.spectrogram import MELS, mel_chunks
from vecraga.voice.whisper_weights import HUB_REVISION, whisper_weights

CHUNKS = 2
LESSON = np.dtype(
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
"""The last five are as in `Scenes`. One lesson takes 0.9 MB."""
_SCENES_AT_ONCE = 8
# In int8, as the product runs it.
_WHISPER = Network(
    Architecture("whisper-start", "vecraga.voice.whisper:build"), HUB_REVISION, whisper_weights, int8=True
)


def write_lessons(path: Path, stage: Stage, count: int) -> np.ndarray:
    lessons = np.lib.format.open_memmap(path, "w+", LESSON, (count,))
    for start in range(0, count, _SCENES_AT_ONCE):
        batch = lessons[start : start + _SCENES_AT_ONCE]
        _fill(batch, stage.draw(len(batch)))
    return lessons


def usable_rows(lessons: np.ndarray, left_out: tuple[str, ...]) -> np.ndarray:
    """The lessons with nothing in them that comes from `left_out`."""
    return np.flatnonzero(~np.isin(lessons["origins"], left_out).any(axis=1))


def _fill(lessons: np.ndarray, scenes: Scenes) -> None:
    log_mels = network.log_mel(_mels(scenes.mix))
    frames = torch.cat([torch.from_numpy(_WHISPER.run(chunk.numpy())[0]) for chunk in log_mels.split(1)])
    weights = scenes.activity.reshape(len(frames), -1) / ON + network.LEAST_WEIGHT
    fields = vars(scenes) | {
        "inputs": network.head_input(log_mels, frames),
        "voice_mels": (_mels(scenes.voice) + 1e-3).log10() / 2,
        "statistics": network.weighted_mean(frames, weights),
    }
    for name in LESSON.names or ():
        lessons[name] = np.asarray(fields[name]).reshape(lessons[name].shape)


def _mels(audio: Tensor) -> Tensor:
    return torch.from_numpy(np.concatenate([mel_chunks(row) for row in audio.numpy()]))
