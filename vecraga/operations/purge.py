"""`remove --purge`: erase all that a library holds about some recordings, for good.

Rows are blanked and not deleted, because a row's number is its address.
"""

import json
import os
import shutil
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from vecraga.errors import VecragaError
from vecraga.results import RemoveReport
from vecraga.runtime.files import discard
from vecraga.state.cache import derived_folder
from vecraga.state.groups import SETTING as DISCOVERY_SETTING
from vecraga.state.groups import TABLE as DISCOVERY_TABLE
from vecraga.state.library_state import LibraryState, absolute
from vecraga.state.targets import recording_id, recording_in_file
from vecraga.state.transaction import Transaction
from vecraga.store.commits import leftovers, locked
from vecraga.store.integrity import DAMAGED_FOLDER
from vecraga.store.recovery import current_manifest
from vecraga.store.tables import LOGS, PLACEMENTS
from vecraga.text import valid_unicode

_ERASED_SUMMARY = "(purged)"


def erase(state: LibraryState, targets: list[Path], confirm: Callable[[list[str]], bool]) -> RemoveReport:
    ids, paths, problems = _meant(state, targets)
    if not ids and not paths:
        raise VecragaError("\n".join(problems))
    shown = sorted({*state.last_paths(ids).values(), *map(os.fsdecode, paths)})
    if not confirm(shown):
        return RemoveReport([], problems)
    with Transaction(state.folder, "purge").commit() as transaction:
        _blank_rows(transaction, ids, paths)
        transaction.summary = f"erased {len(ids)} recording(s)"
    for folder in (state.folder / DAMAGED_FOLDER, derived_folder()):
        shutil.rmtree(folder, ignore_errors=True)
    with locked(state.folder):
        for path in leftovers(state.folder, current_manifest(state.folder)):
            discard(path)
            if path.exists():
                problems.append(
                    f"{path} is in use and may hold erased data. Delete it before handing the library on."
                )
    return RemoveReport(shown, problems)


def _meant(state: LibraryState, targets: list[Path]) -> tuple[set[str], set[bytes], list[str]]:
    """The recordings and paths that the library has ever had there, also removed, replaced or undone ones."""
    rows, analysed = (
        state.snapshot.read("files").to_pylist(),
        set(state.snapshot.read("recordings")["recording"].to_pylist()),
    )
    elsewhere, ids, paths, problems = state.locations(), set[str](), set[bytes](), []
    for target in targets:
        where, named = absolute(target), recording_id(target)
        there = [row for row in rows if row["path"] and Path(_path_of(state, row)).is_relative_to(where)]
        found = {row["recording"] for row in there if row["recording"]}
        # A recording that was here once and has moved on is not meant. One with a copy here is.
        found -= {
            id_
            for id_ in found & elsewhere.keys()
            if not any(Path(each).is_relative_to(where) for each in elsewhere[id_].paths)
        }
        if not there and not named and where.is_file():
            with suppress(VecragaError):
                named = recording_in_file(state, where)
        found |= {named} & analysed
        if not found and not there:
            problems.append(f"The library has nothing of {target}.")
        ids |= found
        paths |= {row["path"] for row in there}
    return ids, paths, problems


def _path_of(state: LibraryState, row: dict) -> str:
    return state.current_path(row) if row["library_folder"] else os.fsdecode(row["path"])


def _blank_rows(transaction: Transaction, ids: set[str], paths: set[bytes]) -> None:
    snapshot = transaction.before.snapshot
    logs = {table: snapshot.read(table).to_pylist() for table in LOGS}
    # A path goes with its last recording. Otherwise an earlier row for that path would hold again.
    holders = {row["path"]: row["recording"] for row in logs["files"] if row["recording"]}
    paths = paths | {path for path, id_ in holders.items() if id_ in ids}
    blank: dict[str, set[int]] = defaultdict(set)
    operations = set()
    for table in ("files", "recordings", "labels", "copies"):
        for number, row in enumerate(logs[table]):
            if row["recording"] in ids or row.get("original") in ids or row.get("path") in paths:
                blank[table].add(number)
                operations.add(row["operation"])
    for row in (logs["recordings"][number] for number in blank["recordings"]):
        for name in filter(lambda name: row[f"{name}_table"], PLACEMENTS):
            blank[row[f"{name}_table"]].update(range(row[f"{name}_start"], row[f"{name}_stop"]))

    settings = {}
    for number, row in enumerate(logs["settings"]):
        value = json.loads(row["value"] or "null")
        if row["name"] == "raga_model" and value:
            value["fitted_on"] = [id_ for id_ in value["fitted_on"] if id_ not in ids]
        elif (
            row["name"] == DISCOVERY_SETTING
            and "rows" in value
            and _holds_any(transaction.before, value, ids)
        ):
            blank["models"].update(range(*value["rows"]))
            blank[DISCOVERY_TABLE].update(range(*value["vector_rows"]))
            value = {"first_id": value["first_id"], "groups": value["groups"], "digest": None}
            operations.add(row["operation"])
        if row["value"] and json.dumps(value) != row["value"]:
            settings[number] = {"value": json.dumps(value)}
    transaction.rewrite("settings", settings)

    # A summary may name a file whose rows its operation did not touch, such as the source of copied labels.
    gone = [
        Path(_path_of(transaction.before, row))
        for row in (logs["files"][number] for number in blank["files"])
        if row["path"]
    ]
    mentions = {valid_unicode(f" {each}") for path in gone for each in (path, path.name)}
    mentions |= {valid_unicode(os.fsdecode(path)) for path in paths}
    summaries = {}
    for number, row in enumerate(logs["operations"]):
        is_mentioned = any(each in (row["summary"] or "") for each in mentions)
        if is_mentioned or row["operation"] in operations or row["undoes"] in operations:
            operations.add(row["operation"])
            summaries[number] = {"summary": _ERASED_SUMMARY}
    transaction.rewrite("operations", summaries)
    for table, numbers in blank.items():
        transaction.rewrite(table, dict.fromkeys(numbers, None))


def _holds_any(state: LibraryState, discovery: dict, ids: set[str]) -> bool:
    return not ids.isdisjoint(state.model_arrays(discovery["rows"])["recordings"].astype(str).tolist())
