"""Reading a recording's melody: its items, each with a tonic and raga vectors."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise

import numpy as np

from vecraga.audio.windows import Span, tile
from vecraga.raga.choosing import SAME_TONIC_CENTS, cents_apart, choose_tonic, tonic_sections
from vecraga.raga.contour import HOP_S
from vecraga.raga.cutting import raga_sections
from vecraga.raga.extractor import DIM, WINDOW_S, Extractor, pool, shipped_extractor
from vecraga.raga.item import ItemMelody
from vecraga.raga.melodic import has_melody, melodic_stretches, melody_s
from vecraga.raga.tonic import TonicCandidate

RUNNER_UP_CHANCE = 0.1
_SLIVER_S = 3


@dataclass(frozen=True, eq=False)
class Item(ItemMelody):
    """With its windows, of which it has none without melody."""

    windows: list[Span]
    window_vectors: np.ndarray


def read_melody(
    cents: np.ndarray,
    drone: np.ndarray,
    *,
    tonics: Sequence[tuple[Span, float]] = (),
    extractor: Extractor | None = None,
) -> list[Item]:
    """Items that tile the recording. `tonics` are a person's corrections, in Hz; later ones win."""
    extractor = extractor or shipped_extractor()
    items = []
    for span, given_hz in _corrected_spans(len(cents) * HOP_S, tonics):
        given = [TonicCandidate(given_hz, 1.0)] if given_hz else []
        stretches = melodic_stretches(cents, span)
        edges_s = sorted({*span, *(edge_s for stretch in stretches for edge_s in stretch)})
        for stretch in [Span(*ends) for ends in pairwise(edges_s)] or [span]:
            if stretch not in stretches:
                items.append(_without_melody(stretch, given))
                continue
            for section, choices in (
                [(stretch, given)] if given else _follow(cents, drone, stretch, extractor)
            ):
                parts = raga_sections(cents, choices[0].hz, section, extractor) if choices else [section]
                items += [_item(cents, part, choices, extractor) for part in parts]
    return items


def _corrected_spans(
    duration_s: float, tonics: Sequence[tuple[Span, float]]
) -> Iterator[tuple[Span, float | None]]:
    """Spans that tile the recording, each with the tonic that a person gave it, if any."""

    def given_hz(part: Span) -> float | None:
        return next(
            (hz for span, hz in reversed(tonics) if span.start_s <= part.middle_s <= span.end_s), None
        )

    edges_s = [0.0]
    for edge_s in sorted(edge_s for span, _ in tonics for edge_s in span):
        if edges_s[-1] + _SLIVER_S <= edge_s <= duration_s - _SLIVER_S:
            edges_s.append(edge_s)
    for hz, alike in groupby((Span(*ends) for ends in pairwise([*edges_s, duration_s])), given_hz):
        parts = list(alike)
        yield Span(parts[0].start_s, parts[-1].end_s), hz


def _follow(
    cents: np.ndarray, drone: np.ndarray, span: Span, extractor: Extractor
) -> list[tuple[Span, list[TonicCandidate]]]:
    """Sections of one tonic each. Neighbours are joined where one tonic is likely enough for both."""
    sections: list[tuple[Span, list[TonicCandidate]]] = []
    for section in tonic_sections(cents, drone, span):
        choices = choose_tonic(cents, drone, section, extractor)
        while sections and _may_share_a_tonic(sections[-1][1], choices):
            section = Span(sections.pop()[0].start_s, section.end_s)
            choices = choose_tonic(cents, drone, section, extractor)
        sections.append((section, choices))
    return sections


def _may_share_a_tonic(before: list[TonicCandidate], after: list[TonicCandidate]) -> bool:
    chance = sum(
        one.probability * other.probability
        for one in before
        for other in after
        if cents_apart(one.hz, other.hz) < SAME_TONIC_CENTS
    )
    return not before or not after or chance > 0.02


def _item(cents: np.ndarray, span: Span, choices: list[TonicCandidate], extractor: Extractor) -> Item:
    windows = tile(span, WINDOW_S)
    # A phrase too brief to fill any window still counts.
    windows = [w for w in windows if has_melody(cents, w)] or [max(windows, key=lambda w: melody_s(cents, w))]
    if not choices:
        return _without_melody(span, choices)
    best = choices[0]
    seconds = [melody_s(cents, window) for window in windows]
    vectors = extractor.embed(cents, best.hz, windows)
    runner_up_hz, runner_up_vector = None, None
    if len(choices) > 1 and choices[1].probability >= RUNNER_UP_CHANCE:
        runner_up_hz = choices[1].hz
        runner_up_vector = pool(extractor.embed(cents, runner_up_hz, windows), seconds)
    return Item(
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


def _without_melody(span: Span, given: list[TonicCandidate]) -> Item:
    tonic_hz = given[0].hz if given else None
    return Item(span, tonic_hz, float(bool(given)), None, 0.0, None, None, [], np.zeros((0, DIM), np.float32))
