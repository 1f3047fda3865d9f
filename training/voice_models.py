"""Held-out voice models, and songs analysed by them. `python -m training.voice` trains the models."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from training.corpus import AudioFile, blocks, cached
from training.songs import Song, songs
from vecraga.audio.spans import SAMPLE_RATE, Span
from vecraga.learning.classifier import PassageBatch, SingerAnswer, TrainingSet
from vecraga.learning.singers import DEFAULT_SCORE, SingerClassifier
from vecraga.voice.embedding import voice_windows
from vecraga.voice.model import VoiceFrames, VoiceModel, analyse_block, voice_model
from vecraga.voice.timeline import Segment, segments

LEFT_OUT = {
    "without-english": ("lyrics-en", "pop", "speech-en", "instrument", "tanpura", "drums", "alapana"),
    "without-karaoke": (
        "karaoke-voice",
        "karaoke-backing",
        "lyrics-fr",
        "speech-hi",
        "chalan",
        "solo",
        "khyal",
    ),
}
"""The sets that each model is trained without, and is therefore scored on."""


def held_out_folder(name: str) -> Path:
    return Path(__file__).parent / "held_out" / name


def model_without(origin: str) -> VoiceModel:
    return voice_model(held_out_folder(next(name for name, origins in LEFT_OUT.items() if origin in origins)))


def origin_of(file: AudioFile) -> str:
    return f"speech-{file.language}" if file.set == "speech" else file.set


@dataclass(frozen=True, eq=False)
class VoiceAnalysis:
    frames: VoiceFrames
    segments: list[Segment]

    def sung_share(self, span: Span) -> float:
        sung_s = sum(span.overlap_s(segment.span) for segment in self.segments if segment.content == "vocal")
        return sung_s / span.duration_s


def analyse(name: str, load: Callable[[], np.ndarray], model: VoiceModel) -> VoiceAnalysis:
    """Block by block, as `ingest` does. `name` identifies the audio in the cache."""

    def compute() -> dict[str, np.ndarray]:
        audio = load()
        parts = [vars(analyse_block(block, model=model)) for block in blocks(audio)]
        joined = {field: np.concatenate([part[field] for part in parts]) for field in parts[0]}
        return joined | {"duration_s": np.array(len(audio) / SAMPLE_RATE)}

    arrays = cached(f"voice-{model.version}/{name}", compute)
    duration_s = float(arrays.pop("duration_s"))
    return VoiceAnalysis(VoiceFrames(**arrays), segments(arrays["content"], duration_s))


def analyse_song(song: Song) -> VoiceAnalysis:
    """By the model that was trained without the song's set."""
    return analyse(song.key, song.samples, model_without(origin_of(song.file)))


@dataclass(frozen=True, eq=False)
class EmbeddedSong:
    song: Song
    spans: list[Span]
    vectors: np.ndarray
    mostly_sung: np.ndarray
    """Per window: whether the timeline has over half of it as vocal. These are the windows that are scored."""


@cache
def embedded_songs(name: str) -> list[EmbeddedSong]:
    found = []
    for song in songs(name):
        analysis = analyse_song(song)
        spans, vectors = voice_windows(analysis.frames.statistics, analysis.segments)
        found.append(
            EmbeddedSong(song, spans, vectors, np.array([analysis.sung_share(s) > 0.5 for s in spans], bool))
        )
    return found


def singer_classifier(
    labelled: Sequence[EmbeddedSong], *, score: str = DEFAULT_SCORE, calibration: np.ndarray | None = None
) -> SingerClassifier:
    windows = [sung.song for sung in labelled for _ in sung.spans]
    vectors = np.concatenate([sung.vectors for sung in labelled])
    singers, recordings = [(song.singer,) for song in windows], [song.key for song in windows]
    return SingerClassifier.fit(
        TrainingSet(vectors, singers, recordings), score=score, calibration=calibration
    )


def predict_songs(classifier: SingerClassifier, tested: Sequence[EmbeddedSong]) -> list[SingerAnswer]:
    """One answer per song. A song in which no singing was found gets no candidates."""
    answers = iter(classifier.predict(PassageBatch.of([sung.vectors for sung in tested if sung.spans])))
    return [next(answers) if sung.spans else SingerAnswer(None, "no singing", []) for sung in tested]


def first_choice(answer: SingerAnswer) -> str | None:
    return answer.candidates[0].name if answer.candidates else None
