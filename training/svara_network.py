"""Train the svara networks: a base on synthesis alone, then copies tuned on real singing. Runs in a worker."""

from collections import Counter
from collections.abc import Sequence
from random import Random

import numpy as np
import torch
from safetensors.numpy import save_file
from torch import Tensor
from torch.nn import functional

from training.raga_models import training_sets
from training.svara_labels import (
    gamaka_shapes,
    more_tracks,
    phrase_passages,
    raga_only,
    realigned,
    spliced,
    transposed,
    varnam_passages,
)
from training.svara_models import (
    PARTS,
    VARNAM_RAGAS,
    cached_path,
    kept,
    part_without,
    real_through_audio,
    svara_network,
    synthetic_through_audio,
    training_tracks,
)
from training.svara_synthesis import UNKNOWN, Performance, draw_scale, synthetic
from vecraga.raga.nets.contour import roughen, warp
from vecraga.raga.nets.svaras import SvaraNetwork
from vecraga.raga.svara_model import CHUNK_FRAMES, STEP_FRAMES
from vecraga.runtime.in_torch import load_state, warmup_schedule

BASE_STEPS, TUNING_STEPS = 3000, 1200
_CHECKS = 10


class Source:
    """Performances to draw chunks from, `rows` in each batch."""

    def __init__(
        self, performances: Sequence[Performance], rows: int, *, warped: float = 0, rough: float = 0
    ) -> None:
        self.performances, self.rows, self.warped, self.rough = performances, rows, warped, rough
        sizes = Counter(each.scale for each in performances)
        # Few real ragas have many recordings, and few recordings are Hindustani.
        weights = [sizes[each.scale] ** -0.6 * (3 if each.carnatic == 0 else 1) for each in performances]
        self.cumulative = np.cumsum(weights if warped else np.ones(len(performances))).tolist()

    def draw(self, rng: Random) -> list[np.ndarray]:
        """One chunk at a random tempo: cents, svaras, scale, tradition, warping knots, whether to roughen."""
        (chosen,) = rng.choices(self.performances, cum_weights=self.cumulative)
        places = np.arange(CHUNK_FRAMES) * 1.35 ** rng.uniform(-1, 1)
        places += rng.uniform(0, max(0, len(chosen.cents) - places[-1] - 2))
        before, after = (chosen.cents.take(places.astype(int) + n, mode="wrap").astype(float) for n in (0, 1))
        cents = np.where(np.abs(after - before) < 300, before + (after - before) * (places % 1), before)
        svaras = chosen.svaras.take((places[::STEP_FRAMES] + 1).astype(int), mode="wrap")
        own = sorted(chosen.scale.svaras)
        moved = _moved(own, rng) if rng.random() < self.warped else own
        knots = np.interp(range(13), [*own, 12], [*moved, 12])
        svaras = np.where(svaras == UNKNOWN, UNKNOWN, knots.round()[svaras] % 12)
        in_raga = np.bincount(moved, minlength=12)
        return [
            cents,
            svaras,
            in_raga,
            np.array(chosen.carnatic),
            100 * knots,
            np.array(rng.random() < self.rough),
        ]


def _moved(svaras: list[int], rng: Random) -> list[int]:
    """Another scale, with some svaras other than Sa and Pa a semitone away."""
    moved = list(svaras)
    for index in rng.choices(range(1, len(svaras)), k=6):
        new = svaras[index] + rng.choice((-1, 1))
        if 7 not in (new, svaras[index]) and moved[index - 1] < new < [*moved, 12][index + 1]:
            moved[index] = new
    return moved


def draw_batch(sources: Sequence[Source], rng: Random) -> list[Tensor]:
    """Cents with NaN for no pitch, svaras per step, the scale and the tradition."""
    chunks = [source.draw(rng) for source in sources for _ in range(source.rows)]
    cents, svaras, in_raga, carnatic, knots, rough = (
        torch.from_numpy(np.array(column, np.float32)) for column in zip(*chunks, strict=True)
    )
    cents = warp(cents, knots)
    cents = torch.where(rough[:, None] > 0, roughen(cents), cents + 8 * torch.randn(len(cents), 1))
    return [cents, svaras.long(), in_raga, carnatic]


def losses(network: SvaraNetwork, batch: Sequence[Tensor]) -> Tensor:
    """For labelled steps, for steps where only the raga is known, for the scale and for the tradition."""
    cents, svaras, in_raga, carnatic = batch
    with torch.autocast("cpu", torch.bfloat16):
        logits, scale, tradition = network(cents.nan_to_num(), cents.isfinite().float())
    logs, voiced = logits.log_softmax(dim=2), cents[:, ::STEP_FRAMES].isfinite()
    labelled = voiced & (svaras != UNKNOWN)
    unlabelled = voiced & (svaras == UNKNOWN).all(dim=1, keepdim=True)
    gaps = (logs.exp().detach() - _within_raga(logs.exp().detach(), in_raga[:, None])) * logs
    off_scale = (logs.exp() * (1 - in_raga[:, None])).sum(dim=2).detach()
    # Its value is the probability outside the raga; its gradient is that of the cross-entropy.
    corrections = off_scale + (gaps - gaps.detach()).sum(dim=2)
    parts = [
        -(logs.gather(2, svaras.clamp_min(0)[..., None])[..., 0] * labelled).sum() / (labelled.sum() + 1),
        (corrections * unlabelled).sum() / (unlabelled.sum() + 1),
        functional.binary_cross_entropy_with_logits(scale, in_raga),
        functional.binary_cross_entropy_with_logits(tradition, carnatic),
    ]
    return torch.stack(parts)


def _within_raga(chances: Tensor, in_raga: Tensor) -> Tensor:
    """With the probability of each foreign svara handed to its neighbours in the raga.

    Sa and Pa get little. Simply rewarding any svara of the raga teaches the network to hear them everywhere.
    """
    takes = in_raga * torch.tensor([0.1 if svara in (0, 7) else 1 for svara in range(12)])
    takers = takes.roll(1, 2) + takes.roll(-1, 2)
    given = chances * (1 - in_raga) * (takers > 0)
    shared = given / (takers + 1e-9)
    return chances - given + takes * (shared.roll(1, 2) + shared.roll(-1, 2))


def train(
    network: SvaraNetwork, sources: Sequence[Source], held_out: Sequence[Source], *, steps: int, rate: float
) -> None:
    """Prints the four losses on each held-out source as it goes."""
    rng, shares = Random(0), torch.tensor([1, 0.3, 2, 0.15])
    checks = [draw_batch([source], rng) for source in held_out]
    matrices = [each for each in network.parameters() if each.ndim == 2 and len(each) > 13]
    others = [each for each in network.parameters() if each.ndim < 2 or len(each) <= 13]
    optimisers = [
        torch.optim.Muon(matrices, rate, weight_decay=0.05, adjust_lr_fn="match_rms_adamw"),
        torch.optim.AdamW(others, rate, weight_decay=0, fused=True),
    ]
    schedules = [warmup_schedule(optimiser, steps, warmup_share=0.03) for optimiser in optimisers]
    for step in range(1, steps + 1):
        network.zero_grad()
        (losses(network, draw_batch(sources, rng)) @ shares).backward()
        for optimiser, schedule in zip(optimisers, schedules, strict=True):
            optimiser.step()
            schedule.step()
        if step % (steps // _CHECKS) == 0:
            with torch.no_grad():
                print(step, *(losses(network, batch).numpy().round(3) for batch in checks), flush=True)


def train_network(name: str) -> None:
    """Write one of the networks of `svara_models`."""
    torch.manual_seed(0)
    torch.set_flush_denormal(True)
    invented = kept("synthetic", lambda: synthetic(8000, seed=0))
    heard = synthetic_through_audio("retracked", 150, seed=1)
    network, checks = SvaraNetwork(), [Source(synthetic(100, seed=2), 100, rough=0.6)]
    if name == "base":
        sources = [Source(invented, 14, rough=0.6), Source(heard, 2, warped=0.7)]
        train(network, sources, checks, steps=BASE_STEPS, rate=4e-3)
    else:
        base, tracks, rng = svara_network("base"), training_tracks(name), Random(3)
        load_state(network, base.load_weights())
        ids = {track.id for track in tracks}
        marked = realigned([each for each in varnam_passages() if each.track.id in ids], base)
        shapes = gamaka_shapes(marked)
        if name == "all":
            marked += realigned(phrase_passages(), base)
        # The gamakas around Pa are much like those around Sa.
        marked += [transposed(each, up) for each in marked for up in (5, 7) if 12 - up in each.scale.svaras]
        if name in PARTS:
            raga = VARNAM_RAGAS[PARTS.index(name)]
            left_out = realigned([each for each in varnam_passages() if each.track.raga == raga], base)
            others = [raga_only(track) for track in training_sets()["all"] if part_without(track) == name]
            checks += [Source(left_out, 100), Source(others, 200)]
        sources = [
            Source(invented, 3, rough=0.6),
            Source(heard, 1, warped=0.7),
            Source(marked, 3, warped=0.6, rough=0.3),
            Source([spliced(draw_scale(rng), shapes, rng) for _ in range(800)], 3, rough=0.4),
            Source(list(map(raga_only, [*tracks, *more_tracks()])), 4, warped=0.5, rough=0.4),
            Source([each for track in tracks for each in real_through_audio()[track.id]], 2, warped=0.6),
        ]
        train(network, sources, checks, steps=TUNING_STEPS, rate=2e-3)
    save_file({key: value.half().numpy() for key, value in network.state_dict().items()}, cached_path(name))
