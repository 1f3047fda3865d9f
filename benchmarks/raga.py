"""Naming 19 ragas from pitch tracks, in ten folds that share neither performer nor piece."""

from collections import defaultdict
from dataclasses import replace

import numpy as np

from benchmarks.corpus import Track
from benchmarks.raga_baselines import by_nearest_surface, tdms, track_tdms
from benchmarks.raga_models import (
    FOLDS,
    fitted,
    key,
    protocol_windows,
    tested_tracks,
    window_seconds,
)
from benchmarks.report import print_table
from vecraga.raga.catalogue import by_key

Guesses = list[tuple[Track, str]]


def scores(guesses: Guesses) -> list[float]:
    """Accuracy: plain, class-balanced, and outside `kritis`."""
    right = np.array([key(track) == guess for track, guess in guesses])
    truth = np.array([key(track) for track, _ in guesses])
    balanced = np.mean([right[truth == name].mean() for name in np.unique(truth)])
    return [right.mean(), float(balanced), right[[track.source != "kritis" for track, _ in guesses]].mean()]


def main() -> None:
    tested = {key(track) for track in tested_tracks()}
    guesses: dict[tuple[str, str], Guesses] = defaultdict(list)
    for fold in FOLDS:
        model = fitted(f"fold-{fold}")
        # The tested ragas start equal, as they do for the baseline.
        namer = model.namer([replace(by_key(name), prior=1) for name in sorted(tested)])
        training = [track for track in model.training if key(track) in tested]
        for track in tested_tracks():
            if track.test_fold != fold:
                continue
            seconds = window_seconds(track)
            answers = namer.name(
                np.vstack([model.whole(track), model.windows(track)]), np.r_[seconds.sum(), seconds]
            )
            queries = np.vstack(
                [track_tdms(track), tdms(track.cents, track.tonic_hz, protocol_windows(track))]
            )
            for method, (whole, *windows) in {
                "vecraga": [answer.candidates[0].key for answer in answers],
                "TDMS": [ranked[0] for ranked in by_nearest_surface(queries, training)],
            }.items():
                guesses[method, "recording"].append((track, whole))
                guesses[method, "30 s"] += [(track, guess) for guess in windows]
    print_table(
        "raga",
        ["Method", "Per", "Tests", "Accuracy", "Class-balanced", "Outside kritis"],
        [[*case, len(found), *scores(found)] for case, found in guesses.items()],
    )


if __name__ == "__main__":
    main()
