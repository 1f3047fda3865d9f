"""`label --rename`: give a singer or a raga another name in every label."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from vecraga.errors import AmbiguousRaga, UsageError, VecragaError
from vecraga.operations.label_changes import ChangeOptions, apply_and_report
from vecraga.operations.spelling import Speller, tidy_name
from vecraga.raga.catalogue import by_key, ragas_by_key
from vecraga.raga.names import OWN_PREFIX, is_name_of, name_key, unambiguous_name
from vecraga.results import LabelReport
from vecraga.state.labels import Label, in_force
from vecraga.state.library_state import LibraryState

_KINDS = ("singer", "raga")


def rename(
    folder: Path, old: str, new: str, kind: str | None, tradition: str | None, options: ChangeOptions
) -> LabelReport:
    if kind not in (None, *_KINDS):
        raise UsageError(f"Only a singer or a raga can be renamed, not {kind!r}.")
    with options.transaction(folder, "rename") as transaction:
        state = transaction.before
        labels = _labels_called(state, old, [kind] if kind else _KINDS, tradition)
        speller, is_respelt = Speller(state), name_key(old) == name_key(new)

        def singers(label: Label) -> Iterator[str]:
            for name in label.values:
                if name_key(name) != name_key(old):
                    yield name
                else:
                    yield from [tidy_name(new)] if is_respelt else speller.singers([new])

        def raga(label: Label) -> str:
            was = label.values[0]
            own_tradition = state.assumed_tradition() if was.startswith(OWN_PREFIX) else by_key(was).tradition
            key = speller.raga(new, tradition or own_tradition)
            return OWN_PREFIX + tidy_name(new) if is_respelt and key.startswith(OWN_PREFIX) else key

        renamed = [
            replace(
                each, values=(raga(each),) if each.kind == "raga" else tuple(dict.fromkeys(singers(each)))
            )
            for each in labels
        ]
        report = LabelReport(0, "", [], list(speller.notes))
        return apply_and_report(transaction, renamed, f"renamed {old} to {new}", report, options)


def _labels_called(
    state: LibraryState, name: str, kinds: Sequence[str], tradition: str | None
) -> list[Label]:
    """The labels of the one singer or raga with this name, also on removed recordings."""

    def is_called(label: Label) -> bool:
        if label.kind == "raga":
            return is_name_of(name, label.values[0], tradition)
        return name_key(name) in map(name_key, label.values)

    held = in_force(state.logged_labels(state.analysed["recording"]))
    labels = [each for own in held.values() for each in own if each.kind in kinds and is_called(each)]
    if not labels:
        where = f" in the tradition {tradition}" if tradition else ""
        raise VecragaError(f"No label has a {' or '.join(kinds)} called {name!r}{where}.")
    if len({each.kind for each in labels}) > 1:
        raise UsageError(f"{name!r} is both a singer and a raga here. Add --only singer or --only raga.")
    # A raga of one's own goes with its namesake, which the catalogue may have gained since.
    keys = sorted({each.values[0] for each in labels if each.kind == "raga"} & ragas_by_key().keys())
    if keys[1:]:
        choices = " or ".join(map(unambiguous_name, keys))
        raise AmbiguousRaga(f"{name!r} could be {choices}. Write one of those.", keys)
    return labels
