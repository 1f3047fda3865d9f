"""Placing the songs of a list, in order, on a recording's pieces of about ten seconds."""

from itertools import pairwise, permutations
from typing import NamedTuple

import numpy as np

_RAGA_WEIGHT_PER_S = 0.08
"""Neighbouring pieces make the same mistakes, so each counts for less than its probability says."""
_LEAST_SONG_MELODY_S = 15
_LISTED_SHARE_FLOOR = 0.15
"""However wrong a raga seems in one piece, the model may have misheard it."""
_HEARD_RANK, _CLEARLY_HEARD_RANK, _SURELY_HEARD_RANK = 12, 8, 2
_OTHER_SONG_MELODY_S, _OTHER_RAGA_NATS = 40, 3.5
_SWAP_NATS = 3.0
_PAUSE_LEAD_NATS = 1.5
PAUSE_NATS = 2.0
"""The score from which a cut needs no raga to support it."""


class Pieces(NamedTuple):
    """A recording's music, in order."""

    melody_s: np.ndarray
    log_chances: np.ndarray
    """[pieces, ragas]."""
    cut_nats: np.ndarray
    """How much speaks for a cut before each, such as a pause."""
    starts_item: np.ndarray

    def heard(self, first: int, stop: int) -> np.ndarray:
        """The mean log probability of each raga in these pieces."""
        return np.average(self.log_chances[first:stop], axis=0, weights=self.melody_s[first:stop] + 1e-6)

    def rank(self, first: int, stop: int, raga: int) -> int:
        heard = self.heard(first, stop)
        return int((heard >= heard[raga]).sum())


class Doubt(NamedTuple):
    """Why songs cannot be placed so."""

    kind: str
    """"cut": none was found before `song`. "extra": the item at `piece` may be another song than `song`.
    "order": `song` and `other` seem swapped. "ragas": few are heard."""
    song: int = 0
    other: int = 0
    piece: int = 0


def place_songs(pieces: Pieces, ragas: list[int | None]) -> list[int] | Doubt:
    """Each song's first piece. `ragas` are columns of `log_chances`, or None where the list gives none."""
    if len(pieces.melody_s) < len(ragas):
        return Doubt("cut", len(ragas) - 1)
    starts, items = _best_starts(pieces, ragas), np.flatnonzero(pieces.starts_item).tolist()
    if (doubt := _doubt(pieces, ragas, starts)) is None:
        return starts
    # The items may be right where a raga is misheard, but not if that puts another song out of place.
    if len(items) != len(ragas) or _heard_songs(pieces, ragas, starts) - _heard_songs(pieces, ragas, items):
        return doubt
    return _doubt(pieces, ragas, items) or items


def _heard_songs(
    pieces: Pieces, ragas: list[int | None], starts: list[int], rank: int = _SURELY_HEARD_RANK
) -> set[int]:
    parts = zip(ragas, pairwise([*starts, len(pieces.melody_s)]), strict=True)
    return {
        song
        for song, (raga, part) in enumerate(parts)
        if raga is not None and pieces.rank(*part, raga) <= rank
    }


def _best_starts(pieces: Pieces, ragas: list[int | None]) -> list[int]:
    listed = sorted({raga for raga in ragas if raga is not None})
    chances = np.exp(pieces.log_chances[:, listed])
    # Each listed raga against the mean of them, so that a song with no raga scores 0.
    leads = chances / chances.mean(axis=1, keepdims=True) if listed else chances
    scores = np.log(_LISTED_SHARE_FLOOR + (1 - _LISTED_SHARE_FLOOR) * leads)
    scores *= _RAGA_WEIGHT_PER_S * pieces.melody_s[:, None]
    count, elapsed_s = len(scores), np.cumsum(np.pad(pieces.melody_s, (1, 0)))
    edges, is_item_edge = np.arange(count + 1), np.append(pieces.starts_item, True)
    is_short = elapsed_s - elapsed_s[:, None] < _LEAST_SONG_MELODY_S
    costs = np.where(edges[:, None] < edges, 1e3 * (is_short & ~np.outer(is_item_edge, is_item_edge)), np.inf)
    best, previous = np.where(edges == 0, 0, -np.inf), []
    for raga in ragas:
        sums = np.cumsum(np.pad(np.zeros(count) if raga is None else scores[:, listed.index(raga)], (1, 0)))
        totals = (best + np.append(pieces.cut_nats, 0) - sums)[:, None] + sums - costs
        best = totals.max(axis=0)
        previous.append(totals.argmax(axis=0))
    starts = [count]
    for firsts in reversed(previous):
        starts.append(int(firsts[starts[-1]]))
    return starts[:0:-1]


def _doubt(pieces: Pieces, ragas: list[int | None], starts: list[int]) -> Doubt | None:
    parts = list(pairwise([*starts, len(pieces.melody_s)]))
    heard = [pieces.heard(*part) for part in parts]
    given = {song: raga for song, raga in enumerate(ragas) if raga is not None}

    def lead(song: int, other: int) -> float:
        """How much better a song's pieces fit its own raga than another song's."""
        return heard[song][given[song]] - heard[song][given[other]] if {song, other} <= given.keys() else 0.0

    for song, other in permutations(given, 2):
        is_swapped = (
            max(lead(song, other), lead(other, song)) < 0
            and lead(song, other) + lead(other, song) < -_SWAP_NATS
        )
        if is_swapped and pieces.rank(*parts[song], given[other]) <= _SURELY_HEARD_RANK:
            return Doubt("order", *sorted((song, other)))
    heard_songs = _heard_songs(pieces, ragas, starts, _HEARD_RANK)
    if len(given) > 1 and len(heard_songs) < len(given) / 3:
        return Doubt("ragas")
    unused_nats = np.delete(pieces.cut_nats, starts).max(initial=-np.inf)
    for song, start in enumerate(starts):
        is_pause = pieces.cut_nats[start] >= max(PAUSE_NATS, unused_nats + _PAUSE_LEAD_NATS)
        is_change = song > 0 and all(
            lead(one, other) > 0 and one in heard_songs for one, other in ((song, song - 1), (song - 1, song))
        )
        if not (pieces.starts_item[start] or is_pause or is_change):
            return Doubt("cut", song)
    return next(
        filter(None, (_extra_item(pieces, *each) for each in enumerate(zip(ragas, parts, strict=True)))), None
    )


def _extra_item(pieces: Pieces, song: int, placed: tuple[int | None, tuple[int, int]]) -> Doubt | None:
    """A song may take in several items only if its raga is heard in each, and must not start or end in another."""
    raga, (first, stop) = placed
    items = np.flatnonzero(np.append(pieces.starts_item, True)).tolist()
    taken = [
        (max(start, first), min(end, stop))
        for start, end in pairwise(items)
        if pieces.melody_s[max(start, first) : min(end, stop)].sum() > pieces.melody_s[start:end].sum() / 2
    ]
    if raga is None:
        return Doubt("extra", song, piece=taken[1][0]) if taken[1:] else None
    for start, end in taken if taken[1:] else []:
        is_long = pieces.melody_s[start:end].sum() >= _LEAST_SONG_MELODY_S
        if is_long and pieces.rank(start, end, raga) > _CLEARLY_HEARD_RANK:
            return Doubt("extra", song, piece=start)
    for edge in range(first + 1, stop):
        is_pause = pieces.cut_nats[edge] >= PAUSE_NATS
        for part, rest in permutations([(first, edge), (edge, stop)]):
            heard = pieces.heard(*part)
            if (
                pieces.melody_s[slice(*part)].sum()
                >= (_LEAST_SONG_MELODY_S if is_pause else _OTHER_SONG_MELODY_S)
                and heard.max() - heard[raga] > (_OTHER_RAGA_NATS / 2 if is_pause else _OTHER_RAGA_NATS)
                and pieces.rank(*rest, raga) <= _SURELY_HEARD_RANK
            ):
                return Doubt("extra", song, piece=part[0])
    return None
