"""Transcription: from the svara model's probabilities to notes and phrases."""

from collections.abc import Collection, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from vecraga.audio.spans import Span
from vecraga.numerics import runs, viterbi
from vecraga.raga.contour import cut
from vecraga.raga.svara_model import STEP_S, SvaraSteps, svara_steps

CHANGE_COST = 1.0
"""In log probability, for starting a new note."""
FOREIGN_COST = 2.0
"""For each step on a svara that the given raga lacks. A foreign note that is plainly held still shows."""
BREATH_S = 0.3
"""A rest this long ends a phrase."""
_DWELLING_COST = 0.75
_BRIEF_PASSAGE_STEPS = 125
"""In a few seconds, any svara has a large share."""
_CONSONANT_STEPS = 3
_LEAST_NOTE_STEPS = 2
_LONGEST_PHRASE_NOTES = 24


class SungNote(NamedTuple):
    span: Span
    semitone: int
    """Above middle Sa: 12 is the upper Sa, and the lower octave is negative."""


def transcribe(steps: SvaraSteps, *, scale: Collection[int] | None = None) -> list[SungNote]:
    """The notes in order. `scale` holds the raga's semitones, 0 to 11, if it is known."""
    sung = np.flatnonzero(steps.voiced)
    if not len(sung):
        return []
    scores = steps.note_scores()[sung] - _dwelling_costs(steps.chances[sung])
    if scale is None:
        # The network hears 12 s at a time; the whole passage shows the scale better.
        scores -= np.logaddexp(0, -steps.in_raga) / 2
    else:
        scores -= FOREIGN_COST * ~np.isin(np.arange(12), list(scale))
    after_rest = np.diff(sung, prepend=sung[0]) > _CONSONANT_STEPS + 1
    svaras = viterbi(scores, np.where(after_rest, 0, CHANGE_COST))
    notes = []
    for run in runs(svaras + 12 * np.cumsum(after_rest)):
        if len(own := sung[run.start : run.stop]) >= _LEAST_NOTE_STEPS:
            svara = int(svaras[run.start])
            octave = round((float(np.median(steps.cents[own])) / 100 - svara) / 12)
            notes.append(SungNote(Span(int(own[0]) * STEP_S, int(own[-1] + 1) * STEP_S), svara + 12 * octave))
    return notes


def _dwelling_costs(chances: np.ndarray) -> np.ndarray:
    """For each semitone. One that fills much of a passage would otherwise swallow the quick notes beside it."""
    shares = chances.sum(axis=0) / (len(chances) + _BRIEF_PASSAGE_STEPS)
    return _DWELLING_COST * np.log(np.maximum(shares * 12, 1))


def transcribe_span(
    cents: np.ndarray, tonic_hz: float, span: Span, *, scale: Collection[int] | None = None
) -> list[SungNote]:
    """The notes in one span of a contour, by the shipped model."""
    notes = transcribe(svara_steps(cut(cents, span), tonic_hz), scale=scale)
    return [SungNote(note.span.shifted(span.start_s).within(span), note.semitone) for note in notes]


def split_phrases(notes: Sequence[Span]) -> list[slice]:
    """Cut at each breath. A phrase too long for one line is also cut after a long note."""
    starts_s, ends_s = np.reshape(notes, (-1, 2)).T
    breaths = (np.flatnonzero(starts_s[1:] - ends_s[:-1] >= BREATH_S) + 1).tolist()
    edges = [0]
    for stop in [*breaths, len(notes)] if notes else []:
        while stop - edges[-1] > _LONGEST_PHRASE_NOTES:
            first, last = (
                edges[-1] + _LONGEST_PHRASE_NOTES // 3,
                min(edges[-1] + _LONGEST_PHRASE_NOTES, stop - 3),
            )
            edges.append(first + 1 + int(np.diff(starts_s[first : last + 1]).argmax()))
        edges.append(stop)
    return [slice(*ends) for ends in pairwise(edges)]
