"""Choosing a tonic by the drone, the melody and the raga together, and following it through a concert."""

from itertools import pairwise

import numpy as np

from vecraga.audio.windows import BLOCK_S, Span, tile
from vecraga.raga.contour import HOP_S, cut, evenly, hz_to_cents, voiced_s
from vecraga.raga.extractor import WINDOW_S, Extractor
from vecraga.raga.tonic import TonicCandidate, tonic_candidates

RAGA_WEIGHT = 0.3
"""Small, because the candidates have heard the same melody."""
SAME_TONIC_CENTS = 40
_LEAST_CHANCE = 0.01
_TRIED_WINDOWS = 16
_CHANGE_COST = 9.0
_DOUBT = 0.02
_SEARCH_S = 75


def choose_tonic(
    cents: np.ndarray, drone: np.ndarray, span: Span, extractor: Extractor
) -> list[TonicCandidate]:
    """The likely tonics, best first. A candidate gains where the melody then sounds like some raga."""
    candidates = _candidates(cents, drone, span, top=4)
    candidates = candidates[:1] + [other for other in candidates[1:] if other.probability >= _LEAST_CHANCE]
    chances = np.array([candidate.probability for candidate in candidates])
    if len(candidates) > 1:
        windows = tile(span, WINDOW_S)
        fullest_s = max(voiced_s(cents, window) for window in windows)
        windows = evenly([w for w in windows if voiced_s(cents, w) >= fullest_s / 3], _TRIED_WINDOWS)
        weights = [voiced_s(cents, window) for window in windows]
        fits = np.array(
            [np.average(extractor.tonic_fit(cents, c.hz, windows), weights=weights) for c in candidates]
        )
        odds = chances * np.exp(RAGA_WEIGHT * (fits - fits.max()))
        chances = odds / odds.sum() * chances.sum()
    return [TonicCandidate(candidates[row].hz, float(chances[row])) for row in np.argsort(-chances)]


def cents_apart(one_hz: float, other_hz: float) -> float:
    """The distance between two pitch classes."""
    return float(abs((hz_to_cents(one_hz) - hz_to_cents(other_hz) + 600) % 1200 - 600))


def tonic_sections(cents: np.ndarray, drone: np.ndarray, span: Span) -> list[Span]:
    """`span`, cut where the tonic seems to change for good."""
    blocks = tile(span, BLOCK_S)
    if len(blocks) < 4:
        return [span]
    path = _steadiest_path(np.array([_log_chances(cents, drone, block) for block in blocks]))
    edges_s = [span.start_s, *(blocks[row + 1].start_s for row in np.flatnonzero(np.diff(path))), span.end_s]
    for row in range(1, len(edges_s) - 1):
        edges_s[row] = _exact_change_s(cents, *edges_s[row - 1 : row + 2])
    return [Span(*ends) for ends in pairwise(edges_s)]


def _candidates(cents: np.ndarray, drone: np.ndarray, span: Span, *, top: int) -> list[TonicCandidate]:
    first = min(round(span.start_s / BLOCK_S), len(drone) - 1)
    blocks = drone[first : max(first + 1, round(span.end_s / BLOCK_S))]
    return tonic_candidates(cut(cents, span), blocks, top=top)


def _log_chances(cents: np.ndarray, drone: np.ndarray, block: Span) -> np.ndarray:
    """Of each of 120 pitch classes being the tonic. A block with little melody says little."""
    chances = np.full(120, _DOUBT)
    for candidate in _candidates(cents, drone, block, top=5):
        apart = (np.arange(0, 1200, 10) - hz_to_cents(candidate.hz) + 600) % 1200 - 600
        chances += candidate.probability * np.exp(-0.5 * (apart / 25) ** 2)
    return np.log(chances) * min(1, voiced_s(cents, block) / 12)


def _steadiest_path(log_chances: np.ndarray) -> np.ndarray:
    """Viterbi, with one cost for any change."""
    totals = log_chances.copy()
    for row in range(1, len(totals)):
        totals[row] += np.maximum(totals[row - 1], totals[row - 1].max() - _CHANGE_COST)
    path = [int(totals[-1].argmax())]
    for before in totals[-2::-1]:
        path.append(path[-1] if before[path[-1]] >= before.max() - _CHANGE_COST else int(before.argmax()))
    return np.array(path[::-1])


def _exact_change_s(cents: np.ndarray, start_s: float, rough_s: float, end_s: float) -> float:
    """Near `rough_s`, the moment when the pitches of the earlier section give way to the later one's."""
    log_shares = []
    for side in (Span(start_s, rough_s), Span(rough_s, end_s)):
        part = cut(cents, side)
        counts = np.bincount(part[part > 0] // 20 % 60, minlength=60) + 1
        log_shares.append(np.log(counts / counts.sum() + 0.002))
    near = Span(
        max(rough_s - _SEARCH_S, (start_s + rough_s) / 2), min(rough_s + _SEARCH_S, (rough_s + end_s) / 2)
    )
    part = cut(cents, near)
    lead = np.cumsum((log_shares[0] - log_shares[1])[part // 20 % 60] * (part > 0))
    return near.start_s + float(np.flatnonzero(lead == lead.max()).mean()) * HOP_S
