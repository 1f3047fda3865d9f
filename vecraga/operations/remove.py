"""`remove`: take recordings out of the library. Their files are left alone, and their labels are kept."""

from collections.abc import Callable
from pathlib import Path

from vecraga.errors import VecragaError
from vecraga.results import RemoveReport
from vecraga.state.library_state import LibraryState, absolute
from vecraga.state.targets import Targets
from vecraga.state.transaction import Transaction


def remove(state: LibraryState, targets: list[Path], confirm: Callable[[list[str]], bool]) -> RemoveReport:
    finder = Targets(state, by_name=False)
    found, problems = finder.find_all(targets)
    if not found:
        raise VecragaError("\n".join(problems))
    rows = state.files_of(found).to_pylist()
    named = {row["path"] for target in targets for row in finder.rows_at(absolute(target))}
    # Where one of a recording's files is named and another exists, only the named one goes.
    with_named_file = {row["recording"] for row in rows if row["path"] in named}
    with_other_file = {
        row["recording"]
        for row in rows
        if row["path"] not in named and Path(state.current_path(row)).exists()
    }
    staying = with_named_file & with_other_file
    leaving = [row for row in rows if row["path"] in named or row["recording"] not in staying]
    shown = state.paths(found) | {
        row["recording"]: state.current_path(row) for row in leaving if row["recording"] in staying
    }
    if not confirm(paths := sorted(shown.values())):
        return RemoveReport([], problems)
    with Transaction(state.folder, "remove").commit() as transaction:
        transaction.log("files", [{"path": row["path"]} for row in leaving])
        transaction.summary = f"removed {paths[0] if len(paths) == 1 else f'{len(paths)} recordings'}"
    return RemoveReport(paths, problems)
