"""Songs heard by held-out models, and libraries made of them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from benchmarks.singer_data import Song, songs
from benchmarks.voice_models import hear_held_out
from vecraga.audio.windows import Span
from vecraga.learning.singer_naming import DEFAULT_SCORE, SingerAnswer, SingerNamer
from vecraga.voice.vectors import voice_windows


@dataclass(frozen=True, eq=False)
class Sung:
    song: Song
    spans: list[Span]
    vectors: np.ndarray
    mostly_sung: np.ndarray
    """Per window: whether the timeline has over half of it as vocal. These are the windows that are scored."""


@cache
def sung_songs(name: str) -> list[Sung]:
    found = []
    for song in songs(name):
        heard = hear_held_out(song)
        spans, vectors = voice_windows(heard.frames.statistics, heard.segments)
        found.append(Sung(song, spans, vectors, np.array([heard.sung_share(s) > 0.5 for s in spans], bool)))
    return found


def fit_namer(
    labelled: Sequence[Sung], *, score: str = DEFAULT_SCORE, calibration: np.ndarray | None = None
) -> SingerNamer:
    windows = [sung.song for sung in labelled for _ in sung.spans]
    vectors = np.concatenate([sung.vectors for sung in labelled])
    singers, recordings = [(song.singer,) for song in windows], [song.key for song in windows]
    return SingerNamer.fit(vectors, singers, recordings, score=score, calibration=calibration)


def name_songs(namer: SingerNamer, tested: Sequence[Sung]) -> list[SingerAnswer]:
    """A song in which no singing was heard gets no candidates."""
    silent = SingerAnswer(None, "unknown", [])
    return [namer.name(s.vectors, np.zeros(len(s.spans), int))[0] if s.spans else silent for s in tested]


def first_choice(answer: SingerAnswer) -> str | None:
    return answer.candidates[0].name if answer.candidates else None
