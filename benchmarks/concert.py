"""Finding the changes in concerts made by joining 10 pitch tracks of different ragas. There is no drone."""

from collections import defaultdict
from itertools import pairwise

import numpy as np

from benchmarks.report import print_table
from training.corpus import Track
from training.raga_models import tested_tracks, trained_model
from vecraga.audio.spans import BLOCK_S, Span, tile
from vecraga.raga.contour import HOP_S, class_interval, hz_to_cents, voiced_s
from vecraga.raga.drone import DRONE_BINS
from vecraga.raga.features import surfaces
from vecraga.raga.items import WindowedItem, find_items

CONCERTS = 5
ITEMS = 10
WITHIN_S = 20
ONE_TONIC_HZ = 146.8


def programme(rng: np.random.Generator, pool: list[Track]) -> list[Track]:
    """Whole tracks. `kritis` is left out: its tonics are estimates, and its recordings hold long silences."""
    pool = [track for track in pool if track.source != "kritis"]
    names = rng.choice(sorted({track.raga for track in pool}), ITEMS, replace=False)
    members = [[track for track in pool if track.raga == name] for name in names]
    return [options[rng.integers(len(options))] for options in members]


def join(contours: list[np.ndarray], tonics_hz: list[float], pieces: list[Track]) -> np.ndarray:
    moves = [
        round(float(hz_to_cents(hz) - hz_to_cents(t.tonic_hz)))
        for hz, t in zip(tonics_hz, pieces, strict=True)
    ]
    return np.concatenate([(cents + move) * (cents > 0) for cents, move in zip(contours, moves, strict=True)])


def item_changes_s(items: list[WindowedItem]) -> list[float]:
    """Where one melodic item gives way to the next."""
    melodic = [item.span for item in items if item.vector is not None]
    return [(before.end_s + after.start_s) / 2 for before, after in pairwise(melodic)]


def novelty_changes_s(cents: np.ndarray) -> list[float]:
    """The baseline, told how many there are: where the surfaces of the minutes before and after differ most."""
    times_s = np.array([span.start_s for span in tile(Span(60, len(cents) * HOP_S - 60), 10)])
    before, after = (
        surfaces(cents, ONE_TONIC_HZ, [Span(t + a, t + a + 60) for t in times_s]) for a in (-60, 0)
    )
    likeness, found = (before * after).sum(axis=1), []
    likeness[[min(voiced_s(cents, Span(t + a, t + a + 60)) for a in (-60, 0)) < 15 for t in times_s]] = np.inf
    for _ in range(ITEMS - 1):
        found.append(float(times_s[likeness.argmin()]))
        likeness[np.abs(times_s - found[-1]) <= 60] = np.inf
    return found


def score(found_s: list[float], true_s: np.ndarray) -> tuple[float, int]:
    """The share of changes found, and the number of false ones."""
    hits = sum(any(abs(time_s - true) <= WITHIN_S for time_s in found_s) for true in true_s)
    return hits / len(true_s), len(found_s) - hits


def main() -> None:
    rng, embedder = np.random.default_rng(0), trained_model("untested").embedder
    results = defaultdict(list)
    for _ in range(CONCERTS):
        pieces = programme(rng, tested_tracks())
        cases = {
            "whole, each on its own tonic": ([t.cents for t in pieces], [t.tonic_hz for t in pieces]),
            "whole, on one tonic": ([t.cents for t in pieces], [ONE_TONIC_HZ] * ITEMS),
            "90 s each, on one tonic": (
                [t.cents[len(t.cents) // 4 :][:4500] for t in pieces],
                [ONE_TONIC_HZ] * ITEMS,
            ),
        }
        for name, (contours, tonics_hz) in cases.items():
            cents = join(contours, tonics_hz, pieces)
            ends_s = np.cumsum([len(contour) for contour in contours]) * HOP_S
            drone = np.zeros((int(ends_s[-1] // BLOCK_S) + 1, DRONE_BINS), np.float16)
            items = find_items(cents, drone, embedder=embedder)
            true_hz = [tonics_hz[np.searchsorted(ends_s, item.span.middle_s)] for item in items]
            errors = hz_to_cents([item.tonic_hz or 1 for item in items]) - hz_to_cents(true_hz)
            right = np.abs(class_interval(errors)) <= 50
            followed = np.average(right, weights=[item.melody_s for item in items])
            baseline = score(novelty_changes_s(cents), ends_s[:-1])
            results[name].append([*score(item_changes_s(items), ends_s[:-1]), followed, *baseline])
    print_table(
        f"concert, mean of {CONCERTS}",
        ["Tracks", "Found", "False", "Melody with the right tonic", "Baseline found", "Baseline false"],
        [[name, *np.mean(rows, axis=0)] for name, rows in results.items()],
    )


if __name__ == "__main__":
    main()
