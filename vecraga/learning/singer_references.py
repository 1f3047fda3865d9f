"""Choosing which labelled windows stand for which singer."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from vecraga.learning.singer_space import SingerSpace

MOST_WINDOWS_PER_SINGER = 400
_MOST_WINDOWS_PER_SONG = 24
_SHARE_OF_A_DUET = 1 / 3


class Chosen(NamedTuple):
    names: list[str]
    rows: np.ndarray
    """Into the windows given."""
    singers: np.ndarray
    """Into `names`, per row."""
    songs: np.ndarray


def choose_references(
    vectors: np.ndarray, singers: Sequence[tuple[str, ...]], recordings: Sequence
) -> Chosen:
    """Give each window of a duet to one singer or to neither, and cap each song and singer."""
    credits: dict[tuple[tuple[str, ...], object], list[int]] = {}
    for row, (window_singers, recording) in enumerate(zip(singers, recordings, strict=True)):
        if window_singers:
            credits.setdefault((tuple(sorted(set(window_singers))), recording), []).append(row)
    names = sorted({name for credited, _ in credits for name in credited})
    number = {name: index for index, name in enumerate(names)}
    song_of = np.unique(np.asarray(recordings), return_inverse=True)[1]
    solos: list[list[int]] = [[] for _ in names]
    duets = []
    for (credited, _), rows in credits.items():
        if len(credited) == 1:
            solos[number[credited[0]]] += _spread(rows, _MOST_WINDOWS_PER_SONG)
        else:
            duets.append(([number[name] for name in credited], _spread(rows, 2 * _MOST_WINDOWS_PER_SONG)))
    shares = _share_duets(vectors, solos, duets) if duets else [[] for _ in names]
    rows_of, singer_of = _capped([solo + share for solo, share in zip(solos, shares, strict=True)])
    return Chosen(names, rows_of, singer_of, song_of[rows_of])


def _share_duets(
    vectors: np.ndarray, solos: list[list[int]], duets: list[tuple[list[int], list[int]]]
) -> list[list[int]]:
    """Per singer, the duet windows that are most like them and least like their partners."""
    # A singer with no solo is first sketched from all of their duets.
    sketches = [
        solo or [row for credited, rows in duets if singer in credited for row in rows]
        for singer, solo in enumerate(solos)
    ]
    sketch_rows, sketch_singers = _capped(sketches)
    space = SingerSpace.fit(vectors[sketch_rows], sketch_singers, sketch_singers, score="centroid")
    shares: list[list[int]] = [[] for _ in solos]
    for credited, rows in duets:
        has_solo = np.array([bool(solos[singer]) for singer in credited])
        likeness = space.place(vectors[rows]) @ space.references[credited].T
        if has_solo.any():
            # A sketch holds this very song, so it would claim all of it: trust the solos alone.
            likeness[:, ~has_solo] = np.median(likeness[:, has_solo].max(axis=1))
        for column, singer in enumerate(credited):
            lead = likeness[:, column] - np.delete(likeness, column, axis=1).max(axis=1)
            if not lead.any():  # known only from singing together: nothing tells them apart
                shares[singer] += rows
                continue
            best = np.argsort(-lead)[: max(1, round(len(rows) * _SHARE_OF_A_DUET))]
            shares[singer] += [rows[index] for index in best if lead[index] > 0 or not has_solo[column]]
    return shares


def _capped(rows_by_singer: list[list[int]]) -> tuple[np.ndarray, np.ndarray]:
    kept = [_spread(rows, MOST_WINDOWS_PER_SINGER) for rows in rows_by_singer]
    singers = np.repeat(np.arange(len(kept)), [len(rows) for rows in kept])
    return np.array([row for rows in kept for row in rows], int), singers


def _spread(rows: list[int], most: int) -> list[int]:
    return rows if len(rows) <= most else [rows[index * len(rows) // most] for index in range(most)]
