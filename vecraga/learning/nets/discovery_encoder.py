"""The self-attention encoder for novel class discovery, and its losses (Singh, Gupta and Arora,
arXiv:2411.18611).

Import this only in a worker process.
"""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from vecraga.learning.discovery_lessons import DIM, EncoderTrainingSet, draw_peers

_TOKENS = 8
_TOKEN_WIDTH = 32
_BLOCKS = 2
_ANCHORS_PER_STEP = 40
_VIEWS_PER_STEP = 16
_STEPS_PER_BANK = 25
"""Negatives come from a bank of recent outputs, so a step need not encode 50 of them for every anchor."""
_ENCODE_BATCH_ROWS = 4096


class AttentionEncoder(nn.Module):
    """Spreads an embedding over a few tokens, which attend to one another."""

    def __init__(self, windows: Tensor, *, residual: bool) -> None:
        super().__init__()
        self.centre = windows.mean(dim=0)
        centred = windows - self.centre
        self.spread = centred.square().mean().sqrt().clamp(min=1e-6)
        self.tokens = nn.Linear(windows.shape[1], _TOKENS * _TOKEN_WIDTH)
        block = nn.TransformerEncoderLayer(_TOKEN_WIDTH, 2, 2 * _TOKEN_WIDTH, dropout=0.0, batch_first=True)
        self.blocks = nn.TransformerEncoder(block, _BLOCKS, enable_nested_tensor=False)
        self.output = nn.Linear(_TOKENS * _TOKEN_WIDTH, DIM)
        self.shortcut = torch.zeros(windows.shape[1], DIM)
        if residual:
            axes = torch.linalg.eigh(centred.T @ centred).eigenvectors[:, -DIM:]
            self.shortcut[:, : axes.shape[1]] = axes
            nn.init.zeros_(self.output.weight)
            nn.init.zeros_(self.output.bias)

    def forward(self, vectors: Tensor) -> Tensor:
        """[n, D] to unit vectors [n, DIM]."""
        standard = (vectors - self.centre) / self.spread
        attended = self.blocks(self.tokens(standard).unflatten(1, (_TOKENS, _TOKEN_WIDTH)))
        return functional.normalize(self.output(attended.flatten(1)) + standard @ self.shortcut)

    @torch.no_grad()
    def encode(self, vectors: Tensor) -> Tensor:
        return torch.cat([self(batch) for batch in vectors.split(_ENCODE_BATCH_ROWS)])


def train_and_encode(training_sets: list[EncoderTrainingSet], queries: list[np.ndarray]) -> list[np.ndarray]:
    torch.set_num_threads(1)  # as fast for a network this small, and the same on any number of cores
    return [
        train(training).encode(torch.tensor(vectors)).numpy()
        for training, vectors in zip(training_sets, queries, strict=True)
    ]


def train(training: EncoderTrainingSet) -> AttentionEncoder:
    settings, sample = training.encoder, training.sample
    torch.manual_seed(training.seed)
    rng = np.random.default_rng(training.seed)
    windows, views = torch.tensor(sample.windows), torch.tensor(sample.views)
    everything = torch.cat([windows, torch.tensor(sample.labelled)])
    network = AttentionEncoder(windows, residual=settings.residual)
    optimiser = torch.optim.AdamW(network.parameters(), lr=1e-3, fused=True)
    for step in range(settings.steps):
        if step % _STEPS_PER_BANK == 0:
            bank = network.encode(everything)
        anchors = rng.integers(len(windows), size=_ANCHORS_PER_STEP)
        neighbours = training.neighbours[
            anchors, rng.integers(training.neighbours.shape[1], size=_ANCHORS_PER_STEP)
        ]
        rows = np.concatenate([anchors, draw_peers(training.classes, anchors, rng), neighbours])
        same = torch.tensor(training.classes[rows, None] == training.classes[rows])
        if not settings.pairs_from_groups:
            same |= windows[rows] @ windows[rows].T >= training.delta
        pairs = views[rng.permutation(len(views))[:_VIEWS_PER_STEP]].flatten(0, 1)
        outputs, viewed = network(torch.cat([windows[rows], pairs])).split([len(rows), len(pairs)])
        anchored, positives, _ = outputs.split(_ANCHORS_PER_STEP)
        negatives = torch.tensor(training.negatives[anchors])
        pairwise = pairwise_loss(outputs, same)
        contrastive = contrastive_loss(anchored, positives, bank, negatives, settings.temperature)
        consistency = consistency_loss(viewed.reshape(len(pairs) // 2, 2, DIM))
        loss = (
            settings.pairwise * pairwise
            + settings.contrastive * contrastive
            + settings.consistency * consistency
        )
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
    return network


def pairwise_loss(outputs: Tensor, same: Tensor) -> Tensor:
    """Binary cross-entropy over a batch's pairs, with each cosine mapped into (0, 1)."""
    chances = ((1 + outputs @ outputs.T) / 2).clamp(1e-4, 1 - 1e-4)
    return functional.binary_cross_entropy(chances, same.float())


def contrastive_loss(
    anchors: Tensor, positives: Tensor, bank: Tensor, rows: Tensor, temperature: float
) -> Tensor:
    """InfoNCE. `rows` [anchors, M] are each anchor's negatives in `bank`, padded with -1."""
    against = torch.einsum("ad,amd->am", anchors, bank[rows]).masked_fill(rows < 0, -torch.inf)
    logits = torch.column_stack([(anchors * positives).sum(dim=1), against]) / temperature
    return -logits.log_softmax(dim=1)[:, 0].mean()


def consistency_loss(outputs: Tensor) -> Tensor:
    """The mean squared distance within pairs [views, 2, DIM], or 0 without any."""
    return (outputs[:, 0] - outputs[:, 1]).square().sum() / max(len(outputs), 1)
