"""The rests in a melody, which are where a recording may be cut."""

from bisect import bisect
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from vecraga.audio.spans import Span, tile
from vecraga.numerics import runs
from vecraga.raga.contour import HOP_S, cut

PASSAGE_S = 10
"""About how far apart the chosen rests are."""
LEAST_PAUSE_S = 1.0
_LULL_AS_PAUSE_S = 1.5
"""A lull counts as a short pause, since the drums may be playing an interlude."""
_LEAST_NOTE_FRAMES = 8
"""Anything shorter is a cough or a drum stroke, and does not end a rest."""
_MARGIN_S = 1.0
_MOST_LEAD_IN_S = 6.0
"""The rest of a long pause, such as applause, belongs to the piece before."""


@dataclass(frozen=True, eq=False)
class Sound:
    """What is known of a recording beside its melody and drone. Applause counts as silence."""

    silences: Sequence[Span] = ()
    speech: Sequence[Span] = ()
    lulls: Sequence[Span] = ()
    """Where only the drone or the drums sound. A pitch there is no melody."""
    voices: Sequence[tuple[Span, np.ndarray]] = ()
    """Sung windows, with their voice vectors."""


class Rest(NamedTuple):
    """Ordered from the least likely place for a cut to the likeliest."""

    pause_s: float
    """How much of it is silence, applause or speech."""
    duration_s: float
    cut_s: float

    @property
    def is_pause(self) -> bool:
        return self.pause_s >= LEAST_PAUSE_S


def main_rests(cents: np.ndarray, span: Span, sound: Sound) -> list[Rest]:
    """The ends of `span`, and between them the best place for a cut in each passage."""
    inside = [
        gap for gap in _gaps(cents, span, sound.lulls) if span.start_s < gap.start_s < gap.end_s < span.end_s
    ]
    rests = [_rest(gap, sound) for gap in inside]
    rests += [Rest(0.0, 0.0, each.start_s) for each in tile(span, PASSAGE_S)]  # for melody that never rests
    kept = [Rest(0.0, 0.0, edge_s) for edge_s in span]
    for rest in sorted(rests, reverse=True):
        row = bisect(kept, rest.cut_s, key=lambda each: each.cut_s)
        between_s = min(
            abs(rest.cut_s - other.cut_s) - (rest.duration_s + other.duration_s) / 2
            for other in kept[row - 1 : row + 1]
        )
        if between_s >= PASSAGE_S / 2:
            kept.insert(row, rest)
    return kept


def trimmed(cents: np.ndarray, stretch: Span, within: Span) -> Span:
    """A stretch of melody with rough edges, from a moment before its first note to a moment after its last."""

    def longest_gap(time_s: float) -> Span:
        near = Span(time_s - PASSAGE_S, time_s + PASSAGE_S).within(within)
        gaps = [gap for gap in _gaps(cents, near) if gap.duration_s >= PASSAGE_S / 2]
        return max(gaps, key=lambda gap: gap.duration_s, default=Span(time_s, time_s))

    start_s, end_s = stretch
    if start_s > within.start_s:
        start_s = longest_gap(start_s).end_s - _MARGIN_S
    if end_s < within.end_s:
        end_s = longest_gap(end_s).start_s + _MARGIN_S
    found = Span(start_s, end_s)
    return found if found.duration_s >= PASSAGE_S else stretch


def _gaps(cents: np.ndarray, span: Span, lulls: Sequence[Span] = ()) -> list[Span]:
    is_note, first = cut(cents, span) > 0, span.rows(HOP_S).start
    for lull in filter(span.overlap_s, lulls):
        is_note[lull.within(span).shifted(-span.start_s).rows(HOP_S)] = False
    for run in runs(is_note):
        if len(run) < _LEAST_NOTE_FRAMES:
            is_note[run.start : run.stop] = False
    return [
        Span((first + run.start) * HOP_S, (first + run.stop) * HOP_S).within(span)
        for run in runs(is_note)
        if not is_note[run.start]
    ]


def _rest(gap: Span, sound: Sound) -> Rest:
    if gap.duration_s < LEAST_PAUSE_S:
        return Rest(0.0, gap.duration_s, gap.middle_s)
    silences, speech = (
        [s.within(gap) for s in spans if s.overlap_s(gap)] for spans in (sound.silences, sound.speech)
    )
    quietest = max(silences, key=lambda each: each.duration_s, default=gap)
    cut_s = max(quietest.middle_s, quietest.end_s - _MOST_LEAD_IN_S)
    if speech:  # an announcement belongs to the piece that follows
        cut_s = max(speech[0].start_s - _MARGIN_S, (gap.start_s + speech[0].start_s) / 2)
    pause_s = sum(each.duration_s for each in (*silences, *speech))
    return Rest(pause_s + _LULL_AS_PAUSE_S * any(map(gap.overlap_s, sound.lulls)), gap.duration_s, cut_s)
