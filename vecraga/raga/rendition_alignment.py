"""Whether two items are one composition: their lines are aligned by dynamic time warping.

Any two pieces in a raga share phrases, and a held note matches anywhere. So a line counts by how much better it
matches an item than it matches other items, and than it matches the same item with its phrases shuffled.
"""

import math
from collections.abc import Sequence

import numpy as np

from vecraga.numerics import evenly_spaced, unit
from vecraga.raga.contour import class_interval, hz_to_cents, short_rests
from vecraga.raga.renditions import LONGEST_REST_FRAMES

_STEP_FRAMES = 16
_LINE_STEPS = 36
_MOST_LINES = 40
_PITCH_SPREAD_CENTS = 60
_WARP_COST = 0.2
_SHUFFLED_STEPS = 5
_PROFILE_WAVES = 25
_TUNING_CENTS = 60
_BARRED = -99.0

_BEST_SHARE = 0.2
"""Only the lines that match best count in a lead, as the rest of a performance may be improvised."""
_FEWEST_BEST_LINES = 6
_RIVALS_WEIGHT = 0.7
_MOST_LEVEL_GAP = 0.03
_RIVAL_RAGA_MARGIN = 0.12
"""An item in another raga is too easily beaten to be a rival."""

# The log odds of being one composition, from a logistic regression. `benchmarks/renditions.py` says on what.
_LEAD_WEIGHT, _WHOLE_WEIGHT, _RAGA_WEIGHT, _LENGTH_WEIGHT = 31, 22, 10.4, -0.4
_BIAS = -10.3
"""Set so that the odds are even where fewer than one item in ten finds a false rendition."""
_ENOUGH_RIVALS, _MISSING_RIVAL_COST = 3, 0.3
"""Without rivals to show them, the phrases that a whole raga shares may pass for a composition's."""
_SAME_RAGA = 0.85
_LEAST_COUNTED_STEPS = 900

_APART_CENTS = class_interval(np.arange(5, 1200, 10)[:, None] - np.arange(0, 1200, 50))
_BLUR = np.exp(-0.5 * (_APART_CENTS / _PITCH_SPREAD_CENTS) ** 2).astype(np.float32)


class Melody:
    """An item's pitch classes above Sa, three times a second, less their mean."""

    def __init__(self, cents: np.ndarray, tonic_hz: float) -> None:
        pitch = cents[short_rests(cents, LONGEST_REST_FRAMES)]
        count = max(len(pitch) // _STEP_FRAMES, _LINE_STEPS)
        frames = np.flatnonzero(pitch[: count * _STEP_FRAMES])
        classes = (pitch[frames] - round(float(hz_to_cents(tonic_hz)))) // 10 % 120
        counts = np.bincount(frames // _STEP_FRAMES * 120 + classes, minlength=count * 120)
        chroma = unit(np.sqrt(counts.reshape(count, 120).astype(np.float32) @ _BLUR))
        self.steps = unit(chroma - chroma.mean(axis=0))

    def lines(self) -> np.ndarray:
        """[lines, _LINE_STEPS, classes], from all over the item."""
        starts = np.arange(0, len(self.steps) - _LINE_STEPS + 1, _LINE_STEPS // 2)
        return self.steps[starts[evenly_spaced(len(starts), _MOST_LINES), None] + np.arange(_LINE_STEPS)]

    def shuffled(self) -> np.ndarray:
        count = len(self.steps) // _SHUFFLED_STEPS
        phrases = self.steps[: count * _SHUFFLED_STEPS].reshape(count, _SHUFFLED_STEPS, -1)
        return np.random.default_rng(0).permutation(phrases).reshape(-1, self.steps.shape[1])


def matching_tonic(
    query: np.ndarray, tonics_hz: Sequence[float], other: np.ndarray, other_tonics_hz: Sequence[float]
) -> float:
    """The pitch in `other` that stands for the query's first tonic. Either may be mistaken, or a little off."""
    ours, theirs = (
        np.fft.rfft(np.sqrt(np.bincount(cents[cents > 0] // 10 % 120, minlength=120)))[:_PROFILE_WAVES]
        for cents in (query, other)
    )
    shifts_cents = np.arange(0, 1200, 10)
    expected = np.subtract.outer(hz_to_cents(other_tonics_hz), hz_to_cents(tonics_hz)).ravel()
    is_near = (np.abs(class_interval(shifts_cents[:, None] - expected)) <= _TUNING_CENTS).any(axis=1)
    likeness = np.fft.irfft(theirs * ours.conj(), 120)
    return tonics_hz[0] * 2 ** (float(shifts_cents[is_near][likeness[is_near].argmax()]) / 1200)


def similarities(query: Melody, candidates: Sequence[Melody], raga_cosines: Sequence[float]) -> list[float]:
    """From 0 to 1, how likely each candidate is to be the query's composition."""
    lines, found = query.lines(), []
    matches = np.array([_match(lines, each.steps) for each in candidates])
    for row, (candidate, raga_cosine) in enumerate(zip(candidates, raga_cosines, strict=True)):
        shuffled = _match(lines, candidate.shuffled())
        is_rival = np.array(raga_cosines) > raga_cosine - _RIVAL_RAGA_MARGIN
        is_rival[row] = False
        log_odds = (
            _LEAD_WEIGHT * _lead(matches[row], shuffled, list(matches[is_rival]))
            + _WHOLE_WEIGHT * (matches[row] - shuffled).mean()
            + _RAGA_WEIGHT * min(raga_cosine, _SAME_RAGA)
            + _LENGTH_WEIGHT * math.log(max(len(candidate.steps), _LEAST_COUNTED_STEPS))
            - _MISSING_RIVAL_COST * max(_ENOUGH_RIVALS - int(is_rival.sum()), 0)
        )
        found.append(1 / (1 + math.exp(-log_odds - _BIAS)))
    return found


def _match(lines: np.ndarray, steps: np.ndarray) -> np.ndarray:
    """Each line's mean cosine along its best alignment anywhere in `steps`, at from half to twice the tempo."""
    classes = np.ascontiguousarray(steps.T)
    last = np.zeros((len(lines), len(steps) + 2), np.float32)
    before_last, last_cosines = np.full_like(last, _BARRED), np.zeros_like(last[:, 2:])
    for step in lines.swapaxes(0, 1):
        best = before_last[:, 1:-1] + last_cosines
        np.maximum(best, last[:, :-2], out=best)
        best -= _WARP_COST
        np.maximum(best, last[:, 1:-1], out=best)
        before_last, last, last_cosines = last, before_last, step @ classes
        np.add(best, last_cosines, out=last[:, 2:])
        last[:, :2] = _BARRED
    return last.max(axis=1) / lines.shape[1]


def _lead(matched: np.ndarray, shuffled: np.ndarray, rivals: list[np.ndarray]) -> float:
    """How much better than by chance the best lines match. A query with few lines earns less."""
    usual = np.median(rivals if len(rivals) >= _ENOUGH_RIVALS else [*rivals, shuffled], axis=0)
    # The rivals may all be renditions too, so they cannot move the level far.
    above = usual.mean() - shuffled.mean()
    usual += np.clip(above, -_MOST_LEVEL_GAP, _MOST_LEVEL_GAP) - above
    leads = matched - _RIVALS_WEIGHT * usual - (1 - _RIVALS_WEIGHT) * shuffled
    count = max(round(len(leads) * _BEST_SHARE), _FEWEST_BEST_LINES)
    return float(np.sort(leads)[-count:].sum() / count)
