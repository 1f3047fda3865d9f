"""Pitch tracks as text: a time in seconds and a frequency in Hz on each line."""

import hashlib
import re
import warnings
from pathlib import Path

import numpy as np

from vecraga.errors import AudioError
from vecraga.raga.contour import HOP_S, hz_to_cents

_LOWEST_HZ, _HIGHEST_HZ = 30, 5000
_LONGEST_S = 24 * 3600
_LONGEST_HOP_S = 0.1
_FORMAT_HINT = "each line needs a time in seconds and a frequency in Hz"


def track_id(path: Path) -> str:
    """A hash of the file, which survives moving and renaming."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:24]


def read_pitch_track(path: Path) -> np.ndarray:
    """The contour, whatever the track's hop. Zero, a negative number, NaN or a gap in time mean no pitch."""
    times_s, hz = _columns(path)
    steps_s = np.diff(times_s)
    if not (np.isfinite(times_s).all() and times_s[0] >= 0 and (steps_s >= 0).all()):
        raise AudioError(f"the pitch track's times do not rise from 0: {_FORMAT_HINT}")
    hop_s = float(np.median(steps_s))
    if times_s[-1] > _LONGEST_S or not 0 < hop_s <= _LONGEST_HOP_S:
        raise AudioError(
            f"the pitch track has a line every {hop_s:g} s up to {times_s[-1]:g} s: {_FORMAT_HINT}"
        )
    frames_s = np.arange(round(times_s[-1] / HOP_S) + 1) * HOP_S
    nearest = np.searchsorted(times_s[:-1] + steps_s / 2, frames_s)
    hz = hz[nearest]
    voiced = (hz >= _LOWEST_HZ) & (hz <= _HIGHEST_HZ) & (np.abs(times_s[nearest] - frames_s) < 0.75 * hop_s)
    if not voiced.any():
        raise AudioError(f"the pitch track has no frequency from {_LOWEST_HZ} to {_HIGHEST_HZ} Hz")
    cents = np.zeros(len(frames_s), np.int16)
    cents[voiced] = np.rint(hz_to_cents(hz[voiced]))
    return cents


def _columns(path: Path) -> np.ndarray:
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        first = file.readline(1000)
        has_heading = not re.match(r"\s*[-+.\d]", first)
        separator = "," if "," in (file.readline(1000) if has_heading else first) else None
        file.seek(0)
        try:
            with warnings.catch_warnings(action="ignore"):  # about an empty file
                rows = np.loadtxt(
                    file, delimiter=separator, skiprows=int(has_heading), usecols=(0, 1), ndmin=2
                )
        except ValueError as error:
            raise AudioError(f"not a pitch track, where {_FORMAT_HINT} ({str(error)[:120]})") from error
    if len(rows) < 2:
        raise AudioError("the pitch track is empty")
    return rows.T
