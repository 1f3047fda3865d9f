"""Short windows of a melodic line as vectors, and the shortlist that a search among them gives.

Pitch is put on the octave's circle, and on circles of a half, a third and a quarter of it. A window's vector
holds the slowest changes on each. So an octave error costs nothing, and transposing only rotates a vector.
"""

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from vecraga.networks.vectors import unit
from vecraga.raga.phrase_line import KEYS, STEP_S, Phrase, melodic_line

VERSION = "circles-1"
WINDOW_STEPS = 56
HOP_STEPS = 14
_COSINES_PER_CIRCLE = (6, 5, 3, 2)
DIM = 2 * sum(_COSINES_PER_CIRCLE)

_PROBE_EVERY_STEPS = 7
_MOST_PROBES_PER_RENDITION = 8
_VOTE_STEPS = 16

_COSINES = np.cos(np.pi * np.outer((np.arange(WINDOW_STEPS) + 0.5) / WINDOW_STEPS, np.arange(6)))
_COSINES = (_COSINES / np.linalg.norm(_COSINES, axis=0)).astype(np.complex64)


def phrase_windows(cents: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Spans [n, 2] in seconds and unit vectors [n, DIM]. Window i starts at point i * HOP_STEPS of the line."""
    line = melodic_line(cents)
    count = len(line.cents)
    starts = np.arange(0, max(count - WINDOW_STEPS + HOP_STEPS, min(count, 1)), HOP_STEPS)
    last = np.minimum(starts + WINDOW_STEPS, count) - 1
    spans = np.column_stack([line.steps[starts], line.steps[last] + 1]) * STEP_S
    return spans, unit(_coefficients(line.cents, starts).view(np.float32))


def _coefficients(cents: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """Complex [starts, DIM / 2]. A window may reach past either end of the line."""
    on_octave = np.pad(np.exp(2j * np.pi / 1200 * cents).astype(np.complex64), WINDOW_STEPS)
    windows = sliding_window_view(on_octave, WINDOW_STEPS)[starts + WINDOW_STEPS]
    return np.hstack(
        [windows**turns @ _COSINES[:, :count] for turns, count in enumerate(_COSINES_PER_CIRCLE, start=1)]
    )


class Probes(NamedTuple):
    """A phrase's windows, at each tempo and in each key."""

    vectors: np.ndarray
    rendition: np.ndarray
    key: np.ndarray
    offset: np.ndarray
    """Where in the rendition the window starts."""


def probes_for(phrase: Phrase) -> Probes:
    turns = np.repeat(np.arange(len(_COSINES_PER_CIRCLE)) + 1, _COSINES_PER_CIRCLE)
    rotations = np.exp(2j * np.pi / KEYS * np.outer(np.arange(KEYS), turns)).astype(np.complex64)
    pieces = []
    for number, cents in enumerate(phrase.renditions):
        # Stored windows start only every hop, so the probes must cover at least one.
        spare = len(cents) - WINDOW_STEPS
        reach = max(abs(spare), HOP_STEPS - _PROBE_EVERY_STEPS)
        count = min(reach // _PROBE_EVERY_STEPS + 1, _MOST_PROBES_PER_RENDITION)
        offsets = np.linspace((spare - reach) / 2, (spare + reach) / 2, count).round().astype(int)
        rotated = (_coefficients(cents, offsets)[:, None] * rotations).reshape(-1, DIM // 2)
        keys = np.tile(np.arange(KEYS), count)
        pieces.append(
            (unit(rotated.view(np.float32)), np.full(len(keys), number), keys, offsets.repeat(KEYS))
        )
    return Probes(*map(np.concatenate, zip(*pieces, strict=True)))


class Shortlist(NamedTuple):
    """Where the phrase may start, the likeliest first."""

    row: np.ndarray
    """A stored window that was hit."""
    offset: np.ndarray
    """How many steps before that window the phrase would start."""
    rendition: np.ndarray
    key: np.ndarray


def shortlist(probes: Probes, rows: np.ndarray) -> Shortlist:
    """From each probe's nearest rows [probes, k], best first and padded with -1.

    Hits that agree on the start, tempo and key add up. A hit counts by its rank, since some shapes are common.
    """
    probe, rank = np.nonzero(rows >= 0)
    row = rows[probe, rank]
    place = (row * HOP_STEPS - probes.offset[probe]) // _VOTE_STEPS
    cells = (place * (probes.rendition.max() + 1) + probes.rendition[probe]) * KEYS + probes.key[probe]
    _, first, cell = np.unique(cells, return_index=True, return_inverse=True)
    votes = np.bincount(cell, np.log((rows.shape[1] + 1) / (rank + 1)))
    best = first[np.argsort(-votes, kind="stable")]
    chosen = probe[best]
    return Shortlist(row[best], probes.offset[chosen], probes.rendition[chosen], probes.key[chosen])
