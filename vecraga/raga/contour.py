"""The pitch contour: one int16 every 20 ms, in cents above 27.5 Hz, and 0 where there is no pitch."""

import numpy as np
from numpy.typing import ArrayLike

from vecraga.audio.windows import Span

HOP_S = 0.02
BASE_HZ = 27.5


def hz_to_cents(hz: ArrayLike) -> np.ndarray:
    return 1200 * np.log2(np.asarray(hz, dtype=np.float64) / BASE_HZ)


def cents_to_hz(cents: ArrayLike) -> np.ndarray:
    return BASE_HZ * 2 ** (np.asarray(cents, dtype=np.float64) / 1200)


def cut(cents: np.ndarray, span: Span) -> np.ndarray:
    return cents[span.rows(HOP_S)]


def voiced_s(cents: np.ndarray, span: Span) -> float:
    return float(np.count_nonzero(cut(cents, span))) * HOP_S


def above_tonic(cents: np.ndarray, tonic_hz: float, *, longest_rest_s: float = 1.5) -> np.ndarray:
    """float16 cents above Sa, with NaN where there is no pitch, and long rests cut short."""
    frames = np.arange(len(cents))
    last_voiced = np.maximum.accumulate(np.where(cents > 0, frames, 0))
    relative = np.where(cents > 0, cents - hz_to_cents(tonic_hz), np.nan).astype(np.float16)
    return relative[frames - last_voiced <= longest_rest_s / HOP_S]


def evenly(spans: list[Span], most: int) -> list[Span]:
    """At most so many of the spans, evenly spaced."""
    return [spans[round(row)] for row in np.linspace(0, len(spans) - 1, min(len(spans), most))]
