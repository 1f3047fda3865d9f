"""Synthetic performances in which the svara of every frame is known."""

from collections import defaultdict
from dataclasses import dataclass, replace
from functools import cache
from random import Random

import numpy as np
from scipy.ndimage import gaussian_filter1d

from training.corpus import corpus_folder
from training.raga_grammar import Grammar, Note, invent_grammar, random_scale
from training.raga_synthesis import PERFORMANCE_FRAMES, Style, compose, random_style
from vecraga.errors import VecragaError
from vecraga.raga.catalogue import Raga, ragas
from vecraga.raga.contour import HOP_S
from vecraga.raga.features import Scale, scale_of
from vecraga.raga.names import resolve

UNKNOWN = -1
"""In place of a svara, on frames that have no label."""
_TAKES = 2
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
    raga: Raga | None
    """None for an invented scale, and for one that was transposed."""

    def excerpt(self, start: int, frames: int) -> Performance:
        return replace(self, cents=self.cents[start:][:frames], svaras=self.svaras[start:][:frames])


def draw_raga(rng: Random) -> Raga | None:
    """Any of the 72 melakartas equally, another raga of the catalogue, or None for an invented scale."""
    kind = rng.random()
    if kind < 0.08:
        return None
    return rng.choice(ragas()[:72]) if kind < 0.33 else rng.choices(ragas()[72:], cum_weights=_shares())[0]


def synthetic(count: int, seed: int) -> list[Performance]:
    rng = Random(seed)
    return [synthesise(draw_raga(rng), rng) for _ in range(count)]


def synthesise(raga: Raga | None, rng: Random) -> Performance:
    """80 s in a random manner: from a notation, an exercise, or improvised."""
    scale = scale_of(raga) if raga else random_scale(rng)
    manner = rng.choices(list(_MANNERS), list(_MANNERS.values()))[0]
    # A raga is at times sung with the other tradition's ornaments.
    tradition = scale.tradition if rng.random() < 0.85 else rng.choice(("carnatic", "hindustani"))
    grammar, style = (
        invent_grammar(scale._replace(tradition=tradition), rng, raga),
        _style(manner, tradition, rng),
    )
    if manner != "classical":
        grammar = replace(grammar, weights=[weight**0.6 for weight in grammar.weights])
    if rng.random() < 0.3:  # another school, whose phrases are not the listed ones
        grammar = replace(grammar, motifs=invent_grammar(scale._replace(tradition=""), rng).motifs)
    takes = []
    for _ in range(_TAKES):
        written = (
            _lesson(grammar, rng) if manner == "lesson" and rng.random() < 0.7 else written_phrases(raga, rng)
        )
        line = compose(grammar, style, rng, written)
        onsets_s, notes = np.array(line.onsets).T
        # A note begins halfway through the glide into it.
        sounding = np.searchsorted(onsets_s + style.glide_s / 2, np.arange(PERFORMANCE_FRAMES) * HOP_S) - 1
        cents = _with_inertia(line.render(style, rng), rng)
        takes.append(
            (cents, np.where(np.isfinite(cents), notes[sounding.clip(0)] % 12, UNKNOWN).astype(np.int8))
        )
    cents, svaras = map(np.concatenate, zip(*takes, strict=True))
    return Performance(cents, svaras, scale, raga)


def _with_inertia(cents: np.ndarray, rng: Random) -> np.ndarray:
    """A voice falls short of quick notes, may overshoot a leap, and droops or scoops beside a rest."""
    voiced = np.isfinite(cents)
    filled = np.interp(np.arange(len(cents)), np.flatnonzero(voiced), cents[voiced])
    quick, slow = (gaussian_filter1d(filled, frames) for frames in (rng.uniform(0.1, 1.6), rng.uniform(3, 6)))
    near_rest = (1 - gaussian_filter1d(voiced.astype(float), rng.uniform(1.5, 5))) ** 2
    moved = quick + max(0, rng.uniform(-0.3, 0.35)) * (quick - slow) - rng.uniform(-100, 700) * near_rest
    return np.where(voiced, moved, np.nan).astype(np.float16)


def written_phrases(raga: Raga | None, rng: Random) -> list[list[Note]]:
    """Often, a passage from the raga's notations, cut into breaths."""
    if not raga or not (notations := _notations().get(raga.key)) or rng.random() < 0.5:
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
        is_alap = tradition == "hindustani" and rng.random() < 0.35
        return replace(style, note_s=between(0.5, 1.3), meend=between(0.4, 0.9)) if is_alap else style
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
def _shares() -> list[float]:
    return np.cumsum([raga.prior**0.3 for raga in ragas()[72:]]).tolist()


@cache
def _notations() -> dict[str, list[list[Note]]]:
    """By raga key. Without Saraga's phrases and the varnams, which the benchmarks test on."""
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
            found[raga.key].append([Note(note, "-" * (beat >= 2)) for note, beat in notes])
    return found
