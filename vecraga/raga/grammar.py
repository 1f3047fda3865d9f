"""What a raga is beyond its set of svaras: typical phrases, vadi and samvadi, and how two ragas differ."""

from collections import Counter
from collections.abc import Iterable
from functools import cache
from itertools import pairwise
from typing import NamedTuple

from vecraga.raga.catalogue import Raga, read_data_table
from vecraga.raga.features import scale_of
from vecraga.raga.svaras import parse_svaras

TURN_NOTES = 3


class Note(NamedTuple):
    pitch: int
    mark: str = ""
    """A dash holds the note, and a tilde oscillates it."""


def typical_phrases(raga: Raga) -> list[list[Note]]:
    """Empty for the less common ragas."""
    return [
        [Note(parse_svaras(word.rstrip("-~"))[0], word.lstrip("SrRgGmMPdDnN.'")) for word in phrase.split()]
        for phrase in _phrases().get((raga.tradition, raga.name), [])
    ]


def vadi_and_samvadi(raga: Raga) -> tuple[int, ...]:
    """The two svaras that a Hindustani raga stresses, as semitones. Empty where they are not listed."""
    return _vadis().get(raga.name, ()) if raga.tradition == "hindustani" else ()


def stays_below_upper_sa(raga: Raga) -> bool:
    """As Nadanamakriya does, which has the svaras of Mayamalavagaula."""
    return max(*raga.ascent, *raga.descent) < 12


def paths(raga: Raga) -> list[tuple[int, ...]]:
    """The ascent, the descent and the typical phrases."""
    return [
        raga.ascent,
        raga.descent,
        *(tuple(note.pitch for note in each) for each in typical_phrases(raga)),
    ]


def own_svaras(raga: Raga, other: Raga) -> list[int]:
    """The svaras that `other` lacks."""
    return sorted(scale_of(raga).svaras - scale_of(other).svaras)


def own_turns(raga: Raga, other: Raga) -> list[tuple[int, ...]]:
    """Runs of three shared svaras, as pitch classes, with a step that `other` is not written to take."""
    theirs = {step for path in paths(other) for step in pairwise(pitch_classes(path))}
    shared, turns = scale_of(other).svaras, Counter[tuple[int, ...]]()
    for path in map(pitch_classes, paths(raga)):
        turns.update(path[start : start + TURN_NOTES] for start in range(len(path) - TURN_NOTES + 1))
    return [turn for turn, _ in turns.most_common() if set(turn) <= shared and set(pairwise(turn)) - theirs]


def pitch_classes(semitones: Iterable[int]) -> tuple[int, ...]:
    """Without octaves and repeats, as a contour shows them."""
    return tuple(now for before, now in pairwise([-1, *(each % 12 for each in semitones)]) if now != before)


@cache
def _phrases() -> dict[tuple[str, str], list[str]]:
    """They are written in Hindustani letters for both traditions."""
    return {(row["tradition"], row["raga"]): row["phrases"].split(";") for row in read_data_table("phrases")}


@cache
def _vadis() -> dict[str, tuple[int, ...]]:
    return {row["raga"]: parse_svaras(f"{row['vadi']} {row['samvadi']}") for row in read_data_table("vadis")}
