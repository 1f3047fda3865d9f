"""Diarisation: who sings when. The voices of a recording are told apart first, and then each is named."""

from bisect import bisect
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import combinations, groupby
from typing import NamedTuple

import numpy as np

from vecraga.audio.spans import Span, spans_between
from vecraga.learning.classifier import PassageBatch, SingerAnswer
from vecraga.learning.neighbours import nearest
from vecraga.learning.singers import SHORTLIST, SURE, SingerClassifier
from vecraga.numerics import principal_axes, runs, sum_by, unit, viterbi
from vecraga.voice.embedding import seconds_in_rows
from vecraga.voice.spectrogram import CHUNK_S
from vecraga.voice.timeline import Segment

MOST_VOICES = 12
_MAYBE_TWO_VOICES = 0.9
"""Parts with this likeness are one voice, whatever else is known."""
_TWO_VOICES_BY_SECONDS = (10, 25), (0.32, 0.48)
"""The likeness below which two parts are different voices, by the singing in the shorter one."""
_PER_KNOWN_SINGERS_LEAD, _IF_PART_NAMED = 1.0, 0.15
"""What that gains where two labelled singers fit the parts better than one, or a person has named only a part."""
_PARTNER_ODDS = 3
"""How much likelier a voice is to be a labelled singer's when it sings with another labelled singer."""
_LEAST_VOICE_S = 10
_NATS_PER_COSINE = 18
_CHANGE_NATS = 1.0
_SINGER_S = 200
"""A labelled singer's mean counts as this much singing, times its cosine to the voice."""
_SNAP_S = 1.5
"""Singers mostly take over in a pause, so a change this near to one moves there."""
_ROWS_PER_WINDOW = 3

type Credit = tuple[Span, tuple[str, ...]]
"""The singers that a person has named for a span."""


class Turn(NamedTuple):
    segment: Segment
    voice: int | None = None
    """From 1, in the order in which they enter. None where nobody sings."""
    singer: str | None = None


@dataclass(frozen=True, eq=False)
class _Rows:
    """The 5 s rows of a recording in which someone sings."""

    numbers: np.ndarray
    seconds: np.ndarray
    statistics: np.ndarray
    vectors: np.ndarray
    """In the library's voice space, with its `differences_stressed`."""
    singers: np.ndarray
    """The means of the labelled singers there."""

    def scores(self, voices: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """The cosine [rows, voices] to the mean of each voice's other rows. `voices` has one number a row."""
        weighted = self.vectors[rows] * self.seconds[rows, None]
        sums = sum_by(weighted, voices, voices.max() + 1)
        if len(self.singers):
            # A voice is known from few rows and one backing. The labelled singer most like it steadies it.
            likeness, closest = nearest(unit(sums), self.singers, 1)
            # Each steadies only one voice, or two would be drawn together.
            is_outdone = ((closest == closest.T) & (likeness < likeness.T)).any(axis=1, keepdims=True)
            sums += _SINGER_S * np.maximum(likeness, 0) * ~is_outdone * self.singers[closest[:, 0]]
        cosines = self.vectors[rows] @ unit(sums).T
        cosines[range(len(rows)), voices] = (self.vectors[rows] * unit(sums[voices] - weighted)).sum(axis=1)
        return cosines

    def reassigned(self, voices: np.ndarray, rows: np.ndarray, fixed: np.ndarray | None = None) -> np.ndarray:
        """Each row given to the voice most like it, with a cost for changing. Rows that are `fixed` stay."""
        for _ in range(4):
            scores = (
                _NATS_PER_COSINE * self.scores(voices, rows) * (self.seconds[rows, None] / CHUNK_S) ** 0.5
            )
            if fixed is not None:
                scores[fixed, voices[fixed]] += 1000
            before, voices = voices, viterbi(scores, _CHANGE_NATS / np.diff(self.numbers[rows], prepend=-1))
            if (voices == before).all():
                break
        return voices

    def likeness(self, first: np.ndarray, second: np.ndarray) -> float:
        """The cosine between two sets of rows, as it would be if they were long: about 1 for one voice."""
        weighted = [self.vectors[rows] * self.seconds[rows, None] for rows in (first, second)]
        sums = [each.sum(axis=0) for each in weighted]
        totals = [self.seconds[rows].sum() for rows in (first, second)]
        within = [
            (total @ total - np.square(each).sum()) / max(seconds**2 - np.square(self.seconds[rows]).sum(), 1)
            for total, each, seconds, rows in zip(sums, weighted, totals, (first, second), strict=True)
        ]
        return float(sums[0] @ sums[1] / (totals[0] * totals[1]) / max(np.mean(within), 0.05))

    def two_voices_below(self, first: np.ndarray, second: np.ndarray) -> float:
        """The `likeness` that one voice would have at least."""
        least = np.interp(min(self.seconds[rows].sum() for rows in (first, second)), *_TWO_VOICES_BY_SECONDS)
        if len(self.singers):
            means = unit(np.array([self.seconds[rows] @ self.vectors[rows] for rows in (first, second)]))
            cosines = means @ self.singers.T
            least += _PER_KNOWN_SINGERS_LEAD * (cosines.max(axis=1).sum() - cosines.sum(axis=0).max())
        return float(least)

    def passages(self, voices: Sequence[np.ndarray], performance: int) -> PassageBatch:
        windows = [
            unit(
                np.add.reduceat(
                    self.statistics[rows] * self.seconds[rows, None], range(0, len(rows), _ROWS_PER_WINDOW)
                )
            )
            for rows in voices
        ]
        return replace(PassageBatch.of(windows), performances=np.full(len(voices), performance))


def find_turns(
    statistics: np.ndarray,
    segments: Sequence[Segment],
    classifier: SingerClassifier,
    *,
    credits: Sequence[Credit] = (),
    performance: int = -1,
) -> list[Turn]:
    """`segments`, with the vocal ones split where the voice changes.

    A credit to one singer names every turn of the voice in it. One to several limits the choice to them.
    """
    sung = [segment.span for segment in segments if segment.content == "vocal"]
    seconds = seconds_in_rows(sung, len(statistics))
    if not len(numbers := np.flatnonzero(seconds > 0)):
        return [Turn(segment) for segment in segments]
    raw = statistics[numbers].astype(np.float32)
    vectors = classifier.space.project(unit(raw)) if classifier.space else unit(raw)
    means = classifier.singers.means if classifier.singers else vectors[:0]
    if classifier.space:
        vectors, means = (
            classifier.space.differences_stressed(each, performance) for each in (vectors, means)
        )
    rows = _Rows(numbers, seconds[numbers], raw, vectors, means)

    def answers(voices: Sequence[np.ndarray]) -> list[SingerAnswer]:
        return classifier.predict(rows.passages(voices, performance), top=SHORTLIST)

    parts = _split(rows, np.arange(len(numbers)))
    is_duet = any(len(names) > 1 for _, names in credits)
    is_part_named = any(_under(rows, span).mean() < 0.5 for span, _ in credits)
    voices = np.zeros(len(numbers), int)
    for voice, own in enumerate(
        _merged(rows, parts, answers(parts), is_duet=is_duet, is_part_named=is_part_named)
    ):
        voices[own] = voice
    given, fixed = _claimed(rows, voices, credits)
    voices = rows.reassigned(voices, np.arange(len(numbers)), fixed)
    members = {voice: np.flatnonzero(voices == voice) for voice in dict.fromkeys(voices.tolist())}
    predicted = dict(zip(members, answers(list(members.values())), strict=True))
    allowed = {voice: _credited(rows, own, credits) for voice, own in members.items()}
    names = _names(predicted, allowed, given)
    return _turns(segments, _changes(rows, voices, sung), names, credits)


def _split(rows: _Rows, own: np.ndarray) -> list[np.ndarray]:
    """Halve the rows again and again, wherever the halves may be two voices."""
    parts, finished = [own], list[np.ndarray]()
    while parts and len(parts) + len(finished) < MOST_VOICES:
        part = parts.pop(0)
        halves = _halves(rows, part)
        parts += halves
        finished += [] if halves else [part]
    return parts + finished


def _halves(rows: _Rows, part: np.ndarray) -> list[np.ndarray]:
    """The least alike of a few tries: along the ways in which the rows vary most, and between two known singers."""
    if len(part) < 4:
        return []
    centred = (rows.vectors[part] - rows.vectors[part].mean(axis=0)) * rows.seconds[part, None].astype(
        np.float32
    )
    # A voice lasts for several rows, and noise does not.
    starts = list((centred @ principal_axes(centred[1:] + centred[:-1], 2)).T)
    if len(means := rows.singers) > 1:
        second, first = np.argsort(means @ rows.vectors[part].sum(axis=0))[-2:]
        starts.append(centred @ (means[first] - means[second]))
    best, found = _MAYBE_TWO_VOICES, []
    for start in starts:
        sides = rows.reassigned((start > 0).astype(int), part)
        halves = [part[sides == side] for side in (0, 1)]
        is_long = min(rows.seconds[half].sum() for half in halves) >= _LEAST_VOICE_S
        if is_long and (likeness := rows.likeness(*halves)) < best:
            best, found = likeness, halves
    return found


def _merged(
    rows: _Rows, parts: list[np.ndarray], answers: list[SingerAnswer], *, is_duet: bool, is_part_named: bool
) -> list[np.ndarray]:
    """Join the parts that are one named singer, or are too alike to be two voices."""
    voices = dict(enumerate(parts))
    while len(voices) > 1:
        margins = {}
        for first, second in combinations(voices, 2):
            pair = voices[first], voices[second]
            least = rows.two_voices_below(*pair) + _IF_PART_NAMED * is_part_named
            is_one_singer = answers[first].name is not None and answers[first].name == answers[second].name
            margins[first, second] = (
                rows.likeness(*pair)
                - (_MAYBE_TWO_VOICES if is_duet and len(voices) == 2 else min(least, _MAYBE_TWO_VOICES))
                + (is_one_singer and not (is_duet or is_part_named))
            )
        first, second = sorted(max(margins, key=margins.__getitem__), key=lambda voice: -len(voices[voice]))
        if max(margins.values()) < 0:
            break
        voices[first] = np.union1d(voices[first], voices.pop(second))
    return list(voices.values())


def _under(rows: _Rows, span: Span) -> np.ndarray:
    """Flags the rows that lie mostly in the span."""
    middles_s = (rows.numbers + 0.5) * CHUNK_S
    return (span.start_s <= middles_s) & (middles_s < span.end_s)


def _claimed(rows: _Rows, voices: np.ndarray, credits: Sequence[Credit]) -> tuple[dict[int, str], np.ndarray]:
    """Give each singer who is credited alone a voice, and move their rows to it. Returns those and the rows."""
    under: dict[str, np.ndarray] = {}
    for span, names in credits:
        if len(names) == 1 and (own := _under(rows, span)).any():
            under[names[0]] = under.get(names[0], False) | own
    given: dict[int, str] = {}
    for name, own in sorted(under.items(), key=lambda each: -each[1].sum()):
        voice = int(np.bincount(voices[own], rows.seconds[own]).argmax())
        voices[own] = voice = int(voices.max()) + 1 if voice in given else voice
        given[voice] = name
    return given, np.any([np.zeros(len(voices), bool), *under.values()], axis=0)


def _credited(rows: _Rows, own: np.ndarray, credits: Sequence[Credit]) -> set[str]:
    """The singers credited together for most of these rows, if any are."""
    shared = [(_under(rows, span)[own], names) for span, names in credits if len(names) > 1]
    is_covered = sum(inside.sum() for inside, _ in shared) > len(own) / 2
    return {name for inside, names in shared if inside.any() for name in names} if is_covered else set()


def _names(
    predicted: dict[int, SingerAnswer], allowed: dict[int, set[str]], given: dict[int, str]
) -> dict[int, str | None]:
    """Among credited singers, the surest voice chooses first, and the next takes a name that is left."""
    names = {
        voice: given.get(
            voice, None if allowed[voice] else answer.name or _as_partner(answer, predicted.values())
        )
        for voice, answer in predicted.items()
    }
    odds = {
        (voice, each.name): each.probability / max(answer.unknown_probability, 1e-12)
        for voice, answer in predicted.items()
        for each in answer.candidates
        if each.name in allowed[voice]
    }
    for (voice, name), _ in sorted(odds.items(), key=lambda each: -each[1]):
        if names[voice] is None and name not in names.values():
            names[voice] = name
    for voice in (voice for voice in predicted if names[voice] is None and allowed[voice]):
        left = allowed[voice] - set(names.values())
        known = [name for name in allowed[voice] if (voice, name) in odds]
        if len(left) == 1:
            names[voice] = left.pop()
        elif not left and known:
            names[voice] = max(known, key=lambda name: odds[voice, name])
    return names


def _as_partner(answer: SingerAnswer, voices: Iterable[SingerAnswer]) -> str | None:
    """The likeliest singer, if the company of the other `voices` makes that sure."""
    if not answer.candidates:
        return None
    best, firsts = answer.candidates[0], [each.candidates[0] for each in voices]
    company = max((each.probability for each in firsts if each.name != best.name), default=0)
    doubt = answer.unknown_probability * (1 - 1 / (1 + (_PARTNER_ODDS - 1) * company))
    return best.name if best.probability >= SURE * (1 - doubt) else None


def _changes(rows: _Rows, voices: np.ndarray, sung: Sequence[Span]) -> list[tuple[float, int]]:
    """When each turn starts, and its voice. A row that is partly like the other voice is shared with it."""
    scores, turns = rows.scores(voices, np.arange(len(voices))), runs(voices)
    pauses_s, changes = np.ravel(sung), [(0.0, int(voices[0]))]
    for turn in turns[1:]:
        last, first = turn.start - 1, turn.start
        leads = scores[:, voices[first]] - scores[:, voices[last]]
        old, new = (np.median(leads[voices == voices[row]]) for row in (last, first))
        shares = np.clip((leads[[last, first]] - old) / max(new - old, 1e-6), 0, 1)
        time_s = (
            rows.numbers[first] + (1 - shares.sum()) * (rows.numbers[first] == rows.numbers[last] + 1)
        ) * CHUNK_S
        pause_s = pauses_s[np.abs(pauses_s - time_s).argmin()]
        time_s = pause_s if abs(pause_s - time_s) <= _SNAP_S else round(2 * time_s) / 2
        changes.append((max(float(time_s), changes[-1][0]), int(voices[first])))
    return changes


def _turns(
    segments: Sequence[Segment],
    changes: list[tuple[float, int]],
    names: dict[int, str | None],
    credits: Sequence[Credit],
) -> list[Turn]:
    solos = sorted((span, singers[0]) for span, singers in credits if len(singers) == 1)
    starts_s, solo_starts_s = [time_s for time_s, _ in changes], [span.start_s for span, _ in solos]
    edges_s = np.unique([*starts_s, *(time_s for span, _ in solos for time_s in span)])

    def who(piece: Span) -> str | int:
        """A name, or else a voice."""
        solo = bisect(solo_starts_s, piece.middle_s) - 1
        if solo >= 0 and piece.middle_s < solos[solo][0].end_s:
            return solos[solo][1]
        voice = changes[bisect(starts_s, piece.middle_s) - 1][1]
        return names[voice] or voice

    turns, numbers = [], dict[str | int, int]()
    for segment in segments:
        if segment.content != "vocal":
            turns.append(Turn(segment))
            continue
        start_s, end_s = segment.span
        inside_s = edges_s[(start_s < edges_s) & (edges_s < end_s)].tolist()
        for singer, group in groupby(spans_between([start_s, *inside_s, end_s]), who):
            pieces, number = list(group), numbers.setdefault(singer, len(numbers) + 1)
            span = Span(pieces[0].start_s, pieces[-1].end_s)
            turns.append(Turn(Segment(span, "vocal"), number, singer if isinstance(singer, str) else None))
    return turns
