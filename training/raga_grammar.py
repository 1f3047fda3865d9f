"""Invented ragas: a scale, with made-up habits of phrasing and ornament.

Pitches are in semitones above Sa. The ornaments follow textbook descriptions loosely, and vary widely
on purpose: the network must learn to recognise the scale through any of them.
"""

from dataclasses import dataclass
from functools import cache
from random import Random

from vecraga.raga.catalogue import Raga, ragas
from vecraga.raga.features import Scale, scale_of
from vecraga.raga.grammar import Note, typical_phrases, vadi_and_samvadi
from vecraga.raga.names import resolve

Swing = tuple[float, float]
"""The lowest and highest pitch of an oscillation, relative to its svara."""

# Per svara: the chance that Carnatic practice oscillates it, and the range of each end of the swing.
_CARNATIC_SWINGS = {
    1: (0.85, (-1.0, -0.8), (-0.3, 0.6)),
    2: (0.4, (-0.2, 0.0), (0.8, 3.0)),
    3: (0.8, (-1.1, -0.7), (0.1, 2.0)),
    4: (0.35, (-0.4, 0.0), (0.6, 1.4)),
    5: (0.45, (-1.0, 0.0), (0.3, 1.8)),
    6: (0.7, (-0.2, 0.5), (0.9, 1.1)),
    8: (0.8, (-1.0, -0.8), (-0.2, 0.8)),
    9: (0.45, (-0.2, 0.0), (0.8, 3.0)),
    10: (0.75, (-1.1, -0.7), (0.1, 2.0)),
    11: (0.75, (-0.2, 0.5), (0.9, 1.1)),
}
_KOMAL = (1, 3, 8, 10)


@dataclass(frozen=True)
class Grammar:
    scale: Scale
    svaras: frozenset[int]
    weights: list[float]
    """How long each of the 12 svaras is dwelt on."""
    tuning: list[float]
    swings: dict[tuple[int, bool], Swing]
    """By svara, and whether the melody rises."""
    graces: dict[tuple[int, bool], int]
    """The side from which a svara is touched first: 1 from above, -1 from below."""
    foreign: int | None
    motifs: list[list[Note]]

    def neighbour(self, pitch: int, side: int) -> int:
        pitch += side
        while pitch % 12 not in self.svaras:
            pitch += side
        return pitch

    def walk(self, start: int, length: int, rng: Random, *, centre: float, turning: float) -> list[int]:
        """Notes after `start` that follow the ascent and the descent, and stay near `centre`."""
        notes, pitch, place = [], start, None
        side = 1 if rng.random() < 0.5 + (centre - start) / 10 else -1
        for _ in range(length):
            if rng.random() < turning + max(-0.15, (pitch - centre) * side / 30):
                side, place = -side, None
            pitch, place = self._step(pitch, side, place, rng)
            if rng.random() < 0.1 / self.weights[pitch % 12]:
                pitch, place = self._step(pitch, side, place, rng)
            notes.append(pitch)
        return notes

    def _step(self, pitch: int, side: int, place: int | None, rng: Random) -> tuple[int, int | None]:
        path = self.scale.ascent if side > 0 else self.scale.descent
        if rng.random() < 0.05:
            return self.neighbour(pitch, side), None
        if place is None or place == len(path) - 1:
            places = [index for index, svara in enumerate(path[:-1]) if (svara - pitch) % 12 == 0]
            if not places:
                return self.neighbour(pitch, side), None
            place = rng.choice(places)
        return pitch + path[place + 1] - path[place], place + 1


def invent_grammar(scale: Scale, rng: Random, raga: Raga | None = None) -> Grammar:
    """Mostly with the typical phrases of `raga`, or else of some raga that has this scale."""
    weights = [rng.lognormvariate(0, 0.45) for _ in range(12)]
    weights[0] = rng.uniform(1.3, 2.6)
    weights[7] *= 1.4
    for svara in scale.svaras:
        if svara and not all(svara in {s % 12 for s in path} for path in (scale.ascent, scale.descent)):
            weights[svara] *= 0.75
    phrases = typical_phrases(raga) if raga else _known_phrases().get(scale, [])
    known = phrases if rng.random() < 0.8 else []
    if known:
        notes = [note for phrase in known for note in phrase]
        for svara in range(1, 12):
            dwelling = sum(3 if note.mark else 0.5 for note in notes if note.pitch % 12 == svara)
            weights[svara] = weights[svara] ** 0.4 * (0.35 + min(1.8, 5 * dwelling / len(notes)))
    for svara, stress in zip(vadi_and_samvadi(raga) if raga else (), (1.35, 1.15), strict=False):
        weights[svara % 12] *= stress
    unused = [svara for svara in range(12) if svara not in scale.svaras]
    grammar = Grammar(
        scale,
        scale.svaras,
        weights,
        tuning=[0 if svara in (0, 7) else rng.gauss(0, 0.08) for svara in range(12)],
        swings=_carnatic_swings(scale, rng) if scale.tradition == "carnatic" else _andolans(rng),
        graces={(s, rising): rng.choice((1, 1, -1, 0, 0)) for s in range(12) for rising in (False, True)},
        foreign=rng.choice(unused) if unused and rng.random() < 0.25 else None,
        motifs=list(known),
    )
    for _ in range(rng.randint(0, 2) if known else rng.randint(3, 8)):
        start = grammar.neighbour(rng.randint(-3, 12), 1)
        motif = grammar.walk(start, rng.randint(2, 6), rng, centre=start, turning=0.35)
        grammar.motifs.append([Note(pitch) for pitch in (start, *motif)])
    return grammar


def random_scale(rng: Random) -> Scale:
    """A melakarta, often with svaras left out, a second form of one, or a zigzag."""
    lower, upper = rng.choices([(1, 3), (1, 4), (2, 3), (2, 4), (1, 2), (3, 4)], [3, 4, 5, 5, 1, 1], k=2)
    inner = [*lower, rng.choice((5, 5, 6)), 7, upper[0] + 7, upper[1] + 7]
    paths = [sorted(rng.sample(inner, rng.choice((4, 4, 5, 5, 6, 6))))]
    paths.append(list(rng.choice((paths[0], inner, sorted(rng.sample(inner, 5))))))
    if rng.random() < 0.2:
        paths[1] = sorted({*paths[1], rng.randint(1, 11)})
    ascent, descent = [0, *paths[0], 12], [12, *paths[1][::-1], 0]
    for path in (ascent, descent):
        if rng.random() < 0.2:
            turn = rng.randint(1, len(path) - 3)
            path[turn:turn] = path[turn + rng.randint(0, 1) : turn + 2]
    return Scale(tuple(ascent), tuple(descent), rng.choice(("carnatic", "hindustani")))


@cache
def _known_phrases() -> dict[Scale, list[list[Note]]]:
    return {scale_of(raga): phrases for raga in ragas() if (phrases := typical_phrases(raga))}


def key_of(name: str, tradition: str) -> str:
    if (raga := resolve(name, tradition)) is None:
        raise KeyError(f"{name} is not in the catalogue")
    return raga.key


def _carnatic_swings(scale: Scale, rng: Random) -> dict[tuple[int, bool], Swing]:
    # Ragas with few svaras, and the dissonant ones, are sung more plainly.
    richness = rng.uniform(0.7, 1.2) if len(scale.svaras) > 5 else rng.uniform(0.3, 1.1)
    swings: dict[tuple[int, bool], Swing] = {}
    for svara, (chance, lows, highs) in _CARNATIC_SWINGS.items():
        below = svara - max(other for other in scale.svaras if other < svara)
        above = min(other for other in (*scale.svaras, 12) if other > svara) - svara
        for rising in (False, True):
            if rising and (svara, False) in swings and rng.random() < 0.5:
                swings[svara, True] = swings[svara, False]
            elif rng.random() < chance * richness:
                low, high = rng.uniform(*lows), min(rng.uniform(*highs), above + 0.3)
                if rng.random() < 0.25 and below <= 2:
                    low = -below * rng.uniform(0.7, 1)
                elif rng.random() < 0.2:
                    high = min(above, 3) * rng.uniform(0.7, 1)
                swings[svara, rising] = (low, high)
    return swings


def _andolans(rng: Random) -> dict[tuple[int, bool], Swing]:
    swung = {svara: (-rng.uniform(0.2, 1), rng.uniform(0, 0.4)) for svara in _KOMAL if rng.random() < 0.3}
    return {(svara, rising): swing for svara, swing in swung.items() for rising in (False, True)}
