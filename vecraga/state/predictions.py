"""The library's classifiers, and the one path by which every command predicts a raga or a singer.

The classifiers follow from the labels in force, so a new label counts from the next question on.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import fields
from functools import partial
from itertools import batched, chain
from typing import Any, Literal, overload

import numpy as np
import pyarrow as pa

from vecraga.audio.spans import Span
from vecraga.learning.classifier import Answer, RagaAnswer, SingerAnswer
from vecraga.learning.cohort import Cohort
from vecraga.learning.folds import FOLDS
from vecraga.learning.ragas import RagaClassifier, shipped_model
from vecraga.learning.singers import SingerClassifier
from vecraga.learning.training_set import Trainer, TrainingSet, limit_self_labels
from vecraga.results import Prediction
from vecraga.runtime.threads import map_on_threads
from vecraga.state.cache import Arrays, digest, table_arrays, table_digest, table_in
from vecraga.state.item_vectors import ItemVectors, comparable, item_vectors
from vecraga.state.items import ItemTable, item_table
from vecraga.state.labels import label_over
from vecraga.state.library_state import LibraryState, once_per_state
from vecraga.state.passages import (
    Passage,
    kept_labels,
    library_windows,
    load_embedded,
    performance_number,
    stacked,
)
from vecraga.store.tables import where_in

NO_MELODY = RagaAnswer(None, None, "no melody", [])
NO_SINGING = SingerAnswer(None, "no singing", [])
_NO_VECTOR: dict[str, Answer] = {"raga": NO_MELODY, "singer": NO_SINGING}
OUTDATED = Prediction(None, "needs refresh", None, None)
_PASSAGES_AT_ONCE = 2000
_COHORT_PASSAGES, _COHORT_WINDOWS = 500, 8
_LEAST_OVERLAP_S = 2
_SHORTLISTED_FROM_ITEMS = 2000
_SCHEMA = pa.schema(
    {each.name: pa.float64() if each.name == "probability" else pa.string() for each in fields(Prediction)}
)

type Fold = frozenset[str]
"""The ids of the recordings whose labels a classifier is fitted without."""


def trainer(state: LibraryState, kind: str) -> Trainer:
    """How this library fits a classifier. Its own raga model has another space than the catalogue's scales."""
    if kind == "singer":
        return partial(
            SingerClassifier.fit, cohort=_cohort(state), calibration=state.pipeline.voices.singer_calibration
        )
    return partial(RagaClassifier.fit, model=None if state.pipeline.raga_model else shipped_model())


@once_per_state
def _cohort(state: LibraryState) -> Cohort | None:
    sample = state.sample(_COHORT_PASSAGES)
    ids = [id_ for id_ in sample["recording"].to_pylist() if id_ not in state.originals]

    def compute() -> Arrays:
        sung = [
            passage.at_most(_COHORT_WINDOWS)
            for each in load_embedded(state, "singer", ids)
            if len(each.windows.spans)
            for passage in [each.item_passage(max(each.items, key=lambda item: item.vocal_s))]
            if passage.vector is not None
        ]
        return vars(Cohort.of(stacked(sung))) if sung else {}

    source = state.folder, state.pipeline.tables, ids, table_digest(sample)
    arrays = state.cached("cohort", compute, source=source)
    return Cohort(**arrays) if arrays else None


@overload
def classifier(
    state: LibraryState, kind: Literal["singer"], without: str | None = None
) -> SingerClassifier: ...
@overload
def classifier(state: LibraryState, kind: Literal["raga"], without: str | None = None) -> RagaClassifier: ...
@overload
def classifier(
    state: LibraryState, kind: str, without: str | None = None
) -> RagaClassifier | SingerClassifier: ...
def classifier(
    state: LibraryState, kind: str, without: str | None = None
) -> RagaClassifier | SingerClassifier:
    """Fitted to the labels of this kind; to all of them, or `without` those of one recording and its copies."""
    return _classifier(
        state, kind, _with_copies(state, [without] if without else []), in_catalogue_space=False
    )


def _classifier(
    state: LibraryState, kind: str, left_out: Fold, *, in_catalogue_space: bool
) -> RagaClassifier | SingerClassifier:
    def fit() -> Arrays:
        training = _training_set(state, kind, in_catalogue_space)
        fit = (
            partial(RagaClassifier.fit, model=shipped_model()) if in_catalogue_space else trainer(state, kind)
        )
        fitted = fit(limit_self_labels(training.without(list(map(performance_number, left_out)))))
        assert isinstance(fitted, RagaClassifier | SingerClassifier)
        return fitted.to_arrays()

    name = f"{kind}-{digest(sorted(left_out), in_catalogue_space)}"
    arrays = state.cached(name, fit, source=_version(state, kind))
    return (RagaClassifier if kind == "raga" else SingerClassifier).from_arrays(arrays)


@once_per_state
def _version(state: LibraryState, kind: str) -> str:
    """Of all that predictions of this kind depend on. Fields, and the other kind's labels, are not part of it."""
    labels = where_in(state.label_log, "kind", [kind, "content", "tradition"]).drop_columns("operation")
    stored = state.version_of("recordings", "files", "copies", "items")
    return digest(table_digest(labels), stored, state.pipeline.tables, state.assumed_tradition())


@once_per_state
def _training_set(state: LibraryState, kind: str, in_catalogue_space: bool) -> TrainingSet:
    return library_windows(state, kind, state.all_labels(kind), in_catalogue_space=in_catalogue_space)


@once_per_state
def _folds(state: LibraryState, kind: str) -> dict[str, Fold]:
    """For each recording that a classifier learns from, the recordings that are left out with it."""
    by_name = sorted(kept_labels(state.all_labels(kind)), key=lambda label: label.values)
    # Dealt out in turn, so that a name's recordings are left out one at a time.
    firsts = state.first_originals
    ids = list(dict.fromkeys(firsts.get(label.recording, label.recording) for label in by_name))
    return {
        id_: fold
        for first in range(FOLDS)
        for fold in [_with_copies(state, ids[first::FOLDS])]
        for id_ in fold
    }


def _with_copies(state: LibraryState, ids: Iterable[str]) -> Fold:
    firsts = {state.first_originals.get(id_, id_) for id_ in ids}
    return frozenset(firsts | {id_ for id_, first in state.first_originals.items() if first in firsts})


def predict(state: LibraryState, kind: str, passages: Iterable[Passage], *, top: int) -> list[Any]:
    """A `RagaAnswer` or a `SingerAnswer` for each passage. No recording votes on its own labelled parts."""
    passages = list(passages)
    left_out = _left_out(
        state, kind, ((row, each.recording or "", each.span) for row, each in enumerate(passages))
    )

    def batches(in_catalogue_space: bool) -> Iterator[ItemVectors]:
        asked = list(map(Passage.in_catalogue_space, passages)) if in_catalogue_space else passages
        rows = (row for row, each in enumerate(asked) if each.vector is not None)
        for batch in batched(rows, _PASSAGES_AT_ONCE, strict=False):
            yield ItemVectors(np.array(batch), stacked([asked[row] for row in batch]))

    answers = dict(_answers(state, kind, batches, left_out, top))
    return [answers.get(row, _NO_VECTOR[kind]) for row in range(len(passages))]


def item_answers(
    state: LibraryState, kind: str, items: ItemTable, *, top: int, tradition: str | None = None
) -> Iterator[tuple[int, Answer]]:
    """The same for stored items, by position. Those without a vector are left out."""

    def batches(in_catalogue_space: bool) -> Iterator[ItemVectors]:
        column = "catalogue_vector" if in_catalogue_space else "vector"
        return item_vectors(state, kind, items, tradition=tradition, column=column)

    return _answers(state, kind, batches, _left_out(state, kind, items.places(_folds(state, kind))), top)


def _left_out(state: LibraryState, kind: str, places: Iterable[tuple[int, str, Span]]) -> dict[int, Fold]:
    """By position, the fold of each labelled place. One label on a tape still speaks for its other items."""
    places = [place for place in places if place[1]]
    folds = _folds(state, kind) if places else {}
    places = [place for place in places if place[1] in folds]
    labels = state.labels({id_ for _, id_, _ in places}, kind) if places else {}
    return {
        position: folds[id_]
        for position, id_, span in places
        if any(label.span.overlap_s(span) > _LEAST_OVERLAP_S for label in labels.get(id_, []))
    }


def _answers(
    state: LibraryState,
    kind: str,
    batches: Callable[[bool], Iterator[ItemVectors]],
    left_out: Mapping[int, Fold],
    top: int,
) -> Iterator[tuple[int, Answer]]:
    """A library's own model knows only the labelled ragas. It answers where the shipped one picks any of those."""

    def by_fold(in_catalogue_space: bool) -> Iterator[tuple[Fold, ItemVectors]]:
        for positions, passages in batches(in_catalogue_space):
            found = defaultdict(list)
            for row, position in enumerate(positions.tolist()):
                found[left_out.get(position, frozenset())].append(row)
            for fold, rows in found.items():
                yield fold, ItemVectors(positions[rows], passages.take(np.array(rows)))

    def answers(in_catalogue_space: bool) -> Iterator[tuple[int, Answer]]:
        def predicted(asked: tuple[Fold, ItemVectors]) -> Iterable[tuple[int, Answer]]:
            fold, (positions, passages) = asked
            fitted = _classifier(state, kind, fold, in_catalogue_space=in_catalogue_space)
            return zip(positions.tolist(), fitted.predict(passages, top=top), strict=True)

        return chain.from_iterable(map_on_threads(predicted, by_fold(in_catalogue_space)))

    shipped = {}
    if kind == "raga" and state.pipeline.raga_model:
        labelled = set(classifier(state, "raga").references.keys.tolist())
        shipped = {row: answer for row, answer in answers(True) if answer.candidates[0].key not in labelled}
    return ((position, shipped.get(position, answer)) for position, answer in answers(False))


def item_predictions(
    state: LibraryState, kind: str, ids: Collection[str] | None = None
) -> dict[int, Prediction]:
    """By each item's row, for these recordings or more."""
    # A page of a large catalogue should not wait for all the rest.
    is_a_few = ids is not None and len(ids) < len(state.present) / 2
    items = item_table(state, ids if is_a_few else None, with_gaps=True)

    def compute() -> Arrays:
        return table_arrays(_prediction_table(state, kind, items))

    if is_a_few:
        table = _prediction_table(state, kind, items)
    else:
        table = table_in(state.cached(f"{kind}-predictions", compute, source=_version(state, kind)))
    predictions = map(Prediction, *table.to_pydict().values(), strict=True)
    return dict(zip(items.rows.tolist(), predictions, strict=True))


def predictions_of(state: LibraryState, kind: str, keys: Collection[str]) -> pa.Table:
    """The `row` and the fields of `Prediction` of each unlabelled item that may be taken for one of these.

    After a new label, a search then waits only for the items that it may find.
    """

    def compute() -> Arrays:
        items = item_table(state, with_gaps=True)
        labels, is_open = state.labels(kind=kind), np.ones(len(items), bool)
        for position, id_, span in items.places(labels):
            is_open[position] = not label_over(labels[id_], kind, span)
        items = items.take(is_open)
        if len(items) >= _SHORTLISTED_FROM_ITEMS and not (kind == "raga" and state.pipeline.raga_model):
            # An item with a little of a label on it is predicted by another classifier.
            fitted, flags = classifier(state, kind), items.in_recordings(_folds(state, kind))
            for positions, could_be in map_on_threads(
                lambda batch: (batch.positions, fitted.could_be(batch.passages, keys)),
                item_vectors(state, kind, items),
            ):
                flags[positions] |= could_be
            items = items.take(flags)
        return table_arrays(_prediction_table(state, kind, items).append_column("row", [items.rows]))

    return table_in(state.cached(f"{kind}-{digest(sorted(keys))}", compute, source=_version(state, kind)))


def _prediction_table(state: LibraryState, kind: str, items: ItemTable) -> pa.Table:
    without_vector = _prediction(_NO_VECTOR[kind])
    found = [without_vector if flag else OUTDATED for flag in comparable(state, kind, items).tolist()]
    for position, answer in item_answers(state, kind, items, top=1):
        found[position] = _prediction(answer)
    return pa.table({name: [getattr(each, name) for each in found] for name in _SCHEMA.names}, _SCHEMA)


def _prediction(answer: Answer) -> Prediction:
    if not answer.candidates:
        return Prediction(None, answer.verdict, None, None)
    best = answer.candidates[0]
    keys = (answer.key, best.key) if isinstance(answer, RagaAnswer) else ()
    return Prediction(answer.name, answer.verdict, best.name, best.probability, *keys)
