"""The recordings and seeded draws of the rounds and review benchmarks."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial

import numpy as np

from benchmarks.raga_classifier import HeldOutClassifier, track_passages
from benchmarks.singer import calibration_for
from training.raga_models import key, model_without_ragas, tested_tracks
from training.voice_models import embedded_songs, song_passages
from vecraga.learning.classifier import Classifier, PassageBatch, Ranking
from vecraga.learning.cohort import Cohort
from vecraga.learning.rounds import with_self_labels
from vecraga.learning.singers import SingerClassifier
from vecraga.learning.training_set import Given, Trainer, training_set

SETS = ("karaoke", "pop", "raga")
DRAWS = 20
_LEAST_RECORDINGS = 5


@dataclass(frozen=True, eq=False)
class Recordings:
    passages: PassageBatch
    names: np.ndarray
    trainer: Callable[..., Classifier]
    has_cohort: bool = True

    @cached_property
    def fit(self) -> Trainer:
        return partial(self.trainer, cohort=Cohort.of(self.passages)) if self.has_cohort else self.trainer

    def take(self, rows: np.ndarray) -> Recordings:
        return replace(self, passages=self.passages.take(rows), names=self.names[rows])

    def given(self, rows: list[int]) -> dict[int, Given]:
        return {row: Given((str(self.names[row]),)) for row in rows}

    def classifier(self, rows: list[int], self_labels: Mapping[int, str] | None = None) -> Classifier:
        """Fitted on the true names of these rows, and on any self-labels."""
        return self.fit(training_set(self.passages, with_self_labels(self.given(rows), self_labels or {})))

    def accuracy(self, classifier: Classifier) -> list[float]:
        """Per recording and per window."""
        whole, windows = (
            Ranking.of(classifier.predict(each)).names[:, 0]
            for each in (self.passages, self.passages.each_window())
        )
        return [
            float(np.mean(whole == self.names)),
            float(np.mean(windows == self.names[self.passages.owners])),
        ]


@dataclass(frozen=True, eq=False)
class Draw:
    library: Recordings
    labelled: list[int]
    tested: Recordings
    """One of each labelled class. They are not in the library."""


@cache
def recordings(name: str) -> Recordings:
    """By models trained without these singers or ragas."""
    if name == "raga":
        tracks = tested_tracks()
        model = model_without_ragas({track.raga for track in tracks})
        passages = track_passages(model, tracks, [track.tradition for track in tracks])
        # As in a library, the whole catalogue competes, and a label adds to what its scale says.
        fit = partial(HeldOutClassifier, HeldOutClassifier.of(model).model)
        return Recordings(passages, np.array([*map(key, tracks)]), fit, has_cohort=False)
    songs = [sung for sung in embedded_songs(name) if sung.spans]
    passages, names = song_passages(songs), np.array([sung.song.singer for sung in songs])
    return Recordings(passages, names, partial(SingerClassifier.fit, calibration=calibration_for(name)))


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
