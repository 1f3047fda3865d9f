"""Finding typed svaras in what the svara model hears, whatever their gamakas, tempo and octave."""

from collections.abc import Sequence

import numpy as np

from vecraga.audio.spans import Span
from vecraga.numerics import softmax
from vecraga.raga.phrase_alignment import LEAST_SIMILARITY, same_place
from vecraga.raga.svara_model import STEP_S, SvaraSteps

CHANCE_FLOOR = 0.02
"""Caps the cost of a step, so that an added ornament does not hide a phrase."""
REST_COST = 0.15
TEMPI = {2: 0.6, 3: 0.3, 5: 0.0}
"""The fewest steps that each svara lasts, and a cost per step: brief notes can be found in anything."""
_COST_SCALE = 2.0
"""The cost per step at which the similarity is 1/e."""


def find_svaras(steps: SvaraSteps, semitones: Sequence[int], *, top: int) -> list[tuple[Span, float]]:
    """The best places that do not overlap, each with a similarity from 0.4 to 1."""
    chances = softmax(steps.note_scores()) + CHANCE_FLOOR
    chances /= chances.max(axis=1, keepdims=True)
    costs = np.where(steps.voiced[:, None], -np.log(chances, dtype=float), REST_COST)
    # A svara may be held through a short rest, but must begin where there is pitch.
    onset_costs = np.where(steps.voiced[:, None], costs, -np.log(CHANCE_FLOOR))
    least, starts = np.full(len(costs) + 1, np.inf), np.zeros(len(costs) + 1, int)
    for note_steps, haste in TEMPI.items():
        totals, firsts = _best_alignments(costs, onset_costs, [each % 12 for each in semitones], note_steps)
        means = totals / (len(semitones) * note_steps) + haste
        least, starts = np.minimum(means, least), np.where(means < least, firsts, starts)
    similarities = np.exp(-least / _COST_SCALE)
    is_peak = (similarities >= np.r_[0, similarities[:-1]]) & (similarities > np.r_[similarities[1:], 0])
    ends = np.flatnonzero(is_peak & (similarities >= LEAST_SIMILARITY))
    found: list[tuple[Span, float]] = []
    for end in ends[np.argsort(-similarities[ends], kind="stable")].tolist():
        span = Span(int(starts[end]) * STEP_S, end * STEP_S)
        if not any(same_place(span, other) for other, _ in found):
            found.append((span, float(similarities[end])))
            if len(found) == top:
                break
    return found


def _best_alignments(
    costs: np.ndarray, onset_costs: np.ndarray, svaras: Sequence[int], note_steps: int
) -> tuple[np.ndarray, np.ndarray]:
    """For each boundary between steps, the least cost of the svaras in order ending there, and their start."""
    places = np.arange(len(costs) + 1)
    elapsed = np.cumsum(np.pad(costs, ((1, 0), (0, 0))), axis=0)
    totals, starts = np.zeros(len(places)), places
    for svara in svaras:
        for _ in range(note_steps):
            totals, starts = np.r_[np.inf, totals[:-1] + onset_costs[:, svara]], np.r_[0, starts[:-1]]
        # Holding the svara adds its costs, so the best onset so far is a running minimum.
        entries = totals - elapsed[:, svara]
        least = np.minimum.accumulate(entries)
        is_better = entries < np.r_[np.inf, least[:-1]] - 1e-9
        totals, starts = least + elapsed[:, svara], starts[np.maximum.accumulate(places * is_better)]
    return totals, starts
