"""`remove`: take recordings out of the library. Their files are left alone, and their labels are kept."""

from collections.abc import Callable
from pathlib import Path

from vecraga.errors import VecragaError
from vecraga.results import RemoveReport
from vecraga.state.library_state import LibraryState, absolute
from vecraga.state.targets import Targets
from vecraga.state.transaction import Transaction


def remove(state: LibraryState, asked: list[Path], confirm: Callable[[list[str]], bool]) -> RemoveReport:
    finder = Targets(state)
    found, problems = finder.find_all(asked)
    if not found:
        raise VecragaError("\n".join(problems))
    named = {row["path"]: row for target in asked for row in finder.rows_at(absolute(target))}
    rows, by_path = state.files_of(found).to_pylist(), {row["recording"] for row in named.values()}
    others = (row for row in rows if row["path"] not in named and row["recording"] in by_path)
    copied = {row["recording"] for row in others if Path(state.current_path(row)).exists()}
    leaving = [row for row in rows if row["path"] in named or row["recording"] not in copied]
    shown = state.paths(found)
    shown |= {row["recording"]: state.current_path(row) for row in leaving if row["recording"] in copied}
    if not confirm(paths := sorted(shown.values())):
        return RemoveReport([], problems)
    with Transaction(state.folder, "remove").commit() as transaction:
        transaction.log("files", [{"path": row["path"]} for row in leaving])
        transaction.summary = f"removed {paths[0] if len(paths) == 1 else f'{len(paths)} recordings'}"
    return RemoveReport(paths, problems)
