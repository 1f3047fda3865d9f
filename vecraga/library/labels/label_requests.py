"""What people ask to have labelled, by command, sheet, pattern or tag, checked and made into labels."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from vecraga.audio.times import format_time
from vecraga.errors import UsageError, VecragaError
from vecraga.library.core.contents import Contents
from vecraga.library.core.label_log import METADATA, Label, in_force
from vecraga.library.core.path_matching import PathMatcher
from vecraga.library.core.targets import path_matcher
from vecraga.library.labels.sheets import Sheet, SheetRow, parse_content
from vecraga.library.labels.spelling import Speller, shown_values, tradition_of_company
from vecraga.raga.names import AmbiguousRaga, parse_tradition
from vecraga.raga.notes import parse_tonic_hz


@dataclass(frozen=True)
class Request:
    """Names as they were typed."""

    recording: str
    source: str
    origin: str
    """Where it was asked for, such as a sheet's line: the start of any message about it."""
    raga: str | None = None
    tradition: str | None = None
    singers: Sequence[str] = ()
    tonic: str | float | None = None
    content: str | None = None
    start_s: float | None = None
    end_s: float | None = None
    metadata: dict[str, str] = field(default_factory=dict)


@dataclass
class Checked:
    labels: list[Label] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def sheet_requests(contents: Contents, sheet: Sheet, folder: Path) -> tuple[list[Request], list[str]]:
    """The rows that match one recording, and a message for every other row."""
    matcher, requests, problems = path_matcher(contents), [], list(sheet.problems)
    present = contents.recordings({row.recording for row in sheet.rows if row.recording})
    for row in sheet.rows:
        origin = f"{row.file}, line {row.line}" if row.file else f"line {row.line}"
        try:
            recording = _recording_meant(row, matcher, folder, is_present=row.recording in present)
        except VecragaError as error:
            problems.append(f"{origin}: {error}")
            continue
        named = (row.raga, row.tradition, row.singers, row.tonic_hz, row.content)
        requests.append(Request(recording, "sheet", origin, *named, row.start_s, row.end_s, row.metadata))
    return requests, problems


def _recording_meant(row: SheetRow, matcher: PathMatcher[str], folder: Path, *, is_present: bool) -> str:
    if not (row.path or is_present):
        raise VecragaError(f"The library has no recording with the id {row.recording}.")
    if not (row.recording and is_present):
        return matcher.match(row.path, folder)
    by_path = row.recording
    with suppress(VecragaError):  # the id holds for a file that has been renamed since
        by_path = matcher.match(row.path, folder) if row.path else by_path
    if by_path != row.recording:
        raise VecragaError(
            "The path and the recording_id are of two recordings. Empty the id to go by the path."
        )
    return row.recording


def without_repeats(contents: Contents, labels: list[Label]) -> list[Label]:
    """Leaves out each recording's kinds of label in which all is as people have said already."""
    ids = {label.recording for label in labels}
    held, recordings = contents.labels(ids), contents.recordings(ids)

    def said(label: Label) -> tuple:
        span = label.span.within(recordings[label.recording].span)
        return label.recording, label.kind, label.values, round(span.start_s, 2), round(span.end_s, 2)

    known = {said(label) for own in held.values() for label in own if label.is_direct}
    changed = {(label.recording, label.kind) for label in labels if said(label) not in known}
    return [label for label in labels if (label.recording, label.kind) in changed]


def replacements(contents: Contents, labels: list[Label]) -> list[str]:
    """A message for each person's label that `labels` cover with another name, as an old sheet may."""
    held = contents.labels({label.recording for label in labels})
    locations = contents.locations(held)
    after = in_force([*(label for own in held.values() for label in own), *labels])
    return [
        f"{locations[old.recording].paths[0]}: {old.kind} {shown_values(old)} is replaced by {shown_values(new)}."
        for recording, own in held.items()
        for old in own
        for new in after[recording]
        if old.is_direct
        and old.kind == new.kind
        and old.values != new.values
        and old.span.overlap_s(new.span)
    ]


def check_requests(contents: Contents, requests: list[Request], tradition: str | None) -> Checked:
    """The labels of every sound request, whole recordings before spans. `tradition` settles shared names."""
    checked, checker = Checked(), Checker(contents, requests, tradition)
    first_given: dict[tuple, tuple[Request, Label]] = {}
    for request in requests:
        try:
            labels = checker.labels_of(request)
        except UsageError as error:
            checked.problems.append(f"{request.origin}: {error}")
            continue
        for label in labels:
            place = (label.recording, label.kind, label.span, label.source)
            earlier, kept = first_given.setdefault(place, (request, label))
            if kept is label:
                checked.labels.append(label)
            elif kept != label and not label.kind.startswith(METADATA) and label.source != "tag":
                checked.problems.append(
                    f"{request.origin}: the same audio has another {label.kind} from {earlier.origin}, which is kept."
                )
    checked.labels.sort(key=lambda label: not label.is_whole)
    checked.notes = list(checker.speller.notes)
    return checked


class Checker:
    def __init__(self, contents: Contents, requests: list[Request], tradition: str | None) -> None:
        ids = {request.recording for request in requests}
        self.speller = Speller(contents)
        self._recordings = contents.recordings(ids)
        self._traditions = {
            id_: labels[0].values[0] for id_, labels in contents.labels(ids, "tradition").items()
        }
        self._tradition = tradition
        self._company = tradition_of_company(request.raga for request in requests if request.raga)

    def labels_of(self, request: Request) -> list[Label]:
        """Raises `UsageError` if any part of the request is wrong."""
        start_s, end_s = self.checked_span(request)
        tradition = parse_tradition(request.tradition) if request.tradition is not None else None
        timed: dict[str, tuple[str, ...]] = {}
        if request.raga is not None:
            timed["raga"] = (self._raga(request.raga, tradition or self._traditions.get(request.recording)),)
        if request.singers:
            timed["singer"] = self.speller.singers(request.singers)
        if request.tonic is not None:
            timed["tonic"] = (f"{parse_tonic_hz(str(request.tonic)):g}",)
        if request.content is not None:
            timed["content"] = (parse_content(request.content),)
        timed |= {METADATA + column: (text,) for column, text in request.metadata.items()}
        labels = [Label(request.recording, *entry, start_s, end_s, request.source) for entry in timed.items()]
        # With a span, the tradition only says which raga is meant.
        if tradition and (not labels or labels[0].is_whole):
            labels.append(Label(request.recording, "tradition", (tradition,), source=request.source))
        return labels

    def checked_span(self, request: Request) -> tuple[float | None, float | None]:
        """An end that reaches the recording's own is left open."""
        start_s, end_s = request.start_s or 0.0, request.end_s
        duration_s = self._recordings[request.recording].duration_s
        if not (start_s >= 0 and (end_s is None or end_s > start_s)):
            raise UsageError("The start must be 0 or more, and the end after it.")
        if start_s >= duration_s:
            raise UsageError(f"The start is past the end of the recording, at {format_time(duration_s)}.")
        return start_s or None, None if end_s is None or end_s >= duration_s else end_s

    def _raga(self, text: str, tradition: str | None) -> str:
        try:
            return self.speller.raga(text, tradition or self._tradition)
        except AmbiguousRaga:
            if not self._company:
                raise
            key = self.speller.raga(text, self._company)
            self.speller.notes[
                f"{text!r} is taken as {self._company.title()}, like the ragas named with it."
            ] = None
            return key
