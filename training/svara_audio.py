"""Pass performances through sound and the pitch tracker, so that they carry its real errors. Imports torch."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from random import Random

import numpy as np
import torch

from training.augmentation import degrade, reverberate, sometimes
from training.corpus import audio_files, samples
from training.raga_models import training_sets
from training.raga_synthesis import PERFORMANCE_FRAMES
from training.svara_labels import raga_only
from training.svara_synthesis import Performance
from training.synthesis import play
from vecraga.raga.contour import cents_to_hz, hz_to_cents
from vecraga.raga.pitch import track_pitch

_LEADS = ("voice",) * 6 + ("bowed", "flute", "reed", "plucked")


def retracked_excerpts() -> dict[str, list[Performance]]:
    """By track id, 40 s excerpts. The traditions' tracks come from different trackers, and this hides that."""
    rng, found = Random(0), {}
    for track in training_sets()["all"]:
        whole, count = (
            raga_only(track),
            6 if track.tradition == "hindustani" else int(track.source != "kritis"),
        )
        starts = [rng.randrange(max(1, len(whole.cents) - PERFORMANCE_FRAMES)) for _ in range(count)]
        found[track.id] = retracked([whole.excerpt(start, PERFORMANCE_FRAMES) for start in starts], rng)
    return found


def retracked(performances: Sequence[Performance], rng: Random) -> list[Performance]:
    """Each as the tracker hears it, over a real tanpura and drums, with an accompanist, in a room."""
    (tanpuras, drums), found = _backings(), []
    for performance in performances:
        tonic_cents = float(hz_to_cents(rng.uniform(110, 260)))
        cents = torch.from_numpy(performance.cents.astype(np.float32) + tonic_cents).nan_to_num()[None]
        sound = play(cents, rng.choice(_LEADS))
        if rng.random() < 0.4:
            follower = play(cents.roll(rng.randint(3, 25), 1), rng.choice(("bowed", "reed")))
            sound += follower * rng.uniform(0.15, 0.7)
        drone, drone_hz = rng.choice(tanpuras)
        for backing, speed, chance in ((drone, cents_to_hz(tonic_cents) / drone_hz, 0.85), (drums, 1, 0.5)):
            if rng.random() < chance:
                places = (rng.randrange(len(backing)) + speed * np.arange(sound.shape[1])).astype(int)
                sound += torch.from_numpy(backing[places % len(backing)] / backing.std()) * rng.uniform(
                    0.1, 0.9
                )
        tracked, _ = track_pitch(degrade(sometimes(reverberate, sound, 0.6))[0].numpy())
        relative = np.where(tracked > 0, tracked - tonic_cents, np.nan).astype(np.float16)
        found.append(replace(performance, cents=relative))
    return found


@cache
def _backings() -> tuple[list[tuple[np.ndarray, float]], np.ndarray]:
    """Each tanpura with its tonic, and the drums end to end."""
    tanpuras = [(samples(file), file.tonic_hz) for file in audio_files("tanpura") if file.tonic_hz]
    return tanpuras, np.concatenate([samples(file) / samples(file).std() for file in audio_files("drums")])
