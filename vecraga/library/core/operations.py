"""Each changing command is one operation, however many commits it takes. `undo` takes back a whole one."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime

from vecraga.errors import VecragaError
from vecraga.library.core.contents import Contents
from vecraga.library.core.folder import LibraryFolder
from vecraga.store.columns import latest_per
from vecraga.store.commits import Commit, committing
from vecraga.store.merging import merge_small_parts


class NeedsConfirmation(VecragaError):
    """The operation takes back much work, and was not confirmed."""


@dataclass(frozen=True)
class HistoryEntry:
    operation: int
    time: str
    command: str
    summary: str
    undoes: int | None
    undone: bool


@dataclass
class Change:
    """One commit of an operation. The library is locked, and `before` is what it holds."""

    commit: Commit
    before: Contents
    operation: int
    summary: str = ""
    """What the operation has done so far, for `history`."""
    undoes: int | None = None

    def log(self, table: str, rows: Sequence[Mapping]) -> None:
        self.commit.append(table, [{**row, "operation": self.operation} for row in rows])


class Operation:
    def __init__(self, library: LibraryFolder, command: str) -> None:
        self._folder = library.require()
        self._command = command
        self._time = datetime.now().astimezone().isoformat(timespec="seconds")
        self._number: int | None = None

    @contextmanager
    def change(self) -> Iterator[Change]:
        with committing(self._folder) as commit:
            if self._number in commit.before.undone.to_pylist():
                raise VecragaError(f"This {self._command} was undone while it ran, so it has stopped.")
            number = self._number or int(commit.before.operations["operation"].to_numpy().max(initial=0)) + 1
            change = Change(commit, Contents(commit.before), number)
            yield change
            summary = change.summary.encode(errors="replace").decode()  # a file's name may not be UTF-8
            entry = {"time": self._time, "command": self._command, "summary": summary}
            change.log("operations", [entry | {"undoes": change.undoes}])
        self._number = number
        merge_small_parts(self._folder)


def history(library: LibraryFolder) -> list[HistoryEntry]:
    """Every operation, oldest first."""
    return _history(library.contents())


def _history(contents: Contents) -> list[HistoryEntry]:
    undone = set(contents.snapshot.undone.to_pylist())
    rows = latest_per(contents.snapshot.operations, "operation").to_pylist()
    entries = [HistoryEntry(**row, undone=row["operation"] in undone) for row in rows]
    return sorted(entries, key=lambda entry: entry.operation)


def undoable(library: LibraryFolder) -> HistoryEntry | None:
    """The operation that `undo` would take back."""
    return _last_standing(library.contents())


def _last_standing(contents: Contents) -> HistoryEntry | None:
    standing = [entry for entry in _history(contents) if not entry.undone and entry.undoes is None]
    # Finding groups changes no recording and no label, so there is nothing in it to take back.
    return next((entry for entry in reversed(standing) if entry.command != "discover"), None)


def undo(library: LibraryFolder, *, yes: bool = False, operation: int | None = None) -> HistoryEntry:
    """Take back the last operation that still stands, and return it. An ingest needs `yes`.

    With `operation`, only if that is its number: someone else may have changed the library since.
    """
    with Operation(library, "undo").change() as change:
        if (last := _last_standing(change.before)) is None:
            raise VecragaError("There is nothing to undo.")
        if operation not in (None, last.operation):
            raise VecragaError(f"Nothing was undone: the last change is now another, {last.summary}.")
        if last.command == "ingest" and not yes:
            raise NeedsConfirmation(
                f"The last operation is an ingest ({last.summary}). Undoing it discards its analysis: "
                "add --yes to go ahead."
            )
        change.undoes = last.operation
        change.summary = f"reverted operation {last.operation}, {last.command}: {last.summary}"
    return last
