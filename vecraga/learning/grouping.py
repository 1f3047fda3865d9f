"""Finding groups among unlabelled items: a space, a number of groups, and a way to cut the space."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from vecraga.errors import UsageError
from vecraga.learning.clusterers import METHODS, cluster, linked_above
from vecraga.learning.discovery_lessons import DIM, IMPROVED, PAPER, Encoder, Sample
from vecraga.learning.group_count import estimate_count
from vecraga.learning.group_space import loners_in, reduced, smoothed, steadied
from vecraga.learning.group_tree import Tree, means_by
from vecraga.learning.pair_mining import encode, mine_lesson
from vecraga.networks.extras import require_extra
from vecraga.networks.nearest import nearest
from vecraga.networks.vectors import unit

ENCODERS = {"paper": PAPER, "improved": IMPROVED}
SPACES = ("neighbours", "plain", *ENCODERS)
_ITEMS_TO_SPARE = 5
"""With fewer items a group than this, an item that is like no other may well be a group."""


@dataclass(frozen=True)
class Options:
    k: int | None = None
    method: str = "kmeans"
    space: str | Encoder = "neighbours"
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
    def encoder(self) -> Encoder | None:
        return ENCODERS.get(self.space) if isinstance(self.space, str) else self.space


@dataclass(frozen=True, eq=False)
class Grouping:
    groups: np.ndarray
    """[n]: counted from 0, the largest first; -1 for none."""
    vectors: np.ndarray
    """[n, 64]: the space that they were found in."""
    similarities: np.ndarray
    """[n]: each item's cosine to the middle of its group, in the extractor's space; 0 for none."""


def find_groups(
    vectors: np.ndarray, sample: Callable[[Encoder | None], Sample], options: Options, *, kind: str
) -> Grouping:
    """Group items' unit vectors [n, D] by `kind`, raga or singer. `sample` gives some of their windows."""
    if not len(vectors):
        return Grouping(np.zeros(0, int), np.zeros((0, DIM), np.float32), np.zeros(0))
    heard = sample(options.encoder)
    if options.space == "plain":
        before = space = reduced(vectors)
    else:
        before = reduced(steadied(vectors, heard.windows, heard.owners))
        # A voice's neighbours are too often other singers for averaging with them to pay.
        space = smoothed(before) if kind == "raga" else before
    loners = np.zeros(len(vectors), bool)
    can_spare = options.k and len(vectors) >= _ITEMS_TO_SPARE * options.k
    if can_spare and kind == "raga" and options.method != "hdbscan":
        loners = loners_in(before)
    if options.encoder:
        first = _cut(space, vectors, loners, Options(k=options.k, seed=options.seed), kind)
        (space,) = encode([mine_lesson(heard, options.encoder, first, seed=options.seed)], [vectors])
    groups = _by_size(_cut(space, vectors, loners, options, kind))
    middles = unit(means_by(vectors, groups + 1))[groups + 1]
    return Grouping(groups, space, np.einsum("nd,nd->n", vectors, middles).clip(-1, 1) * (groups >= 0))


def _cut(
    space: np.ndarray, vectors: np.ndarray, loners: np.ndarray, options: Options, kind: str
) -> np.ndarray:
    """Loners join a group but found none: else one of the `k` goes to them, and two real groups merge."""
    founders, k, groups = ~loners, options.k, np.full(len(space), -1)
    tree = Tree.grow(space[founders], seed=options.seed)
    if options.threshold is not None:
        return linked_above(space, tree, options.threshold)
    if k is None:
        k, strays = estimate_count(tree, vectors, kind=kind)
        if strays.any():
            founders, tree = ~strays, Tree.grow(space[~strays], seed=options.seed)
    groups[founders] = cluster(space[founders], tree, k, method=options.method, seed=options.seed)
    if loners.any():
        groups[founders] = _by_size(groups[founders])
        middles = unit(means_by(space[founders], groups[founders]))
        groups[loners] = nearest(space[loners], middles, 1)[1][:, 0]
    return groups


def _by_size(groups: np.ndarray) -> np.ndarray:
    grouped, numbered = groups >= 0, np.full(len(groups), -1)
    _, firsts, numbers, sizes = np.unique(
        groups[grouped], return_index=True, return_inverse=True, return_counts=True
    )
    numbered[grouped] = np.argsort(np.lexsort((firsts, -sizes)))[numbers]
    return numbered
