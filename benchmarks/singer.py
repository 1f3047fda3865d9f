"""Identifying singers that the voice model was not trained on.

python -m benchmarks.singer [--no-baseline]
"""

import argparse
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache

import numpy as np
from sklearn.metrics import roc_auc_score

from benchmarks.duets import learning_from_duets, strangers_in_duets, voices_without_labels, who_sings_when
from benchmarks.report import print_table
from training.singer_calibration import CALIBRATION_SETS, fit_calibration, song_weights
from training.songs import FOLDS, SINGER_SETS, thesis_vectors
from training.voice_models import (
    EmbeddedSong,
    embedded_songs,
    first_choice,
    predict_songs,
    singer_classifier,
    song_passages,
)
from vecraga.learning.thesis_classifiers import SCORES, classify_by_cosine, cross_classify_apart, standardised
from vecraga.voice.model import SHIPPED

Split = tuple[list[EmbeddedSong], list[EmbeddedSong]]


@cache
def calibration_for(name: str) -> np.ndarray:
    """Fitted on the other singers."""
    return fit_calibration([each for each in CALIBRATION_SETS if name.partition("-")[0] not in each])


def splits(name: str, how: str) -> Iterator[Split]:
    """Labelled and tested songs."""
    songs = [sung for sung in embedded_songs(name) if sung.song.fold is not None]
    for fold in range(FOLDS):
        held = [s for s in songs if (s.song.album_fold if how == "by album" else s.song.fold) == fold]
        if how == "one song each":
            held = list({sung.song.singer: sung for sung in held}.values())
        rest = [sung for sung in songs if sung not in held]
        yield (held, rest) if how == "one song each" else (rest, held)


def accuracy(
    name: str,
    how: str,
    *,
    in_library: bool = True,
    transform: Callable[[EmbeddedSong], EmbeddedSong] = lambda sung: sung,
) -> list[float]:
    """Per window and per song. The tested songs may be `in_library`, unlabelled."""
    windows, songs = [], []
    for split in splits(name, how):
        labelled, tested = (list(map(transform, side)) for side in split)
        classifier = singer_classifier(labelled, labelled + tested * in_library, calibration_for(name))
        for sung, answer in zip(tested, predict_songs(classifier, tested), strict=True):
            if sung.mostly_sung.any():
                scored = song_passages([replace(sung, vectors=sung.vectors[sung.mostly_sung])]).each_window()
                windows += [first_choice(each) == sung.song.singer for each in classifier.predict(scored)]
            songs.append(first_choice(answer) == sung.song.singer)
    return [float(np.mean(windows)), float(np.mean(songs))]


def cosine_accuracy(name: str, score: str) -> list[float]:
    """Our vectors as they are, by one of the thesis's scores."""
    windows, songs = [], []
    for labelled, tested in splits(name, "by song"):
        known = np.concatenate([sung.vectors for sung in labelled])
        singers = np.array([sung.song.singer for sung in labelled for _ in sung.spans])
        for sung in (sung for sung in tested if sung.spans):
            asked = np.vstack([sung.vectors.sum(axis=0), sung.vectors[sung.mostly_sung]])
            whole, *each = classify_by_cosine(known, singers, asked, score=score) == sung.song.singer
            songs.append(whole)
            windows += each
    return [float(np.mean(windows)), float(np.mean(songs))]


def thesis_accuracy(name: str) -> dict[str, list[float]]:
    """On the same windows and folds. A song's answer is its windows' vote."""
    windows = [
        (sung.song, span)
        for sung in embedded_songs(name)
        for span, is_scored in zip(sung.spans, sung.mostly_sung, strict=True)
        if is_scored and sung.song.fold is not None
    ]
    features = np.stack([thesis_vectors(s)[int(span.middle_s // 15)] for s, span in windows])
    singers, folds, keys = (
        np.array([getattr(s, field) for s, _ in windows]) for field in ("singer", "fold", "key")
    )
    answers = cross_classify_apart(features, singers, folds) | {"max cosine": np.empty_like(singers)}
    for test in (folds == fold for fold in range(FOLDS)):
        known, unseen = standardised(features[~test], features[test])
        answers["max cosine"][test] = classify_by_cosine(known, singers[~test], unseen, score="max")
    return {
        method: [
            float(np.mean(answer == singers)),
            float(
                np.mean(
                    [Counter(answer[keys == k]).most_common(1)[0][0] in singers[keys == k] for k in set(keys)]
                )
            ),
        ]
        for method, answer in answers.items()
    }


def with_strangers(
    name: str, how: str, *, singers_known: int | None = None, in_library: bool = True
) -> list[float]:
    """AUROC; known singers' songs named rightly and wrongly; strangers' songs given a name; calibration error.

    `pop` has strangers of its own. Elsewhere, every fifth singer is left unlabelled in turn.
    """
    everyone = sorted({sung.song.singer for sung in embedded_songs(name) if sung.song.fold is not None})
    rows = []
    for fold, (labelled, tested) in enumerate(splits(name, how)):
        libraries = [set(everyone) - set(everyone[fold::FOLDS] if name != "pop" else [])]
        if singers_known:
            libraries = [
                set(everyone[at : at + singers_known]) for at in range(0, len(everyone), singers_known)
            ]
        for known in libraries:
            named = [sung for sung in labelled if sung.song.singer in known]
            classifier = singer_classifier(
                named, embedded_songs(name) if in_library else named, calibration_for(name)
            )
            asked = [s for s in tested + [s for s in embedded_songs(name) if s.song.fold is None] if s.spans]
            rows += [
                (
                    s.song.singer in known,
                    a.name is not None,
                    first_choice(a) == s.song.singer,
                    a.candidates[0].probability,
                )
                for s, a in zip(asked, predict_songs(classifier, asked), strict=True)
                if a.candidates
            ]
    is_known, is_named, is_right, probability = (np.array(column) for column in zip(*rows, strict=True))
    weights = song_weights(is_known, len(libraries[0]))
    gaps = np.bincount((probability * 4.999).astype(int), weights * (probability - is_right))
    shares = [(is_named & is_right)[is_known], (is_named & ~is_right)[is_known], is_named[~is_known]]
    return [
        float(roc_auc_score(is_known, probability)),
        *(float(s.mean()) for s in shares),
        float(abs(gaps).sum()),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--no-baseline", action="store_true", help="skip the thesis's method, which needs Spleeter"
    )
    options = parser.parse_args()
    header = ["Method", *(f"{name}: {unit}" for name in SINGER_SETS for unit in ("window", "song"))]
    rows = [
        ["vecraga", *(x for name in SINGER_SETS for x in accuracy(name, "by song"))],
        *([score, *(x for name in SINGER_SETS for x in cosine_accuracy(name, score))] for score in SCORES),
    ]
    if not options.no_baseline:
        thesis = [thesis_accuracy(name) for name in SINGER_SETS]
        rows += [[f"thesis, {method}", *(x for one in thesis for x in one[method])] for method in thesis[0]]
    print_table("Accuracy, five folds by song", header, rows)
    harder = [("pop", "by album"), *((name, "one song each") for name in SINGER_SETS)]
    print_table(
        "Harder splits",
        ["Set", "Split", "Window", "Song", "Window, outside the library", "Song, outside the library"],
        [[*each, *accuracy(*each), *accuracy(*each, in_library=False)] for each in harder],
    )
    print_table(
        "Strangers, per song",
        [
            "Set",
            "Labelled",
            "In the library",
            "AUROC",
            "Named rightly",
            "Named wrongly",
            "Strangers named",
            "Calibration error",
        ],
        [
            [name, label, inside, *with_strangers(name, how, singers_known=singers, in_library=inside)]
            for name in ("pop", "karaoke", "alapana")
            for inside in (True, False)
            for label, how, singers in [
                ("four folds", "by song", None),
                ("one song each", "one song each", None),
                ("one singer", "by song", 1),
                ("one song in all", "one song each", 1),
            ]
        ],
    )
    calibration = calibration_for("karaoke")
    print_table(
        "Duets: sung time",
        ["Given", "Right", "Wrong", "No name"],
        [
            ["no credit", *who_sings_when(calibration)],
            ["the shipped calibration", *who_sings_when(SHIPPED.singer_calibration)],
            ["both credited", *who_sings_when(calibration, credited=True)],
        ],
    )
    print_table(
        "Duets with a stranger", ["The stranger's sung time named"], [[strangers_in_duets(calibration)]]
    )
    print_table(
        "Voices, with no label",
        ["Duets with two", "Their time with the right one", "Karaoke solos with one", "Pop solos with one"],
        [voices_without_labels()],
    )
    print_table(
        "Duets as labels: accuracy per song",
        ["One solo each", "And three duets", "The duets alone"],
        [learning_from_duets(calibration)],
    )


if __name__ == "__main__":
    main()
