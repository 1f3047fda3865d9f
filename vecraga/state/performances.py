"""Which recordings are one performance, so that a test never has it on both sides."""

from collections.abc import Mapping
from itertools import combinations

import numpy as np

from vecraga.learning.folds import joined_groups
from vecraga.learning.neighbours import nearest_others
from vecraga.raga.fingerprint import SAME_PERFORMANCE, Fingerprints, fingerprint
from vecraga.state.copies import LAG_FRAMES, has_same_pitch
from vecraga.state.library_state import LibraryState

_SHORTLIST = 4
_WINDOWS_SEARCHED = 12
_SHORT_FRAMES = 3000


def performance_groups(state: LibraryState, contours: Mapping[str, np.ndarray]) -> dict[str, int]:
    """For recordings given with their contours, a number that those of one performance share."""
    ids, cents = list(contours), list(contours.values())
    pairs = _pairs_of_like_length(cents) | _pairs_that_sound_alike(state, ids)
    same = [pair for pair in pairs if _is_same(*sorted((cents[index] for index in pair), key=len))]
    return dict(zip(ids, joined_groups(len(ids), same).tolist(), strict=True))


def _pairs_of_like_length(contours: list[np.ndarray]) -> set[tuple[int, int]]:
    order = sorted(range(len(contours)), key=lambda index: len(contours[index]))
    runs = (sorted(order[start : start + _SHORTLIST]) for start in range(len(order)))
    return {
        (first, second)
        for run in runs
        for first, second in combinations(run, 2)
        if abs(len(contours[first]) - len(contours[second])) <= 2 * LAG_FRAMES
    }


def _pairs_that_sound_alike(state: LibraryState, ids: list[str]) -> set[tuple[int, int]]:
    """Each recording with the few others that hold its nearest windows."""
    recordings, pairs = state.recordings(ids).values(), set()
    for kind in ("raga", "voice"):
        stored = state.windows(recordings, kind)
        vectors = {
            index: stored[id_].at_most(_WINDOWS_SEARCHED).vectors
            for index, id_ in enumerate(ids)
            if id_ in stored and len(stored[id_].spans)
        }
        if len(vectors) < 2:
            continue
        joined = np.vstack(list(vectors.values()))
        owners = np.repeat(list(vectors), [len(own) for own in vectors.values()])
        cosines, rows = nearest_others(joined, _WINDOWS_SEARCHED + _SHORTLIST)
        found, ends = np.where(rows < 0, owners[:, None], owners[rows]), np.flatnonzero(np.diff(owners)) + 1
        for index, hits, likeness in zip(
            vectors, np.split(found, ends), np.split(cosines, ends), strict=True
        ):
            hits = hits.ravel()[np.argsort(-likeness, axis=None)]
            others = list(dict.fromkeys(hits[hits != index].tolist()))[:_SHORTLIST]
            pairs |= {(min(index, other), max(index, other)) for other in others}
    return pairs


def _is_same(shorter: np.ndarray, longer: np.ndarray) -> bool:
    if len(longer) < _SHORT_FRAMES and has_same_pitch(shorter, longer):
        return True
    return Fingerprints(fingerprint(longer)).likeness(shorter) >= SAME_PERFORMANCE
