"""Discovering ragas or singers among unlabelled items: transform their embeddings, then cluster them.

The "paper" space trains the novel class discovery encoder of Singh, Gupta and Arora (arXiv:2411.18611), and
"improved" a variant of it. The default space needs no training: it whitens and averages with neighbours.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import faiss
import numpy as np

from vecraga.errors import UsageError
from vecraga.learning.clustering import METHODS, Tree, cluster, estimate_count, linked_above
from vecraga.learning.discovery_lessons import (
    DIM,
    IMPROVED,
    PAPER,
    EncoderSettings,
    EncoderTrainingSet,
    Sample,
    draw_peers,
)
from vecraga.learning.neighbours import nearest, nearest_others
from vecraga.numerics import evenly_spaced, means_by, unit, whitening
from vecraga.runtime.extras import require_extra
from vecraga.runtime.workers import run_in_worker

ENCODERS = {"paper": PAPER, "improved": IMPROVED}
SPACES = ("neighbours", "plain", *ENCODERS)
_MIN_ITEMS_PER_GROUP_FOR_LONERS = 5
"""With fewer items per group than this, an isolated item may well be a group of its own."""

_SMOOTHING_NEIGHBOURS = 6
_ITEMS_PER_NEIGHBOUR = 5
"""In a small collection a group has few members, and a long list of neighbours would reach into the next."""
_SMOOTHING_STEPS = 3
_MOST_SEARCHED_AGAIN = 20_000
"""Among more items, the neighbours of the first step serve the others too."""
_WEAK_LINK_WEIGHT = 0.03
"""An item whose links weigh less than this has no real neighbours, and mostly stays where it is."""
_UNSMOOTHED_SHARE = 0.2
"""Added back after smoothing, so that two mutual neighbours do not collapse into one point."""
_ITEMS_TO_TRUST_MEAN = 4
_WHITENING_SHRINKAGE = 3
"""Added to the covariance within items, in units of its mean eigenvalue."""
_LONER_NEIGHBOUR_RANK = 3
_MAX_LONER_SHARE = 0.1
_MAX_LONER_COSINE = 0.4

SAMPLED_ITEMS = 600
WINDOWS_PER_ITEM = 14
"""What whitening and the encoders learn from, so that their cost does not grow with the library."""
NEGATIVES = 50
"""Negatives per anchor: the paper's M."""
_MINED_NEIGHBOURS = 30


@dataclass(frozen=True)
class Options:
    k: int | None = None
    method: str = "kmeans"
    space: str | EncoderSettings = "neighbours"
    threshold: float | None = None
    seed: int = 0

    def __post_init__(self) -> None:
        if self.k is not None and self.k < 1:
            raise UsageError("The number of groups must be 1 or more.")
        if self.method not in METHODS:
            raise UsageError(f"{self.method!r} is not a method. Use {', '.join(METHODS)}.")
        if isinstance(self.space, str) and self.space not in SPACES:
            raise UsageError(f"{self.space!r} is not a space. Use {', '.join(SPACES)}.")
        if self.threshold is not None and (self.method != "threshold" or self.k):
            raise UsageError(
                "A threshold is for the method threshold, and takes the place of a number of groups."
            )
        if self.threshold is not None and not -1 < self.threshold < 1:
            raise UsageError("The threshold is a cosine, between -1 and 1.")
        if not 0 <= self.seed < 2**31:
            raise UsageError(f"The seed must be from 0 to {2**31 - 1}.")
        if self.encoder:
            require_extra("torch", "Training an encoder")
        if self.method == "umap":
            require_extra("umap", "The method umap")

    @property
    def encoder(self) -> EncoderSettings | None:
        return ENCODERS.get(self.space) if isinstance(self.space, str) else self.space


@dataclass(frozen=True, eq=False)
class Grouping:
    groups: np.ndarray
    """[n]: counted from 0, the largest first; -1 for none."""
    vectors: np.ndarray
    """[n, 64]: the space that they were found in."""
    similarities: np.ndarray
    """[n]: each item's cosine to the centre of its group, in the embedding space; 0 for none."""


def find_groups(
    vectors: np.ndarray, sample: Callable[[EncoderSettings | None], Sample], options: Options, *, kind: str
) -> Grouping:
    """Group items' unit vectors [n, D] by `kind`, raga or singer. `sample` gives some of their windows."""
    if not len(vectors):
        return Grouping(np.zeros(0, int), np.zeros((0, DIM), np.float32), np.zeros(0))
    sampled = sample(options.encoder)
    is_plain = options.space == "plain"
    space = project_on_principal_axes(
        vectors if is_plain else whiten_within_items(vectors, sampled.windows, sampled.owners)
    )
    loners = np.zeros(len(vectors), bool)
    # Smoothing does not help singers: a voice's neighbours are too often other singers.
    if kind == "raga":
        cosines, neighbours = nearest_others(space, _SMOOTHING_NEIGHBOURS)
        space = space if is_plain else average_with_neighbours(space, neighbours)
        has_many_items = options.k and len(vectors) >= _MIN_ITEMS_PER_GROUP_FOR_LONERS * options.k
        if has_many_items and options.method != "hdbscan":
            loners = find_outliers(cosines)
    if options.encoder:
        first = _assign_groups(space, vectors, loners, Options(k=options.k, seed=options.seed), kind)
        (space,) = encode([mine_pairs(sampled, options.encoder, first, seed=options.seed)], [vectors])
    groups = _by_size(_assign_groups(space, vectors, loners, options, kind))
    centres = unit(means_by(vectors, groups + 1))[groups + 1]
    return Grouping(groups, space, np.einsum("nd,nd->n", vectors, centres).clip(-1, 1) * (groups >= 0))


def group_windows(windows: Sequence[np.ndarray], options: Options, *, kind: str) -> Grouping:
    """`find_groups` for items known only by their windows [n, D]. An encoder then has no consistency loss."""

    def sample(_: EncoderSettings | None) -> Sample:
        rows = sampled_rows(len(windows), np.random.default_rng(options.seed))
        own = [windows[row][evenly_spaced(len(windows[row]), WINDOWS_PER_ITEM)] for row in rows]
        return Sample.of(np.vstack(own, dtype=np.float32), np.repeat(rows, list(map(len, own))))

    pooled = unit(np.array([own.sum(axis=0, dtype=np.float32) for own in windows]))
    return find_groups(pooled, sample, options, kind=kind)


def sampled_rows(items: int, random: np.random.Generator) -> np.ndarray:
    return np.sort(random.permutation(items)[:SAMPLED_ITEMS])


def whiten_within_items(vectors: np.ndarray, windows: np.ndarray, owners: np.ndarray) -> np.ndarray:
    """Unit vectors, whitened by the covariance of `windows` within each item.

    An item has one raga and one singer, so what varies within it is noise for both.
    """
    items = np.unique(owners, return_inverse=True)[1]
    residuals, freedom = windows - means_by(windows, items)[items], len(items) - len(set(items))
    return unit(vectors @ whitening(residuals, shrinkage=_WHITENING_SHRINKAGE, freedom=freedom))


def project_on_principal_axes(vectors: np.ndarray) -> np.ndarray:
    """Unit vectors [n, DIM]: centred on the collection's mean, and projected on its principal axes."""
    centred = vectors - vectors.sum(axis=0) / (len(vectors) + _ITEMS_TO_TRUST_MEAN)
    axes = np.linalg.eigh(centred.T @ centred)[1][:, ::-1][:, :DIM]
    return unit(np.pad(centred @ axes, ((0, 0), (0, DIM - axes.shape[1]))))


def average_with_neighbours(vectors: np.ndarray, neighbours: np.ndarray) -> np.ndarray:
    """Each vector averaged with its `neighbours`, which are rows, nearest first, a few times over.

    This weakens what is particular to one performance, and keeps what performances of one raga share.
    """
    from scipy.sparse import csr_array

    count = min(neighbours.shape[1], len(vectors) // _ITEMS_PER_NEIGHBOUR)
    starts, drawn, rows = np.arange(len(vectors) + 1) * count, vectors, neighbours[:, :count]
    for step in range(_SMOOTHING_STEPS if count else 0):
        if step and len(vectors) <= _MOST_SEARCHED_AGAIN:
            rows = nearest_others(drawn, count)[1]
        cosines = np.einsum("nd,nkd->nk", drawn, drawn[rows]) * (rows >= 0)
        weights = np.maximum(cosines, 0).ravel() ** 3
        links = csr_array((weights, np.maximum(rows, 0).ravel(), starts), shape=(len(vectors),) * 2)
        links = links + links.T
        drawn = unit(drawn + links @ drawn / (links.sum(axis=1) + _WEAK_LINK_WEIGHT)[:, None])
    return unit(drawn + _UNSMOOTHED_SHARE * vectors)


def find_outliers(cosines: np.ndarray) -> np.ndarray:
    """From the cosines to each item's nearest, flags at most a tenth that have none close. Most have a wrong tonic."""
    closeness = cosines[:, _LONER_NEIGHBOUR_RANK - 1]
    return closeness < min(np.quantile(closeness, _MAX_LONER_SHARE), _MAX_LONER_COSINE)


def mine_pairs(
    sample: Sample, encoder: EncoderSettings, item_groups: np.ndarray, *, seed: int
) -> EncoderTrainingSet:
    """Find each window's neighbours and negatives. `item_groups` is a first grouping, used as pseudo-labels."""
    windows, groups = sample.windows, item_groups[sample.owners]
    rows = np.arange(len(windows))
    _, neighbours = nearest_others(windows, max(1, min(_MINED_NEIGHBOURS, len(windows) // 4)))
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
    return EncoderTrainingSet(encoder, sample, classes, delta, neighbours, negatives, seed)


def encode(training_sets: list[EncoderTrainingSet], queries: list[np.ndarray]) -> list[np.ndarray]:
    """Train an encoder on each set, all in one worker, and map its queries [n, D] to unit vectors [n, 64]."""
    return run_in_worker("vecraga.learning.nets.discovery_encoder:train_and_encode", training_sets, queries)


def _assign_groups(
    space: np.ndarray, vectors: np.ndarray, loners: np.ndarray, options: Options, kind: str
) -> np.ndarray:
    """Cluster without the loners, then add each to its nearest group.

    Otherwise the loners take up one of the `k` groups, and two real groups merge.
    """
    clustered, k, groups = ~loners, options.k, np.full(len(space), -1)
    tree = Tree.grow(space[clustered], seed=options.seed)
    if options.threshold is not None:
        return linked_above(space, tree, options.threshold)
    if k is None:
        k, strays = estimate_count(tree, vectors, kind=kind)
        if strays.any():
            clustered, tree = ~strays, Tree.grow(space[~strays], seed=options.seed)
    groups[clustered] = cluster(space[clustered], tree, k, method=options.method, seed=options.seed)
    if loners.any():
        groups[clustered] = _by_size(groups[clustered])
        centres = unit(means_by(space[clustered], groups[clustered]))
        groups[loners] = nearest(space[loners], centres, 1)[1][:, 0]
    return groups


def _by_size(groups: np.ndarray) -> np.ndarray:
    """Renumber groups from 0, the largest first. -1 stays."""
    grouped, numbered = groups >= 0, np.full(len(groups), -1)
    _, firsts, numbers, sizes = np.unique(
        groups[grouped], return_index=True, return_inverse=True, return_counts=True
    )
    numbered[grouped] = np.argsort(np.lexsort((firsts, -sizes)))[numbers]
    return numbered


def _hard_negatives(index: faiss.Index, windows: np.ndarray, groups: np.ndarray, delta: float) -> np.ndarray:
    negatives = np.zeros((len(windows), NEGATIVES), np.int64)
    for group in np.unique(groups):
        own = np.flatnonzero(groups == group)
        others = faiss.IDSelectorNot(faiss.IDSelectorBatch(own))
        cosines, rows = index.search(windows[own], NEGATIVES, params=faiss.SearchParameters(sel=others))
        # A labelled raga may be among the unlabelled too, so a very close window is no safe negative.
        negatives[own] = np.where((rows >= len(windows)) & (cosines >= delta), -1, rows)
    return negatives
