"""Estimating how many groups a collection holds."""

import math

import numpy as np

from vecraga.learning.group_tree import Tree, means_by
from vecraga.learning.neighbours import nearest_others
from vecraga.networks.nearest import nearest

BOUNDARIES = {"raga": 0.5, "singer": 0.42}
"""Two items with a higher cosine than this more likely share the raga, or the singer, than not."""
_SAMPLED = 1000
_NEIGHBOUR_SHARE = 1 / 12
_REACHES = {"raga": 2.6, "singer": 1.5}
"""A group reaches at most this many times as far as an item's close neighbours lie."""
_MOST_IN_A_SPLINTER = 2
_SPLINTERS_PER_GROUP = 3


def estimate_count(tree: Tree, vectors: np.ndarray, *, kind: str) -> tuple[int, np.ndarray]:
    """The number of groups among unit vectors [n, D], and a flag on each that belongs to none of them.

    It takes the tree's cut that best keeps together the pairs above a boundary, and the others apart. Splinters
    of one or two items among much larger groups are not counted: most are odd performances or wrong tonics.
    """
    boundary = _boundary(vectors, kind)
    totals, pairs = tree.within_groups(vectors)
    groups = tree.cut(tree.leaf_count - int(np.argmax(totals - boundary * pairs)))
    sizes = np.bincount(groups)
    counted = (sizes > _MOST_IN_A_SPLINTER) | (sizes * _SPLINTERS_PER_GROUP > np.median(sizes[groups]))
    means = means_by(vectors, groups)
    is_foreign = nearest(means, means[counted], 1)[0][:, 0] < boundary / 2
    return int(counted.sum()), (is_foreign & ~counted)[groups]


def _boundary(vectors: np.ndarray, kind: str) -> float:
    """Raised where all items are much alike, as one singer's lessons are, or in a space of the library's own."""
    sample = np.ascontiguousarray(vectors[:: math.ceil(len(vectors) / _SAMPLED)])
    if len(sample) == 1:
        return BOUNDARIES[kind]
    cosines, _ = nearest_others(sample, math.ceil(len(sample) * _NEIGHBOUR_SHARE))
    return max(BOUNDARIES[kind], min(1 - _REACHES[kind] * (1 - float(np.median(cosines[:, -1]))), 0.999))
