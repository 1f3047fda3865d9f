"""Time spans, and cutting them into windows."""

import math
from collections.abc import Iterable
from itertools import pairwise
from typing import NamedTuple

SAMPLE_RATE = 16_000
BLOCK_S = 30
"""Audio is decoded and analysed in blocks of this length."""


class Span(NamedTuple):
    start_s: float
    end_s: float

    @property
    def duration_s(self) -> float:
        return self.end_s - self.start_s

    @property
    def middle_s(self) -> float:
        return (self.start_s + self.end_s) / 2

    def overlap_s(self, other: Span) -> float:
        return max(0.0, min(self.end_s, other.end_s) - max(self.start_s, other.start_s))

    def within(self, other: Span) -> Span:
        """This span, clipped to `other`."""
        return Span(max(self.start_s, other.start_s), min(self.end_s, other.end_s))

    def without(self, other: Span) -> list[Span]:
        """The parts before and after `other`."""
        if not self.overlap_s(other):
            return [self]
        parts = Span(self.start_s, other.start_s), Span(other.end_s, self.end_s)
        return [part for part in parts if part.end_s > part.start_s]

    def shifted(self, by_s: float) -> Span:
        return Span(self.start_s + by_s, self.end_s + by_s)

    def rows(self, hop_s: float) -> slice:
        """The rows that this span touches, in an array with one row per `hop_s`."""
        return slice(math.floor(self.start_s / hop_s + 1e-6), math.ceil(self.end_s / hop_s - 1e-6))


def tile(span: Span, length_s: float) -> list[Span]:
    """Cover `span` with windows of `length_s`, leaving nothing out.

    A remainder under half a window lengthens the last one; a longer remainder gets a full window that
    reaches back. A span shorter than one window is its own window.
    """
    if span.duration_s <= 0:
        return []
    count = max(1, math.floor(span.duration_s / length_s + 0.5))
    starts_s = [span.start_s + index * length_s for index in range(count)]
    last = Span(max(span.start_s, min(starts_s[-1], span.end_s - length_s)), span.end_s)
    return [Span(start_s, start_s + length_s) for start_s in starts_s[:-1]] + [last]


def spans_between(edges_s: Iterable[float]) -> list[Span]:
    """The spans from each edge to the next."""
    return [Span(*ends_s) for ends_s in pairwise(edges_s)]
