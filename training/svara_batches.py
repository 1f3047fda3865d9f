"""Training passages for the svara model, drawn on any torch device: cut, stretched and moved to other scales."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cache
from itertools import pairwise, product
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from training.augmentation import chance, log_uniform, uniform, wander
from training.svara_synthesis import UNKNOWN, Performance
from vecraga.raga.catalogue import Raga, ragas
from vecraga.raga.features import scale_of
from vecraga.raga.nets.contour import roughen, warp
from vecraga.raga.svara_model import CHUNK_FRAMES, STEP_FRAMES

CHUNKS = 5
"""In a passage."""


class Passages(NamedTuple):
    cents: Tensor
    """[passages, CHUNKS * CHUNK_FRAMES], with NaN for no pitch."""
    svaras: Tensor
    """For each step, or `UNKNOWN`."""
    in_raga: Tensor
    """[passages, 12]"""
    answers: Tensor
    """[passages, ragas]: the ragas that it would be right to name, if any."""
    log_shares: Tensor
    """[passages, ragas]: how often its source gives each raga. The model need not learn that."""


class Source:
    """Performances to draw passages from. A share is `moved` to another scale, and a share made `rough`."""

    def __init__(self, performances: Sequence[Performance], *, moved: float = 0, rough: float = 0) -> None:
        self.rough = rough
        self.cents = torch.as_tensor(np.concatenate([each.cents for each in performances]))
        self.svaras = torch.as_tensor(np.concatenate([each.svaras for each in performances]))
        self.lengths = torch.tensor([len(each.cents) for each in performances])
        self.starts = self.lengths.cumsum(0) - self.lengths
        kinds = [(each.scale.svaras, each.raga) for each in performances]
        sizes = Counter(kinds)
        numbers = {kind: number for number, kind in enumerate(sizes)}
        self.kinds = torch.tensor([numbers[kind] for kind in kinds])
        # Few real ragas have many recordings, and few recordings are Hindustani.
        weights = [
            sizes[kind] ** -0.6 * (2.5 if kind[1] and kind[1].tradition == "hindustani" else 1)
            for kind in kinds
        ]
        self.weights = torch.tensor(weights if moved else [1.0] * len(kinds))
        chances, knots, self.in_raga, self.answers = (
            torch.as_tensor(np.concatenate(column), dtype=torch.float32)
            for column in zip(*(_versions(*kind, moved) for kind in sizes), strict=True)
        )
        # Each kind's chances sum to 1, so its versions lie between its number and the next.
        self.knots, self.bounds = 100 * knots, chances.double().cumsum(0)
        often = chances * self.kinds.bincount(self.weights)[(self.bounds - chances / 2).long()].float()
        shares = often @ (self.answers / self.answers.sum(1, keepdim=True).clamp_min(1))
        self.log_shares = (0.7 * shares / shares.sum().clamp_min(1e-9) + 0.3 / len(shares)).log()

    def draw(self, count: int) -> Passages:
        chosen = torch.multinomial(self.weights, count, replacement=True)
        version = torch.searchsorted(
            self.bounds, self.kinds[chosen] + uniform(chosen, 1e-4, 1 - 1e-4)[:, 0].double()
        )
        cents, svaras = self._cut(chosen)
        knots = self.knots[version]
        svaras = torch.where(
            svaras == UNKNOWN, UNKNOWN, (knots / 100).round().long().gather(1, svaras.clamp_min(0)) % 12
        )
        out_of_tune = (
            torch.randn(count, 13) * uniform(cents, 0, 18) * chance(cents, 0.5) * (torch.arange(13) % 12 > 0)
        )
        drift = wander(cents, 5, cents.shape[1]) * uniform(cents, 0, 22) * chance(cents, 0.3)
        octave = 1200 * chance(cents, 0.2) * torch.where(chance(cents, 0.5), 1, -1)
        cents = warp(cents, knots + out_of_tune) + drift + octave
        cents = torch.where(chance(cents, self.rough), roughen(cents), cents + 8 * torch.randn(count, 1))
        return Passages(
            cents, svaras, self.in_raga[version], self.answers[version], self.log_shares.expand(count, -1)
        )

    def _cut(self, chosen: Tensor) -> tuple[Tensor, Tensor]:
        """At a random tempo. Some passages are gathered from all over a performance, as a long one would be."""
        lengths = self.lengths[chosen, None]
        jumps = torch.rand(len(chosen), CHUNKS) * chance(chosen, 0.4) + uniform(chosen, 0, 1)
        places = torch.arange(CHUNKS * CHUNK_FRAMES) * log_uniform(chosen, 0.7, 1.4)
        places = places + (jumps * lengths).round().repeat_interleave(CHUNK_FRAMES, dim=1)
        first, second = (self.starts[chosen, None] + (places.long() + ahead) % lengths for ahead in (0, 1))
        before, after = self.cents[first].float(), self.cents[second].float()
        cents = torch.where((after - before).abs() < 300, before.lerp(after, places % 1), before)
        return cents, self.svaras[second[:, ::STEP_FRAMES]].long()


def _versions(svaras: frozenset[int], raga: Raga | None, moved: float) -> tuple[np.ndarray, ...]:
    """A scale as it is and as it may be moved: the chances, warping knots, svaras and right answers."""
    own = sorted(svaras)
    others = _neighbours(svaras) if moved else {}
    scales, total = [own, *others], sum(others.values())
    chances = [1 - moved * bool(others), *(moved * weight / total for weight in others.values())]
    answers = np.zeros((len(scales), len(ragas())), bool)
    for row, scale in enumerate(scales):
        # A moved performance keeps its manner, but its phrases are those of no raga in particular.
        alike = _by_svaras().get(frozenset(scale), [])
        kin = [each for each in alike if raga and ragas()[each].tradition == raga.tradition]
        answers[row, [_numbers()[raga.key]] if raga and row == 0 else kin or alike] = True
    return (
        np.array(chances),
        np.array([np.interp(range(13), [*own, 12], [*scale, 12]) for scale in scales]),
        np.array([np.bincount(scale, minlength=12) for scale in scales]),
        answers,
    )


@cache
def _neighbours(svaras: frozenset[int]) -> dict[tuple[int, ...], float]:
    """The catalogue's scales in which svaras other than Sa and Pa lie a semitone away, each with a weight."""
    own, found = sorted(svaras), {}
    for scale in product(*([svara] if svara in (0, 7) else [svara - 1, svara, svara + 1] for svara in own)):
        is_ordered = all(low < high for low, high in pairwise((*scale, 12)))
        if is_ordered and list(scale) != own and (alike := _by_svaras().get(frozenset(scale))):
            moves = np.count_nonzero(np.subtract(scale, own))
            found[scale] = sum(ragas()[each].prior for each in alike) ** 0.3 * 0.7**moves
    return found


@cache
def _by_svaras() -> dict[frozenset[int], list[int]]:
    found = defaultdict(list)
    for number, raga in enumerate(ragas()):
        found[scale_of(raga).svaras].append(number)
    return found


@cache
def _numbers() -> dict[str, int]:
    return {raga.key: number for number, raga in enumerate(ragas())}
