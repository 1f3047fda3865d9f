"""Svara networks, each trained without some of the real singing, for calibration and the benchmarks.

All start from a base that has heard only synthesis. Each of five parts then leaves out one varnam raga, the
marked phrases, and two of the ten raga folds. They are trained on first use and kept in the cache folder.
"""

import pickle
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path

from safetensors.numpy import load_file

from training.corpus import Track
from training.raga_models import fold_of, training_sets
from training.svara_synthesis import Performance
from vecraga.raga.svara_model import SvaraModel
from vecraga.runtime.files import cache_folder, write_durably
from vecraga.runtime.weights import digest_of
from vecraga.runtime.workers import run_in_worker

NETWORKS_VERSION = 3
"""Names the cached networks: raise it when their training changes."""
VARNAM_RAGAS = ("abhogi", "begada", "kalyani", "mohanam", "saveri")
PARTS = tuple(f"part-{number}" for number in range(len(VARNAM_RAGAS)))


def training_tracks(name: str) -> list[Track]:
    """For a part, "untested" or "all"."""
    if name not in PARTS:
        return training_sets()[name]
    part = PARTS.index(name)
    return [
        track
        for track in training_sets()["all"]
        if {part, part + len(PARTS)} <= track.train_folds and track.raga != VARNAM_RAGAS[part]
    ]


def part_without(track: Track) -> str:
    """The part that has heard neither this track's performer nor its piece."""
    return PARTS[fold_of(track) % len(PARTS)]


def cached_path(name: str, suffix: str = "safetensors") -> Path:
    return cache_folder() / "benchmarks" / f"svara-networks-{NETWORKS_VERSION}" / f"{name}.{suffix}"


def kept[T](name: str, make: Callable[[], T]) -> T:
    """Something slow to make, from the cache folder."""
    if not (path := cached_path(name, "pickle")).exists():
        write_durably(path, pickle.dumps(make()))
    return pickle.loads(path.read_bytes())


@cache
def real_through_audio() -> dict[str, list[Performance]]:
    """A few excerpts by track id, for calibration."""
    return kept("retracked-tracks", lambda: run_in_worker("training.svara_audio:retracked_excerpts", 1))


@cache
def svara_model(name: str) -> SvaraModel:
    """Also "base"."""
    if not cached_path(name).exists():
        run_in_worker("training.svara_network:train_models")
    weights = load_file(cached_path(name))
    return SvaraModel.of(digest_of(weights), partial(dict, weights))
