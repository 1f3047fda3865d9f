"""The cue sheets and chapters that come with the files of an ingest."""

from collections.abc import Callable, Iterable
from pathlib import Path

from vecraga.audio.files import FoundFile, is_pitch_track
from vecraga.errors import VecragaError
from vecraga.formats.cues import cues_beside, read_chapters, read_cue
from vecraga.formats.sheets import Sheet
from vecraga.learning.training_set import DIRECT
from vecraga.operations.label_requests import Request
from vecraga.results import IngestReport
from vecraga.state.library_state import LibraryState, absolute


def track_list_requests(
    state: LibraryState,
    cues: list[Path],
    ingested: list[tuple[FoundFile, dict]],
    opened: list[FoundFile],
    report: IngestReport,
    overrides: bool,
) -> list[Request]:
    """From `cues` and those beside a named file, and from the chapters of the files that this ingest `opened`.

    Each recording takes its first list. One that a person has labelled already takes none, unless it `overrides`.
    """
    ids = {file.path: row["recording"] for file, row in ingested}
    lists: dict[str, list[Request]] = {}

    def read_each(read: Callable[[Path], Sheet], paths: Iterable[Path]) -> None:
        for path in paths:
            try:
                sheet = read(path)
            except (VecragaError, OSError) as error:
                report.notes.append(f"{path}: its tracks are not read. {error}")
                continue
            found: dict[str, list[Request]] = {}
            for row in sheet.rows:
                if id_ := ids.get(absolute(path.parent / row.path)):
                    found.setdefault(id_, []).append(Request.of(row, sheet, id_))
            if sheet.rows and not found:
                report.notes.append(
                    f"{path}: is about none of these files. Use: label FILE --from {path.name}"
                )
            lists.update({id_: own for id_, own in found.items() if id_ not in lists})

    read_each(
        read_cue, [*cues, *(cue for file, _ in ingested if file.named for cue in cues_beside(file.seen_as))]
    )
    read_each(
        read_chapters, (f.path for f in opened if ids[f.path] not in lists and not is_pitch_track(f.path))
    )
    had_one = {label.recording for label in state.logged_labels(lists) if label.source in ("cue", "chapter")}
    for id_, labels in {} if overrides else state.labels(lists.keys() - had_one).items():
        if any(label.rank == DIRECT for label in labels):
            report.notes.append(
                f"{lists.pop(id_)[0].path}: has your own labels, so its cue sheet or chapters are left. "
                "`vecraga label --from` applies them."
            )
    return [request for own in lists.values() for request in own]
