"""The models that a library listens and reads with."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from vecraga.library.records import Recording
from vecraga.networks.runtime import Network
from vecraga.raga import drone, extractor, pitch
from vecraga.store.schemas import window_table
from vecraga.voice import hearing, vectors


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


def _hear_voice(samples: np.ndarray, device: str) -> tuple[np.ndarray, ...]:
    frames = hearing.hear_block(samples, device=device)
    return frames.content, frames.content_features, frames.statistics


@dataclass(frozen=True)
class Recipe:
    @classmethod
    def from_settings(cls, settings: dict[str, Any]) -> "Recipe":
        return cls(**settings.get("recipe", {}))

    @property
    def listeners(self) -> list[Listener]:
        return [
            Listener(pitch.VERSION, ("cents", "confidence"), _hear_pitch, pitch.NETWORKS),
            Listener(drone.VERSION, ("drone",), _hear_drone),
            Listener(
                hearing.VERSION, ("content", "content_features", "statistics"), _hear_voice, hearing.NETWORKS
            ),
        ]

    @property
    def heard_by(self) -> str:
        return " ".join(listener.version for listener in self.listeners)

    @property
    def networks(self) -> list[Network]:
        return [
            *(network for listener in self.listeners for network in listener.networks),
            *extractor.NETWORKS,
        ]

    @property
    def tables(self) -> dict[str, str]:
        """For each kind of window, the table that holds this recipe's vectors."""
        return {
            "raga": window_table("raga", extractor.VERSION),
            "voice": window_table("voice", vectors.VERSION),
        }

    def is_current(self, recording: Recording) -> bool:
        tables = {kind: placed.table for kind, placed in recording.placements.items()}
        return recording.heard_by == self.heard_by and self.tables.items() <= tables.items()
