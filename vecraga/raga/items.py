"""Cutting a recording into items, each with one tonic and one raga.

`find_items` cuts at long gaps in the melody, then where the tonic changes, then where the raga changes.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby

import numpy as np

from vecraga.audio.spans import BLOCK_S, Span, spans_between, tile
from vecraga.numerics import at_most, unit, viterbi
from vecraga.raga.contour import (
    HOP_S,
    class_interval,
    cut,
    has_melody,
    hz_to_cents,
    melodic_stretches,
    melody_s,
    voiced_s,
)
from vecraga.raga.embedding import DIM, WINDOW_S, RagaEmbedder, pool, shipped_embedder
from vecraga.raga.evidence import gather_evidence
from vecraga.raga.tonic import TonicCandidate, tonic_candidates
from vecraga.runtime.networks import Network

VERSION = "items-1"
"""Raise it when a change here moves tonics or cuts, so that libraries are brought up to date."""
RUNNER_UP_CHANCE = 0.1
"""An item is also embedded on its second tonic if that has at least this probability."""
_MIN_CORRECTED_SPAN_S = 3

# Choosing the tonic
RAGA_WEIGHT = 0.3
"""The weight of the raga model's tonic fit. Small, because the tonic model has used the same melody."""
SAME_TONIC_CENTS = 40
_MIN_TONIC_PROBABILITY = 0.01
_TONIC_FIT_WINDOWS = 16
_TONIC_CHANGE_COST_NATS = 9.0
_TONIC_PROBABILITY_FLOOR = 0.02
_TONIC_CHANGE_SEARCH_S = 75

# Cutting where the raga changes
PIECE_S = 10
LEAST_ITEM_MELODY_S = 25
CUT_COST_S = 12.0
SAME_RAGA = 0.76
"""Neighbouring sections are joined from this cosine, after correcting for their length."""
NOISE_S = 28.0
"""In an embedding of this much melody, noise and signal are about equal."""
_MAX_SECTION_PIECES = 360


@dataclass(frozen=True, eq=False)
class ItemSummary:
    """A span with one tonic and one raga. Without melody it has no vector."""

    span: Span
    tonic_hz: float | None
    tonic_probability: float
    runner_up_hz: float | None
    """Another likely tonic, where the first is uncertain."""
    melody_s: float
    vector: np.ndarray | None
    runner_up_vector: np.ndarray | None
    evidence: np.ndarray | None = field(default=None, kw_only=True)
    """The svaras heard, from `with_evidence`."""
    runner_up_evidence: np.ndarray | None = field(default=None, kw_only=True)


@dataclass(frozen=True, eq=False)
class WindowedItem(ItemSummary):
    """An item with its windows and their embeddings. Without melody it has no windows."""

    windows: list[Span]
    window_vectors: np.ndarray


def find_items(
    cents: np.ndarray,
    drone: np.ndarray,
    *,
    tonics: Sequence[tuple[Span, float]] = (),
    embedder: RagaEmbedder | None = None,
) -> list[WindowedItem]:
    """Items that tile the recording. `tonics` are a person's corrections, in Hz; later ones win."""
    embedder = embedder or shipped_embedder()
    items = []
    for span, given_hz in _corrected_spans(len(cents) * HOP_S, tonics):
        given = [TonicCandidate(given_hz, 1.0)] if given_hz else []
        stretches = melodic_stretches(cents, span)
        edges_s = sorted({*span, *(edge_s for stretch in stretches for edge_s in stretch)})
        for stretch in spans_between(edges_s) or [span]:
            if stretch not in stretches:
                items.append(_without_melody(stretch, given))
                continue
            sections = [(stretch, given)] if given else _sections_with_tonics(cents, drone, stretch, embedder)
            for section, choices in sections:
                parts = raga_sections(cents, choices[0].hz, section, embedder) if choices else [section]
                items += [_item(cents, part, choices, embedder) for part in parts]
    return items


def with_evidence(item: WindowedItem, cents: np.ndarray, *, network: Network | None = None) -> WindowedItem:
    """The item with the svaras heard on each of its tonics, by the shipped network or another."""
    evidence, otherwise = (
        gather_evidence(cents, hz, item.span, network=network) if hz and item.vector is not None else None
        for hz in (item.tonic_hz, item.runner_up_hz)
    )
    return replace(item, evidence=evidence, runner_up_evidence=otherwise)


def choose_tonic(
    cents: np.ndarray, drone: np.ndarray, span: Span, embedder: RagaEmbedder
) -> list[TonicCandidate]:
    """The likely tonics, best first. A candidate gains if the melody resembles some raga on that tonic."""
    candidates = _candidates(cents, drone, span, top=4)
    candidates = candidates[:1] + [
        other for other in candidates[1:] if other.probability >= _MIN_TONIC_PROBABILITY
    ]
    chances = np.array([candidate.probability for candidate in candidates])
    if len(candidates) > 1:
        windows = tile(span, WINDOW_S)
        fullest_s = max(voiced_s(cents, window) for window in windows)
        windows = at_most([w for w in windows if voiced_s(cents, w) >= fullest_s / 3], _TONIC_FIT_WINDOWS)
        weights = [voiced_s(cents, window) for window in windows]
        window_fits = [embedder.tonic_fit(cents, candidate.hz, windows) for candidate in candidates]
        fits = np.array([np.average(fit, weights=weights) for fit in window_fits])
        odds = chances * np.exp(RAGA_WEIGHT * (fits - fits.max()))
        chances = odds / odds.sum() * chances.sum()
    return [TonicCandidate(candidates[row].hz, float(chances[row])) for row in np.argsort(-chances)]


def tonic_sections(cents: np.ndarray, drone: np.ndarray, span: Span) -> list[Span]:
    """`span`, cut at each lasting change of tonic."""
    blocks = tile(span, BLOCK_S)
    if len(blocks) < 4:
        return [span]
    path = viterbi(
        np.array([_tonic_log_probabilities(cents, drone, block) for block in blocks]), _TONIC_CHANGE_COST_NATS
    )
    edges_s = [span.start_s, *(blocks[row + 1].start_s for row in np.flatnonzero(np.diff(path))), span.end_s]
    for row in range(1, len(edges_s) - 1):
        edges_s[row] = _exact_change_s(cents, *edges_s[row - 1 : row + 2])
    return spans_between(edges_s)


def raga_sections(cents: np.ndarray, tonic_hz: float, span: Span, embedder: RagaEmbedder) -> list[Span]:
    """`span`, cut where the raga changes. The first pass over-segments, and the second joins similar neighbours."""
    pieces = tile(span, PIECE_S)
    seconds = np.array([melody_s(cents, piece) for piece in pieces])
    if seconds.sum() < 2 * LEAST_ITEM_MELODY_S:
        return [span]
    weighted = embedder.embed(cents, tonic_hz, pieces) * seconds[:, None]
    sums = np.cumsum(np.pad(weighted, ((1, 0), (0, 0))), axis=0)
    elapsed_s = np.cumsum(np.pad(seconds, (1, 0)))
    edges = _join_alike(_best_partition(sums, elapsed_s), sums, elapsed_s)
    cuts_s = [_nearest_rest_s(cents, pieces[edge].start_s) for edge in edges[1:-1]]
    return spans_between([span.start_s, *cuts_s, span.end_s])


def _corrected_spans(
    duration_s: float, tonics: Sequence[tuple[Span, float]]
) -> Iterator[tuple[Span, float | None]]:
    """Spans that tile the recording, each with the tonic that a person gave it, if any."""

    def given_hz(part: Span) -> float | None:
        covering = (hz for span, hz in reversed(tonics) if span.start_s <= part.middle_s <= span.end_s)
        return next(covering, None)

    edges_s = [0.0]
    for edge_s in sorted(edge_s for span, _ in tonics for edge_s in span):
        if edges_s[-1] + _MIN_CORRECTED_SPAN_S <= edge_s <= duration_s - _MIN_CORRECTED_SPAN_S:
            edges_s.append(edge_s)
    for hz, alike in groupby(spans_between([*edges_s, duration_s]), given_hz):
        parts = list(alike)
        yield Span(parts[0].start_s, parts[-1].end_s), hz


def _sections_with_tonics(
    cents: np.ndarray, drone: np.ndarray, span: Span, embedder: RagaEmbedder
) -> list[tuple[Span, list[TonicCandidate]]]:
    """Sections of one tonic each. Neighbours are joined where one tonic is likely enough for both."""
    sections: list[tuple[Span, list[TonicCandidate]]] = []
    for section in tonic_sections(cents, drone, span):
        choices = choose_tonic(cents, drone, section, embedder)
        while sections and _may_share_a_tonic(sections[-1][1], choices):
            section = Span(sections.pop()[0].start_s, section.end_s)
            choices = choose_tonic(cents, drone, section, embedder)
        sections.append((section, choices))
    return sections


def _may_share_a_tonic(before: list[TonicCandidate], after: list[TonicCandidate]) -> bool:
    chance = sum(
        one.probability * other.probability
        for one in before
        for other in after
        if abs(class_interval(hz_to_cents(one.hz) - hz_to_cents(other.hz))) < SAME_TONIC_CENTS
    )
    return not before or not after or chance > 0.02


def _item(
    cents: np.ndarray, span: Span, choices: list[TonicCandidate], embedder: RagaEmbedder
) -> WindowedItem:
    windows = tile(span, WINDOW_S)
    # A phrase too brief to fill any window still counts.
    windows = [w for w in windows if has_melody(cents, w)] or [max(windows, key=lambda w: melody_s(cents, w))]
    if not choices:
        return _without_melody(span, choices)
    best = choices[0]
    seconds = [melody_s(cents, window) for window in windows]
    vectors = embedder.embed(cents, best.hz, windows)
    runner_up_hz, runner_up_vector = None, None
    if len(choices) > 1 and choices[1].probability >= RUNNER_UP_CHANCE:
        runner_up_hz = choices[1].hz
        runner_up_vector = pool(embedder.embed(cents, runner_up_hz, windows), seconds)
    return WindowedItem(
        span,
        best.hz,
        best.probability,
        runner_up_hz,
        min(sum(seconds), melody_s(cents, span)),
        pool(vectors, seconds),
        runner_up_vector,
        windows,
        vectors,
    )


def _without_melody(span: Span, given: list[TonicCandidate]) -> WindowedItem:
    tonic_hz = given[0].hz if given else None
    return WindowedItem(
        span, tonic_hz, float(bool(given)), None, 0.0, None, None, [], np.zeros((0, DIM), np.float32)
    )


def _candidates(cents: np.ndarray, drone: np.ndarray, span: Span, *, top: int) -> list[TonicCandidate]:
    first = min(round(span.start_s / BLOCK_S), len(drone) - 1)
    blocks = drone[first : max(first + 1, round(span.end_s / BLOCK_S))]
    return tonic_candidates(cut(cents, span), blocks, top=top)


def _tonic_log_probabilities(cents: np.ndarray, drone: np.ndarray, block: Span) -> np.ndarray:
    """For each of 120 pitch classes as the tonic. Scaled towards zero in a block with little melody."""
    chances = np.full(120, _TONIC_PROBABILITY_FLOOR)
    for candidate in _candidates(cents, drone, block, top=5):
        apart = class_interval(np.arange(0, 1200, 10) - hz_to_cents(candidate.hz))
        chances += candidate.probability * np.exp(-0.5 * (apart / 25) ** 2)
    return np.log(chances) * min(1, voiced_s(cents, block) / 12)


def _exact_change_s(cents: np.ndarray, start_s: float, rough_s: float, end_s: float) -> float:
    """The time near `rough_s` that best separates the two sections' pitch-class distributions."""
    log_shares = []
    for section in (Span(start_s, rough_s), Span(rough_s, end_s)):
        part = cut(cents, section)
        counts = np.bincount(part[part > 0] // 20 % 60, minlength=60) + 1
        log_shares.append(np.log(counts / counts.sum() + 0.002))
    earliest_s = max(rough_s - _TONIC_CHANGE_SEARCH_S, (start_s + rough_s) / 2)
    latest_s = min(rough_s + _TONIC_CHANGE_SEARCH_S, (rough_s + end_s) / 2)
    near = Span(earliest_s, latest_s)
    part = cut(cents, near)
    lead = np.cumsum((log_shares[0] - log_shares[1])[part // 20 % 60] * (part > 0))
    return near.start_s + float(np.flatnonzero(lead == lead.max()).mean()) * HOP_S


def _best_partition(sums: np.ndarray, elapsed_s: np.ndarray) -> list[int]:
    """The edges that maximise the total length of the sections' summed vectors, less a cost per section."""
    best, previous = np.zeros(len(sums)), np.zeros(len(sums), int)
    squares = np.square(sums).sum(axis=1)
    for end in range(1, len(sums)):
        starts = slice(max(0, end - _MAX_SECTION_PIECES), end)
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
