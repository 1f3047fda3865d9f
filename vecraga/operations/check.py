"""`check`: find damaged and missing files, and rebuild all that can be derived."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from vecraga.errors import DamagedLibrary
from vecraga.operations.conversions import describe_stranded, without_audio
from vecraga.results import CheckReport, IngestReport
from vecraga.state.corrections import corrections_lookup
from vecraga.state.library_state import LibraryState, recordings_in, without_lost
from vecraga.state.transaction import Transaction
from vecraga.store.integrity import (
    DAMAGED_FOLDER,
    find_faults,
    rebuild_manifest,
    repair_part,
    store_newer_commits,
)
from vecraga.store.manifest import read_manifest
from vecraga.store.recovery import current_manifest
from vecraga.store.tables import IRREPLACEABLE


def check(folder: Path, ingest: Callable[[list[str]], IngestReport], *, repair: bool) -> CheckReport:
    """What an interrupted write left behind is not damage. `ingest` analyses files whose features are lost."""
    report, state = CheckReport(), LibraryState.empty(folder)
    try:
        state.latest()
    except DamagedLibrary as error:
        if not repair:
            return CheckReport([str(error)])
        rebuild_manifest(folder)
        report.repaired.append("The manifest was rebuilt from the parts.")
    if current_manifest(folder).row_count("operations") > read_manifest(folder).row_count("operations"):
        stale = "The manifest is older than the last commits, which are read from their parts"
        if repair:
            store_newer_commits(folder)
        (report.repaired if repair else report.problems).append(stale)
    for fault in find_faults(folder):
        found = [f"{path} is {problem}" for path, problem in fault.problems.items()]
        if not repair:
            report.problems += found
        elif repair_part(folder, fault) or fault.series.table not in IRREPLACEABLE:
            report.repaired += found
        else:
            report.problems.append(
                f"Both copies of {fault.part.stop - fault.part.start} row(s) of {fault.series.table} are lost. "
                f"The library goes on without them; what is left of the files is in {folder / DAMAGED_FOLDER}."
            )
    if report.problems and not repair:
        return report
    if repair:
        if count := _embed_lost(folder):
            report.repaired.append(f"The vectors of {count} recording(s) were derived again.")
        if paths := [path for path in _without_analysis(state.latest()) if Path(path).exists()]:
            report.repaired.append(f"{ingest(paths).added} recording(s) were analysed again.")
    state = state.latest()
    report.problems += [
        f"The analysis of {path} is lost; its labels are kept. Repair or ingest again with the file in place."
        for path in _without_analysis(state)
    ]
    report.notes = describe_stranded(state, without_audio(state))
    report.audio_not_found = sorted(path for path in state.paths().values() if not Path(path).exists())
    return report


def _embed_lost(folder: Path) -> int:
    """Derive lost items and windows from the stored features."""
    with Transaction(folder, None).commit() as transaction:
        state = transaction.before
        lost_features = [hole for hole in state.snapshot.manifest.holes() if hole[0] == "heard"]
        with_features = without_lost(state.logged_recordings, lost_features)
        ids = set(with_features["recording"].to_pylist()) - set(state.analysed["recording"].to_pylist())
        corrections = corrections_lookup(state, ids)
        for recording in filter(state.pipeline.has_features, recordings_in(with_features, ids).values()):
            intact = replace(recording, placements={"heard": recording.placements["heard"]})
            transaction.embed_again(intact, corrections(recording.id))
    return len(ids)


def _without_analysis(state: LibraryState) -> list[str]:
    lost = set(state.files["recording"].drop_null().to_pylist()) - state.present_ids
    return sorted(state.paths(lost).values())
