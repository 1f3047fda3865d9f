"""What performers and pitch trackers do to a contour, in batches. Import this only in a worker process.

Contours are [batch, frames] in cents above Sa, with NaN where there is no pitch.
"""

import torch
from torch import Tensor
from torch.nn import functional


def read_windows(joined: Tensor, starts: Tensor, lengths: Tensor, frames: int) -> Tensor:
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
