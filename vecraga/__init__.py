"""Search Indian music: who sings, when, in which raga, and what sounds alike."""

from importlib import import_module
from typing import TYPE_CHECKING

from vecraga.errors import VecragaError

if TYPE_CHECKING:
    from vecraga.analysis import analyse
    from vecraga.library import Library

__all__ = ["Library", "VecragaError", "analyse"]


def __getattr__(name: str) -> object:
    """`Library` and the result types load on first use, so that `--help` and the workers start quickly."""
    if name == "Library":
        return import_module("vecraga.library").Library
    if name in ("analyse", "Analysis", "Segment", "WindowVectors"):
        return getattr(import_module("vecraga.analysis"), name)
    if name[0].isupper() and name in (results := import_module("vecraga.results")).__all__:
        return getattr(results, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
