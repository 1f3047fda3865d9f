"""Training the contour network. Import this only in a worker process."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Self

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from vecraga.raga.contour_augmenting import read_windows, roughen, warp
from vecraga.raga.contour_network import ContourNetwork
from vecraga.raga.moves import count_moves
from vecraga.raga.scale_vectors import SVARA_COLUMNS

SHARPNESS = 14.0
WINDOW_FRAMES = (600, 1000, 1400)
RIVAL_SCALES = 384
WRONG_TONIC_SHARE = 0.16
_WRONG_TONICS = (1, 2, 2, 3, 4, 4, 5, 5, 5, 5, 6, 7, 7, 7, 7, 8, 9, 9, 10, 10, 11)


@dataclass(frozen=True)
class Lessons:
    """Performances, and the ragas that they teach. Several warped ragas may share the same performances."""

    joined: Tensor
    """All performances end to end, in cents above Sa; NaN where there is no pitch."""
    starts: Tensor
    lengths: Tensor
    first: Tensor
    """From here on, one row per raga. Its performances are `first` to `first + count`."""
    count: Tensor
    chance: Tensor
    knots: Tensor
    scale: Tensor
    """Its `scale_features`, or zeros where the scale is not known."""
    origin: Tensor
    """Equal for ragas made the same way: real, warped or invented."""

    @classmethod
    def of(cls, contours: Sequence[Sequence[np.ndarray]], scales: np.ndarray, *, device: str) -> Self:
        """One raga per list of contours. A raga with more of them is drawn somewhat more often."""
        count = np.array([len(performances) for performances in contours])
        flat = [contour for performances in contours for contour in performances]
        lengths = np.array([len(contour) for contour in flat])
        columns = {
            "joined": np.concatenate(flat),
            "starts": np.cumsum(lengths) - lengths,
            "lengths": lengths,
            "first": np.cumsum(count) - count,
            "count": count,
            "chance": np.sqrt(count) / np.sqrt(count).sum(),
            "knots": np.tile(np.arange(0, 1201, 100, dtype=np.float32), (len(count), 1)),
            "scale": scales,
            "origin": np.zeros_like(count),
        }
        return cls(**{name: torch.tensor(column, device=device) for name, column in columns.items()})

    def followed_by(self, other: Self, *, share: float) -> Self:
        """Both sets, with `share` of the draws going to the other."""
        ours = {field.name: getattr(self, field.name) for field in fields(self)}
        theirs = {field.name: getattr(other, field.name) for field in fields(self)}
        ours["chance"] = self.chance * (1 - share)
        theirs["chance"] = other.chance * share
        theirs["starts"] = other.starts + len(self.joined)
        theirs["first"] = other.first + len(self.starts)
        theirs["origin"] = other.origin + self.origin.max() + 1
        return type(self)(**{name: torch.cat([ours[name], theirs[name]]) for name in ours})


def train(network: ContourNetwork, lessons: Lessons, *, steps: int, pairs: int, rate: float) -> None:
    """Each step draws `pairs` ragas, and two windows of each. The network must be on the lessons' device."""
    device = lessons.joined.device
    optimiser = torch.optim.AdamW(network.parameters(), rate, (0.9, 0.98), weight_decay=0.1, fused=True)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda step: min((step + 1) / (0.05 * steps + 1), 1 - step / steps)
    )
    wrong_tonics = 100.0 * torch.tensor(_WRONG_TONICS, device=device)
    cumulative = lessons.chance.cumsum(0)
    wrong = round(2 * pairs * WRONG_TONIC_SHARE)
    for step in range(steps):
        rivals = torch.searchsorted(cumulative[:-1], torch.rand(pairs + RIVAL_SCALES).to(cumulative))
        drawn = rivals[:pairs]
        ragas = torch.cat([drawn, drawn, drawn[:wrong]])
        rows = lessons.first[ragas] + torch.randint_like(ragas, 1 << 30) % lessons.count[ragas]
        frames = WINDOW_FRAMES[step % len(WINDOW_FRAMES)]
        cents = read_windows(lessons.joined, lessons.starts[rows], lessons.lengths[rows], frames)
        cents = roughen(warp(cents, lessons.knots[ragas]))
        cents[2 * pairs :] -= wrong_tonics[torch.randint(len(wrong_tonics), (wrong, 1), device=device)]
        scale, manner, fit = network(torch.from_numpy(count_moves(cents.cpu().numpy())).to(device))
        is_right = (torch.arange(len(fit), device=device) < 2 * pairs).float()
        loss = 3 * functional.binary_cross_entropy_with_logits(fit - np.log(WRONG_TONIC_SHARE), is_right)
        loss += _manner_loss(manner[: 2 * pairs], ragas[: 2 * pairs], lessons)
        loss += _scale_loss(scale[: 2 * pairs], lessons.scale[rivals], network)
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()


def _manner_loss(manner: Tensor, ragas: Tensor, lessons: Lessons) -> Tensor:
    """Supervised contrastive loss: windows of one raga should be each other's nearest."""
    same = ragas[:, None] == ragas
    svaras, origin = lessons.scale[ragas, SVARA_COLUMNS], lessons.origin[ragas]
    # Telling a real raga from an imitation of its scale would teach only the imitation's flaws.
    ignored = (svaras @ svaras.T > 11) & (origin[:, None] != origin)
    ignored |= torch.eye(len(ragas), dtype=torch.bool, device=ragas.device)
    log_chances = (SHARPNESS * manner @ manner.T).masked_fill(ignored, -1e4).log_softmax(dim=1)
    positive = same & ~ignored
    return -((log_chances * positive).sum(dim=1) / positive.sum(dim=1)).mean()


def _scale_loss(heard: Tensor, scales: Tensor, network: ContourNetwork) -> Tensor:
    """Each window picks its own scale from the batch's, so how often a scale is drawn earns it no prior."""
    is_known = scales.any(dim=1)
    logits = (SHARPNESS * heard @ functional.normalize(network.scales(scales)).T).masked_fill(~is_known, -1e4)
    own = torch.arange(len(heard) // 2, device=scales.device).repeat(2)
    return (functional.cross_entropy(logits, own, reduction="none") * is_known[own]).mean()
