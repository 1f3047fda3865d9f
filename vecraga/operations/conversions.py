"""Keeping labels with their audio when files are converted or edited. `ingest` calls this."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import replace
from pathlib import Path

from vecraga.label_rules import ITEM
from vecraga.learning.training_set import DIRECT
from vecraga.state.copies import find_copies, is_deleted, last_label_rows, present_copies
from vecraga.state.labels import Label, in_force
from vecraga.state.library_state import LibraryState
from vecraga.state.transaction import Transaction
from vecraga.store.tables import where_in

_LISTED_LABELS = 4


def follow_conversions(transaction: Transaction, ids: set[str], roots: Collection[Path]) -> list[str]:
    """Give new encodings among `ids` the labels of their originals, and retire originals that are gone.

    Returns notes. A recording is compared once, and the `copies` log keeps the result.
    """
    state = transaction.before
    unchecked = ids - set(state.copy_log["recording"].to_pylist())
    originals = find_copies(state, unchecked) if unchecked else {}
    transaction.log(
        "copies", [{"recording": id_, "original": originals.get(id_)} for id_ in sorted(unchecked)]
    )
    carried = _carried_labels(state, originals)
    transaction.apply_labels(carried)
    labelled = in_force(carried)
    paths = state.paths(labelled)
    known_as = state.last_paths({originals[id_] for id_ in labelled})
    notes = [
        f"{paths[id_]}: is the same audio as {known_as[originals[id_]]}, and has its labels"
        for id_ in labelled
    ]

    links = {original: copy for copy, original in (state.originals | originals).items() if copy in ids}
    replaced = {
        id_
        for id_, copy in links.items()
        if copy in originals or not _is_labelled_since_copied(state, id_, copy)
    }
    replaced |= _take_over_from_copies(transaction, ids, replaced, roots)
    gone = [
        row
        for row in state.files_of(replaced).to_pylist()
        if is_deleted(Path(state.current_path(row)), roots)
    ]
    # A size marks the path as gone. Without one it would count as removed, and stay out if the file came back.
    transaction.log("files", [{"path": row["path"], "size_bytes": -1} for row in gone])
    if gone:
        notes.append(f"{len(gone)} file(s) that are gone have been replaced by their converted copies.")
    if unchecked - originals.keys() or links.keys() - replaced:
        notes += describe_stranded(state, _stranded_near(state, ids, roots) - replaced)
    return notes


def without_audio(state: LibraryState) -> set[str]:
    """The recordings whose path holds other audio now, unless a copy has their labels."""
    kept = {
        *state.files["recording"].to_pylist(),
        *state.removed["recording"].to_pylist(),
        *state.originals.values(),
    }
    last = last_label_rows(state)
    for id_, copies in present_copies(state).items():
        if any(last.get(copy, -1) > last.get(id_, -1) for copy in copies):
            kept.add(id_)
    return last.keys() - kept


def describe_stranded(state: LibraryState, ids: Collection[str]) -> list[str]:
    """For those of these recordings that people labelled: which labels have lost their audio, and what to do."""
    notes, paths = [], state.last_paths(ids)
    for id_, labels in state.labels(ids).items():
        said = [
            "cuts" if each.kind == ITEM else f"{each.name} {each.text}"
            for each in labels
            if not each.is_self_label
        ]
        said = list(dict.fromkeys(said))
        if said and id_ in paths:
            more = f" and {len(said) - _LISTED_LABELS} more" if len(said) > _LISTED_LABELS else ""
            notes.append(
                f"{paths[id_]}: its labels ({', '.join(said[:_LISTED_LABELS])}{more}) are now without audio. "
                f"To move them: vecraga label NEW_FILE --copy-from recording:{id_}"
            )
    return notes


def _take_over_from_copies(
    transaction: Transaction,
    ids: set[str],
    replaced: set[str],
    roots: Collection[Path],
) -> set[str]:
    """For files converted back, as from FLAC to the same WAV: the deleted copies whose newer labels they now get."""
    state, taken = transaction.before, set()
    last, rows = last_label_rows(state), state.label_log
    for id_, copies in present_copies(state).items():
        heirs = [copy for copy in copies if copy in ids]
        if id_ in ids or id_ in replaced or not heirs:
            continue
        files, seen = state.files_of([id_]).to_pylist(), last.get(heirs[-1], -1)
        if (
            files
            and all(is_deleted(Path(state.current_path(row)), roots) for row in files)
            and last.get(id_, seen) >= seen
        ):
            newer = where_in(rows[seen + 1 :], "recording", [id_]).to_pylist()
            transaction.apply_labels([replace(Label.from_row(row), recording=heirs[-1]) for row in newer])
            taken.add(id_)
    return taken


def _carried_labels(state: LibraryState, originals: Mapping[str, str]) -> list[Label]:
    """The originals' whole history, so that ranks and cleared spans carry over too. A copy keeps its own."""
    history: dict[str, list[Label]] = defaultdict(list)
    for label in state.logged_labels({*originals, *originals.values()}):
        history[label.recording].append(label)
    carried = []
    for copy in originals:
        own_kinds = {label.kind for label in history[copy] if label.rank == DIRECT}
        source = originals[copy]
        while not history[source] and source in originals:  # a copy of a copy, both new
            source = originals[source]
        carried += [
            replace(label, recording=copy) for label in history[source] if label.kind not in own_kinds
        ]
    return carried


def _is_labelled_since_copied(state: LibraryState, original: str, copy: str) -> bool:
    """Whether the original has a person's label that was given after the two were linked, and that the copy lacks."""
    linked_at = where_in(state.copy_log, "recording", [copy])["operation"][0].as_py()
    rows = where_in(state.label_log, "recording", [original]).to_pylist()
    kinds = {row["kind"] for row in rows if row["operation"] > linked_at and row["source"] != "round"}
    labels = state.labels([original, copy])
    theirs = {(each.kind, each.values) for each in labels.get(copy, [])}
    return any(
        each.kind in kinds and (each.kind, each.values) not in theirs for each in labels.get(original, [])
    )


def _stranded_near(state: LibraryState, ids: set[str], roots: Collection[Path]) -> set[str]:
    """The recordings under `roots` that this ingest did not find again."""
    missing = (
        set(state.label_log["recording"].unique().to_pylist())
        - ids
        - set(state.removed["recording"].to_pylist())
    )
    near = {
        id_ for id_, path in state.last_paths(missing).items() if any(map(Path(path).is_relative_to, roots))
    }
    located = state.locations(near)
    overwritten = without_audio(state)
    return {
        id_
        for id_ in near
        if id_ in overwritten or (id_ in located and not Path(located[id_].paths[0]).exists())
    }
