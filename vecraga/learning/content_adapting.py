"""Correcting the timeline from a library's `content` labels."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from vecraga.voice.contents import CONTENTS, FEATURES, SILENCE, content_probabilities, stored_content

_MOST_FRAMES_PER_CONTENT = 2000
_MOST_ANCHORS = 128
_REACH = 0.35
"""The root-mean-square distance between features, each from -1 to 1, over which a correction fades."""
_RIDGE = 0.1
_STEPS = 200
_MOST_SHIFT = 3.0
"""In log odds. Labelled spans take in a little of their neighbours, which must not overturn all sure singing."""
_ANCHORS_FOR_MOST = 10


@dataclass(frozen=True, eq=False)
class ContentAdapter:
    """Shifts the network's logits for sounds near the labelled ones, and leaves other sounds alone.

    A correction is local so that labelling one flute as instrumental does not silence every singer.
    """

    anchors: np.ndarray
    """`[anchors, FEATURES]`: features of labelled frames that the network got wrong."""
    shifts: np.ndarray
    """`[anchors, 4]`"""

    @classmethod
    def fit(cls, content: np.ndarray, content_features: np.ndarray, truth: np.ndarray) -> Self:
        """`truth` indexes `CONTENTS`, one per half second. With no labels, or no errors, nothing changes."""
        rows = np.concatenate(
            [
                _spread(np.flatnonzero(truth == index), _MOST_FRAMES_PER_CONTENT)
                for index in range(len(CONTENTS))
            ]
        )
        # A person's span takes in its pauses, which are no evidence against silence.
        rows = rows[(content[rows, SILENCE] < 255) | (truth[rows] == SILENCE)]
        content, features, truth = content[rows], content_features[rows], truth[rows]
        anchors = features[_spread(np.flatnonzero(content.argmax(axis=1) != truth), _MOST_ANCHORS)]
        shifts = np.zeros((len(anchors), len(CONTENTS)), np.float32)
        if len(anchors) == 0:
            return cls(anchors.reshape(0, FEATURES), shifts)
        nearness = _nearness(features, anchors)
        prior, wanted = content_probabilities(content), np.eye(len(CONTENTS), dtype=np.float32)[truth]
        # Softmax regression by Böhning's bound on the Hessian: one inverse, and every step is downhill.
        step = np.linalg.inv(nearness.T @ nearness / 2 + _RIDGE * np.eye(len(anchors))).astype(np.float32)
        for _ in range(_STEPS):
            odds = prior * np.exp(np.clip(nearness @ shifts, -30, 30))
            errors = odds / odds.sum(axis=1, keepdims=True) - wanted
            shifts -= step @ (nearness.T @ errors + _RIDGE * shifts)
        return cls(anchors, shifts)

    def apply(self, content: np.ndarray, content_features: np.ndarray) -> np.ndarray:
        """The corrected content, uint8 `[half seconds, 4]`."""
        if len(self.anchors) == 0:
            return content
        shifts = _nearness(content_features, self.anchors) @ self.shifts
        most = _MOST_SHIFT * min(1, len(self.anchors) / _ANCHORS_FOR_MOST)
        shifts *= most / np.maximum(np.ptp(shifts, axis=1, keepdims=True), most)
        corrected = stored_content(np.log(content_probabilities(content)) + shifts)
        return np.where(content[:, [SILENCE]] == 255, content, corrected)

    def to_arrays(self) -> dict[str, np.ndarray]:
        return {"anchors": self.anchors, "shifts": self.shifts}

    @classmethod
    def from_arrays(cls, arrays: dict[str, np.ndarray]) -> Self:
        return cls(arrays["anchors"], arrays["shifts"])


def _spread(rows: np.ndarray, most: int) -> np.ndarray:
    return rows[np.linspace(0, len(rows) - 1, min(most, len(rows))).astype(int)]


def _nearness(features: np.ndarray, anchors: np.ndarray) -> np.ndarray:
    a, b = features.astype(np.float32) / 127, anchors.astype(np.float32) / 127
    squared = ((a * a).sum(axis=1)[:, None] + (b * b).sum(axis=1) - 2 * a @ b.T) / FEATURES
    return np.exp(-squared / _REACH**2)
