"""Checking the labels that people ask for, and giving each name its stored spelling."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import pyarrow.compute as pc

from vecraga.errors import AmbiguousRaga, UsageError, VecragaError
from vecraga.formats.export_marks import ExportMark
from vecraga.formats.sheets import Sheet, parse_content
from vecraga.notation import format_time, parse_tonic_hz
from vecraga.raga.names import (
    OWN_PREFIX,
    display_name,
    name_key,
    parse_tradition,
    resolve,
    split_singers,
    typo_hint,
)
from vecraga.results import METADATA, LabelReport
from vecraga.state.copies import present_copies
from vecraga.state.labels import Label
from vecraga.state.library_state import LibraryState
from vecraga.state.targets import PathMatcher, path_matcher

MAX_NAME_LENGTH = 200
_END_SLACK_S, _END_SLACK_SHARE = 10, 0.05
"""People round an end up, so it may lie this far past the recording's."""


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
    is_from_export: bool = False
    exported: ExportMark | None = None


def sheet_requests(state: LibraryState, sheet: Sheet, folder: Path) -> tuple[list[Request], list[str]]:
    """The rows that match one recording, and a message for every other row."""
    matcher, requests, problems = path_matcher(state), [], list(sheet.problems)
    copies = present_copies(state)
    for row in sheet.rows:
        origin = f"{row.file}, line {row.line}" if row.file else f"line {row.line}"
        id_ = row.recording
        if id_ and id_ not in state.present_ids and copies.get(id_):  # it has been converted since the export
            id_ = copies[id_][-1]
        try:
            if id_ and id_ not in state.present_ids:
                raise VecragaError(
                    f"The library no longer has the audio with the id {id_}. "
                    "To label what is at that path now, empty the id."
                )
            recording = _recording_meant(row.path, id_, matcher, folder)
        except VecragaError as error:
            problems.append(f"{origin}: {error}")
            continue
        named = (row.raga, row.tradition, row.singers, row.tonic_hz, row.content)
        request = Request(recording, "sheet", origin, *named, row.start_s, row.end_s, row.metadata)
        requests.append(replace(request, is_from_export=sheet.is_export, exported=row.exported))
    return requests, problems


def _recording_meant(path: str, id_: str | None, matcher: PathMatcher, folder: Path) -> str:
    if not id_:
        return matcher.match(path, folder)
    by_path = id_
    with suppress(VecragaError):  # the id holds for a file that has been renamed since
        by_path = matcher.match(path, folder) if path else by_path
    if by_path != id_:
        raise VecragaError(
            "The path and the recording_id are of two recordings. Empty the id to go by the path."
        )
    return id_


def check_requests(
    state: LibraryState, requests: list[Request], tradition: str | None, report: LabelReport
) -> list[tuple[Request, Label]]:
    """The labels of every sound request, whole recordings before spans. `tradition` settles shared names."""
    checker = Checker(state, requests, tradition)
    first_given: dict[tuple, tuple[Request, Label]] = {}
    for request in requests:
        try:
            labels = checker.labels_of(request)
        except UsageError as error:
            report.problems.append(f"{request.origin}: {error}")
            continue
        for label in labels:
            place = (label.recording, label.kind, label.span, label.source)
            earlier, kept = first_given.setdefault(place, (request, label))
            if kept != label and not label.is_metadata and label.source != "tag":
                report.problems.append(
                    f"{request.origin}: the same audio has another {label.kind} from {earlier.origin}, which is kept."
                )
    report.notes += checker.speller.notes
    # A tag is the least trusted of an ingest's sources, so the others replace it.
    return sorted(first_given.values(), key=lambda pair: (pair[1].source != "tag", not pair[1].is_whole))


class Checker:
    def __init__(self, state: LibraryState, requests: list[Request], tradition: str | None) -> None:
        ids = {request.recording for request in requests}
        self.speller = Speller(state)
        self._recordings = state.recordings(ids)
        self._traditions = state.traditions(ids)
        self._tradition = tradition
        self._of_the_others = _shared_tradition(request.raga for request in requests if request.raga)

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
        if end_s is not None and end_s > duration_s + max(_END_SLACK_S, _END_SLACK_SHARE * duration_s):
            raise UsageError(
                f"The end, {format_time(end_s)}, is past the end of the recording, at {format_time(duration_s)}. "
                "A spreadsheet turns 25:30 into 25:30:00, which is 25 hours: write 0:25:30 there."
            )
        return start_s or None, None if end_s is None or end_s >= duration_s else end_s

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


class Speller:
    """Gives each singer, and each raga of the user's own, one spelling: the one that the library has."""

    def __init__(self, state: LibraryState) -> None:
        self._state = state
        self.notes: dict[str, None] = {}
        """Worth telling the user, each once."""

    @cached_property
    def _singers(self) -> dict[str, str]:
        return {name_key(name): name for name in self._logged("singer")}

    @cached_property
    def _own_ragas(self) -> dict[str, str]:
        return {
            name_key(display_name(key)): key for key in self._logged("raga") if key.startswith(OWN_PREFIX)
        }

    def _logged(self, kind: str) -> list[str]:
        log = self._state.label_log
        values = log["values"].filter(pc.equal(log["kind"], kind)).combine_chunks().flatten()
        # Newest last, so that a spelling changed by renaming prevails.
        return values[::-1].unique().to_pylist()[::-1]

    def singers(self, names: Iterable[str]) -> tuple[str, ...]:
        typed = [tidy_name(name) for name in split_singers(";".join(names))]
        if not typed:
            raise UsageError("The singer's name is empty.")
        return tuple(self._singers.setdefault(name_key(name), name) for name in typed)

    def raga(self, text: str, tradition: str | None) -> str:
        name = tidy_name(text)
        if raga := resolve(name, tradition):
            return raga.key
        if name_key(name) not in self._own_ragas:
            hint = (
                f" Did you mean {close}? Then: label --rename {name!r} {close!r}"
                if (close := typo_hint(name))
                else ""
            )
            self.notes[f"{name!r} is not in the catalogue, so it is kept as a raga of your own.{hint}"] = None
        return self._own_ragas.setdefault(name_key(name), OWN_PREFIX + name)


def tidy_name(text: str) -> str:
    # A folder's name may be invalid UTF-8, which no table can hold.
    name = " ".join(text.encode(errors="replace").decode().split())
    if not name_key(name):
        raise UsageError(f"{text!r} is not a name.")
    if re.search(r"\?\?|\ufffd|(^| )\?( |$)", text) or not any(letter.isalnum() for letter in name):
        raise UsageError(
            f"{text!r} is not a name. A sheet saved as plain CSV turns Indian scripts into question marks: "
            "save it as CSV UTF-8."
        )
    if len(name) > MAX_NAME_LENGTH:
        raise UsageError(
            f"A name may have at most {MAX_NAME_LENGTH} characters; {name[:30]!r}... has {len(name)}."
        )
    return name


def _shared_tradition(names: Iterable[str]) -> str | None:
    """The tradition of a list of ragas, if two or more are clearly of one and none is of the other."""
    ragas = set()
    for name in set(names):
        with suppress(AmbiguousRaga):
            ragas.add(resolve(name))
    traditions = [raga.tradition for raga in ragas if raga]
    return traditions[0] if len(traditions) > 1 and len(set(traditions)) == 1 else None
