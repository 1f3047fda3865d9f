"""Importing an exported sheet: apply only what was edited, and leave alone what the library has changed too."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from vecraga.audio.spans import Span
from vecraga.formats.export_marks import ExportMark
from vecraga.label_rules import ITEM, lies_on, title_in
from vecraga.notation import span_text
from vecraga.operations.label_requests import Request
from vecraga.state.cuts import SAME_S, edges_of, is_same, item_label, moved_labels, outside
from vecraga.state.items import item_spans
from vecraga.state.labels import Label, in_force
from vecraga.state.library_state import LibraryState

type Asked = Sequence[tuple[Request, Label]]

_LEAST_KEPT_SHARE = 1 / 30
"""Minutes that are read as seconds leave an item a sixtieth of its length."""


def merge_export(state: LibraryState, asked: Asked, *, overrides: bool) -> tuple[list[Label], list[str]]:
    """The labels to log for an export's rows, and the conflicts. With `overrides`, the sheet wins those."""
    rows: dict[str, list[tuple[Request, Label]]] = defaultdict(list)
    for request, label in asked:
        rows[label.recording].append((request, label))
    histories: dict[str, list[Label]] = defaultdict(list)
    for label in state.logged_labels(rows):
        histories[label.recording].append(label)
    recordings, spans = state.recordings(rows), item_spans(state, rows)
    labels, conflicts = list[Label](), list[str]()
    for id_, own in rows.items():
        whole, history = recordings[id_].span, histories[id_]
        new_merge = partial(_CutMerge, history, list(spans[id_].values()), whole, overrides=overrides)
        cuts = new_merge()
        placed, edited = cuts.placed(own), []
        retimed = [request for request, _ in own if _is_retimed(request, whole)]
        if retimed and (fault := _fault_in_times([request for request, _ in own], whole, cuts.conflicts)):
            conflicts += cuts.conflicts
            conflicts.append(
                f"{retimed[0].origin}: no row of {retimed[0].path} with an edited time is applied. {fault}"
            )
            cuts = new_merge()
            placed = cuts.placed([pair for pair in own if not _is_retimed(pair[0], whole)])
        marks = {request.exported for request, _ in placed if request.exported}
        for kind in dict.fromkeys(label.kind for _, label in placed):
            same_kind = [pair for pair in placed if pair[1].kind == kind]
            merge = _Merge(same_kind, [each for each in history if each.kind == kind], marks, whole)
            for request, label in merge.rows:
                changes = merge.changes(label, request.exported)
                if changes and not overrides and (now := merge.conflict(label, request.exported, changes)):
                    cuts.conflicts.append(_conflict(request, f"{label.name} {label.text}", now))
                elif changes:
                    edited += changes + cuts.fixing(label, request.exported)
        # Clearing comes first, and narrower labels go on top of wider ones.
        edited = sorted(_joined(edited), key=lambda label: (bool(label.values), -label.span.duration_s))
        labels += cuts.labels() + edited
        conflicts += cuts.conflicts
    return labels, list(dict.fromkeys(conflicts))


def _span(request: Request, whole: Span) -> Span:
    return Span(request.start_s or 0.0, request.end_s or whole.end_s).within(whole)


def _is_retimed(request: Request, whole: Span) -> bool:
    return bool(request.exported and not is_same(_span(request, whole), request.exported.span.within(whole)))


def _fault_in_times(rows: list[Request], whole: Span, conflicts: list[str]) -> str | None:
    """Why one recording's edited times cannot all be applied. Some of them alone would lose an item."""
    if conflicts or any(each.lacks_a_row for each in rows):
        return "They depend on the row that is reported."
    items = {
        (each.exported, _span(each, whole)): each for each in rows if each.exported and each.exported.is_item
    }
    moved = [place for place, each in items.items() if _is_retimed(each, whole)]
    for (mark, _), request in items.items():
        others = [span for other, span in moved if other != mark]
        kept_s = sum(part.duration_s for own, span in items if own == mark for part in outside(span, others))
        if kept_s < _LEAST_KEPT_SHARE * mark.span.duration_s:
            return (
                f"They leave {kept_s:.0f} s of the item on {request.origin}. Write 2:40, not 2.40, for minutes "
                "and seconds. To join two items, delete one's row; for a very short one, use `vecraga cut`."
            )
    return None


def _conflict(request: Request, what: str, now: str) -> str:
    return f"{request.origin}: {what} is not applied, because the library now has {now} there. --replace applies it."


class _CutMerge:
    """One recording's items: as exported, as the sheet has them, and as the library has them now."""

    def __init__(self, history: list[Label], items: list[Span], whole: Span, *, overrides: bool) -> None:
        self._items, self._whole, self._overrides = items, whole, overrides
        self._held = [label for labels in in_force(history).values() for label in labels]
        self._given, self._ever_given = (
            [each.span.within(whole) for each in labels if each.kind == ITEM]
            for labels in (self._held, history)
        )
        self._moves: list[tuple[Span, Span]] = []
        self._cuts: list[Label] = []
        self.conflicts: list[str] = []

    def placed(self, rows: Asked) -> Asked:
        """The labels of each item's row, on the span that the item will have. A conflict leaves its row out."""
        spans = {
            (request.exported, request.start_s, request.end_s): self._merged(request, label)
            for request, label in rows
            if label.kind == ITEM
        }
        found = []
        for request, label in rows:
            place = (request.exported, request.start_s, request.end_s)
            if place not in spans or label.kind == "tradition":
                found.append((request, label))
            elif (moved := spans[place]) and request.exported and label.kind != ITEM:
                mark, span = request.exported._replace(span=moved[0]), self._left_of(moved[1])
                found.append((replace(request, exported=mark), label.on(span, self._whole.end_s - SAME_S)))
        return found

    def _left_of(self, item: Span) -> Span:
        """What an item keeps where only its neighbour's row has moved the cut between them."""
        moved = [new for _, new in self._moves]
        return (
            item
            if item in moved
            else max(outside(item, moved), key=lambda part: part.duration_s, default=item)
        )

    def _merged(self, request: Request, label: Label) -> tuple[Span, Span] | None:
        """The span that a row's item has now, and the one that it gets. Each end is merged by itself."""
        assert request.exported is not None
        asked, exported = label.span.within(self._whole), request.exported.span.within(self._whole)
        is_news = request.exported.is_given and not any(is_same(exported, each) for each in self._ever_given)
        is_changed = is_news or not is_same(asked, exported)
        now = next((each for each in self._items if is_same(each, asked)), None) or next(
            (
                each
                for each in self._items
                if each.overlap_s(exported) > max(each.duration_s, exported.duration_s) / 2
            ),
            None,
        )
        if not is_changed or (now and is_same(now, asked) and now in self._given):
            return now or exported, now or asked
        if now and not is_news:
            ends = list(zip(asked, exported, now, strict=True))
            new = Span(*(held if abs(ours - old) <= SAME_S else ours for ours, old, held in ends))
            is_rival = any(
                min(abs(ours - old), abs(held - old), abs(held - ours)) > SAME_S for ours, old, held in ends
            )
        else:
            new, is_rival = asked, not (now and is_same(now, asked))
        rivals = [each for each in self._given if lies_on(each, exported)]
        if (is_rival and rivals) or new.duration_s <= 0:
            if not self._overrides:
                self.conflicts.append(_conflict(request, f"the item {_times([asked])}", _times(rivals)))
                return None
            new = asked
        self._moves.append((now or exported, new))
        self._cuts.append(label.on(new))
        return now or exported, new

    def fixing(self, label: Label, mark: ExportMark | None) -> list[Label]:
        """The item that a new raga or title makes. An old row does not cut an item that has been joined since."""
        span = label.span.within(self._whole)
        is_naming = label.kind == "raga" or title_in({label.name: label.text})
        is_gone = mark and mark.is_item and not any(is_same(span, each) for each in self._items)
        return (
            [item_label(label.recording, span, label.source)]
            if is_naming and not (is_gone or label.is_whole)
            else []
        )

    def labels(self) -> list[Label]:
        return moved_labels(self._held, self._moves) + self._cuts


class _Merge:
    """One kind of label on one recording: as exported, as the sheet has it, and as the library has it now."""

    def __init__(self, rows: Asked, history: list[Label], marks: set[ExportMark], whole: Span) -> None:
        self._whole = whole
        held = [label for labels in in_force(history).values() for label in labels]
        # A field is exported in its column whoever gave it.
        self._history, self._held = (
            [label for label in labels if label.is_truth or label.is_metadata] for labels in (history, held)
        )
        self.rows = [(self._marked(request, label), label) for request, label in rows]
        self._marks = marks | {request.exported for request, _ in self.rows if request.exported}
        self._unedited = [
            label
            for request, label in self.rows
            if self._is_unedited(label, request.exported)
            and not (request.exported and request.exported.is_item)
        ]

    def _marked(self, request: Request, label: Label) -> Request:
        """An exported Audacity label has no mark. One that is part of a label here has been shortened."""
        if not request.lists_all_labels:
            return request
        span = label.span.within(self._whole)
        around = [old.span.within(self._whole) for old in self._held if old.values == label.values]
        around = [each for each in around if not outside(span, [each])]
        # Where both ends are old ones, the label has more likely grown here since the export.
        edges_s = edges_of([self._whole, *(old.span for old in self._history)])
        is_earlier = all(any(abs(end_s - edge_s) <= SAME_S for edge_s in edges_s) for end_s in span)
        if not around or (is_earlier and not is_same(around[0], span)):
            return request
        return replace(request, exported=ExportMark.of(around[0], {label.kind: label.importable_text}))

    def _is_unedited(self, label: Label, mark: ExportMark | None) -> bool:
        """Whether it is as exported, from this library. Another library's labels are news here."""
        return self._is_as_exported(label, mark) and any(
            old.span.overlap_s(label.span) and old.values == label.values for old in self._history
        )

    def _is_as_exported(self, label: Label, mark: ExportMark | None) -> bool:
        if mark is None or not mark.had(label.kind, label.importable_text):
            return False
        return label.kind == "tradition" or mark.is_item or is_same(label.span.within(self._whole), mark.span)

    def changes(self, label: Label, mark: ExportMark | None) -> list[Label]:
        """What one row's label changes: where it is new, and where its exported span has been given up."""
        if self._is_unedited(label, mark):
            return []
        span, end_s, changes = label.span.within(self._whole), self._whole.end_s, []
        if mark and mark.had_any(label.kind) and not mark.is_item:
            # The row may have been shortened, or split in two.
            kept = [other.span for request, other in self.rows if request.exported == mark]
            for part in outside(mark.span.within(self._whole), kept):
                if any(old.span.overlap_s(part) > SAME_S for old in self._held):
                    changes.append(replace(label, values=()).on(part, end_s))
        # A narrower row that was left alone still holds.
        narrower = [
            each.span
            for each in self._unedited
            if each.span.within(self._whole).duration_s < span.duration_s - SAME_S
        ]
        same = [old.span for old in self._held if old.values == label.values]
        return changes + [label.on(part, end_s) for part in outside(span, narrower) if outside(part, same)]

    def conflict(self, label: Label, mark: ExportMark | None, changes: list[Label]) -> str | None:
        """What the library now says instead, if it has changed there since the export."""
        touched = [
            old
            for old in self._held
            if any(old.span.overlap_s(each.span) > SAME_S and old.values != each.values for each in changes)
            and not (mark and mark.is_item and not lies_on(old.span, mark.span))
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
                old.values == label.values and not outside(span, [old.span]) for old in self._history
            )
            rivals, is_cleared = touched if was_held else [], was_held
        return ", ".join(dict.fromkeys(old.text for old in rivals)) or ("nothing" if is_cleared else None)

    def _was_exported(self, label: Label) -> bool:
        """Whether every row that it lies on had it, or had a narrower row that did."""
        had = [mark.span for mark in self._marks if mark.had(label.kind, label.importable_text)]
        rows = [mark.span for mark in self._marks if lies_on(label.span, mark.span)]
        return bool(rows) and not any(
            lies_on(part, row) for row in rows for part in outside(label.span.within(row), had)
        )


def _joined(labels: list[Label]) -> list[Label]:
    """Each once. A label that was exported on the rows of several items in a run is one label again."""
    joined: list[Label] = []
    for label in sorted(dict.fromkeys(labels), key=lambda each: (each.kind, each.values, each.span)):
        last = joined[-1] if joined else None
        if (
            last
            and label.kind != ITEM
            and last.on(label.span) == label
            and last.span.end_s == label.span.start_s
        ):
            label = label.on(Span(joined.pop().span.start_s, label.span.end_s))
        joined.append(label)
    return joined


def _times(spans: Sequence[Span]) -> str:
    return ", ".join(span_text(*span) for span in spans)
