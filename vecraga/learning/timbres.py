"""Instruments that the voice network takes for a voice, known again by their timbre once a person labels one.

The content adapter cannot do this: to its features, whatever surely sings looks alike.
"""

from collections.abc import Iterable
from typing import NamedTuple, Self

import numpy as np

from vecraga.learning.neighbours import nearest
from vecraga.numerics import at_most, runs, unit
from vecraga.voice.timeline import FRAME_S, FRAMES_PER_CHUNK, INSTRUMENTAL, VOCAL

_LEAST_S, _LEAST_SHARE = 8, 0.5
"""How much of a labelled span must seem sung. A loose label on an interlude catches less of the singer."""
_SAME_TIMBRE_COSINE = 0.4
_ROWS_PER_TIMBRE = 6
_MOST_PER_SPAN = 4


class Timbres(NamedTuple):
    """The voice embeddings of labelled spans that seemed sung, and whether each was an instrument after all."""

    vectors: np.ndarray
    is_instrument: np.ndarray

    @classmethod
    def fit(cls, recordings: Iterable[tuple[np.ndarray, np.ndarray, np.ndarray]]) -> Self:
        """From each recording's content, voice statistics, and labelled content (or -1) by half second."""
        vectors, contents = [], []
        for content, statistics, truth in recordings:
            seems_sung = content.argmax(axis=1) == VOCAL
            for span in (run for run in runs(truth) if truth[run.start] in (VOCAL, INSTRUMENTAL)):
                frames = np.array(span)[seems_sung[span]]
                if len(frames) >= max(_LEAST_S / FRAME_S, _LEAST_SHARE * len(span)):
                    parts = np.array_split(
                        frames, max(1, len(frames) // (_ROWS_PER_TIMBRE * FRAMES_PER_CHUNK))
                    )
                    for part in at_most(parts, _MOST_PER_SPAN):
                        vectors.append(statistics[part // FRAMES_PER_CHUNK].sum(axis=0, dtype=np.float32))
                        contents.append(truth[span.start])
        return cls(unit(np.array(vectors)), np.equal(contents, INSTRUMENTAL))

    def apply(self, content: np.ndarray, statistics: np.ndarray) -> np.ndarray:
        """`content`, with the vocal probability given to "instrumental" where a labelled instrument plays."""
        if not self.is_instrument.any():
            return content
        rows = statistics.astype(np.float32)
        padded = np.pad(rows, ((1, 1), (0, 0)))
        cosines, found = nearest(unit(padded[:-2] + 2 * rows + padded[2:]), self.vectors, 1)
        # A row's neighbours steady it, but a singer who enters beside the instrument is kept.
        own = (unit(rows) * self.vectors[found[:, 0]]).sum(axis=1)
        plays = self.is_instrument[found[:, 0]] & (
            np.minimum(cosines[:, 0], 1.25 * own) >= _SAME_TIMBRE_COSINE
        )
        moved, corrected = content[:, VOCAL] * plays.repeat(FRAMES_PER_CHUNK)[: len(content)], content.copy()
        corrected[:, INSTRUMENTAL] = np.minimum(content[:, INSTRUMENTAL].astype(int) + moved, 255)
        corrected[:, VOCAL] -= moved
        return corrected


NO_TIMBRES = Timbres.fit([])
