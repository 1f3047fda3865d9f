"""Which recordings a user means by a file, a folder or a bare file name."""

import os
import re
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path

import pyarrow.compute as pc

from vecraga.errors import VecragaError
from vecraga.library.core.contents import Contents, is_unchanged
from vecraga.library.core.folder import absolute
from vecraga.library.core.path_matching import PathMatcher
from vecraga.library.core.records import Recording


def recording_id(target: Path) -> str | None:
    """The ID of `recording:ID`, which means that audio wherever its file is and whatever is at its path now."""
    found = re.fullmatch(r"recording:(\w+)", str(target))
    return found[1] if found else None


def recording_with_id(contents: Contents, id_: str) -> Recording:
    if found := contents.recordings([id_]):
        return found[id_]
    raise VecragaError(f"The library has no recording with the id {id_}.")


def recording_in_file(contents: Contents, path: Path) -> str:
    """The id of the audio in an existing file, whether or not the library has it."""
    row = contents.file_rows([path]).get(path)
    if row and row["recording"] and is_unchanged(row, path.stat()):
        return row["recording"]
    from vecraga.library.core.pitch_tracks import identify_any

    return identify_any(path).recording


def path_matcher(contents: Contents) -> PathMatcher[str]:
    return PathMatcher({path: id_ for id_, where in contents.locations().items() for path in where.paths})


class Targets:
    def __init__(self, contents: Contents) -> None:
        self._contents = contents

    @cached_property
    def _matcher(self) -> PathMatcher[str]:
        return path_matcher(self._contents)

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
            return [recording_with_id(self._contents, id_).id]
        path = absolute(target)
        if path.is_file():
            try:
                recording = recording_in_file(self._contents, path)
            except (VecragaError, OSError) as error:
                raise VecragaError(f"{target} is not in the library: {error}") from error
            if not self._contents.recordings([recording]):
                raise VecragaError(f"{target} is not in the library. Ingest it first.")
            return [recording]
        if rows := self.rows_at(path):
            return list(dict.fromkeys(row["recording"] for row in rows))
        if path.is_dir():
            raise VecragaError(f"The library has no recording in the folder {target}.")
        return [self._matcher.match(str(target), Path.cwd())]

    def rows_at(self, path: Path) -> list[dict]:
        """The `files` rows of the recordings at this path, or anywhere under it."""
        files, folder = self._contents.files, self._contents.snapshot.folder
        may_have_moved = pc.not_equal(files["library_folder"], bytes(folder))
        nearby = pc.or_(pc.starts_with(files["path"], bytes(path)), may_have_moved)
        rows = files.filter(pc.and_(nearby, pc.is_valid(files["recording"]))).to_pylist()
        inside = os.path.join(path, "")  # noqa: PTH118 (adds the separator)
        return [row for row in rows if (self._contents.current_path(row) + os.sep).startswith(inside)]
