"""`ingest`: add files and folders, analysing only the audio that is new, and label them."""

import json
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import pyarrow.compute as pc

from vecraga.audio.files import FoundFile, scan
from vecraga.errors import UsageError, VecragaError
from vecraga.formats.credits import Credits
from vecraga.formats.cues import is_cue
from vecraga.formats.datasets import Piece, choose_files
from vecraga.formats.patterns import PathPattern
from vecraga.formats.sheets import is_no_value
from vecraga.label_rules import ITEM, SNAP_S
from vecraga.operations.conversions import follow_conversions
from vecraga.operations.intake import IngestOptions, Intake
from vecraga.operations.label_changes import ChangeOptions, give_labels
from vecraga.operations.label_import import labels_to_apply, read_labels
from vecraga.operations.label_requests import Request, sheet_requests
from vecraga.operations.track_lists import track_list_requests
from vecraga.operations.update import update
from vecraga.results import FileMessage, IngestProgress, IngestReport, LabelReport
from vecraga.runtime.devices import choose_device
from vecraga.state.cuts import SAME_S, is_same
from vecraga.state.labels import Label
from vecraga.state.library_state import LibraryState, absolute, where_versions
from vecraga.state.transaction import Transaction
from vecraga.store.commits import create_library
from vecraga.store.manifest import holds_library
from vecraga.voice.separation import model_files
from vecraga.voice.thesis_features import require_thesis_extra

type Ingested = list[tuple[FoundFile, dict]]
"""Files that hold a recording, each with its row of the `files` log."""


def ingest(
    folder: Path,
    paths: list[Path],
    options: IngestOptions,
    on_progress: Callable[[IngestProgress], None],
    on_update: Callable[[str], None],
) -> IngestReport:
    # Whatever is wrong with the request should show now, and not after hours of analysis.
    pattern = PathPattern(options.pattern) if options.pattern else None
    state, exists = LibraryState.empty(folder), holds_library(folder)
    state = state.latest() if exists else state
    sheet = read_labels(state, Path(options.labels)) if options.labels else None
    tradition = state.assumed_tradition(options.tradition) if options.tradition else None
    voice_recipe = _voice_recipe(state, options)
    options = replace(options, device=choose_device(options.device, here=not options.cluster))

    report = IngestReport()
    found = scan(
        paths, leave_out=folder, on_error=lambda path, why: report.failed.append(FileMessage(str(path), why))
    )
    if not found and not exists and not options.refresh:
        reasons = "; ".join(f"{failure.path}: {failure.message}" for failure in report.failed)
        raise VecragaError(reasons or "There are no files there.")
    cues, mode, labelled = (
        [file.seen_as for file in found if is_cue(file.seen_as)],
        ChangeOptions(options.replace),
        set[str](),
    )
    known_paths = {file.path for file, _ in _ingested(state, found)}
    found, pieces, report.label_problems, left_out = choose_files(
        found, known_paths, prefer_tracks=options.pitch_tracks
    )
    if left_out:
        report.notes.append(
            f"{left_out} file(s) are left out, as stems, tracks or audio of pieces taken once already."
        )

    create_library(folder)
    transaction = Transaction(folder, "ingest", skip_if_empty=True)
    if voice_recipe != state.pipeline.voice_recipe:
        with transaction.commit():
            transaction.save_setting("voice_recipe", voice_recipe)
            transaction.summary = f"chose the {voice_recipe} recipe"
    earlier = state.file_rows(file.path for file in found)
    Intake(transaction, state.latest(), options, pieces, report).take_in(found, on_progress)
    # Only now is it known which recordings the files hold: they may have moved.
    if state.pipeline.keeps_earlier_voices and _leave_earlier_voices(transaction, found, options, report):
        report.added = report.added_s = report.recognised = report.unchanged = 0
        holding = [file for file, _ in _ingested(state.latest(), found)]
        Intake(transaction, state.latest(), options, pieces, report).take_in(holding, on_progress)

    with transaction.commit():
        ingested = _ingested(transaction.before, found)
        ids = {row["recording"] for _, row in ingested}
        report.notes += follow_conversions(transaction, ids, list(map(absolute, paths)))
    with transaction.commit():
        opened = [
            file for file, row in ingested if options.refresh or file.named or row != earlier.get(file.path)
        ]
        if requests := track_list_requests(
            transaction.before, cues, ingested, opened, report, options.replace
        ):
            # They were not asked for, so a fault in one is no failure.
            outcome = LabelReport(0, "", report.notes, report.notes)
            labelled = _label(
                transaction, requests, outcome, tradition or transaction.before.assumed_tradition(), mode
            )
    with transaction.commit():
        requests = _requests(ingested, tradition, pieces) + _pattern_requests(ingested, pattern, report)
        if options.singer_from_tags:
            requests = _tag_requests(transaction.before, ingested, report) + requests
        remembered = _remember_tradition(transaction, options.tradition, ids, report)
        if sheet and options.labels:
            from_sheet, problems = sheet_requests(
                transaction.before, sheet, Path(options.labels).resolve().parent
            )
            requests += _without_applied_lists(transaction.before, from_sheet, report, mode)
            report.label_problems += problems
            report.notes += sheet.notes
        if requests:
            outcome = LabelReport(0, "", report.label_problems, report.notes)
            labelled |= _label(transaction, requests, outcome, tradition or remembered, mode)
        report.labelled = len(labelled)
        transaction.summary = report.summary()

    if report.removed_before:
        report.notes.append("Files that were removed stay out. To bring one back, name the file itself.")
    report.refreshed = update(state.latest(), on_update, with_adapter=True)
    if count := len(state.latest().outdated):
        report.notes.append(
            f"{count} recording(s) were analysed with other models. Run `vecraga ingest --refresh` on their folders."
        )
    return report


def _voice_recipe(state: LibraryState, options: IngestOptions) -> str:
    """The recipe asked for, else the library's. What it needs is fetched or checked before anything is written."""
    if options.recipe not in (None, "default", "thesis"):
        raise UsageError(f"There is no recipe {options.recipe!r}: use thesis or default.")
    current = state.pipeline.voice_recipe
    chosen = "separate" if options.separate and options.recipe != "thesis" else options.recipe or current
    if chosen != current and len(state.present) and not options.refresh:
        raise UsageError(
            f"This library's voices were described with the {current} recipe, and two recipes cannot be "
            "compared. Add --refresh and name all its folders to analyse them again, or use another --index."
        )
    if chosen == "thesis":
        require_thesis_extra()
    if chosen != "default":
        model_files()
    return chosen


def _leave_earlier_voices(
    transaction: Transaction, found: list[FoundFile], options: IngestOptions, report: IngestReport
) -> bool:
    """Only if all can be analysed again: the rest would drop out of every answer about singers."""
    with transaction.commit():
        state = transaction.before
        sounding = where_versions(state.present, lambda recording: recording.has_audio)["recording"]
        missing = set(sounding.to_pylist()) - {row["recording"] for _, row in _ingested(state, found)}
        if options.refresh and not missing:
            transaction.save_setting("voices_refreshed", True)
            transaction.summary = "chose the current voice model"
            return True
    report.notes.append(
        f"{len(missing)} recording(s) of the library are not among these files, so it keeps its earlier "
        "voice model. To change that, name all its folders with --refresh, and remove what is gone."
        if options.refresh
        else "This library keeps its earlier voice model. For the current one, which is quicker and tells "
        "singers apart better, run `vecraga ingest --refresh` on all its folders."
    )
    return False


def _ingested(state: LibraryState, found: list[FoundFile]) -> Ingested:
    rows = state.file_rows(file.path for file in found)
    return [(file, rows[file.path]) for file in found if rows.get(file.path, {}).get("recording")]


def _requests(ingested: Ingested, tradition: str | None, pieces: dict[Path, Piece]) -> list[Request]:
    """The labels from a dataset's files and the tradition given."""
    requests = []
    for file, row in ingested:
        ask = partial(Request, row["recording"], origin=str(file.seen_as))
        if piece := pieces.get(file.path):
            named = ask("dataset", raga=piece.raga, tradition=piece.tradition, singers=piece.singers)
            requests.append(replace(named, tonic=piece.tonic_hz, metadata=piece.metadata))
        if tradition:
            requests.append(ask("ingest", tradition=tradition))
    return requests


def _tag_requests(state: LibraryState, ingested: Ingested, report: IngestReport) -> list[Request]:
    credits = Credits(map(json.loads, state.files_of()["tags"].to_pylist()))
    requests = [
        Request(row["recording"], "tag", str(file.seen_as), singers=singers)
        for file, row in ingested
        if (singers := credits.singers(json.loads(row["tags"])))
    ]
    report.notes += credits.notes()
    return requests


def _pattern_requests(ingested: Ingested, pattern: PathPattern | None, report: IngestReport) -> list[Request]:
    if pattern is None:
        return []
    below = {file.path: pattern.fields(file.seen_as.relative_to(file.root)) for file, _ in ingested}
    # Where the pattern fits inside the named folder, a stray file must not take that folder for its singer.
    fitting_roots = {file.root for file, _ in ingested if below[file.path] and not file.named}
    requests = []
    for file, row in ingested:
        matched = below[file.path] if file.root in fitting_roots else pattern.fields(file.seen_as)
        if matched is None:
            report.notes.append(f"{file.seen_as}: does not fit the pattern, so it has no label from it")
            continue
        named: dict[str, Any] = {name: text for name, text in matched.items() if not is_no_value(text)}
        singers = [named.pop("singer")] if "singer" in named else []
        requests.append(Request(row["recording"], "pattern", str(file.seen_as), singers=singers, **named))
    return requests


def _without_applied_lists(
    state: LibraryState, requests: list[Request], report: IngestReport, mode: ChangeOptions
) -> list[Request]:
    """Matching a song list again, to items that a person has corrected since, would undo the corrections."""
    cuts = state.logged_labels({each.recording for each in requests}, ITEM)
    applied = set() if mode.overrides else {label.recording for label in cuts if label.source == "sheet"}
    songs = Counter(each.recording for each in requests if each.recording in applied and not each.is_timed)
    if lists := {id_ for id_, count in songs.items() if count > 1}:
        report.notes.append(
            f"{len(lists)} recording(s) have their songs already. `vecraga label --from` applies a list again."
        )
    return [each for each in requests if each.is_timed or each.recording not in lists]


def _label(
    transaction: Transaction,
    requests: list[Request],
    outcome: LabelReport,
    tradition: str | None,
    mode: ChangeOptions,
) -> set[str]:
    """Leaves out what a source said last time too, so that running it again does not undo later corrections.

    Returns the recordings that got labels.
    """
    state = transaction.before
    labels = labels_to_apply(state, requests, tradition, outcome, mode)
    operations, log = state.snapshot.operations, state.label_log
    renamings = operations["operation"].filter(pc.equal(operations["command"], "rename"))
    said = defaultdict(list)
    for old in map(Label.from_row, log.filter(pc.invert(pc.is_in(log["operation"], renamings))).to_pylist()):
        said[old.recording, old.kind, old.source].append(old)

    def is_new(label: Label) -> bool:
        # A row's times snap to the cuts, which may have moved since.
        slack_s = 2 * SNAP_S if label.source == "sheet" else SAME_S
        earlier = reversed(said[label.recording, label.kind, label.source])
        return (
            next((old.values for old in earlier if is_same(old.span, label.span, slack_s)), None)
            != label.values
        )

    new = [label for label in labels if mode.overrides or is_new(label)]
    give_labels(transaction, new, outcome, mode)
    outcome.notes += outcome.listing
    if outcome.replaced or outcome.left:
        outcome.notes.append(
            f"{outcome.replaced} earlier label(s) were replaced, and {outcome.left} of higher rank were left."
        )
    return {label.recording for label in new}


def _remember_tradition(
    transaction: Transaction, asked: str | None, ingested: set[str], report: IngestReport
) -> str | None:
    """A library assumes a tradition for as long as all of its recordings are labelled with it."""
    state = transaction.before
    tradition = state.assumed_tradition(asked)
    unsure = state.present_ids - ingested if asked else ingested
    labelled = state.traditions(unsure) if tradition else {}
    remembered = tradition if all(labelled.get(id_) == tradition for id_ in unsure) else None
    if remembered != state.assumed_tradition():
        transaction.save_setting("tradition", remembered)
        report.notes.append(
            f"The library is {remembered.title()}: later commands assume so, unless given --tradition."
            if remembered
            else "The library no longer assumes one tradition. `ingest --tradition` marks new files with theirs."
        )
    return remembered
