"""Telling a melody from the steady pitches of a drone or a tuned drum."""

import numpy as np

from vecraga.audio.windows import Span, tile
from vecraga.raga.contour import HOP_S, cut

LONG_REST_S = 60
LEAST_MELODY_S = 1.0
_PIECE_S = 10


def melody_s(cents: np.ndarray, span: Span) -> float:
    """Seconds of pitch, or less where nearly all of it lies on two notes, or dead on a tanpura's three."""
    part = cut(cents, span)
    counts = np.bincount(part[part > 0] // 10 % 120, minlength=120)
    beyond_two, beyond_three = _beyond(counts, notes=2, width=9), _beyond(counts, notes=3, width=5)
    return (min(int(counts.sum()), beyond_two / 0.15, beyond_three / 0.05)) * HOP_S


def _beyond(counts: np.ndarray, *, notes: int, width: int) -> int:
    """What is left of a pitch-class histogram without its commonest notes, each `width` bins wide."""
    others = counts.copy()
    for _ in range(notes):
        last_bin = np.convolve(np.tile(others, 2), np.ones(width))[120:240].argmax()
        others[last_bin - np.arange(width)] = 0
    return int(others.sum())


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
