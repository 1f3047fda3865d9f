"""Labels, and which of them hold where. A label hangs on a recording and a span, never on a vector."""

import math
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace

from vecraga.audio.windows import Span

METADATA = "metadata:"
"""A sheet's other columns are labels of the kind `metadata:COLUMN`."""

DIRECT = 2
RANKS = {
    "label": DIRECT,
    "sheet": DIRECT,
    "pattern": DIRECT,
    "ingest": DIRECT,
    "dataset": DIRECT,
    "group": 1,
    "tag": 1,
    "round": 0,
}
"""By source. A label never covers one of higher rank; among equals the later wins."""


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
    def is_direct(self) -> bool:
        """Given by a person for this very recording. Only these are truth."""
        return RANKS[self.source] == DIRECT

    @property
    def is_self_label(self) -> bool:
        return self.source == "round"


def in_force(log: Iterable[Label]) -> dict[str, list[Label]]:
    """By recording, what remains of each label once the others have covered or cleared parts of it."""
    histories: dict[tuple[str, str], list[Label]] = defaultdict(list)
    for label in log:
        history = histories[label.recording, label.kind]
        if label.values:
            history.append(label)
        else:
            # A round or a group withdraws only its own labels, and self-labels.
            spared = (
                []
                if label.is_direct
                else [old for old in history if old.source not in (label.source, "round")]
            )
            history[:] = spared + _outside([old for old in history if old not in spared], label.span)
    found: dict[str, list[Label]] = defaultdict(list)
    for (recording, _), history in histories.items():
        visible: list[Label] = []
        for label in sorted(history, key=lambda label: RANKS[label.source]):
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
