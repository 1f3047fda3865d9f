"""The raga and singer of stored items, from their stored vectors."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, fields

import numpy as np
import pyarrow as pa

from vecraga.library.core.contents import Contents
from vecraga.library.core.derived import derived
from vecraga.library.core.records import Recording

_RECORDINGS_AT_ONCE = 2000


@dataclass(frozen=True)
class Prediction:
    name: str | None
    """None unless the verdict is "named"."""
    verdict: str
    likeliest: str | None
    probability: float | None
    """Of the likeliest."""
    key: str | None = None
    """A named raga's key."""


OUTDATED = Prediction(None, "needs refresh", None, None)
_FIELDS = [field.name for field in fields(Prediction)]
_KINDS = ("raga", "singer")


def _schema(kinds: Sequence[str]) -> pa.Schema:
    place = [
        ("row", pa.int64()),
        ("recording", pa.string()),
        ("start_s", pa.float64()),
        ("end_s", pa.float64()),
    ]
    types = {name: pa.float64() if name == "probability" else pa.string() for name in _FIELDS}
    return pa.schema(place + [(f"{kind}_{name}", type_) for kind in kinds for name, type_ in types.items()])


def predictions(contents: Contents, ids: Collection[str] | None = None) -> dict[str, dict[int, Prediction]]:
    """For "raga" and "singer", each item's prediction by its row. Items of outdated recordings have none."""
    # A page of a large catalogue should not wait for all the rest.
    is_a_few = ids is not None and len(ids) < len(contents.present) / 2
    table = _predict(contents, contents.recordings(ids).values()) if is_a_few else all_predictions(contents)
    rows = table["row"].to_pylist()
    return {
        kind: dict(
            zip(
                rows,
                map(Prediction, *(table[f"{kind}_{name}"].to_pylist() for name in _FIELDS), strict=False),
                strict=True,
            )
        )
        for kind in _KINDS
    }


def all_predictions(contents: Contents, kinds: Sequence[str] = _KINDS) -> pa.Table:
    """A row for each item, with its recording and span, and each field of `Prediction` as `KIND_FIELD`."""

    def predict() -> dict[str, np.ndarray]:
        sink = pa.BufferOutputStream()
        with pa.ipc.new_stream(sink, _schema(kinds)) as stream:
            stream.write(_predict(contents, contents.recordings().values(), kinds))
        return {"table": np.frombuffer(sink.getvalue(), np.uint8)}

    stored = derived(contents, "-".join(["predictions", *kinds]), predict)["table"]
    return pa.ipc.open_stream(pa.py_buffer(stored)).read_all()


def _predict(
    contents: Contents, recordings: Collection[Recording], kinds: Sequence[str] = _KINDS
) -> pa.Table:
    traditions = contents.labels([recording.id for recording in recordings], "tradition")
    by_tradition: dict[str | None, list[Recording]] = defaultdict(list)
    for recording in filter(contents.recipe.is_current, recordings):
        stated = traditions.get(recording.id)
        by_tradition[stated[0].values[0] if stated else None].append(recording)
    batches = [
        _predict_batch(contents, alike[start : start + _RECORDINGS_AT_ONCE], tradition, kinds)
        for tradition, alike in by_tradition.items()
        for start in range(0, len(alike), _RECORDINGS_AT_ONCE)
    ]
    return pa.Table.from_batches(batches, _schema(kinds))


def _predict_batch(
    contents: Contents, recordings: list[Recording], tradition: str | None, kinds: Sequence[str]
) -> pa.RecordBatch:
    # These bring FAISS, which a listing from the cache does without.
    from vecraga.library.core.references import raga_namer, singer_namer
    from vecraga.library.search.naming import name_ragas, name_singers, voice_of

    placed = [(id_, item) for id_, items in contents.items(recordings).items() for item in items]
    columns: dict[str, list] = {
        "row": [row for recording in recordings for row in recording.placements["items"].rows],
        "recording": [id_ for id_, _ in placed],
        "start_s": [item.span.start_s for _, item in placed],
        "end_s": [item.span.end_s for _, item in placed],
    }
    answers: dict[str, list] = {}
    if "raga" in kinds:
        answers["raga"] = name_ragas(
            raga_namer(contents), [item for _, item in placed], tradition=tradition, top=1
        )
    if "singer" in kinds:
        voices = contents.windows(recordings, contents.recipe.tables["voice"])
        sung = [voice_of(item, voices[id_]) for id_, item in placed]
        answers["singer"] = name_singers(singer_namer(contents), sung, top=1)
    for kind, found in answers.items():
        columns |= {
            f"{kind}_{name}": [getattr(each, name, None) for each in found]
            for name in ("name", "verdict", "key")
        }
        best = [each.candidates[0] if each.candidates else None for each in found]
        columns[f"{kind}_likeliest"] = [each and each.name for each in best]
        columns[f"{kind}_probability"] = [each and each.probability for each in best]
    return pa.RecordBatch.from_pydict(columns, _schema(kinds))
