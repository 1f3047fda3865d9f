"""Naming a raga from its catalogue scale, with every recording of it removed from training."""

import numpy as np

from benchmarks.raga_baselines import by_nearest_notes, ranking, top_shares
from benchmarks.raga_models import fitted_without_ragas, key, tested_tracks, window_seconds
from benchmarks.report import print_table

TRADITIONS = (None, "carnatic")


def main() -> None:
    tested = sorted(tested_tracks(), key=lambda track: track.raga)
    found: dict[tuple[str, str | None], list[list[str]]] = {}
    for raga in sorted({track.raga for track in tested}):
        model = fitted_without_ragas([raga])
        namer = model.namer()
        members = [track for track in tested if track.raga == raga]
        vectors = np.array([model.whole(track) for track in members])
        seconds = np.array([window_seconds(track).sum() for track in members])
        for tradition in TRADITIONS:
            found.setdefault(("vecraga", tradition), []).extend(
                map(ranking, namer.name(vectors, seconds, tradition=tradition))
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
