"""Identifying a raga from its catalogue scale, with every recording of it removed from training."""

from benchmarks.raga_baselines import by_nearest_notes
from benchmarks.raga_classifier import HeldOutClassifier, track_passages
from benchmarks.report import print_table, ranking, top_shares
from training.raga_models import key, model_without_ragas, tested_tracks

TRADITIONS = ("", "carnatic")


def main() -> None:
    tested = sorted(tested_tracks(), key=lambda track: track.raga)
    found: dict[tuple[str, str], list[list[str]]] = {}
    for raga in sorted({track.raga for track in tested}):
        model = model_without_ragas([raga])
        classifier = HeldOutClassifier.of(model)
        members = [track for track in tested if track.raga == raga]
        for tradition in TRADITIONS:
            found.setdefault(("vecraga", tradition), []).extend(
                map(ranking, classifier.predict(track_passages(model, members, tradition)))
            )
            baseline = (by_nearest_notes(track.cents, track.tonic_hz, tradition) for track in members)
            found.setdefault(("nearest set of notes", tradition), []).extend(baseline)
    truth = [key(track) for track in tested]
    print_table(
        f"scale only, {len(truth)} recordings among the whole catalogue",
        ["Method", "Tradition", "Top 1", "Top 5"],
        [
            [method, given or "not given", *top_shares(ranked, truth, 1, 5)]
            for (method, given), ranked in found.items()
        ],
    )


if __name__ == "__main__":
    main()
