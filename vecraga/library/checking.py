"""`check`: find damaged and missing files, and rebuild all that can be derived."""

from dataclasses import dataclass, field
from pathlib import Path

from vecraga.errors import DamagedLibrary
from vecraga.library.core.contents import Contents, recordings_in, where_in, without_lost
from vecraga.library.core.folder import LibraryFolder
from vecraga.library.core.operations import Change
from vecraga.library.core.reading import read
from vecraga.library.core.references import corrections_for
from vecraga.library.core.saving import save_reading
from vecraga.library.ingest.ingesting import ingest
from vecraga.store.columns import latest_per
from vecraga.store.commits import committing
from vecraga.store.integrity import DAMAGED_FOLDER, find_faults, mend, rebuild_manifest
from vecraga.store.manifest import read_manifest
from vecraga.store.schemas import IRREPLACEABLE


@dataclass
class CheckReport:
    problems: list[str] = field(default_factory=list)
    """What is still wrong."""
    repaired: list[str] = field(default_factory=list)
    audio_not_found: list[str] = field(default_factory=list)
    """Recordings whose file is not there, as when a drive is unplugged. That is no damage."""

    @property
    def ok(self) -> bool:
        return not self.problems


def check(library: LibraryFolder, *, repair: bool = False) -> CheckReport:
    """Verify every file of the library. What an interrupted write left behind is not damage."""
    folder, report = library.require(), CheckReport()
    try:
        read_manifest(folder)
    except DamagedLibrary as error:
        if not repair:
            return CheckReport([str(error)])
        rebuild_manifest(folder)
        report.repaired.append("The manifest was rebuilt from the parts.")
    for fault in find_faults(folder):
        found = [f"{path} is {problem}" for path, problem in fault.problems.items()]
        if not repair:
            report.problems += found
        elif mend(folder, fault) or fault.series.table not in IRREPLACEABLE:
            report.repaired += found
        else:
            report.problems.append(
                f"Both copies of {fault.part.stop - fault.part.start} row(s) of {fault.series.table} are lost. "
                f"The library goes on without them; what is left of the files is in {folder / DAMAGED_FOLDER}."
            )
    if report.problems and not repair:
        return report
    if repair:
        _read_again(folder, report)
        _hear_again(library, report)
    contents = library.contents()
    report.problems += [
        f"The analysis of {path} is lost; its labels are kept. Repair or ingest again with the file in place."
        for path in _unheard(contents)
    ]
    locations = contents.locations().values()
    report.audio_not_found = sorted(each.paths[0] for each in locations if not Path(each.paths[0]).exists())
    return report


def _read_again(folder: Path, report: CheckReport) -> None:
    """Derive lost items and windows from what was heard."""
    with committing(folder) as commit:
        before = Contents(commit.before)
        latest = latest_per(before.snapshot.log("recordings"), "recording")
        holes = before.snapshot.manifest.holes()
        whole = set(without_lost(latest, holes)["recording"].to_pylist())
        heard = without_lost(latest, [hole for hole in holes if hole[0] == "heard"])
        broken = where_in(heard, "recording", set(heard["recording"].to_pylist()) - whole)
        recordings = recordings_in(broken, None)
        recipe, corrections = before.recipe, corrections_for(before, recordings)
        for recording, operation in zip(recordings.values(), broken["operation"].to_pylist(), strict=True):
            if recording.heard_by in recipe.readable:
                # Under the number of the operation that made the lost rows, so that a repair is not undone.
                reading = read(before.heard(recording), recipe, corrections(recording.id))
                save_reading(Change(commit, before, operation), recording, reading, recipe)
        if recordings:
            report.repaired.append(f"The vectors of {len(recordings)} recording(s) were derived again.")


def _hear_again(library: LibraryFolder, report: CheckReport) -> None:
    if paths := [path for path in _unheard(library.contents()) if Path(path).exists()]:
        report.repaired.append(f"{ingest(library, paths).added} recording(s) were heard again.")


def _unheard(contents: Contents) -> list[str]:
    lost = set(contents.files["recording"].drop_null().to_pylist()) - set(
        contents.present["recording"].to_pylist()
    )
    return sorted(location.paths[0] for location in contents.locations(lost).values())
