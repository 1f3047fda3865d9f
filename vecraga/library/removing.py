"""`remove`: take recordings out of the library. Their files are left alone, and their labels are kept."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from vecraga.errors import VecragaError
from vecraga.library.core.folder import LibraryFolder, PathLike, as_paths
from vecraga.library.core.operations import Operation
from vecraga.library.core.targets import Targets


@dataclass(frozen=True)
class RemoveReport:
    removed: list[str]
    problems: list[str]


def remove(
    library: LibraryFolder,
    targets: PathLike | Iterable[PathLike],
    *,
    confirm: Callable[[list[str]], bool] = lambda paths: True,
) -> RemoveReport:
    """Remove the recordings at these files or folders, if `confirm` agrees to their paths.

    Ingesting one again brings it back with its labels, and so does `undo`.
    """
    contents = library.contents()
    found, problems = Targets(contents).find_all(as_paths(targets))
    if not found:
        raise VecragaError("\n".join(problems))
    paths = sorted(location.paths[0] for location in contents.locations(found).values())
    if not confirm(paths):
        return RemoveReport([], problems)
    with Operation(library, "remove").change() as change:
        rows = change.before.files_of(found)
        change.log("files", [{"path": path} for path in rows["path"].to_pylist()])
        change.summary = f"removed {paths[0] if len(paths) == 1 else f'{len(paths)} recordings'}"
    return RemoveReport(paths, problems)
