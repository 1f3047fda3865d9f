"""The groups of the last `discover` run: showing them again, mapping them, and taking a member out."""

import hashlib
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Any

from vecraga.errors import VecragaError
from vecraga.label_rules import METADATA
from vecraga.learning.clustering import lay_out
from vecraga.results import Discovery, Group, MapPoint, Member, Svara
from vecraga.state.groups import SETTING, Run, changed_rows, last_run, run_vectors, run_with
from vecraga.state.labels import human_label_over
from vecraga.state.library_state import LibraryState
from vecraga.state.transaction import Transaction

_SAME_START_S = 0.01


def last_groups(state: LibraryState) -> Discovery | None:
    if (run := last_run(state)) is None:
        return None
    found, kind = as_discovery(state, run), _kind_of_name(run)
    changed, labels = changed_rows(state, run, list(range(len(run.groups)))), state.labels(kind=kind)

    def by_now(group: Group) -> Group:
        rows = run.members[group.id]
        over = (
            human_label_over(labels.get(run.places[row][0], []), kind, run.places[row][1]) for row in rows
        )
        names = Counter(label.text if label else None for label in over)
        return replace(group, named=names.most_common(1)[0][0], outdated=not changed.isdisjoint(rows))

    return replace(found, clusters=[by_now(group) for group in found.clusters])


def _kind_of_name(run: Run) -> str:
    """The kind of label that names one of its groups."""
    return f"{METADATA}title" if run.setting["of"] == "composition" else run.setting["of"]


def as_discovery(state: LibraryState, run: Run) -> Discovery:
    """Recordings that have left the library are not shown."""
    paths, similarities = state.paths(), run.similarities.tolist()

    def members(group: int | None) -> list[Member]:
        places = ((*run.places[row], similarities[row]) for row in run.members[group])
        return [
            Member(paths[id_], *span, id_, similarity) for id_, span, similarity in places if id_ in paths
        ]

    groups = []
    for id_, description in zip(run.ids, run.descriptions, strict=True):
        if items := members(id_):
            typical = [
                Member(item.path, **passage)
                for passage in description["typical"]
                for item in items[: len(description["typical"])]
                if item.recording == passage["recording"]
                and item.start_s <= (passage["start_s"] + passage["end_s"]) / 2 <= item.end_s
            ]
            shown: dict[str, Any] = {
                "svaras": [Svara(*svara) for svara in description["svaras"]],
                "typical": typical,
            }
            duration_s = sum(item.end_s - item.start_s for item in items)
            groups.append(
                Group(id_, **description | shown, size=len(items), duration_s=duration_s, recordings=items)
            )
    return Discovery(run.setting["of"], run.setting["method"], groups, members(None), run.setting["left_out"])


def group_map(state: LibraryState) -> list[MapPoint]:
    if (run := last_run(state)) is None or not len(run.groups):
        return []
    vectors, seed = run_vectors(state, run), run.setting["seed"]
    source = f"{hashlib.sha256(vectors.tobytes()).hexdigest()} {seed}"
    points = state.cached("map", lambda: {"points": lay_out(vectors, seed=seed)}, source=source)["points"]
    paths = state.paths()
    return [
        MapPoint(paths[id_], *span, id_, group, *points[row].tolist())
        for group, rows in run.members.items()
        for row in rows
        for id_, span in [run.places[row]]
        if id_ in paths
    ]


def leave_group(folder: Path, group: int, recording: str, start_s: float) -> None:
    with Transaction(folder, "ungroup").commit() as transaction:
        run = run_with(transaction.before, group)
        rows = [
            row
            for row in run.members[group]
            if run.places[row][0] == recording and abs(run.places[row][1].start_s - start_s) < _SAME_START_S
        ]
        if not rows:
            raise VecragaError(f"group:{group} has no such member.")
        transaction.save_setting(SETTING, run.setting | {"taken_out": run.setting["taken_out"] + rows})
        # Naming the group may have labelled it already.
        span, kind = run.places[rows[0]][1], _kind_of_name(run)
        named = transaction.before.labels([recording], kind).get(recording, [])
        transaction.apply_labels(
            [
                replace(each, values=())
                for each in named
                if each.source == "group" and each.span.overlap_s(span)
            ]
        )
        transaction.summary = f"took {transaction.before.paths([recording])[recording]} out of group:{group}"
