"""What callers of the Python API pass, checked and brought to one form."""

import math
import os
from collections.abc import Iterable, Mapping
from numbers import Real
from pathlib import Path
from typing import cast

from vecraga.audio.spans import Span
from vecraga.errors import UsageError

type PathLike = str | os.PathLike[str]


def checked_s(time_s: float) -> float:
    if not isinstance(time_s, Real):
        raise UsageError(f"A time is a number of seconds, not {time_s!r}.")
    return float(time_s)


def optional_s(time_s: float | None) -> float | None:
    return None if time_s is None else checked_s(time_s)


def asked_span(start_s: float | None, end_s: float | None) -> Span:
    return Span(optional_s(start_s) or 0.0, math.inf if end_s is None else checked_s(end_s))


def one_or_more[T](values: T | Iterable[T]) -> list[T]:
    """A text or a mapping counts as one value."""
    if isinstance(values, Iterable) and not isinstance(values, str | Mapping):
        return list(values)
    return [cast(T, values)]


def as_paths(paths: PathLike | Iterable[PathLike]) -> list[Path]:
    given: list[PathLike] = one_or_more(paths)
    if wrong := [each for each in given if not isinstance(each, str | os.PathLike)]:
        raise UsageError(f"A path is needed here, not {type(wrong[0]).__name__}.")
    # `Path` drops a leading "./", which tells a file in this folder from a bare name.
    typed = (os.fspath(each) for each in given)
    return [Path.cwd() / path if path.startswith(("./", ".\\")) else Path(path) for path in typed]
