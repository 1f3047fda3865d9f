"""Applying labels, and reporting the earlier ones that they replace or leave."""

from collections import defaultdict
from contextlib import AbstractContextManager
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from vecraga.label_rules import ITEM
from vecraga.results import LabelReport
from vecraga.state.labels import Label, apply_label
from vecraga.state.transaction import Transaction

_CONTENT_NOTE = (
    "Other recordings' timelines follow this label at once, and their vectors at the next `vecraga ingest`."
)
_LISTED_CHANGES = 10


class ChangeOptions(NamedTuple):
    overrides: bool = False
    """Replace labels of a higher rank too."""
    dry_run: bool = False

    def transaction(self, folder: Path, command: str = "label") -> AbstractContextManager[Transaction]:
        return Transaction(folder, None if self.dry_run else command, skip_if_empty=True).commit()


def apply_and_report(
    transaction: Transaction, labels: list[Label], what: str, report: LabelReport, options: ChangeOptions
) -> LabelReport:
    give_labels(transaction, labels, report, options)
    counts = {"replaced": report.replaced, "of higher rank left": report.left}
    outcome = "".join(f"; {count} label(s) {fate}" for fate, count in counts.items() if count)
    report.summary = transaction.summary = f"{what} on {report.recordings} recording(s){outcome}"
    if report.recordings < len(transaction.before.present) and any(
        label.kind == "content" for label in labels
    ):
        report.notes.append(_CONTENT_NOTE)
    return report


def give_labels(
    transaction: Transaction, labels: list[Label], report: LabelReport, options: ChangeOptions
) -> None:
    """Apply the labels, and report each earlier one that they replace or have to leave."""
    following = {label for label in labels if label.overrides}  # they keep up with a cut that has moved
    labels = [label if label.overrides else replace(label, overrides=options.overrides) for label in labels]
    state = transaction.before
    ids = {label.recording for label in labels}
    held: dict[tuple[str, str], list[Label]] = defaultdict(list)
    for old in (old for own in state.labels(ids).values() for old in own):
        held[old.recording, old.kind].append(old)
    replaced: dict[Label, Label] = {}
    left: dict[Label, Label] = {}
    after = held.copy()
    for new in labels:
        after[new.recording, new.kind] = apply_label(after[new.recording, new.kind], new)
        for old in held[new.recording, new.kind]:
            is_trimmed = new in following and old.without(new.span)
            if (
                old.values != new.values
                and old.span.overlap_s(new.span)
                and old.kind != ITEM
                and not is_trimmed
            ):
                (replaced if new.replaces(old) else left)[old] = new
    # A later row may have put back what an earlier one covered.
    replaced = {old: new for old, new in replaced.items() if old not in after[old.recording, old.kind]}
    report.recordings, report.replaced, report.left = len(ids), len(replaced), len(left)
    for fates, wording in (
        (replaced, "is replaced by {}"),
        (left, "is left, and {} is not applied there (--replace would)"),
    ):
        listed = [(old, new) for old, new in fates.items() if not old.is_self_label]
        paths = state.last_paths({old.recording for old, _ in listed[:_LISTED_CHANGES]})
        for old, new in listed[:_LISTED_CHANGES]:
            fate = wording.format(new.text if new.values else "nothing")
            report.listing.append(f"{paths[old.recording]}: {old.name} {old.text} {fate}.")
        if len(listed) > _LISTED_CHANGES:
            report.listing.append(f"And {len(listed) - _LISTED_CHANGES} more like these.")
    if not options.dry_run:
        transaction.apply_labels(labels)
