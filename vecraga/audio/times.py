"""Times in a recording, as people type and read them."""

import re
import unicodedata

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
