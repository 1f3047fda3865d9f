"""Discovering ragas and singers that the models were not trained on.

python -m benchmarks.discovery [--quick]
"""

import argparse
from collections.abc import Callable, Iterator
from functools import partial
from statistics import fmean, mode
from typing import Any

import numpy as np

from benchmarks import discovery_paper
from benchmarks.discovery_draws import Draw, part_of, unseen_draw
from benchmarks.raga_classifier import HeldOutClassifier, track_passages
from benchmarks.report import print_table
from training.raga_models import key, raw_features, window_seconds
from training.voice_models import embedded_songs
from vecraga.learning.discovery import Options, find_groups
from vecraga.learning.discovery_lessons import Sample
from vecraga.learning.scores import agreement
from vecraga.learning.training_set import TrainingSet
from vecraga.numerics import unit
from vecraga.operations.discover import nearest_name
from vecraga.raga.catalogue import ragas
from vecraga.raga.embedding import pool

DRAWS = 20
TOLERANCES = {5: 1, 12: 2}
"""For each number of ragas, how far an estimate of it may be off."""
SMALL = [(1, 6), (2, 4), (3, 2), (5, 2), (5, 1)]
"""Ragas, and recordings of each."""


def plain_kmeans(vectors: np.ndarray, draw: Draw) -> np.ndarray:
    from sklearn.cluster import KMeans

    return KMeans(draw.k, n_init=3, random_state=draw.seed).fit_predict(vectors)


def pooled_raw_kmeans(draw: Draw, *, as_plain: bool = False) -> np.ndarray:
    """The raw features, pooled per recording as ours are. `as_plain` also centres, reduces and clusters alike."""
    pooled = np.array([pool(raw_features(track), window_seconds(track)) for track in draw.recordings])
    if as_plain:
        # The same vectors in the few dimensions that they span, which is far quicker to reduce.
        pooled = pooled @ np.linalg.qr(pooled.T)[0]
        options = Options(draw.k, space="plain", seed=draw.seed)
        return find_groups(pooled, draw.sample, options, kind="raga").groups[draw.owners]
    return plain_kmeans(pooled, draw)[draw.owners]


def by_discover(draw: Draw, **options: Any) -> np.ndarray:
    return draw.groups(**options)[draw.owners]


def print_accuracy(draws: dict[int, list[Draw]], methods: list[str]) -> None:
    ways: dict[str, Callable[[Draw], np.ndarray]] = {
        "k-means on the raw features of windows": lambda d: plain_kmeans(
            np.vstack([*map(raw_features, d.recordings)]), d
        ),
        "k-means on the raw features, pooled per recording": pooled_raw_kmeans,
        "`--space plain` on the pooled raw features": partial(pooled_raw_kmeans, as_plain=True),
        "k-means on our windows": lambda d: plain_kmeans(np.vstack(d.windows), d),
        "`--space plain`": partial(by_discover, space="plain"),
        "the default": by_discover,
        **{f"`--method {method}`": partial(by_discover, method=method) for method in methods},
        "the default without `--k`": lambda d: d.groups(known_count=False)[d.owners],
        "told every other recording's raga": _with_the_truth,
    }
    rows = [
        [
            name,
            *np.ravel(
                [np.mean([agreement(d.truth, way(d)) for d in some], axis=0) for some in draws.values()]
            ),
        ]
        for name, way in ways.items()
    ]
    header = [f"{k} ragas: {score}" for k in draws for score in ("accuracy", "ARI")]
    print_table(f"Unseen ragas, per window, mean of {DRAWS} draws", ["", *header], rows)


def _with_the_truth(draw: Draw) -> np.ndarray:
    """No clustering, but a measure of the embeddings: each recording joins the nearest mean of the others."""
    truth = np.unique([track.raga for track in draw.recordings], return_inverse=True)[1]
    members, centred = np.eye(draw.k)[truth], unit(draw.items - draw.items.mean(axis=0))
    means = unit(members.T @ centred - members[:, :, None] * centred[:, None])
    return np.einsum("nkd,nd->nk", means, centred).argmax(axis=1)[draw.owners]


def _count_row(name: str, draws: list[Draw], tolerance: int) -> list[object]:
    found = [draw.groups(known_count=False) for draw in draws]
    counts = np.array([groups.max() + 1 for groups in found])
    within = np.abs(counts - [draw.k for draw in draws]) <= tolerance
    accuracy = fmean(agreement(d.truth, groups[d.owners])[0] for d, groups in zip(draws, found, strict=True))
    return [
        name,
        f"{counts.mean():.1f} ({counts.min()} to {counts.max()})",
        tolerance,
        within.mean(),
        accuracy,
    ]


def print_counts(draws: dict[int, list[Draw]]) -> None:
    rows = [_count_row(f"{k}, up to 8 each", draws[k], TOLERANCES[k]) for k in draws] + [
        _count_row(f"{count}, {each} each", [part_of(draw, count, each) for draw in draws[5]], 1)
        for count, each in SMALL
    ]
    print_table(
        "The number of ragas", ["Ragas, recordings", "Estimate", "Tolerance", "Within it", "Accuracy"], rows
    )


def _verdicts(draw: Draw) -> Iterator[tuple[bool, bool]]:
    """Labels two recordings each of half the ragas, takes the others out of the catalogue, and groups the rest.

    Yields whether each group is mostly of a labelled raga, and whether it is described rightly.
    """
    given = part_of(draw, draw.k // 2, 2)
    rest = draw.keeping([track for track in draw.recordings if track not in given.recordings])
    keys = [key(given.recordings[owner]) for owner in given.owners]
    hidden = {key(track) for track in rest.recordings} - set(keys)
    known = [raga for raga in ragas() if raga.key in keys or hidden.isdisjoint({raga.key, raga.counterpart})]
    labels = TrainingSet(
        np.vstack(given.windows), [(name,) for name in keys], given.owners.astype(str).tolist()
    )
    classifier = HeldOutClassifier.of(draw.model, known, labels)
    answers, groups = classifier.predict(track_passages(draw.model, rest.recordings)), rest.groups()
    for rows in (np.flatnonzero(groups == group).tolist() for group in np.unique(groups)):
        true, said = (
            mode(key(rest.recordings[row]) for row in rows),
            nearest_name([answers[row] for row in rows]),
        )
        yield true in keys, (said["nearest_key"] == true and not said["new"]) if true in keys else said["new"]


def print_novelty(draws: list[Draw]) -> None:
    is_known, is_right = np.array([verdict for draw in draws for verdict in _verdicts(draw)]).T
    rows = [
        ["a labelled raga: given its name", is_known.sum(), is_right[is_known].mean()],
        ["another raga: looks new", (~is_known).sum(), is_right[~is_known].mean()],
    ]
    print_table(
        "Known or new, with 6 of 12 ragas labelled on two recordings", ["A group of", "Groups", "Right"], rows
    )


def _singer_row(name: str) -> list[object]:
    songs = [sung for sung in embedded_songs(name) if sung.song.fold is not None and len(sung.vectors)]
    vectors = unit(np.array([sung.vectors.sum(axis=0) for sung in songs]))
    owners = np.repeat(np.arange(len(songs)), [len(sung.vectors) for sung in songs])
    sample = Sample.of(np.vstack([sung.vectors for sung in songs]), owners)
    truth = np.array([sung.song.singer for sung in songs])
    count = len(set(truth))
    plain, default, estimated = (
        find_groups(vectors, lambda _: sample, options, kind="singer").groups
        for options in (Options(count, space="plain"), Options(count), Options())
    )
    accuracies = [agreement(truth, groups)[0] for groups in (plain, default, estimated)]
    return [f"{name}: {count} singers, {len(songs)} songs", *accuracies, estimated.max() + 1]


def print_singers() -> None:
    header = ["", "`--space plain`", "The default", "Without `--k`", "Its estimate"]
    print_table("Unseen singers: Hungarian accuracy per song", header, map(_singer_row, ("karaoke", "pop")))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="leave out the encoders, UMAP and t-SNE")
    quick = parser.parse_args().quick
    draws = {k: [unseen_draw(k, seed) for seed in range(DRAWS)] for k in TOLERANCES}
    print_accuracy(draws, ["threshold", "hdbscan", *([] if quick else ["umap", "tsne"])])
    print_counts(draws)
    print_novelty(draws[12])
    print_singers()
    if not quick:
        discovery_paper.print_tables(draws[5], draws[12])


if __name__ == "__main__":
    main()
