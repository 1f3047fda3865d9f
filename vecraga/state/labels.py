"""Labels, and which of them hold where. A label belongs to a recording and a span, never to a vector."""

import math
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace

from vecraga.audio.spans import Span
from vecraga.learning.classifier import DIRECT, SELF_LABEL, Given
from vecraga.raga.names import display_name
from vecraga.results import SOURCE_RANKS, ShownLabel
from vecraga.state.records import Recording

METADATA = "metadata:"
"""A sheet's other columns are labels of the kind `metadata:COLUMN`."""

KINDS = ("raga", "singer", "tonic", "content", "tradition")


@dataclass(frozen=True)
class Label:
    recording: str
    kind: str
    """raga, singer, tonic, content, tradition, or metadata."""
    values: tuple[str, ...]
    """One value, or several singers. None at all clears what was there."""
    start_s: float | None = None
    end_s: float | None = None
    source: str = "label"
    round: int | None = None
    cut_from_whole: bool = False
    """What is left of a label on the whole recording, after another has covered a part."""

    @classmethod
    def from_row(cls, row: dict) -> Label:
        values = tuple(row["values"])
        return cls(
            row["recording"], row["kind"], values, row["start_s"], row["end_s"], row["source"], row["round"]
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
    def is_direct(self) -> bool:
        """Given by a person for this very recording. Only these are truth."""
        return self.rank == DIRECT

    @property
    def is_self_label(self) -> bool:
        return self.rank == SELF_LABEL

    @property
    def is_metadata(self) -> bool:
        return self.kind.startswith(METADATA)

    @property
    def text(self) -> str:
        return display_name(self.values[0]) if self.kind == "raga" else "; ".join(self.values)

    @property
    def given(self) -> Given:
        return Given(self.values, self.rank, self.round or 0)

    def shown(self, recording: Recording) -> ShownLabel:
        key = self.values[0] if self.kind == "raga" else None
        return ShownLabel(
            self.kind, self.text, *self.span.within(recording.span), self.source, self.round, key
        )


def shown_labels(labels: Iterable[Label], recording: Recording) -> list[ShownLabel]:
    return [label.shown(recording) for label in labels if not label.is_metadata]


def in_force(log: Iterable[Label]) -> dict[str, list[Label]]:
    """By recording, what remains of each label once the others have covered or cleared parts of it."""
    histories: dict[tuple[str, str], list[Label]] = defaultdict(list)
    for label in log:
        history = histories[label.recording, label.kind]
        if label.values:
            history.append(label)
        else:
            # A round or a group withdraws only its own labels, and self-labels.
            history[:] = [
                rest
                for old in history
                for rest in (
                    _outside([old], label.span)
                    if label.is_direct or old.source in (label.source, "round")
                    else [old]
                )
            ]
    found: dict[str, list[Label]] = defaultdict(list)
    for (recording, _), history in histories.items():
        visible: list[Label] = []
        for label in sorted(history, key=lambda label: label.rank):
            visible = [*_outside(visible, label.span), label]
        found[recording] += sorted(visible, key=lambda label: label.span)
    return {recording: labels for recording, labels in found.items() if labels}


def _outside(labels: list[Label], span: Span) -> list[Label]:
    kept = []
    for label in labels:
        if not label.span.overlap_s(span):
            kept.append(label)
            continue
        label = replace(label, cut_from_whole=label.is_whole or label.cut_from_whole)
        if label.span.start_s < span.start_s:
            kept.append(replace(label, end_s=span.start_s))
        if label.span.end_s > span.end_s:
            kept.append(replace(label, start_s=span.end_s))
    return kept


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
