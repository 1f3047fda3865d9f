"""`label`: name files, spans and discovered groups; import a sheet; rename; clear."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from vecraga.errors import UsageError, VecragaError
from vecraga.formats.audacity import holds_audacity_labels, read_audacity
from vecraga.formats.sheets import is_no_value, read_sheet
from vecraga.notation import format_time
from vecraga.operations.label_requests import (
    Checker,
    Request,
    Speller,
    check_requests,
    replacements,
    sheet_requests,
    tidy_name,
    without_repeats,
)
from vecraga.raga.names import OWN_PREFIX, name_key, names_raga
from vecraga.results import LabelReport
from vecraga.state.groups import run_with
from vecraga.state.labels import KINDS, Label, in_force
from vecraga.state.library_state import LibraryState, PathLike
from vecraga.state.targets import Targets
from vecraga.state.transaction import Transaction

_EXPORT_NOTE = (
    "Predictions are not imported. To correct or confirm one, fill in the sheet's raga, singer or tonic column; "
    "in Audacity, change the name or delete its [mark]."
)


_CONTENT_NOTE = (
    "Other recordings' timelines follow this label at once, and their vectors at the next `vecraga ingest`."
)


def label(folder: Path, targets: list[Path], asked: Request) -> LabelReport:
    if not asked.singers and {asked.raga, asked.tradition, asked.tonic, asked.content} == {None}:
        raise UsageError("Give a label: a raga, singer, tonic, content or tradition.")
    if blank := next(filter(is_no_value, [*asked.singers, *([asked.raga] if asked.raga else [])]), None):
        raise UsageError(f"{blank!r} is not a name. Leave the recording unlabelled, or use --clear.")
    with Transaction(folder, "label").commit() as transaction:
        requests, problems = _requests(transaction, targets, asked)
        checker = Checker(transaction.before, requests, transaction.before.assumed_tradition())
        labels = [label for request in requests for label in checker.labels_of(request)]
        what = ", ".join(dict.fromkeys(f"{label.kind} {label.text}" for label in labels))
        start_s, end_s = asked.start_s, asked.end_s
        if start_s or end_s:
            what += f" from {format_time(start_s or 0)} to {format_time(end_s) if end_s else 'the end'}"
        return _applied(transaction, labels, what or "nothing", problems, list(checker.speller.notes))


def clear_labels(folder: Path, targets: list[Path], kinds: Sequence[str], asked: Request) -> LabelReport:
    if unknown := set(kinds) - set(KINDS):
        raise UsageError(f"{unknown.pop()!r} is not a kind of label. Use {', '.join(KINDS)}.")
    with Transaction(folder, "label").commit() as transaction:
        requests, problems = _requests(transaction, targets, asked)
        checker = Checker(transaction.before, requests, None)
        labels = [
            Label(each.recording, kind, (), *checker.checked_span(each), each.source)
            for each in requests
            for kind in kinds
        ]
        labels = [label for label in labels if label.is_whole or label.kind != "tradition"]
        return _applied(transaction, labels, f"cleared {', '.join(kinds)}", problems, [])


def label_from(state: LibraryState, sheet: PathLike, tradition: str | None) -> LabelReport:
    if holds_audacity_labels(Path(sheet)):
        known = (path for where in state.locations().values() for path in where.paths)
        rows = read_audacity(Path(sheet), known)
    else:
        rows = read_sheet(sheet)
    with Transaction(state.folder, "label").commit() as transaction:
        requests, problems = sheet_requests(transaction.before, rows, Path(sheet).resolve().parent)
        checked = check_requests(
            transaction.before, requests, transaction.before.assumed_tradition(tradition)
        )
        if rows.is_export:
            checked.labels = without_repeats(transaction.before, checked.labels)
            checked.notes.append(_EXPORT_NOTE)
        what = f"labels from {Path(sheet).name}"
        notes = rows.notes + checked.notes + replacements(transaction.before, checked.labels)
        return _applied(transaction, checked.labels, what, problems + checked.problems, notes)


def rename(folder: Path, old: str, new: str, tradition: str | None) -> LabelReport:
    with Transaction(folder, "rename").commit() as transaction:
        state = transaction.before
        labels = [
            each
            for found in in_force(state.logged_labels(state.analysed["recording"])).values()
            for each in found
        ]
        speller, renamed = Speller(state), []
        respelt = name_key(old) == name_key(new)
        for each in labels:
            if each.kind == "singer" and name_key(old) in map(name_key, each.values):
                name = tidy_name(new) if respelt else speller.singers([new])[0]
                names = (name if name_key(value) == name_key(old) else value for value in each.values)
                renamed.append(replace(each, values=tuple(dict.fromkeys(names))))
            elif each.kind == "raga" and names_raga(old, each.values[0]):
                was = each.values[0].partition("/")[0]
                key = speller.raga(
                    new, tradition or (state.assumed_tradition() if f"{was}/" == OWN_PREFIX else was)
                )
                key = OWN_PREFIX + tidy_name(new) if respelt and key.startswith(OWN_PREFIX) else key
                renamed.append(replace(each, values=(key,)))
        if not renamed:
            raise VecragaError(f"No label has a singer or raga called {old!r}.")
        return _applied(transaction, renamed, f"renamed {old} to {new}", [], list(speller.notes))


def _requests(
    transaction: Transaction, targets: list[Path], asked: Request
) -> tuple[list[Request], list[str]]:
    found, problems = Targets(transaction.before).find_all(each for each in targets if group_id(each) is None)
    requests = [replace(asked, recording=id_, origin=str(target)) for id_, target in found.items()]
    for group in dict.fromkeys(map(group_id, targets)):
        if group is not None:
            requests += group_requests(transaction.before, group, asked)
    if not requests:
        raise VecragaError("\n".join(problems)) if problems else UsageError("Name a file, folder or group.")
    return requests, problems


def _applied(
    transaction: Transaction, labels: list[Label], what: str, problems: list[str], notes: list[str]
) -> LabelReport:
    transaction.apply_labels(labels)
    count = len({label.recording for label in labels})
    if count < len(transaction.before.present) and any(label.kind == "content" for label in labels):
        notes.append(_CONTENT_NOTE)
    transaction.summary = f"{what} on {count} recording(s)"
    return LabelReport(count, transaction.summary, problems, notes)


def group_id(target: Path) -> int | None:
    """The N of `group:N`."""
    found = re.fullmatch(r"group:([0-9]{1,18})", str(target), re.IGNORECASE)
    return int(found[1]) if found else None


def group_requests(state: LibraryState, group: int, asked: Request) -> list[Request]:
    if (asked.start_s, asked.end_s) != (None, None):
        raise UsageError("A group's items have their own spans: leave out the start and the end.")
    run = run_with(state, group)
    kind, other = ("raga", "singer") if run.setting["of"] == "raga" else ("singer", "raga")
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
