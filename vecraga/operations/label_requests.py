"""Checking the labels that people ask for."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from difflib import SequenceMatcher
from functools import cache, partial
from pathlib import Path

from vecraga.audio.spans import Span
from vecraga.errors import AmbiguousRaga, UsageError, VecragaError
from vecraga.formats.export_marks import ExportMark
from vecraga.formats.sheets import Sheet, SheetRow, parse_content
from vecraga.label_rules import FIELD_SPELLINGS, ITEM, METADATA, field_named, title_in
from vecraga.notation import format_time, parse_tonic_hz
from vecraga.operations.spelling import Speller, check_letters
from vecraga.raga.names import (
    parse_tradition,
    resolve,
)
from vecraga.results import LabelReport
from vecraga.state.copies import present_copies
from vecraga.state.cuts import LEAST_ITEM_S, SAME_S, edges_of, snapped
from vecraga.state.items import item_spans
from vecraga.state.labels import Label
from vecraga.state.library_state import LibraryState
from vecraga.state.targets import PathMatcher, path_matcher

_END_SLACK_S, _END_SLACK_SHARE = 10, 0.05
_MISTYPED_LIKENESS = 0.9


@dataclass(frozen=True)
class Request:
    """Names as they were typed."""

    recording: str = ""
    source: str = "label"
    origin: str = ""
    """Where it was asked for, such as a sheet's line: the start of any message about it."""
    raga: str | None = None
    tradition: str | None = None
    singers: Sequence[str] = ()
    tonic: str | float | None = None
    content: str | None = None
    start_s: float | None = None
    end_s: float | None = None
    metadata: dict[str, str] = field(default_factory=dict)
    """Fields. An empty one is cleared."""
    is_from_export: bool = False
    exported: ExportMark | None = None
    lists_all_labels: bool = False
    path: str = ""
    """As its row has it. So is what follows."""
    is_item: bool = False
    lacks_a_row: bool = False
    is_heading: bool = False
    bare_times: tuple[str, ...] = ()

    @classmethod
    def of(cls, row: SheetRow, sheet: Sheet, recording: str) -> Request:
        named = (row.raga, row.tradition, row.singers, row.tonic_hz, row.content)
        exported = (sheet.is_export, row.exported, sheet.lists_all_labels and bool(row.recording))
        # An item's row with an emptied time keeps that end, as an empty cell clears nothing.
        was = row.exported.span if row.exported and row.exported.is_item else (None, None)
        placed = (was[0] if row.start_s is None else row.start_s, row.end_s or was[1], row.metadata)
        return cls(
            recording,
            sheet.source,
            _origin(row),
            *named,
            *placed,
            *exported,
            row.path,
            row.is_item,
            row.lacks_a_row,
            row.is_heading,
            row.bare_times,
        )

    @property
    def is_timed(self) -> bool:
        return (self.start_s, self.end_s) != (None, None)

    @property
    def makes_item(self) -> bool:
        """Whether it names a piece, so that a span of it is one item."""
        return self.raga is not None or title_in(self.metadata) is not None


def _origin(row: SheetRow) -> str:
    return f"{row.file}, line {row.line}" if row.file else f"line {row.line}"


def sheet_requests(state: LibraryState, sheet: Sheet, folder: Path) -> tuple[list[Request], list[str]]:
    """The rows that match one recording, and a message for every other row."""
    matcher, requests, problems = path_matcher(state), [], list(sheet.problems)
    copies, recording_meant = (
        present_copies(state),
        cache(partial(_recording_meant, matcher=matcher, folder=folder)),
    )
    rows_by_path, incomplete = Counter(row.path for row in sheet.rows), set[str]()
    for index, row in enumerate(sheet.rows):
        id_ = row.recording
        if id_ and id_ not in state.present_ids and copies.get(id_):  # it has been converted since the export
            id_ = copies[id_][-1]
        try:
            if id_ and id_ not in state.present_ids:
                raise VecragaError(
                    f"The library no longer has the audio with the id {id_}. "
                    "To label what is at that path now, empty the id."
                )
            requests.append(Request.of(row, sheet, recording_meant(row.path, id_)))
        except VecragaError as error:
            if sheet.source != "cue":
                problems.append(f"{_origin(row)}: {error}")
            elif (problem := _cue_without_audio(row)) not in problems:
                problems.append(problem)
            if sheet.source == "sheet" and rows_by_path[row.path] == 1 and not (folder / row.path).is_file():
                beside = sheet.rows[max(index - 1, 0) : index + 2]
                incomplete |= {
                    each.path for each in beside if _is_mistyped(row, each.path, rows_by_path[each.path])
                }
            incomplete |= {id_} if id_ else set()
    return [
        replace(each, lacks_a_row=True) if {each.path, each.recording} & incomplete else each
        for each in requests
    ], problems


def _is_mistyped(row: SheetRow, path: str, rows: int) -> bool:
    """Whether it seems to be one more song for `path`, which has so many `rows`. Other digits suggest another tape."""
    is_song = title_in(row.metadata) and re.findall(r"\d", row.path) == re.findall(r"\d", path)
    return bool(rows > 1 or is_song) and SequenceMatcher(None, row.path, path).ratio() >= _MISTYPED_LIKENESS


def _cue_without_audio(row: SheetRow) -> str:
    return (
        f"{row.file}: {row.path!r} is not one recording in the library. "
        f"Ingest it, or name the recording: label FILE --from {row.file}"
    )


def _recording_meant(path: str, id_: str | None, matcher: PathMatcher, folder: Path) -> str:
    if not id_:
        try:
            return matcher.match(path, folder)
        except VecragaError:
            check_letters(path)
            raise
    by_path = id_
    with suppress(VecragaError):  # the id holds for a file that has been renamed since
        by_path = matcher.match(path, folder) if path else by_path
    if by_path != id_:
        raise VecragaError(
            "The path and the recording_id are of two recordings. Empty the id to go by the path."
        )
    return id_


def check_requests(
    requests: list[Request], checker: Checker, report: LabelReport
) -> list[tuple[Request, Label]]:
    """The labels of every sound request, whole recordings before spans."""
    first_given: dict[tuple, tuple[Request, Label]] = {}
    refused, incomplete = _misread_cues(requests, checker, report), set[str]()
    for request in requests:
        try:
            labels = checker.labels_of(request)
        except UsageError as error:
            # A track list with one track missing would be wrong for its neighbours too.
            refused |= {(request.recording, request.source)} if request.is_item else set()
            incomplete.add(request.recording)
            rest = " None of this file's tracks is applied." if request.is_item else ""
            report.problems.append(f"{request.origin}: {error}{rest}")
            continue
        for label in labels:
            # Each row of an export repeats the recording's tradition, and any one may have been edited.
            is_repeated = request.is_from_export and label.kind == "tradition"
            place = (label.recording, label.kind, label.span, label.source, is_repeated and label.values)
            earlier, kept = first_given.setdefault(place, (request, label))
            if kept != label and not label.is_metadata and label.source != "tag":
                report.problems.append(
                    f"{request.origin}: the same audio has another {label.kind} from {earlier.origin}, which is kept."
                )
    report.notes += checker.speller.notes
    sound = [
        (replace(request, lacks_a_row=True) if label.recording in incomplete else request, label)
        for request, label in first_given.values()
        if (label.recording, label.source) not in refused
    ]
    # A tag is the least trusted of an ingest's sources, so the others replace it.
    return sorted(sound, key=lambda pair: (pair[1].source != "tag", not pair[1].is_whole))


def _misread_cues(requests: list[Request], checker: Checker, report: LabelReport) -> set[tuple[str, str]]:
    """A cue sheet typed in hours, minutes and seconds puts every track in the first sixtieth of its recording."""
    later: dict[str, list[Request]] = defaultdict(list)
    for request in requests:
        later[request.recording] += [request] if request.source == "cue" and request.start_s else []
    misread = [
        own[-1]
        for id_, own in later.items()
        if own[1:] and (own[-1].start_s or 0) < checker.recordings[id_].duration_s / 60
    ]
    report.problems += [
        f"{each.origin}: the last track starts at {format_time(each.start_s or 0)}, so none is applied. A cue "
        "sheet's times are minutes, seconds and frames: write 1:02:03 as 62:03:00."
        for each in misread
    ]
    return {(each.recording, each.source) for each in misread}


class Checker:
    def __init__(self, state: LibraryState, requests: list[Request], tradition: str | None) -> None:
        """`tradition` settles names that both have."""
        ids = {request.recording for request in requests}
        self.speller = Speller(state)
        self.recordings = state.recordings(ids)
        self._traditions = state.traditions(ids)
        self._tradition = tradition
        self._of_the_others = _shared_tradition(request.raga for request in requests if request.raga)
        timed = {each.recording for each in requests if each.is_timed and not each.is_from_export}
        self._edges_s = {
            id_: edges_of(own.values()) for id_, own in item_spans(state, timed, with_gaps=True).items()
        }

    def labels_of(self, request: Request) -> list[Label]:
        """Raises `UsageError` if any part of the request is wrong."""
        tradition = parse_tradition(request.tradition) if request.tradition is not None else None
        timed: dict[str, tuple[str, ...]] = {}
        if raga := self.raga_of(request):
            timed["raga"] = (raga,)
        if request.singers:
            timed["singer"] = self.speller.singers(request.singers)
        if request.tonic is not None:
            timed["tonic"] = (f"{parse_tonic_hz(str(request.tonic)):g}",)
        if request.content is not None:
            timed["content"] = (parse_content(request.content),)
        is_song = request.source == "sheet" and request.is_timed and not request.is_from_export
        fields = _under_usual_names(request.metadata) if is_song else request.metadata
        for name, text in fields.items() if request.source in ("sheet", "cue") else ():
            if not (request.exported and request.exported.had(METADATA + name, text)):
                check_letters(name)
                check_letters(text)
        timed |= {self.speller.field(name): (text,) if text else () for name, text in fields.items()}
        if self._is_item(request):
            timed[ITEM] = (ITEM,)
        self._checked_span(request)
        labels = [
            self.label(request, kind, values, is_of_item=ITEM in timed) for kind, values in timed.items()
        ]
        if tradition and not (
            labels or request.is_from_export or self.label(request, "tradition", (), is_of_item=True).is_whole
        ):
            raise UsageError("A tradition belongs to a whole recording, and not to an item or a span.")
        # With a span, the tradition only says which raga is meant.
        if tradition and (not labels or labels[0].is_whole or request.is_from_export):
            labels.append(Label(request.recording, "tradition", (tradition,), source=request.source))
        return labels

    def raga_of(self, request: Request) -> str | None:
        """Its key."""
        if request.raga is None:
            return None
        stated = None if request.tradition is None else parse_tradition(request.tradition)
        return self._raga(request.raga, stated or self._traditions.get(request.recording))

    def label(self, request: Request, kind: str, values: tuple[str, ...], *, is_of_item: bool) -> Label:
        """On the request's span, whose ends snap to cuts nearby; those of an item also to the recording's."""
        span, edges_s = self._checked_span(request), self._edges_s.get(request.recording, [])
        if request.is_item or request.is_from_export or kind == "content":
            span = snapped(span, edges_s, SAME_S)
        else:
            span = snapped(span, edges_s if is_of_item else edges_s[1:-1])
        end_s = self.recordings[request.recording].duration_s - SAME_S
        return Label(request.recording, kind, values, source=request.source).on(span, end_s)

    def _is_item(self, request: Request) -> bool:
        if request.is_from_export:
            return bool(request.exported and request.exported.is_item)
        is_direct = request.source in ("label", "sheet") and request.is_timed and request.makes_item
        return request.is_item or (is_direct and self._checked_span(request).duration_s >= LEAST_ITEM_S)

    def _checked_span(self, request: Request) -> Span:
        start_s, end_s = request.start_s or 0.0, request.end_s
        duration_s = self.recordings[request.recording].duration_s
        if not (start_s >= 0 and (end_s is None or end_s > start_s)):
            raise UsageError("The start must be 0 or more, and the end after it.")
        if start_s >= duration_s:
            raise UsageError(f"The start is past the end of the recording, at {format_time(duration_s)}.")
        if end_s is not None and end_s > latest_end_s(duration_s):
            hint = " A spreadsheet turns 25:30 into 25:30:00, which is 25 hours: write 0:25:30 there."
            raise UsageError(
                f"The end, {format_time(end_s)}, is past the end of the recording, at {format_time(duration_s)}."
                + ("" if request.is_item else hint)
            )
        return Span(start_s, min(math.inf if end_s is None else end_s, duration_s))

    def _raga(self, text: str, tradition: str | None) -> str:
        try:
            return self.speller.raga(text, tradition or self._tradition)
        except AmbiguousRaga:
            if not self._of_the_others:
                raise
            key = self.speller.raga(text, self._of_the_others)
            self.speller.notes[
                f"{text!r} is taken as {self._of_the_others.title()}, like the ragas named with it."
            ] = None
            return key


def latest_end_s(duration_s: float) -> float:
    """People round an end up, so it may lie past the recording's."""
    return duration_s + max(_END_SLACK_S, _END_SLACK_SHARE * duration_s)


def _under_usual_names(fields: Mapping[str, str]) -> dict[str, str]:
    """A song list's "Song" is the title and its "Talam" the tala, so that each has one column in the catalogue."""
    named = dict(fields)
    for usual, others in FIELD_SPELLINGS.items():
        if (name := field_named(named, others)) and name.casefold() != usual:
            named[usual] = named.pop(name)
    return named


def _shared_tradition(names: Iterable[str]) -> str | None:
    """The tradition of a list of ragas, if two or more are clearly of one and none is of the other."""
    ragas = set()
    for name in set(names):
        with suppress(AmbiguousRaga):
            ragas.add(resolve(name))
    traditions = [raga.tradition for raga in ragas if raga]
    return traditions[0] if len(traditions) > 1 and len(set(traditions)) == 1 else None
