"""The songs behind the voice model: their mixes, folds, true timelines and separated vocals."""

import zlib
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np

from training.corpus import AudioFile, audio_files, blocks, cached, read_table, samples
from vecraga.audio.spans import SAMPLE_RATE, Span
from vecraga.voice import separation, thesis_features

FOLDS = 5
FRAME_S = 0.5
SINGER_SETS = ("karaoke", "karaoke-swapped", "pop")
LANGUAGES = {"en": "lyrics-en", "fr": "lyrics-fr", "zh": "karaoke"}


@dataclass(frozen=True)
class Song:
    set: str
    file: AudioFile
    """The recording or, in the karaoke sets, its voice stem."""
    backing: AudioFile | None
    fold: int | None
    """By song. None for a singer with one song, who is never labelled: an unknown singer."""
    album_fold: int | None
    """By album. None where the singer has one album, which is then always labelled."""

    @property
    def key(self) -> str:
        return f"{self.set}/{self.file.path.rpartition('/')[2]}"

    @property
    def singer(self) -> str:
        return self.file.singer

    def samples(self) -> np.ndarray:
        """The mix, mono float32 at 16 kHz."""
        audio = samples(self.file)
        if self.backing is None:
            return audio
        backing = np.resize(samples(self.backing), len(audio))
        if self.set == "karaoke":
            return audio + backing
        voice = _equalised(audio, seed=zlib.crc32(self.key.encode()))
        return (voice + backing * voice.std() / backing.std()).astype(np.float32)


def _equalised(audio: np.ndarray, *, seed: int) -> np.ndarray:
    """Another microphone: up to 6 dB either way in each octave."""
    octaves_hz = 62.5 * 2.0 ** np.arange(8)
    gains_db = np.random.default_rng(seed).uniform(-6, 6, len(octaves_hz))
    size = 1 << len(audio).bit_length()
    hz = np.fft.rfftfreq(size, 1 / SAMPLE_RATE)
    response = 10 ** (np.interp(np.log(hz + 1), np.log(octaves_hz), gains_db) / 20)
    return np.fft.irfft(np.fft.rfft(audio, size) * response)[: len(audio)]


@cache
def songs(name: str) -> list[Song]:
    """A set of `SINGER_SETS`, or any set of the corpus."""
    is_karaoke = name in ("karaoke", "karaoke-swapped")
    files = audio_files("karaoke-voice" if is_karaoke else name)
    backings: list[AudioFile | None] = [None] * len(files)
    if is_karaoke:
        by_song = {file.song: file for file in audio_files("karaoke-backing")}
        order = _strangers(files) if name == "karaoke-swapped" else np.arange(len(files))
        backings = [by_song[files[index].song] for index in order]
    by_singer = defaultdict(list)
    for file in files:
        by_singer[file.singer].append(file)
    return [
        Song(
            name,
            file,
            backing,
            _fold(file.path, [other.path for other in by_singer[file.singer]]),
            _fold(file.album, [other.album for other in by_singer[file.singer]]),
        )
        for file, backing in zip(files, backings, strict=True)
    ]


def _strangers(files: list[AudioFile]) -> np.ndarray:
    """A fixed shuffle that gives every song another singer's."""
    singers = np.array([file.singer for file in files])
    random = np.random.default_rng(0)
    order = random.permutation(len(files))
    while (singers[order] == singers).any():
        order = random.permutation(len(files))
    return order


def _fold(value: str, values: list[str]) -> int | None:
    distinct = sorted(set(values))
    return distinct.index(value) % FOLDS if len(distinct) > 1 else None


@cache
def _sung_spans() -> dict[str, list[Span]]:
    spans = defaultdict(list)
    for row in read_table("vocal_spans.csv"):
        spans[row["path"]].append(Span(float(row["start_s"]), float(row["end_s"])))
    return spans


def sung(file: AudioFile, *, hop_s: float = FRAME_S) -> np.ndarray:
    """Whether over half of each `hop_s` of a karaoke voice or lyrics song is sung. Gaps to 0.5 s count."""
    tick_s = 0.01
    per_frame = round(hop_s / tick_s)
    ticks = np.zeros(int(np.ceil(file.seconds / hop_s)) * per_frame, bool)
    last_end_s = -np.inf
    for start_s, end_s in sorted(_sung_spans()[file.path]):
        from_s = min(start_s, last_end_s) if start_s - last_end_s <= 0.5 else start_s
        ticks[Span(from_s, end_s).rows(tick_s)] = True
        last_end_s = max(last_end_s, end_s)
    return ticks.reshape(-1, per_frame).mean(axis=1) > 0.5


def separated_vocals(name: str, load: Callable[[], np.ndarray]) -> np.ndarray:
    """Spleeter's vocals at 16 kHz. `name` identifies the audio in the cache, and `load` gives it on a miss."""

    def separate() -> dict[str, np.ndarray]:
        vocals = np.concatenate([separation.separate_vocals(block) for block in blocks(load())])
        return {"vocals": vocals.astype(np.float16)}

    return cached(f"{separation.VERSION}/{name}", separate)["vocals"].astype(np.float32)


def thesis_vectors(song: Song) -> np.ndarray:
    """The thesis's features [ceil(seconds / 15), 30]: row i describes the vocals from 15 * i seconds on."""
    return cached(
        f"{thesis_features.VERSION}/{song.key}",
        lambda: {"features": thesis_features.thesis_features(separated_vocals(song.key, song.samples))},
    )["features"]
