"""Labels, and which of them hold where. A label belongs to a recording and a span, never to a vector."""

import math
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace

from vecraga.audio.spans import Span
from vecraga.label_rules import ITEM, METADATA, SOURCE_RANKS, UNCHECKED_SOURCES, title_in
from vecraga.learning.training_set import SELF_LABEL, Given
from vecraga.raga.names import display_name, unambiguous_name
from vecraga.results import ShownLabel
from vecraga.state.records import Recording

KINDS = ("raga", "singer", "tonic", "content", "tradition")


@dataclass(frozen=True)
class Label:
    recording: str
    kind: str
    """raga, singer, tonic, content, tradition, `ITEM`, or a field."""
    values: tuple[str, ...]
    """One value, or several singers. None at all clears what was there."""
    start_s: float | None = None
    end_s: float | None = None
    source: str = "label"
    round: int | None = None
    cut_from_whole: bool = False
    """What is left of a label on the whole recording, after another has covered a part."""

    overrides: bool | None = False
    """Given with `--replace`, so that it replaces labels of any rank. None in format 1."""

    @classmethod
    def from_row(cls, row: dict) -> Label:
        placed = (row["start_s"], row["end_s"], row["source"], row["round"])
        return cls(row["recording"], row["kind"], tuple(row["values"]), *placed, overrides=row["overrides"])

    def replaces(self, old: Label) -> bool:
        if not self.values:  # a round or a group withdraws only its own labels, and self-labels
            return self.is_truth or old.source in (self.source, "round")
        if self.overrides is None:  # in format 1, every source of truth had the highest rank
            return self.is_truth or (not old.is_truth and self.rank >= old.rank)
        return self.overrides or self.rank >= old.rank

    def without(self, span: Span) -> list[Label]:
        if not self.span.overlap_s(span):
            return [self]
        was_whole = self.is_whole or self.cut_from_whole
        return [replace(self.on(part), cut_from_whole=was_whole) for part in self.span.without(span)]

    def on(self, span: Span, duration_s: float = math.inf) -> Label:
        """On another span. An end that reaches `duration_s` is left open."""
        return replace(
            self, start_s=span.start_s or None, end_s=None if span.end_s >= duration_s else span.end_s
        )

    @property
    def span(self) -> Span:
        """An open end is infinite."""
        return Span(self.start_s or 0.0, math.inf if self.end_s is None else self.end_s)

    @property
    def is_whole(self) -> bool:
        return not self.start_s and self.end_s is None

    @property
    def rank(self) -> int:
        return SOURCE_RANKS[self.source]

    @property
    def is_truth(self) -> bool:
        return self.source not in UNCHECKED_SOURCES

    @property
    def is_self_label(self) -> bool:
        return self.rank == SELF_LABEL

    @property
    def is_metadata(self) -> bool:
        return self.kind.startswith(METADATA)

    @property
    def name(self) -> str:
        """Its kind, as people call it."""
        return self.kind.removeprefix(METADATA)

    @property
    def text(self) -> str:
        return display_name(self.values[0]) if self.kind == "raga" and self.values else "; ".join(self.values)

    @property
    def importable_text(self) -> str:
        return unambiguous_name(self.values[0]) if self.kind == "raga" else self.text

    @property
    def given(self) -> Given:
        return Given(self.values, self.rank, self.round or 0)

    def shown(self, recording: Recording) -> ShownLabel:
        key = self.values[0] if self.kind == "raga" else None
        return ShownLabel(
            self.name,
            self.text,
            *self.span.within(recording.span),
            self.source,
            self.round,
            key,
        )


def fields_on(labels: Iterable[Label], item: Span) -> dict[str, str]:
    half_s = item.duration_s / 2
    return {
        each.name: each.text for each in labels if each.span.overlap_s(item) > half_s and each.is_metadata
    }


def title_on(labels: Iterable[Label], item: Span) -> str | None:
    return title_in(fields_on(labels, item))


def shown_labels(labels: Iterable[Label], recording: Recording) -> list[ShownLabel]:
    return [label.shown(recording) for label in labels if not label.is_metadata and label.kind != ITEM]


def in_force(log: Iterable[Label]) -> dict[str, list[Label]]:
    """By recording, what remains of each label once later ones have replaced or cleared parts of it.

    The recordings come in the order of their latest labels.
    """
    held: dict[str, dict[str, list[Label]]] = {}
    for label in log:
        by_kind = held[label.recording] = held.pop(label.recording, {})
        by_kind[label.kind] = apply_label(by_kind.get(label.kind, []), label)
    found = {id_: [label for labels in by_kind.values() for label in labels] for id_, by_kind in held.items()}
    return {id_: labels for id_, labels in found.items() if labels}


def apply_label(held: list[Label], new: Label) -> list[Label]:
    """The labels of one recording and kind, in order of time, after one more."""
    span, kept, added = new.span, [], [new] if new.values else []
    # They do not overlap, so their ends are in order too.
    first = bisect_left(held, span.start_s, key=lambda label: label.span.end_s)
    stop = max(first, bisect_right(held, span.end_s, key=lambda label: label.span.start_s))
    for old in held[first:stop]:
        if not old.span.overlap_s(span):
            kept.append(old)
        elif new.replaces(old):
            kept += old.without(span)
        else:
            kept.append(old)
            added = [rest for part in added for rest in part.without(old.span)]
    return held[:first] + sorted(kept + added, key=lambda label: label.span) + held[stop:]


def label_over(labels: Iterable[Label], kind: str, span: Span) -> Label | None:
    """The label of this kind that covers more than half of `span`."""
    for label in labels:
        if label.kind == kind and label.span.overlap_s(span) > span.duration_s / 2:
            return label
    return None


def human_label_over(labels: Iterable[Label], kind: str, span: Span) -> Label | None:
    """The same, unless it is a self-label."""
    label = label_over(labels, kind, span)
    return label if label and not label.is_self_label else None


def is_labelled(labels: Iterable[Label], span: Span) -> bool:
    """Whether people's labels, all of one kind, together cover more than half of `span`."""
    return (
        sum(label.span.overlap_s(span) for label in labels if not label.is_self_label) > span.duration_s / 2
    )


class HumanLabels:
    """What self-labels must yield to: the names that people use, and where they labelled or cleared."""

    def __init__(self, log: Iterable[Label], kind: str) -> None:
        self.kind = kind
        self.said: dict[str, list[Label]] = defaultdict(list)
        self._refused: dict[str, list[Label]] = defaultdict(list)
        proposed: dict[str, list[Label]] = defaultdict(list)
        for label in log:
            earlier = proposed[label.recording]
            if label.is_self_label:
                earlier[:] = [*earlier, label] if label.values else []
                continue
            self.said[label.recording].append(label)
            if not label.values:
                self._refused[label.recording] += [old for old in earlier if old.span.overlap_s(label.span)]
            earlier[:] = [old for old in earlier if not old.span.overlap_s(label.span)]
        standing = in_force(label for labels in self.said.values() for label in labels)
        self.names = {label.values for labels in standing.values() for label in labels}
        self.cleared = self.said.keys() - standing.keys()

    def is_silent_on(self, recording: str, span: Span) -> bool:
        return not any(label.span.overlap_s(span) for label in self.said.get(recording, []))

    def refused_name(self, recording: str, span: Span) -> str | None:
        """The self-label that a person cleared here."""
        refused = self._refused.get(recording, [])
        return next((label.values[0] for label in refused if label.span.overlap_s(span)), None)

    def allows(self, label: Label) -> bool:
        has_source = bool(self.names) if self.kind == "content" else label.values in self.names
        return has_source and self.is_silent_on(label.recording, label.span)
