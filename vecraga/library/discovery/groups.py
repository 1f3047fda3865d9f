"""The groups of the last `discover` run: showing them again, mapping them, and taking a member out."""

import hashlib
from collections import Counter
from dataclasses import replace
from typing import Any

from vecraga.errors import VecragaError
from vecraga.learning.layout import lay_out
from vecraga.library.core.contents import Contents
from vecraga.library.core.derived import derived
from vecraga.library.core.folder import LibraryFolder
from vecraga.library.core.label_log import label_over
from vecraga.library.core.operations import Operation
from vecraga.library.core.saving import save_setting
from vecraga.library.discovery.group_records import Discovery, Group, MapPoint, Member, Svara
from vecraga.library.discovery.stored_groups import (
    SETTING,
    Run,
    changed_rows,
    last_run,
    run_vectors,
    run_with,
)
from vecraga.library.labels.spelling import shown_values

_SAME_START_S = 0.01


def last_groups(library: LibraryFolder) -> Discovery | None:
    """What the last `discover` found, with what has happened to each group since. None before the first."""
    contents = library.contents()
    if (run := last_run(contents)) is None:
        return None
    found, kind = as_discovery(contents, run), run.setting["of"]
    changed, labels = changed_rows(contents, run, list(range(len(run.groups)))), contents.labels(kind=kind)

    def by_now(group: Group) -> Group:
        rows = run.members[group.id]
        over = (label_over(labels.get(run.places[row][0], []), kind, run.places[row][1]) for row in rows)
        names = Counter(shown_values(label) if label and not label.is_self_label else None for label in over)
        return replace(group, named=names.most_common(1)[0][0], outdated=not changed.isdisjoint(rows))

    return replace(found, clusters=[by_now(group) for group in found.clusters])


def as_discovery(contents: Contents, run: Run) -> Discovery:
    """Recordings that have left the library are not shown."""
    paths, similarities = _paths(contents), run.similarities.tolist()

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


def group_map(library: LibraryFolder) -> list[MapPoint]:
    """A place on a plane for each item of the last run. Items that sound alike lie close together."""
    contents = library.contents()
    if (run := last_run(contents)) is None or not len(run.groups):
        return []
    vectors, seed = run_vectors(contents, run), run.setting["seed"]
    source = f"{hashlib.sha256(vectors.tobytes()).hexdigest()} {seed}"
    points = derived(contents, "map", lambda: {"points": lay_out(vectors, seed=seed)}, source=source)[
        "points"
    ]
    paths = _paths(contents)
    return [
        MapPoint(paths[id_], *span, id_, group, *points[row].tolist())
        for group, rows in run.members.items()
        for row in rows
        for id_, span in [run.places[row]]
        if id_ in paths
    ]


def leave_group(library: LibraryFolder, group: int, recording: str, start_s: float) -> None:
    """Take a `Member` out of its group, so that naming the group passes it by. `undo` puts it back."""
    with Operation(library, "ungroup").change() as change:
        run = run_with(change.before, group)
        rows = [
            row
            for row in run.members[group]
            if run.places[row][0] == recording and abs(run.places[row][1].start_s - start_s) < _SAME_START_S
        ]
        if not rows:
            raise VecragaError(f"group:{group} has no such member.")
        save_setting(change, SETTING, run.setting | {"taken_out": run.setting["taken_out"] + rows})
        change.summary = (
            f"took {change.before.locations([recording])[recording].paths[0]} out of group:{group}"
        )


def _paths(contents: Contents) -> dict[str, str]:
    return {id_: location.paths[0] for id_, location in contents.locations().items()}
