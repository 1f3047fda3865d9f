"""Train the voice network and fit its space: the benchmarks' held-out models, and the model that ships.

python -m training.voice [--scenes N] [--steps N]
"""

import argparse
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import torch
from safetensors.torch import save_file

from benchmarks.voice_models import LEFT_OUT, held_out_folder
from training.voice_bank import Bank, synthetic_sources
from training.voice_learner import Learner, teach
from training.voice_lessons import usable_rows, write_lessons
from training.voice_scenes import Stage
from training.voice_sources import recorded_sources
from training.voice_space import fit_space, sung_statistics
from vecraga.networks.shipped import weights_path


def save(folder: Path, learner: Learner, lessons: np.ndarray, rows: np.ndarray) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    space = fit_space(*sung_statistics(lessons, rows))
    for name, tensors in [("voice-heads", learner.heads.state_dict()), ("voice-space", space)]:
        save_file({key: t.half().contiguous() for key, t in tensors.items()}, folder / f"{name}.safetensors")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scenes", type=int, default=7600, help="each takes 0.9 MB of temporary disk")
    parser.add_argument("--steps", type=int, default=1000, help="for each of the three models")
    options = parser.parse_args()
    torch.manual_seed(0)
    torch.set_flush_denormal(True)
    stage = Stage(Bank(chain(recorded_sources(), synthetic_sources(max(36, options.scenes // 120)))))
    with TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        lessons = write_lessons(Path(scratch) / "lessons.npy", stage, options.scenes)
        for name, left_out in LEFT_OUT.items():
            learner, rows = Learner(), usable_rows(lessons, left_out)
            teach(learner, lessons, rows, steps=options.steps)
            save(held_out_folder(name), learner, lessons, rows)
        # What ships goes on from the last held-out model, with everything.
        rows = usable_rows(lessons, ())
        teach(learner, lessons, rows, steps=options.steps)
        save(weights_path("voice-heads").parent, learner, lessons, rows)


if __name__ == "__main__":
    main()
