"""Where one piece ends and the next begins.

The melody is divided at its rests into short passages, which are grouped into too many sections. Neighbouring
sections are then joined, the most alike first. What keeps two apart is a change of raga or tonic. A smaller change
will do at a pause, and a smaller one still if the singer or the drone changes there too.
"""

import math
from functools import cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from vecraga.audio.spans import BLOCK_S, Span, spans_between
from vecraga.numerics import unit, viterbi
from vecraga.raga.contour import class_interval, hz_to_cents, melody_s, voiced_s
from vecraga.raga.embedding import DIM, RagaEmbedder
from vecraga.raga.rests import PASSAGE_S, Sound, main_rests
from vecraga.raga.tonic import TonicCandidate, candidates_in, cents_apart, chance_of

# Making sections. Costs and gains are in seconds of melody that agrees with its section.
LEAST_SECTION_MELODY_S = 25
LEAST_MELODY_AT_A_PAUSE_S = 10
SECTION_COST_S = 8.0
REST_GAIN_S = 0.7
PAUSE_GAIN_S = 6.0
_MAX_SECTION_PASSAGES = 360
_TONIC_CHANGE_COST_NATS = 9.0
_TONIC_PROBABILITY_FLOOR = 0.02
_SAME_EMBEDDING_CENTS = 15

# Joining them. Differences are in units of 1 - cosine between raga vectors.
CUT_FROM = 0.21
TONIC_WEIGHT = 0.2
PAUSE_WEIGHT = 0.08
VOICE_WEIGHT = 0.08
"""Not enough by itself, because singers take turns within a piece."""
DRONE_WEIGHT = 0.15
UNEVEN_WEIGHT = 0.22
NOISE_S = 28.0
"""In an embedding of this much melody, noise and signal are about equal."""
NOISE_AT_A_PAUSE_S = 18.0
"""Less, because that edge was not picked for being where the two sides differ most."""
_COMPARED_S = 400
_SURE_TONIC_S = 120
_FULL_PAUSE_S = 3.0
_VOICE_DIFFERENCES = (0.35, 0.65)
"""Up to the first it is one singer, and from the second two."""
_DRONE_DIFFERENCES = (0.2, 0.5)
_CLEAR_DRONE_DB = 60


class Cut(NamedTuple):
    time_s: float
    sound_change: float
    """From 0 to 1: how clearly the singer or the drone changes."""


def find_cuts(
    cents: np.ndarray,
    drone: np.ndarray,
    span: Span,
    sound: Sound,
    embedder: RagaEmbedder,
    tonic_hz: float | None = None,
) -> list[Cut]:
    """The cuts within a stretch of melody. `tonic_hz` is its tonic, if that is known."""
    if melody_s(cents, span) < 2 * LEAST_MELODY_AT_A_PAUSE_S:
        return []
    passages = _Passages(cents, drone, span, sound, embedder, tonic_hz)
    edges, difference = passages.sections(), cache(passages.difference)
    for _ in range(2):  # moving an edge can show that its two sides are one piece
        while len(edges) > 2:
            differences = [difference(*edges[row : row + 3]) for row in range(len(edges) - 2)]
            if min(differences) >= CUT_FROM:
                break
            del edges[np.argmin(differences) + 1]
        passages.settle(edges)
    return [
        Cut(passages.rests[edges[row + 1]].cut_s, max(passages.sound_changes(*edges[row : row + 3])))
        for row in range(len(edges) - 2)
    ]


class _Passages:
    """A stretch of melody, divided at its rests. An edge is a rest's number, and a section lies between two."""

    def __init__(
        self,
        cents: np.ndarray,
        drone: np.ndarray,
        span: Span,
        sound: Sound,
        embedder: RagaEmbedder,
        tonic_hz: float | None,
    ) -> None:
        self._cents, self._drone, self._sound, self._embedder = cents, drone, sound, embedder
        self._given = [TonicCandidate(tonic_hz, 1.0)] if tonic_hz else []
        self.rests = main_rests(cents, span, sound)
        self._spans = spans_between(rest.cut_s for rest in self.rests)
        self._seconds = np.array([melody_s(cents, each) for each in self._spans])
        self._elapsed_s = np.cumsum(np.pad(self._seconds, (1, 0)))
        self._gains_s = np.array(
            [REST_GAIN_S * math.log1p(rest.duration_s) + PAUSE_GAIN_S * rest.is_pause for rest in self.rests]
        )
        self._embedded: dict[float, dict[int, np.ndarray]] = {}
        self._found_tonics: dict[tuple[int, int], list[TonicCandidate]] = {}

    def sections(self) -> list[int]:
        """Edges at every pause, and at every likely change of tonic or raga."""
        edges = {row for row, rest in enumerate(self.rests) if rest.is_pause}
        for start, stop in pairwise(self._tonic_changes()):
            edges.update(self._raga_changes(start, stop))
        return sorted(edges)

    def difference(self, start: int, edge: int, stop: int) -> float:
        """How much speaks for a cut at `edge`, between these two sections."""
        rest, (start, stop) = self.rests[edge], self._around(start, edge, stop)
        lengths_s = np.diff(self._elapsed_s[[start, edge, stop]])
        is_break = rest.is_pause and rest.duration_s >= _FULL_PAUSE_S
        if lengths_s.min() < (LEAST_MELODY_AT_A_PAUSE_S if is_break else LEAST_SECTION_MELODY_S):
            return self._gains_s[edge] - 1e3
        cosines = [
            unit(vectors[: edge - start].sum(axis=0)) @ unit(vectors[edge - start :].sum(axis=0))
            for vectors in self._on_both_tonics(start, edge, stop)
        ]
        # A short section shows only part of its raga, which lowers its likeness to anything.
        noise_s = NOISE_AT_A_PAUSE_S if rest.is_pause else NOISE_S
        clarity = np.sqrt((lengths_s + 1) / (lengths_s + 1 + noise_s)).prod()
        tonic = _tonic_change(self._tonics(start, edge), self._tonics(edge, stop))
        difference = float(
            1 - max(cosines) / clarity + TONIC_WEIGHT * tonic * min(lengths_s.min() / _SURE_TONIC_S, 1)
        )
        if not rest.is_pause:
            # A short passage beside a long piece is more often its opening or an episode. And another sound is
            # more often a duet or an interlude.
            return difference - UNEVEN_WEIGHT * float(1 - lengths_s.min() / lengths_s.max()) ** 2
        voice, drone = self.sound_changes(start, edge, stop)
        pause = min(rest.pause_s / _FULL_PAUSE_S, 1)
        return difference + pause * (PAUSE_WEIGHT + VOICE_WEIGHT * voice + DRONE_WEIGHT * drone)

    def sound_changes(self, start: int, edge: int, stop: int) -> tuple[float, float]:
        """From 0 to 1, how clearly the singer changes at `edge`, and how clearly the drone."""
        sides = self._span(start, edge), self._span(edge, stop)
        return _voice_change(self._sound, *sides), _drone_change(self._drone, *sides)

    def settle(self, edges: list[int]) -> None:
        """Move each inner edge to the rest that best parts its two sections, unless it is in a clear pause."""
        for row in range(1, len(edges) - 1):
            if self.rests[edges[row]].pause_s >= _FULL_PAUSE_S:
                continue
            start, stop = self._around(*edges[row - 1 : row + 2])
            totals = self._gains_s[start + 1 : stop].copy()
            for vectors in self._on_both_tonics(start, edges[row], stop):
                before = np.cumsum(vectors[:-1], axis=0)
                totals += np.linalg.norm([before, vectors.sum(axis=0) - before], axis=2).mean(axis=0)
            edges[row] = start + 1 + int(totals.argmax())

    def _tonic_changes(self) -> list[int]:
        count = len(self._spans)
        blocks = [*range(0, count - 1, BLOCK_S // PASSAGE_S), count]
        if len(blocks) <= 4 or self._given:
            return [0, count]
        scores = np.array([self._tonic_log_probabilities(*block) for block in pairwise(blocks)])
        changes = np.flatnonzero(np.diff(viterbi(scores, _TONIC_CHANGE_COST_NATS)))
        edges = [0, *(blocks[row + 1] for row in changes), count]
        self.settle(edges)
        return edges

    def _tonic_log_probabilities(self, start: int, stop: int) -> np.ndarray:
        """For each of 120 pitch classes as the tonic. Scaled towards zero where there is little melody."""
        chances = np.full(120, _TONIC_PROBABILITY_FLOOR)
        for candidate in self._tonics(start, stop):
            apart = class_interval(np.arange(0, 1200, 10) - hz_to_cents(candidate.hz))
            chances += candidate.probability * np.exp(-0.5 * (apart / 25) ** 2)
        return np.log(chances) * min(1, voiced_s(self._cents, self._span(start, stop)) / 12)

    def _raga_changes(self, start: int, stop: int) -> list[int]:
        """The edges that maximise the total length of the sections' summed vectors, less a cost per section."""
        vectors = self._vectors(start, stop, self._tonics(start, stop))
        sums = np.cumsum(np.pad(vectors, ((1, 0), (0, 0))), axis=0)
        elapsed_s, costs_s = self._elapsed_s[start:], SECTION_COST_S - self._gains_s[start:]
        best, previous = np.zeros(len(sums)), np.zeros(len(sums), int)
        squares = np.square(sums).sum(axis=1)
        for end in range(1, len(sums)):
            starts = slice(max(0, end - _MAX_SECTION_PASSAGES), end)
            lengths = np.sqrt(np.maximum(squares[end] + squares[starts] - 2 * sums[starts] @ sums[end], 0))
            too_short = elapsed_s[end] - elapsed_s[starts] < LEAST_SECTION_MELODY_S
            totals = best[starts] + lengths - costs_s[end] - 1e3 * too_short
            best[end], previous[end] = totals.max(), starts.start + totals.argmax()
        edges = [len(sums) - 1]
        while edges[-1]:
            edges.append(int(previous[edges[-1]]))
        return [start + edge for edge in edges]

    def _around(self, start: int, edge: int, stop: int) -> tuple[int, int]:
        """Only the minutes beside an edge count, which also bounds the work."""
        first, last = np.searchsorted(self._elapsed_s - self._elapsed_s[edge], [-_COMPARED_S, _COMPARED_S])
        return max(start, min(int(first), edge - 1)), min(stop, max(int(last), edge + 1))

    def _on_both_tonics(self, start: int, edge: int, stop: int) -> list[np.ndarray]:
        """Both sections on the tonic of each in turn: a change of tonic then shows, and a mistaken one does not."""
        return [self._vectors(start, stop, self._tonics(*side)) for side in ((start, edge), (edge, stop))]

    def _vectors(self, start: int, stop: int, tonics: list[TonicCandidate]) -> np.ndarray:
        """Each passage's raga vector on the first of `tonics`, times its seconds of melody."""
        if not tonics:
            return np.zeros((stop - start, DIM), np.float32)
        near = (hz for hz in self._embedded if cents_apart(hz, tonics[0].hz) < _SAME_EMBEDDING_CENTS)
        tonic_hz = next(near, tonics[0].hz)
        known = self._embedded.setdefault(tonic_hz, {})
        rows = [row for row in range(start, stop) if row not in known]
        vectors = self._embedder.embed(self._cents, tonic_hz, [self._spans[row] for row in rows])
        known.update(zip(rows, vectors * self._seconds[rows, None].astype(np.float32), strict=True))
        return np.array([known[row] for row in range(start, stop)])

    def _tonics(self, start: int, stop: int) -> list[TonicCandidate]:
        if (start, stop) not in self._found_tonics:
            self._found_tonics[start, stop] = self._given or candidates_in(
                self._cents, self._drone, self._span(start, stop), top=5
            )
        return self._found_tonics[start, stop]

    def _span(self, start: int, stop: int) -> Span:
        return Span(self.rests[start].cut_s, self.rests[stop].cut_s)


def _tonic_change(before: list[TonicCandidate], after: list[TonicCandidate]) -> float:
    """Near 1 only if hardly any tonic suits both."""
    return (1 - sum(each.probability * chance_of(each.hz, before) for each in after)) ** 4


def _voice_change(sound: Sound, *sides: Span) -> float:
    before, after = (
        [vector for span, vector in sound.voices if span.overlap_s(side) > 0.8 * span.duration_s]
        for side in sides
    )
    if not before or not after:
        return 0.0
    difference = 1 - unit(np.sum(before, axis=0)) @ unit(np.sum(after, axis=0))
    return float(np.interp(difference, _VOICE_DIFFERENCES, (0, 1)))


def _drone_change(drone: np.ndarray, *sides: Span) -> float:
    floors = []
    for side in sides:
        blocks = drone[math.ceil(side.start_s / BLOCK_S - 0.3) : math.floor(side.end_s / BLOCK_S + 0.3)]
        # Blurred, so that a string that has slipped a little is the same string.
        floors.append(np.convolve(blocks.sum(axis=0, dtype=np.float32) / max(1, len(blocks)), np.hanning(7)))
    clearness = min(np.linalg.norm(floors, axis=1).min() / _CLEAR_DRONE_DB, 1)
    return float(np.interp((1 - unit(floors[0]) @ unit(floors[1])) * clearness, _DRONE_DIFFERENCES, (0, 1)))
