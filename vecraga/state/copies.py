"""Recognising the same audio in another encoding or an excerpt, from the stored features.

Two encodings agree moment by moment, in their pitch and in their sound. Another take differs in pitch, and a
karaoke track or a bare vocal differs in sound.
"""

from collections import defaultdict
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

import numpy as np

from vecraga.audio.spans import Span
from vecraga.learning.neighbours import nearest
from vecraga.numerics import unit
from vecraga.raga.contour import HOP_S, melody_s
from vecraga.state.library_state import LibraryState, recordings_in
from vecraga.state.records import Features
from vecraga.voice.timeline import FRAME_S

_MOST_LAG_S = 0.16
"""Codecs pad the start and the end differently."""
LAG_FRAMES = round(_MOST_LAG_S / HOP_S)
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
_SAME_SOUND = 0.055
"""The most that content features, each from -1 to 1, may differ on average. Lossy codecs move them by up to 0.04,
and taking away the accompaniment by 0.06 or more."""
_SAME_SOUND_SHIFTED = 0.12
"""An excerpt is analysed in other blocks and frames, which moves them further."""
_LEAST_SHARED_MELODY_S = 5
_EDGE_PITCH_S = 2.0
"""Shared audio reaches the end of a recording unless this much pitch disagrees on the way."""


class Shared(NamedTuple):
    span: Span
    """In the first of two recordings."""
    lag_s: float
    """How much later it comes there than in the second."""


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
    other_ids = set(state.analysed["recording"].filter(alike > is_asked).to_pylist()) - retired
    if len(other_ids) > _MOST_COMPARED:
        other_ids = _worth_following(state, other_ids, ids)
    others = [each for each in recordings_in(state.analysed, other_ids).values() if each.has_audio]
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


def _worth_following(state: LibraryState, ids: set[str], new_ids: set[str]) -> set[str]:
    """Those that are new, have labels to pass on, or may have given way to a copy because their file is gone."""
    wanted = ids & {*new_ids, *state.label_log["recording"].to_pylist()}
    return wanted | {id_ for id_, path in state.paths(ids - wanted).items() if is_deleted(Path(path))}


def is_deleted(path: Path, roots: Collection[Path] = ()) -> bool:
    """A file on an unplugged drive is missing too, but so is its folder. `roots` are folders known to be there."""
    return not path.exists() and (path.parent.is_dir() or any(map(path.is_relative_to, roots)))


def present_copies(state: LibraryState) -> dict[str, list[str]]:
    """For each recording that has other encodings, those of them that are in the library."""
    present, families = state.present_ids, defaultdict(list)
    for id_, first in state.first_originals.items():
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
    if (difference := _sound_difference(one, other, Span(0.0, one.duration_s), 0.0)) is None:
        return bool(has_pitch) and agreement >= _SAME_BY_PITCH_ALONE
    return difference <= _SAME_SOUND


def shared_audio(one: Features, other: Features, rough_lag_s: float) -> Shared | None:
    """The longest passage that is the same audio in both, and comes about `rough_lag_s` later in `one`."""
    cents, lag = (one.arrays["cents"], other.arrays["cents"]), round(rough_lag_s / HOP_S)
    lag += pitch_agreement(*_overlap(*cents, lag))[0]
    ours, theirs = _overlap(*cents, lag)
    # An excerpt's frames may lie halfway between the original's, which matters in a quick gamaka.
    nearby = (theirs, *((theirs + np.roll(theirs, step)) / 2 for step in (-1, 1)))
    alike, pitched = np.any([_is_alike(ours, each) for each in nearby], axis=0), ours + theirs > 0
    # The stretch in which frames that agree outnumber the others by most.
    lead = np.cumsum(np.pad(2 * alike - pitched, (1, 0)))
    stop = int((lead - np.minimum.accumulate(lead)).argmax())
    start = int(lead[: stop + 1].argmin())
    start *= bool(pitched[:start].sum() * HOP_S > _EDGE_PITCH_S)
    stop = stop if pitched[stop:].sum() * HOP_S > _EDGE_PITCH_S else len(ours)
    span = Span(start * HOP_S, stop * HOP_S).shifted(max(lag, 0) * HOP_S).within(Span(0.0, one.duration_s))
    most_difference = _SAME_SOUND_SHIFTED if lag else _SAME_SOUND
    if (
        alike[start:stop].sum() < _SAME_PITCH_SHARE * pitched[start:stop].sum()
        or melody_s(cents[0], span) < _LEAST_SHARED_MELODY_S
        or (_sound_difference(one, other, span, lag * HOP_S) or 0) > most_difference
    ):
        return None
    return Shared(span, lag * HOP_S)


def _sound_difference(one: Features, other: Features, span: Span, lag_s: float) -> float | None:
    """Over `span` of `one`. None for pitch tracks, and for two models' features, which cannot be compared."""
    name = "content_features"
    if not one.has_audio or one.extractors[name] != other.extractors.get(name):
        return None
    rows = span.rows(FRAME_S)
    ours, theirs = _overlap(one.arrays[name][rows], other.arrays[name], round(lag_s / FRAME_S) - rows.start)
    return float(np.abs(ours - theirs).mean() / 127)


def has_same_pitch(one: np.ndarray, other: np.ndarray) -> bool:
    """Whether two whole contours agree frame by frame."""
    return (
        abs(len(one) - len(other)) <= 2 * LAG_FRAMES and pitch_agreement(one, other)[1] >= _SAME_PITCH_SHARE
    )


def pitch_agreement(one: np.ndarray, other: np.ndarray) -> tuple[int, float]:
    """How many frames `one` lags, and then the share of frames with pitch in either that have it alike in both."""

    def agreement(lag: int) -> float:
        ours, theirs = _overlap(one, other, lag)
        return float(_is_alike(ours, theirs).sum() / max(1, int(np.count_nonzero(ours + theirs))))

    lag = max(sorted(range(-LAG_FRAMES, LAG_FRAMES + 1), key=abs), key=agreement)
    return lag, agreement(lag)


def _is_alike(ours: np.ndarray, theirs: np.ndarray) -> np.ndarray:
    return (ours > 0) & (np.abs(ours - theirs) <= _SAME_PITCH_CENTS)


def _overlap(one: np.ndarray, other: np.ndarray, lag: int = 0) -> tuple[np.ndarray, np.ndarray]:
    one, other = one[max(lag, 0) :], other[max(-lag, 0) :]
    return one[: len(other)].astype(np.float32), other[: len(one)].astype(np.float32)


def _correlation(one: np.ndarray, other: np.ndarray) -> float:
    return float(unit(one - one.mean()) @ unit(other - other.mean())) if len(one) else 0.0


def _signature(cents: np.ndarray) -> np.ndarray:
    """The mean pitch class of each part of a recording, and its length, as a unit vector."""
    angles = cents * np.float32(2 * np.pi / 1200)
    phasors = (np.cos(angles) + 1j * np.sin(angles)) * (cents > 0)
    parts = np.array([part.sum() for part in np.array_split(phasors, _SIGNATURE_STEPS)], np.complex64)
    length = 0.1 * np.array([np.cos(len(cents) / 100), np.sin(len(cents) / 100)])
    return unit(np.concatenate([unit(parts.view(np.float32)), length]))
