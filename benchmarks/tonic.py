"""The tonic benchmark: `python -m benchmarks.tonic`. The first run trains five models, in a few minutes."""

import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
import soxr

from benchmarks.corpus import AudioFile, Track, audio_files, cached, samples, tracks
from benchmarks.report import print_table
from vecraga.audio.decode import BLOCK_SAMPLES
from vecraga.audio.windows import SAMPLE_RATE
from vecraga.networks.shipped import load_weights
from vecraga.networks.workers import run_apart
from vecraga.raga import drone, pitch, tonic
from vecraga.raga.contour import HOP_S, hz_to_cents
from vecraga.raga.reading import read_melody
from vecraga.raga.tonic_model import TonicModel

_FOLDS = 5
# The drone in these three is not on the listed tonic: see docs/benchmarks/tonic.md.
_DISPUTED = ("calan-jog", "koti-janmani", "vanajaksha-ninne-kori")
_NO_DRONE = np.zeros((0, drone.DRONE_BINS), np.float16)


@dataclass(frozen=True, eq=False)
class Trial:
    performer: str
    tonic_hz: float
    cents: np.ndarray
    drone: np.ndarray


Answer = tuple[float, float]
"""A tonic in Hz and its probability; NaN for either when there is none."""


def _fold(performer: str) -> int:
    return zlib.crc32(performer.encode()) % _FOLDS


def fit_without(fold: int) -> dict[str, np.ndarray]:
    """Runs in a worker. The performers of `kritis` are not known, so it is always on the training side."""
    from training.tonic import fit_melody

    return fit_melody(lambda track: track.source == "kritis" or _fold(track.performer) != fold)


@cache
def _model_without(fold: int) -> TonicModel:
    fitted = cached(f"{tonic.VERSION}/fold-{fold}", lambda: run_apart("benchmarks.tonic:fit_without", fold))
    return TonicModel.of(load_weights("tonic") | fitted)


def held_out(trial: Trial) -> Answer:
    found = tonic.tonic_candidates(trial.cents, trial.drone, model=_model_without(_fold(trial.performer)))
    return (found[0].hz, found[0].probability) if found else (np.nan, np.nan)


def as_shipped(trial: Trial) -> Answer:
    """The tonic of the longest item, chosen together with its raga."""
    item = max(read_melody(trial.cents, trial.drone), key=lambda item: item.melody_s)
    return item.tonic_hz or np.nan, item.tonic_probability


def _shift(file: AudioFile, shifted: bool) -> float:
    """A ratio of up to four semitones either way."""
    return 2 ** (shifted * np.random.default_rng(zlib.crc32(file.path.encode())).uniform(-4, 4) / 12)


def _sound(file: AudioFile, shifted: bool, rate: int = SAMPLE_RATE) -> np.ndarray:
    return soxr.resample(samples(file), SAMPLE_RATE * _shift(file, shifted), rate)


def _heard(file: AudioFile, *, shifted: bool = False, seconds: int | None = None) -> Trial:
    def listen() -> dict[str, np.ndarray]:
        sound = _sound(file, shifted)
        if seconds:
            sound = sound[max(0, len(sound) - seconds * SAMPLE_RATE) // 2 :][: seconds * SAMPLE_RATE]
        blocks = np.split(sound, range(BLOCK_SAMPLES, len(sound), BLOCK_SAMPLES))
        cents = np.concatenate([pitch.track_pitch(block)[0] for block in blocks])
        return {"cents": cents, "drone": np.stack([drone.drone_evidence(block) for block in blocks])}

    assert file.tonic_hz is not None
    heard = cached(f"tonic/{pitch.VERSION}-{drone.VERSION}/{shifted}-{seconds}/{file.path}", listen)
    return Trial(file.singer, file.tonic_hz * _shift(file, shifted), **heard)


def _essentia(file: AudioFile, *, shifted: bool) -> Answer:
    def estimate() -> dict[str, np.ndarray]:
        from essentia.standard import TonicIndianArtMusic

        return {"hz": np.array(TonicIndianArtMusic()(_sound(file, shifted, 44100)))}

    return float(cached(f"tonic/essentia/{shifted}/{file.path}", estimate)["hz"]), np.nan


def _passages(track: Track, seconds: int) -> Iterator[Trial]:
    frames = round(seconds / HOP_S)
    for start in np.linspace(0, max(0, len(track.cents) - frames), 4).astype(int):
        if np.count_nonzero(cents := track.cents[start : start + frames]) > frames / 4:
            yield Trial(track.performer, track.tonic_hz, cents, _NO_DRONE)


def _scores(trials: list[Trial], answers: list[Answer]) -> list[object]:
    hz, probability = np.array(answers).T
    error = hz_to_cents(hz) - hz_to_cents([trial.tonic_hz for trial in trials])
    within_octave = np.abs((error + 600) % 1200 - 600)
    right, sure = within_octave < 50, probability >= 0.9
    found = [len(trials), right.mean(), np.mean(np.abs(error) < 50), f"{np.median(within_octave[right]):.1f}"]
    return found + ([np.nanmean(probability), sure.mean(), right[sure].mean()] if sure.any() else [""] * 3)


def _table(title: str, method: Callable[[Trial], Answer], cases: dict[str, list[Trial]]) -> None:
    _print(title, [[name, *_scores(trials, [*map(method, trials)])] for name, trials in cases.items()])


def _print(title: str, rows: list[list[object]]) -> None:
    header = [
        "Input",
        "n",
        "Pitch class",
        "With octave",
        "Median cents",
        "Mean p",
        "p >= 0.9",
        "Right of those",
    ]
    print_table(title, header, rows)


def main() -> None:
    files = [file for file in audio_files() if file.tonic_hz]
    known = [track for track in tracks() if track.tonic_hz and track.source != "kritis"]
    audio = [_heard(file) for file in files]
    cases = {
        "audio": audio,
        "audio, less 3 disputed": [
            t for t, file in zip(audio, files, strict=True) if file.song not in _DISPUTED
        ],
        "audio, shifted": [_heard(file, shifted=True) for file in files],
        "audio, 10 s": [_heard(file, seconds=10) for file in files],
        "audio, melody alone": [replace(trial, drone=_NO_DRONE) for trial in audio],
        "pitch tracks": [Trial(track.performer, track.tonic_hz, track.cents, _NO_DRONE) for track in known],
        "pitch tracks, 30 s": [trial for track in known for trial in _passages(track, 30)],
    }
    _table("tonic_candidates, performers held out", held_out, cases)
    # No shipped weight was fitted on `alapana`; the other rows have their performers in training.
    unseen = [trial for trial, file in zip(audio, files, strict=True) if file.set == "alapana"]
    cases = {name: trials for name, trials in cases.items() if name.startswith("audio")} | {
        "alapana": unseen,
        "alapana, melody alone": [replace(trial, drone=_NO_DRONE) for trial in unseen],
    }
    _table("read_melody, as shipped", as_shipped, cases)
    rows: list[list[object]] = [
        [name, *_scores(cases[name], [_essentia(file, shifted=shifted) for file in files])]
        for name, shifted in (("audio", False), ("audio, shifted", True))
    ]
    _print("Essentia's TonicIndianArtMusic", rows)


if __name__ == "__main__":
    main()
