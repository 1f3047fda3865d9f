"""The last `discover` run, as the library keeps it."""

import hashlib
import json
from collections import defaultdict
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa

from vecraga.audio.spans import Span
from vecraga.errors import VecragaError
from vecraga.state.items import ItemTable, item_table
from vecraga.state.library_state import LibraryState
from vecraga.state.records import Item, Windows
from vecraga.state.transaction import Transaction
from vecraga.store.tables import vectors_in, where_in

SETTING = "discovery"
TABLE = "discovery-items"
"""The space that the groups were found in, one row an item, with an index of its own."""
_RESTS_ON = {"raga": "tonic_hz", "singer": "vocal_s", "composition": "tonic_hz"}


@dataclass(frozen=True, eq=False)
class Run:
    """One row per item: group by group, the most typical first, and the ungrouped last."""

    setting: dict[str, Any]
    recordings: np.ndarray
    """Ids, as bytes."""
    states: np.ndarray
    """[n, 3]: see `item_state`."""
    groups: np.ndarray
    """Counted from 0; -1 for none."""
    similarities: np.ndarray
    descriptions: list[dict[str, Any]]

    @property
    def ids(self) -> range:
        return range(self.setting["first_id"], self.setting["first_id"] + len(self.descriptions))

    @cached_property
    def places(self) -> list[tuple[str, Span]]:
        spans = (Span(*span) for span in self.states[:, :2].tolist())
        return list(zip(self.recordings.astype(str).tolist(), spans, strict=True))

    @cached_property
    def members(self) -> dict[int | None, list[int]]:
        """Rows by group id. Those under None are in no group."""
        taken_out, found = set(self.setting["taken_out"]), defaultdict(list)
        for row, group in enumerate(self.groups.tolist()):
            found[None if group < 0 or row in taken_out else self.ids[group]].append(row)
        return found


def item_state(item: Item, kind: str) -> tuple[float, float, float]:
    """An item's span, and the tonic or sung seconds behind its vector. If these change, its group is outdated."""
    return (*item.span, getattr(item, _RESTS_ON[kind]) or 0.0)


def item_states(state: LibraryState, items: ItemTable, kind: str) -> np.ndarray:
    """`item_state` for each: [n, 3]."""
    (rests_on,) = state.snapshot.take("items", items.rows, [_RESTS_ON[kind]]).columns
    return np.column_stack([items.spans, rests_on.fill_null(0.0).to_numpy()])


def save_run(transaction: Transaction, run: Run, vectors: np.ndarray) -> Run:
    """Returns the run with its ids. Groups that an earlier run found too keep their ids, and their members."""
    arrays = {name: getattr(run, name) for name in ("recordings", "states", "groups", "similarities")}
    rows = np.lexsort((run.states[:, 0], run.recordings))
    members = b"".join(arrays[name][rows].tobytes() for name in ("recordings", "states", "groups"))
    digest = hashlib.sha256(run.setting["of"].encode() + members).hexdigest()[:24]
    earlier = _settings_in(transaction.before.snapshot.read("settings"))
    unused_id = max((each["first_id"] + each["groups"] for each in earlier), default=1)
    arrays["descriptions"] = np.frombuffer(json.dumps(run.descriptions).encode(), np.uint8)
    stored = transaction.save_model_arrays(SETTING, arrays)
    indexed = transaction.save_windows(TABLE, Windows(run.states[:, :2], vectors))
    setting = run.setting | {
        "digest": digest,
        "first_id": next((each["first_id"] for each in earlier if each["digest"] == digest), unused_id),
        "groups": len(run.descriptions),
        "rows": stored,
        "vector_rows": [indexed.start, indexed.stop],
        "taken_out": _taken_out_before(transaction.before, run, digest),
    }
    transaction.save_setting(SETTING, setting)
    return replace(run, setting=setting)


def _settings_in(log: pa.Table) -> list[dict[str, Any]]:
    return [json.loads(value) for value in where_in(log, "name", [SETTING])["value"].to_pylist()]


def _taken_out_before(state: LibraryState, run: Run, digest: str) -> list[int]:
    """The rows of `run` that were taken out when the same groups were last found."""
    same = [each for each in _settings_in(state.snapshot.log("settings")) if each["digest"] == digest]
    if not same or (earlier := _stored_run(state, same[-1])) is None:
        return []
    places = {earlier.places[row] for row in earlier.setting["taken_out"]}
    return [row for row, place in enumerate(run.places) if place in places]


def last_run(state: LibraryState) -> Run | None:
    return _stored_run(state, state.settings.get(SETTING, {}))


def _stored_run(state: LibraryState, setting: dict[str, Any]) -> Run | None:
    if "rows" not in setting:  # a purge leaves only the ids used
        return None
    arrays = state.model_arrays(setting["rows"])
    return Run(setting, descriptions=json.loads(arrays.pop("descriptions").tobytes()), **arrays)


def run_vectors(state: LibraryState, run: Run) -> np.ndarray:
    return vectors_in(state.snapshot.take(TABLE, range(*run.setting["vector_rows"]))["vector"])


def changed_rows(state: LibraryState, run: Run, rows: list[int]) -> set[int]:
    """Those of `rows` whose item has since been removed, or corrected."""
    items = item_table(state, {run.places[row][0] for row in rows}, with_gaps=True)
    now = set(zip(items.ids(), *item_states(state, items, run.setting["of"]).T.tolist(), strict=True))
    states = run.states.tolist()
    return {row for row in rows if (run.places[row][0], *states[row]) not in now}


def run_with(state: LibraryState, group: int) -> Run:
    """The last run, if `group` is one of its groups and is not outdated."""
    run = last_run(state)
    if run is None:
        raise VecragaError(f"There is no group:{group}. `vecraga discover` finds groups.")
    if group not in run.ids:
        ids = f"groups {run.ids[0]} to {run.ids[-1]}" if run.ids else "no groups"
        raise VecragaError(
            f"group:{group} is not from the last `vecraga discover`, which found {ids}. "
            "A newer run outdates the ids of earlier ones."
        )
    if changed_rows(state, run, run.members[group]):
        raise VecragaError(
            f"group:{group} is outdated: a member has since been removed, or its tonic or content corrected. "
            "Run `vecraga discover` again."
        )
    return run
