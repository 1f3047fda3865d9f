"""`label --from`: import a sheet, a song list, a cue sheet, chapters or Audacity labels."""

from dataclasses import replace
from pathlib import Path

from vecraga.audio.files import has_media_suffix
from vecraga.errors import AudioError, UsageError, VecragaError
from vecraga.formats.audacity import holds_audacity_labels, read_audacity
from vecraga.formats.cues import is_cue, read_chapters, read_cue, read_cues
from vecraga.formats.sheets import Sheet, read_sheet
from vecraga.operations.label_changes import ChangeOptions, apply_and_report
from vecraga.operations.label_requests import Checker, Request, check_requests, sheet_requests
from vecraga.operations.round_trips import restored_requests
from vecraga.operations.sheet_merge import merge_export
from vecraga.results import LabelReport
from vecraga.state.labels import Label, in_force
from vecraga.state.library_state import LibraryState
from vecraga.state.targets import Targets

_EXPORT_NOTE = (
    "Predictions are not imported. To correct or confirm one, fill in the sheet's raga, singer or tonic column; "
    "in Audacity, change the name or delete its [mark]."
)


def label_from(
    state: LibraryState, path: Path, target: Path | None, tradition: str | None, options: ChangeOptions
) -> LabelReport:
    if target and (Targets(state).is_folder(target) or path.is_dir()):
        raise UsageError("A song list is one file, for one recording.")
    audio = Path(*state.paths(Targets(state).find(target)).values()) if target else None
    sheet = read_labels(state, path, audio)
    with options.transaction(state.folder) as transaction:
        state = transaction.before
        requests, problems = sheet_requests(state, sheet, path.resolve().parent)
        report = LabelReport(0, "", problems, sheet.notes)
        labels = labels_to_apply(state, requests, state.assumed_tradition(tradition), report, options)
        report.notes += [_EXPORT_NOTE] if sheet.is_export else []
        return apply_and_report(
            transaction, _effective(state, labels, options), f"labels from {path.name}", report, options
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
    elif path.is_dir():
        if not (cues := sorted(filter(is_cue, path.glob("[!.]*")))):
            raise VecragaError(f"The folder {path} holds no cue sheet or Audacity label file.")
        return read_cues(cues)
    else:
        return read_sheet(path, str(audio) if audio else None)
    return replace(sheet, rows=[replace(row, path=str(audio)) for row in sheet.rows]) if audio else sheet


def _effective(state: LibraryState, labels: list[Label], options: ChangeOptions) -> list[Label]:
    """Without those of the recordings whose labels would end up as they are."""

    def said(held: list[Label]) -> set[tuple]:
        return {(each.kind, each.values, each.span, each.rank) for each in held}

    before = state.labels({label.recording for label in labels})
    given = (replace(label, overrides=label.overrides or options.overrides) for label in labels)
    after = in_force([*(label for held in before.values() for label in held), *given])
    changed = {id_ for id_ in {*before, *after} if said(before.get(id_, [])) != said(after.get(id_, []))}
    return [label for label in labels if label.recording in changed]


def labels_to_apply(
    state: LibraryState,
    requests: list[Request],
    tradition: str | None,
    report: LabelReport,
    options: ChangeOptions,
) -> list[Label]:
    """The labels of the sound requests. Of an export's, only those that were edited."""
    from vecraga.operations.song_lists import timed_requests  # loads the models, which `label` seldom needs

    requests = restored_requests(state, requests)
    checker = Checker(state, requests, tradition)
    asked = check_requests(
        timed_requests(state, requests, checker, report, in_order=options.overrides), checker, report
    )
    edited, conflicts = merge_export(
        state, [pair for pair in asked if pair[0].is_from_export], overrides=options.overrides
    )
    report.problems += conflicts
    return [label for request, label in asked if not request.is_from_export] + edited
