"""The raga paper's tables on our corpus. As there, each window is clustered on its own."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean

import numpy as np

from benchmarks.discovery_draws import Draw, drawn
from benchmarks.report import print_table
from training.raga_models import FOLDS, raw_features, tested_tracks, trained_model
from vecraga.learning.discovery import encode, mine_pairs
from vecraga.learning.discovery_lessons import IMPROVED, PAPER, EncoderSettings
from vecraga.learning.paper_tables import CLUSTERERS, METRICS, cluster_windows
from vecraga.learning.scores import agreement, cluster_scores, matched_confusion

TRAINED_DRAWS = 5
LABELLED_RAGAS = 12
ABLATION = {
    "BCE alone": replace(PAPER, contrastive=0, consistency=0),
    "contrastive alone": replace(PAPER, pairwise=0, consistency=0),
    "BCE + contrastive": replace(PAPER, consistency=0),
    "BCE + consistency": replace(PAPER, contrastive=0),
    "all three (`--space paper`)": PAPER,
    "all three, with rotation": replace(PAPER, transform="rotate"),
    "all three, with hard negatives": replace(PAPER, negatives="hard"),
    "`--space improved`": IMPROVED,
}

Spaces = dict[tuple[Draw, EncoderSettings], list[np.ndarray]]
"""The encoded windows, and the encoded recordings."""


def labelled_draw(fold: int) -> Draw:
    """Test recordings of the ragas that the raga model was trained on."""
    pool = [track for track in tested_tracks() if track.test_fold == fold]
    ragas = [raga for raga, _ in Counter(track.raga for track in pool).most_common(LABELLED_RAGAS)]
    return drawn(pool, ragas, trained_model(f"fold-{fold}"), fold)


def train_encoders(wanted: list[tuple[Draw, EncoderSettings]]) -> Spaces:
    training_sets = [
        mine_pairs(draw.sample(encoder), encoder, draw.groups(), seed=draw.seed) for draw, encoder in wanted
    ]
    outputs = encode(training_sets, [np.vstack([*draw.windows, draw.items]) for draw, _ in wanted])
    return {key: np.split(each, [len(key[0].owners)]) for key, each in zip(wanted, outputs, strict=True)}


def groups_in(vectors: np.ndarray, draw: Draw, method: str = "kmeans") -> np.ndarray:
    return cluster_windows(vectors, draw.k, method=method, seed=draw.seed)


def print_by_clusterer(title: str, draws: Sequence[Draw], spaces: Spaces, *, with_raw: bool = False) -> None:
    baseline, proposed = [np.vstack(d.windows) for d in draws], [spaces[d, PAPER][0] for d in draws]
    columns = {
        f"{name}: {side}": (method, vectors)
        for method, name in CLUSTERERS.items()
        for side, vectors in (("baseline", baseline), ("proposed", proposed))
    }
    if with_raw:
        raw = [np.vstack([*map(raw_features, draw.recordings)]) for draw in draws]
        columns = {"Cosine: raw features": ("threshold", raw)} | columns
    scores = [
        [
            cluster_scores(each, d.truth, groups_in(each, d, method))
            for d, each in zip(draws, vectors, strict=True)
        ]
        for method, vectors in columns.values()
    ]
    rows = [
        [name, *(_mean_text([getattr(each, metric) for each in column]) for column in scores)]
        for metric, name in METRICS.items()
    ]
    print_table(title, ["", *columns], rows)


def _mean_text(values: list[float | None]) -> str:
    """With the number of valid draws in brackets, if some are void."""
    valid = [value for value in values if value is not None]
    if not valid:
        return "void"
    text = f"{fmean(valid):.{0 if fmean(valid) > 20 else 2}f}"
    return text if len(valid) == len(values) else f"{text} ({len(valid)})"


def print_ablation(few: Sequence[Draw], many: Sequence[Draw], spaces: Spaces) -> None:
    def scores(draws: Sequence[Draw], sides: list[list[np.ndarray]]) -> list[object]:
        found = [
            (*agreement(d.truth, groups_in(windows, d)), *agreement(d.truth, groups_in(items, d)[d.owners]))
            for d, (windows, items) in zip(draws, sides, strict=True)
        ]
        return np.mean(found, axis=0).tolist()

    for draws in (few, many):
        rows = [["no encoder", *scores(draws, [[np.vstack(d.windows), d.items] for d in draws])]]
        rows += [
            [name, *scores(draws, [spaces[d, encoder] for d in draws])]
            for name, encoder in ABLATION.items()
            if (draws[0], encoder) in spaces
        ]
        default = np.mean([agreement(d.truth, d.groups()[d.owners]) for d in draws], axis=0)
        rows.append(["the default", "", "", *default])
        header = [f"{unit}: {score}" for unit in ("Windows", "Recordings") for score in ("accuracy", "ARI")]
        print_table(f"Losses and encoders, {draws[0].k} unseen ragas, k-means", ["", *header], rows)


def print_confusion(draw: Draw, spaces: Spaces) -> None:
    names = sorted(set(draw.truth))
    for title, groups in {
        "the paper's method": groups_in(spaces[draw, PAPER][0], draw),
        "the default": draw.groups()[draw.owners],
    }.items():
        counts = matched_confusion(draw.truth, groups)[:, :-1].tolist()
        rows = [[name, *row] for name, row in zip(names, counts, strict=True)]
        print_table(f"Windows of the first draw by matched group: {title}", ["", *names], rows)


def print_tables(few: Sequence[Draw], many: Sequence[Draw]) -> None:
    few, many = few[:TRAINED_DRAWS], many[:TRAINED_DRAWS]
    labelled = [labelled_draw(fold) for fold in FOLDS[:TRAINED_DRAWS]]
    spaces = train_encoders(
        [(draw, encoder) for draw in few for encoder in ABLATION.values()]
        + [(draw, encoder) for draw in many for encoder in (PAPER, IMPROVED)]
        + [(draw, PAPER) for draw in labelled]
    )
    print_by_clusterer(f"Table I: {few[0].k} unseen ragas, mean of {len(few)} draws", few, spaces)
    title = f"Table II: {LABELLED_RAGAS} labelled ragas, mean of {len(labelled)} folds"
    print_by_clusterer(title, labelled, spaces, with_raw=True)
    print_ablation(few, many, spaces)
    print_confusion(few[0], spaces)
