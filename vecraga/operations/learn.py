"""`learn`: self-labelling in rounds. It computes from one snapshot, and locks the library only to commit."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import batched
from typing import Any

import numpy as np

from vecraga.errors import UsageError
from vecraga.learning.content import Frames, Stretch, learn_content
from vecraga.learning.neighbours import neighbourhoods
from vecraga.learning.rounds import Outcome, Round, RoundInputs, learn_names
from vecraga.results import KindReport, LearnReport, RoundReport
from vecraga.state.corrections import content_labels, labelled_frames, with_content_features
from vecraga.state.labels import HumanLabels, Label
from vecraga.state.library_state import LibraryState
from vecraga.state.passage_pool import PassagePool
from vecraga.state.passages import performance_number
from vecraga.state.predictions import trainer
from vecraga.state.records import Features
from vecraga.state.splits import contours_of, split_groups
from vecraga.state.transaction import Transaction
from vecraga.voice.timeline import CONTENTS, FRAME_S

_LEARNT_KINDS = ("content", "singer", "raga")
_MOST_HELD_OUT = 200
_CONTENT_RECORDINGS_PER_ROUND = 30
_CONTENT_FRAMES = round(1200 / FRAME_S)
_ROUGH_BELOW_RECORDINGS = 20


def learn(state: LibraryState, rounds: int, of: str | None, progress: Callable[[str], None]) -> LearnReport:
    if rounds < 1:
        raise UsageError("Ask for at least one round.")
    if of not in (None, *_LEARNT_KINDS):
        raise UsageError(f"{of!r} cannot be learnt. Use {', '.join(_LEARNT_KINDS)}.")
    kinds = [of] if of else _LEARNT_KINDS
    reports, labels = [], []
    for kind in kinds:
        human = HumanLabels(state.logged_labels(kind=kind), kind)
        if not human.names:
            reports.append(KindReport(kind, notes=[f"No person has given a {kind} label to learn from."]))
            continue
        progress(kind)
        outcome = (content_rounds if kind == "content" else name_rounds)(state, human, rounds)
        reports.append(_report(state, human, outcome, rounds))
        labels += [label for each in outcome.rounds if each.kept for label in each.added]
    with Transaction(state.folder, "learn").commit() as transaction:
        if not transaction.before.label_log.equals(state.label_log):
            human_now = {
                kind: HumanLabels(transaction.before.logged_labels(kind=kind), kind) for kind in kinds
            }
            labels = [label for label in labels if human_now[label.kind].allows(label)]
        withdrawn = _replace_self_labels(transaction, kinds, labels)
        counts = ", ".join(f"{count} {kind}" for kind, count in Counter(each.kind for each in labels).items())
        transaction.summary = f"self-labels: {counts or 'none'}" + (
            f"; {withdrawn} withdrawn" if withdrawn else ""
        )
    return LearnReport(reports, len(labels), withdrawn, transaction.summary)


def _replace_self_labels(transaction: Transaction, kinds: Sequence[str], labels: list[Label]) -> int:
    """Writes only where something changes. Returns how many of the old ones have no successor."""
    old: dict[tuple[str, str], set[Label]] = defaultdict(set)
    new: dict[tuple[str, str], set[Label]] = defaultdict(set)
    for kind in kinds:
        for found in transaction.before.labels(transaction.before.analysed["recording"], kind).values():
            for label in found:
                if label.is_self_label:
                    old[label.recording, kind].add(label)
    for label in labels:
        new[label.recording, label.kind].add(label)
    withdrawals = [Label(*key, (), source="round") for key in old if old[key] != new[key]]
    added = [each for each in labels if old[each.recording, each.kind] != new[each.recording, each.kind]]
    transaction.save_labels(withdrawals + added)
    again = {replace(label, round=None) for label in labels}
    return sum(replace(label, round=None) not in again for found in old.values() for label in found)


def _report(state: LibraryState, human: HumanLabels, outcome: Outcome[list[Label]], asked: int) -> KindReport:
    rounds = [
        RoundReport(
            each.number,
            len(each.added),
            dict(Counter(label.importable_text for label in each.added).most_common()),
            each.accuracy,
            each.kept,
        )
        for each in outcome.rounds
    ]
    notes = []
    if len(rounds) < asked and all(each.kept for each in rounds):
        notes.append(f"Nothing {'more ' if rounds else ''}is sure enough to label.")
    if outcome.accuracy_before is None:
        needs = "four recordings" if human.kind == "content" else "two recordings for each of two names"
        notes.append(f"Too few labels to measure held-out accuracy, so no round is checked: label {needs}.")
    elif outcome.tested < _ROUGH_BELOW_RECORDINGS:
        notes.append(f"Only {outcome.tested} recordings can be held out, so the accuracy is rough.")
    if human.kind == "raga" and state.pipeline.raga_model and outcome.accuracy_before is not None:
        notes.append("This library's raga model may have been fitted on them, which flatters the accuracy.")
    if human.cleared:
        notes.append(
            f"{len(human.cleared)} recording(s) are left alone where a person cleared the {human.kind}."
        )
    tested = 0 if outcome.accuracy_before is None else outcome.tested
    return KindReport(human.kind, tested, outcome.accuracy_before, rounds, notes)


def name_rounds(state: LibraryState, human: HumanLabels, rounds: int) -> Outcome[list[Label]]:
    pool = PassagePool(state, human.kind)
    state.forget()  # the pool has its own copy of every item's vectors
    if not (ids := pool.ids):
        return Outcome(0, None, [])
    direct = [row for row, label in enumerate(pool.labels) if label.is_truth]
    # Two encodings of one performance must not vouch for each other.
    copies = split_groups(
        state, contours_of(state, sorted({ids[row] for row in direct})[:_MOST_HELD_OUT]), {}
    )
    first_of = {group: id_ for id_, group in reversed(copies.items())}
    is_open, refused = np.ones(len(ids), bool), {}
    for row, id_ in enumerate(ids):
        if id_ in copies:
            pool.batch.performances[row] = performance_number(first_of[copies[id_]])
        if id_ in human.said:
            is_open[row] = human.is_silent_on(id_, pool.span(row))
            if row not in pool.given and (name := human.refused_name(id_, pool.span(row))):
                refused[row] = name
    around = neighbourhoods(pool.batch.vectors, pool.batch.performances)
    inputs = RoundInputs(
        pool.batch, around, pool.given, is_open, trainer(state, human.kind), refused, pool.with_windows
    )

    def self_labels(added: dict[int, str]) -> list[Label]:
        named = zip(pool.passages(added), added.values(), strict=True)
        return [Label(each.recording or "", human.kind, (name,), *each.label_span) for each, name in named]

    return _labelled(
        learn_names(inputs, [row for row in direct if ids[row] in copies], rounds=rounds), self_labels
    )


def content_rounds(state: LibraryState, human: HumanLabels, rounds: int) -> Outcome[list[Label]]:
    labels = content_labels(state, self_labels=False)
    if not (given := dict(sorted(labelled_frames(state, labels).items()))):
        return Outcome(0, None, [])
    # Ids are hashes, so their order is a fair sample that does not change from run to run.
    unlabelled = sorted(
        (each for each in with_content_features(state) if each.id not in human.said), key=lambda each: each.id
    )
    sample = unlabelled[: rounds * _CONTENT_RECORDINGS_PER_ROUND]
    batches = [
        {each.id: _first_minutes(state.features(each)) for each in batch}
        for batch in batched(sample, math.ceil(len(sample) / rounds) or 1, strict=False)
    ]
    truth = [id_ for id_ in given if all(label.is_truth for label in labels[id_])]
    return _labelled(learn_content(given, batches, truth), lambda added: list(map(_content_label, added)))


def _first_minutes(features: Features) -> Frames:
    return tuple(features.arrays[name][:_CONTENT_FRAMES].copy() for name in ("content", "content_features"))


def _content_label(stretch: Stretch) -> Label:
    start_s, end_s = stretch.frames.start * FRAME_S, stretch.frames.stop * FRAME_S
    return Label(stretch.recording, "content", (CONTENTS[stretch.content],), start_s, end_s)


def _labelled(outcome: Outcome, labels_of: Callable[[Any], list[Label]]) -> Outcome[list[Label]]:
    rounds = [
        Round(
            each.number,
            [replace(label, source="round", round=each.number) for label in labels_of(each.added)],
            each.accuracy,
            each.kept,
        )
        for each in outcome.rounds
    ]
    return Outcome(outcome.tested, outcome.accuracy_before, rounds)
