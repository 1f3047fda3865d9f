"""The JSON API's changes. A request may say what was `seen`, and is refused if that has changed since.

The check and the change are made under the library's lock, so that nothing can come between them.
"""

import hashlib
from collections.abc import Callable, Collection
from functools import partial
from typing import Any

from flask import Blueprint, Response, jsonify

from vecraga.errors import VecragaError
from vecraga.label_rules import ITEM
from vecraga.results import Entry, Group, LabelReport, ShownLabel
from vecraga.web.arguments import SPAN, json_options, library, recording_target

_LABELS: dict[str, type] = dict.fromkeys(["raga", "singer", "tonic", "content", "tradition"], str)

changes = Blueprint("changes", __name__)


@changes.post("/recordings/<recording>/label")
def label(recording: str) -> Response:
    target, options = recording_target(recording), json_options(**_LABELS, **SPAN, seen=list, stamp=str)
    with library().locked():
        check_recording_stamp(target, options.pop("stamp", None))
        _check_labels(recording, options.keys() & _LABELS.keys(), options, options.pop("seen", None))
        return _outcome([recording], lambda: library().label(target, **options))


@changes.post("/recordings/<recording>/clear")
def clear(recording: str) -> Response:
    target, options = recording_target(recording), json_options("kind", kind=str, **SPAN, seen=list)
    kinds = [options.pop("kind")]
    with library().locked():
        _check_labels(recording, kinds, options, options.pop("seen", None))
        return _outcome([recording], lambda: library().clear_labels(target, kinds=kinds, **options))


@changes.post("/recordings/<recording>/items/<int:number>")
def set_fields(recording: str, number: int) -> Response:
    target, options = recording_target(recording), json_options("fields", fields=dict, stamp=str)
    with library().locked():
        check_recording_stamp(target, options.pop("stamp", None))
        return _outcome([recording], lambda: library().label(target, item=number, **options))


@changes.post("/recordings/<recording>/cut")
def cut(recording: str) -> Response:
    target, options = recording_target(recording), json_options(at_s=float, join_s=float, stamp=str)
    with library().locked():
        check_recording_stamp(target, options.pop("stamp", None))
        return _outcome([recording], lambda: library().cut(target, **options))


@changes.post("/recordings/<recording>/clear-cuts")
def clear_cuts(recording: str) -> Response:
    target, options = recording_target(recording), json_options(stamp=str)
    with library().locked():
        check_recording_stamp(target, options.get("stamp"))
        return _outcome([recording], lambda: library().clear_labels(target, kinds=[ITEM]))


@changes.post("/rename")
def rename() -> Response:
    options = json_options("old", "new", old=str, new=str, kind=str, seen=int)
    with library().locked():
        if options.pop("seen", None) not in (None, library().revision()):
            raise VecragaError("Nothing was saved: the library has been changed elsewhere. Look at it again.")
        return _outcome([], lambda: library().rename(**options))


@changes.post("/groups/<int:group>/label")
def name(group: int) -> Response:
    options = json_options(raga=str, tradition=str, singer=str, fields=dict, seen=str)
    with library().locked():
        members = _checked_members(group, options.pop("seen", None))
        return _outcome(members, lambda: library().label(f"group:{group}", **options))


@changes.post("/groups/<int:group>/leave")
def leave(group: int) -> Response:
    options = json_options("recording", "start_s", recording=str, start_s=float, seen=str)
    with library().locked():
        _checked_members(group, options.pop("seen", None))
        leave = partial(
            library().leave_group, group, recording_target(options["recording"]), options["start_s"]
        )
        return _outcome([options["recording"]], leave)


@changes.post("/groups")
def discover() -> Response:
    # Too slow to hold the lock for, so another run may end meanwhile.
    known = len(library().history())
    found = library().discover(**json_options(of=str, k=int, only_new=bool))
    runs = [each.operation for each in library().history()[known:] if each.command == "discover"]
    return jsonify(vars(found) | {"operation": runs[0] if len(runs) == 1 else None})


@changes.post("/undo")
def undo() -> Response:
    return jsonify(library().undo(**json_options("operation", operation=int)))


def group_stamp(group: Group) -> str:
    """Stands for a group's members and name, which may be too many to send back."""
    members = [(each.recording, each.start_s, each.end_s) for each in group.recordings]
    return _digest(sorted(members), group.named)


def recording_stamp(entry: Entry) -> str:
    """Stands for a recording's cuts, and for the fields and people's labels that move with them."""
    labels = [each for each in entry.labels if each.source != "round"]
    return _digest([item.span for item in entry.items], labels, entry.metadata_spans)


def _digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


def check_recording_stamp(target: str, seen: str | None) -> None:
    if seen is not None and recording_stamp(library().recording(target).entry) != seen:
        raise VecragaError("Nothing was saved: this recording has been changed elsewhere. Look at it again.")


def _checked_members(id_: int, seen: str | None) -> set[str]:
    found = library().groups()
    group = next((each for each in found.clusters if each.id == id_), None) if found else None
    if seen is not None and (group is None or group_stamp(group) != seen):
        raise VecragaError(f"Nothing was saved: Group {id_} has been changed elsewhere. Look at it again.")
    return {each.recording for each in group.recordings} if group else set()


def _check_labels(recording: str, kinds: Collection[str], span: dict[str, Any], seen: list | None) -> None:
    """`seen` lists people's labels of these kinds that touch the span. A self-label is no loss."""
    start_s, end_s = span.get("start_s", 0), span.get("end_s", float("inf"))
    now = [
        [each.kind, each.key or each.value, each.start_s, each.end_s]
        for each in library().labels([recording]).get(recording, [])
        if each.kind in kinds and each.source != "round" and each.start_s < end_s and each.end_s > start_s
    ]
    if seen is not None and (len(now) != len(seen) or any(each not in seen for each in now)):
        raise VecragaError(
            "Nothing was saved: the labels here have been changed elsewhere. Look at them again."
        )


def _outcome(recordings: Collection[str], change: Callable[[], LabelReport | None]) -> Response:
    """The change's report, its `operation`, and the labels that it has `given` and `taken`, by recording.

    One that changed nothing has no operation: the last in the history is then someone else's.
    """
    revision, before, report = library().revision(), library().labels(recordings), change()
    after = library().labels(recordings)
    made = library().undoable() if library().revision() != revision else None
    outcome = {
        "operation": made.operation if made else None,
        "given": _only_in(after, before),
        "taken": _only_in(before, after),
    }
    return jsonify((vars(report) if report else {}) | outcome)


def _only_in(
    labels: dict[str, list[ShownLabel]], others: dict[str, list[ShownLabel]]
) -> dict[str, list[ShownLabel]]:
    found = {id_: [each for each in own if each not in others[id_]] for id_, own in labels.items()}
    return {id_: own for id_, own in found.items() if own}
