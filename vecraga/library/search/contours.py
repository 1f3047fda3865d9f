"""Pitch contours to draw."""

import math
from dataclasses import dataclass

import numpy as np

from vecraga.audio.windows import Span
from vecraga.errors import UsageError
from vecraga.library.core.folder import LibraryFolder
from vecraga.library.core.targets import recording_with_id
from vecraga.raga.contour import HOP_S

MAX_POINTS = 1_000_000
"""Five and a half hours at full detail."""


@dataclass(frozen=True, eq=False)
class Contour:
    start_s: float
    hop_s: float
    cents: np.ndarray
    """int16 [points]: cents above 27.5 Hz, and 0 where there is no pitch."""


def thinned(cents: np.ndarray, span: Span, max_points: int = MAX_POINTS) -> Contour:
    """`span` of a contour. Points are dropped, not averaged: a mean of two svaras was never sung."""
    rows = span.rows(HOP_S)
    step = max(1, math.ceil(len(cents[rows]) / max_points))
    return Contour(rows.start * HOP_S, step * HOP_S, cents[rows][::step])


def stored_contour(
    library: LibraryFolder,
    recording: str,
    *,
    start_s: float = 0.0,
    end_s: float = math.inf,
    max_points: int = MAX_POINTS,
) -> Contour:
    """The contour of the recording with this id, or of a span of it. Needs no audio."""
    if max_points < 1:
        raise UsageError("A contour needs at least one point.")
    contents = library.contents()
    found = recording_with_id(contents, recording)
    span = Span(start_s, end_s).within(found.span)
    if not span.start_s < span.end_s:
        raise UsageError("The span holds no part of the recording.")
    return thinned(contents.heard(found).arrays["cents"], span, max_points)
