"""Tonics as Western note names or in Hz, with A4 at 440 Hz."""

import re
import unicodedata

from vecraga.errors import UsageError
from vecraga.raga.contour import cents_to_hz, hz_to_cents

# A1 to A5: from below any voice's Sa to above a small flute's.
LOWEST_TONIC_HZ, HIGHEST_TONIC_HZ = 55.0, 880.0

_NAMES = ("C", "C#", "D", "D#", "E", "F", "F#", "G", "G#", "A", "A#", "B")
_ACCIDENTALS = {None: 0, "#": 1, "♯": 1, "sharp": 1, "b": -1, "♭": -1, "flat": -1}
_NOTE = re.compile(r"([a-g])[ -]?(#|♯|sharp|b|♭|flat)? ?(\d)?")
_HZ = re.compile(r"(\d+(?:[.,]\d*)?) ?(?:hz)?")
# Most singers' Sa lies between C3 and B3.
_USUAL_OCTAVE = 3
# Cents count from A0, which is this many semitones above C0.
_A0 = _NAMES.index("A")


def parse_tonic_hz(text: str) -> float:
    """Hz from `C#3`, `Db3`, `C♯3`, `146.8` or `146,8 Hz`. A bare `C#` is in octave 3."""
    typed = unicodedata.normalize("NFKC", text).strip().lower()
    if note := _NOTE.fullmatch(typed):
        letter, accidental, octave = note.groups()
        above_c0 = 12 * int(octave or _USUAL_OCTAVE) + _NAMES.index(letter.upper()) + _ACCIDENTALS[accidental]
        hz = float(cents_to_hz(100 * (above_c0 - _A0)))
    elif number := _HZ.fullmatch(typed):
        hz = float(number[1].replace(",", "."))
    else:
        raise UsageError(f"{text!r} is not a tonic. Write a note (C#3) or a frequency in Hz (146.8).")
    if not LOWEST_TONIC_HZ <= hz <= HIGHEST_TONIC_HZ:
        raise UsageError(
            f"The tonic {text!r} is out of range. Write a note from A1 to A5, "
            f"or {LOWEST_TONIC_HZ:g} to {HIGHEST_TONIC_HZ:g} Hz."
        )
    return hz


def note_name(hz: float) -> str:
    """The nearest note, such as `C#3`."""
    octave, step = divmod(round(float(hz_to_cents(hz)) / 100) + _A0, 12)
    return f"{_NAMES[step]}{octave}"
