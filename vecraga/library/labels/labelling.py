"""`label`: name files, spans and discovered groups; import a sheet; rename; clear."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from vecraga.audio.times import format_time
from vecraga.errors import UsageError, VecragaError
from vecraga.library.core.folder import LibraryFolder, PathLike, as_paths
from vecraga.library.core.label_log import Label, in_force
from vecraga.library.core.operations import Change, Operation
from vecraga.library.core.relabelling import apply_labels
from vecraga.library.core.targets import Targets
from vecraga.library.core.traditions import chosen_tradition
from vecraga.library.labels.audacity import holds_audacity_labels, read_audacity
from vecraga.library.labels.group_requests import group_id, group_requests
from vecraga.library.labels.label_requests import (
    Checker,
    Request,
    check_requests,
    replacements,
    sheet_requests,
    without_repeats,
)
from vecraga.library.labels.sheets import is_no_value, read_sheet
from vecraga.library.labels.singer_names import singer_key
from vecraga.library.labels.spelling import Speller, names_raga, shown_values, tidy_name
from vecraga.raga.names import OWN_PREFIX

KINDS = ("raga", "singer", "tonic", "content", "tradition")
_EXPORT_NOTE = (
    "Predictions are not imported. To correct or confirm one, fill in the sheet's raga, singer or tonic column; "
    "in Audacity, change the name or delete its [mark]."
)


@dataclass
class LabelReport:
    recordings: int
    summary: str
    problems: list[str] = field(default_factory=list)
    """What could not be done. The rest was."""
    notes: list[str] = field(default_factory=list)


def label(
    library: LibraryFolder,
    targets: PathLike | Iterable[PathLike],
    *,
    raga: str | None = None,
    tradition: str | None = None,
    singer: str | Sequence[str] = (),
    tonic: str | float | None = None,
    content: str | None = None,
    start_s: float | None = None,
    end_s: float | None = None,
) -> LabelReport:
    """Label files, folders or a discovered group (`group:3`), wholly or from `start_s` to `end_s`."""
    singers = [singer] if isinstance(singer, str) else list(singer)
    asked = Request("", "label", "", raga, tradition, singers, tonic, content, start_s, end_s)
    if not singers and {raga, tradition, tonic, content} == {None}:
        raise UsageError("Give a label: a raga, singer, tonic, content or tradition.")
    if blank := next(filter(is_no_value, [*singers, *([raga] if raga else [])]), None):
        raise UsageError(f"{blank!r} is not a name. Leave the recording unlabelled, or use --clear.")
    with Operation(library, "label").change() as change:
        requests, problems = _requests(change, as_paths(targets), asked)
        checker = Checker(change.before, requests, chosen_tradition(None, change.before))
        labels = [label for request in requests for label in checker.labels_of(request)]
        what = ", ".join(dict.fromkeys(f"{label.kind} {shown_values(label)}" for label in labels))
        if start_s or end_s:
            what += f" from {format_time(start_s or 0)} to {format_time(end_s) if end_s else 'the end'}"
        return _applied(change, labels, what or "nothing", problems, list(checker.speller.notes))


def clear_labels(
    library: LibraryFolder,
    targets: PathLike | Iterable[PathLike],
    *,
    kinds: Sequence[str] = KINDS,
    start_s: float | None = None,
    end_s: float | None = None,
) -> LabelReport:
    """Take away the labels of these kinds, whoever gave them; on a group, not direct ones. `undo` restores them."""
    if unknown := set(kinds) - set(KINDS):
        raise UsageError(f"{unknown.pop()!r} is not a kind of label. Use {', '.join(KINDS)}.")
    with Operation(library, "label").change() as change:
        asked = Request("", "label", "", start_s=start_s, end_s=end_s)
        requests, problems = _requests(change, as_paths(targets), asked)
        checker = Checker(change.before, requests, None)
        labels = [
            Label(each.recording, kind, (), *checker.checked_span(each), each.source)
            for each in requests
            for kind in kinds
        ]
        labels = [label for label in labels if label.is_whole or label.kind != "tradition"]
        return _applied(change, labels, f"cleared {', '.join(kinds)}", problems, [])


def label_from(library: LibraryFolder, sheet: PathLike, *, tradition: str | None = None) -> LabelReport:
    """Import a label sheet, or Audacity labels or a folder of them. A bad row is reported, the rest applied."""
    if holds_audacity_labels(Path(sheet)):
        known = (path for where in library.contents().locations().values() for path in where.paths)
        rows = read_audacity(Path(sheet), known)
    else:
        rows = read_sheet(sheet)
    with Operation(library, "label").change() as change:
        requests, problems = sheet_requests(change.before, rows, Path(sheet).resolve().parent)
        checked = check_requests(change.before, requests, chosen_tradition(tradition, change.before))
        if rows.is_export:
            checked.labels = without_repeats(change.before, checked.labels)
            checked.notes.append(_EXPORT_NOTE)
        what = f"labels from {Path(sheet).name}"
        notes = rows.notes + checked.notes + replacements(change.before, checked.labels)
        return _applied(change, checked.labels, what, problems + checked.problems, notes)


def rename(library: LibraryFolder, old: str, new: str, *, tradition: str | None = None) -> LabelReport:
    """Give a singer or raga another name in every label, also on removed recordings. Two names may merge."""
    with Operation(library, "rename").change() as change:
        contents = change.before
        labels = [
            each
            for found in in_force(contents.logged_labels(contents.analysed["recording"])).values()
            for each in found
        ]
        speller, renamed = Speller(contents), []
        respelt = singer_key(old) == singer_key(new)
        for each in labels:
            if each.kind == "singer" and singer_key(old) in map(singer_key, each.values):
                name = tidy_name(new) if respelt else speller.singers([new])[0]
                names = (name if singer_key(value) == singer_key(old) else value for value in each.values)
                renamed.append(replace(each, values=tuple(dict.fromkeys(names))))
            elif each.kind == "raga" and names_raga(old, each.values[0]):
                was = each.values[0].partition("/")[0]
                key = speller.raga(
                    new, tradition or (chosen_tradition(None, contents) if f"{was}/" == OWN_PREFIX else was)
                )
                key = OWN_PREFIX + tidy_name(new) if respelt and key.startswith(OWN_PREFIX) else key
                renamed.append(replace(each, values=(key,)))
        if not renamed:
            raise VecragaError(f"No label has a singer or raga called {old!r}.")
        return _applied(change, renamed, f"renamed {old} to {new}", [], list(speller.notes))


def _requests(change: Change, targets: list[Path], asked: Request) -> tuple[list[Request], list[str]]:
    found, problems = Targets(change.before).find_all(each for each in targets if group_id(each) is None)
    requests = [replace(asked, recording=id_, origin=str(target)) for id_, target in found.items()]
    for group in dict.fromkeys(map(group_id, targets)):
        if group is not None:
            requests += group_requests(change.before, group, asked)
    if not requests:
        raise VecragaError("\n".join(problems)) if problems else UsageError("Name a file, folder or group.")
    return requests, problems


def _applied(
    change: Change, labels: list[Label], what: str, problems: list[str], notes: list[str]
) -> LabelReport:
    apply_labels(change, labels)
    count = len({label.recording for label in labels})
    change.summary = f"{what} on {count} recording(s)"
    return LabelReport(count, change.summary, problems, notes)
