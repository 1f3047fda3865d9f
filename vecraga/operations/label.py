"""`label`: name files, spans and discovered groups; import a sheet; rename; clear."""

import re
from collections import defaultdict
from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import NamedTuple

from vecraga.audio.files import has_media_suffix
from vecraga.errors import AudioError, UsageError, VecragaError
from vecraga.formats.audacity import holds_audacity_labels, read_audacity
from vecraga.formats.cues import is_cue, read_chapters, read_cue
from vecraga.formats.sheets import Sheet, is_no_value, read_sheet
from vecraga.notation import format_time
from vecraga.operations.label_requests import (
    Checker,
    Request,
    Speller,
    check_requests,
    sheet_requests,
    tidy_fields,
    tidy_name,
)
from vecraga.operations.sheet_merge import merge_export
from vecraga.raga.names import OWN_PREFIX, is_name_of, name_key
from vecraga.results import ITEM, METADATA, LabelReport
from vecraga.state.groups import run_with
from vecraga.state.items import item_spans
from vecraga.state.labels import KINDS, Label, apply_label, in_force
from vecraga.state.library_state import LibraryState, PathLike
from vecraga.state.targets import Targets, recording_id
from vecraga.state.transaction import Transaction

_EXPORT_NOTE = (
    "Predictions are not imported. To correct or confirm one, fill in the sheet's raga, singer or tonic column; "
    "in Audacity, change the name or delete its [mark]."
)


_CONTENT_NOTE = (
    "Other recordings' timelines follow this label at once, and their vectors at the next `vecraga ingest`."
)


_LISTED_CHANGES = 10


class Mode(NamedTuple):
    overrides: bool = False
    """Replace labels of a higher rank too."""
    dry_run: bool = False

    def transaction(self, folder: Path, command: str = "label") -> AbstractContextManager[Transaction]:
        return Transaction(folder, None if self.dry_run else command, skip_if_empty=True).commit()


def label(folder: Path, targets: list[Path], asked: Request, item: int | None, mode: Mode) -> LabelReport:
    if not (asked.singers or asked.metadata) and {
        asked.raga,
        asked.tradition,
        asked.tonic,
        asked.content,
    } == {None}:
        raise UsageError("Give a label: a raga, singer, tonic, content, tradition or field.")
    asked = replace(asked, metadata=tidy_fields(asked.metadata))
    if blank := next(filter(is_no_value, [*asked.singers, *([asked.raga] if asked.raga else [])]), None):
        raise UsageError(f"{blank!r} is not a name. Leave the recording unlabelled, or use --clear.")
    with mode.transaction(folder) as transaction:
        requests, problems = _requests(transaction, targets, asked, item)
        checker = Checker(transaction.before, requests, transaction.before.assumed_tradition())
        labels = [label for request in requests for label in checker.labels_of(request)]
        said = [label for label in labels if label.kind != ITEM]
        what = ", ".join(dict.fromkeys(f"{each.name} {each.text or 'cleared'}" for each in said))
        start_s, end_s = (said[0].start_s, said[0].end_s) if asked.is_timed or item else (None, None)
        if start_s or end_s:
            what += f" from {format_time(start_s or 0)} to {format_time(end_s) if end_s else 'the end'}"
        return _applied(
            transaction,
            labels,
            what or "nothing",
            LabelReport(0, "", problems, list(checker.speller.notes)),
            mode,
        )


def clear_labels(
    folder: Path, targets: list[Path], kinds: Sequence[str], asked: Request, item: int | None, mode: Mode
) -> LabelReport:
    with mode.transaction(folder) as transaction:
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
        return _applied(
            transaction, labels, f"cleared {', '.join(kinds)}", LabelReport(0, "", problems), mode
        )


def copy_labels(folder: Path, source: Path, targets: list[Path], mode: Mode) -> LabelReport:
    with mode.transaction(folder) as transaction:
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
        return _applied(
            transaction, labels, f"copied labels from {source}", LabelReport(0, "", problems, notes), mode
        )


def label_from(
    state: LibraryState, path: PathLike, target: Path | None, tradition: str | None, mode: Mode
) -> LabelReport:
    if target and (Targets(state).is_folder(target) or Path(path).is_dir()):
        raise UsageError("A song list is one file, for one recording.")
    audio = Path(*state.paths(Targets(state).find(target)).values()) if target else None
    sheet = read_labels(state, Path(path), audio)
    with mode.transaction(state.folder) as transaction:
        state = transaction.before
        requests, problems = sheet_requests(state, sheet, Path(path).resolve().parent)
        report = LabelReport(0, "", problems, sheet.notes)
        labels = labels_to_apply(state, requests, state.assumed_tradition(tradition), report, mode)
        report.notes += [_EXPORT_NOTE] if sheet.is_export else []
        return _applied(
            transaction, _effective(state, labels, mode), f"labels from {Path(path).name}", report, mode
        )


def read_labels(state: LibraryState, path: Path, audio: Path | None = None) -> Sheet:
    """A sheet, a cue sheet, Audacity labels, or a media file's chapters. `audio` is the file that they are for."""
    if is_cue(path):
        return read_cue(path, audio)
    if has_media_suffix(path):
        try:
            sheet = read_chapters(path.absolute())
        except (AudioError, OSError) as error:
            raise VecragaError(f"Cannot read chapters from {path}: {error}") from error
        if not sheet.rows:
            raise VecragaError(f"{path} has no chapters.")
        sheet = replace(sheet, source="cue")  # asked for by name, so they rank as a person's
    elif holds_audacity_labels(path):
        sheet = read_audacity(path, (each for where in state.locations().values() for each in where.paths))
    else:
        return read_sheet(path, str(audio) if audio else None)
    return replace(sheet, rows=[replace(row, path=str(audio)) for row in sheet.rows]) if audio else sheet


def _effective(state: LibraryState, labels: list[Label], mode: Mode) -> list[Label]:
    """Without those of the recordings whose labels would end up as they are."""

    def said(held: list[Label]) -> set[tuple]:
        return {(each.kind, each.values, each.span, each.rank) for each in held}

    before = state.labels({label.recording for label in labels})
    given = (replace(label, overrides=label.overrides or mode.overrides) for label in labels)
    after = in_force([*(label for held in before.values() for label in held), *given])
    changed = {id_ for id_ in {*before, *after} if said(before.get(id_, [])) != said(after.get(id_, []))}
    return [label for label in labels if label.recording in changed]


def labels_to_apply(
    state: LibraryState, requests: list[Request], tradition: str | None, report: LabelReport, mode: Mode
) -> list[Label]:
    """The labels of the sound requests. Of an export's, only those that were edited."""
    from vecraga.operations.song_lists import timed_requests  # loads the models, which `label` seldom needs

    checker = Checker(state, requests, tradition)
    asked = check_requests(
        timed_requests(state, requests, checker, report, in_order=mode.overrides), checker, report
    )
    edited, conflicts = merge_export(
        state, [pair for pair in asked if pair[0].is_from_export], overrides=mode.overrides
    )
    report.problems += conflicts
    return [label for request, label in asked if not request.is_from_export] + edited


def rename(folder: Path, old: str, new: str, tradition: str | None, mode: Mode) -> LabelReport:
    with mode.transaction(folder, "rename") as transaction:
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
            elif each.kind == "raga" and is_name_of(old, each.values[0]):
                was = each.values[0].partition("/")[0]
                key = speller.raga(
                    new, tradition or (state.assumed_tradition() if f"{was}/" == OWN_PREFIX else was)
                )
                key = OWN_PREFIX + tidy_name(new) if respelt and key.startswith(OWN_PREFIX) else key
                renamed.append(replace(each, values=(key,)))
        if not renamed:
            raise VecragaError(f"No label has a singer or raga called {old!r}.")
        return _applied(
            transaction, renamed, f"renamed {old} to {new}", LabelReport(0, "", [], list(speller.notes)), mode
        )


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


def _applied(
    transaction: Transaction, labels: list[Label], what: str, report: LabelReport, mode: Mode
) -> LabelReport:
    give_labels(transaction, labels, report, mode)
    counts = {"replaced": report.replaced, "of higher rank left": report.left}
    outcome = "".join(f"; {count} label(s) {fate}" for fate, count in counts.items() if count)
    report.summary = transaction.summary = f"{what} on {report.recordings} recording(s){outcome}"
    if report.recordings < len(transaction.before.present) and any(
        label.kind == "content" for label in labels
    ):
        report.notes.append(_CONTENT_NOTE)
    return report


def give_labels(transaction: Transaction, labels: list[Label], report: LabelReport, mode: Mode) -> None:
    """Apply the labels, and report each earlier one that they replace or have to leave."""
    following = {label for label in labels if label.overrides}  # they keep up with a cut that has moved
    labels = [label if label.overrides else replace(label, overrides=mode.overrides) for label in labels]
    state = transaction.before
    ids = {label.recording for label in labels}
    held: dict[tuple[str, str], list[Label]] = defaultdict(list)
    for old in (old for own in state.labels(ids).values() for old in own):
        held[old.recording, old.kind].append(old)
    replaced: dict[Label, Label] = {}
    left: dict[Label, Label] = {}
    after = held.copy()
    for new in labels:
        after[new.recording, new.kind] = apply_label(after[new.recording, new.kind], new)
        for old in held[new.recording, new.kind]:
            is_trimmed = new in following and old.without(new.span)
            if (
                old.values != new.values
                and old.span.overlap_s(new.span)
                and old.kind != ITEM
                and not is_trimmed
            ):
                (replaced if new.replaces(old) else left)[old] = new
    # A later row may have put back what an earlier one covered.
    replaced = {old: new for old, new in replaced.items() if old not in after[old.recording, old.kind]}
    report.recordings, report.replaced, report.left = len(ids), len(replaced), len(left)
    for fates, wording in (
        (replaced, "is replaced by {}"),
        (left, "is left, and {} is not applied there (--replace would)"),
    ):
        listed = [(old, new) for old, new in fates.items() if not old.is_self_label]
        paths = state.last_paths({old.recording for old, _ in listed[:_LISTED_CHANGES]})
        for old, new in listed[:_LISTED_CHANGES]:
            fate = wording.format(new.text if new.values else "nothing")
            report.notes.append(f"{paths[old.recording]}: {old.name} {old.text} {fate}.")
        if len(listed) > _LISTED_CHANGES:
            report.notes.append(f"And {len(listed) - _LISTED_CHANGES} more like these.")
    if not mode.dry_run:
        transaction.apply_labels(labels)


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
