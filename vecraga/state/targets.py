"""Which recordings a user means by a file, a folder, an id or a path in a sheet."""

import os
import posixpath
import re
import unicodedata
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from functools import cached_property, partial
from pathlib import Path

import pyarrow.compute as pc

from vecraga.arguments import PathLike, as_paths
from vecraga.errors import UsageError, VecragaError
from vecraga.state.library_state import LibraryState, absolute, is_unchanged
from vecraga.state.records import Recording


def recording_id(target: Path) -> str | None:
    """An ID, bare or as `recording:ID`, means that audio wherever its file is and whatever is at its path now."""
    if re.fullmatch("[0-9a-f]{24}", str(target)) and not target.exists():
        return str(target)
    found = re.fullmatch(r"recording:(\w+)", str(target))
    return found[1] if found else None


def id_of(state: LibraryState, target: PathLike) -> str:
    """The one recording that a path or an id means."""
    found, (path,) = Targets(state), as_paths(target)
    if not recording_id(path) and found.is_folder(path):
        raise UsageError(f"{target} is a folder. Name one recording.")
    return found.find(path)[0]


def recording_with_id(state: LibraryState, id_: str) -> Recording:
    if found := state.recordings([id_]):
        return found[id_]
    raise VecragaError(f"The library has no recording with the id {id_}.")


def recording_in_file(state: LibraryState, path: Path) -> str:
    """The id of the audio in an existing file, whether or not the library has it."""
    row = state.file_row(path)
    if row and row["recording"] and is_unchanged(row, path.stat()):
        return row["recording"]
    from vecraga.state.pipeline import identify_any  # loads the models, which labelling seldom needs

    return identify_any(path).recording


def path_matcher(state: LibraryState) -> PathMatcher:
    return PathMatcher(
        {path: id_ for id_, where in state.locations().items() for path in where.paths},
        partial(recording_in_file, state),
    )


class Targets:
    def __init__(self, state: LibraryState, *, by_name: bool = True) -> None:
        """With `by_name`, a bare file name may stand for the one recording that has it."""
        self._state, self._by_name = state, by_name

    @cached_property
    def _matcher(self) -> PathMatcher:
        return path_matcher(self._state)

    def find_all(self, targets: Iterable[Path]) -> tuple[dict[str, Path], list[str]]:
        """The recordings meant, each with its target, and a message for each target that means none."""
        found: dict[str, Path] = {}
        problems = []
        for target in targets:
            try:
                found |= dict.fromkeys(self.find(target), target)
            except VecragaError as error:
                problems.append(str(error))
        return found, problems

    def find(self, target: Path) -> list[str]:
        """A file need not exist any more, or may have moved since it was ingested."""
        if id_ := recording_id(target):
            return [recording_with_id(self._state, id_).id]
        path = absolute(target)
        if path.is_file():
            try:
                recording = recording_in_file(self._state, path)
            except (VecragaError, OSError) as error:
                raise VecragaError(f"{target} is not in the library: {error}") from error
            if recording not in self._state.present_ids:
                raise VecragaError(f"{target} is not in the library. Ingest it first.")
            return [recording]
        if rows := self.rows_at(path):
            return list(dict.fromkeys(row["recording"] for row in rows))
        if path.is_dir():
            raise VecragaError(f"The library has no recording in the folder {target}.")
        # In a folder of recordings, or for a name like 01.wav, a missing file is a mistake and not a shorthand.
        if (
            self._by_name
            and len(target.parts) == 1
            and not _NUMBERED_NAME.fullmatch(target.name.casefold())
            and not self._matcher.has_folder(path.parent)
        ):
            return [self._matcher.match(target.name, path.parent)]
        raise VecragaError(
            f"{target} matches no recording in the library, and there is no such file. Check the path."
        )

    def is_folder(self, target: Path) -> bool:
        """Also one that is gone, or on an unplugged drive."""
        path = absolute(target)
        if path.exists():
            return path.is_dir()
        return any(self._state.current_path(row) != str(path) for row in self.rows_at(path))

    def rows_at(self, path: Path) -> list[dict]:
        """The `files` rows of the recordings at this path, or anywhere under it."""
        files, folder = self._state.files, self._state.folder
        may_have_moved = pc.not_equal(files["library_folder"], bytes(folder))
        nearby = pc.or_(pc.starts_with(files["path"], bytes(path)), may_have_moved)
        rows = files.filter(pc.and_(nearby, pc.is_valid(files["recording"]))).to_pylist()
        inside = os.path.join(path, "")
        return [row for row in rows if (self._state.current_path(row) + os.sep).startswith(inside)]


# Plain strings, as Path objects are slow by the hundred thousand.
# ruff: noqa: PTH100, PTH111, PTH112, PTH113, PTH118, PTH120


_ROOTED = re.compile(r"/|~/|[a-zA-Z]:")
# Every album has a "01.mp3", so such a name says nothing without its folder.
_NUMBERED_NAME = re.compile(r"(?:audio|track|[\W_])*\d{1,3}(?:audio|track|[\W_\d])*\.\w+")
_PATHS_SHOWN = 3


class PathMatcher:
    """Finds recordings by path. `known` maps absolute paths to ids; a recording may have several."""

    def __init__(self, known: Mapping[str, str], identify: Callable[[Path], str]) -> None:
        """`identify` gives the id of the audio in a file."""
        self._known, self._identify = known, identify
        self._ids = set(known.values())
        self._folders = {_parts(path)[:-1] for path in known}
        self._folder_names = {folder[-1] for folder in self._folders if folder}
        self._parts = {path: _parts(path) for path in known}
        self._whole: dict[str, dict[str, str]] = {}
        for path, recording in known.items():
            self._whole.setdefault(_normal(path), {})[recording] = path
        self._deepest = max(map(len, self._parts.values()), default=0)
        self._by_depth: dict[int, dict[tuple[str, ...], dict[str, str]]] = {}

    def match(self, text: str, sheet_folder: str | os.PathLike[str]) -> str:
        """The one recording that `text` means. Raises `VecragaError` when there is none, or several."""
        # Windows' "Copy as path" adds the quotes.
        typed = text.strip().strip('"').replace("\\", "/")
        if (id_ := recording_id(Path(typed))) and id_ in self._ids:
            return id_
        expanded = os.path.expanduser(typed) if typed.startswith("~/") else typed
        here = os.path.abspath(os.path.join(sheet_folder, expanded))
        if os.path.isfile(here):
            # The file that is right here is meant, and never a namesake or what was here before.
            with suppress(VecragaError, OSError):
                if (id_ := self._identify(Path(os.path.realpath(here)))) in self._ids:
                    return id_
            raise VecragaError(f"{text!r} is not in the library. Ingest it first.")
        found = self._whole.get(_normal(here)) or self._ending_in(_parts(here))
        if not found and not ("/" in typed and os.path.isdir(os.path.dirname(here))):
            found = self._by_tail(typed)
        if not found:
            raise VecragaError(f"{text!r} matches no recording in the library. Check the path, or ingest it.")
        if len(found) > 1:
            paths = ", ".join(found.values())
            raise VecragaError(f"{text!r} matches several recordings, such as {paths}. Add its folder.")
        return next(iter(found))

    def has_folder(self, folder: Path) -> bool:
        """Whether some recording lies directly in it."""
        return _parts(str(folder)) in self._folders

    def _by_tail(self, typed: str) -> dict[str, str]:
        parts = _parts(typed)
        if not _ROOTED.match(typed):
            return self._ending_in(parts)
        # A path from another machine: its leading folders are not ours, so the longest shared tail decides.
        # The name alone does not, if it is a number or the library has a folder of that name.
        needs_folder = len(parts) > 1 and (
            _NUMBERED_NAME.fullmatch(parts[-1]) or parts[-2] in self._folder_names
        )
        shortest = 2 if needs_folder else 1
        for depth in range(min(len(parts), self._deepest), shortest - 1, -1):
            if found := self._ending_in(parts[-depth:]):
                return found
        return {}

    def _ending_in(self, tail: tuple[str, ...]) -> dict[str, str]:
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
