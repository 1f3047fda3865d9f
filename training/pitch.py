"""Train the pitch network: `python -m training.pitch`. It takes about 20 minutes on one core."""

import argparse
import random
from collections import deque
from collections.abc import Iterator
from pathlib import Path

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor
from torch.nn import functional

from training.pitch_mixes import Mixer, playable
from training.pitch_sources import UNKNOWN, phrases, recordings
from vecraga.raga.nets.pitch import SPECTRUM_STEPS, PitchNetwork
from vecraga.raga.pitch import CHUNK_FRAMES, STEPS, frames_of, spectra
from vecraga.runtime.weights import weights_path

_SPREAD_CENTS = 22
_TOLERANCE_CENTS = 70
_BATCH, _CROP_FRAMES = 5, 100
# Mixes cost more to make than to learn from, so each is used several times, cropped and transposed afresh.
_NEW_MIXES, _EVERY_STEPS, _KEPT_MIXES = 50, 70, 3000
_MOST_SHIFT_STEPS = 7

Example = tuple[Tensor, Tensor]
"""Features and true cents, with frames on the last axis."""


def _varied(features: Tensor, cents: Tensor) -> Example:
    start = random.randint(0, CHUNK_FRAMES - _CROP_FRAMES)
    features, cents = (x[..., start : start + _CROP_FRAMES].float() for x in (features, cents))
    shift = random.randint(-_MOST_SHIFT_STEPS, _MOST_SHIFT_STEPS)
    rows = (torch.arange(SPECTRUM_STEPS) - shift).clamp(0, SPECTRUM_STEPS - 1)
    long, short, level = features.split(SPECTRUM_STEPS)
    cents = torch.where(cents > 0, cents + shift * 100 / STEPS, cents)
    return torch.cat([long[rows], short[rows], level]), torch.where(
        (cents > 0) & ~playable(cents), UNKNOWN, cents
    )


def batches(mixer: Mixer, network: PitchNetwork) -> Iterator[Example]:
    kept: deque[Example] = deque(maxlen=_KEPT_MIXES)
    while True:
        for sound, cents in zip(*mixer.mixes(_NEW_MIXES), strict=True):
            features = network.features(*map(torch.tensor, spectra(frames_of(sound.numpy()))))
            kept.append((features[0].half(), cents))
        for _ in range(_EVERY_STEPS):
            crops, contours = zip(
                *(_varied(*example) for example in random.sample(kept, _BATCH)), strict=True
            )
            yield torch.stack(crops), torch.stack(contours)


def losses(network: PitchNetwork, features: Tensor, cents: Tensor) -> Tensor:
    """The loss of the pitch, the loss of the confidence, and the share of voiced frames that are right."""
    logits, trust = network.score(features)
    voiced, known = (cents > 0).float(), (cents != UNKNOWN).float()
    target = (-0.5 * ((network.cents[:, None] - cents[:, None]) / _SPREAD_CENTS) ** 2).softmax(dim=1)
    right = voiced * ((network.to_cents(logits.detach()) - cents).abs() < _TOLERANCE_CENTS)
    pitch = -(target * logits.log_softmax(dim=1)).sum(dim=1) * voiced
    confidence = functional.binary_cross_entropy_with_logits(trust, right, weight=known)
    return torch.stack([pitch.sum() / (voiced.sum() + 1), confidence, right.sum() / (voiced.sum() + 1)])


def train(network: PitchNetwork, stream: Iterator[Example], *, steps: int, rate: float) -> None:
    optimiser = torch.optim.AdamW(
        network.train().parameters(), rate, betas=(0.9, 0.98), weight_decay=0.02, fused=True
    )
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda step: min(1, (step + 1) / 200, (1 - step / steps) / 0.6)
    )
    recent = torch.zeros(3)
    for step in range(1, steps + 1):
        optimiser.zero_grad()
        found = losses(network, *next(stream))
        (found[0] + 1.5 * found[1]).backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        optimiser.step()
        schedule.step()
        recent += found.detach() / 300
        if step % 300 == 0:
            print(f"step {step}: pitch loss, confidence loss, right = {recent.numpy().round(3)}", flush=True)
            recent.zero_()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=10_000)
    parser.add_argument("--rate", type=float, default=5e-3, help="the highest learning rate")
    parser.add_argument("--start-from", type=Path, help="weights to train further")
    parser.add_argument("--out", type=Path, default=weights_path("pitch"))
    options = parser.parse_args()
    torch.set_flush_denormal(True)  # the tails of the targets are denormal, and slow every sum
    torch.manual_seed(options.steps)
    random.seed(options.steps)
    network = PitchNetwork()
    if options.start_from:
        network.load_state_dict(load_file(options.start_from))
    train(network, batches(Mixer(recordings(), phrases()), network), steps=options.steps, rate=options.rate)
    save_file(network.state_dict(), options.out)


if __name__ == "__main__":
    main()
