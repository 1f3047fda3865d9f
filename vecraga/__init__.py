"""Search Indian music: who sings, when, in which raga, and what sounds alike."""

from typing import TYPE_CHECKING

from vecraga.errors import VecragaError

if TYPE_CHECKING:
    from vecraga.library.api import Library

__all__ = ["Library", "VecragaError"]


def __getattr__(name: str) -> object:
    # Imported on demand, so that workers do not load FAISS and `--help` loads nothing.
    if name != "Library":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from vecraga.library.api import Library

    return Library
