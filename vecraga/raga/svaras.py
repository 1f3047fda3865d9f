"""Svaras: their names, typed phrases, and how much of each a contour holds."""

import re
import unicodedata

import numpy as np

from vecraga.errors import UsageError
from vecraga.raga.contour import HOP_S, hz_to_cents
from vecraga.raga.scripts import to_latin

HINDUSTANI = ("S", "r", "R", "g", "G", "m", "M", "P", "d", "D", "n", "N")
CARNATIC = ("S", "R1", "R2", "G2", "G3", "M1", "M2", "P", "D1", "D2", "N2", "N3")
# A melakarta that takes two neighbouring notes names one of them after the next svara.
_VIVADI = {"G1": 2, "R3": 3, "N1": 9, "D3": 10}
_SEMITONES = {name: step for names in (HINDUSTANI, CARNATIC) for step, name in enumerate(names)} | _VIVADI
_VARIETY_PAIRS = ((1, 1), (1, 2), (1, 3), (2, 2), (2, 3), (3, 3))

_UP, _DOWN = "'’′^\u0307", ".\u0323"
_ACCENTS = dict.fromkeys(map(ord, "\u0301\u0304"))
_SEPARATORS = re.compile(r"[\s,;|/-]+")
_SVARA = re.compile(rf"(\.*)([A-Za-z]\d?)([{_UP}{_DOWN}]*)")
_NOTATION_HINT = (
    "Write S r R g G m M P d D n N (lower case is the lower note) or S R1 R2 G2 G3 M1 M2 P D1 D2 N2 N3, "
    "or Sa Re Ga Ma Pa Dha Ni with komal or tivra before a svara that needs it. "
    "Put ' after a svara of the upper octave and . after one of the lower."
)
_SYLLABLE = re.compile(
    r"(?:(komala?|tivra|teevra|sh?uddha?)[\s-]*)?(?<![a-z])(sa|re|ri|ga|ma|pa|dha?|da|ni)(?![a-z])(\d?)", re.I
)

# Pitch that moves this fast counts about a third as much as a held note.
_GLIDE_CENTS_PER_S = 600
_GLIDE_WEIGHT = 0.05


def melakarta_svaras(number: int) -> tuple[str, ...]:
    """The seven svaras of melakarta 1 to 72, from Sa."""
    madhyama, place = divmod(number - 1, 36)
    ri, ga = _VARIETY_PAIRS[place // 6]
    dha, ni = _VARIETY_PAIRS[place % 6]
    return ("S", f"R{ri}", f"G{ga}", f"M{madhyama + 1}", "P", f"D{dha}", f"N{ni}")


def svara_names(tradition: str | None, *, melakarta: int | None = None) -> tuple[str, ...]:
    """Names of the 12 semitones from Sa: numbered for Carnatic music, otherwise Hindustani letters."""
    if tradition != "carnatic":
        return HINDUSTANI
    own = {_SEMITONES[name]: name for name in melakarta_svaras(melakarta)} if melakarta else {}
    return tuple(own.get(step, name) for step, name in enumerate(CARNATIC))


def format_svaras(semitones: tuple[int, ...], names: tuple[str, ...]) -> str:
    """Semitones above Sa as text that `parse_svaras` reads back."""
    return " ".join(names[step % 12] + "'" * (step // 12) + "." * -(step // 12) for step in semitones)


def parse_svaras(text: str) -> tuple[int, ...]:
    """A typed phrase as semitones above Sa: 12 is the upper Sa, and the lower octave is negative."""
    words = _SEPARATORS.split(_in_letters(unicodedata.normalize("NFKD", to_latin(text)).translate(_ACCENTS)))
    if invalid := [word for word in words if _SVARA.sub("", word)]:
        raise UsageError(f"{invalid[0]!r} is not a svara. {_NOTATION_HINT}")
    typed = [found for word in words for found in _SVARA.findall(word)]
    if not typed:
        raise UsageError(f"The phrase holds no svara. {_NOTATION_HINT}")
    numbered = any(len(name) == 2 for _, name, _ in typed)
    letters = "".join(name for _, name, _ in typed)
    if letters.islower() and not numbered and set(letters) & {*"sp"} and set(letters) & {*"rgdn"}:
        raise UsageError(f"Write Sa and Pa as S and P, to show that the case is meant. {_NOTATION_HINT}")
    return tuple(
        _semitone(name, numbered=numbered) + 12 * sum(1 if mark in _UP else -1 for mark in before + after)
        for before, name, after in typed
    )


def _in_letters(text: str) -> str:
    """With syllables such as "komal Re" or "Ri1" as letters. Among capitalised ones, "re" is komal too."""
    has_capitals = any(found[2].istitle() for found in list(_SYLLABLE.finditer(text))[1:])

    def letter(found: re.Match[str]) -> str:
        variety, syllable, number = (found[1] or "").lower(), found[2], found[3]
        name, is_tivra, is_komal = syllable[0].upper(), variety.startswith("t"), variety.startswith("k")
        if (is_komal and name in "SP") or (is_tivra and name != "M"):
            raise UsageError(f"{found[0]!r} is not a svara. {_NOTATION_HINT}")
        if name == "M" and not number:
            return "M" if is_tivra else "m"
        is_komal |= has_capitals and syllable.islower() and not variety
        return (name.lower() if is_komal else name) + number

    return _SYLLABLE.sub(letter, text)


def _semitone(typed: str, *, numbered: bool) -> int:
    fixed = typed in ("S", "s", "P", "p")
    name = typed.upper() if numbered or fixed else typed
    if name not in _SEMITONES:
        raise UsageError(f"{typed!r} is not a svara. {_NOTATION_HINT}")
    if numbered and len(name) == 1 and not fixed:
        raise UsageError(f"{typed!r} needs its number, such as {name}2, as the rest of the phrase has them.")
    return _SEMITONES[name]


def svara_shares(cents: np.ndarray, tonic_hz: float) -> np.ndarray:
    """The share of each semitone above Sa in a contour: [12], summing to 1, or zeros without melody.

    Held notes and the turning points of an oscillation count more than the glides between them.
    """
    pitch = np.pad(np.where(cents > 0, cents, np.nan), 1, constant_values=np.nan)
    steps = np.abs(np.diff(pitch))
    # At a note's edge only one neighbour is voiced; a lone frame has none, and counts as a glide.
    speed = np.nan_to_num(np.fmax(steps[:-1], steps[1:]) / HOP_S, nan=np.inf)[cents > 0]
    weights = _GLIDE_WEIGHT + np.exp(-((speed / _GLIDE_CENTS_PER_S) ** 2))
    svaras = np.rint((cents[cents > 0] - hz_to_cents(tonic_hz)) / 100).astype(np.int64) % 12
    totals = np.bincount(svaras, weights, minlength=12).astype(np.float64)
    return totals / totals.sum() if len(svaras) else totals
