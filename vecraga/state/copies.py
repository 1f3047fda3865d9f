"""Recognising the same audio in another encoding, from the stored features.

Two encodings agree moment by moment, in their pitch and in their sound. Another take differs in pitch, and a
karaoke track or a bare vocal differs in sound.
"""

from collections import defaultdict
from collections.abc import Collection
from pathlib import Path

import numpy as np

from vecraga.learning.neighbours import nearest
from vecraga.numerics import unit
from vecraga.raga.contour import HOP_S
from vecraga.state.library_state import LibraryState, recordings_in
from vecraga.state.records import Features, Recording

_MOST_LAG_S = 0.16
"""Codecs pad the start and the end differently."""
_LAG_FRAMES = round(_MOST_LAG_S / HOP_S)
_SIGNATURE_STEPS = 32
_SHORTLIST = 4
_MOST_COMPARED = 500
"""Reading a contour takes half a millisecond, and a large library has thousands of each length."""
_SAME_PITCH_CENTS = 20
_SAME_PITCH_SHARE = 0.7
_SAME_BY_PITCH_ALONE = 0.9
_LEAST_PITCHED_SHARE = 0.05
_SAME_CONFIDENCE = 0.55
"""The least correlation over time of the pitch tracker's confidence."""
_SAME_SOUND = 0.1
"""The most that content features, each from -1 to 1, may differ on average. Lossy codecs move them by up to 0.04,
and taking away the accompaniment by 0.17 or more."""


def find_copies(state: LibraryState, ids: set[str]) -> dict[str, str]:
    """For each of these recordings that is another encoding of an earlier one, the one that was labelled last."""
    asked = sorted(recordings_in(state.analysed, ids).values(), key=lambda each: each.duration_s)
    durations_s = state.analysed["duration_s"].to_numpy()
    edges_s = np.array([each.duration_s for each in asked])
    # Nearly every recording is ruled out by its length alone.
    alike = np.searchsorted(edges_s, durations_s + 2 * _MOST_LAG_S) - np.searchsorted(
        edges_s, durations_s - 2 * _MOST_LAG_S
    )
    is_asked = np.array([id_ in ids for id_ in state.analysed["recording"].to_pylist()], bool)
    # One that has given way to a copy no longer has the newest labels.
    retired = {id_ for id_, copies in present_copies(state).items() if copies} - state.present_ids
    others = [
        each
        for each in recordings_in(state.analysed.filter(alike > is_asked)).values()
        if each.has_audio and each.id not in retired
    ]
    if len(others) > _MOST_COMPARED:
        others = _worth_following(state, others, ids)
    if not others:
        return {}
    order = {
        id_: row for row, id_ in enumerate(state.snapshot.log("recordings")["recording"].unique().to_pylist())
    }
    pool = list({each.id: each for each in [*others, *asked] if each.has_audio}.values())
    signatures = np.array(list(map(_signature, state.contours(pool))))
    rows = [row for row, each in enumerate(pool) if each.id in ids]
    found, labelled_at = {}, last_label_rows(state)
    for row, neighbours in zip(rows, nearest(signatures[rows], signatures, _SHORTLIST + 1)[1], strict=True):
        copy = pool[row]
        candidates = [pool[other] for other in neighbours if other >= 0]
        for original in sorted(candidates, key=lambda each: -labelled_at.get(each.id, -1)):
            is_plausible = (
                order[original.id] < order[copy.id]
                and abs(original.duration_s - copy.duration_s) <= 2 * _MOST_LAG_S
            )
            if is_plausible and is_same_audio(state.features(original), state.features(copy)):
                found[copy.id] = original.id
                break
    return found


def _worth_following(
    state: LibraryState, recordings: list[Recording], new_ids: Collection[str]
) -> list[Recording]:
    """Those that are new, have labels to pass on, or may have given way to a copy because their file is gone."""
    wanted = {*new_ids, *state.label_log["recording"].to_pylist()}
    paths = state.paths([each.id for each in recordings if each.id not in wanted])
    wanted.update(id_ for id_, path in paths.items() if is_deleted(Path(path)))
    return [each for each in recordings if each.id in wanted]


def is_deleted(path: Path, roots: Collection[Path] = ()) -> bool:
    """A file on an unplugged drive is missing too, but so is its folder. `roots` are folders known to be there."""
    return not path.exists() and (path.parent.is_dir() or any(map(path.is_relative_to, roots)))


def present_copies(state: LibraryState) -> dict[str, list[str]]:
    """For each recording that has other encodings, those of them that are in the library."""
    present, originals = state.present_ids, state.originals
    families: dict[str, list[str]] = defaultdict(list)
    for id_ in dict.fromkeys([*originals.values(), *originals]):
        first = id_
        while first in originals:
            first = originals[first]
        families[first].append(id_)
    return {
        id_: [other for other in family if other != id_ and other in present]
        for family in families.values()
        for id_ in family
    }


def last_label_rows(state: LibraryState) -> dict[str, int]:
    """For each labelled recording, where its latest label lies in the log."""
    return {id_: row for row, id_ in enumerate(state.label_log["recording"].to_pylist())}


def is_same_audio(one: Features, other: Features) -> bool:
    if all(np.array_equal(array, other.arrays.get(name, ())) for name, array in one.arrays.items()):
        return True
    lag, agreement = pitch_agreement(one.arrays["cents"], other.arrays["cents"])
    has_pitch = max(np.mean(each.arrays["cents"] > 0) for each in (one, other)) >= _LEAST_PITCHED_SHARE
    confidences = _overlap(one.arrays["confidence"], other.arrays["confidence"], lag)
    if (has_pitch and agreement < _SAME_PITCH_SHARE) or _correlation(*confidences) < _SAME_CONFIDENCE:
        return False
    if one.extractors["content_features"] != other.extractors["content_features"]:
        # Two models' features cannot be compared.
        return bool(has_pitch) and agreement >= _SAME_BY_PITCH_ALONE
    ours, theirs = _overlap(one.arrays["content_features"], other.arrays["content_features"])
    return bool(np.abs(ours - theirs).mean() / 127 <= _SAME_SOUND)


def has_same_pitch(one: np.ndarray, other: np.ndarray) -> bool:
    """Whether two whole contours agree frame by frame."""
    return (
        abs(len(one) - len(other)) <= 2 * _LAG_FRAMES and pitch_agreement(one, other)[1] >= _SAME_PITCH_SHARE
    )


def pitch_agreement(one: np.ndarray, other: np.ndarray) -> tuple[int, float]:
    """How many frames `one` lags, and then the share of frames with pitch in either that have it alike in both."""

    def agreement(lag: int) -> float:
        ours, theirs = _overlap(one, other, lag)
        alike = (ours > 0) & (np.abs(ours - theirs) <= _SAME_PITCH_CENTS)
        return float(alike.sum() / max(1, int(np.count_nonzero(ours + theirs))))

    lag = max(sorted(range(-_LAG_FRAMES, _LAG_FRAMES + 1), key=abs), key=agreement)
    return lag, agreement(lag)


def _overlap(one: np.ndarray, other: np.ndarray, lag: int = 0) -> tuple[np.ndarray, np.ndarray]:
    one, other = one[max(lag, 0) :], other[max(-lag, 0) :]
    return one[: len(other)].astype(np.float32), other[: len(one)].astype(np.float32)


def _correlation(one: np.ndarray, other: np.ndarray) -> float:
    return float(unit(one - one.mean()) @ unit(other - other.mean())) if len(one) else 0.0


def _signature(cents: np.ndarray) -> np.ndarray:
    """The mean pitch class of each part of a recording, and its length, as a unit vector."""
    phasors = (np.exp(2j * np.pi / 1200 * cents) * (cents > 0)).astype(np.complex64)
    parts = np.array([part.sum() for part in np.array_split(phasors, _SIGNATURE_STEPS)], np.complex64)
    length = 0.1 * np.array([np.cos(len(cents) / 100), np.sin(len(cents) / 100)])
    return unit(np.concatenate([unit(parts.view(np.float32)), length]))
