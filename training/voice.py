"""Train the voice network and fit its space: the benchmarks' held-out models, and the model that ships.

python -m training.voice [--scenes N] [--steps N] [--out FOLDER]
"""

import argparse
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import torch
from safetensors.torch import save_file
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, dropout1d

from training.voice_bank import Bank, synthetic_sources
from training.voice_examples import CHUNKS, usable_rows, write_examples
from training.voice_models import LEFT_OUT, held_out_folder
from training.voice_scenes import BUILDS, Stage
from training.voice_sources import MAYBE, ON, recorded_sources
from vecraga.numerics import means_by, whitening
from vecraga.runtime.weights import weights_path
from vecraga.voice.nets import heads as network
from vecraga.voice.spectrogram import MELS

_BATCH = 16
_ADAM_RATE, _MUON_RATE = 2e-3, 3e-3


class HeadsWithDecoder(nn.Module):
    """The heads, and a decoder of the dry voice. The decoder only adds a training loss, and is not saved."""

    def __init__(self) -> None:
        super().__init__()
        self.heads = network.Heads()
        self.dry_voice = nn.Linear(network.WIDTH, 4 * MELS)

    def forward(self, examples: np.ndarray) -> Tensor:
        """The losses of content, of voice activity and of the dry voice."""
        inputs, voice_mels, activity, allowed, knows_voice = (
            torch.from_numpy(np.ascontiguousarray(examples[name])).float()
            for name in ("inputs", "voice_mels", "activity", "allowed", "knows_voice")
        )
        output = self.heads.chunk(dropout1d(inputs.flatten(0, 1).mT, 0.1).mT)
        logits, _ = self.heads.context(output.summaries.reshape(len(examples), -1, network.SUMMARY))
        # The floor bounds what one wrong label can cost.
        content = -((logits.softmax(2) * allowed).sum(2) + 0.01).log().mean()
        activity = activity[:, ::2].reshape_as(output.voice_logits)
        sounds, is_sure = (activity == ON).float(), (activity != MAYBE).float()
        voice = binary_cross_entropy_with_logits(output.voice_logits, sounds, is_sure)
        dry_errors = (
            (self.dry_voice(output.steps).reshape_as(voice_mels) - voice_mels).abs().flatten(1).mean(1)
        )
        return torch.stack([content, voice, (dry_errors * knows_voice).mean()])


def train_heads(model: HeadsWithDecoder, examples: np.ndarray, rows: np.ndarray, *, steps: int) -> None:
    """From `examples[rows]`: Muon for the large matrices, which needs fewer steps, and AdamW for the rest."""
    momenta = {p: torch.zeros_like(p) for p in model.heads.chunk.parameters() if p.ndim == 2 and len(p) > 1}
    rest = [p for p in model.parameters() if p not in momenta]
    adam = torch.optim.AdamW(rest, betas=(0.9, 0.98), weight_decay=0.05, fused=True)
    passes = [rows[torch.randperm(len(rows))] for _ in range(steps * _BATCH // len(rows) + 1)]
    recent = []
    for step, batch in enumerate(np.concatenate(passes)[: steps * _BATCH].reshape(steps, _BATCH)):
        pace = min(0.02 + 25 * step / steps, 1, (1 - step / steps) / 0.7)
        losses = model(examples[batch])
        model.zero_grad()
        (losses @ torch.tensor([1, 0.5, 2])).backward()
        nn.utils.clip_grad_norm_(model.parameters(), 2)
        adam.param_groups[0]["lr"] = _ADAM_RATE * pace
        adam.step()
        for matrix, momentum in momenta.items():
            _muon_step(matrix, momentum, _MUON_RATE * pace)
        recent.append(losses.detach())
        if len(recent) == 100:
            print(
                f"step {step + 1} of {steps}: losses {torch.stack(recent).mean(0).numpy().round(3)}",
                flush=True,
            )
            recent = []


@torch.no_grad()
def _muon_step(matrix: Tensor, momentum: Tensor, rate: float) -> None:
    """In float32: torch's own Muon works in bfloat16, which many CPUs only emulate."""
    assert matrix.grad is not None
    update = matrix.grad.lerp(momentum.lerp_(matrix.grad, 0.1), 0.9)
    is_tall = len(update) > update.shape[1]
    wide = (update.T if is_tall else update) / (update.norm() + 1e-7)
    for _ in range(4):  # Newton-Schulz steps towards the nearest orthogonal matrix
        gram = wide @ wide.T
        wide = 3.4445 * wide + (2.0315 * gram @ gram - 4.775 * gram) @ wide
    matrix.mul_(1 - 0.1 * rate).sub_(wide.T if is_tall else wide, alpha=0.2 * rate * max(matrix.shape) ** 0.5)


DIM = 512
_SHRINKAGE = 0.5
"""Added to the covariance within singers, in units of its mean eigenvalue."""


def sung_statistics(examples: np.ndarray, rows: np.ndarray) -> tuple[Tensor, Tensor]:
    """The statistics and identity of each well sung chunk in `rows`."""
    is_sung = (examples["activity"][rows] == ON).reshape(len(rows), CHUNKS, -1).mean(axis=2) > 0.3
    identities = examples["identity"][rows, None].repeat(CHUNKS, axis=1)
    kept = is_sung & (identities >= BUILDS)
    return torch.tensor(examples["statistics"][rows][kept]), torch.tensor(identities[kept])


def fit_space(statistics: Tensor, identities: Tensor, *, dim: int = DIM) -> dict[str, Tensor]:
    """A centre `[F]`, and a projection `[F, dim]` onto the directions that vary most once whitened."""
    centre, scale = statistics.mean(0), statistics.std(0)
    scale += 0.2 * scale.median()  # a channel that is all but dead here would swamp the rest when it wakes
    standard = (statistics - centre) / scale
    members = identities.unique(return_inverse=True)[1].numpy()
    residuals = standard.numpy() - means_by(standard.numpy(), members)[members]
    matrix = torch.from_numpy(whitening(residuals, shrinkage=_SHRINKAGE))
    axes = torch.svd_lowrank(standard @ matrix, dim + 64)[2][:, :dim]
    projection = matrix @ axes / scale[:, None]
    return {"centre": centre, "projection": projection}


def save(folder: Path, model: HeadsWithDecoder, examples: np.ndarray, rows: np.ndarray) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    space = fit_space(*sung_statistics(examples, rows))
    for name, tensors in [("voice-heads", model.heads.state_dict()), ("voice-space", space)]:
        save_file({key: t.half().contiguous() for key, t in tensors.items()}, folder / f"{name}.safetensors")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scenes", type=int, default=7600, help="each takes 0.9 MB of temporary disk")
    parser.add_argument("--steps", type=int, default=1000, help="for each of the three models")
    parser.add_argument("--out", type=Path, help="a folder for all three models, instead of the repository's")
    options = parser.parse_args()
    torch.manual_seed(0)
    torch.set_flush_denormal(True)
    stage = Stage(Bank(chain(recorded_sources(), synthetic_sources(max(36, options.scenes // 120)))))
    with TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        examples = write_examples(Path(scratch) / "examples.npy", stage, options.scenes)
        for name, left_out in LEFT_OUT.items():
            model, rows = HeadsWithDecoder(), usable_rows(examples, left_out)
            train_heads(model, examples, rows, steps=options.steps)
            save(options.out / name if options.out else held_out_folder(name), model, examples, rows)
        # The shipped model continues from the last held-out one, on all the examples.
        rows = usable_rows(examples, ())
        train_heads(model, examples, rows, steps=options.steps)
        save(options.out or weights_path("voice-heads").parent, model, examples, rows)


if __name__ == "__main__":
    main()
