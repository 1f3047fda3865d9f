"""`remove`: take recordings out of the library. Their files are left alone, and their labels are kept."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

from vecraga.errors import VecragaError
from vecraga.library.core.folder import LibraryFolder, PathLike, absolute, as_paths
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

    Ingesting one again brings it back with its labels, and so does `undo`. One that has a copy elsewhere
    stays in the library, under that copy's path.
    """
    contents, asked = library.contents(), as_paths(targets)
    finder = Targets(contents)
    found, problems = finder.find_all(asked)
    if not found:
        raise VecragaError("\n".join(problems))
    named = {row["path"]: row for target in asked for row in finder.rows_at(absolute(target))}
    rows, by_path = contents.files_of(found).to_pylist(), {row["recording"] for row in named.values()}
    others = (row for row in rows if row["path"] not in named and row["recording"] in by_path)
    copied = {row["recording"] for row in others if Path(contents.current_path(row)).exists()}
    leaving = [row for row in rows if row["path"] in named or row["recording"] not in copied]
    shown = {id_: location.paths[0] for id_, location in contents.locations(found).items()}
    shown |= {row["recording"]: contents.current_path(row) for row in leaving if row["recording"] in copied}
    if not confirm(paths := sorted(shown.values())):
        return RemoveReport([], problems)
    with Operation(library, "remove").change() as change:
        change.log("files", [{"path": row["path"]} for row in leaving])
        change.summary = f"removed {paths[0] if len(paths) == 1 else f'{len(paths)} recordings'}"
    return RemoveReport(paths, problems)
