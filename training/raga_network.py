"""Train the contour networks: pretraining on synthesis alone, then tuning. Runs in a worker process."""

from collections.abc import Sequence

import torch
from safetensors.numpy import load_file, save_file

from benchmarks.raga_models import network_path, training_sets
from training.raga_lessons import invented_lessons, recorded_lessons
from training.raga_synthesis import invent_ragas
from vecraga.networks.in_torch import best_device
from vecraga.raga.contour_network import ContourNetwork, from_arrays, to_arrays
from vecraga.raga.contour_training import Lessons, train


def train_networks(names: Sequence[str]) -> None:
    """Write a network for each of these training sets."""
    torch.manual_seed(0)
    torch.set_flush_denormal(True)
    invented = invented_lessons(*invent_ragas(16_000, each=3, seed=0), best_device())
    if not (path := network_path("synthetic")).exists():
        network = ContourNetwork().to(best_device())
        train(network, invented, steps=1800, pairs=192, rate=2e-3)
        path.parent.mkdir(parents=True, exist_ok=True)
        save_file(to_arrays(network), path)
    for name in names:
        tune(name, invented)


def tune(name: str, invented: Lessons) -> None:
    torch.manual_seed(0)
    network = from_arrays(load_file(network_path("synthetic"))).to(best_device())
    recorded = recorded_lessons(training_sets()[name], best_device(), warped_share=0.35)
    train(network, recorded.followed_by(invented, share=0.25), steps=360, pairs=128, rate=2e-3)
    save_file(to_arrays(network), network_path(name))
