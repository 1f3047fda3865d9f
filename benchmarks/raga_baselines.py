"""What the raga benchmarks compare with: time-delayed melody surfaces, and the nearest set of notes."""

from collections.abc import Sequence
from functools import cache

import numpy as np

from training.corpus import Track
from training.raga_models import key
from vecraga.audio.spans import Span
from vecraga.numerics import unit
from vecraga.raga.catalogue import ragas
from vecraga.raga.contour import HOP_S
from vecraga.raga.features import scale_of, surfaces
from vecraga.raga.svaras import svara_shares


def tdms(cents: np.ndarray, tonic_hz: float, spans: Sequence[Span] | None = None) -> np.ndarray:
    """Gulati's surface of each span, or of the whole. Inner products are Bhattacharyya coefficients."""
    return surfaces(
        cents, tonic_hz, spans or [Span(0, len(cents) * HOP_S)], bins=120, delays=(15,), blur_bins=2
    )


@cache
def track_tdms(track: Track) -> np.ndarray:
    return tdms(track.cents, track.tonic_hz)[0]


def by_nearest_surface(queries: np.ndarray, training: Sequence[Track]) -> list[list[str]]:
    """For each query, ragas in the order of their nearest recording."""
    likeness = queries @ np.array([track_tdms(track) for track in training]).T
    return [list(dict.fromkeys(key(training[row]) for row in order)) for order in np.argsort(-likeness)]


def by_nearest_notes(cents: np.ndarray, tonic_hz: float, tradition: str = "") -> list[str]:
    """Ragas by the cosine of their svaras with those sung. Of equals, the more performed comes first."""
    known = sorted(
        (raga for raga in ragas() if tradition in ("", raga.tradition)), key=lambda raga: -raga.prior
    )
    notes = unit(np.array([np.isin(range(12), list(scale_of(raga).svaras)) for raga in known], np.float32))
    likeness = (notes @ np.sqrt(svara_shares(cents, tonic_hz))).round(5)
    return [known[row].key for row in np.argsort(-likeness, kind="stable")]
