"""Finding groups among unlabelled items."""

from dataclasses import dataclass

import numpy as np

from vecraga.errors import UsageError
from vecraga.learning.group_space import DIM, reduced, smoothed
from vecraga.learning.group_tree import Tree, kmeans, means_by
from vecraga.raga.projection import unit

METHODS = ("kmeans",)


@dataclass(frozen=True, eq=False)
class Collection:
    vectors: np.ndarray
    windows: np.ndarray
    owners: np.ndarray


@dataclass(frozen=True)
class Options:
    k: int | None = None
    method: str = "kmeans"
    seed: int = 0

    def __post_init__(self) -> None:
        if self.k is not None and self.k < 1:
            raise UsageError("The number of groups must be 1 or more.")
        if self.method not in METHODS:
            raise UsageError(f"{self.method!r} is not a method. Use {', '.join(METHODS)}.")


@dataclass(frozen=True, eq=False)
class Grouping:
    groups: np.ndarray
    vectors: np.ndarray
    similarities: np.ndarray


def find_groups(collection: Collection, options: Options) -> Grouping:
    if not len(collection.vectors):
        return Grouping(np.zeros(0, int), np.zeros((0, DIM), np.float32), np.zeros(0))
    space = smoothed(reduced(collection.vectors))
    tree = Tree.grow(space, least_leaves=options.k or 0, seed=options.seed)
    k = options.k or tree.best_count(space, 0.4)
    groups = _by_size(kmeans(space, k, seed=options.seed, start=means_by(space, tree.cut(k))))
    middles = unit(means_by(collection.vectors, groups))
    return Grouping(groups, space, np.einsum("nd,nd->n", collection.vectors, middles[groups]).clip(-1, 1))


def _by_size(groups: np.ndarray) -> np.ndarray:
    _, firsts, numbers, sizes = np.unique(groups, return_index=True, return_inverse=True, return_counts=True)
    return np.argsort(np.lexsort((firsts, -sizes)))[numbers]
