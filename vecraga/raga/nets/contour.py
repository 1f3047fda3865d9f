"""The contour network, its training and its data augmentation. Import this only in a worker process.

The augmentations imitate what performers and pitch trackers do to a contour. They take batches [batch,
frames] in cents above Sa, with NaN where there is no pitch.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from itertools import pairwise
from typing import Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from vecraga.audio.spans import Span, tile
from vecraga.errors import VecragaError
from vecraga.numerics import at_most
from vecraga.raga.catalogue import ragas
from vecraga.raga.contour import HOP_S, above_tonic, has_melody
from vecraga.raga.embedding import MANNER_DIM, SCALE_DIM, VARIANCE_FLOOR, WINDOW_S, fit_surfaces
from vecraga.raga.features import (
    MOVES,
    SCALE_FEATURES,
    SVARA_COLUMNS,
    count_moves,
    scale_features,
    scale_of,
    surfaces,
)
from vecraga.runtime.in_torch import best_device, load_state, warmup_schedule
from vecraga.runtime.weights import load_weights

HIDDEN = 384

SHARPNESS = 14.0
WINDOW_FRAMES = (600, 1000, 1400)
RIVAL_SCALES = 384
WRONG_TONIC_SHARE = 0.16
_WRONG_TONIC_SEMITONES = (1, 2, 2, 3, 4, 4, 5, 5, 5, 5, 6, 7, 7, 7, 7, 8, 9, 9, 10, 10, 11)

# Adapting the shipped model to a library
STEPS = 300
LEAST_WINDOWS_TO_WHITEN = 1000
_MAX_WHITENING_WINDOWS = 10_000


class ContourNetwork(nn.Module):
    """Two perceptrons: one embeds a melody's moves, and the other embeds written scales."""

    def __init__(self, *, dropout: float = 0.0) -> None:
        super().__init__()
        self.standardise = nn.BatchNorm1d(MOVES, eps=VARIANCE_FLOOR, affine=False)
        self.dropout = nn.Dropout(dropout)
        self.melodies = _perceptron(MOVES, HIDDEN, HIDDEN, SCALE_DIM + MANNER_DIM + 1)
        self.scales = _perceptron(SCALE_FEATURES, 256, SCALE_DIM)

    def forward(self, moves: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Unit vectors of the scale and of the manner, and the log odds that the tonic is right."""
        outputs = self.melodies(self.dropout(self.standardise(moves)))
        scale, manner, fit = outputs.split([SCALE_DIM, MANNER_DIM, 1], dim=1)
        return functional.normalize(scale), functional.normalize(manner), fit[:, 0]


@dataclass(frozen=True)
class ContourTrainingSet:
    """Performances and their ragas. Several warped ragas may share the same performances."""

    joined: Tensor
    """All performances end to end, in cents above Sa; NaN where there is no pitch."""
    starts: Tensor
    lengths: Tensor
    first: Tensor
    """This and the later fields have one row per raga. Its performances are `first` to `first + count`."""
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


def build_melodies() -> tuple[nn.Module, tuple[Tensor]]:
    return ContourNetwork(), (torch.ones(2, MOVES),)


def build_scales() -> tuple[nn.Module, tuple[Tensor]]:
    return ContourNetwork().scales, (torch.ones(2, SCALE_FEATURES),)


def from_arrays(arrays: Mapping[str, np.ndarray]) -> ContourNetwork:
    """The network for fine-tuning, with dropout so that it does not memorise a few recordings."""
    return load_state(ContourNetwork(dropout=0.3), arrays)


def to_arrays(network: ContourNetwork) -> dict[str, np.ndarray]:
    """The network's state, with matrices in float16."""
    tensors = network.state_dict().items()
    return {
        name: (tensor.half() if tensor.ndim > 1 else tensor).cpu().numpy().copy() for name, tensor in tensors
    }


def adapt(
    contours: Sequence[np.ndarray],
    tonics_hz: Sequence[float],
    keys: Sequence[str],
    *,
    steps: int | None = None,
    device: str = "auto",
) -> dict[str, np.ndarray]:
    """Fine-tune the shipped model on one contour, tonic and raga key per labelled item.

    Returns arrays for `RagaEmbedder.from_arrays`.
    """
    by_raga, windows = defaultdict(list), []
    for cents, tonic_hz, key in zip(contours, tonics_hz, keys, strict=True):
        spans = [span for span in tile(Span(0, len(cents) * HOP_S), WINDOW_S) if has_melody(cents, span)]
        if spans:
            by_raga[key].append(above_tonic(cents, tonic_hz))
            windows.append(
                (cents, tonic_hz, at_most(spans, max(1, _MAX_WHITENING_WINDOWS // len(keys))), key)
            )
    if len(by_raga) < 2:
        raise VecragaError("Training needs melody in two ragas or more. Label more recordings first.")

    device = best_device() if device == "auto" else device
    torch.manual_seed(0)
    listed = {
        raga.key: scale_features([scale_of(raga)], in_concert=True)[0]
        for raga in ragas()
        if raga.key in by_raga
    }
    scales = np.array([listed.get(key, np.zeros(SCALE_FEATURES, np.float32)) for key in by_raga])

    network = from_arrays(load_weights("raga")).to(device)
    network.standardise.eval()  # keeps the shipped statistics: a few ragas would skew them
    training = ContourTrainingSet.of(list(by_raga.values()), scales, device=device)
    train(network, training, steps=steps or STEPS, pairs=64, rate=2e-4)

    classes = np.array([key for *_, spans, key in windows for _ in spans])
    whitening = {name: array for name, array in load_weights("raga").items() if name.startswith("surfaces.")}
    if len(classes) >= LEAST_WINDOWS_TO_WHITEN:
        whitening = fit_surfaces(np.concatenate([surfaces(*window[:3]) for window in windows]), classes)
    return to_arrays(network) | whitening


def train(
    network: ContourNetwork, training: ContourTrainingSet, *, steps: int, pairs: int, rate: float
) -> None:
    """Each step draws `pairs` ragas, and two windows of each. The network must be on the training set's device."""
    device = training.joined.device
    optimiser = torch.optim.AdamW(network.parameters(), rate, (0.9, 0.98), weight_decay=0.1, fused=True)
    schedule = warmup_schedule(optimiser, steps, warmup_share=0.05)
    wrong_tonics = 100.0 * torch.tensor(_WRONG_TONIC_SEMITONES, device=device)
    cumulative = training.chance.cumsum(0)
    wrong = round(2 * pairs * WRONG_TONIC_SHARE)
    for step in range(steps):
        rivals = torch.searchsorted(cumulative[:-1], torch.rand(pairs + RIVAL_SCALES).to(cumulative))
        drawn = rivals[:pairs]
        ragas = torch.cat([drawn, drawn, drawn[:wrong]])
        rows = training.first[ragas] + torch.randint_like(ragas, 1 << 30) % training.count[ragas]
        frames = WINDOW_FRAMES[step % len(WINDOW_FRAMES)]
        cents = sample_windows(training.joined, training.starts[rows], training.lengths[rows], frames)
        cents = roughen(warp(cents, training.knots[ragas]))
        cents[2 * pairs :] -= wrong_tonics[torch.randint(len(wrong_tonics), (wrong, 1), device=device)]
        scale, manner, fit = network(torch.from_numpy(count_moves(cents.cpu().numpy())).to(device))
        is_right = (torch.arange(len(fit), device=device) < 2 * pairs).float()
        loss = 3 * functional.binary_cross_entropy_with_logits(fit - np.log(WRONG_TONIC_SHARE), is_right)
        loss += _manner_loss(manner[: 2 * pairs], ragas[: 2 * pairs], training)
        loss += _scale_loss(scale[: 2 * pairs], training.scale[rivals], network)
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()


def sample_windows(joined: Tensor, starts: Tensor, lengths: Tensor, frames: int) -> Tensor:
    """A random window of each performance in `joined`, at a random tempo, at times spliced from phrases."""
    device = joined.device
    tempo = torch.exp(0.7 * (torch.rand(len(starts), 1, device=device) - 0.5))
    offsets = torch.rand(len(starts), 8, device=device) * lengths[:, None]
    pieces = torch.arange(frames, device=device) // 170 % 8
    offsets = torch.where(_sometimes(offsets, 0.35), offsets[:, pieces], offsets[:, :1])
    places = offsets + tempo * torch.arange(frames, device=device)
    before, after = (
        joined[starts[:, None] + (places.long() + ahead) % lengths[:, None]].float() for ahead in (0, 1)
    )
    return torch.where((after - before).abs() < 300, torch.lerp(before, after, places % 1), before)


def warp(cents: Tensor, knots: Tensor) -> Tensor:
    """Move each semitone of every octave to `knots` [batch, 13], in cents, stretching what lies between."""
    semitones = cents.nan_to_num() / 100
    below = semitones.floor()
    svaras = below.long() % 12
    inside = torch.lerp(knots.gather(1, svaras), knots.gather(1, svaras + 1), semitones - below)
    return inside + 100 * (below - svaras) + 0 * cents


def roughen(cents: Tensor) -> Tensor:
    """Detune, smooth and shake the melody, then add a tracker's errors."""
    smooth = functional.avg_pool1d(cents[:, None], 5, 1, 2, count_include_pad=False)[:, 0]
    is_near = (smooth - cents).abs() < 150
    cents = torch.where(is_near, torch.lerp(cents, smooth, _amount(cents, 0.5, 1.3) - 0.15), cents)
    cents = cents + 11 * torch.randn_like(cents[:, :1]) + _amount(cents, 0.6, 22) * _wander(cents, 40)
    slope = cents.diff(dim=1, prepend=cents[:, :1]).abs()

    accompanist = cents.roll(20, dims=1) + 10 * _wander(cents, 10)
    cents = torch.where(cents.isnan() & _runs(cents, 20, 0.3, 0.9), accompanist, cents)
    drone = 700.0 * (_wander(cents, 40) > 0.6) + 4 * torch.randn_like(cents)
    cents = torch.where(cents.isnan() & _runs(cents, 25, 0.3, 0.9), drone, cents)
    cents = torch.where(_runs(cents, 10, 0.25, 0.25), drone, cents)
    cents = cents + _runs(cents, 6, 0.25, 0.08) * torch.where(_sometimes(cents, 0.5), 700, -700)
    cents = torch.where(_runs(cents, 4, 0.3, 0.12), 700 * _wander(cents, 12), cents)
    cents = torch.where(_runs(cents, 60, 0.15, 0.2), cents.roll(1, dims=0), cents)  # other music

    too_fast = _sometimes(cents, 0.25) & (slope > 25 + _amount(cents, 1, 80))
    lost = too_fast | _runs(cents, 4, 0.4, 0.3) | _runs(cents, 40, 0.3, 0.4)
    return (cents + _amount(cents, 0.6, 12) * torch.randn_like(cents)).masked_fill(lost, torch.nan)


def _perceptron(*widths: int) -> nn.Sequential:
    layers = [layer for ends in pairwise(widths) for layer in (nn.Linear(*ends), nn.ReLU())]
    return nn.Sequential(*layers[:-1])


def _manner_loss(manner: Tensor, ragas: Tensor, training: ContourTrainingSet) -> Tensor:
    """Supervised contrastive loss: windows of one raga should be each other's nearest."""
    same = ragas[:, None] == ragas
    svaras, origin = training.scale[ragas, SVARA_COLUMNS], training.origin[ragas]
    # Telling a real raga from an imitation of its scale would learn only the imitation's flaws.
    ignored = (svaras @ svaras.T > 11) & (origin[:, None] != origin)
    ignored |= torch.eye(len(ragas), dtype=torch.bool, device=ragas.device)
    log_chances = (SHARPNESS * manner @ manner.T).masked_fill(ignored, -1e4).log_softmax(dim=1)
    positive = same & ~ignored
    return -((log_chances * positive).sum(dim=1) / positive.sum(dim=1)).mean()


def _scale_loss(embedded: Tensor, scales: Tensor, network: ContourNetwork) -> Tensor:
    """Cross-entropy of each window's scale among the batch's, so a scale gains no prior from being frequent."""
    is_known = scales.any(dim=1)
    logits = (SHARPNESS * embedded @ functional.normalize(network.scales(scales)).T).masked_fill(
        ~is_known, -1e4
    )
    own = torch.arange(len(embedded) // 2, device=scales.device).repeat(2)
    return (functional.cross_entropy(logits, own, reduction="none") * is_known[own]).mean()


def _sometimes(like: Tensor, chance: float) -> Tensor:
    return torch.rand_like(like[:, :1]) < chance


def _amount(like: Tensor, chance: float, most: float) -> Tensor:
    """[batch, 1]: zero, or with this chance anything up to `most`."""
    return _sometimes(like, chance) * torch.rand_like(like[:, :1]) * most


def _wander(like: Tensor, frames: int) -> Tensor:
    """Noise of about unit spread that changes every so many frames."""
    points = 1.22 * torch.randn(len(like), 1, like.shape[1] // frames + 2, device=like.device)
    return functional.interpolate(points, like.shape[1], mode="linear")[:, 0]


def _runs(like: Tensor, frames: int, chance: float, most: float) -> Tensor:
    """A mask of runs about `frames` long, that in some contours covers a share of up to `most`."""
    return torch.special.ndtr(_wander(like, frames)) < _amount(like, chance, most)
