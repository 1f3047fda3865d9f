"""Pass performances through sound and the pitch tracker, so that they carry its real errors. Imports torch."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from itertools import batched
from random import Random

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad

from training.augmentation import chance, degrade, reverberate, sometimes, uniform
from training.corpus import audio_files, samples
from training.optimiser import on_gpu
from training.raga_models import training_sets
from training.raga_synthesis import PERFORMANCE_FRAMES
from training.svara_labels import more_tracks, raga_only
from training.svara_synthesis import Performance
from training.synthesis import play, to_hz, unit_level
from training.synthesis_backing import chords
from vecraga.raga import pitch
from vecraga.raga.nets.pitch import PitchNetwork
from vecraga.runtime.in_torch import load_state
from vecraga.runtime.weights import load_weights

_LEADS = ("voice",) * 6 + ("bowed", "flute", "reed", "plucked")


def retracked_excerpts(each: int) -> dict[str, list[Performance]]:
    """By track id, 40 s excerpts. The traditions' tracks come from different trackers, and this hides that."""
    rng, ids, excerpts = Random(0), [], []
    for track in [*training_sets()["all"], *more_tracks()]:
        whole = raga_only(track)
        for _ in range(
            6 * each if track.tradition == "hindustani" else each // (1 + (track.source == "kritis"))
        ):
            ids.append(track.id)
            excerpts.append(
                whole.excerpt(
                    rng.randrange(max(1, len(whole.cents) - PERFORMANCE_FRAMES)), PERFORMANCE_FRAMES
                )
            )
    found: dict[str, list[Performance]] = {
        track.id: [] for track in [*training_sets()["all"], *more_tracks()]
    }
    for track_id, heard in zip(ids, retracked(excerpts, rng), strict=True):
        found[track_id].append(heard)
    return found


@torch.no_grad()
def retracked(performances: Sequence[Performance], rng: Random) -> list[Performance]:
    """The first 40 s of each as the tracker hears it, with an accompanist, a drone and drums, in a room."""
    found = []
    for batch in batched(performances, 96 if on_gpu() else 2, strict=False):
        rows = [np.resize(each.cents, PERFORMANCE_FRAMES) for each in batch]
        relative = torch.as_tensor(np.array(rows, np.float32))
        tonics = uniform(relative, 2400, 3900)
        heard = _track(_perform((relative + tonics).nan_to_num(), tonics, rng)) - tonics
        found += [
            replace(each, cents=cents[: len(each.cents)], svaras=each.svaras[:PERFORMANCE_FRAMES])
            for each, cents in zip(batch, heard.half().cpu().numpy(), strict=True)
        ]
    return found


def _perform(cents: Tensor, tonics_cents: Tensor, rng: Random) -> Tensor:
    sound = play(cents, rng.choice(_LEADS))
    if rng.random() < 0.5:
        follower = play(cents.roll(rng.randint(3, 25), 1), rng.choice(("bowed", "reed")))
        sound += follower * uniform(sound, 0.15, 0.9)
    if rng.random() < 0.1:
        sound += chords(tonics_cents[:, 0], cents.shape[1]) * uniform(sound, 0.2, 1)
    tanpuras, drums = _backings()
    drone, drone_hz = rng.choice(tanpuras)
    for backing, speed, share in ((drone, to_hz(tonics_cents) / drone_hz, 0.8), (drums, 1, 0.5)):
        places = (uniform(sound, 0, len(backing)).double() + speed * torch.arange(sound.shape[1])).long()
        sound += unit_level(backing[places % len(backing)]) * uniform(sound, 0.1, 1.1) * chance(sound, share)
    return unit_level(degrade(sometimes(reverberate, sound, 0.6)))


def _track(sound: Tensor) -> Tensor:
    """As `track_pitch`, for rows of whole chunks on any device, with NaN for no pitch."""
    spectra = []
    for window in pitch.WINDOWS:
        size = len(window)
        frames = pad(sound, (size // 2, size // 2 - 1)).unfold(1, size, pitch.HOP) * torch.as_tensor(window)
        magnitudes = torch.fft.rfft(frames, norm="ortho")[..., : int(pitch.BAND * size)].abs()
        spectra.append(magnitudes.reshape(-1, pitch.CHUNK_FRAMES, magnitudes.shape[2]))
    cents, confidence = _tracker()(*spectra)
    return cents.masked_fill(confidence < 0.5, torch.nan).reshape(len(sound), -1)


@cache
def _tracker() -> PitchNetwork:
    return load_state(PitchNetwork(), load_weights("pitch")).eval()


@cache
def _backings() -> tuple[list[tuple[Tensor, float]], Tensor]:
    """Each tanpura with its tonic, and the drums end to end."""
    tanpuras = [
        (torch.tensor(samples(file)), file.tonic_hz) for file in audio_files("tanpura") if file.tonic_hz
    ]
    return tanpuras, torch.cat([unit_level(torch.tensor(samples(file))) for file in audio_files("drums")])
