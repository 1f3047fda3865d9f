"""Synthetic performances in which the svara of every frame is known."""

from collections import defaultdict
from dataclasses import dataclass, replace
from functools import cache
from random import Random

import numpy as np

from training.corpus import corpus_folder
from training.raga_grammar import Grammar, Note, invent_grammar, random_scale
from training.raga_synthesis import PERFORMANCE_FRAMES, Style, compose, random_style
from vecraga.errors import VecragaError
from vecraga.raga.catalogue import ragas
from vecraga.raga.contour import HOP_S
from vecraga.raga.features import Scale, scale_of
from vecraga.raga.names import resolve

UNKNOWN = -1
"""In place of a svara, on frames that have no label."""
_MANNERS = {"classical": 0.5, "plain": 0.14, "film": 0.12, "theatre": 0.14, "lesson": 0.1}
_EXERCISES = ((0,), (0,), (0,), (0, 0), (0, 1, 2), (0, 1, 2, 3), (0, 2, 1, 3), (0, 1, 0))
"""Patterns of scale degrees that a lesson repeats from each svara in turn."""


@dataclass(frozen=True, eq=False)
class Performance:
    cents: np.ndarray
    """float16 above Sa, and NaN where there is no pitch."""
    svaras: np.ndarray
    """int8 per frame: 0 to 11, or UNKNOWN."""
    scale: Scale
    carnatic: float
    """1 for Carnatic singing, 0 for Hindustani, and 0.5 for a manner that belongs to neither."""

    def excerpt(self, start: int, frames: int) -> Performance:
        return replace(self, cents=self.cents[start:][:frames], svaras=self.svaras[start:][:frames])


def draw_scale(rng: Random) -> Scale:
    """Any of the 72 melakartas equally, another raga of the catalogue, or an invented scale."""
    kind = rng.random()
    if kind < 0.15:
        return random_scale(rng)
    others = ragas()[72:]
    weights = [raga.prior**0.3 for raga in others]
    return scale_of(rng.choice(ragas()[:72]) if kind < 0.4 else rng.choices(others, weights)[0])


def synthetic(count: int, *, seed: int) -> list[Performance]:
    rng = Random(seed)
    return [synthesise(draw_scale(rng), rng) for _ in range(count)]


def synthesise(scale: Scale, rng: Random) -> Performance:
    """40 s in a random manner: from a notation, an exercise, or improvised."""
    manner = rng.choices(list(_MANNERS), list(_MANNERS.values()))[0]
    grammar, style = invent_grammar(scale, rng), _style(manner, scale.tradition, rng)
    if manner != "classical":
        grammar = replace(grammar, weights=[weight**0.6 for weight in grammar.weights])
    line = compose(
        grammar, style, rng, _lesson(grammar, rng) if manner == "lesson" else written_phrases(scale, rng)
    )
    onsets_s, notes = np.array(line.onsets).T
    # A note begins halfway through the glide into it.
    sounding = np.searchsorted(onsets_s + style.glide_s / 2, np.arange(PERFORMANCE_FRAMES) * HOP_S) - 1
    cents = line.render(style, rng)
    svaras = np.where(np.isfinite(cents), notes[sounding.clip(0)] % 12, UNKNOWN).astype(np.int8)
    is_classical = manner == "classical" and style.vibrato > 0 and style.swinging >= 0.5
    return Performance(cents, svaras, scale, float(scale.tradition == "carnatic") if is_classical else 0.5)


def written_phrases(scale: Scale, rng: Random) -> list[list[Note]]:
    """Often, a passage from the raga's notations, cut into breaths."""
    if not (notations := _notations().get(scale)) or rng.random() < 0.4:
        return []
    phrases: list[list[Note]] = []
    for notes in rng.choices(notations, k=12):
        start = rng.randrange(max(1, len(notes) - 40))
        length = rng.randint(6, 16)
        passage = notes[start : start + 40]
        phrases += [passage[first : first + length] for first in range(0, len(passage), length)]
    return phrases


def _style(manner: str, tradition: str, rng: Random) -> Style:
    style, between = random_style(tradition, rng), rng.uniform
    if manner == "classical":
        return style
    plain = replace(
        style,
        note_s=between(0.2, 0.6),
        glide_s=between(0.04, 0.12),
        swinging=between(0, 0.3),
        gracing=between(0, 0.35),
        vibrato=between(0.02, 0.25),
        slip=between(0.06, 0.22),
    )
    if manner == "film":
        return replace(plain, vibrato=between(0.1, 0.7), repeating=between(0.3, 0.6))
    if manner == "theatre":
        return replace(
            plain,
            note_s=between(0.11, 0.35),
            gracing=between(0.2, 0.7),
            hold_s=between(1, 3),
            vibrato=between(0.2, 1),
        )
    if manner == "lesson":
        return replace(plain, note_s=between(0.3, 1), swinging=between(0, 0.9), meend=between(0, 0.1))
    return plain


def _lesson(grammar: Grammar, rng: Random) -> list[list[Note]]:
    """The ascent and descent, and exercises on them."""
    phrases = []
    for pattern in [(0,), *rng.choices(_EXERCISES, k=5)]:
        for path in (grammar.scale.ascent, grammar.scale.descent):
            starts = range(max(1, len(path) - max(pattern)))
            phrases.append([Note(path[min(start + up, len(path) - 1)]) for start in starts for up in pattern])
    return phrases


@cache
def _notations() -> dict[Scale, list[list[Note]]]:
    """Without Saraga's phrases and the varnams, which the benchmarks test on."""
    import pyarrow.parquet as pq

    found = defaultdict(list)
    for row in pq.read_table(corpus_folder() / "notations.parquet").to_pylist():
        if row["source"] == "saraga" or "varnam" in (row["title"] or "").lower() or row["kind"] == "scale":
            continue
        try:
            raga = resolve(row["raga"], row["tradition"])
        except VecragaError:
            continue
        if raga and row["semitones"] and {note % 12 for note in row["semitones"]} <= scale_of(raga).svaras:
            beats = row["beats"] or [1] * len(row["semitones"])
            notes = zip(row["semitones"], beats, strict=True)
            found[scale_of(raga)].append([Note(note, "-" * (beat >= 2)) for note, beat in notes])
    return found
