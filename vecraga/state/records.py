"""What is known about one recording: its features, its items and its vectors."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from vecraga.audio.spans import Span
from vecraga.numerics import evenly_spaced
from vecraga.raga.items import ItemSummary

PITCH_TRACK = "pitch-track"
"""Stands for the extractors' versions where a recording came as a pitch track, with no audio."""
ITEM_SHARE = 0.5
"""How much of a window must lie inside an item to count as part of it."""
WINDOW_KIND = {"raga": "raga", "singer": "voice"}
"""For each kind of label that a classifier predicts, the kind of window that it uses."""


@dataclass(frozen=True, eq=False)
class Features:
    """All that needs the audio. Everything else is derived from these."""

    duration_s: float
    arrays: dict[str, np.ndarray]
    """By name, such as `cents` or `content`. The first axis is time."""
    extractors: dict[str, str]
    """For each array, the version of what made it."""
    damage: str | None = None

    @property
    def has_audio(self) -> bool:
        return self.extractors["cents"] != PITCH_TRACK

    @property
    def analysed_by(self) -> str:
        return " ".join(dict.fromkeys(self.extractors.values()))


@dataclass(frozen=True, eq=False)
class Item(ItemSummary):
    """One piece of a concert, or a whole song, as a library stores it."""

    vocal_s: float
    catalogue_vector: np.ndarray | None = None
    """The shipped model's, where `vector` is from the library's own. Only it can be compared with written scales."""
    catalogue_runner_up_vector: np.ndarray | None = None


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
        return share_in(self.spans[:, 0], self.spans[:, 1], *span)

    def select(self, chosen: np.ndarray) -> Windows:
        return Windows(self.spans[chosen], self.vectors[chosen])

    def at_most(self, count: int) -> Windows:
        return self.select(evenly_spaced(len(self.spans), count))


def share_in(starts_s: np.ndarray, ends_s: np.ndarray, from_s: ArrayLike, to_s: ArrayLike) -> np.ndarray:
    """How much of each window lies between a start and an end, which may differ by window."""
    inside_s = np.minimum(ends_s, to_s) - np.maximum(starts_s, from_s)
    return np.clip(inside_s / (ends_s - starts_s), 0, 1)


NO_WINDOWS = Windows.of([], np.zeros((0, 0), np.float32))


@dataclass(frozen=True, eq=False)
class Embeddings:
    items: list[Item]
    windows: dict[str, Windows]
    """By kind: raga, voice, phrase, rendition."""


class Placement(NamedTuple):
    table: str
    rows: range


@dataclass(frozen=True)
class Recording:
    """A row of the `recordings` log. `Pipeline` says what its versions allow."""

    id: str
    duration_s: float
    damage: str | None
    analysed_by: str
    """The versions of the extractors that made its features."""
    placements: dict[str, Placement] = field(repr=False)
    """Where its features (`heard`), its items and each kind of window are stored."""
    embedded_by: str = ""
    """The versions of the models that found its timeline, tonics and items."""
    adapter: str = ""
    """The version of the content adapter that corrected its timeline, if one did."""
    operation: int = 0

    @property
    def span(self) -> Span:
        return Span(0.0, self.duration_s)

    @property
    def has_audio(self) -> bool:
        return self.analysed_by != PITCH_TRACK
