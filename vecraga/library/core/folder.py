"""Where a library is. Every operation takes one of these first."""

import os
from collections.abc import Iterable
from pathlib import Path

from vecraga.errors import VecragaError
from vecraga.library.core.contents import Contents
from vecraga.store.manifest import Manifest, holds_library, read_manifest
from vecraga.store.snapshot import Snapshot

PathLike = str | os.PathLike[str]


def absolute(path: PathLike) -> Path:
    return Path(os.path.realpath(Path(path).expanduser()))


def as_paths(paths: PathLike | Iterable[PathLike]) -> list[Path]:
    return [Path(paths)] if isinstance(paths, str | os.PathLike) else [Path(path) for path in paths]


class LibraryFolder:
    def __init__(self, folder: PathLike | None = None) -> None:
        """`folder` defaults to `$VECRAGA_INDEX`, else `./indexes`. Only `ingest` creates it."""
        self._named = folder is not None
        self.folder = absolute(folder or os.environ.get("VECRAGA_INDEX") or "indexes")
        self._contents: Contents | None = None

    @property
    def exists(self) -> bool:
        return holds_library(self.folder)

    def require(self) -> Path:
        if not self.exists:
            raise VecragaError(f"There is no library at {self.folder}. `vecraga ingest FOLDER` starts one.")
        return self.folder

    def contents(self) -> Contents:
        """The library as of its latest commit. Later commits do not change what this returns."""
        manifest = read_manifest(self.require())
        if self._contents is None or self._contents.snapshot.manifest != manifest:
            self._contents = Contents(Snapshot(self.folder, manifest))
        return self._contents

    def contents_or_empty(self) -> Contents:
        """For what works without a library too. A folder that was named and is not there is still an error."""
        if self.exists or (self._named and not self.folder.is_dir()):
            return self.contents()
        return Contents(Snapshot(self.folder, Manifest()))
