"""Tapes made by joining corpus recordings, with pauses of several kinds. Each is analysed once."""

import hashlib
from collections.abc import Iterator
from itertools import batched, pairwise
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np

from training.corpus import AudioFile, audio_files, cached, named, samples
from vecraga.audio.spans import SAMPLE_RATE, Span
from vecraga.audio.wav import write_wav
from vecraga.state.pipeline import Pipeline, analyse
from vecraga.state.records import Features

PAUSES = ("silence", "hiss", "applause", "drone", "speech")
NO_PAUSE = "none"
PARTS = ("development", "test")
PIECES = 5
LEAST_PIECE_S = 25
_INTERRUPTED_FROM_S = 80
_ALAPANAS_AND_KRITIS = (
    ("alapana/todi-28", "concert/karuna-nidhi-illalo"),
    ("alapana/kalyani-23", "concert/sundari-nee-divya"),
    ("alapana/bhairavi-24", "concert/sri-raghuvara"),
    ("alapana/sahana-30", "concert/karunimpa-idi"),
)


class Join(NamedTuple):
    span: Span
    kind: str
    is_cut: bool
    """False for a pause within a piece."""


class Tape(NamedTuple):
    features: Features
    joins: list[Join]
    tonics: list[tuple[Span, float]]
    """Of the pieces whose tonic is known."""


class _Reel:
    """A tape being put together."""

    def __init__(self, rng: np.random.Generator) -> None:
        self._rng = rng
        self._sounds: list[np.ndarray] = []
        self._joins: list[Join] = []
        self._tonics: list[tuple[Span, float]] = []

    def add_music(self, audio: np.ndarray, tonic_hz: float | None) -> None:
        span = self._add(0.05 * audio / audio.std())
        self._tonics += [(span, tonic_hz)] if tonic_hz else []

    def add_join(self, kind: str, *, is_cut: bool) -> None:
        tonic_hz = self._tonics[-1][1] if self._tonics else None
        self._joins.append(Join(self._add(_pause(self._rng, kind, tonic_hz)), kind, is_cut))

    def analysed(self) -> Tape:
        audio, pipeline = np.concatenate(self._sounds).clip(-1, 1), Pipeline()
        versions = {name: each.version for each in pipeline.extractors for name in each.arrays}

        def compute() -> dict[str, np.ndarray]:
            with TemporaryDirectory() as folder:
                write_wav(path := Path(folder, "tape.wav"), audio)
                return analyse(path, pipeline).arrays

        digest = hashlib.sha256(
            (audio * 32767).astype("<i2").tobytes() + repr(versions).encode()
        ).hexdigest()[:16]
        features = Features(len(audio) / SAMPLE_RATE, cached(f"tapes/{digest}", compute), versions)
        return Tape(features, self._joins, self._tonics)

    def _add(self, audio: np.ndarray) -> Span:
        start_s = sum(map(len, self._sounds)) / SAMPLE_RATE
        self._sounds.append(audio)
        return Span(start_s, start_s + len(audio) / SAMPLE_RATE)


def tapes(part: str) -> Iterator[Tape]:
    """Each recording three times: among other singers, with silences and with any join, and among its singer's own.

    Except on the first kind of tape, half of the long pieces are interrupted by a pause.
    """
    files = [
        file
        for file in audio_files("alapana", "chalan", "concert", "hindustani", "khyal", "solo")
        if file.seconds >= LEAST_PIECE_S and _part_of(file) == part
    ]
    rng = np.random.default_rng(PARTS.index(part))
    for kinds, by_singer in ((PAUSES[:1], False), ((*PAUSES, NO_PAUSE), False), ((*PAUSES, NO_PAUSE), True)):
        for pieces in batched(_programme(rng, files, by_singer), PIECES, strict=False):
            reel = _Reel(rng)
            for number, file in enumerate(pieces):
                if number:
                    reel.add_join(str(rng.choice(kinds)), is_cut=True)
                audio = samples(file)
                if len(kinds) > 1 and file.seconds >= _INTERRUPTED_FROM_S and rng.random() < 0.5:
                    before, audio = np.split(audio, [int(len(audio) * rng.uniform(0.35, 0.65))])
                    reel.add_music(before, file.tonic_hz)
                    reel.add_join(str(rng.choice(PAUSES[:-1])), is_cut=False)
                reel.add_music(audio, file.tonic_hz)
            yield reel.analysed()


def alapanas_with_kritis() -> Iterator[Tape]:
    """An alapana, applause, and a kriti in its raga by another singer. The alapana is resampled to that tonic."""
    for names in _ALAPANAS_AND_KRITIS:
        (alapana, kriti), reel = map(named, names), _Reel(np.random.default_rng(0))
        reel.add_music(_on_tonic(alapana, kriti.tonic_hz), kriti.tonic_hz)
        reel.add_join("applause", is_cut=False)
        reel.add_music(samples(kriti), kriti.tonic_hz)
        yield reel.analysed()


def _part_of(file: AudioFile) -> str:
    """No singer is in both."""
    is_development = file.set in ("chalan", "concert") or file.singer.endswith(("performer1", "performer2"))
    return PARTS[not is_development]


def _programme(rng: np.random.Generator, files: list[AudioFile], by_singer: bool) -> list[AudioFile]:
    """A random order in which no two neighbours share a raga."""
    while True:
        order = [files[row] for row in rng.permutation(len(files))]
        if by_singer:
            order.sort(key=lambda file: (file.set, file.singer))
        if all(one.raga != other.raga for one, other in pairwise(order)):
            return order


def _on_tonic(file: AudioFile, tonic_hz: float | None) -> np.ndarray:
    """Resampled, if both tonics are known."""
    audio, ratio = samples(file), tonic_hz / file.tonic_hz if tonic_hz and file.tonic_hz else 1
    return np.interp(np.arange(0, len(audio), ratio), np.arange(len(audio)), audio)


def _pause(rng: np.random.Generator, kind: str, tonic_hz: float | None) -> np.ndarray:
    if kind == "drone":
        tanpuras = audio_files("tanpura")
        sound = _on_tonic(tanpuras[rng.integers(len(tanpuras))], tonic_hz)
        return np.resize(0.015 * sound / sound.std(), int(rng.uniform(5, 15) * SAMPLE_RATE))
    if kind == "speech":
        talks = [file for file in audio_files("speech") if file.seconds >= 5]
        talk, breath = samples(talks[rng.integers(len(talks))]), rng.normal(0, 0.001, SAMPLE_RATE)
        return np.concatenate([breath, 0.04 * talk / talk.std(), breath])
    if kind == "applause":
        count = int(rng.uniform(4, 12) * SAMPLE_RATE)
        claps = rng.exponential(size=count) * (rng.random(count) < 150 / SAMPLE_RATE)
        bursts = np.convolve(claps, np.exp(-np.arange(400) / 80))[:count] * rng.normal(size=count)
        sound = np.convolve(bursts, np.hanning(6), "same") * np.hanning(count) ** 0.3
        return 0.05 * sound / sound.std()
    if kind == "hiss":
        return rng.normal(0, 0.003, int(rng.uniform(2, 8) * SAMPLE_RATE))
    return np.zeros(4 * SAMPLE_RATE * (kind == "silence"))
