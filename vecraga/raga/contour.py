"""The pitch contour: one int16 every 20 ms, in cents above 27.5 Hz, and 0 where there is no pitch."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from vecraga.audio.spans import Span, tile

HOP_S = 0.02
BASE_HZ = 27.5

LONG_REST_S = 60
LEAST_MELODY_S = 1.0
_MELODY_TEST_S = 10


def hz_to_cents(hz: ArrayLike) -> np.ndarray:
    return 1200 * np.log2(np.asarray(hz, dtype=np.float64) / BASE_HZ)


def cents_to_hz(cents: ArrayLike) -> np.ndarray:
    return BASE_HZ * 2 ** (np.asarray(cents, dtype=np.float64) / 1200)


def class_interval(cents: Any) -> Any:
    """An interval between pitch classes, the shorter way round the octave: from -600 to 600 cents."""
    return (cents + 600) % 1200 - 600


def cut(cents: np.ndarray, span: Span) -> np.ndarray:
    """The frames of a contour that `span` touches."""
    return cents[span.rows(HOP_S)]


def above_tonic(cents: np.ndarray, tonic_hz: float, *, longest_rest_s: float = 1.5) -> np.ndarray:
    """float16 cents above Sa, with NaN where there is no pitch, and long rests cut short."""
    relative = np.where(cents > 0, cents - hz_to_cents(tonic_hz), np.nan).astype(np.float16)
    return relative[short_rests(cents, longest_rest_s / HOP_S, opening=True)]


def short_rests(cents: np.ndarray, longest_frames: float, *, opening: bool = False) -> np.ndarray:
    """The frames that are left when each rest is cut short. One before the first note stays only if `opening`."""
    frames = np.arange(len(cents))
    last_voiced = np.maximum.accumulate(np.where(cents > 0, frames, 0 if opening else -np.inf))
    return frames[frames - last_voiced <= longest_frames]


def voiced_s(cents: np.ndarray, span: Span) -> float:
    """The seconds of `span` that have a pitch."""
    return float(np.count_nonzero(cut(cents, span))) * HOP_S


def melody_s(cents: np.ndarray, span: Span) -> float:
    """Seconds of pitch, reduced where it looks like a drone: nearly all on two notes, or exactly on three."""
    part = cut(cents, span)
    counts = np.bincount(part[part > 0] // 10 % 120, minlength=120)
    beyond_two = _frames_outside_top_notes(counts, notes=2, width=9)
    beyond_three = _frames_outside_top_notes(counts, notes=3, width=5)
    return min(int(counts.sum()), beyond_two / 0.15, beyond_three / 0.05) * HOP_S


def has_melody(cents: np.ndarray, span: Span) -> bool:
    """Whether `span` holds enough melody to analyse."""
    return melody_s(cents, span) >= max(LEAST_MELODY_S, 0.15 * min(span.duration_s, 30))


def melodic_stretches(cents: np.ndarray, span: Span) -> list[Span]:
    """The parts of `span` left after removing each minute or more without melody, such as speech or a drum solo."""
    stretches: list[Span] = []
    for piece in tile(span, _MELODY_TEST_S):
        if not has_melody(cents, piece):
            continue
        if stretches and piece.start_s - stretches[-1].end_s < LONG_REST_S:
            stretches[-1] = Span(stretches[-1].start_s, piece.end_s)
        else:
            is_opening = piece.start_s - span.start_s < LONG_REST_S
            stretches.append(Span(span.start_s, piece.end_s) if is_opening else piece)
    if stretches and span.end_s - stretches[-1].end_s < LONG_REST_S:
        stretches[-1] = Span(stretches[-1].start_s, span.end_s)
    return stretches


def _frames_outside_top_notes(counts: np.ndarray, *, notes: int, width: int) -> int:
    """What is left of a pitch-class histogram without its commonest notes, each `width` bins wide."""
    others = counts.copy()
    for _ in range(notes):
        last_bin = np.convolve(np.tile(others, 2), np.ones(width))[120:240].argmax()
        others[last_bin - np.arange(width)] = 0
    return int(others.sum())
