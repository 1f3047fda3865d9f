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
