"""The recordings and seeded draws of the rounds and review benchmarks."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache, partial

import numpy as np

from benchmarks.raga_models import fitted_without_ragas, key, tested_tracks, window_seconds
from benchmarks.singer import calibration_for
from benchmarks.singer_trials import sung_songs
from vecraga.learning.guessing import Fit, Guess, fit_ragas, fit_singers
from vecraga.learning.passages import Given, Passages
from vecraga.raga.catalogue import ragas

SETS = ("karaoke", "pop", "raga")
DRAWS = 20
_LEAST_RECORDINGS = 5


@dataclass(frozen=True, eq=False)
class Recordings:
    passages: Passages
    names: np.ndarray
    fit: Fit

    def take(self, rows: np.ndarray) -> Recordings:
        return Recordings(self.passages.take(rows), self.names[rows], self.fit)

    def given(self, rows: list[int]) -> dict[int, Given]:
        return {row: Given((str(self.names[row]),)) for row in rows}

    def accuracy(self, guess: Guess) -> list[float]:
        """Per recording and per window."""
        windows = guess(self.passages.each_window()).names[:, 0] == self.names[self.passages.owners]
        return [float(np.mean(guess(self.passages).names[:, 0] == self.names)), float(windows.mean())]


@dataclass(frozen=True, eq=False)
class Draw:
    library: Recordings
    labelled: list[int]
    tested: Recordings
    """One of each labelled class. They are not in the library."""


@cache
def recordings(name: str) -> Recordings:
    """By models that never heard these singers or ragas."""
    if name == "raga":
        tracks = tested_tracks()
        fitted = fitted_without_ragas({track.raga for track in tracks})
        # As in a library, the whole catalogue competes, and a label adds to what its scale says.
        model = fitted.knowing(ragas())
        passages = replace(
            Passages.of([*map(fitted.windows, tracks)], window_s=30),
            seconds=np.array([window_seconds(track).sum() for track in tracks]),
            traditions=np.array([track.tradition for track in tracks]),
        )
        return Recordings(passages, np.array([*map(key, tracks)]), partial(fit_ragas, shipped=model))
    songs = [sung for sung in sung_songs(name) if sung.spans]
    return Recordings(
        Passages.of([sung.vectors for sung in songs], window_s=15),
        np.array([sung.song.singer for sung in songs]),
        partial(fit_singers, calibration=calibration_for(name)),
    )


def draws(every: Recordings, *, strangers: bool) -> Iterator[Draw]:
    """Of each class with five recordings or more, two are labelled and one is tested.

    With `strangers` only half of those classes are, and all other recordings stay in the library.
    """
    names, counts = np.unique(every.names, return_counts=True)
    names = names[counts >= _LEAST_RECORDINGS]
    for random in map(np.random.default_rng, range(DRAWS)):
        classes = random.permutation(names)[: (len(names) + 1) // 2 if strangers else None]
        members = [random.permutation(np.flatnonzero(every.names == name)) for name in classes]
        tested = np.array([rows[2] for rows in members])
        kept = np.setdiff1d(np.flatnonzero(np.isin(every.names, classes) | strangers), tested)
        labelled = np.searchsorted(kept, [row for rows in members for row in rows[:2]])
        yield Draw(every.take(kept), labelled.tolist(), every.take(tested))
