"""Stretches of recordings that each have one raga or one singer, as rounds and review see them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from vecraga.networks.vectors import unit


@dataclass(frozen=True, eq=False)
class Passages:
    vectors: np.ndarray
    """[n, D], of unit length: all of a passage's windows, pooled."""
    windows: np.ndarray
    """float16 [windows, D], passage by passage: at least one of each."""
    window_counts: np.ndarray
    seconds: np.ndarray
    """Of melody, or of singing."""
    performances: np.ndarray
    """A number that the passages of one recording, and of its copies, share."""
    traditions: np.ndarray
    """Text; empty where either may apply."""
    tonic_probability: np.ndarray

    @classmethod
    def of(cls, windows: Sequence[np.ndarray], *, window_s: float) -> Self:
        """Whole recordings, from the windows [n, D] of each."""
        counts = np.array([len(own) for own in windows])
        return cls(
            unit(np.array([own.sum(axis=0) for own in windows])),
            np.concatenate(windows).astype(np.float16),
            counts,
            counts * window_s,
            np.arange(len(counts)),
            np.full(len(counts), ""),
            np.ones(len(counts)),
        )

    def __len__(self) -> int:
        return len(self.vectors)

    @property
    def owners(self) -> np.ndarray:
        """Each window's passage."""
        return np.repeat(np.arange(len(self)), self.window_counts)

    def window_rows(self, rows: np.ndarray) -> np.ndarray:
        counts = self.window_counts[rows]
        return np.repeat(self.window_counts.cumsum()[rows] - counts.cumsum(), counts) + np.arange(
            counts.sum()
        )

    def take(self, rows: np.ndarray) -> Passages:
        columns = {name: column[rows] for name, column in vars(self).items() if name != "windows"}
        return Passages(windows=self.windows[self.window_rows(rows)], **columns)

    def each_window(self, window_s: float = 30) -> Passages:
        """Every window as a passage of its own."""
        owners = self.owners
        return Passages(
            self.windows.astype(np.float32),
            self.windows,
            np.ones(len(owners), int),
            np.minimum(self.seconds / self.window_counts, window_s)[owners],
            self.performances[owners],
            self.traditions[owners],
            self.tonic_probability[owners],
        )

    def share_of_windows(self, flags: np.ndarray) -> np.ndarray:
        """For each passage, the mean of its windows' `flags`."""
        return np.bincount(self.owners, flags, len(self)) / self.window_counts


@dataclass(frozen=True)
class Given:
    """What a person said of a passage."""

    names: tuple[str, ...]
    """A raga's key, or the singers."""
    is_direct: bool = True
    """False for a name that came through a group or a tag: it teaches, but is not truth."""
