"""The library's classifiers, and the one path by which every command predicts a raga or a singer.

The classifiers follow from the labels in force, so a new label counts from the next question on.
"""

import hashlib
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import fields
from functools import lru_cache, partial
from itertools import batched
from typing import Any, Literal, overload

import numpy as np
import pyarrow as pa

from vecraga.learning.classifier import Answer, Classifier, RagaAnswer, SingerAnswer, Trainer, TrainingSet
from vecraga.learning.cohort import Cohort
from vecraga.learning.ragas import RagaClassifier, shipped_model
from vecraga.learning.scores import FOLDS
from vecraga.learning.singers import SingerClassifier
from vecraga.results import Prediction
from vecraga.state.library_state import Arrays, LibraryState
from vecraga.state.passages import (
    Passage,
    kept_labels,
    library_training_set,
    load_embedded,
    performance_number,
    stacked,
)

NO_MELODY = RagaAnswer(None, None, "no melody", [])
NO_SINGING = SingerAnswer(None, "no singing", [])
OUTDATED = Prediction(None, "needs refresh", None, None)
_PASSAGES_AT_ONCE = 2000
_COHORT_PASSAGES, _COHORT_WINDOWS = 500, 8
_LEAST_OVERLAP_S = 2
_PLACE = {"row": pa.int64(), "recording": pa.string(), "start_s": pa.float64(), "end_s": pa.float64()}
_FIELDS = {
    each.name: pa.float64() if each.name == "probability" else pa.string() for each in fields(Prediction)
}
_SCHEMA = pa.schema(_PLACE | _FIELDS)

type Fold = frozenset[str]
"""The ids of the recordings whose labels a classifier is fitted without."""


def trainer(state: LibraryState, kind: str) -> Trainer:
    """How this library fits a classifier. Its own raga model has another space than the catalogue's scales."""
    if kind == "singer":
        return partial(SingerClassifier.fit, cohort=_cohort(state))
    return partial(RagaClassifier.fit, model=None if state.pipeline.raga_model else shipped_model())


def _cohort(state: LibraryState) -> Cohort | None:
    """Ids are hashes, so the first ones are a fair sample, which seldom changes once a library is large."""
    sample = state.present.sort_by("recording").slice(0, _COHORT_PASSAGES)

    def compute() -> Arrays:
        embedded = load_embedded(state, "singer", sample["recording"].to_pylist())
        sung = [
            passage.at_most(_COHORT_WINDOWS)
            for each in embedded
            if each.recording and each.recording.id not in state.originals and len(each.windows.spans)
            for passage in [each.item_passage(max(each.items, key=lambda item: item.vocal_s))]
            if passage.vector is not None
        ]
        return vars(Cohort.of(stacked(sung))) if sung else {}

    arrays = state.cached(
        "cohort", compute, source=f"{state.folder} {state.pipeline.tables} {sample.to_pydict()}"
    )
    return Cohort(**arrays) if arrays else None


@overload
def classifier(
    state: LibraryState, kind: Literal["singer"], without: str | None = None
) -> SingerClassifier: ...
@overload
def classifier(state: LibraryState, kind: Literal["raga"], without: str | None = None) -> RagaClassifier: ...
@overload
def classifier(state: LibraryState, kind: str, without: str | None = None) -> Classifier: ...
def classifier(state: LibraryState, kind: str, without: str | None = None) -> Classifier:
    """Fitted to the labels of this kind; to all of them, or `without` those of one recording and its copies."""
    return _classifier(
        state, kind, _with_copies(state, [without] if without else []), in_catalogue_space=False
    )


def _classifier(state: LibraryState, kind: str, left_out: Fold, *, in_catalogue_space: bool) -> Classifier:
    def fit() -> Arrays:
        training = _training_set(state, kind, in_catalogue_space)
        fit = (
            partial(RagaClassifier.fit, model=shipped_model()) if in_catalogue_space else trainer(state, kind)
        )
        fitted = fit(training.without(list(map(performance_number, left_out))))
        assert isinstance(fitted, RagaClassifier | SingerClassifier)
        return fitted.to_arrays()

    digest = hashlib.sha256(repr((sorted(left_out), in_catalogue_space)).encode()).hexdigest()[:12]
    arrays = state.cached(f"{kind}-{digest}", fit)
    return (RagaClassifier if kind == "raga" else SingerClassifier).from_arrays(arrays)


@lru_cache(maxsize=1)
def _training_set(state: LibraryState, kind: str, in_catalogue_space: bool) -> TrainingSet:
    return library_training_set(state, kind, state.all_labels(kind), in_catalogue_space=in_catalogue_space)


@lru_cache(maxsize=2)
def _folds(state: LibraryState, kind: str) -> dict[str, Fold]:
    """For each recording that a classifier learns from, the recordings that are left out with it."""
    by_name = sorted(kept_labels(state.all_labels(kind)), key=lambda label: label.values)
    # Dealt out in turn, so that a name's recordings are left out one at a time.
    ids = list(dict.fromkeys(state.originals.get(label.recording, label.recording) for label in by_name))
    return {
        id_: fold
        for first in range(FOLDS)
        for fold in [_with_copies(state, ids[first::FOLDS])]
        for id_ in fold
    }


def _with_copies(state: LibraryState, ids: Iterable[str]) -> Fold:
    originals = {state.originals.get(id_, id_) for id_ in ids}
    return frozenset(originals | {id_ for id_, original in state.originals.items() if original in originals})


def predict(state: LibraryState, kind: str, passages: Iterable[Passage], *, top: int) -> list[Any]:
    """A `RagaAnswer` or a `SingerAnswer` for each passage. No recording votes on its own labelled parts."""
    answers: list[Answer] = []
    for batch in batched(passages, _PASSAGES_AT_ONCE, strict=False):
        found: list[Answer] = [NO_MELODY if kind == "raga" else NO_SINGING] * len(batch)
        for fold, rows in _by_fold(state, kind, batch).items():
            asked = [batch[row] for row in rows]
            given = _classifier(state, kind, fold, in_catalogue_space=False).predict(stacked(asked), top=top)
            if kind == "raga" and state.pipeline.raga_model:
                given = _or_from_catalogue(state, fold, asked, given, top)
            for row, answer in zip(rows, given, strict=True):
                found[row] = answer
        answers += found
    return answers


def _by_fold(state: LibraryState, kind: str, passages: Sequence[Passage]) -> dict[Fold, list[int]]:
    """The rows that have a vector, by the fold to leave out. One label on a tape still speaks for its other items."""
    folds, rows = _folds(state, kind), defaultdict(list)
    labels = (
        state.labels({each.recording for each in passages if each.recording in folds}, kind) if folds else {}
    )
    for row, passage in enumerate(passages):
        if passage.vector is not None:
            id_ = passage.recording or ""
            is_labelled = any(
                label.span.overlap_s(passage.span) > _LEAST_OVERLAP_S for label in labels.get(id_, [])
            )
            rows[folds[id_] if is_labelled else frozenset()].append(row)
    return rows


def _or_from_catalogue(
    state: LibraryState, fold: Fold, passages: list[Passage], own: Sequence[Answer], top: int
) -> list[Answer]:
    """A library's own model knows only the labelled ragas. It answers where the shipped one picks any of those."""
    rows = [row for row, each in enumerate(passages) if each.item.catalogue_vector is not None]
    answers = list(own)
    if rows:
        labelled = set(classifier(state, "raga").references.keys.tolist())
        shipped = _classifier(state, "raga", fold, in_catalogue_space=True)
        asked = stacked([passages[row].in_catalogue_space() for row in rows])
        for row, answer in zip(rows, shipped.predict(asked, top=top), strict=True):
            if answer.candidates[0].key not in labelled:
                answers[row] = answer
    return answers


def item_predictions(
    state: LibraryState, kind: str, ids: Collection[str] | None = None
) -> dict[int, Prediction]:
    """By each item's row. Items whose vectors are from another model have none."""
    # A page of a large catalogue should not wait for all the rest.
    is_a_few = ids is not None and len(ids) < len(state.present) / 2
    table = _predict_items(state, kind, ids) if is_a_few else prediction_table(state, kind)
    predictions = map(Prediction, *(table[name].to_pylist() for name in _FIELDS), strict=True)
    return dict(zip(table["row"].to_pylist(), predictions, strict=True))


def prediction_table(state: LibraryState, kind: str) -> pa.Table:
    """A row for each item of the library: its place, and the fields of `Prediction`."""

    def compute() -> Arrays:
        sink = pa.BufferOutputStream()
        with pa.ipc.new_stream(sink, _SCHEMA) as stream:
            stream.write(_predict_items(state, kind, None))
        return {"table": np.frombuffer(sink.getvalue(), np.uint8)}

    return pa.ipc.open_stream(pa.py_buffer(state.cached(f"{kind}-predictions", compute)["table"])).read_all()


def _predict_items(state: LibraryState, kind: str, ids: Collection[str] | None) -> pa.Table:
    tables = [_SCHEMA.empty_table()]
    for batch in batched(
        load_embedded(state, kind, ids, raga_windows=False), _PASSAGES_AT_ONCE, strict=False
    ):
        rows = [row for each in batch if each.recording for row in each.recording.placements["items"].rows]
        passages = [passage for each in batch for passage in each.item_passages()]
        found = [
            {
                "row": row,
                "recording": passage.recording,
                **passage.span._asdict(),
                **vars(_prediction(answer)),
            }
            for row, passage, answer in zip(
                rows, passages, predict(state, kind, passages, top=1), strict=True
            )
        ]
        tables.append(pa.Table.from_pylist(found, _SCHEMA))
    return pa.concat_tables(tables)


def _prediction(answer: Answer) -> Prediction:
    key = answer.key if isinstance(answer, RagaAnswer) else None
    if not answer.candidates:
        return Prediction(None, answer.verdict, None, None)
    return Prediction(
        answer.name, answer.verdict, answer.candidates[0].name, answer.candidates[0].probability, key
    )
