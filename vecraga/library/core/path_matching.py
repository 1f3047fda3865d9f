"""Which recording a path in a label sheet means."""

# Plain strings, as Path objects are slow by the hundred thousand.
# ruff: noqa: PTH100, PTH111, PTH113, PTH118

import os
import posixpath
import re
import unicodedata
from collections.abc import Mapping
from typing import TypeVar

from vecraga.errors import VecragaError

Id = TypeVar("Id")

_ROOTED = re.compile(r"/|~/|[a-zA-Z]:")
# Every album has a "01.mp3", so such a name says nothing without its folder.
_NUMBERED_NAME = re.compile(r"(?:audio|track|[\W_])*\d{1,3}(?:audio|track|[\W_\d])*\.\w+")
_PATHS_SHOWN = 3


class PathMatcher[Id]:
    """Finds recordings by path. `known` maps absolute paths to ids; a recording may have several."""

    def __init__(self, known: Mapping[str, Id]) -> None:
        self._known = known
        self._parts = {path: _parts(path) for path in known}
        self._whole: dict[str, dict[Id, str]] = {}
        for path, recording in known.items():
            self._whole.setdefault(_normal(path), {})[recording] = path
        self._deepest = max(map(len, self._parts.values()), default=0)
        self._by_depth: dict[int, dict[tuple[str, ...], dict[Id, str]]] = {}

    def match(self, text: str, sheet_folder: str | os.PathLike[str]) -> Id:
        """The one recording that `text` means. Raises `VecragaError` when there is none, or several."""
        # Windows' "Copy as path" adds the quotes.
        typed = text.strip().strip('"').replace("\\", "/")
        expanded = os.path.expanduser(typed) if typed.startswith("~/") else typed
        here = os.path.abspath(os.path.join(sheet_folder, expanded))
        found = self._whole.get(_normal(here)) or self._ending_in(_parts(here))
        if not found and os.path.isfile(here):
            found = self._whole.get(_normal(os.path.realpath(here)), {})
            # A file that is right here must not pass its labels to a namesake elsewhere.
            if not found and "/" in typed:
                raise VecragaError(f"{text!r} is not in the library. Ingest it first.")
        found = found or self._by_tail(typed)
        if not found:
            raise VecragaError(f"{text!r} matches no recording in the library. Check the path, or ingest it.")
        if len(found) > 1:
            paths = ", ".join(found.values())
            raise VecragaError(f"{text!r} matches several recordings, such as {paths}. Add its folder.")
        return next(iter(found))

    def _by_tail(self, typed: str) -> dict[Id, str]:
        parts = _parts(typed)
        if not _ROOTED.match(typed):
            return self._ending_in(parts)
        # A path from another machine: its leading folders are not ours, so the longest shared tail decides.
        shortest = 2 if parts and _NUMBERED_NAME.fullmatch(parts[-1]) else 1
        for depth in range(min(len(parts), self._deepest), shortest - 1, -1):
            if found := self._ending_in(parts[-depth:]):
                return found
        return {}

    def _ending_in(self, tail: tuple[str, ...]) -> dict[Id, str]:
        """A few of the recordings with a path that ends so, in any letter case."""
        depth = len(tail)
        if not 0 < depth <= self._deepest:
            return {}
        if depth not in self._by_depth:
            index = self._by_depth[depth] = {}
            for path, parts in self._parts.items():
                recordings = index.setdefault(parts[-depth:], {})
                if len(recordings) < _PATHS_SHOWN:
                    recordings[self._known[path]] = path
        return self._by_depth[depth].get(tail, {})


def _normal(path: str) -> str:
    return posixpath.normpath(unicodedata.normalize("NFC", path).replace("\\", "/"))


def _parts(path: str) -> tuple[str, ...]:
    folded = _normal(path).casefold().replace("\N{NO-BREAK SPACE}", " ")
    return tuple(part for part in folded.split("/") if part not in ("", ".", ".."))
