"""Train the voice network and fit its space: the benchmarks' held-out models, and the model that ships.

python -m training.voice [--steps N] [--out FOLDER]

A held-out model goes on from the weights in its folder, if there are any. The shipped one goes on from the last.
"""

import argparse
from collections.abc import Sequence
from itertools import chain, count
from pathlib import Path

import torch
from safetensors.torch import load_file, save_file

from training.voice_bank import Bank, synthetic_sources
from training.voice_models import LEFT_OUT, held_out_folder
from training.voice_network import Student, draw_batch, fit_centres, train
from training.voice_scenes import BUILDS, Stage
from training.voice_sources import recorded_sources
from vecraga.runtime.files import cache_folder
from vecraga.runtime.in_torch import best_device
from vecraga.runtime.weights import weights_path
from vecraga.voice.model import chunk_network

_ROWS = 16
_CHECKED_BATCHES = 5
_HEADS = "voice-heads.safetensors"


def train_model(bank: Bank, folder: Path, start: Path, left_out: Sequence[str], steps: int) -> None:
    student = Student((int(bank.singers.max()) + 1) * BUILDS)
    for name, tensor in (load_file(start / _HEADS) if (start / _HEADS).exists() else {}).items():
        student.weights()[name].copy_(tensor)
    stage, checks = Stage(bank, left_out, seed=None), []
    if left_out:
        strangers = Stage(bank, list(set(bank.origins) - {"synthetic", *left_out}))
        checks = [draw_batch(strangers, _ROWS) for _ in range(_CHECKED_BATCHES)]
    checkpoint = cache_folder() / "benchmarks" / f"voice-{folder.name}.checkpoint"
    train(student, (draw_batch(stage, _ROWS) for _ in count()), checks, steps, checkpoint)
    folder.mkdir(parents=True, exist_ok=True)
    _save(student.weights(), folder / _HEADS)
    centres = fit_centres(student, chunk_network(folder / _HEADS), bank, left_out)
    _save(student.singers.fit() | centres, folder / "voice-space.safetensors")


def _save(tensors: dict[str, torch.Tensor], path: Path) -> None:
    save_file({name: each.half().cpu().contiguous() for name, each in tensors.items()}, path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--steps", type=int, default=2000, help="for each of the three models")
    parser.add_argument("--out", type=Path, help="a folder for all three models, instead of the repository's")
    options = parser.parse_args()
    torch.manual_seed(0)
    torch.set_flush_denormal(True)
    torch.set_default_device(best_device())
    bank = Bank(chain(recorded_sources(), synthetic_sources(96)))
    for name, left_out in LEFT_OUT.items():
        folder = options.out / name if options.out else held_out_folder(name)
        train_model(bank, folder, folder, left_out, options.steps)
    train_model(bank, options.out or weights_path("voice-heads").parent, folder, (), options.steps)


if __name__ == "__main__":
    main()
