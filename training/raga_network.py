"""Train the contour networks: pretraining on synthesis alone, then tuning. Runs in a worker process."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from itertools import pairwise, product
from random import Random

import numpy as np
import torch
from safetensors.numpy import load_file, save_file

from training.corpus import Track
from training.raga_grammar import key_of
from training.raga_models import network_path, training_sets
from training.raga_synthesis import invent_ragas
from vecraga.raga.catalogue import by_key, ragas
from vecraga.raga.contour import above_tonic
from vecraga.raga.features import Scale, scale_features, scale_of
from vecraga.raga.nets.contour import ContourNetwork, ContourTrainingSet, from_arrays, to_arrays, train
from vecraga.runtime.in_torch import best_device


def train_networks(names: Sequence[str]) -> None:
    """Write a network for each of these training sets."""
    torch.manual_seed(0)
    torch.set_flush_denormal(True)
    invented = invented_set(*invent_ragas(16_000, each=3, seed=0), best_device())
    if not (path := network_path("synthetic")).exists():
        network = ContourNetwork().to(best_device())
        train(network, invented, steps=1800, pairs=192, rate=2e-3)
        path.parent.mkdir(parents=True, exist_ok=True)
        save_file(to_arrays(network), path)
    for name in names:
        tune(name, invented)


def tune(name: str, invented: ContourTrainingSet) -> None:
    torch.manual_seed(0)
    network = from_arrays(load_file(network_path("synthetic"))).to(best_device())
    recorded = recorded_set(training_sets()[name], best_device(), warped_share=0.35)
    train(network, recorded.followed_by(invented, share=0.25), steps=360, pairs=128, rate=2e-3)
    save_file(to_arrays(network), network_path(name))


WARPS_EACH = 24

Warp = tuple[float, ...]
"""Where each of the 13 semitones of an octave goes."""


def invented_set(scales: list[Scale], contours: np.ndarray, device: str) -> ContourTrainingSet:
    return ContourTrainingSet.of(list(contours), scale_features(scales, in_concert=False), device=device)


def recorded_set(training: Sequence[Track], device: str, *, warped_share: float) -> ContourTrainingSet:
    """Real tracks, and the same tracks warped to other ragas' scales."""
    by_raga = defaultdict(list)
    for track in training:
        by_raga[key_of(track.raga, track.tradition)].append(_contour(track))
    scales = [scale_of(by_key(key)) for key in by_raga]
    real = ContourTrainingSet.of(
        list(by_raga.values()), scale_features(scales, in_concert=True), device=device
    )
    # There are few Hindustani tracks, but half of what the network is used on will be Hindustani.
    chance = real.chance * torch.tensor([1 + (s.tradition == "hindustani") for s in scales], device=device)
    real = replace(real, chance=chance / chance.sum())

    warps = [(row, warp) for row, scale in enumerate(scales) for warp in _warps(scale)]
    rows = torch.tensor([row for row, _ in warps], device=device)
    features = scale_features([_warped(scales[row], warp) for row, warp in warps], in_concert=True)
    warped = replace(
        real,
        first=real.first[rows],
        count=real.count[rows],
        chance=real.chance[rows] / real.chance[rows].sum(),
        knots=100 * torch.tensor([warp for _, warp in warps], device=device),
        scale=torch.tensor(features, device=device),
        origin=real.origin[rows],
    )
    return real.followed_by(warped, share=warped_share)


@cache
def _contour(track: Track) -> np.ndarray:
    return above_tonic(track.cents, track.tonic_hz)


@cache
def _warps(scale: Scale) -> list[Warp]:
    """Moves of a semitone, sparing Sa and Pa, that give the svaras of another raga. Two svaras may merge."""
    svaras = sorted(scale.svaras)
    options, weights = [], []
    for moved in product(*([s] if s in (0, 7) else [s - 1, s, s + 1] for s in svaras)):
        gaps = [after - before for before, after in pairwise((*moved, 12))]
        popularity = _popularity()[frozenset(svara % 12 for svara in moved)]
        if popularity and list(moved) != svaras and min(gaps) >= 0 and gaps.count(0) <= 2:
            options.append(tuple(np.interp(range(13), [*svaras, 12], [*moved, 12]).tolist()))
            weights.append(popularity**0.5 * 0.3 ** gaps.count(0))
    return sorted(set(Random(0).choices(options, weights, k=WARPS_EACH))) if options else []


def _warped(scale: Scale, warp: Warp) -> Scale:
    def moved(path: tuple[int, ...]) -> tuple[int, ...]:
        pitches = [pitch - pitch % 12 + round(warp[pitch % 12]) for pitch in path]
        return (pitches[0], *(after for before, after in pairwise(pitches) if after != before))

    return Scale(moved(scale.ascent), moved(scale.descent), scale.tradition)


@cache
def _popularity() -> dict[frozenset[int], float]:
    popularity: dict[frozenset[int], float] = defaultdict(float)
    for raga in ragas():
        popularity[scale_of(raga).svaras] += raga.prior
    return popularity
