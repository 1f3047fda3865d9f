"""The tonic benchmark: `python -m benchmarks.tonic`. The first run trains five models, in a few minutes."""

import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
import soxr

from benchmarks.report import print_table
from training.corpus import AudioFile, Track, audio_files, blocks, cached, samples, tracks
from vecraga.audio.spans import SAMPLE_RATE
from vecraga.raga import drone, pitch, tonic
from vecraga.raga.contour import HOP_S, cents_to_hz, class_interval, hz_to_cents
from vecraga.raga.items import find_items
from vecraga.raga.tonic import TonicModel
from vecraga.runtime.weights import load_weights
from vecraga.runtime.workers import run_in_worker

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
    fitted = cached(
        f"{tonic.VERSION}/fold-{fold}", lambda: run_in_worker("benchmarks.tonic:fit_without", fold)
    )
    return TonicModel.of(load_weights("tonic") | fitted)


def held_out(trial: Trial) -> Answer:
    found = tonic.tonic_candidates(trial.cents, trial.drone, model=_model_without(_fold(trial.performer)))
    return (found[0].hz, found[0].probability) if found else (np.nan, np.nan)


def as_shipped(trial: Trial) -> Answer:
    """The tonic of the longest item, chosen together with its raga."""
    item = max(find_items(trial.cents, trial.drone), key=lambda item: item.melody_s)
    return item.tonic_hz or np.nan, item.tonic_probability


def drone_alone(trial: Trial) -> Answer:
    """The drone network's likeliest Sa. The product gives no tonic without a melody, so a tanpura needs this."""
    scores = tonic.shipped_tonic_model().drone_scores(trial.drone.mean(axis=0, dtype=np.float32))
    return float(cents_to_hz(tonic.LOWEST_SA_CENTS + drone.BIN_CENTS * scores.argmax())), np.nan


def _shift(file: AudioFile, shifted: bool) -> float:
    """A ratio of up to four semitones either way."""
    return 2 ** (shifted * np.random.default_rng(zlib.crc32(file.path.encode())).uniform(-4, 4) / 12)


def _sound(file: AudioFile, shifted: bool, rate: int = SAMPLE_RATE) -> np.ndarray:
    return soxr.resample(samples(file), SAMPLE_RATE * _shift(file, shifted), rate)


def _audio_trial(file: AudioFile, *, shifted: bool = False, seconds: int | None = None) -> Trial:
    def analyse() -> dict[str, np.ndarray]:
        sound = _sound(file, shifted)
        if seconds:
            sound = sound[max(0, len(sound) - seconds * SAMPLE_RATE) // 2 :][: seconds * SAMPLE_RATE]
        cents = np.concatenate([pitch.track_pitch(block)[0] for block in blocks(sound)])
        return {"cents": cents, "drone": np.stack([drone.drone_evidence(block) for block in blocks(sound)])}

    assert file.tonic_hz is not None
    features = cached(f"tonic/{pitch.VERSION}-{drone.VERSION}/{shifted}-{seconds}/{file.path}", analyse)
    return Trial(file.singer, file.tonic_hz * _shift(file, shifted), **features)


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
    within_octave = np.abs(class_interval(error))
    right, sure = within_octave < 50, probability >= 0.9
    median = f"{np.median(within_octave[right]):.1f}" if right.any() else ""
    found = [len(trials), right.mean(), np.mean(np.abs(error) < 50), median]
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


def _with_tonic(*sets: str) -> list[AudioFile]:
    return [file for file in audio_files(*sets) if file.tonic_hz]


def main() -> None:
    files = _with_tonic("alapana", "chalan", "concert")
    # Scored apart: these clips last a few seconds, and the tanpuras have no melody.
    clips = {
        name + ", shifted" * shifted: (_with_tonic(name), shifted)
        for name in ("khyal", "tanpura")
        for shifted in (False, True)
    }
    clip_cases = {
        name: [_audio_trial(f, shifted=shifted) for f in own] for name, (own, shifted) in clips.items()
    }
    known = [track for track in tracks() if track.tonic_hz and track.source != "kritis"]
    audio = [_audio_trial(file) for file in files]
    cases = {
        "audio": audio,
        "audio, less 3 disputed": [
            t for t, file in zip(audio, files, strict=True) if file.song not in _DISPUTED
        ],
        "audio, shifted": [_audio_trial(file, shifted=True) for file in files],
        "audio, 10 s": [_audio_trial(file, seconds=10) for file in files],
        "audio, melody alone": [replace(trial, drone=_NO_DRONE) for trial in audio],
        "pitch tracks": [Trial(track.performer, track.tonic_hz, track.cents, _NO_DRONE) for track in known],
        "pitch tracks, 30 s": [trial for track in known for trial in _passages(track, 30)],
    }
    _table("tonic_candidates, performers held out", held_out, cases | clip_cases)
    # The shipped tonic and raga weights were trained on pitch tracks of the `chalan` and `concert` singers.
    unseen = [trial for trial, file in zip(audio, files, strict=True) if file.set == "alapana"]
    cases = {name: trials for name, trials in cases.items() if name.startswith("audio")} | {
        "alapana": unseen,
        "alapana, melody alone": [replace(trial, drone=_NO_DRONE) for trial in unseen],
    }
    _table("find_items, as shipped", as_shipped, cases | clip_cases)
    _table("The drone network alone", drone_alone, {n: t for n, t in clip_cases.items() if "tanpura" in n})
    rows: list[list[object]] = [
        [name, *_scores((cases | clip_cases)[name], [_essentia(file, shifted=shifted) for file in own])]
        for name, (own, shifted) in (
            {"audio": (files, False), "audio, shifted": (files, True)} | clips
        ).items()
    ]
    _print("Essentia's TonicIndianArtMusic", rows)


if __name__ == "__main__":
    main()
