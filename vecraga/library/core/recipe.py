"""The models that a library listens and reads with."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from vecraga.library.core.records import PITCH_TRACK, Recording
from vecraga.networks.runtime import Network
from vecraga.raga import chroma, drone, extractor, phrase_windows, pitch
from vecraga.raga.own_model import CNN_LSTM, OwnModel
from vecraga.store.schemas import window_table
from vecraga.voice import hearing, separation, thesis_features, vectors

VOICE_VERSIONS = {
    "default": "",
    "separate": f"+{separation.VERSION}",
    "thesis": f"+{separation.VERSION}+{thesis_features.VERSION}",
}
"""The ways to describe a voice, and what each adds to the version of what is heard."""


class Listener(NamedTuple):
    version: str
    arrays: tuple[str, ...]
    hear: Callable[[np.ndarray, str], tuple[np.ndarray, ...]]
    """From one block's samples, on a device, the rows of each array."""
    networks: tuple[Network, ...] = ()


def _hear_pitch(samples: np.ndarray, device: str) -> tuple[np.ndarray, ...]:
    return pitch.track_pitch(samples, device=device)


def _hear_drone(samples: np.ndarray, device: str) -> tuple[np.ndarray, ...]:
    return (drone.drone_evidence(samples)[None],)


def _hear_voice(voice: str, samples: np.ndarray, device: str) -> tuple[np.ndarray, ...]:
    # The timeline always comes from the mix: separated vocals have lost the instruments.
    frames = hearing.hear_block(samples, device=device)
    statistics = frames.statistics
    if voice == "separate":
        statistics = hearing.hear_block(separation.separate_vocals(samples), device=device).statistics
    elif voice == "thesis":
        statistics = thesis_features.thesis_statistics(separation.separate_vocals(samples))
    return frames.content, frames.content_features, statistics


def _hear_chroma(samples: np.ndarray, device: str) -> tuple[np.ndarray, ...]:
    return (chroma.fine_chroma(samples),)


CHROMA = Listener(chroma.VERSION, ("chroma",), _hear_chroma)


@dataclass(frozen=True)
class Recipe:
    voice: str = "default"
    """A key of `VOICE_VERSIONS`."""
    raga_model: OwnModel | None = None
    """None for the shipped one, which finds tonics and items in either case."""

    @property
    def knows_catalogue(self) -> bool:
        """Whether the shipped references and scales lie in the space of this recipe's raga vectors."""
        return self.raga_model is None

    @property
    def listeners(self) -> list[Listener]:
        return [
            Listener(pitch.VERSION, ("cents", "confidence"), _hear_pitch, pitch.NETWORKS),
            Listener(drone.VERSION, ("drone",), _hear_drone),
            Listener(
                hearing.VERSION + VOICE_VERSIONS[self.voice],
                ("content", "content_features", "statistics"),
                partial(_hear_voice, self.voice),
                hearing.NETWORKS,
            ),
            *([CHROMA] if self.raga_model and self.raga_model.kind == CNN_LSTM else []),
        ]

    @cached_property
    def heard_by(self) -> str:
        return " ".join(listener.version for listener in self.listeners)

    @cached_property
    def readable(self) -> list[str]:
        """The values of `heard_by` whose stored analysis is enough for this recipe."""
        return [self.heard_by] if CHROMA in self.listeners else [self.heard_by, PITCH_TRACK]

    @property
    def networks(self) -> list[Network]:
        return [
            *(network for listener in self.listeners for network in listener.networks),
            *self.reading_networks,
        ]

    @property
    def reading_networks(self) -> list[Network]:
        """Those that work from a contour, with no audio."""
        return list(self.raga_model.networks if self.raga_model else ())

    @cached_property
    def tables(self) -> dict[str, str]:
        """For each kind of window, the table that holds this recipe's vectors."""
        return {
            "raga": window_table("raga", self.raga_model.version if self.raga_model else extractor.VERSION),
            "voice": window_table("voice", vectors.VERSION + VOICE_VERSIONS[self.voice]),
            "phrase": window_table("phrase", phrase_windows.VERSION),
        }

    def is_current(self, recording: Recording) -> bool:
        tables = {kind: placed.table for kind, placed in recording.placements.items()}
        return recording.heard_by in self.readable and self.tables.items() <= tables.items()
