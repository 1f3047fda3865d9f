"""The real recordings and contours from which the pitch network's training mixes are made."""

from collections.abc import Callable

import numpy as np
from scipy.ndimage import binary_dilation, binary_opening, uniform_filter1d

from training.corpus import AudioFile, audio_files, cached, named, samples, tracks
from training.pitch_data import (
    TEST_SINGERS,
    backing_of,
    cached_swift_f0,
    is_test_track,
    padded_to,
    reference_cents,
)
from training.songs import separated_vocals
from vecraga.raga.contour import hz_to_cents
from vecraga.raga.pitch import CHUNK_FRAMES, HOP

UNKNOWN = -1
"""In place of cents, on frames that are left out of the loss."""

_DRUMS = ("instrument/tabla-4", "instrument/kanjira-0")  # the mridangam is kept for testing
_DRONE = "instrument/tanpura-5"
_CONCERTS = ("concert/sri-raghuvara", "concert/tonic-excerpt")  # they have no reference to test against


def _frame_power(sound: np.ndarray) -> np.ndarray:
    return uniform_filter1d(sound.astype(float) ** 2, 2 * HOP)[::HOP]


def _sure_cents(name: str, sound: np.ndarray) -> np.ndarray:
    """swift-f0's pitch where it is sure and steady for 100 ms or more."""
    cents, confidence = cached_swift_f0(name, sound)
    sure = (confidence > 0.55) & (np.abs(np.gradient(cents)) < 150)
    return np.where(binary_opening(sure, np.ones(5)), cents, UNKNOWN)


def _song_cents(file: AudioFile) -> np.ndarray:
    """The pitch of the separated voice. Its short pauses are rests; interludes may have their own lead."""

    def label() -> dict[str, np.ndarray]:
        mix = samples(file)
        voice = separated_vocals(file.path.removeprefix("audio/"), lambda: mix)
        share = _frame_power(voice) / (_frame_power(mix) + 1e-9)
        cents = np.where(share > 0.1, _sure_cents(f"vocals/{file.path}", voice), UNKNOWN)
        pause = (share < 0.02) & binary_dilation(cents > 0, np.ones(51))
        return {"cents": np.where(pause, 0, cents).astype(np.int16)}

    return cached(f"pitch-teacher-2/{file.path}", label)["cents"]


def _joined(sounds: list[np.ndarray], contours: list[np.ndarray] | None = None) -> dict[str, np.ndarray]:
    """Recordings end to end, each at unit level and a whole number of frames long."""
    contours = contours or [np.zeros(0)] * len(sounds)
    return {
        "sound": np.concatenate([np.pad(sound / sound.std(), (0, -len(sound) % HOP)) for sound in sounds]),
        "cents": np.concatenate([padded_to(*pair) for pair in zip(contours, sounds, strict=True)]),
    }


def _solos(files: list[AudioFile], *, least_sure: float) -> dict[str, np.ndarray]:
    labelled = [(samples(file), _sure_cents(file.path, samples(file))) for file in files]
    # A steady low pitch under an ensemble is its bass or its drone, not its lead.
    kept = [(x, c) for x, c in labelled if np.mean(c > hz_to_cents(130)) > least_sure]
    return _joined([sound for sound, _ in kept], [cents for _, cents in kept])


def song_files() -> list[AudioFile]:
    return [*{file.singer: file for file in audio_files("pop")}.values(), *audio_files("lyrics-fr")]


def recordings() -> dict[str, dict[str, np.ndarray]]:
    """Named reels of real sound, each with `sound` [frames * HOP] and `cents` [frames]."""
    voices = [file for file in audio_files("karaoke-voice") if file.singer not in TEST_SINGERS]
    not_solos = {named(name) for name in (*_DRUMS, _DRONE, "instrument/mridangam-8")}
    western, concerts = audio_files("western"), [named(name) for name in _CONCERTS]

    def labelled(files: list[AudioFile], label: Callable[[AudioFile], np.ndarray]) -> dict[str, np.ndarray]:
        return _joined([samples(file) for file in files], [label(file) for file in files])

    return {
        "voices": labelled(voices, reference_cents),
        "songs": labelled(song_files(), _song_cents),
        "concerts": labelled(concerts, _song_cents),
        "solos": _solos([f for f in audio_files("instrument") if f not in not_solos], least_sure=0.15),
        "ensembles": _solos([file for file in western if "classical" in file.path], least_sure=0.4),
        "bands": _joined([samples(backing_of(file)) for file in voices]),
        "orchestras": _joined([samples(file) for file in western]),
        "drums": _joined([samples(named(name)) for name in _DRUMS]),
        "drone": _joined([samples(named(_DRONE))]),
    }


def phrases() -> dict[str, np.ndarray]:
    """`cents` [phrases, CHUNK_FRAMES] with few of the tracker's own errors, and `tonic_cents` [phrases]."""

    def choose() -> dict[str, np.ndarray]:
        found, tonics = [], []
        for track in tracks():
            if track.tonic_hz and not is_test_track(track):
                cents = track.cents * binary_opening(track.cents > 0, np.ones(4))
                cents = cents[: len(cents) // CHUNK_FRAMES * CHUNK_FRAMES].reshape(-1, CHUNK_FRAMES)
                leaps = (np.abs(np.diff(cents)) > 600) & (cents[:, 1:] > 0) & (cents[:, :-1] > 0)
                clean = cents[(leaps.sum(axis=1) <= 1) & (np.mean(cents > 0, axis=1) > 0.4)]
                # Hindustani tracks are few, so each gives more.
                most = 200 if track.tradition == "hindustani" else 25
                found.append(clean[:: len(clean) // most + 1])
                tonics += [hz_to_cents(track.tonic_hz)] * len(found[-1])
        return {"cents": np.concatenate(found), "tonic_cents": np.array(tonics)}

    return cached("pitch-phrases-1", choose)
