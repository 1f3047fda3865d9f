"""Train the voice network and fit its space: the model that ships, and the benchmarks' held-out models.

python -m training.voice [--minutes M] [--rows N] [--every N]
"""

import argparse
import time
from collections.abc import Sequence
from itertools import chain
from pathlib import Path

import torch
from safetensors.torch import save_file

from benchmarks.voice_models import LEFT_OUT, held_out_folder
from training.voice_bank import Bank, synthetic_sources
from training.voice_learner import Learner, prepare
from training.voice_scenes import Stage
from training.voice_sources import recorded_sources
from training.voice_space import fit_space, raw_statistics
from vecraga.networks.shipped import weights_path
from vecraga.voice.whisper import WhisperStart, load_whisper

_SHARE_FOR_THE_SPACE = 0.06


def train(
    learners: Sequence[Learner], stage: Stage, whisper: WhisperStart, *, rows: int, seconds: float
) -> None:
    started, steps, reports, recent = time.monotonic(), 0, 0, []
    while (progress := (time.monotonic() - started) / seconds) < 1:
        lesson = prepare(stage.draw(rows), whisper)
        recent.append(torch.stack([learner.step(lesson, progress) for learner in learners]))
        steps += 1
        if progress * 10 > reports + 0.9:
            losses = torch.stack(recent).mean(0).cpu().numpy().round(3).tolist()
            print(f"step {steps}: content, voice, separation and singer losses {losses}", flush=True)
            reports, recent = reports + 1, []


def remix_statistics(
    learners: Sequence[Learner], stage: Stage, whisper: WhisperStart, *, rows: int, seconds: float
) -> list[tuple[torch.Tensor, torch.Tensor]]:
    """Per learner: the raw statistics of fresh scenes, and their identities."""
    batches, started = [], time.monotonic()
    while time.monotonic() - started < seconds:
        lesson = prepare(stage.draw(rows), whisper)
        batches.append([raw_statistics(learner, lesson) for learner in learners])
    return [
        (torch.cat([raw for raw, _ in own]), torch.cat([identities for _, identities in own]))
        for own in zip(*batches, strict=True)
    ]


def save(folder: Path, learner: Learner, space: dict[str, torch.Tensor]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name, tensors in [("voice-heads", learner.heads.state_dict()), ("voice-space", space)]:
        halved = {key: tensor.half().cpu().contiguous() for key, tensor in tensors.items()}
        save_file(halved, folder / f"{name}.safetensors")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=3, help="3 suit an H100; a CPU needs days")
    parser.add_argument("--rows", type=int, default=256, help="scenes in a batch")
    parser.add_argument("--every", type=int, default=1, help="use every Nth recording, for a trial")
    options = parser.parse_args()
    device = "cuda" if torch.cuda.is_available() else "cpu"
    torch.manual_seed(0)
    torch.backends.cudnn.enabled = False  # it would plan afresh for each learner's changing batch size
    bank = Bank(
        chain(recorded_sources(every=options.every), synthetic_sources(2 * options.rows, device)), device
    )
    stage, whisper, seconds = Stage(bank), load_whisper().to(device), 60 * options.minutes
    left_out = {weights_path("voice-heads").parent: ()} | {held_out_folder(n): s for n, s in LEFT_OUT.items()}
    learners = [Learner(origins, bank.singers.max() + 1, device) for origins in left_out.values()]
    train(learners, stage, whisper, rows=options.rows, seconds=seconds)
    remixes = remix_statistics(
        learners, stage, whisper, rows=options.rows, seconds=seconds * _SHARE_FOR_THE_SPACE
    )
    for folder, learner, (raw, identities) in zip(left_out, learners, remixes, strict=True):
        save(folder, learner, fit_space(raw, identities))


if __name__ == "__main__":
    main()
