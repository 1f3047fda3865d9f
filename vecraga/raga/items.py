"""Cutting a recording into items, each with one tonic and one raga.

`find_items` cuts at long gaps in the melody, then between pieces (`cuts`), and then finds each piece's tonic.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby, pairwise

import numpy as np

from vecraga.audio.spans import Span, spans_between, tile
from vecraga.numerics import at_most
from vecraga.raga.contour import HOP_S, has_melody, melodic_stretches, melody_s, voiced_s
from vecraga.raga.cuts import find_cuts
from vecraga.raga.embedding import DIM, WINDOW_S, RagaEmbedder, pool, shipped_embedder
from vecraga.raga.evidence import gather_evidence
from vecraga.raga.rests import Sound, trimmed
from vecraga.raga.svara_model import SvaraModel
from vecraga.raga.tonic import TonicCandidate, candidates_in, chance_of

VERSION = "items-2"
"""Raise it when a change here or in `cuts` moves tonics or cuts, so that libraries are brought up to date."""
RUNNER_UP_CHANCE = 0.1
"""An item is also embedded on its second tonic if that has at least this probability."""
LEAST_ITEM_MELODY_S = 25
"""Less melody than this says little of its own tonic."""
_MIN_CORRECTED_SPAN_S = 3

# Choosing the tonic
RAGA_WEIGHT = 0.3
"""The weight of the raga model's tonic fit. Small, because the tonic model has used the same melody."""
NEIGHBOUR_ODDS = 12.0
"""How much likelier a tonic is for being the next or the previous piece's, if the singer and the drone stay."""
_MIN_TONIC_PROBABILITY = 0.01
_TONIC_FIT_WINDOWS = 16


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
    sound: Sound | None = None,
) -> list[WindowedItem]:
    """Items that tile the recording. `tonics` are a person's corrections, in Hz; later ones win."""
    embedder, sound = embedder or shipped_embedder(), sound or Sound()
    items = []
    for span, given_hz in _corrected_spans(len(cents) * HOP_S, tonics):
        given = [TonicCandidate(given_hz, 1.0)] if given_hz else []
        stretches = [trimmed(cents, stretch, span) for stretch in melodic_stretches(cents, span)]
        edges_s = sorted({*span, *(edge_s for stretch in stretches for edge_s in stretch)})
        for stretch in spans_between(edges_s) or [span]:
            if stretch not in stretches:
                items.append(_without_melody(stretch, given))
                continue
            cuts = find_cuts(cents, drone, stretch, sound, embedder, given_hz)
            pieces = spans_between([stretch.start_s, *(each.time_s for each in cuts), stretch.end_s])
            own = [given or choose_tonic(cents, drone, piece, embedder) for piece in pieces]
            choices = _with_neighbours(own, [each.sound_change for each in cuts])
            items += [item_on(cents, *piece, embedder) for piece in zip(pieces, choices, strict=True)]
    return items


def with_evidence(item: WindowedItem, cents: np.ndarray, *, model: SvaraModel | None = None) -> WindowedItem:
    """The item with the svaras heard on each of its tonics, by the shipped network or another."""
    evidence, otherwise = (
        gather_evidence(cents, hz, item.span, model=model) if hz and item.vector is not None else None
        for hz in (item.tonic_hz, item.runner_up_hz)
    )
    return replace(item, evidence=evidence, runner_up_evidence=otherwise)


def choose_tonic(
    cents: np.ndarray, drone: np.ndarray, span: Span, embedder: RagaEmbedder
) -> list[TonicCandidate]:
    """The likely tonics, best first. A candidate gains if the melody resembles some raga on that tonic."""
    candidates = candidates_in(cents, drone, span, top=4)
    candidates = candidates[:1] + [
        other for other in candidates[1:] if other.probability >= _MIN_TONIC_PROBABILITY
    ]
    if len(candidates) < 2:
        return candidates
    windows = tile(span, WINDOW_S)
    fullest_s = max(voiced_s(cents, window) for window in windows)
    windows = at_most([w for w in windows if voiced_s(cents, w) >= fullest_s / 3], _TONIC_FIT_WINDOWS)
    weights = [voiced_s(cents, window) for window in windows]
    window_fits = [embedder.tonic_fit(cents, candidate.hz, windows) for candidate in candidates]
    fits = np.array([np.average(fit, weights=weights) for fit in window_fits])
    return _reweighted(candidates, np.exp(RAGA_WEIGHT * (fits - fits.max())))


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


def _with_neighbours(
    own: list[list[TonicCandidate]], sound_changes: list[float]
) -> list[list[TonicCandidate]]:
    """Each piece's own tonics, weighed again: performers keep theirs, so the pieces around it can settle a doubt."""

    def passed_on(pieces: list[list[TonicCandidate]], changes: list[float]) -> list[np.ndarray]:
        """For each candidate, its odds given all the pieces before it."""
        odds = [np.ones(len(pieces[0]))]
        for (before, after), change in zip(pairwise(pieces), changes, strict=True):
            known = _reweighted(before, odds[-1])
            support = [chance_of(each.hz, known) for each in after]
            odds.append(1 + NEIGHBOUR_ODDS * (1 - change) * np.array(support))
        return odds

    forwards, backwards = passed_on(own, sound_changes), passed_on(own[::-1], sound_changes[::-1])[::-1]
    return list(map(_reweighted, own, map(np.multiply, forwards, backwards, strict=False), strict=True))


def _reweighted(candidates: list[TonicCandidate], odds: np.ndarray) -> list[TonicCandidate]:
    """Best first, with the same total probability."""
    before = np.array([candidate.probability for candidate in candidates])
    chances = before * odds * (before.sum() / max(before @ odds, 1e-30))
    return [TonicCandidate(candidates[row].hz, float(chances[row])) for row in np.argsort(-chances)]


def item_on(
    cents: np.ndarray, span: Span, choices: list[TonicCandidate], embedder: RagaEmbedder
) -> WindowedItem:
    """`span` as an item, on the first of these tonics."""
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
