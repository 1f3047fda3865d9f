"""Labels chosen by `review` against labels chosen at random, and finding labels that are wrong.

python -m benchmarks.review [karaoke] [pop] [raga]
"""

import sys

import numpy as np

from benchmarks.label_draws import DRAWS, SETS, Draw, Recordings, draws, recordings
from benchmarks.report import print_table
from vecraga.learning.classifier import Ranking
from vecraga.learning.review import doubtful_labels, doubtful_singers, held_out_answers, next_to_label
from vecraga.learning.training_set import Given, training_set

_LABELS_PER_CLASS = (1, 2, 3)
_STEPS_PER_LABEL = 2
_WRONG_SHARE = 0.1


def curves(draw: Draw, random: np.random.Generator) -> list[list[float]]:
    """From no labels: how many there are, and the accuracy at random and by review, after each batch."""
    library, passages = draw.library, draw.library.passages
    shuffled = random.permutation(len(passages)).tolist()
    picked: list[int] = []
    confidence, rows = np.zeros(len(passages)), [[0.0, 0.0, 0.0]]
    for step in range(1, max(_LABELS_PER_CLASS) * _STEPS_PER_LABEL + 1):
        count = step * len(draw.tested.names) // _STEPS_PER_LABEL
        picked += [pick.row for pick in next_to_label(passages, picked, confidence, top=count - len(picked))]
        classifiers = [library.classifier(each) for each in (shuffled[:count], picked)]
        confidence = Ranking.of(classifiers[1].predict(passages)).probabilities[:, 0]
        rows.append([count, *(draw.tested.accuracy(each)[0] for each in classifiers)])
    return rows


def choice_rows(name: str) -> list[list[object]]:
    random = np.random.default_rng(0)
    found = [curves(draw, random) for draw in draws(recordings(name), strangers=False)]
    counts, at_random, by_review = np.mean(found, axis=0).T
    rows: list[list[object]] = []
    for step in np.multiply(_LABELS_PER_CLASS, _STEPS_PER_LABEL):
        needed = np.interp(at_random[step], np.maximum.accumulate(by_review), counts, right=np.inf)
        rows.append([name, int(counts[step]), at_random[step], by_review[step], needed / counts[step]])
    return rows


def doubts(library: Recordings, wrong_share: float, random: np.random.Generator) -> list[int]:
    """With all labelled, and some wrongly: the wrong ones doubted, the wrong, the doubted, and all."""
    given = library.given(list(range(len(library.names))))
    wrong = random.permutation(len(given))[: round(wrong_share * len(given))].tolist()
    for row in wrong:
        given[row] = Given((str(random.choice(np.setdiff1d(library.names, library.names[row]))),))
    answers = held_out_answers(library.fit, training_set(library.passages, given), library.passages, given)
    doubted = {doubt.row for doubt in doubtful_labels(answers, library.passages, given)}
    return [len(doubted.intersection(wrong)), len(wrong), len(doubted), len(given)]


def doubt_row(name: str) -> list[object]:
    random, libraries = (
        np.random.default_rng(0),
        [d.library for d in draws(recordings(name), strangers=False)],
    )
    caught, wrong, doubted, _ = np.sum([doubts(each, _WRONG_SHARE, random) for each in libraries], axis=0)
    *_, false_alarms, labels = np.sum([doubts(each, 0, random) for each in libraries], axis=0)
    return [name, caught / wrong, caught / max(1, doubted), false_alarms / labels]


def name_row(name: str) -> list[object]:
    """One singer is split under three names, and one name is given to a song each of four others."""
    every, found = recordings(name), []
    singers, counts = np.unique(every.names, return_counts=True)
    for random in map(np.random.default_rng, range(DRAWS // 2)):
        split, *others = random.permutation(singers[counts >= 5])[:5]
        names, rows = every.names.astype(object), np.flatnonzero(every.names == split)
        names[rows] = [f"alias {number % 3}" for number in range(len(rows))]
        names[[random.choice(np.flatnonzero(every.names == other)) for other in others]] = "composer"
        given = {row: Given((each,)) for row, each in enumerate(names)}
        labelled = (every.fit, training_set(every.passages, given), every.passages, given)
        doubts = [each.names for each in doubtful_singers(*labelled, held_out_answers(*labelled))]
        merged = max(
            (sum("alias" in each for each in doubt) for doubt in doubts if len(doubt) > 1), default=0
        )
        false = sum(not any("alias" in each or each == "composer" for each in doubt) for doubt in doubts)
        found.append([merged >= 2, merged == 3, ["composer"] in doubts, false])
    return [name, *np.mean(found, axis=0)]


def main() -> None:
    names = sys.argv[1:] or SETS
    print_table(
        "Accuracy per recording, by who chooses what is labelled",
        ["Set", "Labels", "At random", "By review", "Share of the labels that review needs"],
        [row for name in names for row in choice_rows(name)],
    )
    print_table(
        f"With {_WRONG_SHARE:.0%} of the labels changed at random",
        ["Set", "Wrong labels found", "Precision", "Doubted when none is changed"],
        map(doubt_row, names),
    )
    print_table(
        "Doubtful names",
        ["Set", "Two aliases joined", "All three", "The composer found", "Other names doubted"],
        [name_row(name) for name in names if name != "raga"],
    )


if __name__ == "__main__":
    main()
