"""The frozen voice space: Whisper's statistics, whitened by what changes when the singer does not."""

import numpy as np
import torch
from torch import Tensor

from training.voice_lessons import CHUNKS
from training.voice_scenes import BUILDS
from training.voice_sources import ON

DIM = 512
_SHRINKAGE = 0.5
"""Added to the covariance within singers, in units of its mean eigenvalue."""


def sung_statistics(lessons: np.ndarray, rows: np.ndarray) -> tuple[Tensor, Tensor]:
    """The statistics and identity of each well sung chunk in `rows`."""
    is_sung = (lessons["activity"][rows] == ON).reshape(len(rows), CHUNKS, -1).mean(axis=2) > 0.3
    identities = lessons["identity"][rows, None].repeat(CHUNKS, axis=1)
    kept = is_sung & (identities >= BUILDS)
    return torch.tensor(lessons["statistics"][rows][kept]), torch.tensor(identities[kept])


def fit_space(statistics: Tensor, identities: Tensor, *, dim: int = DIM) -> dict[str, Tensor]:
    """A centre `[F]`, and a projection `[F, dim]` onto the directions that vary most once whitened."""
    centre, scale = statistics.mean(0), statistics.std(0)
    scale += 0.2 * scale.median()  # a channel that is all but dead here would swamp the rest when it wakes
    standard = (statistics - centre) / scale
    _, members, counts = identities.unique(return_inverse=True, return_counts=True)
    means = torch.zeros(len(counts), len(centre)).index_add_(0, members, standard) / counts[:, None]
    within = (standard - means[members]).T.cov()
    root = torch.linalg.cholesky(within / within.diag().mean() + _SHRINKAGE * torch.eye(len(centre)))
    whitened = torch.linalg.solve_triangular(root, standard.T, upper=False).T
    axes = torch.svd_lowrank(whitened, dim + 64)[2][:, :dim]
    projection = torch.linalg.solve_triangular(root.T, axes, upper=True) / scale[:, None]
    return {"centre": centre, "projection": projection}
