"""Raga models, each trained without some of the pitch tracks, and the windows on which tracks are scored.

The networks are tuned on first use and kept in the cache folder. All twelve, with the pretraining
that they share, take about a quarter of an hour on one core.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file

from training.corpus import AudioFile, Track, tracks
from training.raga_grammar import key_of
from vecraga.audio.spans import Span, tile
from vecraga.learning.ragas import Calibration, RagaModel, Recorded, make_model
from vecraga.learning.training_set import TrainingSet
from vecraga.numerics import at_most
from vecraga.raga.catalogue import Raga
from vecraga.raga.contour import HOP_S, voiced_s
from vecraga.raga.embedding import DIM, WINDOW_S, RagaEmbedder, fit_surfaces, pool, window_moves
from vecraga.raga.features import surfaces
from vecraga.runtime.files import cache_folder
from vecraga.runtime.workers import run_in_worker

FOLDS = range(10)
MOST_WINDOWS = 14
LEAST_PITCH_S = 8
DOUBTFUL_TRACKS = {
    *(f"cmr-{number:03}" for number in (1, 8, 9, 14, 65, 88, 107)),
    *(f"saraga-{number:03}" for number in (21, 23, 26, 30)),
    *(f"kritis-{number:03}" for number in (33, 39, 41, 114, 115, *range(139, 149))),
}
"""On the given tonic, their svaras hardly fit their raga. They are tested as labelled, but never trained on."""
NETWORKS_VERSION = 2
"""Names the cached networks: raise it when their training changes."""


def tested_tracks() -> list[Track]:
    return [track for track in tracks() if track.test_fold is not None]


def key(labelled: Track | AudioFile) -> str:
    return key_of(labelled.raga, labelled.tradition)


@cache
def protocol_windows(track: Track) -> list[Span]:
    """30 s windows with 8 s or more of pitch: at most 14, evenly spaced."""
    spans = tile(Span(0, len(track.cents) * HOP_S), WINDOW_S)
    return at_most([span for span in spans if voiced_s(track.cents, span) >= LEAST_PITCH_S], MOST_WINDOWS)


@cache
def window_seconds(track: Track) -> np.ndarray:
    return np.array([voiced_s(track.cents, span) for span in protocol_windows(track)])


@cache
def raw_features(track: Track) -> np.ndarray:
    """The three surfaces of each protocol window, with nothing fitted."""
    return surfaces(track.cents, track.tonic_hz, protocol_windows(track))


def usable_tracks() -> list[Track]:
    return [track for track in tracks() if track.tonic_hz and protocol_windows(track)]


@cache
def training_sets() -> dict[str, list[Track]]:
    """The tracks that each network is tuned on. "untested" lacks every recording of the 19 tested ragas."""
    usable = [track for track in usable_tracks() if track.id not in DOUBTFUL_TRACKS]
    tested = {key(track) for track in tested_tracks()}
    sets = {"all": usable, "untested": [t for t in usable if t.train_folds and key(t) not in tested]}
    return sets | {f"fold-{k}": [track for track in usable if k in track.train_folds] for k in FOLDS}


def network_path(name: str) -> Path:
    return cache_folder() / "benchmarks" / f"raga-networks-{NETWORKS_VERSION}" / f"{name}.safetensors"


@cache
def _network(name: str) -> dict[str, np.ndarray]:
    # All at once, since inventing the ragas that they share takes longer than tuning one.
    if missing := [each for each in training_sets() if not network_path(each).exists()]:
        run_in_worker("training.raga_network:train_networks", missing)
    return load_file(network_path(name))


@cache
def _moves(track: Track) -> np.ndarray:
    return window_moves(track.cents, track.tonic_hz, protocol_windows(track))


@lru_cache(maxsize=5000)
def _windows(embedder: RagaEmbedder, track: Track) -> np.ndarray:
    return embedder.join(_moves(track), raw_features(track))


@dataclass(frozen=True, eq=False)
class TrainedModel:
    """A network, and surfaces whitened on the training tracks."""

    training: Sequence[Track]
    arrays: dict[str, np.ndarray]
    embedder: RagaEmbedder

    def windows(self, track: Track) -> np.ndarray:
        """Unit vectors [protocol windows, DIM]."""
        return _windows(self.embedder, track)

    def whole(self, track: Track) -> np.ndarray:
        return pool(self.windows(track), window_seconds(track))

    def recorded(self, references: Sequence[Track]) -> dict[str, Recorded]:
        members: dict[str, list[np.ndarray]] = {}
        for track in references:
            members.setdefault(key(track), []).append(self.whole(track))
        return {name: Recorded(np.mean(vectors, axis=0), len(vectors)) for name, vectors in members.items()}

    def raga_model(self, known: Sequence[Raga], calibration: Calibration) -> RagaModel:
        """What the classifier starts from: the scales of `known`, and the training tracks."""
        return make_model(self.embedder, known, self.recorded(self.training), calibration)

    def labelled(self, labels: Sequence[tuple[Track, str]]) -> TrainingSet:
        """A library in which these tracks are labelled with these raga keys."""
        return TrainingSet(
            np.array([self.whole(track) for track, _ in labels], np.float32).reshape(-1, DIM),
            [(name,) for _, name in labels],
            [tracks().index(track) for track, _ in labels],
        )


def fit(network: str, training: Sequence[Track]) -> TrainedModel:
    features = np.concatenate([raw_features(track) for track in training])
    classes = np.repeat([key(track) for track in training], [len(raw_features(track)) for track in training])
    arrays = _network(network) | fit_surfaces(features, classes)
    return TrainedModel(training, arrays, RagaEmbedder.from_arrays(arrays))


@cache
def trained_model(network: str) -> TrainedModel:
    return fit(network, training_sets()[network])


def fold_of(track: Track) -> int:
    """The fold in which a track is held out: its training has neither the track's performer nor its piece."""
    return min(set(FOLDS) - track.train_folds) if track.test_fold is None else track.test_fold


def model_without_track(track: Track) -> TrainedModel:
    return trained_model(f"fold-{fold_of(track)}")


def model_without_ragas(names: Collection[str]) -> TrainedModel:
    """A model trained on no recording of these tested ragas, which are values of `Track.raga`."""
    keys = {key(track) for track in tested_tracks() if track.raga in names}
    return fit("untested", [track for track in training_sets()["all"] if key(track) not in keys])
