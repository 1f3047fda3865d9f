"""The window vectors that shortlist other renditions of a composition, and other copies of a performance.

A window is about one line of a song. It starts where the melody sets in after a rest, as lines do, so that two
renditions have windows at the same places and few are needed. As in `phrases`, its vector holds the lowest cosine
coefficients of the pitch on circles, here counted from Sa. `rendition_alignment` checks the shortlist.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from vecraga.numerics import evenly_spaced, unit
from vecraga.raga.contour import HOP_S, hz_to_cents, short_rests

VERSION = "lines-1"
_STEP_FRAMES = 4
_WINDOW_STEPS = 100
LONGEST_REST_FRAMES = 50
"""Shorter ones are part of the rhythm."""
_COSINES_PER_CIRCLE = (12, 9, 7)
_RHYTHM_COSINES = 8
_MEAN_WEIGHT = 0.6
"""Where a line lies says less than how it moves."""
_RHYTHM_WEIGHT = 0.5
_TURNS = np.repeat(np.arange(len(_COSINES_PER_CIRCLE)) + 1, _COSINES_PER_CIRCLE)
DIM = 2 * len(_TURNS) + _RHYTHM_COSINES

_ONSET = np.concatenate([np.linspace(0.3, 1, 8), -np.linspace(1, 0.3, 8)])
_STORED_APART_STEPS, _PROBED_APART_STEPS = 22, 10
TEMPO_RATIOS = (0.8, 0.9, 1.0, 1.12, 1.25)
_RIVAL_RANK = 15
_LENGTH_POWER = 0.25


def rendition_windows(cents: np.ndarray, tonic_hz: float) -> tuple[np.ndarray, np.ndarray]:
    """Spans [n, 2] in seconds and unit vectors [n, DIM], for the contour of one item."""
    frames, circles = _on_circles(cents, tonic_hz)
    starts = _line_starts(circles, _STORED_APART_STEPS, _WINDOW_STEPS)
    spans = np.column_stack([frames[starts, 0], frames[starts + _WINDOW_STEPS - 1, -1] + 1]) * HOP_S
    return spans, _vectors(circles, starts, _WINDOW_STEPS)


def probes_for(cents: np.ndarray, tonic_hz: float, most_lines: int) -> np.ndarray:
    """[tempos, lines, DIM]: the vectors with which to search the index for renditions of this item."""
    circles = _on_circles(cents, tonic_hz)[1]
    lengths = [min(round(_WINDOW_STEPS * ratio), len(circles[0])) for ratio in TEMPO_RATIOS]
    starts = _line_starts(circles, _PROBED_APART_STEPS, max(*lengths, _WINDOW_STEPS))
    starts = starts[evenly_spaced(len(starts), most_lines)]
    return np.array([_vectors(circles, starts, steps) for steps in lengths])


def votes(cosines: np.ndarray, owners: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """A score for each owner, from the hits [tempos, lines, k] of `probes_for`, best first. Owner -1 pads.

    A hit counts by its lead over the hits in other recordings, since some lines are common to a whole raga.
    The hits of a rendition agree on the tempo. `sizes` counts each owner's windows.
    """
    best = np.zeros((*cosines.shape[:2], len(sizes) + 1), np.float32)
    tempo, line, _ = np.indices(cosines.shape)
    np.maximum.at(best, (tempo, line, owners), cosines)
    best = best[..., :-1]
    rivals = np.sort(best, axis=2)[..., -_RIVAL_RANK] if len(sizes) >= _RIVAL_RANK else 0.0
    floor = np.maximum(rivals, cosines[..., -1])
    by_tempo = np.pad(np.square(np.maximum(best - floor[..., None], 0)).sum(axis=1), ((1, 1), (0, 0)))
    totals = by_tempo[1:-1] + (by_tempo[:-2] + by_tempo[2:]) / 2
    return totals.max(axis=0) / (sizes + 30) ** _LENGTH_POWER


def without_tonic(vectors: np.ndarray) -> np.ndarray:
    """The vectors with pitch counted from each window's own mean, so that a wrong tonic makes no difference."""
    pitch = np.ascontiguousarray(vectors[:, : 2 * len(_TURNS)]).view(np.complex64)
    turned = (pitch * np.exp(-1j * np.angle(pitch[:, :1]) * _TURNS)).astype(np.complex64)
    # Nearly every window has such a mean, so only the movement is kept.
    turned[:, np.diff(_TURNS, prepend=0) > 0] = 0
    return unit(np.hstack([turned.view(np.float32), vectors[:, 2 * len(_TURNS) :]]))


def _on_circles(cents: np.ndarray, tonic_hz: float) -> tuple[np.ndarray, np.ndarray]:
    """Each step's frames; and [circles + 1, steps]: its share with pitch, then its mean pitch on each circle."""
    frames = short_rests(cents, LONGEST_REST_FRAMES)
    frames = frames[: len(frames) // _STEP_FRAMES * _STEP_FRAMES].reshape(-1, _STEP_FRAMES)
    pitch = cents[frames]
    on_octave = np.exp(2j * np.pi / 1200 * (pitch - hz_to_cents(tonic_hz))).astype(np.complex64)
    turns = range(len(_COSINES_PER_CIRCLE) + 1)
    return frames, np.array([(on_octave**turn * (pitch > 0)).mean(axis=1) for turn in turns])


def _line_starts(circles: np.ndarray, apart_steps: int, window_steps: int) -> np.ndarray:
    """The clearest onset in each neighbourhood. In melody that never rests, a leap serves."""
    if (count := circles.shape[1] - window_steps + 1) <= 0:
        return np.zeros(0, int)
    rises, leaps = (np.convolve(circle, _ONSET, "same") for circle in circles[:2])
    onsets = rises.real + 0.05 * np.abs(leaps)
    around = sliding_window_view(np.pad(onsets, apart_steps, constant_values=-np.inf), 2 * apart_steps + 1)
    return np.flatnonzero(around.argmax(axis=1)[:count] == apart_steps)


def _vectors(circles: np.ndarray, starts: np.ndarray, steps: int) -> np.ndarray:
    along = np.arange(steps)
    cosines = np.cos(np.pi * np.outer((along + 0.5) / max(steps, 1), np.arange(max(_COSINES_PER_CIRCLE))))
    cosines[:, 0] = _MEAN_WEIGHT
    rhythm, *pitch = circles[:, starts[:, None] + along] @ cosines
    kept = np.hstack([each[:, :count] for each, count in zip(pitch, _COSINES_PER_CIRCLE, strict=True)])
    rhythm = _RHYTHM_WEIGHT * rhythm.real[:, 1 : _RHYTHM_COSINES + 1]
    return unit(np.hstack([kept.astype(np.complex64).view(np.float32), rhythm]))
