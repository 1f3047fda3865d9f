"""Audio that comes as an array or an open file. It becomes a temporary file, so it is decoded as any other is."""

import io
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from numbers import Real
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import ArrayLike

from vecraga.audio.files import has_media_suffix, is_pitch_track
from vecraga.errors import UsageError

type Audio = str | os.PathLike[str] | BinaryIO | tuple[ArrayLike, float]
"""A path, a file opened with "rb", or `(samples, sample_rate)`."""

_RATES_HZ = (4000, 768_000)
_MOST_CHANNELS = 8
_INTEGER_TYPES = ("uint8", "int16", "int32")
_LOUDEST = 16
"""Decoded audio may overshoot 1 a little. Far larger floats are unscaled integers, or no audio."""


def audio_name(audio: Audio) -> str:
    """What results and messages call it."""
    if isinstance(audio, str | os.PathLike):
        return str(Path(audio))
    name = getattr(audio, "name", None)
    return name if isinstance(name, str) else "<file>" if hasattr(audio, "read") else "<samples>"


@contextmanager
def as_file(audio: Audio) -> Iterator[Path]:
    """The path given, or a temporary copy. An open file is read from its start, and keeps its position."""
    if isinstance(audio, str | os.PathLike):
        yield Path(audio)
        return
    with TemporaryDirectory(prefix="vecraga-") as folder:
        if hasattr(audio, "read"):
            name = Path(audio_name(audio))
            suffix = ".pitch" if is_pitch_track(name) else name.suffix if has_media_suffix(name) else ""
            _copy(audio, path := Path(folder, f"audio{suffix}"))
        else:
            from scipy.io import wavfile

            wavfile.write(path := Path(folder, "audio.wav"), *_checked(audio))
        yield path


def _copy(file: Any, path: Path) -> None:
    if isinstance(file, io.TextIOBase):
        raise UsageError('The file is open as text. Open it with "rb".')
    try:
        position = file.tell() if file.seekable() else None
        if position is not None:
            file.seek(0)
        with path.open("wb") as copy:
            shutil.copyfileobj(file, copy)
        if position is not None:
            file.seek(position)
    except (ValueError, AttributeError) as error:
        raise UsageError(
            f'The file cannot be read ({error}). Give its path, or open it with "rb".'
        ) from error


def _checked(audio: Any) -> tuple[int, np.ndarray]:
    """The rate, and samples [n] or [n, channels] of a type that WAV holds."""
    if not isinstance(audio, tuple | list) or len(audio) != 2:
        raise UsageError(
            f"Audio is a path, an open binary file or (samples, sample_rate), not a bare {type(audio).__name__}."
        )
    given, rate = audio
    if not isinstance(rate, Real):
        raise UsageError("Give (samples, sample_rate) in that order, with the rate as a number.")
    if not _RATES_HZ[0] <= float(rate) <= _RATES_HZ[1] or float(rate) % 1:
        raise UsageError(
            f"The sample rate is {rate}, not a whole number from {_RATES_HZ[0]} to {_RATES_HZ[1]} Hz."
        )
    try:
        samples = np.asarray(given)
    except (ValueError, TypeError, RuntimeError) as error:
        raise UsageError(f"The samples are not an array ({error}).") from error
    if not samples.size:
        raise UsageError("The array of samples is empty.")
    if samples.ndim not in (1, 2) or (samples.ndim == 2 and min(samples.shape) > _MOST_CHANNELS):
        raise UsageError(
            f"The samples have the shape {samples.shape}. Give (samples,), (samples, channels) or "
            f"(channels, samples), with {_MOST_CHANNELS} channels at most."
        )
    if samples.dtype.kind == "f":
        if not np.isfinite(peak := np.abs(samples).max()):
            raise UsageError(
                "The samples hold NaN or infinity. numpy.nan_to_num(samples, posinf=0, neginf=0) mends them."
            )
        if peak > _LOUDEST:
            raise UsageError(f"The samples reach {peak:g}. Scale floats to between -1 and 1.")
        samples = samples.astype(np.float32, copy=False)
    elif samples.dtype.name not in _INTEGER_TYPES:
        raise UsageError(
            f"The samples are {samples.dtype.name}. Give floats, or {', '.join(_INTEGER_TYPES)}."
        )
    return int(float(rate)), samples.T if len(samples) < samples.shape[-1] else samples
