"""Held-out voice models, and songs analysed by them. `python -m training.voice` trains the models."""

import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np

from training.corpus import AudioFile, blocks, cached
from training.songs import Song, songs
from vecraga.audio.spans import SAMPLE_RATE, Span
from vecraga.learning.classifier import PassageBatch, SingerAnswer
from vecraga.learning.cohort import Cohort
from vecraga.learning.singers import SingerClassifier
from vecraga.learning.training_set import Given, training_set
from vecraga.voice.embedding import voice_windows
from vecraga.voice.model import VoiceFrames, VoiceModel, analyse_block, voice_model
from vecraga.voice.timeline import Segment, segments

LEFT_OUT = {
    "without-karaoke": (
        "karaoke-voice",
        "karaoke-backing",
        "lyrics-fr",
        "speech-hi",
        "chalan",
        "solo",
        "khyal",
    ),
    "without-english": ("lyrics-en", "pop", "speech-en", "instrument", "tanpura", "drums", "alapana"),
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


def song_passages(sung: Sequence[EmbeddedSong]) -> PassageBatch:
    """Each needs a window."""
    passages = PassageBatch.of(
        [each.vectors for each in sung], seconds=[15 * len(each.spans) for each in sung]
    )
    return replace(passages, performances=np.array([zlib.crc32(each.song.key.encode()) for each in sung]))


def singer_classifier(
    labelled: Sequence[EmbeddedSong], library: Sequence[EmbeddedSong], calibration: np.ndarray
) -> SingerClassifier:
    """`library` holds the labelled songs and the unlabelled ones."""
    labelled = [each for each in labelled if each.spans]
    given = {row: Given((each.song.singer,)) for row, each in enumerate(labelled)}
    cohort = Cohort.of(song_passages([each for each in library if each.spans]))
    training = training_set(song_passages(labelled), given)
    return SingerClassifier.fit(training, cohort=cohort, calibration=calibration)


def predict_songs(classifier: SingerClassifier, tested: Sequence[EmbeddedSong]) -> list[SingerAnswer]:
    """One answer per song. A song in which no singing was found gets no candidates."""
    answers = iter(classifier.predict(song_passages([sung for sung in tested if sung.spans])))
    return [next(answers) if sung.spans else SingerAnswer(None, "no singing", []) for sung in tested]


def first_choice(answer: SingerAnswer) -> str | None:
    return answer.candidates[0].name if answer.candidates else None
