"""Finding the recordings that are one performance: another encoding, or an excerpt."""

from collections.abc import Mapping
from itertools import combinations

import numpy as np

from vecraga.learning.splits import joined_groups
from vecraga.library.core.contents import Contents
from vecraga.raga.fingerprint import SAME_PERFORMANCE, Fingerprints, fingerprint

_SHORTLIST = 4
_WINDOWS_SEARCHED = 12
_SHORT_FRAMES = 3000
_MOST_LAG_FRAMES = 8  # codecs pad the start differently
_SAME_PITCH_CENTS = 20
_SAME_FRAMES_SHARE = 0.7


def performance_groups(contents: Contents, contours: Mapping[str, np.ndarray]) -> dict[str, int]:
    """For recordings given with their contours, a number that those of one performance share."""
    ids, cents = list(contours), list(contours.values())
    pairs = _pairs_of_like_length(cents) | _pairs_that_sound_alike(contents, ids)
    same = [pair for pair in pairs if _is_same(*sorted((cents[index] for index in pair), key=len))]
    return dict(zip(ids, joined_groups(len(ids), same).tolist(), strict=True))


def _pairs_of_like_length(contours: list[np.ndarray]) -> set[tuple[int, int]]:
    order = sorted(range(len(contours)), key=lambda index: len(contours[index]))
    runs = (sorted(order[start : start + _SHORTLIST]) for start in range(len(order)))
    return {
        (first, second)
        for run in runs
        for first, second in combinations(run, 2)
        if abs(len(contours[first]) - len(contours[second])) <= 2 * _MOST_LAG_FRAMES
    }


def _pairs_that_sound_alike(contents: Contents, ids: list[str]) -> set[tuple[int, int]]:
    """Each recording with the few others that hold its nearest windows."""
    from vecraga.networks.nearest import nearest

    recordings, pairs = contents.recordings(ids).values(), set()
    for kind in ("raga", "voice"):
        stored = contents.windows(recordings, contents.recipe.tables[kind])
        vectors = {
            index: stored[id_].at_most(_WINDOWS_SEARCHED).vectors
            for index, id_ in enumerate(ids)
            if id_ in stored and len(stored[id_].spans)
        }
        if len(vectors) < 2:
            continue
        joined = np.vstack(list(vectors.values()))
        owners = np.repeat(list(vectors), [len(own) for own in vectors.values()])
        cosines, rows = nearest(joined, joined, min(len(joined), _WINDOWS_SEARCHED + _SHORTLIST))
        for index in vectors:
            hits = owners[rows[owners == index]].ravel()[np.argsort(-cosines[owners == index], axis=None)]
            others = list(dict.fromkeys(hits[hits != index].tolist()))[:_SHORTLIST]
            pairs |= {(min(index, other), max(index, other)) for other in others}
    return pairs


def _is_same(shorter: np.ndarray, longer: np.ndarray) -> bool:
    if len(longer) < _SHORT_FRAMES and _match_frame_by_frame(shorter, longer):
        return True
    return Fingerprints(fingerprint(longer)).likeness(shorter) >= SAME_PERFORMANCE


def _match_frame_by_frame(shorter: np.ndarray, longer: np.ndarray) -> bool:
    """For whole clips with too little melody for a fingerprint."""
    voiced = shorter > 0
    if len(longer) - len(shorter) > 2 * _MOST_LAG_FRAMES or not voiced.any():
        return False
    lagged = np.lib.stride_tricks.sliding_window_view(np.pad(longer, _MOST_LAG_FRAMES), len(shorter))
    agreeing = np.abs(lagged[:, voiced] - shorter[voiced]) <= _SAME_PITCH_CENTS
    return bool(agreeing.mean(axis=1).max() >= _SAME_FRAMES_SHARE)
