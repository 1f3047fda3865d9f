"""Self-labelling from two labelled recordings a class, against accepting every self-label.

python -m benchmarks.rounds [karaoke] [pop] [raga] [vocal]
"""

import sys

import numpy as np

from benchmarks.label_draws import SETS, Draw, draws, recordings
from benchmarks.report import print_table
from training.songs import Song, songs, sung
from training.voice_models import analyse_song
from vecraga.learning.classifier import Ranking
from vecraga.learning.content import ContentAdapter, Frames, fit_adapter, learn_content
from vecraga.learning.neighbours import neighbourhoods
from vecraga.learning.rounds import RoundInputs, learn_names
from vecraga.voice.timeline import INSTRUMENTAL, VOCAL, frame_contents

_VOCAL_SETS = ("lyrics-en", "karaoke")
_PARTS = 4
ROUNDS = 3


def self_labels(draw: Draw) -> dict[str, dict[int, str]]:
    """By method."""
    library, given = draw.library, draw.library.given(draw.labelled)
    passages = library.passages
    is_open = ~np.isin(np.arange(len(passages)), draw.labelled)
    pool = RoundInputs(
        passages, neighbourhoods(passages.vectors, passages.performances), given, is_open, library.fit
    )
    kept = [each.added for each in learn_names(pool, draw.labelled, rounds=ROUNDS).rounds if each.kept]
    methods = {
        f"round {number}": {row: name for added in kept[:number] for row, name in added.items()}
        for number in range(ROUNDS + 1)
    }
    likeliest = Ranking.of(library.classifier(draw.labelled).predict(passages)).names[:, 0]
    of_a_class = np.flatnonzero(is_open & np.isin(library.names, draw.tested.names)).tolist()
    return methods | {
        "accepting everything": {row: str(likeliest[row]) for row in np.flatnonzero(is_open).tolist()},
        "true names as self-labels": {row: str(library.names[row]) for row in of_a_class},
    }


def name_rows(name: str, *, strangers: bool) -> list[list[object]]:
    scores: dict[str, list[np.ndarray]] = {}
    for draw in draws(recordings(name), strangers=strangers):
        library, given = draw.library, draw.library.given(draw.labelled)
        is_stranger = ~np.isin(library.names, draw.tested.names)
        for method, added in self_labels(draw).items():
            accuracy = draw.tested.accuracy(library.classifier(draw.labelled, added))
            right = sum(library.names[row] == found for row, found in added.items())
            counts = [right, len(added), (~is_stranger).sum() - len(given), is_stranger[list(added)].sum()]
            scores.setdefault(method, []).append(np.array([*accuracy, *counts, is_stranger.sum()]))
    rows: list[list[object]] = []
    for method, table in scores.items():
        by_recording, by_window, right, added, findable, swallowed, others = np.mean(table, axis=0)
        gains = 100 * (np.array(table) - scores["round 0"])[:, 0]
        gain = f"{gains.mean():+.1f} ± {gains.std(ddof=1) / len(gains) ** 0.5:.1f}"
        quality = [right / added if added else "", right / findable, swallowed / others if others else ""]
        rows.append([method, by_recording, gain, by_window, *quality])
    return rows


def frames_of(song: Song) -> Frames:
    frames, truth = analyse_song(song).frames, np.where(sung(song.file), VOCAL, INSTRUMENTAL)
    count = min(len(frames.content), len(truth))
    return frames.content[:count], frames.content_features[:count], truth[:count]


def vocal_accuracy(adapter: ContentAdapter, tested: list[Frames]) -> float:
    right = [
        (frame_contents(adapter.apply(*inputs)) == VOCAL) == (truth == VOCAL) for *inputs, truth in tested
    ]
    return float(np.concatenate(right).mean())


def vocal_row(name: str, rotation: int) -> list[object]:
    """Labels on one part, self-labels on the next two in turn, and the test on the last."""
    every = {song.key: frames_of(song) for song in songs(name)}
    given, *unlabelled, tested = (
        {key: every[key] for key in list(every)[(rotation + step) % _PARTS :: _PARTS]}
        for step in range(_PARTS)
    )
    labelled, tests = list(given.values()), list(tested.values())
    batches = [{key: frames[:2] for key, frames in part.items()} for part in unlabelled]
    kept = [each.added for each in learn_content(given, batches, given).rounds if each.kept]
    own: list[Frames] = []
    accuracies, right = [vocal_accuracy(fit_adapter(labelled), tests)], []
    for added in [*kept, [], []][: len(batches)]:
        for key, rows, content in added:
            *inputs, truth = (column[rows] for column in every[key])
            own.append((*inputs, np.full(len(rows), content)))
            right += list((truth == VOCAL) == (content == VOCAL))
        accuracies.append(vocal_accuracy(fit_adapter(labelled, own), tests))
    everything = list(labelled)
    for batch in batches:
        adapter = fit_adapter(everything)
        everything += [(*inputs, frame_contents(adapter.apply(*inputs))) for inputs in batch.values()]
    precision = float(np.mean(right)) if right else ""
    return [
        name,
        rotation + 1,
        *accuracies,
        len(kept),
        precision,
        vocal_accuracy(fit_adapter(everything), tests),
    ]


def main() -> None:
    header = ["Self-labels", "Per recording", "Gain, points", "Per window", "Precision", "Recall"]
    for name in sys.argv[1:] or (*SETS, "vocal"):
        if name == "vocal":
            print_table(
                "Vocal or not, per half second",
                [
                    "Set",
                    "Rotation",
                    "Round 0",
                    "Round 1",
                    "Round 2",
                    "Kept",
                    "Precision",
                    "Accepting everything",
                ],
                [vocal_row(each, rotation) for each in _VOCAL_SETS for rotation in range(_PARTS)],
            )
            continue
        for strangers in (False, True):
            title = name + ", with strangers" * strangers
            print_table(title, [*header, "Strangers labelled"], name_rows(name, strangers=strangers))


if __name__ == "__main__":
    main()
