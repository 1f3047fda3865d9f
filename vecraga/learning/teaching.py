"""How much labels may teach: each class is capped, and self-labels never outweigh a person's."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from vecraga.networks.vectors import unit

MAX_LABELS_PER_CLASS = 40


def restrained(
    vectors: np.ndarray,
    names: Sequence[tuple[str, ...]],
    recordings: Sequence[str],
    is_self_label: Sequence[bool],
) -> tuple[np.ndarray, list[tuple[str, ...]], list[str]]:
    """Labelled windows [n, D] for a namer to fit, with their names and recordings.

    A class's self-labelled windows are averaged down to no more windows, in no more recordings, than people
    gave it. So all of them count, together for about half at most; with no person's label they teach nothing.
    """
    given: dict[tuple[str, ...], list[int]] = defaultdict(list)
    own: dict[tuple[str, ...], dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
    for row, is_own in enumerate(is_self_label):
        (own[names[row]][recordings[row]] if is_own else given[names[row]]).append(row)
    rows = [row for row, is_own in enumerate(is_self_label) if not is_own]
    kept, kept_names, kept_recordings = (
        [vectors[rows]],
        [names[r] for r in rows],
        [recordings[r] for r in rows],
    )
    for name, by_recording in own.items():
        members = list(by_recording.values())
        bundles = min(len(members), len({recordings[row] for row in given[name]}))
        for bundle in range(bundles):
            joined = np.concatenate(members[bundle::bundles])
            parts = np.array_split(joined, min(len(joined), len(given[name]) // bundles))
            kept.append(unit(np.array([vectors[part].sum(axis=0) for part in parts])))
            kept_names += [name] * len(parts)
            kept_recordings += [f"self-labels {bundle} of {name}"] * len(parts)
    return np.vstack(kept), kept_names, kept_recordings
