"""The raga and singer of every item in a library, from stored vectors."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from vecraga.library.contents import Contents
from vecraga.library.derived import derived
from vecraga.library.records import Recording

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


def predictions(contents: Contents) -> dict[str, dict[int, Prediction]]:
    """For "raga" and "singer", each item's prediction by its row. Items of outdated recordings have none."""
    stored = derived(contents, "predictions", lambda: _predict_all(contents))
    found = {}
    for kind in ("raga", "singer"):
        texts = stored["texts"][stored[f"{kind}_texts"]].tolist()
        found[kind] = {
            row: Prediction(
                name or None, verdict, likeliest or None, probability if likeliest else None, key or None
            )
            for row, (name, verdict, likeliest, key), probability in zip(
                stored["rows"].tolist(), texts, stored[f"{kind}_probability"].tolist(), strict=True
            )
        }
    return found


def _predict_all(contents: Contents) -> dict[str, np.ndarray]:
    from vecraga.library.naming import name_ragas, name_singers, voice_of
    from vecraga.library.references import raga_namer, singer_namer

    recipe, ragas, singers = (
        contents.recipe,
        raga_namer(contents),
        singer_namer(contents),
    )
    traditions = contents.labels(kind="tradition")
    by_tradition: dict[str | None, list[Recording]] = defaultdict(list)
    for recording in filter(recipe.is_current, contents.recordings().values()):
        by_tradition[traditions[recording.id][0].values[0] if recording.id in traditions else None].append(
            recording
        )
    rows: list[int] = []
    answers: dict[str, list] = {"raga": [], "singer": []}
    for tradition, recordings in by_tradition.items():
        for start in range(0, len(recordings), _RECORDINGS_AT_ONCE):
            batch = recordings[start : start + _RECORDINGS_AT_ONCE]
            items, voices = contents.items(batch), contents.windows(batch, recipe.tables["voice"])
            rows += [row for recording in batch for row in recording.placements["items"].rows]
            answers["raga"] += name_ragas(
                ragas, [item for id_ in items for item in items[id_]], tradition=tradition, top=1
            )
            answers["singer"] += name_singers(
                singers, [voice_of(item, voices[id_]) for id_ in items for item in items[id_]], top=1
            )
    return {"rows": np.array(rows, np.int64), **_as_arrays(answers)}


def _as_arrays(answers: dict[str, list]) -> dict[str, np.ndarray]:
    numbers: dict[str, int] = {}
    arrays = {}
    for kind, found in answers.items():
        best = [answer.candidates[0] if answer.candidates else None for answer in found]
        texts = [
            (answer.name, answer.verdict, candidate and candidate.name, getattr(answer, "key", None))
            for answer, candidate in zip(found, best, strict=True)
        ]
        codes = [numbers.setdefault(text or "", len(numbers)) for row in texts for text in row]
        arrays[f"{kind}_texts"] = np.array(codes, np.int32).reshape(-1, 4)
        arrays[f"{kind}_probability"] = np.array([each.probability if each else 0.0 for each in best])
    return arrays | {"texts": np.array(list(numbers), str)}
