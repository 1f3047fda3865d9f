"""Why one raga and not another: the svaras and turns that part them, and when those were sung."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from vecraga.audio.spans import Span
from vecraga.raga.catalogue import Raga
from vecraga.raga.grammar import TURN_NOTES, own_svaras, own_turns, stays_below_upper_sa
from vecraga.raga.svaras import format_svaras
from vecraga.raga.transcription import BREATH_S, SungNote

HEARD_SHARE = 0.02
"""A svara with less of the melody than this may be a slip, of the singer or of the model."""
_LEAST_REPEATS = 2
_MOST_TURNS = 2
_MOST_TIMES = 3


@dataclass(frozen=True)
class Clue:
    """A svara or a phrase that one of two ragas has and the other lacks."""

    kind: Literal["svara", "phrase"]
    svaras: str
    """As spelled by the raga that has it, in the tradition of the candidate."""
    heard: bool
    supports: bool
    """Whether it speaks for the candidate, or for the `rival`."""
    rival: str
    times: tuple[Span, ...]
    """Its longest occurrences, in order."""


def find_clues(raga: Raga, rival: Raga, notes: Sequence[SungNote], shares: np.ndarray) -> tuple[Clue, ...]:
    """From a transcription and each semitone's share of the melody. Those for `raga` come first."""
    clues, turns = [], _turns_in(notes)
    for owner, other in ((raga, rival), (rival, raga)):
        names = (owner if owner.tradition == raga.tradition else raga).svara_names
        for svara in own_svaras(owner, other):
            is_slip = shares[svara] < HEARD_SHARE
            times = _longest([note.span for note in notes if not is_slip and note.semitone % 12 == svara])
            heard = bool(times)
            clues.append(Clue("svara", names[svara], heard, heard == (owner is raga), rival.name, times))
        if stays_below_upper_sa(other) and not stays_below_upper_sa(owner) and (times := _upper_sa(notes)):
            clues.append(Clue("svara", format_svaras((12,), names), True, owner is raga, rival.name, times))
        sung = [turn for turn in own_turns(owner, other) if len(turns[turn]) >= _LEAST_REPEATS]
        for turn in sorted(sung, key=lambda turn: -len(turns[turn]))[:_MOST_TURNS]:
            text = format_svaras(turn, names)
            clues.append(Clue("phrase", text, True, owner is raga, rival.name, _longest(turns[turn])))
    return tuple(sorted(clues, key=lambda clue: not clue.supports))


def _upper_sa(notes: Sequence[SungNote]) -> tuple[Span, ...]:
    """Where it is sung, unless it may be a slip or the only Sa."""
    middle, upper = ([note.span for note in notes if note.semitone == sa] for sa in (0, 12))
    least_s = HEARD_SHARE * sum(note.span.duration_s for note in notes)
    are_both_heard = all(sum(span.duration_s for span in spans) > least_s for spans in (middle, upper))
    return _longest(upper) if are_both_heard else ()


def _turns_in(notes: Sequence[SungNote]) -> dict[tuple[int, ...], list[Span]]:
    """Where each run of three pitch classes is sung in one breath."""
    turns, recent = defaultdict(list), list[SungNote]()
    for note in notes:
        if recent and note.span.start_s - recent[-1].span.end_s >= BREATH_S:
            recent = []
        if not recent or (note.semitone - recent[-1].semitone) % 12:
            recent = [*recent, note][-TURN_NOTES:]
            turns[tuple(each.semitone % 12 for each in recent)].append(
                Span(recent[0].span.start_s, note.span.end_s)
            )
    return turns


def _longest(spans: Sequence[Span]) -> tuple[Span, ...]:
    return tuple(sorted(sorted(spans, key=lambda span: -span.duration_s)[:_MOST_TIMES]))
