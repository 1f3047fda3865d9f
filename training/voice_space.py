"""The frozen voice space: raw statistics, whitened by what changes when the singer does not."""

import torch
from torch import Tensor

from training.voice_learner import Learner, Lesson
from training.voice_scenes import BUILDS
from training.voice_sources import ON
from vecraga.voice import network


@torch.no_grad()
def raw_statistics(learner: Learner, lesson: Lesson) -> tuple[Tensor, Tensor]:
    """The statistics and identity of each well sung scene that `learner` may see."""
    scenes = lesson.scenes
    rows = learner.rows(scenes)
    sung = (scenes.activity[rows] == ON).float().reshape(len(rows), 2, -1).mean(2)
    kept = (scenes.identity[rows] >= BUILDS) & (sung.mean(1) > 0.4)
    rows, sung = rows[kept], sung[kept]
    heard = learner.heads.chunk(lesson.inputs[rows].flatten(0, 1).float())
    raw = network.raw_statistics(lesson.whisper_frames[rows].flatten(0, 1).float(), heard).unflatten(
        0, (-1, 2)
    )
    return (raw * (sung / sung.sum(1, keepdim=True))[..., None]).sum(1), scenes.identity[rows]


def fit_part(raw: Tensor, identities: Tensor, *, dim: int, shrinkage: float) -> Tensor:
    """`[F, dim]`, which takes centred statistics to vectors of about unit length.

    After standardising, the spread within identities is whitened, with `shrinkage` added in units of its mean
    eigenvalue; then the `dim` directions that vary most are kept.
    """
    scale = raw.std(0) + 1e-6
    standard = (raw - raw.mean(0)) / scale
    _, members, counts = identities.unique(return_inverse=True, return_counts=True)
    means = standard.new_zeros(len(counts), raw.shape[1]).index_add_(0, members, standard) / counts[:, None]
    spreads, directions = torch.linalg.eigh((standard - means[members]).T.cov())
    whitening = directions / (spreads + shrinkage * spreads.mean()).sqrt()
    variances, axes = torch.linalg.eigh(whitening.T @ standard.T.cov() @ whitening)
    return whitening @ axes[:, -dim:].flip(1) / variances[-dim:].sum().sqrt() / scale[:, None]


def fit_space(raw: Tensor, identities: Tensor) -> dict[str, Tensor]:
    """Whisper's statistics and our embedding are fitted apart, or the embedding, which has seen these very
    singers, would crowd out the rest."""
    whisper_part, own_part = raw.split([raw.shape[1] - network.EMBEDDING, network.EMBEDDING], dim=1)
    projection = torch.block_diag(
        fit_part(whisper_part, identities, dim=192, shrinkage=0.3),
        fit_part(own_part, identities, dim=64, shrinkage=1),
    )
    return {"centre": raw.mean(0), "projection": projection}
