"""Voice models that never heard what they are scored on. `python -m training.voice` trains them."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from benchmarks.corpus import AudioFile, cached
from benchmarks.singer_data import Song
from vecraga.audio.windows import BLOCK_S, SAMPLE_RATE, Span
from vecraga.voice.hearing import VoiceFrames, VoiceModel, hear_block, voice_model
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


def held_out_folder(name: str) -> Path:
    return Path(__file__).parent / "held_out" / name


def model_without(origin: str) -> VoiceModel:
    return voice_model(held_out_folder(next(name for name, origins in LEFT_OUT.items() if origin in origins)))


def origin_of(file: AudioFile) -> str:
    return f"speech-{file.language}" if file.set == "speech" else file.set


@dataclass(frozen=True, eq=False)
class Heard:
    frames: VoiceFrames
    segments: list[Segment]

    def sung_share(self, span: Span) -> float:
        sung_s = sum(span.overlap_s(segment.span) for segment in self.segments if segment.content == "vocal")
        return sung_s / span.duration_s


def hear(name: str, load: Callable[[], np.ndarray], model: VoiceModel) -> Heard:
    """Block by block, as `ingest` does. `name` identifies the audio in the cache."""

    def listen() -> dict[str, np.ndarray]:
        audio, size = load(), BLOCK_S * SAMPLE_RATE
        blocks = [vars(hear_block(audio[at : at + size], model=model)) for at in range(0, len(audio), size)]
        joined = {field: np.concatenate([block[field] for block in blocks]) for field in blocks[0]}
        return joined | {"duration_s": np.array(len(audio) / SAMPLE_RATE)}

    arrays = cached(f"voice-{model.version}/{name}", listen)
    duration_s = float(arrays.pop("duration_s"))
    return Heard(VoiceFrames(**arrays), segments(arrays["content"], duration_s))


def hear_held_out(song: Song) -> Heard:
    return hear(song.key, song.samples, model_without(origin_of(song.file)))
