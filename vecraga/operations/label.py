"""`label`: name files, spans and discovered groups; clear their labels, or copy another recording's."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import product
from pathlib import Path

from vecraga.errors import UsageError, VecragaError
from vecraga.label_rules import ITEM, METADATA
from vecraga.notation import format_time
from vecraga.operations.label_changes import (
    ChangeOptions,
    apply_and_report,
)
from vecraga.operations.label_requests import Checker, Request
from vecraga.operations.spelling import tidy_fields
from vecraga.results import LabelReport
from vecraga.state.groups import run_with
from vecraga.state.items import item_spans
from vecraga.state.labels import KINDS
from vecraga.state.library_state import LibraryState
from vecraga.state.targets import Targets, recording_id
from vecraga.state.transaction import Transaction


def label(
    folder: Path, targets: list[Path], asked: Request, item: int | None, options: ChangeOptions
) -> LabelReport:
    if not (asked.singers or asked.metadata) and {
        asked.raga,
        asked.tradition,
        asked.tonic,
        asked.content,
    } == {None}:
        raise UsageError("Give a label: a raga, singer, tonic, content, tradition or field.")
    asked = replace(asked, metadata=tidy_fields(asked.metadata))
    with options.transaction(folder) as transaction:
        requests, problems = _requests(transaction, targets, asked, item)
        checker = Checker(transaction.before, requests, transaction.before.assumed_tradition())
        labels = [label for request in requests for label in checker.labels_of(request)]
        said = [label for label in labels if label.kind != ITEM]
        what = ", ".join(dict.fromkeys(f"{each.name} {each.text or 'cleared'}" for each in said))
        start_s, end_s = (said[0].start_s, said[0].end_s) if asked.is_timed or item else (None, None)
        if start_s or end_s:
            what += f" from {format_time(start_s or 0)} to {format_time(end_s) if end_s else 'the end'}"
        return apply_and_report(
            transaction,
            labels,
            what or "nothing",
            LabelReport(0, "", problems, list(checker.speller.notes)),
            options,
        )


def clear_labels(
    folder: Path,
    targets: list[Path],
    kinds: Sequence[str],
    asked: Request,
    item: int | None,
    options: ChangeOptions,
) -> LabelReport:
    with options.transaction(folder) as transaction:
        requests, problems = _requests(transaction, targets, asked, item)
        checker = Checker(transaction.before, requests, None)
        fields = {kind.removeprefix(METADATA).casefold(): kind for kind in checker.speller.fields}
        stored = fields | {kind: kind for kind in (*KINDS, ITEM)}
        if unknown := [kind for kind in kinds if kind.casefold() not in stored]:
            raise UsageError(f"{unknown[0]!r} is not a kind of label, or a field. Use {', '.join(stored)}.")
        labels = [
            checker.label(each, stored[kind.casefold()], (), is_of_item=True)
            for each in requests
            for kind in kinds
        ]
        labels = [label for label in labels if label.is_whole or label.kind != "tradition"]
        return apply_and_report(
            transaction, labels, f"cleared {', '.join(kinds)}", LabelReport(0, "", problems), options
        )


def copy_labels(folder: Path, source: Path, targets: list[Path], options: ChangeOptions) -> LabelReport:
    if any(group_id(each) is not None for each in targets):
        raise UsageError("Labels are copied with their own times, so name files and not a group.")
    with options.transaction(folder) as transaction:
        state = transaction.before
        # By id, it may be a recording that no path leads to any more.
        ids = [id_] if (id_ := recording_id(source)) else Targets(state).find(source)
        given = [each for each in state.labels(ids[:1]).get(ids[0], []) if not each.is_self_label]
        if len(ids) > 1 or not given:
            raise VecragaError(f"{source} is not one recording with labels.")
        requests, problems = _requests(transaction, targets, Request())
        labels, recordings = [], state.recordings({request.recording for request in requests})
        for request, each in product(requests, given):
            if each.span.start_s < recordings[request.recording].duration_s:
                labels.append(replace(each, recording=request.recording, overrides=False))
            else:
                problems.append(
                    f"{request.origin}: {each.name} {each.text} starts past its end, and is not copied."
                )
        notes = (
            []
            if all(each.is_whole for each in given)
            else ["Times are copied as they were: check them if the audio was cut."]
        )
        # A purge finds the path as the library has it, and might miss the one that was typed.
        what = f"copied labels from {state.last_paths(ids)[ids[0]]}"
        return apply_and_report(transaction, labels, what, LabelReport(0, "", problems, notes), options)


def _requests(
    transaction: Transaction, targets: list[Path], asked: Request, item: int | None = None
) -> tuple[list[Request], list[str]]:
    finder = Targets(transaction.before)
    # Folders first, so that a file that is named as well counts as named.
    paths = sorted(
        (each for each in targets if group_id(each) is None), key=lambda each: not finder.is_folder(each)
    )
    found, problems = finder.find_all(paths)
    sources = {path: "folder" if finder.is_folder(path) else "label" for path in paths}
    requests = [
        replace(asked, recording=id_, source=sources[path], origin=str(path)) for id_, path in found.items()
    ]
    for group in dict.fromkeys(map(group_id, targets)):
        if group is not None:
            requests += group_requests(transaction.before, group, asked)
    if not requests:
        raise VecragaError("\n".join(problems)) if problems else UsageError("Name a file, folder or group.")
    return requests if item is None else [_on_item(transaction.before, requests, item)], problems


def _on_item(state: LibraryState, requests: list[Request], number: int) -> Request:
    request = requests[0]
    if requests[1:] or request.source != "label" or request.is_timed:
        raise UsageError("An item's number takes one file, and no start or end.")
    spans = list(item_spans(state, [request.recording])[request.recording].values())
    if not 1 <= number <= len(spans):
        raise UsageError(f"{request.origin} has items 1 to {len(spans)}. `vecraga list` shows their numbers.")
    return replace(request, **spans[number - 1]._asdict())


def group_id(target: Path) -> int | None:
    """The N of `group:N`."""
    found = re.fullmatch(r"group:([0-9]{1,18})", str(target), re.IGNORECASE)
    return int(found[1]) if found else None


def group_requests(state: LibraryState, group: int, asked: Request) -> list[Request]:
    if (asked.start_s, asked.end_s) != (None, None):
        raise UsageError("A group's items have their own spans: leave out the start and the end.")
    run = run_with(state, group)
    kind = run.setting["of"]
    other = "raga" if kind == "singer" else "singer"
    if asked.singers if other == "singer" else asked.raga is not None:
        raise UsageError(
            f"The items of group:{group} share a {kind}, so it cannot be named as a {other}. "
            f"`vecraga discover --of {other}` groups by {other}."
        )
    if not run.members[group]:
        raise VecragaError(f"Every member of group:{group} has been taken out of it.")
    return [
        replace(asked, recording=id_, source="group", origin=f"group:{group}", **span._asdict())
        for id_, span in (run.places[row] for row in run.members[group])
    ]
