"""Counts of a melody's moves: what follows what, how each pitch is passed, and where the line turns or rests.

Only pitch classes and slopes are counted, so the octave never matters.
"""

import numpy as np

_PAIR_DELAYS = (4, 10, 24)
_TURN_FRAMES = 3
_SIZES = (*(24 * 24 for _ in _PAIR_DELAYS), 25 * 24, 9 * 60, 24 * 24, 12**3)
MOVES = sum(_SIZES)

# By a step in cents, modulo the octave: falling fast, falling, level, rising, rising fast.
_SLOPES = np.digitize((np.arange(1200) + 600) % 1200 - 600, (-90, -25, 26, 91)).astype(np.int16)


def count_moves(cents: np.ndarray) -> np.ndarray:
    """From cents above Sa [windows, frames], NaN where there is no pitch, to float32 [windows, MOVES].

    Each kind of count is given as the roots of its shares, so the length of a window does not matter.
    """
    cents = np.pad(cents, ((0, 0), (0, max(_PAIR_DELAYS))), constant_values=np.nan)
    voiced = np.isfinite(cents)
    classes = np.where(voiced, cents, 0).astype(np.int16) % 1200
    quarters = (classes + 25) // 50 % 24
    events = [
        _in_frames(quarters[:, :-delay] * 24 + quarters[:, delay:], voiced[:, :-delay] & voiced[:, delay:])
        for delay in _PAIR_DELAYS
    ]
    into, out_of, joined = _slopes(classes, voiced, 2)
    events.append(_in_frames((into * 5 + out_of) * 24 + quarters[:, 2:-2], joined))
    into, out_of, joined = _slopes(classes, voiced, 5)
    directions = np.sign(into - 2) * 3 + np.sign(out_of - 2) + 4
    events.append(_in_frames(directions * 60 + (classes[:, 5:-5] + 10) // 20 % 60, joined))

    rows, landmarks = _landmarks(classes, voiced)
    events.append(_sequences(rows, (landmarks + 25) // 50 % 24, bins=24, length=2))
    events.append(_sequences(rows, (landmarks + 50) // 100 % 12, bins=12, length=3))
    return np.hstack(
        [_root_shares(*event, len(cents), size) for event, size in zip(events, _SIZES, strict=True)]
    )


def _in_frames(kinds: np.ndarray, counted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return np.repeat(np.arange(len(kinds)), counted.sum(axis=1)), kinds[counted]


def _slopes(
    classes: np.ndarray, voiced: np.ndarray, frames: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The slope into and out of each frame, and whether both ends have pitch."""
    slopes = _SLOPES[classes[:, frames:] - classes[:, :-frames]]
    joined = voiced[:, frames:] & voiced[:, :-frames]
    return slopes[:, :-frames], slopes[:, frames:], joined[:, :-frames] & joined[:, frames:]


def _landmarks(classes: np.ndarray, voiced: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The row and pitch class of each peak, trough and start of a level stretch, in order."""
    into, out_of, joined = _slopes(classes, voiced, _TURN_FRAMES)
    middle = classes[:, _TURN_FRAMES:-_TURN_FRAMES]
    rises = np.diff(classes[:, _TURN_FRAMES - 1 : 1 - _TURN_FRAMES], axis=1) > 0
    turns = ((into - 2) * (out_of - 2) < 0) & (rises[:, 1:] != rises[:, :-1])
    level = (into == 2) & (out_of == 2) & joined
    level[:, 1:] &= ~level[:, :-1]
    return _in_frames(middle, turns & joined | level)


def _sequences(
    rows: np.ndarray, pitches: np.ndarray, *, bins: int, length: int
) -> tuple[np.ndarray, np.ndarray]:
    """Each run of `length` different pitches in one row, as one number."""
    is_new = np.diff(rows * bins + pitches, prepend=-1) != 0
    rows, pitches = rows[is_new], pitches[is_new]
    count = max(0, len(rows) - length + 1)
    kinds = np.ravel_multi_index(
        [pitches[start : start + count] for start in range(length)], (bins,) * length
    )
    in_one_row = rows[:count] == rows[len(rows) - count :]
    return rows[:count][in_one_row], kinds[in_one_row]


def _root_shares(rows: np.ndarray, kinds: np.ndarray, windows: int, size: int) -> np.ndarray:
    counts = (
        np.bincount(rows * size + kinds, minlength=windows * size).astype(np.float32).reshape(windows, size)
    )
    return np.sqrt(counts * (500 / (counts.sum(axis=1, keepdims=True) + 10)))
