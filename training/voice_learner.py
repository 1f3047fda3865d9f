"""One set of heads in training. Several learn side by side from the same scenes."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy, dropout, normalize

from training.voice_scenes import BUILDS, Scenes, mel_chunks
from training.voice_sources import MAYBE, ON
from vecraga.voice import network
from vecraga.voice.spectrogram import MELS
from vecraga.voice.whisper import WhisperStart

_PEAK_RATE = 3e-3
_MARGIN, _SCALE = 0.15, 20


@dataclass(frozen=True)
class Lesson:
    """What all the learners share of a batch. Every tensor starts with `[rows, 2 chunks]`."""

    scenes: Scenes
    whisper_frames: Tensor
    inputs: Tensor
    voice_mels: Tensor


def in_bfloat16(like: Tensor) -> torch.autocast:
    return torch.autocast(like.device.type, torch.bfloat16, enabled=like.is_cuda)


@torch.no_grad()
def prepare(scenes: Scenes, whisper: WhisperStart) -> Lesson:
    log_mels = network.log_mel(mel_chunks(scenes.mix))
    with torch.autocast(log_mels.device.type, torch.float16, enabled=log_mels.is_cuda):
        frames = torch.cat(whisper(log_mels), dim=2)
        inputs = network.head_input(log_mels, frames)
    voice_mels = (mel_chunks(scenes.voice) + 1e-3).log10().reshape(len(inputs), network.STEPS, -1) / 2
    inputs = inputs.bfloat16() if inputs.is_cuda else inputs
    return Lesson(scenes, *(tensor.unflatten(0, (-1, 2)) for tensor in (frames, inputs, voice_mels)))


class Learner(nn.Module):
    """The heads, and two aids that are thrown away: a decoder of the dry voice and a vector per singer."""

    def __init__(
        self, left_out: tuple[str, ...], singers: int, device: str, *, singer_weight: float = 0.15
    ) -> None:
        super().__init__()
        self.left_out, self.singer_weight = left_out, singer_weight
        self.heads = network.Heads()
        self.dry_voice = nn.Linear(network.WIDTH, 4 * MELS)
        self.identities = nn.Parameter(0.1 * torch.randn(singers * BUILDS, network.EMBEDDING))
        self.to(device)
        self.optimiser = torch.optim.AdamW(
            self.parameters(), betas=(0.9, 0.98), weight_decay=0.05, fused=True
        )

    def rows(self, scenes: Scenes) -> Tensor:
        """The scenes that hold nothing that this learner must leave out."""
        usable = ~np.isin(scenes.origins, self.left_out).any(axis=1)
        return torch.as_tensor(np.flatnonzero(usable)).to(scenes.mix.device, non_blocking=True)

    def step(self, lesson: Lesson, progress: float) -> Tensor:
        """Learn from one batch, `progress` of the way through training. Returns the four losses."""
        rows = self.rows(lesson.scenes)
        if len(rows) == 0:
            return torch.zeros(4, device=rows.device)
        self.optimiser.param_groups[0]["lr"] = _PEAK_RATE * min(
            progress / 0.05 + 0.01, 1, (1 - progress) / 0.7
        )
        losses = self._losses(lesson, rows)
        self.optimiser.zero_grad()
        (losses[0] + 0.5 * losses[1] + 2 * losses[2] + self.singer_weight * losses[3]).backward()
        nn.utils.clip_grad_norm_(self.parameters(), 2)
        self.optimiser.step()
        return losses.detach()

    def _losses(self, lesson: Lesson, rows: Tensor) -> Tensor:
        scenes, count = lesson.scenes, len(rows)
        with in_bfloat16(rows):
            heard = self.heads.chunk(dropout(lesson.inputs[rows].flatten(0, 1), 0.1))
            logits = self.heads.context(heard.summaries.reshape(count, -1, network.SUMMARY))[0].float()
            dry = self.dry_voice(heard.steps).reshape(count, -1)
        right = logits.softmax(2).mul(scenes.allowed[rows]).sum(2)
        # The floor bounds what one wrong label can cost.
        content = -(right + 0.01).log().mean()

        activity = scenes.activity[rows, ::2]
        sounds = (activity == ON).float()
        voice_logits = heard.voice_logits.reshape(count, -1).float()
        voice = binary_cross_entropy_with_logits(voice_logits, sounds, (activity != MAYBE).float())

        dry_errors = (dry - lesson.voice_mels[rows].flatten(1)).abs().mean(1)
        separation = (dry_errors * scenes.knows_voice[rows]).mean()

        identity = scenes.identity[rows].repeat_interleave(2)
        counts = (identity >= BUILDS) & (sounds.reshape(2 * count, -1).mean(1) > 0.3)
        cosines = normalize(heard.embedding.float()) @ normalize(self.identities).T
        cosines = cosines.scatter_add(1, identity[:, None], torch.full_like(cosines[:, :1], -_MARGIN))
        singer = (cross_entropy(_SCALE * cosines, identity, reduction="none") * counts).sum() / (
            counts.sum() + 1
        )
        return torch.stack([content, voice, separation, singer])
