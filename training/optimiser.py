"""The optimiser of the voice and svara networks. Imports torch."""

import io
from collections.abc import Iterator
from pathlib import Path

import torch
from torch import Tensor, nn

from vecraga.runtime.files import write_durably

_WARMUP_SHARE, _DECAY_SHARE = 0.03, 0.7
_LEAST_MATRIX_SIDE = 48
_CHECKPOINT_STEPS = 100


class _Muon(torch.optim.Optimizer):
    """Momentum, made nearly orthogonal. torch's own works in bfloat16, which is 60 times slower on many CPUs."""

    @torch.no_grad()
    def step(self, closure: None = None) -> None:  # type: ignore[override]
        (group,) = self.param_groups
        for matrix in group["params"]:
            momentum = self.state[matrix].setdefault("momentum", torch.zeros_like(matrix))
            update = _orthogonalised(matrix.grad.lerp(momentum.lerp_(matrix.grad, 0.05), 0.95))
            matrix.mul_(1 - group["lr"] * group["weight_decay"])
            matrix.sub_(
                update, alpha=group["lr"] * 0.2 * max(matrix.shape) ** 0.5
            )  # the size of AdamW's steps


def _orthogonalised(matrix: Tensor) -> Tensor:
    """By five Newton-Schulz steps, which bring the singular values close to 1."""
    if len(matrix) > matrix.shape[1]:
        return _orthogonalised(matrix.T).T
    matrix = matrix / matrix.norm().clamp_min(1e-7)
    for _ in range(5):
        gram = matrix @ matrix.T
        matrix = 3.4445 * matrix + (2.0315 * gram @ gram - 4.775 * gram) @ matrix
    return matrix


class Optimiser:
    """Muon for the large matrices, which needs fewer steps, and AdamW for the rest."""

    def __init__(self, model: nn.Module, rate: float, *, weight_decay: float = 0.05) -> None:
        self.model, self.rate = model, rate
        trained = [each for each in model.parameters() if each.requires_grad]
        matrices = [each for each in trained if each.ndim == 2 and min(each.shape) >= _LEAST_MATRIX_SIDE]
        others = [each for each in trained if not any(each is matrix for matrix in matrices)]
        self.optimisers = [
            _Muon(matrices, {"lr": rate, "weight_decay": weight_decay}),
            torch.optim.AdamW(others, rate, betas=(0.9, 0.98), weight_decay=weight_decay / 5, fused=True),
        ]

    def schedule(self, steps: int, checkpoint: Path | None = None) -> Iterator[float]:
        """The progress at each step. A run that was stopped goes on from its `checkpoint`."""
        parts: list[nn.Module | torch.optim.Optimizer] = [self.model, *self.optimisers]
        first = 0
        if checkpoint and checkpoint.exists():
            first, states = torch.load(checkpoint)
            for part, state in zip(parts, states, strict=True):
                part.load_state_dict(state)
            torch.manual_seed(first)
        for step in range(first, steps):
            if checkpoint and step % _CHECKPOINT_STEPS == 0:
                saved = io.BytesIO()
                torch.save((step, [part.state_dict() for part in parts]), saved)
                write_durably(checkpoint, saved.getbuffer())
            yield step / steps
        if checkpoint:
            checkpoint.unlink()

    def step(self, loss: Tensor, progress: float) -> None:
        """`progress` runs from 0 to 1. The rate rises, holds, and falls to zero."""
        self.model.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(self.model.parameters(), 2)
        pace = min(0.02 + progress / _WARMUP_SHARE, 1, (1 - progress) / _DECAY_SHARE)
        for optimiser in self.optimisers:
            optimiser.param_groups[0]["lr"] = self.rate * pace
            optimiser.step()


def half_precision() -> torch.autocast:
    """Most CPUs are much slower in it."""
    return torch.autocast("cuda", torch.bfloat16, enabled=on_gpu())


def on_gpu() -> bool:
    """Whether training has a GPU, and so can afford larger batches and more data."""
    return torch.get_default_device().type == "cuda"
