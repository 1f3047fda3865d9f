"""Telling recordings of 5 held-out ragas from those of the other 14; and learning a raga from one recording."""

from collections import defaultdict

import numpy as np
from sklearn.metrics import roc_auc_score

from benchmarks.raga_classifier import HeldOutClassifier, track_passages
from benchmarks.report import print_table
from training.raga_models import FOLDS, TrainedModel, key, tested_tracks, trained_model
from vecraga.raga.catalogue import by_key, ragas

DRAWS = 10
HELD_OUT = 5


def draw(base: TrainedModel, held_out: set[str]) -> dict[str, float]:
    known = {key(track) for track in tested_tracks()} - held_out
    catalogues = {
        "vecraga, knowing the other 14": [by_key(name) for name in sorted(known)],
        "vecraga, knowing the rest of the catalogue": [raga for raga in ragas() if raga.key not in held_out],
    }
    scores: dict[str, list[float]] = defaultdict(list)
    is_known = []
    for fold in FOLDS:
        tested = [track for track in tested_tracks() if track.test_fold == fold]
        labelled = [track for track in tested_tracks() if fold in track.train_folds and key(track) in known]
        labels = base.labelled([(track, key(track)) for track in labelled])
        for method, catalogue in catalogues.items():
            answers = HeldOutClassifier.of(base, catalogue, labels).predict(track_passages(base, tested))
            scores[method] += [-answer.unknown_probability for answer in answers]
        references = np.array([base.whole(track) for track in labelled])
        scores["the highest cosine"] += [(references @ base.whole(track)).max() for track in tested]
        is_known += [key(track) in known for track in tested]
    return {method: roc_auc_score(is_known, values) for method, values in scores.items()}


def new_name_shares(base: TrainedModel, rng: np.random.Generator, *, in_catalogue: bool) -> list[float]:
    """Each raga in turn gets one recording labelled with a new name. Others of that raga should follow."""
    shares = []
    for name in sorted({key(track) for track in tested_tracks()}):
        members = [track for track in tested_tracks() if key(track) == name]
        example = members[rng.integers(len(members))]
        others = [track for track in tested_tracks() if track.test_fold in example.train_folds]
        catalogue = [raga for raga in ragas() if in_catalogue or raga.key != name]
        classifier = HeldOutClassifier.of(base, catalogue, base.labelled([(example, "own/New")]))
        won = np.array(
            [
                answer.candidates[0].key == "own/New"
                for answer in classifier.predict(track_passages(base, others))
            ]
        )
        if (same := np.array([key(track) == name for track in others])).any():
            shares.append([won[same].mean(), won[~same].mean()])
    return list(np.mean(shares, axis=0))


def main() -> None:
    # This model was trained on none of the 19 ragas: the known ones are labelled in a library.
    base, rng = trained_model("untested"), np.random.default_rng(0)
    tested = sorted({key(track) for track in tested_tracks()})
    results = [draw(base, set(rng.choice(tested, HELD_OUT, replace=False))) for _ in range(DRAWS)]
    print_table(
        f"unknown raga, {DRAWS} draws",
        ["Method", "AUROC", "Lowest"],
        [
            [method, np.mean(values := [result[method] for result in results]), min(values)]
            for method in results[0]
        ],
    )
    print_table(
        "a new name, given to one recording",
        ["The raga's usual name", "Its other recordings that get the new name", "Other ragas' that do"],
        [
            ["is not in the catalogue", *new_name_shares(base, rng, in_catalogue=False)],
            ["is", *new_name_shares(base, rng, in_catalogue=True)],
        ],
    )


if __name__ == "__main__":
    main()
