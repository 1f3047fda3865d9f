"""Time-delayed melody surfaces: how often each pitch class follows each other one, a moment later."""

from collections.abc import Sequence
from functools import cache

import numpy as np

from vecraga.audio.windows import Span
from vecraga.raga.contour import cut, hz_to_cents


def surfaces(
    cents: np.ndarray,
    tonic_hz: float,
    spans: Sequence[Span],
    *,
    bins: int = 36,
    delays: Sequence[int] = (3, 8, 20),
    blur_bins: float = 0.6,
) -> np.ndarray:
    """float32 [spans, delays * bins * bins], of unit length, or zero without melody. Delays are in frames."""
    counts = np.zeros((len(spans), len(delays), bins * bins), np.float32)
    tonic_cents = hz_to_cents(tonic_hz)
    for row, span in enumerate(spans):
        part = cut(cents, span)
        classes = np.rint((part - tonic_cents) * (bins / 1200)).astype(np.intp) % bins
        voiced = part > 0
        for column, delay in enumerate(delays):
            pairs = (classes[:-delay] * bins + classes[delay:])[voiced[:-delay] & voiced[delay:]]
            counts[row, column] = np.bincount(pairs, minlength=bins * bins)
    blur = _circular_blur(bins, blur_bins)
    smooth = blur @ counts.reshape(len(spans), len(delays), bins, bins) ** 0.75 @ blur
    shares = smooth / np.maximum(smooth.sum(axis=(2, 3), keepdims=True) * len(delays), 1e-9)
    return np.sqrt(shares).reshape(len(spans), len(delays) * bins * bins)


@cache
def _circular_blur(bins: int, width: float) -> np.ndarray:
    apart = np.abs(np.arange(bins)[:, None] - np.arange(bins))
    blur = np.exp(-0.5 * (np.minimum(apart, bins - apart) / width) ** 2)
    return np.where(blur > 1e-6, blur, 0).astype(np.float32)  # denormal numbers are slow
