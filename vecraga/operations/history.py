"""`history`, `undo` and `redo`. Each of the last two appends an operation that names the one it reverts."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import takewhile
from pathlib import Path

from vecraga.errors import NeedsConfirmation, VecragaError
from vecraga.label_rules import ITEM
from vecraga.results import HistoryEntry, ShownLabel
from vecraga.state.library_state import LibraryState
from vecraga.state.targets import id_of, recording_id
from vecraga.state.transaction import Transaction
from vecraga.store.tables import latest_per, where_in

_REVERTING = ("undo", "redo")


def history(state: LibraryState) -> list[HistoryEntry]:
    rows = latest_per(state.snapshot.operations, "operation").sort_by("operation").to_pylist()
    return [HistoryEntry(**row, undone=row["operation"] in state.snapshot.undone) for row in rows]


def labels_in_force(state: LibraryState, targets: Iterable[Path]) -> dict[str, list[ShownLabel]]:
    """What the history has left on each of these recordings, fields included."""
    ids = {recording_id(target) or id_of(state, target) for target in targets}
    labels = state.labels(ids)
    return {
        id_: [each.shown(recording) for each in labels.get(id_, []) if each.kind != ITEM]
        for id_, recording in state.recordings(ids).items()
    }


def undoable(state: LibraryState) -> HistoryEntry | None:
    standing = (
        entry for entry in reversed(history(state)) if not entry.undone and entry.command not in _REVERTING
    )
    return next(standing, None)


def undo(folder: Path, *, yes: bool, operation: int | None) -> HistoryEntry:
    with Transaction(folder, "undo").commit() as transaction:
        if operation in transaction.before.snapshot.undone:
            raise VecragaError("That change has been undone already.")
        if (last := undoable(transaction.before)) is None:
            raise VecragaError("There is nothing to undo.")
        if operation not in (None, last.operation):
            raise VecragaError(f"Nothing was undone: the last change is now another, {last.summary}.")
        if last.command == "purge":
            raise VecragaError(
                "The last operation is a purge. Neither it nor anything before it can be undone."
            )
        if last.command == "ingest" and not yes:
            raise NeedsConfirmation(
                f"The last operation is an ingest ({last.summary}). Undoing it discards its analysis: "
                "add --yes to go ahead."
            )
        transaction.undoes = last.operation
        transaction.summary = f"reverted operation {last.operation}, {last.command}: {last.summary}"
    return last


def redo(folder: Path) -> HistoryEntry:
    with Transaction(folder, "redo").commit() as transaction:
        entries = {entry.operation: entry for entry in history(transaction.before)}
        # An undo can be taken back until some other change follows it.
        recent = takewhile(lambda entry: entry.command in _REVERTING, reversed(entries.values()))
        last_undo = next((entry for entry in recent if entry.command == "undo" and not entry.undone), None)
        if last_undo is None or last_undo.undoes is None:
            raise VecragaError("There is nothing to redo: no undo has been made since the last change.")
        restored = entries[last_undo.undoes]
        # An update may have logged these recordings again meanwhile, and the latest row is the one that holds.
        rows = where_in(transaction.before.snapshot.read("recordings"), "operation", [restored.operation])
        transaction.log("recordings", latest_per(rows, "recording").to_pylist())
        transaction.undoes = last_undo.operation
        transaction.summary = (
            f"restored operation {restored.operation}, {restored.command}: {restored.summary}"
        )
    return replace(restored, undone=False)
