"""Voice embeddings: the voice model's statistics, pooled over the sung parts of a window."""

from collections.abc import Sequence

import numpy as np

from vecraga.audio.spans import Span, tile
from vecraga.numerics import unit
from vecraga.voice.model import SHIPPED
from vecraga.voice.spectrogram import CHUNK_S
from vecraga.voice.timeline import Segment

VERSION = "1"
"""Of the pooling. A table of voice vectors is named after it and the voice model."""
DIM: int = SHIPPED.projection.shape[1]
_WINDOW_S = 15
_MIN_SUNG_SHARE = 0.3


def voice_windows(statistics: np.ndarray, segments: Sequence[Segment]) -> tuple[list[Span], np.ndarray]:
    """The windows in which someone sings, and their unit vectors, float32 `[windows, DIM]`.

    A recording with any singing at all gets at least its most sung window.
    """
    sung = [segment.span for segment in segments if segment.content == "vocal"]
    if not sung:
        return [], np.zeros((0, statistics.shape[1]), np.float32)
    windows = tile(Span(segments[0].span.start_s, segments[-1].span.end_s), _WINDOW_S)
    starts_s, ends_s = np.array(windows).T
    shares = (_seconds_before(ends_s, sung) - _seconds_before(starts_s, sung)) / (ends_s - starts_s)
    kept = [windows[index] for index in np.flatnonzero(shares >= min(_MIN_SUNG_SHARE, shares.max()))]
    return kept, pool_voice(statistics, sung, kept)


def pool_voice(statistics: np.ndarray, sung: Sequence[Span], spans: Sequence[Span]) -> np.ndarray:
    """A unit vector per span. Each 5 s row weighs as much as the `sung` time that it shares with the span."""
    span_rows = [span.rows(CHUNK_S) for span in spans]
    edges_s = [
        np.clip(np.arange(rows.start, rows.stop + 1) * CHUNK_S, *span)
        for span, rows in zip(spans, span_rows, strict=True)
    ]
    before_s = np.split(_seconds_before(np.concatenate(edges_s), sung), np.cumsum([len(e) for e in edges_s]))
    pooled = np.zeros((len(spans), statistics.shape[1]), np.float32)
    for index, own in enumerate(span_rows):
        rows = statistics[own]
        pooled[index] = np.diff(before_s[index])[: len(rows)] @ rows
    return unit(pooled)


def seconds_in_rows(sung: Sequence[Span], rows: int) -> np.ndarray:
    """How much of each 5 s row is sung."""
    return np.diff(_seconds_before(np.arange(rows + 1) * CHUNK_S, sung)) if sung else np.zeros(rows)


def _seconds_before(times_s: np.ndarray, spans: Sequence[Span]) -> np.ndarray:
    """How much of `spans`, which are in order, lies before each time."""
    edges_s = np.array(spans)
    lengths_s = np.diff(edges_s)
    return np.interp(times_s, edges_s.ravel(), (lengths_s.cumsum()[:, None] - lengths_s * [1, 0]).ravel())
