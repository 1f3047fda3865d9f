"""The library's classifiers, and the one path by which every command predicts a raga or a singer.

The classifiers follow from the labels in force, so a new label counts from the next question on.
"""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import fields
from functools import partial
from itertools import batched
from typing import Any, Literal, overload

import numpy as np
import pyarrow as pa

from vecraga.learning.classifier import Answer, Classifier, RagaAnswer, SingerAnswer, Trainer
from vecraga.learning.ragas import RagaClassifier, shipped_model
from vecraga.learning.singers import SingerClassifier
from vecraga.results import Prediction
from vecraga.state.library_state import Arrays, LibraryState
from vecraga.state.passages import Passage, library_training_set, load_embedded, stacked

NO_MELODY = RagaAnswer(None, None, "no melody", [])
NO_SINGING = SingerAnswer(None, "no singing", [])
OUTDATED = Prediction(None, "needs refresh", None, None)
_PASSAGES_AT_ONCE = 2000
_PLACE = {"row": pa.int64(), "recording": pa.string(), "start_s": pa.float64(), "end_s": pa.float64()}
_FIELDS = {
    each.name: pa.float64() if each.name == "probability" else pa.string() for each in fields(Prediction)
}
_SCHEMA = pa.schema(_PLACE | _FIELDS)


def trainer(state: LibraryState, kind: str) -> Trainer:
    """How this library fits a classifier. Its own raga model has another space than the catalogue's scales."""
    if kind == "singer":
        return SingerClassifier.fit
    return partial(RagaClassifier.fit, model=None if state.pipeline.raga_model else shipped_model())


@overload
def classifier(state: LibraryState, kind: Literal["singer"]) -> SingerClassifier: ...
@overload
def classifier(state: LibraryState, kind: Literal["raga"]) -> RagaClassifier: ...
@overload
def classifier(state: LibraryState, kind: str) -> Classifier: ...
def classifier(state: LibraryState, kind: str) -> Classifier:
    """Fitted to all the labels of this kind."""
    arrays = state.cached(kind, partial(_fit, state, kind))
    return (RagaClassifier if kind == "raga" else SingerClassifier).from_arrays(arrays)


def _fit(state: LibraryState, kind: str) -> Arrays:
    fitted = trainer(state, kind)(library_training_set(state, kind, state.all_labels(kind)))
    assert isinstance(fitted, RagaClassifier | SingerClassifier)
    return fitted.to_arrays()


def predict(state: LibraryState, kind: str, passages: Iterable[Passage], *, top: int) -> list[Any]:
    """A `RagaAnswer` or a `SingerAnswer` for each passage."""
    answers: list[Answer] = []
    for batch in batched(passages, _PASSAGES_AT_ONCE, strict=False):
        asked = [passage for passage in batch if passage.vector is not None]
        given = classifier(state, kind).predict(stacked(asked), top=top) if asked else []
        if kind == "raga" and state.pipeline.raga_model:
            given = _or_from_catalogue(state, asked, given, top)
        found = iter(given)
        nothing = NO_MELODY if kind == "raga" else NO_SINGING
        answers += [nothing if passage.vector is None else next(found) for passage in batch]
    return answers


def _or_from_catalogue(
    state: LibraryState, passages: list[Passage], own: Sequence[Answer], top: int
) -> list[Answer]:
    """A library's own model knows only the labelled ragas. It answers where the shipped one picks any of those."""

    def fit() -> Arrays:
        training = library_training_set(state, "raga", state.all_labels("raga"), in_catalogue_space=True)
        return RagaClassifier.fit(training, model=shipped_model()).to_arrays()

    rows = [row for row, each in enumerate(passages) if each.item.catalogue_vector is not None]
    answers = list(own)
    if rows:
        labelled = set(classifier(state, "raga").references.keys.tolist())
        shipped = RagaClassifier.from_arrays(state.cached("raga-catalogue", fit))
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
