"""The discovery benchmark's draws: a few ragas that the raga model was not trained on, and their recordings."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property

import numpy as np

from training.corpus import Track
from training.raga_models import (
    LEAST_PITCH_S,
    TrainedModel,
    model_without_ragas,
    protocol_windows,
    tested_tracks,
)
from vecraga.learning.discovery import Options, find_groups
from vecraga.learning.discovery_lessons import SHIFT_S, EncoderSettings, Sample
from vecraga.raga.contour import cut, voiced_s
from vecraga.raga.embedding import WINDOW_S

MOST_RECORDINGS = 8
_LABELLED_TRACKS = 40
_VIEWED_TRACKS = 32
_VIEWS_PER_TRACK = 3


@dataclass(frozen=True, eq=False)
class Draw:
    recordings: Sequence[Track]
    model: TrainedModel
    labelled: Sequence[Track]
    """Some of those that the raga model was trained on."""
    seed: int

    @cached_property
    def windows(self) -> list[np.ndarray]:
        return [self.model.windows(track) for track in self.recordings]

    @cached_property
    def owners(self) -> np.ndarray:
        """For each window, its recording's position."""
        return np.repeat(np.arange(len(self.windows)), [len(each) for each in self.windows])

    @cached_property
    def items(self) -> np.ndarray:
        return np.array([self.model.whole(track) for track in self.recordings])

    @cached_property
    def truth(self) -> np.ndarray:
        """For each window."""
        return np.array([track.raga for track in self.recordings])[self.owners]

    @property
    def k(self) -> int:
        return len({track.raga for track in self.recordings})

    def groups(
        self, *, known_count: bool = True, method: str = "kmeans", space: str = "neighbours"
    ) -> np.ndarray:
        """Each recording's group, as `discover` finds it."""
        options = Options(self.k if known_count else None, method, space, seed=self.seed)
        return find_groups(self.items, self.sample, options, kind="raga").groups

    def keeping(self, recordings: Sequence[Track]) -> Draw:
        return replace(self, recordings=recordings)

    def sample(self, encoder: EncoderSettings | None) -> Sample:
        if encoder is None:
            return Sample.of(np.vstack(self.windows), self.owners)
        labelled = np.vstack([self.model.windows(track) for track in self.labelled])
        return Sample(np.vstack(self.windows), self.owners, labelled, _views(self, encoder.transform))


@cache
def _views(draw: Draw, transform: str) -> np.ndarray:
    rng, both = np.random.default_rng(draw.seed), [*draw.recordings, *draw.labelled]
    views = []
    for track in (both[row] for row in rng.permutation(len(both))[:_VIEWED_TRACKS]):
        shift_s, semitones = (SHIFT_S, 0) if transform == "shift" else (0, rng.integers(1, 12))
        spans = [span._replace(end_s=span.start_s + WINDOW_S) for span in protocol_windows(track)[:-1]]
        pairs = [(span, span.shifted(shift_s)) for span in spans]
        pairs = [pair for pair in pairs if all(voiced_s(track.cents, span) >= LEAST_PITCH_S for span in pair)]
        if pairs := pairs[:_VIEWS_PER_TRACK]:
            before, after = (
                np.concatenate([cut(track.cents, span) for span in side]) for side in zip(*pairs, strict=True)
            )
            tonic_hz = track.tonic_hz * 2 ** (semitones / 12)
            sides = (
                replace(track, id=f"{track.id}-start", cents=before),
                replace(track, id=f"{track.id}-{transform}-{semitones}", cents=after, tonic_hz=tonic_hz),
            )
            views.append(np.stack([draw.model.windows(side) for side in sides], axis=1))
    return np.vstack(views)


def drawn(
    offered: Sequence[Track],
    ragas: Sequence[str],
    model: TrainedModel,
    seed: int,
) -> Draw:
    """Up to 8 of each raga's recordings in `offered`."""
    rng = np.random.default_rng(seed)
    shuffled = [offered[row] for row in rng.permutation(len(offered)) if protocol_windows(offered[row])]
    recordings = [
        track for raga in ragas for track in [t for t in shuffled if t.raga == raga][:MOST_RECORDINGS]
    ]
    labelled = [model.training[row] for row in rng.permutation(len(model.training))[:_LABELLED_TRACKS]]
    return Draw(recordings, model, labelled, seed)


@cache
def unseen_draw(k: int, seed: int) -> Draw:
    names = sorted({track.raga for track in tested_tracks()})
    ragas = np.random.default_rng([k, seed]).choice(names, k, replace=False).tolist()
    return drawn(tested_tracks(), ragas, model_without_ragas(ragas), seed)


def part_of(draw: Draw, ragas: int, each: int) -> Draw:
    """A small collection: the first recordings of the first ragas."""
    names = list(dict.fromkeys(track.raga for track in draw.recordings))[:ragas]
    kept = [track for name in names for track in [t for t in draw.recordings if t.raga == name][:each]]
    return draw.keeping(kept)
