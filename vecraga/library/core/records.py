"""What is known about a recording, from what was heard to what was read from that."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from vecraga.audio.windows import Span
from vecraga.raga.item import ItemMelody

PITCH_TRACK = "pitch-track"
"""Stands for the listeners' versions where a recording came as a pitch track, with no audio."""


@dataclass(frozen=True, eq=False)
class Heard:
    """All that needed the audio. The rest can be derived from it."""

    duration_s: float
    arrays: dict[str, np.ndarray]
    """By name, such as `cents` or `content`; the first axis is time."""
    extractors: dict[str, str]
    """For each array, the version of what made it."""
    damage: str | None = None

    @property
    def has_audio(self) -> bool:
        return self.extractors["cents"] != PITCH_TRACK


@dataclass(frozen=True, eq=False)
class Item(ItemMelody):
    """An item as a library stores it."""

    vocal_s: float


class Windows(NamedTuple):
    spans: np.ndarray
    """[n, 2]: start and end, in seconds."""
    vectors: np.ndarray
    """[n, D], of unit length."""

    @classmethod
    def of(cls, spans: list[Span], vectors: np.ndarray) -> Windows:
        return cls(np.array(spans, np.float64).reshape(-1, 2), vectors)

    def share_in(self, span: Span) -> np.ndarray:
        """For each window, how much of it lies in `span`, from 0 to 1."""
        starts_s, ends_s = self.spans.T
        inside_s = np.minimum(ends_s, span.end_s) - np.maximum(starts_s, span.start_s)
        return np.clip(inside_s / (ends_s - starts_s), 0, 1)

    def select(self, chosen: np.ndarray) -> Windows:
        return Windows(self.spans[chosen], self.vectors[chosen])

    def at_most(self, count: int) -> Windows:
        """Evenly spaced."""
        return self.select(
            np.linspace(0, len(self.spans) - 1, min(count, len(self.spans))).round().astype(int)
        )


@dataclass(frozen=True, eq=False)
class Reading:
    items: list[Item]
    windows: dict[str, Windows]
    """By kind: raga, voice, phrase."""


class Placement(NamedTuple):
    table: str
    rows: range


@dataclass(frozen=True)
class Recording:
    id: str
    duration_s: float
    damage: str | None
    heard_by: str
    """The versions of the extractors that listened to it."""
    placements: dict[str, Placement] = field(repr=False)

    @property
    def span(self) -> Span:
        return Span(0.0, self.duration_s)

    @property
    def has_audio(self) -> bool:
        return self.heard_by != PITCH_TRACK
