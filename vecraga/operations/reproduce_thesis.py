"""`reproduce thesis`: the incremental training of Anand Pol's thesis on a library's labels, beside `learn`."""

from collections.abc import Callable, Collection, Mapping, Sequence
from functools import partial
from itertools import compress

import numpy as np

from vecraga.errors import VecragaError, reason
from vecraga.learning.classifier import Ranking
from vecraga.learning.content import self_labelling
from vecraga.learning.folds import group_folds, window_folds
from vecraga.learning.neighbours import neighbourhoods
from vecraga.learning.rounds import RoundInputs, learn_names, with_self_labels
from vecraga.learning.thesis_rounds import PARTS, accuracy_by_round, rotations
from vecraga.learning.training_set import training_set
from vecraga.operations.browse import blocks_of
from vecraga.operations.evaluate_timeline import Marked, by_window, marked_recordings, thesis_windows
from vecraga.results import Reproduction, ScoreTable
from vecraga.runtime.threads import map_on_threads
from vecraga.state.cache import Arrays, digest
from vecraga.state.corrections import labelled_part
from vecraga.state.library_state import LibraryState
from vecraga.state.passages import given_labels, stacked
from vecraga.state.predictions import trainer
from vecraga.state.splits import NothingToTest, Split, Splitting, contours_of, split_groups
from vecraga.voice import separation, thesis_features
from vecraga.voice.thesis_features import WINDOW_S
from vecraga.voice.timeline import FRAME_S, frame_contents

_SINGER_STAGES = (2, 1)
"""How many of the four parts are labelled, then self-labelled. The last is tested."""
_VOCAL_STAGES = (1, 1, 1)
_LEARN_ROUNDS = 3

type Experiment = tuple[Collection[str], Callable[[Arrays], ScoreTable]]
"""The recordings that it needs, and what makes its table from their features."""


def reproduce_thesis(state: LibraryState, on_progress: Callable[[str], None]) -> Reproduction:
    thesis_features.require_thesis_extra()
    experiments, notes = [], []
    for prepare in (_vocal_experiment, _singer_experiment):
        try:
            experiments.append(prepare(state))
        except NothingToTest as reason:
            notes.append(f"Not tested: {reason}")
    if not experiments:
        raise VecragaError("\n".join(["There is nothing to reproduce the thesis on.", *notes]))
    features = _features(state, {id_ for ids, _ in experiments for id_ in ids}, on_progress)
    on_progress("Training the classifiers")
    tables = [measure(features) for _, measure in experiments]
    if (recipe := state.pipeline.voice_recipe) != "default":
        notes.append(f"vecraga's singer row uses this library's recipe, {recipe}, and not the default.")
    return Reproduction(tables, notes)


def _features(state: LibraryState, ids: Collection[str], on_progress: Callable[[str], None]) -> Arrays:
    """By recording, the thesis's features of each 15 s. They take long, and are cached."""

    def of_recording(id_: str, path: str) -> np.ndarray:
        try:
            vocals = map(separation.separate_vocals, blocks_of(state, id_))
            return np.vstack(list(map(thesis_features.thesis_features, vocals)))
        except (OSError, VecragaError) as error:
            raise VecragaError(f"{path}: the thesis's recipe needs its audio ({reason(error)})") from error

    def compute() -> Arrays:
        paths, found = state.paths(ids), {}
        for id_, rows in zip(
            paths, map_on_threads(lambda id_: of_recording(id_, paths[id_]), paths), strict=True
        ):
            found[id_] = rows
            on_progress(f"Spleeter, openSMILE and librosa: {len(found)}/{len(paths)} recordings")
        return found

    source = " ".join([thesis_features.VERSION, *map(str, separation.model_files()), *sorted(ids)])
    return state.cached(f"thesis-{digest(source)}", compute, source=source)


def _singer_experiment(state: LibraryState) -> Experiment:
    split = Split(state, "singer", Splitting({}))
    split.keep_only(
        lambda each: len(each.label.values) == 1 if each.label else False, "it names several singers"
    )
    parts = _parts(split.names.tolist(), split.groups.tolist(), "singer")
    if len(set(split.names)) < 2:
        raise NothingToTest("The thesis tells singers apart, so it needs two.")
    return {label.recording for label in split.labels}, partial(_singer_table, state, split, parts)


def _singer_table(state: LibraryState, split: Split, parts: np.ndarray, stored: Arrays) -> ScoreTable:
    windows, owners = split.windows()
    features = [stored[each.recording or ""][int(each.span.middle_s // WINDOW_S)] for each in windows]
    by_song, leaking = (
        accuracy_by_round(np.array(features), split.names[owners], each, _SINGER_STAGES, with_cosine=True)
        for each in (parts[owners], window_folds(len(owners), folds=PARTS))
    )
    rows = {method: (*by_song[method], *leaking[method]) for method in by_song}
    rows["vecraga, with learn"] = (*_singers_by_learn(state, split, parts), None, None)
    recordings = len({label.recording for label in split.labels})
    size = f"{len(set(split.names))} singers, {recordings} recordings, {len(owners)} windows"
    columns = ("S1", "+ S2 predicted", "S1, split by window", "+ S2 predicted, by window")
    return ScoreTable(f"Tables 4.8 to 4.10: singers, accuracy on S3; {size}", columns, rows)


def _singers_by_learn(state: LibraryState, split: Split, parts: np.ndarray) -> list[float]:
    """Accuracy per window before and after `learn`, which is kept from the tested part."""
    whole, labels, fit = stacked(split.passages), given_labels(split.passages), trainer(state, "singer")
    sampled = stacked(
        [each.at_most(budget) for each, budget in zip(split.passages, split.budgets, strict=True)]
    )
    right = np.zeros(2)
    for (labelled, unlabelled), tested in rotations(parts, _SINGER_STAGES):
        rows = np.flatnonzero(~tested)
        passages, queries = whole.take(rows), sampled.take(np.flatnonzero(tested))
        given = {at: labels[row] for at, row in enumerate(rows.tolist()) if labelled[row]}
        around = neighbourhoods(passages.vectors, passages.performances)
        outcome = learn_names(
            RoundInputs(passages, around, given, unlabelled[rows], fit), given, rounds=_LEARN_ROUNDS
        )
        added = {row: name for each in outcome.rounds if each.kept for row, name in each.added.items()}
        for stage, known in enumerate([given, with_self_labels(given, added)]):
            answers = Ranking.of(fit(training_set(passages, known)).predict(queries.each_window()))
            right[stage] += np.sum(answers.names[:, 0] == split.names[tested][queries.owners])
    return (right / len(sampled.windows)).tolist()


def _vocal_experiment(state: LibraryState) -> Experiment:
    marked = {
        id_: each
        for id_, each in marked_recordings(state, Splitting({}))[0].items()
        if thesis_windows(each[1])
    }
    group_of = split_groups(state, contours_of(state, marked), {})
    parts = _parts([0] * len(marked), [group_of[id_] for id_ in marked], "content")
    return marked, partial(_vocal_table, marked, parts)


def _vocal_table(marked: Mapping[str, Marked], parts: np.ndarray, stored: Arrays) -> ScoreTable:
    features = [
        stored[id_][round(rows.start * FRAME_S / WINDOW_S)]
        for id_, (_, truth) in marked.items()
        for rows in thesis_windows(truth)
    ]
    names = [by_window(truth, truth) for _, truth in marked.values()]
    window_parts = np.repeat(parts, list(map(len, names)))
    rows = accuracy_by_round(
        np.array(features), np.concatenate(names), window_parts, _VOCAL_STAGES, with_cosine=False
    )
    rows["vecraga, keeping every round"] = tuple(
        (_vocal_windows_right(marked, parts) / len(features)).tolist()
    )
    title = (
        f"Tables 4.1 to 4.5: vocal or not, accuracy on D4; {len(marked)} recordings, {len(features)} windows"
    )
    return ScoreTable(title, ("D1", "+ D2 predicted", "+ D3 predicted"), rows)


def _vocal_windows_right(marked: Mapping[str, Marked], parts: np.ndarray) -> np.ndarray:
    """For each round, over all rotations."""
    inputs = {
        id_: (own.arrays["content"], own.arrays["content_features"]) for id_, (own, _) in marked.items()
    }
    right = np.zeros(len(_VOCAL_STAGES))
    for (labelled, *unlabelled), tested in rotations(parts, _VOCAL_STAGES):
        given = [labelled_part(*each) for each in compress(marked.values(), labelled)]
        batches = [dict(compress(inputs.items(), chosen)) for chosen in unlabelled]
        adapters = [adapter for _, adapter in self_labelling(given, batches)]
        for stage in range(len(right)):
            adapter = adapters[min(stage, len(adapters) - 1)]  # rounds end when nothing is sure enough
            for id_, (_, truth) in compress(marked.items(), tested):
                found = by_window(frame_contents(adapter.apply(*inputs[id_])), truth)
                right[stage] += np.sum(np.array(found) == by_window(truth, truth))
    return right


def _parts(names: Sequence, groups: Sequence[int], kind: str) -> np.ndarray:
    parts = group_folds(names, groups, folds=PARTS)
    if len(set(parts)) < PARTS:
        needs = (
            "of one singer"
            if kind == "singer"
            else f"with {WINDOW_S / 2:g} s of content labels in one window"
        )
        raise NothingToTest(f"The thesis's {PARTS} parts need {PARTS} recordings {needs}.")
    return parts
