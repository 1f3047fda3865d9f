"""Identifying 19 ragas from pitch tracks, in ten folds that share neither performer nor piece."""

from collections import defaultdict
from dataclasses import replace

import numpy as np

from benchmarks.raga_baselines import by_nearest_surface, tdms, track_tdms
from benchmarks.raga_classifier import HeldOutClassifier, track_evidence, track_passages
from benchmarks.report import print_table
from training.corpus import Track
from training.raga_models import (
    FOLDS,
    key,
    protocol_windows,
    tested_tracks,
    trained_model,
    window_seconds,
)
from vecraga.raga.catalogue import by_key

Predictions = list[tuple[Track, str]]


def scores(predictions: Predictions) -> list[float]:
    """Accuracy: plain, class-balanced, and outside `kritis`."""
    right = np.array([key(track) == predicted for track, predicted in predictions])
    truth = np.array([key(track) for track, _ in predictions])
    balanced = np.mean([right[truth == name].mean() for name in np.unique(truth)])
    return [
        right.mean(),
        float(balanced),
        right[[track.source != "kritis" for track, _ in predictions]].mean(),
    ]


def main() -> None:
    tested = {key(track) for track in tested_tracks()}
    predictions: dict[tuple[str, str], Predictions] = defaultdict(list)
    for fold in FOLDS:
        model = trained_model(f"fold-{fold}")
        # The tested ragas start equal, as they do for the baseline.
        classifier = HeldOutClassifier.of(model, [replace(by_key(name), prior=1) for name in sorted(tested)])
        training = [track for track in model.training if key(track) in tested]
        for track in tested_tracks():
            if track.test_fold != fold:
                continue
            passage = track_passages(model, [track])
            heard = np.array([track_evidence(model, track, span) for span in protocol_windows(track)])
            each_window = replace(passage.each_window(), seconds=window_seconds(track), evidence=heard)
            answers = classifier.predict(passage) + classifier.predict(each_window)
            queries = np.vstack(
                [track_tdms(track), tdms(track.cents, track.tonic_hz, protocol_windows(track))]
            )
            for method, (whole, *windows) in {
                "vecraga": [answer.candidates[0].key for answer in answers],
                "TDMS": [ranked[0] for ranked in by_nearest_surface(queries, training)],
            }.items():
                predictions[method, "recording"].append((track, whole))
                predictions[method, "30 s"] += [(track, predicted) for predicted in windows]
    print_table(
        "raga",
        ["Method", "Per", "Tests", "Accuracy", "Class-balanced", "Outside kritis"],
        [[*case, len(found), *scores(found)] for case, found in predictions.items()],
    )


if __name__ == "__main__":
    main()
