"""Telling a melody from the steady pitches of a drone or a tuned drum."""

import numpy as np

from vecraga.audio.windows import Span, tile
from vecraga.raga.contour import HOP_S, cut

LONG_REST_S = 60
LEAST_MELODY_S = 1.0
_PIECE_S = 10
_STEADY_BINS = 9
_LEAST_MOVING_SHARE = 0.15


def melody_s(cents: np.ndarray, span: Span) -> float:
    """Seconds of pitch, or less where nearly all of it lies on two notes."""
    part = cut(cents, span)
    counts = np.bincount(part[part > 0] // 10 % 120, minlength=120)
    others = counts.copy()
    for _ in range(2):
        last_bin = np.convolve(np.tile(others, 2), np.ones(_STEADY_BINS))[120:240].argmax()
        others[last_bin - np.arange(_STEADY_BINS)] = 0
    return float(min(counts.sum(), others.sum() / _LEAST_MOVING_SHARE)) * HOP_S


def has_melody(cents: np.ndarray, span: Span) -> bool:
    return melody_s(cents, span) >= max(LEAST_MELODY_S, 0.15 * min(span.duration_s, 30))


def melodic_stretches(cents: np.ndarray, span: Span) -> list[Span]:
    """`span`, less any minute or more without melody: a speech, a drum solo, a bare drone."""
    stretches: list[Span] = []
    for piece in tile(span, _PIECE_S):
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
