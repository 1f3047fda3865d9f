"""`learn`: self-labelling in rounds. It computes from one snapshot, and locks the library only to commit."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from vecraga.errors import UsageError
from vecraga.library.core.contents import Contents
from vecraga.library.core.folder import LibraryFolder
from vecraga.library.core.label_log import Label
from vecraga.library.core.operations import Change, Operation
from vecraga.library.core.saving import save_labels
from vecraga.library.labels.spelling import shown_values
from vecraga.library.rounds.peoples_word import PeoplesWord

if TYPE_CHECKING:
    from vecraga.learning.gating import Outcome

KINDS = ("content", "singer", "raga")
ROUNDS = 3
_ROUGH_BELOW_RECORDINGS = 20


@dataclass(frozen=True)
class RoundReport:
    round: int
    added: int
    """Self-labels. Those of a round that is not kept are counted, but not stored."""
    by_name: dict[str, int]
    accuracy: float | None
    """On held-out direct labels, after this round. None if they are too few."""
    kept: bool


@dataclass(frozen=True)
class KindReport:
    kind: str
    held_out: int = 0
    """The recordings that accuracy is measured on."""
    accuracy_before: float | None = None
    rounds: list[RoundReport] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class LearnReport:
    kinds: list[KindReport]
    self_labels: int
    """In force now, of these kinds."""
    withdrawn: int
    """Names that an earlier `learn` gave, and this one does not."""
    summary: str


def learn(
    library: LibraryFolder,
    *,
    rounds: int = ROUNDS,
    of: str | None = None,
    progress: Callable[[str], None] = lambda kind: None,
) -> LearnReport:
    """Spread people's labels to the unlabelled audio that surely shares them, as one operation.

    It starts afresh from people's labels, so an earlier `learn` has no say and its self-labels are replaced.
    `of` is content, singer or raga. `progress` is told each kind as work on it starts.
    """
    from vecraga.library.rounds.round_labels import content_rounds, name_rounds

    if rounds < 1:
        raise UsageError("Ask for at least one round.")
    if of not in (None, *KINDS):
        raise UsageError(f"{of!r} cannot be learnt. Use {', '.join(KINDS)}.")
    contents, kinds = library.contents(), [of] if of else KINDS
    reports, labels = [], []
    for kind in kinds:
        word = PeoplesWord(contents, kind)
        if not word.names:
            reports.append(KindReport(kind, notes=[f"No person has given a {kind} label to learn from."]))
            continue
        progress(kind)
        outcome = (content_rounds if kind == "content" else name_rounds)(contents, word, rounds)
        reports.append(_report(contents, word, outcome, rounds))
        labels += [label for each in outcome.rounds if each.kept for label in each.added]
    with Operation(library, "learn").change() as change:
        if not change.before.label_log.equals(contents.label_log):
            words = {kind: PeoplesWord(change.before, kind) for kind in kinds}
            labels = [label for label in labels if words[label.kind].allows(label)]
        withdrawn = _replace_self_labels(change, kinds, labels)
        counts = ", ".join(f"{count} {kind}" for kind, count in Counter(each.kind for each in labels).items())
        change.summary = f"self-labels: {counts or 'none'}" + (
            f"; {withdrawn} withdrawn" if withdrawn else ""
        )
    return LearnReport(reports, len(labels), withdrawn, change.summary)


def _replace_self_labels(change: Change, kinds: Sequence[str], labels: list[Label]) -> int:
    """Writes only where something changes. Returns how many of the old ones have no successor."""
    old: dict[tuple[str, str], set[Label]] = defaultdict(set)
    new: dict[tuple[str, str], set[Label]] = defaultdict(set)
    for kind in kinds:
        for found in change.before.labels(change.before.analysed["recording"], kind).values():
            for label in found:
                if label.is_self_label:
                    old[label.recording, kind].add(label)
    for label in labels:
        new[label.recording, label.kind].add(label)
    withdrawals = [Label(*key, (), source="round") for key in old if old[key] != new[key]]
    added = [each for each in labels if old[each.recording, each.kind] != new[each.recording, each.kind]]
    save_labels(change, withdrawals + added)
    again = {replace(label, round=None) for label in labels}
    return sum(replace(label, round=None) not in again for found in old.values() for label in found)


def _report(contents: Contents, word: PeoplesWord, outcome: Outcome[list[Label]], asked: int) -> KindReport:
    rounds = [
        RoundReport(
            each.number,
            len(each.added),
            dict(Counter(map(shown_values, each.added)).most_common()),
            each.accuracy,
            each.kept,
        )
        for each in outcome.rounds
    ]
    notes = []
    if len(rounds) < asked and all(each.kept for each in rounds):
        notes.append(f"Nothing {'more ' if rounds else ''}is sure enough to label.")
    if outcome.accuracy_before is None:
        needs = "four recordings" if word.kind == "content" else "two recordings for each of two names"
        notes.append(f"Too few labels to measure held-out accuracy, so no round is checked: label {needs}.")
    elif outcome.tested < _ROUGH_BELOW_RECORDINGS:
        notes.append(f"Only {outcome.tested} recordings can be held out, so the accuracy is rough.")
    if word.kind == "raga" and contents.recipe.raga_model and outcome.accuracy_before is not None:
        notes.append("This library's raga model may have been fitted on them, which flatters the accuracy.")
    if word.cleared:
        notes.append(
            f"{len(word.cleared)} recording(s) are left alone where a person cleared the {word.kind}."
        )
    tested = 0 if outcome.accuracy_before is None else outcome.tested
    return KindReport(word.kind, tested, outcome.accuracy_before, rounds, notes)
