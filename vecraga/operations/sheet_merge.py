"""Importing an exported sheet: apply only what was edited, and leave alone what the library has changed too."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace

from vecraga.audio.spans import Span
from vecraga.formats.export_marks import ExportMark
from vecraga.operations.label_requests import Request
from vecraga.results import METADATA
from vecraga.state.labels import Label, in_force
from vecraga.state.library_state import LibraryState

_SAME_S = 0.011
"""An export rounds times to a hundredth of a second."""


type Asked = Sequence[tuple[Request, Label]]


def merge_export(state: LibraryState, asked: Asked, *, overrides: bool) -> tuple[list[Label], list[str]]:
    """The labels to log for an export's rows, and the conflicts. With `overrides`, the sheet wins those."""
    rows: dict[tuple[str, str], list[tuple[Request, Label]]] = defaultdict(list)
    marks: dict[str, set[ExportMark]] = defaultdict(set)
    for request, label in asked:
        rows[label.recording, label.kind].append((request, label))
        marks[label.recording] |= {request.exported} if request.exported else set()
    histories: dict[tuple[str, str], list[Label]] = defaultdict(list)
    for label in state.logged_labels(marks):
        histories[label.recording, label.kind].append(label)
    labels, conflicts, recordings = [], [], state.recordings(marks)
    for (id_, kind), own in rows.items():
        merge = _Merge(own, histories[id_, kind], marks[id_], recordings[id_].span)
        for request, label in own:
            changes = merge.changes(label, request.exported)
            if changes and not overrides and (now := merge.conflict(label, request.exported, changes)):
                conflicts.append(
                    f"{request.origin}: {kind.removeprefix(METADATA)} {label.text} is not applied, because the "
                    f"library now has {now} there. --replace applies it."
                )
            else:
                labels += changes
    # Clearing comes first, and narrower labels go on top of wider ones.
    return sorted(
        dict.fromkeys(labels), key=lambda label: (bool(label.values), -label.span.duration_s)
    ), conflicts


class _Merge:
    """One kind of label on one recording: as exported, as the sheet has it, and as the library has it now."""

    def __init__(self, rows: Asked, history: list[Label], marks: set[ExportMark], whole: Span) -> None:
        self._rows, self._marks, self._whole = rows, marks, whole
        self._history = [label for label in history if label.is_truth]
        self._held = [label for labels in in_force(history).values() for label in labels if label.is_truth]
        self._unedited = [label for request, label in rows if self._is_unedited(label, request.exported)]

    def _is_unedited(self, label: Label, mark: ExportMark | None) -> bool:
        """Whether it is as exported, from this library. Another library's labels are news here."""
        return self._is_as_exported(label, mark) and any(
            old.values == label.values and old.span.overlap_s(label.span) for old in self._history
        )

    def _is_as_exported(self, label: Label, mark: ExportMark | None) -> bool:
        if mark is None or not mark.had(label.kind, label.importable_text):
            return False
        return label.kind == "tradition" or _is_same(label.span.within(self._whole), mark.span)

    def changes(self, label: Label, mark: ExportMark | None) -> list[Label]:
        """What one row's label changes: where it is new, and where its exported span has been given up."""
        if self._is_unedited(label, mark):
            return []
        span, changes = label.span.within(self._whole), []
        if mark and mark.had_any(label.kind):
            # The row may have been shortened, or split in two.
            kept = [other.span for request, other in self._rows if request.exported == mark]
            for part in _outside(mark.span.within(self._whole), kept):
                if any(old.span.overlap_s(part) > _SAME_S for old in self._held):
                    changes.append(self._on(replace(label, values=()), part))
        # A narrower row that was left alone still holds.
        narrower = [
            each.span
            for each in self._unedited
            if each.span.within(self._whole).duration_s < span.duration_s - _SAME_S
        ]
        same = [old.span for old in self._held if old.values == label.values]
        return changes + [self._on(label, part) for part in _outside(span, narrower) if _outside(part, same)]

    def conflict(self, label: Label, mark: ExportMark | None, changes: list[Label]) -> str | None:
        """What the library now says instead, if it has changed there since the export."""
        touched = [
            old
            for old in self._held
            if any(old.span.overlap_s(each.span) > _SAME_S and old.values != each.values for each in changes)
        ]
        if self._is_as_exported(label, mark):
            rivals, is_cleared = touched, False
        elif mark:
            rivals = [old for old in touched if not self._was_exported(old)]
            was_held, is_held = (
                any(old.span.overlap_s(mark.span) for old in labels) for labels in (self._history, self._held)
            )
            is_cleared = mark.had_any(label.kind) and was_held and not is_held
        else:
            # Without a mark, a label that the library once had is most likely an old export's.
            span = label.span.within(self._whole)
            was_held = any(
                old.values == label.values and not _outside(span, [old.span]) for old in self._history
            )
            rivals, is_cleared = touched if was_held else [], was_held
        return ", ".join(dict.fromkeys(old.text for old in rivals)) or ("nothing" if is_cleared else None)

    def _was_exported(self, label: Label) -> bool:
        spans = [mark.span for mark in self._marks if mark.had(label.kind, label.importable_text)]
        return not _outside(label.span.within(self._whole), spans)

    def _on(self, label: Label, span: Span) -> Label:
        return replace(
            label, start_s=span.start_s or None, end_s=None if span.end_s >= self._whole.end_s else span.end_s
        )


def _is_same(one: Span, other: Span) -> bool:
    return abs(one.start_s - other.start_s) <= _SAME_S and abs(one.end_s - other.end_s) <= _SAME_S


def _outside(span: Span, others: Iterable[Span]) -> list[Span]:
    """What is left of `span` without `others`, ignoring slivers from rounding."""
    parts = [span]
    for other in others:
        parts = [rest for part in parts for rest in part.without(other)]
    return [part for part in parts if part.duration_s > _SAME_S]
