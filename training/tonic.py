"""Train the tonic networks: `python -m training.tonic`. It takes about two minutes on one core."""

from collections.abc import Callable

import numpy as np
import torch
from safetensors.numpy import save_file
from torch import Tensor, nn

from training.corpus import Track, cached, tracks
from training.tonic_examples import drone_example, passage, plain_tune, real_clutter
from vecraga.raga import tonic as tonic_model
from vecraga.raga.contour import class_interval, hz_to_cents
from vecraga.raga.nets.tonic import DroneNetwork, MelodyNetwork
from vecraga.raga.tonic import CLASSES, LOWEST_SA_CENTS
from vecraga.runtime.weights import weights_path

VERSION = "tonic-1"
"""Names the cached examples and the benchmark's cached models."""
Weights = dict[str, np.ndarray]

_EXAMPLES = 40_000
_PLAIN_SHARE = 0.15
_TRAINING_CLASSES = 60  # the melody network's waves can be read off at any resolution
_LABEL_SPREAD_CENTS = 12


def _melody_examples() -> Weights:
    """Cues, tonics in cents, and the index of each example's track (-1 for a plain tune)."""
    random = np.random.default_rng(0)
    # The tonics of `kritis` are estimates, and Hindustani tracks are few.
    shares = np.array(
        [{"kritis": 0.5, "bridges": 4, "varnam": 0.5}.get(t.source, 1) * bool(t.tonic_hz) for t in tracks()]
    )
    shares *= [min(1, len(track.cents) / 12000) for track in tracks()]
    found = []
    for index in random.choice(len(shares), _EXAMPLES, p=shares / shares.sum()):
        track, plain = tracks()[index], random.random() < _PLAIN_SHARE
        cents, tonic = plain_tune(random) if plain else passage(track.cents, track.tonic_hz, random)
        if np.count_nonzero(cents) >= 25:
            found.append((tonic_model.melody_cues(cents), tonic, -1 if plain else index))
    return dict(zip(("cues", "tonic_cents", "track"), map(np.array, zip(*found, strict=True)), strict=True))


def _train(name: str, network: nn.Module, loss: Callable[[], Tensor], *, steps: int, decay: float) -> Weights:
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=decay, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 0.015, total_steps=steps, pct_start=0.1)
    for _ in range(steps):
        optimiser.zero_grad()
        loss().backward()
        optimiser.step()
        schedule.step()
    return {key: weight.numpy() for key, weight in network.state_dict(prefix=f"{name}.").items()}


def _cross_entropy(logits: Tensor, tonic_cents: Tensor) -> Tensor:
    """Cross-entropy of logits [batch, pitch classes from A] against slightly blurred tonics."""
    apart = class_interval(torch.arange(logits.shape[1]) * (1200 / logits.shape[1]) - tonic_cents[:, None])
    return torch.nn.functional.cross_entropy(
        logits, (-0.5 * (apart / _LABEL_SPREAD_CENTS) ** 2).softmax(dim=1)
    )


def fit_melody(allowed: Callable[[Track], bool], *, steps: int = 1500) -> Weights:
    """The melody network and the usual place of Sa in a melody's range, from the allowed tracks."""
    torch.manual_seed(0)
    examples = cached(f"{VERSION}/examples", _melody_examples)
    usable = np.flatnonzero(np.array([*map(allowed, tracks()), True])[examples["track"]])
    cues, tonics = (
        torch.tensor(examples["cues"][usable]),
        torch.tensor(examples["tonic_cents"][usable]).float(),
    )
    network = MelodyNetwork(_TRAINING_CLASSES)

    def loss() -> Tensor:
        rows = torch.randint(len(cues), (96,))
        return _cross_entropy(network(cues[rows].real, cues[rows].imag), tonics[rows])

    known = [track for track in tracks() if allowed(track) and track.tonic_hz and track.source != "kritis"]
    rises = [np.median(track.cents[track.cents > 0]) - hz_to_cents(track.tonic_hz) for track in known]
    middle = {"median_above_sa_cents": np.array([np.median(rises)], np.float32)}
    return _train("melody", network, loss, steps=steps, decay=0.3) | middle


def fit_drone(*, steps: int = 2500) -> Weights:
    """The drone network. It sees only simulated drones."""
    torch.manual_seed(0)
    random, clutter = np.random.default_rng(0), real_clutter()
    evidence, tonics = map(
        np.array, zip(*(drone_example(clutter, random) for _ in range(_EXAMPLES)), strict=True)
    )
    network = DroneNetwork()

    def loss() -> Tensor:
        rows = random.integers(len(evidence), size=32)
        logits = network(torch.tensor(tonic_model.drone_cues(evidence[rows])))
        return _cross_entropy(
            logits.view(-1, 2, CLASSES).logsumexp(dim=1), torch.tensor(tonics[rows] - LOWEST_SA_CENTS).float()
        )

    return _train("drone", network, loss, steps=steps, decay=0.02)


def main() -> None:
    save_file(fit_melody(lambda _: True) | fit_drone(), weights_path("tonic"))


if __name__ == "__main__":
    main()
