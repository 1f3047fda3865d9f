"""The labels that come with an ingest: from a sheet, a pattern, a dataset, artist tags and the tradition given."""

import json
from collections.abc import Iterator
from pathlib import Path

import pyarrow.compute as pc

from vecraga.audio.scanning import FoundFile
from vecraga.library.core.contents import Contents
from vecraga.library.core.label_log import Label
from vecraga.library.core.operations import Change
from vecraga.library.core.relabelling import apply_labels
from vecraga.library.core.saving import save_setting
from vecraga.library.core.traditions import chosen_tradition
from vecraga.library.ingest.dataset_layouts import Piece
from vecraga.library.ingest.datasets import SOURCE
from vecraga.library.ingest.ingest_report import IngestReport
from vecraga.library.ingest.patterns import PathPattern
from vecraga.library.labels.label_requests import Request, check_requests, sheet_requests
from vecraga.library.labels.sheets import Sheet, is_no_value


def label_ingested(
    change: Change,
    found: list[FoundFile],
    report: IngestReport,
    sheet: tuple[Sheet, Path] | None,
    pattern: PathPattern | None,
    singer_from_tags: bool,
    tradition_asked: str | None,
    pieces: dict[Path, Piece],
) -> None:
    if not (sheet or pattern or singer_from_tags or tradition_asked or pieces):
        return
    contents, tradition = change.before, chosen_tradition(tradition_asked, change.before)
    rows = contents.file_rows(file.path for file in found)
    ingested = [(file, rows[file.path]) for file in found if rows.get(file.path, {}).get("recording")]
    requests = list(_tag_requests(ingested)) if singer_from_tags else []
    requests += _dataset_requests(pieces, ingested)
    if tradition_asked:
        _remember(change, tradition, {row["recording"] for _, row in ingested}, report)
    if tradition_asked and tradition:
        requests += [
            Request(row["recording"], "ingest", str(f.seen_as), tradition=tradition) for f, row in ingested
        ]
    if pattern:
        requests += _pattern_requests(pattern, ingested, report)
    if sheet:
        from_sheet, problems = sheet_requests(contents, *sheet)
        requests += from_sheet
        report.label_problems += problems
        report.notes += sheet[0].notes
    checked = check_requests(contents, requests, tradition)
    report.label_problems += checked.problems
    report.notes += checked.notes
    new = _not_given_before(contents, checked.labels)
    apply_labels(change, new)
    report.labelled = len({label.recording for label in new})


def _tag_requests(ingested: list[tuple[FoundFile, dict]]) -> Iterator[Request]:
    for file, row in ingested:
        if not is_no_value(artist := json.loads(row["tags"]).get("artist", "")):
            yield Request(row["recording"], "tag", str(file.seen_as), singers=[artist])


def _dataset_requests(pieces: dict[Path, Piece], ingested: list[tuple[FoundFile, dict]]) -> Iterator[Request]:
    for file, row in ingested:
        if piece := pieces.get(file.path):
            said = (piece.raga, piece.tradition, piece.singers, piece.tonic_hz)
            yield Request(row["recording"], SOURCE, str(file.seen_as), *said, metadata=piece.metadata)


def _pattern_requests(
    pattern: PathPattern, ingested: list[tuple[FoundFile, dict]], report: IngestReport
) -> Iterator[Request]:
    below = {file.path: pattern.fields(file.seen_as.relative_to(file.root)) for file, _ in ingested}
    # Where the pattern fits inside the named folder, a stray file must not take that folder for its singer.
    fitting_roots = {file.root for file, _ in ingested if below[file.path] and not file.named}
    for file, row in ingested:
        named = below[file.path] if file.root in fitting_roots else pattern.fields(file.seen_as)
        if named is None:
            report.note(file.seen_as, "does not fit the pattern, so it has no label from it")
            continue
        named = {field: text for field, text in named.items() if not is_no_value(text)}
        singers = [named["singer"]] if "singer" in named else []
        others = (
            named.get("raga"),
            named.get("tradition"),
            singers,
            named.get("tonic"),
            named.get("content"),
        )
        yield Request(row["recording"], "pattern", str(file.seen_as), *others)


def _not_given_before(contents: Contents, labels: list[Label]) -> list[Label]:
    """Leaves out what a source said last time too, so running it again does not undo later corrections."""
    operations, log = contents.snapshot.operations, contents.label_log
    renamings = operations["operation"].filter(pc.equal(operations["command"], "rename"))
    logged = map(Label.from_row, log.filter(pc.invert(pc.is_in(log["operation"], renamings))).to_pylist())
    last_said = {(label.recording, label.kind, label.span, label.source): label.values for label in logged}
    return [
        label
        for label in labels
        if last_said.get((label.recording, label.kind, label.span, label.source)) != label.values
    ]


def _remember(change: Change, tradition: str | None, ingested: set[str], report: IngestReport) -> None:
    """A library remembers a tradition for as long as all of its recordings are of it."""
    contents = change.before
    others = set(contents.present["recording"].to_pylist()) - ingested
    labelled = contents.labels(others, "tradition")
    is_shared = len(labelled) == len(others) and all(
        each[0].values == (tradition,) for each in labelled.values()
    )
    remembered = tradition if is_shared else None
    if remembered != contents.settings.get("tradition"):
        save_setting(change, "tradition", remembered)
        report.notes.append(
            f"The library is {remembered.title()}: later commands assume so, unless given --tradition."
            if remembered
            else "The library no longer assumes one tradition."
        )
