"""`vecraga.analyse`: what the shipped models find in some audio, as arrays. It needs no library."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from vecraga.arguments import asked_span
from vecraga.audio.in_memory import Audio, audio_name
from vecraga.notation import format_time, note_name
from vecraga.operations.browse import thinned
from vecraga.operations.transcribe import transcribe
from vecraga.results import Contour, Note
from vecraga.state.library_state import LibraryState
from vecraga.state.records import Windows

_SHOWN_SVARAS = 24


@dataclass(frozen=True, eq=False)
class WindowVectors:
    """Embeddings with their times. NumPy and `Library.search` take it as its `vectors`."""

    start_s: np.ndarray
    end_s: np.ndarray
    vectors: np.ndarray
    """float32 [windows, D], of unit length."""
    model: str
    """Vectors of two models cannot be compared."""

    @classmethod
    def of(cls, windows: Windows, model: str) -> WindowVectors:
        return cls(windows.spans[:, 0], windows.spans[:, 1], windows.vectors, model)

    def __len__(self) -> int:
        return len(self.vectors)

    def __array__(self, dtype: np.dtype | None = None, copy: bool | None = None) -> np.ndarray:
        return np.array(self.vectors, dtype, copy=copy)

    def __repr__(self) -> str:
        return f"{len(self)} window(s) of {self.vectors.shape[1]} dimensions, by {self.model}"


@dataclass(frozen=True)
class Segment:
    start_s: float
    end_s: float
    content: str
    """vocal, instrumental, speech or silence."""


@dataclass(frozen=True, eq=False)
class Analysis:
    path: str
    duration_s: float
    contour: Contour
    """The pitch every 20 ms, without that of speech."""
    tonic_hz: float | None
    """Of the item with the most melody."""
    notes: list[Note]
    """The svaras sung."""
    segments: list[Segment]
    raga: WindowVectors
    """For each 30 s of melody."""
    voice: WindowVectors
    """For each 15 s of singing."""
    damage: str | None

    def __repr__(self) -> str:
        svaras = " ".join(note.svara for note in self.notes[:_SHOWN_SVARAS])
        contents = ", ".join(dict.fromkeys(segment.content for segment in self.segments))
        lines = {
            "contour": f"{len(self.contour.cents)} points, {np.mean(self.contour.cents > 0):.0%} with pitch",
            "tonic_hz": self.tonic_hz and f"{self.tonic_hz:.1f} ({note_name(self.tonic_hz)})",
            "notes": f"{len(self.notes)}: {svaras}{' ...' * (len(self.notes) > _SHOWN_SVARAS)}",
            "segments": f"{len(self.segments)}: {contents}",
            "raga": self.raga,
            "voice": self.voice,
            **({"damage": self.damage} if self.damage else {}),
        }
        title = f"Analysis of {self.path} ({format_time(self.duration_s)})"
        return "\n".join([title, *(f"  {name:9} {text}" for name, text in lines.items())])


def analyse(
    audio: Audio,
    *,
    start_s: float | None = None,
    end_s: float | None = None,
    tonic: str | float | None = None,
    tradition: str | None = None,
    device: str = "auto",
) -> Analysis:
    """The contour, tonic, svaras, timeline and embeddings of `audio`, or of a span of it.

    `audio` is a path, an open binary file, or `(samples, sample_rate)`. Samples are floats from -1 to 1, or
    integers as in a WAV file, shaped [n], [n, channels] or [channels, n]. `tonic` is a note ("C#3") or in Hz.
    `tradition` settles how the svaras are spelt.
    """
    state = LibraryState.empty(Path())
    transcription, found = transcribe(
        state, audio, asked_span(start_s, end_s), tonic=tonic, raga=None, tradition=tradition, device=device
    )
    _, features, span = found.query
    raga, voice = (
        WindowVectors.of(found.embeddings.windows[kind], state.pipeline.tables[kind])
        for kind in ("raga", "voice")
    )
    return Analysis(
        audio_name(audio),
        features.duration_s,
        thinned(found.cents, span, len(found.cents)),
        transcription.tonic_hz,
        transcription.notes,
        [Segment(*part.span, part.content) for part in found.segments],
        raga,
        voice,
        features.damage,
    )
