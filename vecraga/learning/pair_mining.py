"""Mining the encoder's pairs with FAISS queries, here, and training it in a worker."""

import faiss
import numpy as np

from vecraga.learning.discovery_lessons import Encoder, Lesson, Sample, draw_peers
from vecraga.learning.neighbours import nearest_others
from vecraga.networks.workers import run_apart

NEGATIVES = 50
"""The paper's M."""
_NEIGHBOURS = 30


def mine_lesson(sample: Sample, encoder: Encoder, item_groups: np.ndarray, *, seed: int) -> Lesson:
    """`item_groups` is a first grouping of the items, for the settings that need classes."""
    windows, groups = sample.windows, item_groups[sample.owners]
    rows = np.arange(len(windows))
    _, neighbours = nearest_others(windows, max(1, min(_NEIGHBOURS, len(windows) // 4)))
    neighbours = np.where(neighbours < 0, rows[:, None], neighbours)
    peers = draw_peers(sample.owners, rows, np.random.default_rng(seed))
    peers = np.where(peers == rows, neighbours[:, 0], peers)
    typical = float(np.quantile(np.einsum("nd,nd->n", windows, windows[peers]), 0.25))
    delta = typical if encoder.delta is None else encoder.delta

    index = faiss.IndexFlatIP(windows.shape[1])
    index.add(np.vstack([windows, sample.labelled]))
    if encoder.negatives == "least":
        # In a small sample the least similar 50 would reach into a window's own class.
        negatives = index.search(-windows, max(1, min(NEGATIVES, index.ntotal // 4)))[1]
    else:
        negatives = _hard_negatives(index, windows, groups, delta)
    classes = groups if encoder.pairs_from_groups else sample.owners
    return Lesson(encoder, sample, classes, delta, neighbours, negatives, seed)


def _hard_negatives(index: faiss.Index, windows: np.ndarray, groups: np.ndarray, delta: float) -> np.ndarray:
    negatives = np.zeros((len(windows), NEGATIVES), np.int64)
    for group in np.unique(groups):
        own = np.flatnonzero(groups == group)
        others = faiss.IDSelectorNot(faiss.IDSelectorBatch(own))
        cosines, rows = index.search(windows[own], NEGATIVES, params=faiss.SearchParameters(sel=others))
        # A labelled raga may be among the unlabelled too, so a very close window is no safe negative.
        negatives[own] = np.where((rows >= len(windows)) & (cosines >= delta), -1, rows)
    return negatives


def encode(lessons: list[Lesson], queries: list[np.ndarray]) -> list[np.ndarray]:
    """Train an encoder on each lesson, all in one worker, and map its queries [n, D] to unit vectors [n, 64]."""
    return run_apart("vecraga.learning.discovery_encoder:train_and_encode", lessons, queries)
