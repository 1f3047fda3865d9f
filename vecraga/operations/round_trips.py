"""Giving back the library's own text to cells that only a spreadsheet or a cue sheet has rewritten."""

from collections import defaultdict
from dataclasses import replace

from vecraga.formats.cues import cue_text
from vecraga.formats.export_marks import is_reformatted
from vecraga.label_rules import METADATA
from vecraga.operations.label_requests import Request
from vecraga.raga.names import split_singers
from vecraga.state.labels import Label
from vecraga.state.library_state import LibraryState

type _Histories = dict[tuple[str, str], list[Label]]


def restored_requests(state: LibraryState, requests: list[Request]) -> list[Request]:
    histories: _Histories = defaultdict(list)
    for label in state.logged_labels({each.recording for each in requests if _may_be_ours(each)}):
        histories[label.recording, label.kind.casefold()] += [label] if label.values else []
    return [_restored(each, histories) if _may_be_ours(each) else each for each in requests]


def _may_be_ours(request: Request) -> bool:
    return request.exported is not None or request.source == "cue"


def _restored(request: Request, histories: _Histories) -> Request:
    mark = request.exported

    def is_source(old: Label, cell: str) -> bool:
        text = old.importable_text
        if not mark:
            return cue_text(text) == cell
        return bool(old.span.overlap_s(mark.span)) and mark.had(old.kind, text) and is_reformatted(text, cell)

    def original(kind: str, cell: str) -> str:
        own = reversed(histories.get((request.recording, kind.casefold()), []))
        return next((old.importable_text for old in own if is_source(old, cell)), cell)

    return replace(
        request,
        raga=request.raga and original("raga", request.raga),
        singers=request.singers and split_singers(original("singer", "; ".join(request.singers))),
        metadata={name: original(METADATA + name, cell) for name, cell in request.metadata.items()},
    )
