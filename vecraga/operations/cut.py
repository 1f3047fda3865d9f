"""`cut`: split and join a recording's items. A cut that is joined and made again beside it has moved."""

from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

from vecraga.audio.spans import Span, spans_between
from vecraga.errors import UsageError, VecragaError
from vecraga.label_rules import ITEM, lies_on
from vecraga.notation import format_time
from vecraga.operations.label_changes import ChangeOptions
from vecraga.results import LabelReport
from vecraga.state.cuts import GAP_S, LEAST_ITEM_S, SAME_S, edges_of, item_label, joined_labels, moved_labels
from vecraga.state.items import item_spans
from vecraga.state.labels import Label, in_force
from vecraga.state.library_state import LibraryState
from vecraga.state.targets import id_of, recording_with_id

_CUTS_SHOWN = 3


def cut(
    state: LibraryState, target: Path, at_s: Sequence[float], join_s: Sequence[float], options: ChangeOptions
) -> LabelReport:
    if not at_s and not join_s:
        raise UsageError("Give a time: --at makes a cut, and --join takes one away.")
    with options.transaction(state.folder, "cut") as transaction:
        state = transaction.before
        recording = recording_with_id(state, id_of(state, target))
        if not state.pipeline.has_features(recording):
            raise VecragaError(
                f"{target} was analysed with other models. Run `vecraga ingest --refresh` on it."
            )
        stored, listed = (
            list(item_spans(state, [recording.id], with_gaps=flag)[recording.id].values())
            for flag in (True, False)
        )
        joins = {_between_items(listed, time_s) for time_s in join_s}
        kept_s = [edge_s for edge_s in edges_of(stored) if not any(edge_s in join for join in joins)]
        edges_s = _with_cuts(kept_s, at_s)
        asked_s = [min(edges_s, key=lambda edge_s: abs(edge_s - time_s)) for time_s in at_s]
        changed = [
            span
            for span in spans_between(edges_s)
            if span not in stored or (span in listed and not set(span).isdisjoint(asked_s))
        ]
        held = state.labels([recording.id]).get(recording.id, [])
        labels = _following_labels(held, listed, kept_s, edges_s)
        labels += [item_label(recording.id, span, "label") for span in changed]
        done = [f"joined at {format_time(join.end_s)}" for join in sorted(joins)]
        done += [f"cut at {format_time(time_s)}" for time_s in sorted(set(asked_s))]
        transaction.summary = f"{', '.join(done)} in {Path(state.paths([recording.id])[recording.id]).name}"
        if not options.dry_run:
            transaction.apply_labels(labels)
        after = in_force([*held, *labels]).get(recording.id, [])
        return LabelReport(1, transaction.summary, notes=_disagreements(after, changed))


def _between_items(items: list[Span], time_s: float) -> Span:
    """The cut nearest to a time, from one item's end to the next one's start."""
    cuts = sorted(
        (Span(before.end_s, after.start_s) for before, after in pairwise(items)),
        key=lambda each: abs(each.middle_s - time_s),
    )
    if not cuts or not abs(cuts[0].middle_s - time_s) <= GAP_S:
        nearest = ", ".join(format_time(each.end_s) for each in sorted(cuts[:_CUTS_SHOWN]))
        raise UsageError(
            f"There is no cut within {GAP_S} s of that time. "
            + (f"The nearest are at {nearest}." if cuts else "The recording is one item.")
        )
    return cuts[0]


def _with_cuts(edges_s: list[float], at_s: Sequence[float]) -> list[float]:
    """A time that would leave less than an item beside a cut stands for that cut."""
    start_s, *cuts_s, end_s = edges_s
    for time_s in at_s:
        if not start_s + LEAST_ITEM_S <= time_s <= end_s - LEAST_ITEM_S:
            raise UsageError(
                f"A cut must lie at least {LEAST_ITEM_S:g} s inside the recording, which ends at {format_time(end_s)}."
            )
        if all(abs(time_s - cut_s) >= LEAST_ITEM_S - SAME_S for cut_s in cuts_s):
            cuts_s.append(time_s)
    return sorted([start_s, *cuts_s, end_s])


def _following_labels(
    held: list[Label], items: list[Span], kept_s: list[float], edges_s: list[float]
) -> list[Label]:
    """Between two cuts that stay, labels follow their items if there are as many as before, and else spread."""
    held, labels = [label for label in held if label.kind != ITEM], []
    for stretch in spans_between(kept_s):
        old = [span for span in items if span.overlap_s(stretch)]
        new = [span for span in spans_between(edges_s) if span.overlap_s(stretch)]
        if len(old) == len(new) > 1:
            labels += moved_labels(held, list(zip(old, new, strict=True)))
        elif len(old) > 1:
            for span in new:
                labels += joined_labels(
                    held, span, [each for each in old if each.overlap_s(span) > each.duration_s / 2]
                )
    return labels


def _disagreements(labels: list[Label], spans: list[Span]) -> list[str]:
    notes = []
    for span in spans:
        own = [
            each for each in labels if (each.kind == "raga" or each.is_metadata) and lies_on(each.span, span)
        ]
        for name in dict.fromkeys(each.name for each in own):
            if len(texts := dict.fromkeys(each.text for each in own if each.name == name)) > 1:
                notes.append(
                    f"The item at {format_time(span.start_s)} has more than one {name}: "
                    f"{', '.join(texts)}. Label it to choose."
                )
    return notes
