"""Raga extractors fitted without the tracks that a benchmark tests."""

from collections.abc import Callable, Collection, Sequence
from functools import cache

import numpy as np

from benchmarks.corpus import Track, tracks
from vecraga.audio.windows import Span, tile
from vecraga.raga.contour import HOP_S, voiced_s
from vecraga.raga.extractor import DIM, WINDOW_S
from vecraga.raga.projection import fit_whitening, unit
from vecraga.raga.surfaces import surfaces

MOST_WINDOWS = 14
LEAST_PITCH_S = 8


def tested_tracks() -> list[Track]:
    return [track for track in tracks() if track.test_fold is not None]


@cache
def protocol_windows(track: Track) -> list[Span]:
    """30 s windows with 8 s or more of pitch: at most 14, evenly spaced."""
    spans = tile(Span(0, len(track.cents) * HOP_S), WINDOW_S)
    spans = [span for span in spans if voiced_s(track.cents, span) >= LEAST_PITCH_S]
    return [spans[round(row)] for row in np.linspace(0, len(spans) - 1, min(len(spans), MOST_WINDOWS))]


@cache
def raw_features(track: Track) -> np.ndarray:
    """The three surfaces of each protocol window, with nothing fitted."""
    return surfaces(track.cents, track.tonic_hz, protocol_windows(track))


def fit_surfaces(training: Sequence[Track]) -> tuple[np.ndarray, np.ndarray]:
    classes = np.array([f"{t.tradition}/{t.raga}" for t in training for _ in protocol_windows(t)])
    return fit_whitening(np.concatenate([raw_features(t) for t in training]), classes, dim=DIM, shrinkage=2)


def embedder_without(ragas: Collection[str]) -> Callable[[Track], np.ndarray]:
    """Maps a track to unit vectors [protocol windows, DIM], by a model that heard none of these tested ragas.

    `ragas` are values of `Track.raga`.
    """
    mean, matrix = fit_surfaces([t for t in tracks() if t.train_folds and t.raga not in ragas])
    return lambda track: unit((raw_features(track) - mean) @ matrix)
