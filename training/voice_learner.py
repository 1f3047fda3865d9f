"""Teaching the voice network's heads from stored lessons."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, dropout1d

from training.voice_sources import MAYBE, ON
from vecraga.voice import network
from vecraga.voice.spectrogram import MELS

_BATCH = 16
_ADAM_RATE, _MUON_RATE = 2e-3, 3e-3


class Learner(nn.Module):
    """The heads, and a decoder of the dry voice that makes them follow it and is then thrown away."""

    def __init__(self) -> None:
        super().__init__()
        self.heads = network.Heads()
        self.dry_voice = nn.Linear(network.WIDTH, 4 * MELS)

    def forward(self, lessons: np.ndarray) -> Tensor:
        """The losses of content, of voice activity and of the dry voice."""
        inputs, voice_mels, activity, allowed, knows_voice = (
            torch.from_numpy(np.ascontiguousarray(lessons[name])).float()
            for name in ("inputs", "voice_mels", "activity", "allowed", "knows_voice")
        )
        heard = self.heads.chunk(dropout1d(inputs.flatten(0, 1).mT, 0.1).mT)
        logits, _ = self.heads.context(heard.summaries.reshape(len(lessons), -1, network.SUMMARY))
        # The floor bounds what one wrong label can cost.
        content = -((logits.softmax(2) * allowed).sum(2) + 0.01).log().mean()
        activity = activity[:, ::2].reshape_as(heard.voice_logits)
        sounds, is_sure = (activity == ON).float(), (activity != MAYBE).float()
        voice = binary_cross_entropy_with_logits(heard.voice_logits, sounds, is_sure)
        dry_errors = (
            (self.dry_voice(heard.steps).reshape_as(voice_mels) - voice_mels).abs().flatten(1).mean(1)
        )
        return torch.stack([content, voice, (dry_errors * knows_voice).mean()])


def teach(learner: Learner, lessons: np.ndarray, rows: np.ndarray, *, steps: int) -> None:
    """From `lessons[rows]`: Muon for the large matrices, which needs fewer steps, and AdamW for the rest."""
    momenta = {p: torch.zeros_like(p) for p in learner.heads.chunk.parameters() if p.ndim == 2 and len(p) > 1}
    rest = [p for p in learner.parameters() if p not in momenta]
    adam = torch.optim.AdamW(rest, betas=(0.9, 0.98), weight_decay=0.05, fused=True)
    passes = [rows[torch.randperm(len(rows))] for _ in range(steps * _BATCH // len(rows) + 1)]
    recent = []
    for step, batch in enumerate(np.concatenate(passes)[: steps * _BATCH].reshape(steps, _BATCH)):
        pace = min(0.02 + 25 * step / steps, 1, (1 - step / steps) / 0.7)
        losses = learner(lessons[batch])
        learner.zero_grad()
        (losses @ torch.tensor([1, 0.5, 2])).backward()
        nn.utils.clip_grad_norm_(learner.parameters(), 2)
        adam.param_groups[0]["lr"] = _ADAM_RATE * pace
        adam.step()
        for matrix, momentum in momenta.items():
            _muon_step(matrix, momentum, _MUON_RATE * pace)
        recent.append(losses.detach())
        if len(recent) == 100:
            print(
                f"step {step + 1} of {steps}: losses {torch.stack(recent).mean(0).numpy().round(3)}",
                flush=True,
            )
            recent = []


@torch.no_grad()
def _muon_step(matrix: Tensor, momentum: Tensor, rate: float) -> None:
    """In float32: torch's own Muon works in bfloat16, which many CPUs only emulate."""
    assert matrix.grad is not None
    update = matrix.grad.lerp(momentum.lerp_(matrix.grad, 0.1), 0.9)
    is_tall = len(update) > update.shape[1]
    wide = (update.T if is_tall else update) / (update.norm() + 1e-7)
    for _ in range(4):  # Newton-Schulz steps towards the nearest orthogonal matrix
        gram = wide @ wide.T
        wide = 3.4445 * wide + (2.0315 * gram @ gram - 4.775 * gram) @ wide
    matrix.mul_(1 - 0.1 * rate).sub_(wide.T if is_tall else wide, alpha=0.2 * rate * max(matrix.shape) ** 0.5)
