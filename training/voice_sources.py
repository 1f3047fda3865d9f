"""The recordings that the voice network's training scenes are made of, and when each one's lead sounds."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import PurePosixPath

import numpy as np

from training.corpus import AudioFile, audio_files, samples
from training.songs import Song, separated_vocals, sung
from training.voice_models import origin_of
from vecraga.audio.spans import SAMPLE_RATE
from vecraga.numerics import runs
from vecraga.raga.contour import HOP_S

HOP = round(HOP_S * SAMPLE_RATE)
OFF, MAYBE, ON = range(3)
_LOOPED_S = 20

# `hindustani` does not say what is sung. These are model-labelled, from spectrograms and Spleeter.
_HINDUSTANI_UNACCOMPANIED = ("bageshree-46", "bhoopali-51", "darbari-53", "malkauns-54", "sarang-55")
_HINDUSTANI_INSTRUMENTAL = ("bhairav-48", "raga-b-49", "bhoop-50", "raga-bhoop-52", "raga-yaman-56")
# Model-labelled too: clips of `western` that seem to hold a voice.
_WESTERN_WITH_VOICE = ("classical-2", "classical-83", *(f"electronic-{n}" for n in (21, 47, 52, 54, 63, 83)))


@dataclass(frozen=True, eq=False)
class Source:
    pool: str
    """Its role in a scene: a key of `voice_scenes.LEADS` or `BACKINGS`."""
    origin: str
    """What a held-out model leaves out by name."""
    singer: str
    """Empty if it is not used to fit the singer space."""
    audio: np.ndarray
    activity: np.ndarray
    """`OFF`, `MAYBE` or `ON` per 20 ms: whether the voice sounds."""


def recorded_sources() -> Iterator[Source]:
    for file in audio_files():
        audio, name = samples(file), PurePosixPath(file.path).stem
        if file.set == "karaoke-voice":
            yield Source("karaoke voice", file.set, file.singer, audio, ON * sung(file, hop_s=HOP_S))
        elif file.set in ("alapana", "chalan", "solo") or name in _HINDUSTANI_UNACCOMPANIED:
            yield Source("classical voice", file.set, file.singer or file.set, audio, _by_loudness(audio))
        elif file.set == "speech":
            yield Source("speech", origin_of(file), _speaker(file), audio, _by_loudness(audio))
        elif file.set == "instrument" or name in _HINDUSTANI_INSTRUMENTAL:
            yield voiceless("instrument", file.set, audio)
        elif file.set in ("tanpura", "drums"):
            yield voiceless("interlude", file.set, np.resize(audio, max(len(audio), _LOOPED_S * SAMPLE_RATE)))
        elif file.set in ("karaoke-backing", "western"):
            if name not in _WESTERN_WITH_VOICE:
                yield voiceless(file.set, file.set, audio)
        else:
            yield from _separated_sources(file, audio)


def voiceless(pool: str, origin: str, audio: np.ndarray) -> Source:
    return Source(pool, origin, "", audio, np.full(len(audio) // HOP, OFF))


def _speaker(file: AudioFile) -> str:
    # LibriSpeech's clips are taken to be of different readers. Nothing is known of the Hindi ones.
    return file.path if file.language == "en" else ""


def _separated_sources(file: AudioFile, mix: np.ndarray) -> Iterator[Source]:
    """A song or concert as it is, its voice as Spleeter separates it, and its interludes."""
    voice = separated_vocals(Song(file.set, file, None, None, None).key, lambda: mix)[: len(mix)]
    activity = _by_separation(voice, mix)
    if file.set.startswith("lyrics"):
        marked = np.resize(sung(file, hop_s=HOP_S), len(activity))
        # The spans mark the lead's words only, so a voice outside them may be a chorus.
        activity = np.where(
            marked, np.where(activity == OFF, MAYBE, ON), np.where(activity == ON, MAYBE, OFF)
        )
    is_song = file.set == "pop" or file.set.startswith("lyrics")
    singer = file.singer or file.path
    # With one recording to a singer, its backing would give the singer away.
    has_others = sum(other.singer == singer for other in audio_files(file.set)) > 1
    yield Source("song" if is_song else "concert", file.set, singer * has_others, mix, activity)
    if np.mean(activity == ON) > 0.2:
        yield Source("separated voice", file.set, singer, voice, activity)
    margin = round(0.3 / HOP_S)
    interludes = [
        mix[(run.start + margin) * HOP : (run.stop - margin) * HOP]
        for run in runs(activity)
        if activity[run.start] == OFF and len(run) * HOP_S > 3
    ]
    if interludes:
        yield voiceless("interlude", file.set, np.concatenate(interludes))


def _level_db(audio: np.ndarray, *, over: int) -> np.ndarray:
    """Per 20 ms, averaged over `over` of them."""
    power = np.square(audio[: len(audio) // HOP * HOP]).reshape(-1, HOP).mean(axis=1)
    return 10 * np.log10(np.convolve(power, np.ones(over) / over, "same") + 1e-10)


def _by_loudness(audio: np.ndarray) -> np.ndarray:
    level_db = _level_db(audio, over=3)
    below_db = np.percentile(level_db, 90) - level_db
    return _activity(on=below_db < 16, maybe=below_db < 30)


def _by_separation(voice: np.ndarray, mix: np.ndarray) -> np.ndarray:
    voice_db, mix_db = _level_db(voice, over=9), _level_db(mix[: len(voice)], over=9)
    share_db = voice_db - np.maximum(mix_db, np.median(mix_db) - 10)
    return _activity(on=share_db > -9, maybe=share_db > -22)


def _activity(*, on: np.ndarray, maybe: np.ndarray) -> np.ndarray:
    return np.where(_bridged(on), ON, np.where(_bridged(maybe), MAYBE, OFF))


def _bridged(sounding: np.ndarray) -> np.ndarray:
    """A gap of up to half a second is a breath."""
    bridged = sounding.copy()
    for run in runs(sounding)[1:-1]:
        bridged[run.start : run.stop] |= len(run) * HOP_S <= 0.5
    return bridged
