"""What callers of the Python API pass, checked and brought to one form."""

import math
from collections.abc import Iterable
from numbers import Real
from typing import cast

from vecraga.audio.spans import Span
from vecraga.errors import UsageError


def checked_s(time_s: float) -> float:
    if not isinstance(time_s, Real):
        raise UsageError(f"A time is a number of seconds, not {time_s!r}.")
    return float(time_s)


def optional_s(time_s: float | None) -> float | None:
    return None if time_s is None else checked_s(time_s)


def asked_span(start_s: float | None, end_s: float | None) -> Span:
    return Span(optional_s(start_s) or 0.0, math.inf if end_s is None else checked_s(end_s))


def one_or_more[T](values: T | Iterable[T]) -> list[T]:
    """A text counts as one value."""
    if isinstance(values, Iterable) and not isinstance(values, str):
        return list(values)
    return [cast(T, values)]
