"""Train the svara models: a base on synthesis alone, then copies tuned on real singing. Runs in a worker."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache, partial
from itertools import chain
from random import Random

import numpy as np
import torch
from joblib import Parallel, delayed
from safetensors.numpy import load_file, save_file
from torch import Tensor, nn
from torch.nn import functional

from training.corpus import Track
from training.optimiser import Optimiser, half_precision, on_gpu
from training.raga_models import training_sets
from training.svara_audio import retracked, retracked_excerpts
from training.svara_batches import CHUNKS, Passages, Source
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
    svara_model,
    training_tracks,
)
from training.svara_synthesis import UNKNOWN, Performance, synthetic
from vecraga.raga.catalogue import ragas
from vecraga.raga.nets.svaras import SummaryNetwork, SvaraNetwork
from vecraga.raga.svara_model import CHUNK_FRAMES, STEP_FRAMES
from vecraga.raga.traits import LEARNED_TRAITS, traits_of
from vecraga.runtime.in_torch import best_device, load_state

STEPS = {"base": 6400, "all": 2000} | dict.fromkeys(("untested", *PARTS), 1000)
"""The held-out networks stop early, which saves hours."""
LOSS_SHARES = (1, 0.3, 1, 0.25)
"""Of labelled steps, of steps where only the raga is known, of the scale and of the raga."""
_CHECKS = 8
_JOBS = 32

type Mix = Sequence[tuple[Source, int]]
"""Sources, and the passages that each gives to a batch."""


class Networks(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.steps, self.summary = SvaraNetwork(), SummaryNetwork()
        self.traits = torch.as_tensor(np.array([traits_of(raga)[:LEARNED_TRAITS] for raga in ragas()]))
        # Each chunk is judged alone, then two pairs, then the whole passage.
        self.pooling = torch.cat(
            [torch.eye(CHUNKS), torch.eye(CHUNKS)[:2] + torch.eye(CHUNKS)[2:4], torch.ones(1, CHUNKS)]
        )
        self.pool_shares = torch.tensor([0.3 / CHUNKS] * CHUNKS + [0.15, 0.15, 0.4])

    def forward(self, batch: Passages) -> Tensor:
        """The losses, in the order of `LOSS_SHARES`; then the share of passages whose raga comes first."""
        count, cents = len(batch.cents), batch.cents.reshape(-1, CHUNK_FRAMES)
        with half_precision():
            logits, sums = self.steps(cents.nan_to_num(), cents.isfinite().float())
        outputs = self.summary((self.pooling @ sums.reshape(count, CHUNKS, -1)).flatten(0, 1))
        in_raga, votes = (each.unflatten(0, (count, -1)) for each in outputs)
        scale = functional.binary_cross_entropy_with_logits(
            in_raga, batch.in_raga[:, None].expand_as(in_raga), reduction="none"
        )
        likelihoods = votes @ self.traits.T
        logs = (likelihoods + batch.log_shares[:, None]).log_softmax(dim=2)
        raga = -(logs - 100 * (1 - batch.answers[:, None])).logsumexp(dim=2) * batch.answers.amax(
            1, keepdim=True
        )
        is_first = batch.answers.gather(1, likelihoods[:, -1].argmax(dim=1, keepdim=True))
        passage_losses = [scale.mean((0, 2)) @ self.pool_shares, raga.mean(0) @ self.pool_shares]
        return torch.stack(
            [*_step_losses(logits.reshape(count, -1, 12), batch), *passage_losses, is_first.mean()]
        )


def _step_losses(logits: Tensor, batch: Passages) -> list[Tensor]:
    svaras, in_raga = batch.svaras, batch.in_raga[:, None]
    logs, voiced = logits.log_softmax(dim=2), batch.cents[:, ::STEP_FRAMES].isfinite()
    labelled = voiced & (svaras != UNKNOWN)
    unlabelled = voiced & (svaras == UNKNOWN).all(dim=1, keepdim=True)
    gaps = (logs.exp().detach() - _within_raga(logs.exp().detach(), in_raga)) * logs
    off_scale = (logs.exp() * (1 - in_raga)).sum(dim=2).detach()
    # Its value is the probability outside the raga; its gradient is that of the cross-entropy.
    corrections = off_scale + (gaps - gaps.detach()).sum(dim=2)
    return [
        -(logs.gather(2, svaras.clamp_min(0)[..., None])[..., 0] * labelled).sum() / (labelled.sum() + 1),
        (corrections * unlabelled).sum() / (unlabelled.sum() + 1),
    ]


def _within_raga(chances: Tensor, in_raga: Tensor) -> Tensor:
    """With the probability of each foreign svara handed to its neighbours in the raga.

    Sa and Pa get little. Simply rewarding any svara of the raga teaches the network to hear them everywhere.
    """
    takes = in_raga * torch.tensor([0.1 if svara in (0, 7) else 1 for svara in range(12)])
    takers = takes.roll(1, 2) + takes.roll(-1, 2)
    given = chances * (1 - in_raga) * (takers > 0)
    shared = given / (takers + 1e-9)
    return chances - given + takes * (shared.roll(1, 2) + shared.roll(-1, 2))


def train(optimiser: Optimiser, mix: Mix, checks: Mapping[str, Passages], schedule: Iterable[float]) -> None:
    """Prints the losses on each held-out batch as it goes."""
    networks, shares, checked = optimiser.model, torch.tensor([*LOSS_SHARES, 0]), 0
    for progress in chain(schedule, [1]):
        parts = [source.draw(count * _scale()) for source, count in mix]
        optimiser.step(networks(Passages(*map(torch.cat, zip(*parts, strict=True)))) @ shares, progress)
        if progress * _CHECKS >= checked + 1:
            checked = int(progress * _CHECKS)
            with torch.no_grad():
                scores = [
                    f"{name} {networks.eval()(batch).cpu().numpy().round(3)}"
                    for name, batch in checks.items()
                ]
            print(f"{progress:.0%}", *scores, flush=True)
            networks.train()


def _scale() -> int:
    """A GPU gets this many times the data, in batches this many times as large."""
    return 8 if on_gpu() else 1


def in_parallel(make: Callable[[int, int], list[Performance]], count: int, *, seed: int) -> list[Performance]:
    jobs = (delayed(make)(count // _JOBS, seed * _JOBS + job) for job in range(_JOBS))
    return list(chain.from_iterable(Parallel(-1 if on_gpu() else 1)(jobs)))


@cache
def synthetic_sources() -> tuple[Source, Source]:
    """As composed, and as the pitch tracker hears them."""
    invented = kept("synthetic", lambda: in_parallel(synthetic, 4800 * _scale() + 14400, seed=0))
    heard = kept("retracked", lambda: retracked(invented[: 200 * _scale() ** 2 // (1 + on_gpu())], Random(0)))
    return Source(invented, rough=0.6), Source(heard, moved=0.5)


@cache
def real_singing() -> tuple[dict[Track, Performance], dict[str, list[Performance]]]:
    """The tracks with marked svaras; and by track id, excerpts as the pitch tracker hears them."""
    return realigned([*varnam_passages(), *phrase_passages()], svara_model("base")), retracked_excerpts(
        6
    ) if on_gpu() else real_through_audio()


def tuning_mix(name: str) -> Mix:
    tracks, (invented, heard), (marked, retracked_real) = (
        training_tracks(name),
        synthetic_sources(),
        real_singing(),
    )
    varnams = [marked[track] for track in tracks if track in marked]
    labelled = list(marked.values()) if name == "all" else varnams
    # The gamakas around Pa are much like those around Sa.
    labelled = labelled + [
        transposed(each, up) for each in labelled for up in (5, 7) if 12 - up in each.scale.svaras
    ]
    tracks = [*tracks, *more_tracks()]
    return [
        (invented, 4),
        (heard, 1),
        (Source(labelled, moved=0.7, rough=0.3), 1),
        (
            Source(
                in_parallel(partial(spliced, gamaka_shapes(varnams)), 400 * _scale() + 400, seed=1), rough=0.4
            ),
            3,
        ),
        (Source(list(map(raga_only, tracks)), moved=0.65, rough=0.4), 5),
        (Source([each for track in tracks for each in retracked_real[track.id]], moved=0.65), 2),
    ]


def held_out_checks(name: str) -> dict[str, Passages]:
    checks = {"synthetic": Source(synthetic(300, seed=-1000), rough=0.6).draw(200)}
    if name in PARTS:
        raga = VARNAM_RAGAS[PARTS.index(name)]
        varnams = [each for track, each in real_singing()[0].items() if track.raga == raga]
        others = [raga_only(track) for track in training_sets()["all"] if part_without(track) == name]
        checks |= {"varnams": Source(varnams).draw(30), "tracks": Source(others, moved=0.3).draw(300)}
    return checks


def train_model(networks: Networks, name: str) -> None:
    """Write one of the models of `svara_models`."""
    if name == "base":
        mix, rate = list(zip(synthetic_sources(), (14, 2), strict=True)), 3e-3
    else:
        load_state(networks, load_file(cached_path("base")))
        mix, rate = list(tuning_mix(name)), 1.5e-3
    optimiser = Optimiser(networks, rate)
    schedule = optimiser.schedule(STEPS[name], cached_path(name, "checkpoint"))
    train(optimiser, mix, held_out_checks(name), schedule)
    weights = {key: value.half().cpu().numpy() for key, value in networks.state_dict().items()}
    save_file(weights, cached_path(name))


def train_models() -> None:
    """All that are not in the cache."""
    torch.manual_seed(0)
    torch.set_flush_denormal(True)
    torch.set_default_device(best_device())
    networks = Networks()
    for name in STEPS:
        if not cached_path(name).exists():
            train_model(networks, name)
