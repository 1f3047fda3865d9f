"""Synthetic contours of invented ragas: Carnatic, Hindustani, film-song and keyboard styles."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from random import Random

import numpy as np

from training.raga_grammar import Grammar, Note, invent_grammar, random_scale
from vecraga.raga.catalogue import ragas
from vecraga.raga.contour import HOP_S
from vecraga.raga.features import Scale, scale_of

PERFORMANCE_FRAMES = 2000


@dataclass(frozen=True)
class Style:
    note_s: float
    glide_s: float
    meend: float
    """The chance of a slow glide into a note."""
    swinging: float
    swing_s: float
    gracing: float
    hold_s: float
    vibrato: float
    repeating: float
    """The chance that a line is sung again, as in a composition."""
    slip: float
    """The spread of a note's error, in semitones."""


def random_style(tradition: str, rng: Random) -> Style:
    def between(low: float, high: float) -> float:
        return math.exp(rng.uniform(math.log(low), math.log(high)))

    kind = rng.choices([tradition, "film", "keyboard"], [0.72, 0.2, 0.08])[0]
    ranges = {
        "carnatic": [
            (0.13, 0.5),
            (0.05, 0.11),
            (0.03, 0.15),
            (0.7, 1),
            (0.16, 0.36),
            (0.4, 0.95),
            (0.3, 1.8),
        ],
        "hindustani": [(0.11, 0.9), (0.05, 0.14), (0.1, 0.5), (0.5, 1), (0.4, 1.1), (0.15, 0.7), (0.5, 3.5)],
        "film": [(0.17, 0.5), (0.04, 0.1), (0.03, 0.2), (0.05, 0.5), (0.16, 0.3), (0.08, 0.5), (0.3, 1.4)],
        "keyboard": [(0.12, 0.6), (0.01, 0.03), (0.01, 0.2), (0.01, 0.1), (0.2, 0.4), (0.02, 0.3), (0.2, 1)],
    }[kind]
    note_s, glide_s, meend, swinging, swing_s, gracing, hold_s = (between(*ends) for ends in ranges)
    vibrato = {"film": between(0.05, 0.6), "keyboard": 0.0}.get(kind, between(0.02, 0.2))
    repeating = rng.uniform(0.2, 0.6) if kind == "film" else rng.uniform(0, 0.45)
    slip = 0.03 if kind == "keyboard" else between(0.05, 0.18)
    return Style(note_s, glide_s, meend, swinging, swing_s, gracing, hold_s, vibrato, repeating, slip)


class _Line:
    """A contour under way: points joined by half cosines, and the rests between phrases."""

    def __init__(self) -> None:
        self.times_s, self.pitches = [0.0], [0.0]
        self.rests: list[tuple[float, float]] = []
        self.onsets: list[tuple[float, int]] = []  # each note's start and semitone

    def move(self, pitch: float, taking_s: float) -> None:
        self.times_s.append(self.times_s[-1] + taking_s)
        self.pitches.append(pitch)

    def rest(self, duration_s: float, then: float) -> None:
        self.rests.append((self.times_s[-1], self.times_s[-1] + duration_s))
        self.move(then, duration_s)

    def render(self, style: Style, rng: Random) -> np.ndarray:
        times_s = np.arange(PERFORMANCE_FRAMES) * HOP_S
        points = np.arange(len(self.times_s))
        place = np.interp(times_s, self.times_s, points)
        eased = np.floor(place) + (1 - np.cos(np.pi * (place % 1))) / 2
        pitches = np.interp(eased, points, self.pitches)
        settled = np.clip((times_s - np.array(self.times_s)[place.astype(int)] - 0.1) / 0.3, 0, 1)
        pitches += style.vibrato * settled * np.sin(2 * np.pi * rng.uniform(4.5, 7) * times_s)
        for start_s, end_s in self.rests:
            pitches[round(start_s / HOP_S) : round(end_s / HOP_S)] = np.nan
        return (100 * pitches).astype(np.float16)


def perform(grammar: Grammar, rng: Random) -> np.ndarray:
    """float16 [PERFORMANCE_FRAMES]: cents above Sa, and NaN in rests."""
    style = random_style(grammar.scale.tradition, rng)
    return compose(grammar, style, rng).render(style, rng)


def compose(grammar: Grammar, style: Style, rng: Random, written: Sequence[list[Note]] = ()) -> _Line:
    """Sing the `written` phrases in order, then improvise."""
    line, centre = _Line(), rng.uniform(0, 12)
    phrases: list[list[Note]] = []
    while line.times_s[-1] < PERFORMANCE_FRAMES * HOP_S:
        centre = min(14, max(-1, centre + rng.gauss(0, 2)))
        note_s = style.note_s
        if len(phrases) < len(written):
            phrases.append(notes := written[len(phrases)])
        elif phrases and rng.random() < style.repeating:
            notes = rng.choice(phrases[-3:])
        else:
            is_run = rng.random() < 0.15
            note_s = max(0.075, note_s / 2.5) if is_run else note_s
            notes = _phrase(grammar, rng, centre, round(rng.uniform(0.8, 3.5) / note_s) + 1)
            phrases.append(notes)
        line.rest(0.06 + rng.expovariate(2.5), notes[0].pitch - rng.random() * style.glide_s * 15)
        _sing(line, notes, note_s, grammar, style, rng)
    return line


def invent_ragas(count: int, each: int, seed: int) -> tuple[list[Scale], np.ndarray]:
    """Scales, mostly the catalogue's, and float16 performances [count, each, PERFORMANCE_FRAMES]."""
    rng = Random(seed)
    listed = rng.choices(ragas(), [raga.prior**0.5 for raga in ragas()], k=count)
    scales = [scale_of(raga) if rng.random() < 0.75 else random_scale(rng) for raga in listed]
    grammars = [invent_grammar(scale, rng) for scale in scales]
    return scales, np.array([[perform(grammar, rng) for _ in range(each)] for grammar in grammars])


def _phrase(grammar: Grammar, rng: Random, centre: float, length: int) -> list[Note]:
    notes = [Note(grammar.neighbour(round(rng.gauss(centre, 2.5)), rng.choice((-1, 1))))]
    turning = rng.uniform(0.15, 0.4)
    while len(notes) < length:
        motif, last = rng.choice(grammar.motifs), notes[-1].pitch
        octave = 12 * round((last - motif[0].pitch) / 12)
        if abs(motif[0].pitch + octave - last) <= 3 and abs(motif[-1].pitch + octave - centre) < 10:
            notes += [Note(pitch + octave, mark) for pitch, mark in motif]
        else:
            notes += map(Note, grammar.walk(last, rng.randint(2, 5), rng, centre=centre, turning=turning))
    # A phrase goes on until it reaches a svara that it can rest on.
    while not notes[-1].mark and rng.random() > (grammar.weights[notes[-1].pitch % 12] / 2.2) ** 2:
        notes += map(Note, grammar.walk(notes[-1].pitch, 1, rng, centre=centre, turning=0.2))
    if grammar.foreign is not None and rng.random() < 0.2:
        for index, (pitch, _) in enumerate(notes[:-1]):
            if abs(apart := (grammar.foreign - pitch + 6) % 12 - 6) == 1:
                notes[index] = Note(pitch + apart)
                break
    return notes


def _sing(line: _Line, notes: list[Note], note_s: float, grammar: Grammar, style: Style, rng: Random) -> None:
    for index, (note, mark) in enumerate(notes):
        line.onsets.append((line.times_s[-1], note))
        svara, is_last = note % 12, index == len(notes) - 1
        rising = note > notes[index - 1].pitch if is_last else notes[index + 1].pitch > note
        beats = rng.choice((2, 3, 4) if mark else (0.5, 1, 1, 1, 2, 2, 3))
        left_s = note_s * beats * grammar.weights[svara] ** 0.6 * 0.7
        left_s += is_last * style.hold_s * rng.expovariate(1)
        pitch = note + grammar.tuning[svara] + rng.gauss(0, style.slip)
        glide_s = style.glide_s * rng.uniform(0.7, 1.4)
        if index and rng.random() < 0.08:
            line.rest(rng.uniform(0.02, 0.12), pitch - rng.random())  # a consonant
        side = 1 if index and note == notes[index - 1].pitch else grammar.graces[svara, rising]
        if side and left_s > 2 * glide_s and rng.random() < style.gracing:
            line.move(pitch + (grammar.neighbour(note, side) - note) * rng.uniform(0.6, 1.1), glide_s)
            left_s -= glide_s
        if rng.random() < style.meend:
            glide_s = max(glide_s, min(left_s * rng.uniform(0.4, 0.9), 1.0))
        swing = grammar.swings.get((svara, rising))
        if mark == "~" and not swing:
            swing = (-rng.uniform(0.3, 1), rng.uniform(0.1, 0.7))
        if swing and rng.random() < style.swinging:
            _oscillate(line, pitch + swing[0], pitch + swing[1], min(left_s, 1.5), style, rng)
            continue
        line.move(pitch, glide_s)
        left_s -= glide_s
        while left_s > 0.4 and rng.random() < style.gracing / 2:
            held_s = left_s * rng.uniform(0.2, 0.7)
            line.move(pitch, held_s)
            reach = (grammar.neighbour(note, rng.choice((1, 1, -1))) - note) * rng.uniform(0.4, 1)
            line.move(pitch + reach, style.glide_s)
            line.move(pitch, style.glide_s)
            left_s -= held_s + 2 * style.glide_s
        if left_s > 0:
            line.move(pitch + rng.gauss(0, style.slip / 2), left_s)


def _oscillate(line: _Line, low: float, high: float, duration_s: float, style: Style, rng: Random) -> None:
    # A swing lingers at its steady end: Sa or Pa if it touches one, or else the lower.
    steady, far = (high, low) if round(high) % 12 in (0, 7) and high - low < 1.4 else (low, high)
    cycles = max(1, round(duration_s / style.swing_s))
    cycle_s = max(0.12, duration_s / cycles)
    lingering = rng.uniform(0, 0.4)
    for _ in range(cycles):
        turns = [steady + (far - steady) * rng.uniform(0.75, 1.2), steady]
        for pitch in turns if abs(line.pitches[-1] - far) > 0.5 else turns[::-1]:
            line.move(pitch, cycle_s * (1 - lingering) / 2)
            if pitch == steady:
                line.move(pitch, cycle_s * lingering + 1e-3)
