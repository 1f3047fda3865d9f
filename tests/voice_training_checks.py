"""The torch side of test_training.py, run in a worker."""

from itertools import repeat

import numpy as np
import torch

from training import augmentation
from training.voice_bank import Bank
from training.voice_network import Student, draw_batch, fit_space, train
from training.voice_scenes import BACKINGS, BUILDS, LEADS, Stage
from training.voice_sources import OFF, ON, Source
from vecraga.voice.timeline import SPEECH, VOCAL


def measure():
    torch.manual_seed(0)
    return _augmented() | _whitened() | _learnt()


def _augmented():
    click = torch.zeros(8, 32000).index_fill(1, torch.tensor(9000), 1)
    effects = (augmentation.reverberate, augmentation.equalise, augmentation.limit_band)
    return {
        "click_samples": {place for effect in effects for place in effect(click).argmax(1).tolist()},
        "silence_survives": bool(augmentation.degrade(0 * click, strength=9).isfinite().all()),
    }


def _whitened():
    """Forty voices, under a backing that is four times as strong and moves every feature alike."""
    identities = torch.arange(400) % 40
    statistics = torch.randn(40, 100)[identities] + 4 * torch.randn(400, 1) + 0.3 * torch.randn(400, 100)
    space = fit_space(statistics, identities, dim=30)
    vectors = torch.nn.functional.normalize((statistics - space["centre"]) @ space["projection"])
    return {
        "voices_found": float(((vectors[40:] @ vectors[:40].T).argmax(1) == identities[40:]).float().mean())
    }


def _learnt():
    tone, noise = np.sin(0.1 * np.arange(32000)), np.random.default_rng(0).normal(size=32000)
    voices = {pool for pool, lead in LEADS.items() if lead.content in (VOCAL, SPEECH)}
    sources = [
        Source(pool, "tone", pool, tone, np.full(100, ON))
        if pool in voices
        else Source(pool, "noise", "", noise, np.full(100, OFF))
        for pool in sorted(LEADS | BACKINGS)
    ]
    bank = Bank(sources)
    batch, student = draw_batch(Stage(bank), 8), Student((bank.singers.max() + 1) * BUILDS)
    before = student.losses(batch)
    train(student, repeat(batch), [], 5, None)
    allowed, without_voices = batch.scenes.allowed, Stage(bank, ["tone"]).draw(8).allowed
    return {
        "loss_ratios": (student.losses(batch) / before).tolist(),
        "every_frame_has_an_answer": bool(allowed.any(dim=2).all()),
        "vocal_frames": [int(each[..., VOCAL].sum()) for each in (allowed, without_voices)],
    }
