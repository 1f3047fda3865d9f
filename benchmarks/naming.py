"""What the svaras heard add to the embedding, on excerpts of 10 s to 5 minutes; and music that has no raga."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from benchmarks.raga_from_audio import analyse, answer, items_of, shipped_classifier
from benchmarks.report import print_table, ranking
from training.corpus import audio_files, samples, tracks
from training.raga_models import FOLDS, fold_of
from training.svara_weighing import SHARES, Excerpt, case_weights, excerpts, fold_weighing, log_odds
from vecraga.learning.classifier import RagaAnswer
from vecraga.learning.raga_answers import raga_answer
from vecraga.numerics import at_most, softmax
from vecraga.raga.catalogue import by_key, ragas

NO_RAGA = ("pop", "lyrics-en", "karaoke-voice", "western", "speech")
_FILES_EACH = 20
_METHODS = ("Embedding alone", "With svaras")


def answers(cases: Sequence[Excerpt], *, with_svaras: bool) -> list[RagaAnswer]:
    """Each by weights fitted without its fold. Those were fitted on the synthetic excerpts."""
    folds, found = {track.id: fold_of(track) for track in tracks()}, {}
    for fold in FOLDS:
        rows = [row for row, case in enumerate(cases) if folds.get(case.track, 0) == fold]
        odds = log_odds([cases[row] for row in rows], fold_weighing(fold) if with_svaras else None)
        for row, chances in zip(rows, softmax(odds), strict=True):
            best = {ragas()[each].key: float(chances[each]) for each in np.argsort(-chances[:-1])[:10]}
            found[row] = raga_answer(best, (), chances[-1], cases[row].melody_s, 3)
    return [found[row] for row in range(len(cases))]


def scores(cases: Sequence[Excerpt], found: Sequence[RagaAnswer], rows: np.ndarray) -> list[float]:
    """Top 1, top 3, the share named, and the share of those that are the raga or its counterpart."""
    table = [
        (
            case.truth in ranking(each)[:1],
            case.truth in ranking(each),
            each.name is not None,
            each.name is not None and each.key in (case.truth, by_key(case.truth).counterpart),
        )
        for case, each in zip(cases, found, strict=True)
    ]
    first, three, named, right = np.average(np.array(table)[rows], axis=0, weights=case_weights(cases)[rows])
    return [float(first), float(three), float(named), float(right / max(named, 1e-9))]


def without_raga(name: str) -> list[object]:
    files = at_most(audio_files(name), _FILES_EACH)
    found = [
        answer(shipped_classifier(), items_of(analyse(file.path, partial(samples, file)))[1])
        for file in files
    ]
    return [name, len(files), sum(bool(each.name or each.between) for each in found)]


def main() -> None:
    cases = excerpts()
    kinds, seconds = np.array([case.kind for case in cases]), np.array([case.melody_s for case in cases])
    real = kinds != "synthetic"
    groups = {kind: kinds == kind for kind in SHARES if kind != "synthetic"} | {
        "under 30 s of melody": real & (seconds < 30),
        "30 s or more": real & (seconds >= 30),
        "all": real,
    }
    before, after = (answers(cases, with_svaras=flag) for flag in (False, True))
    columns = [f"{method}: {each}" for method in _METHODS for each in ("top 1", "top 3", "named", "right")]
    print_table(
        "naming",
        ["Excerpts", "Tests", *columns],
        [
            [name, rows.sum(), *scores(cases, before, rows), *scores(cases, after, rows)]
            for name, rows in groups.items()
        ],
    )
    header = ["Set", "Files", "Given a raga"]
    print_table("files without a raga that are given one", header, map(without_raga, NO_RAGA))


if __name__ == "__main__":
    main()
