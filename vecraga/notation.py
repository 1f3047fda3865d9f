"""Times, tonics and results, as people type and read them."""

import math
import re
import unicodedata
from collections.abc import Mapping

from vecraga.errors import UsageError

_SECONDS = r"(?P<s>\d{1,9}(?:[.,]\d*)?|[.,]\d+)"
_CLOCK = re.compile(rf"(?:(?:(?P<h>\d{{1,3}}):)?(?P<m>\d{{1,5}}):)?{_SECONDS}")
_UNITS = re.compile(
    rf"(?=.)(?:(?P<h>\d{{1,3}}) ?h ?)?(?:(?P<m>\d{{1,5}}) ?m(?:in)? ?)?(?:{_SECONDS} ?s(?:ec)?)?"
)


def parse_time_s(text: str) -> float:
    """Seconds from `83`, `83,5`, `1:23`, `1:02:03.5` or `1m23s`."""
    typed = unicodedata.normalize("NFKC", text).strip().lower()
    if re.fullmatch(r"[1-9]\d{0,2},\d{3}", typed):
        whole, decimal = typed.replace(",", ""), typed.replace(",", ".")
        raise UsageError(f"The time {text!r} could be {whole} or {decimal} seconds. Write one of those.")
    found = _CLOCK.fullmatch(typed) or _UNITS.fullmatch(typed)
    if not found:
        raise UsageError(f"{text!r} is not a time. Write seconds (83.5), m:ss (1:23) or h:mm:ss (1:02:03).")
    hours, minutes, seconds = (float((found[unit] or "0").replace(",", ".")) for unit in "hms")
    if (found["m"] and seconds >= 60) or (found["h"] and minutes >= 60):
        raise UsageError(f"{text!r} is not a time: minutes and seconds go up to 59.")
    return 3600 * hours + 60 * minutes + seconds


def format_time(seconds: float) -> str:
    """`m:ss`, or `h:mm:ss` from one hour on, to the nearest second."""
    minutes, whole_s = divmod(round(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    return f"{hours}:{minutes:02}:{whole_s:02}" if hours else f"{minutes}:{whole_s:02}"


# A1 to A5: from below any voice's Sa to above a small flute's.
LOWEST_TONIC_HZ, HIGHEST_TONIC_HZ = 55.0, 880.0

_NAMES = ("C", "C#", "D", "D#", "E", "F", "F#", "G", "G#", "A", "A#", "B")
_ACCIDENTALS = {None: 0, "#": 1, "♯": 1, "sharp": 1, "b": -1, "♭": -1, "flat": -1}
_NOTE = re.compile(r"([a-g])[ -]?(#|♯|sharp|b|♭|flat)? ?(\d)?")
_HZ = re.compile(r"(\d+(?:[.,]\d*)?) ?(?:hz)?")
_KATTAI = ("1", "1.5", "2", "2.5", "3", "4", "4.5", "5", "5.5", "6", "6.5", "7")
_HARMONIUM_KEYS = {
    **{f"{number} kattai": name for number, name in zip(_KATTAI, _NAMES, strict=True)},
    **{f"safed {number}": name for number, name in enumerate("CDEFGAB", start=1)},
    **{f"kali {number}": f"{name}#" for number, name in enumerate("CDFGA", start=1)},
}
# Most singers' Sa lies between C3 and B3.
_USUAL_OCTAVE = 3
_A0_HZ = 27.5
_A0 = _NAMES.index("A")  # semitones above C0


def parse_tonic_hz(text: str) -> float:
    """Hz from `C#3`, `Db3`, `C♯3`, `146.8` or `146,8 Hz`. `C#`, `1.5 kattai` and `kali 1` are in octave 3."""
    typed = unicodedata.normalize("NFKC", text).strip().lower()
    if note := _NOTE.fullmatch(_HARMONIUM_KEYS.get(typed, typed).lower()):
        letter, accidental, octave = note.groups()
        above_c0 = 12 * int(octave or _USUAL_OCTAVE) + _NAMES.index(letter.upper()) + _ACCIDENTALS[accidental]
        hz = _A0_HZ * 2 ** ((above_c0 - _A0) / 12)
    elif number := _HZ.fullmatch(typed):
        hz = float(number[1].replace(",", "."))
    else:
        raise UsageError(f"{text!r} is not a tonic. Write a note (C#3, 1.5 kattai, kali 1) or Hz (146.8).")
    if not LOWEST_TONIC_HZ <= hz <= HIGHEST_TONIC_HZ:
        raise UsageError(
            f"The tonic {text!r} is out of range. Write a note from A1 to A5, a key such as 5.5 kattai, "
            f"or {LOWEST_TONIC_HZ:g} to {HIGHEST_TONIC_HZ:g} Hz."
        )
    return hz


def note_name(hz: float) -> str:
    """The nearest note, such as `C#3`."""
    octave, step = divmod(round(12 * math.log2(hz / _A0_HZ)) + _A0, 12)
    return f"{_NAMES[step]}{octave}"


def describe_left_out(left_out: Mapping[str, int]) -> str:
    reasons = ", ".join(f"{count} {reason}" for reason, count in left_out.items())
    return f" (left out: {reasons})" if reasons else ""


def span_text(start_s: float, end_s: float) -> str:
    return f"{format_time(start_s)}-{format_time(end_s)}"


def tonic_text(hz: float | None) -> str:
    return f"{note_name(hz)} ({hz:.1f} Hz)" if hz else "none"


def percent(share: float) -> str:
    """Never 100% or 0%, which no estimate earns."""
    return "<1%" if share < 0.005 else f"{min(share, 0.99):.0%}"


def verdict_text(verdict: str) -> str:
    return {"unknown": "none that I know", "several": "no one raga covers most of it"}.get(verdict, verdict)
