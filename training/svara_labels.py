"""Real singing with its svaras: the corpus's marks, moved onto the contour, and cut into gamaka shapes."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import groupby, pairwise
from random import Random
from typing import NamedTuple

import numpy as np

from training.corpus import Track, corpus_folder, read_table, tracks
from training.raga_grammar import invent_grammar
from training.raga_models import key
from training.raga_synthesis import compose, random_style
from training.svara_synthesis import UNKNOWN, Performance, draw_raga, written_phrases
from vecraga.audio.spans import Span
from vecraga.raga.catalogue import Raga, by_key
from vecraga.raga.contour import above_tonic, class_interval
from vecraga.raga.features import Scale, scale_of
from vecraga.raga.svara_model import STEP_FRAMES, STEP_S, SvaraModel, svara_steps

PHRASE_TONICS_HZ = {"saraga-023": 195.6, "saraga-026": 190.9}
"""The corpus has Ma for the tonic of these two. The drone of their audio gives Sa."""
RITIGAULA = dict(zip("srgmpdn", (0, 2, 3, 5, 7, 9, 10), strict=True))
_LONGEST_SVARA_S = 3
_LEAST_STEPS = 2
_MOST_SHIFT_STEPS = 14
_STRETCH_COST = 0.6
_SPLICED_NOTES = 160


@dataclass(frozen=True, eq=False)
class Marked:
    """A passage of a track whose svaras are known, in order."""

    track: Track
    span: Span
    svaras: list[int]
    beats: list[Span] | None
    """Roughly when each is sung, if that is known."""


class Shape(NamedTuple):
    """How one svara was sung."""

    degrees: np.ndarray
    """Its contour, in steps of the scale from the svara."""
    setting: np.ndarray
    """The semitones to its neighbours in the scale, and which of the three are Sa or Pa, which are steady."""


@cache
def varnam_passages() -> list[Marked]:
    """The unbroken runs of `svaras.csv`. A few rows have impossible times, and are left out."""
    by_id, runs = {track.id: track for track in tracks()}, list[list[tuple[str, Span, int]]]()
    for row in read_table("svaras.csv"):
        span = Span(float(row["start_s"]), float(row["end_s"]))
        if 0 <= span.end_s - span.start_s <= _LONGEST_SVARA_S:
            if not runs or runs[-1][-1][0] != row["id"] or abs(runs[-1][-1][1].end_s - span.start_s) > 0.3:
                runs.append([])
            runs[-1].append((row["id"], span, int(row["semitone"])))
    return [
        Marked(by_id[ids[0]], Span(beats[0].start_s, beats[-1].end_s), list(svaras), list(beats))
        for ids, beats, svaras in (zip(*run, strict=True) for run in runs)
    ]


@cache
def phrase_passages() -> list[Marked]:
    """The phrases of `phrases.csv` in the two tracks whose raga and tonic are known."""
    by_id = {t.id: replace(t, tonic_hz=PHRASE_TONICS_HZ[t.id]) for t in tracks() if t.id in PHRASE_TONICS_HZ}
    return [
        Marked(
            by_id[row["id"]],
            Span(float(row["start_s"]), float(row["end_s"])),
            [RITIGAULA[letter] for letter in row["svaras"]],
            None,
        )
        for row in read_table("phrases.csv")
        if row["id"] in by_id
    ]


def more_tracks() -> list[Track]:
    """Five Hindustani tracks that no benchmark tests on."""
    import pyarrow.parquet as pq

    rows = pq.read_table(corpus_folder() / "more_pitch_tracks.parquet").drop_columns("tonic_from").to_pylist()
    return [
        Track(cents=np.array(row.pop("cents"), np.int16), test_fold=None, train_folds=frozenset(), **row)
        for row in rows
    ]


def raga_only(track: Track) -> Performance:
    """A track in which only the raga is known."""
    cents = above_tonic(track.cents, track.tonic_hz)
    svaras = np.full(len(cents), UNKNOWN, np.int8)
    raga = by_key(key(track))
    return Performance(cents, svaras, scale_of(raga), raga)


def transposed(performance: Performance, semitones: int) -> Performance:
    """As if another of its svaras were Sa."""
    ascent = (*sorted((svara + semitones) % 12 for svara in performance.scale.svaras), 12)
    svaras = np.where(performance.svaras == UNKNOWN, UNKNOWN, (performance.svaras + semitones) % 12)
    scale = Scale(ascent, ascent[::-1], performance.scale.tradition)
    return replace(
        performance, cents=performance.cents + 100 * semitones, svaras=svaras, scale=scale, raga=None
    )


def realigned(passages: Sequence[Marked], model: SvaraModel) -> dict[Track, Performance]:
    """For each track, its marked passages end to end, with each svara where `model` hears it."""
    by_track = defaultdict(list)
    for passage in passages:
        by_track[passage.track].append(passage)
    found = {}
    for track, own in by_track.items():
        steps = svara_steps(track.cents, track.tonic_hz, model=model)
        logs = np.log(steps.chances + 0.05) * steps.voiced[:, None]
        contours, labels = [], []
        for passage in own:
            rows = passage.span.rows(STEP_S)
            svaras = _align(passage, logs[rows])
            frames = track.cents[rows.start * STEP_FRAMES :][: len(svaras) * STEP_FRAMES]
            contours.append(np.pad(frames, (0, 12)))
            labels.append(np.pad(svaras.repeat(STEP_FRAMES)[: len(frames)], (0, 12), constant_values=UNKNOWN))
        cents = above_tonic(np.concatenate(contours), track.tonic_hz, longest_rest_s=np.inf)
        found[track] = replace(raga_only(track), cents=cents, svaras=np.concatenate(labels).astype(np.int8))
    return found


def _align(passage: Marked, logs: np.ndarray) -> np.ndarray:
    """The svara at each step. Each boundary may shift, at a cost for changing the length of a svara.

    Free alignment would squeeze a shaken svara to nothing, wherever the network takes it for its neighbour.
    """
    if passage.beats:
        edges = (np.array([beat.start_s for beat in passage.beats]) - passage.span.start_s) / STEP_S
    else:
        edges = np.linspace(0, len(logs), len(passage.svaras), endpoint=False)
    shifts = np.arange(-_MOST_SHIFT_STEPS, _MOST_SHIFT_STEPS + 1)
    places = (np.r_[edges, len(logs)].round().astype(int)[:, None] + shifts).clip(0, len(logs))
    places[0], places[-1] = 0, len(logs)
    stretching = (shifts[:, None] - shifts) ** 2 * _STRETCH_COST * (1 if passage.beats else 0.3)
    elapsed = np.cumsum(np.pad(logs, ((1, 0), (0, 0))), axis=0)
    totals, came_from = np.zeros(len(shifts)), []
    for svara, (starts, ends) in zip(passage.svaras, pairwise(places), strict=True):
        lengths = ends - starts[:, None]
        scores = (totals - elapsed[starts, svara])[:, None] + elapsed[ends, svara] - stretching
        scores -= 10 * (_LEAST_STEPS - lengths).clip(0) + 0.02 * np.abs(shifts)
        came_from.append(scores.argmax(axis=0))
        totals = scores.max(axis=0)
    path = [int(totals.argmax())]
    for choices in reversed(came_from):
        path.append(choices[path[-1]])
    return np.repeat(passage.svaras, np.diff(np.maximum.accumulate(places[range(len(places)), path[::-1]])))


def gamaka_shapes(performances: Sequence[Performance]) -> dict[tuple[int, int], list[Shape]]:
    """By the steps of the scale to the svara before and to the one after."""
    shapes = defaultdict(list)
    for performance in performances:
        ladder, notes = _ladder(performance.scale), []
        bounds = np.flatnonzero(np.diff(performance.svaras)) + 1
        for cents, svaras in zip(
            *(np.split(each, bounds) for each in (performance.cents, performance.svaras)), strict=True
        ):
            semitones, svara = cents.astype(float) / 100, int(svaras[0])
            if svara in performance.scale.svaras and np.isfinite(semitones).mean() > 0.6:
                middle = np.nanmedian(semitones)
                note = round(middle + class_interval(100 * (svara - middle)) / 100)
                notes.append(
                    (int(np.searchsorted(ladder, note)), np.interp(semitones, ladder, range(len(ladder))))
                )
            else:
                notes.append((0, semitones[:0]))
        for (before, _), (place, degrees), (after, _) in zip(notes, notes[1:], notes[2:], strict=False):
            if before and place and after and np.nanmax(np.abs(degrees - place)) < 3.2:
                shape = Shape(degrees - place, _setting(ladder, place))
                shapes[_moves(before, place, after)].append(shape)
    return shapes


def spliced(shapes: dict[tuple[int, int], list[Shape]], count: int, seed: int) -> list[Performance]:
    """Notations and improvisations in Carnatic ragas, sung by joining real shapes that fit each svara's place."""
    rng, found = Random(seed), list[Performance]()
    while len(found) < count:
        if (raga := draw_raga(rng)) and raga.tradition == "carnatic":
            found.append(_splice(raga, shapes, rng))
    return found


def _splice(raga: Raga, shapes: dict[tuple[int, int], list[Shape]], rng: Random) -> Performance:
    scale, style = scale_of(raga), random_style("carnatic", rng)
    line = compose(invent_grammar(scale, rng, raga), style, rng, written_phrases(raga, rng))
    ladder, notes = (
        _ladder(scale),
        [note for note, _ in groupby(n for _, n in line.onsets if n % 12 in scale.svaras)],
    )
    places = np.searchsorted(ladder, notes[:_SPLICED_NOTES]).clip(1, len(ladder) - 2).tolist()
    contours, labels, last = [], [], np.nan
    for before, place, after in zip(places, places[1:], places[2:], strict=False):
        options = rng.choices(shapes.get(_moves(before, place, after)) or shapes[-1, 1], k=24)
        apart = np.abs(np.array([shape.setting for shape in options]) - _setting(ladder, place))
        leaps = np.nan_to_num(np.abs(np.array([shape.degrees[0] for shape in options]) + place - last))
        degrees = options[np.argmin(apart.sum(axis=1) + 1.5 * leaps)].degrees + place
        degrees += np.nan_to_num(last - degrees[0]) * 0.6 ** np.arange(1, len(degrees) + 1)
        if rng.random() < 0.06:
            degrees = np.r_[degrees, np.full(rng.randint(5, 30), np.nan)]
        contours.append(100 * np.interp(degrees, range(len(ladder)), ladder))
        labels.append(np.where(np.isfinite(degrees), ladder[place] % 12, UNKNOWN))
        last = degrees[-1]
    if len(contours) < 20:
        return _splice(raga, shapes, rng)
    return Performance(
        np.concatenate(contours).astype(np.float16), np.concatenate(labels).astype(np.int8), scale, raga
    )


def _ladder(scale: Scale) -> np.ndarray:
    """The scale's semitones over seven octaves."""
    return (12 * np.arange(-3, 4)[:, None] + sorted(scale.svaras)).ravel()


def _setting(ladder: np.ndarray, place: int) -> np.ndarray:
    below, note, above = ladder[place - 1 : place + 2]
    steady = [each % 12 in (0, 7) for each in (below, note, note, note, above)]
    return np.array([note - below, above - note, *steady])


def _moves(before: int, place: int, after: int) -> tuple[int, int]:
    return max(-2, min(2, before - place)), max(-2, min(2, after - place))
