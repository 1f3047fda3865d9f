"""`history` and `undo`. Undoing appends an operation that names the one it reverts, and deletes nothing."""

from pathlib import Path

from vecraga.errors import NeedsConfirmation, VecragaError
from vecraga.results import HistoryEntry
from vecraga.state.library_state import LibraryState
from vecraga.state.transaction import Transaction
from vecraga.store.tables import latest_per


def history(state: LibraryState) -> list[HistoryEntry]:
    undone = set(state.snapshot.undone.to_pylist())
    rows = latest_per(state.snapshot.operations, "operation").sort_by("operation").to_pylist()
    return [HistoryEntry(**row, undone=row["operation"] in undone) for row in rows]


def undoable(state: LibraryState) -> HistoryEntry | None:
    standing = [entry for entry in history(state) if not entry.undone and entry.undoes is None]
    # Finding groups changes no recording and no label, so there is nothing in it to take back.
    return next((entry for entry in reversed(standing) if entry.command != "discover"), None)


def undo(folder: Path, *, yes: bool, operation: int | None) -> HistoryEntry:
    with Transaction(folder, "undo").commit() as transaction:
        if (last := undoable(transaction.before)) is None:
            raise VecragaError("There is nothing to undo.")
        if operation not in (None, last.operation):
            raise VecragaError(f"Nothing was undone: the last change is now another, {last.summary}.")
        if last.command == "ingest" and not yes:
            raise NeedsConfirmation(
                f"The last operation is an ingest ({last.summary}). Undoing it discards its analysis: "
                "add --yes to go ahead."
            )
        transaction.undoes = last.operation
        transaction.summary = f"reverted operation {last.operation}, {last.command}: {last.summary}"
    return last
