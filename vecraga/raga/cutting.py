"""Cutting a concert or a ragamalika where the raga changes."""

from itertools import pairwise

import numpy as np

from vecraga.audio.windows import Span, tile
from vecraga.networks.vectors import unit
from vecraga.raga.contour import HOP_S, cut
from vecraga.raga.extractor import Extractor
from vecraga.raga.melodic import melody_s

PIECE_S = 10
LEAST_ITEM_MELODY_S = 25
CUT_COST_S = 12.0
SAME_RAGA = 0.76
NOISE_S = 28.0
_LOOK_BACK = 360


def raga_sections(cents: np.ndarray, tonic_hz: float, span: Span, extractor: Extractor) -> list[Span]:
    """`span`, cut where the raga changes. The first pass cuts too often, and the second joins what is alike."""
    pieces = tile(span, PIECE_S)
    seconds = np.array([melody_s(cents, piece) for piece in pieces])
    if seconds.sum() < 2 * LEAST_ITEM_MELODY_S:
        return [span]
    sums = np.cumsum(
        np.pad(extractor.embed(cents, tonic_hz, pieces) * seconds[:, None], ((1, 0), (0, 0))), axis=0
    )
    elapsed_s = np.cumsum(np.pad(seconds, (1, 0)))
    edges = _join_alike(_best_partition(sums, elapsed_s), sums, elapsed_s)
    cuts_s = [_nearest_rest_s(cents, pieces[edge].start_s) for edge in edges[1:-1]]
    return [Span(*ends) for ends in pairwise([span.start_s, *cuts_s, span.end_s])]


def _best_partition(sums: np.ndarray, elapsed_s: np.ndarray) -> list[int]:
    """The edges that make the sections' summed vectors longest, less a cost for each section."""
    best, previous = np.zeros(len(sums)), np.zeros(len(sums), int)
    squares = np.square(sums).sum(axis=1)
    for end in range(1, len(sums)):
        starts = slice(max(0, end - _LOOK_BACK), end)
        lengths = np.sqrt(np.maximum(squares[end] + squares[starts] - 2 * sums[starts] @ sums[end], 0))
        too_short = elapsed_s[end] - elapsed_s[starts] < LEAST_ITEM_MELODY_S
        totals = best[starts] + lengths - CUT_COST_S - 1e3 * too_short
        best[end], previous[end] = totals.max(), starts.start + totals.argmax()
    edges = [len(sums) - 1]
    while edges[-1]:
        edges.append(int(previous[edges[-1]]))
    return edges[::-1]


def _join_alike(edges: list[int], sums: np.ndarray, elapsed_s: np.ndarray) -> list[int]:
    while len(edges) > 2:
        means, lengths_s = unit(np.diff(sums[edges], axis=0)), np.diff(elapsed_s[edges])
        # A short section shows only part of its raga, which lowers its likeness to anything.
        clarity = np.sqrt((lengths_s + 1) / (lengths_s + 1 + NOISE_S))
        likeness = (means[:-1] * means[1:]).sum(axis=1) / (clarity[:-1] * clarity[1:])
        if likeness.max() < SAME_RAGA:
            break
        del edges[likeness.argmax() + 1]
    return edges


def _nearest_rest_s(cents: np.ndarray, time_s: float) -> float:
    """The middle of the longest rest within a piece's length."""
    near = Span(time_s - PIECE_S, time_s + PIECE_S)
    part = cut(cents, near)
    bounds = np.concatenate([[0], np.flatnonzero(part), [len(part)]])
    longest = np.diff(bounds).argmax()
    return near.start_s + float(bounds[longest : longest + 2].mean()) * HOP_S
