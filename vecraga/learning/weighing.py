"""Weighing the svaras heard against each raga's written grammar.

A raga is a row of traits: its svaras, its moves, the svaras that it dwells on and its tradition. Evidence
becomes a row of votes on those traits, so their inner product is part of the classifier's search.
"""

from collections.abc import Iterator, Sequence
from functools import cache
from itertools import accumulate, pairwise
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from vecraga.raga.catalogue import Raga
from vecraga.raga.embedding import DIM, SCALE_DIM
from vecraga.raga.evidence import Evidence
from vecraga.raga.features import scale_of
from vecraga.raga.grammar import pitch_classes, typical_phrases

_WIDTHS = {
    "both_ways": 12,
    "one_way": 12,
    "dwelling": 12,
    "tradition": 1,
    "scale_moves": 144,
    "phrase_moves": 144,
}
TRAITS = sum(_WIDTHS.values())
_COLUMNS = {
    name: slice(stop - width, stop)
    for (name, width), stop in zip(_WIDTHS.items(), accumulate(_WIDTHS.values()), strict=True)
}
MISHEARD = 0.3
"""The share of the probability that follows the embedding alone, in case the svaras were misheard."""
_HALF_HEARD_S = 25
"""With this much melody, a svara's absence counts half as much as it can."""


EMBEDDING_PARTS = (slice(SCALE_DIM), slice(SCALE_DIM, DIM), slice(DIM, DIM + 1))
"""A reference's scale, what only recordings show, and its offset. The svaras heard replace mostly the first."""


class Weighing(NamedTuple):
    """The fitted weights."""

    cues: np.ndarray
    """One for each of `cues`."""
    embedding: np.ndarray
    """For each of `EMBEDDING_PARTS`, what it counts for beside the evidence: see `by_length`."""

    @classmethod
    def of(cls, flat: np.ndarray) -> Self:
        return cls(*np.split(flat, [-2 * len(EMBEDDING_PARTS)]))

    def trust(self, melody_s: np.ndarray) -> np.ndarray:
        """[n, parts]: the weight of each part of the embedding."""
        return by_length(melody_s) @ self.embedding.reshape(-1, 2).T

    def votes(self, evidence: np.ndarray, melody_s: np.ndarray) -> np.ndarray:
        """[n, TRAITS]: a raga's log odds gain the inner product with its traits."""
        cast = np.zeros((len(evidence), TRAITS), np.float32)
        for (columns, cue), weight in zip(cues(evidence, melody_s), self.cues, strict=True):
            cast[:, columns] += weight * cue
        return cast

    def queries(self, plain: np.ndarray, evidence: np.ndarray, melody_s: np.ndarray) -> np.ndarray:
        """The classifier's `plain` queries, with each part of the embedding weighted, and then the votes."""
        weighed = np.hstack([plain, self.votes(evidence, melody_s)])
        for part, trust in zip(EMBEDDING_PARTS, self.trust(melody_s).T, strict=True):
            weighed[:, part] *= trust[:, None]
        return weighed


NOT_FITTED = Weighing.of(np.zeros(0))


def by_length(melody_s: np.ndarray) -> np.ndarray:
    """[n, 2]: how far each passage is short, and long. Every weight is fitted for both."""
    long = melody_s / (melody_s + _HALF_HEARD_S)
    return np.column_stack([1 - long, long]).astype(np.float32)


def cues(evidence: np.ndarray, melody_s: np.ndarray) -> Iterator[tuple[slice, np.ndarray]]:
    """For evidence vectors, each cue's columns of the traits, and its values [n, columns]."""
    heard = Evidence.of(evidence)
    of_presence = [
        np.ones_like(heard.sung),
        np.broadcast_to(np.arange(12) == 7, heard.sung.shape),  # the drone sounds Pa
        np.log(heard.sung / 0.02 + 0.15),
        np.log(heard.surely_sung / 0.01 + 0.1),
        np.log(heard.rested_on / 0.02 + 0.3),
        heard.in_raga_log_odds / 2,
        4 * heard.in_raga - 2,
    ]
    found = [
        *((trait, cue) for trait in ("both_ways", "one_way") for cue in of_presence),
        ("dwelling", 5 * np.sqrt(heard.sung)),
        ("tradition", heard.carnatic_log_odds.clip(-3, 3)),
        ("scale_moves", 10 * heard.moves),
        ("phrase_moves", 10 * heard.moves),
    ]
    for trait, cue in found:
        for share in by_length(melody_s).T:
            yield _COLUMNS[trait], cue * share[:, None]


@cache
def traits_of(raga: Raga) -> np.ndarray:
    """float32 [TRAITS]. The moves and the dwelling are zero for a raga that just steps through its svaras."""
    svaras, phrases = sorted(scale_of(raga).svaras), typical_phrases(raga)
    has = np.isin(np.arange(12), svaras)
    both_ways = np.isin(
        np.arange(12), [0, *set(pitch_classes(raga.ascent)) & set(pitch_classes(raga.descent))]
    )
    stepwise = _move_counts([[*svaras, 0], [0, *svaras[::-1]]])
    anywhere = 0.3 * stepwise + 0.06 * np.outer(has, has) + 1e-6
    written = _move_counts([raga.ascent, raga.descent])
    in_phrases = _move_counts([[note.pitch for note in phrase] for phrase in phrases])
    dwelt_on = np.ones(12)
    for phrase in phrases:
        for note in phrase:
            dwelt_on[note.pitch % 12] += 1.5 if note.mark else 0.5
    # Sa is dwelt on in every raga, whatever its phrases show.
    others = has & (np.arange(12) > 0)
    parts: list[ArrayLike] = [
        both_ways,
        has & ~both_ways,
        others * (np.log(dwelt_on) - np.log(dwelt_on[others]).mean()),
        [0.5 if raga.tradition == "carnatic" else -0.5],
        _log_ratio(written + anywhere, stepwise + anywhere, has),
        _log_ratio(in_phrases / 2 + written + anywhere, written + anywhere, has),
    ]
    return np.concatenate(parts, dtype=np.float32)


def _move_counts(paths: Sequence[Sequence[int]]) -> np.ndarray:
    counts = np.zeros((12, 12))
    for path in paths:
        for move in pairwise(pitch_classes(path)):
            counts[move] += 1
    return counts


def _log_ratio(counts: np.ndarray, usual: np.ndarray, has: np.ndarray) -> np.ndarray:
    """[144]: how much likelier each move between the raga's svaras is, from its first svara."""
    ours, theirs = (each / each.sum(axis=1, keepdims=True) for each in (counts, usual))
    return (np.log(ours / theirs) * np.outer(has, has)).ravel()
