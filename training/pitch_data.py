"""Reference contours, the swift-f0 baseline, and what the pitch network must not be trained on."""

from functools import cache
from typing import Any

import numpy as np

from training.corpus import AudioFile, Track, audio_files, cached, corpus_folder, named, samples, tracks
from vecraga.audio.spans import SAMPLE_RATE
from vecraga.raga.contour import hz_to_cents
from vecraga.raga.pitch import HOP

TEST_SINGERS = ("amy", "ariel", "bobon", "khair")


def is_test_track(track: Track) -> bool:
    """Whether the benchmark plays this contour, or has audio of it."""
    return track.source == "saraga" or track.id in {file.pitch_track for file in audio_files("chalan")}


def backing_of(voice: AudioFile) -> AudioFile:
    return named(f"karaoke-backing/{voice.song}")


@cache
def _karaoke_contours() -> dict[str, np.ndarray]:
    import pyarrow.parquet as pq

    table = pq.read_table(corpus_folder() / "karaoke_pitch.parquet")
    return {
        str(path): cents.values.to_numpy() for path, cents in zip(table["path"], table["cents"], strict=True)
    }


def padded_to(cents: np.ndarray, sound: np.ndarray) -> np.ndarray:
    """Cut or pad a contour to one value for each frame of the sound."""
    frames = -(-len(sound) // HOP)
    return np.pad(cents, (0, frames))[:frames]


def reference_cents(file: AudioFile) -> np.ndarray:
    """The corpus's contour for a karaoke voice or a chalan."""
    if file.pitch_track:
        return padded_to(next(t.cents for t in tracks() if t.id == file.pitch_track), samples(file))
    return padded_to(np.pad(_karaoke_contours()[file.path], (1, 0)), samples(file))  # it starts at 20 ms


@cache
def _swift_f0_detector() -> Any:
    from swift_f0 import SwiftF0

    return SwiftF0(threads=1, spin=False)


def swift_f0(sound: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """swift-f0's cents and confidence (0 to 1) on our frames, at the level that suits it."""
    found = _swift_f0_detector().detect(sound * (0.1 / sound.std()), SAMPLE_RATE, fmin=60, fmax=1800)
    times_s = np.arange(0, len(sound), HOP) / SAMPLE_RATE
    cents = hz_to_cents(found.pitch_hz)
    nearest = cents[np.minimum(np.rint(times_s / found.timestamps[1]).astype(int), len(cents) - 1)]
    between = np.interp(times_s, found.timestamps, cents)
    confidence = np.interp(times_s, found.timestamps, found.confidence)
    return np.where(np.abs(between - nearest) < 50, between, nearest), confidence


def cached_swift_f0(name: str, sound: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    found = cached(
        f"swift-f0/{name}", lambda: dict(zip(("cents", "confidence"), swift_f0(sound), strict=True))
    )
    return found["cents"], found["confidence"]
