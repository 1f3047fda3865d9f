"""The part of `evaluate` that tests the timeline against content labels."""

from collections import Counter, defaultdict
from itertools import compress

import numpy as np

from vecraga.learning.content import fit_adapter
from vecraga.learning.scores import (
    ClassReport,
    accuracies,
    class_report,
)
from vecraga.learning.thesis_classifiers import cross_classify_apart
from vecraga.results import Scores
from vecraga.state.corrections import MAX_CONTENT_RECORDINGS, content_truths, labelled_part
from vecraga.state.library_state import LibraryState
from vecraga.state.records import Features
from vecraga.state.splits import (
    LEAKS,
    UNSPLIT,
    NothingToTest,
    Splitting,
    contours_of,
    split_groups,
    true_labels,
)
from vecraga.voice.thesis_features import WINDOW_S as THESIS_WINDOW_S
from vecraga.voice.timeline import CONTENTS, FRAME_S, FRAMES_PER_CHUNK, VOCAL, frame_contents

_WINDOW_FRAMES = round(THESIS_WINDOW_S / FRAME_S)

type Marked = tuple[Features, np.ndarray]
"""A recording, and for each half second its true position in `CONTENTS`, or -1."""


def marked_recordings(state: LibraryState, splitting: Splitting) -> tuple[dict[str, Marked], Counter[str]]:
    """Those with content labels to test, and why other labels are left out."""
    labels, by_recording = true_labels(state, "content"), defaultdict(list)
    # "This recording is vocal" does not say which of its seconds are.
    exact = [
        each for each in labels if each.values != ("vocal",) or not (each.is_whole or each.cut_from_whole)
    ]
    taken = [label for label in exact if splitting.takes(label.recording)]
    for label in taken:
        by_recording[label.recording].append(label)
    newest = dict(list(by_recording.items())[-MAX_CONTENT_RECORDINGS:])
    marked = {id_: (features, truth) for id_, features, truth in content_truths(state, newest)}
    if not marked:
        raise NothingToTest("No span has a content label. `vecraga label --content --start --end` gives one.")
    left_out = {
        "it calls a whole recording vocal, without saying when": len(labels) - len(exact),
        UNSPLIT: len(exact) - len(taken),
        f"it is outdated, silent, or not among the {MAX_CONTENT_RECORDINGS} newest recordings": sum(
            label.recording not in marked for label in taken
        ),
    }
    return marked, Counter(left_out)


def evaluate_timeline(state: LibraryState, splitting: Splitting, *, classifiers: bool) -> Scores:
    marked, left_out = marked_recordings(state, splitting)
    group_of, recordings = (
        split_groups(state, contours_of(state, marked), splitting.column),
        list(marked.values()),
    )
    groups = np.array([group_of[id_] for id_ in marked])
    commonest = [int(np.bincount(truth[truth >= 0]).argmax()) for _, truth in recordings]
    folds, tested = splitting.folds(commonest, list(marked), groups)
    leaks = splitting.leaks(groups, tested)
    left_out[LEAKS] = sum(map(len, state.labels(list(compress(marked, leaks)), "content").values()))
    if not (tested := tested & ~leaks).any():
        raise NothingToTest("Your split leaves no recording with a content label to test.")
    unadapted = [features.arrays["content"] for features, _ in recordings]
    adapted = list(unadapted)
    for fold in np.unique(folds[tested]) if len(set(folds)) > 1 else []:
        adapter = fit_adapter([labelled_part(*each) for each in compress(recordings, folds != fold)])
        for row in np.flatnonzero(folds == fold):
            adapted[row] = adapter.apply(unadapted[row], recordings[row][0].arrays["content_features"])
    before, after = (
        timeline_reports(list(compress(recordings, tested)), list(compress(contents, tested)))
        for contents in (unadapted, adapted)
    )
    others = {"without your labels": accuracies(before)}
    if classifiers:
        others |= _thesis_timeline(recordings, folds, tested)
    return Scores(after, int(tested.sum()), len(set(groups[tested])), dict(+left_out), others)


def thesis_windows(truth: np.ndarray) -> list[slice]:
    """The thesis's 15 s windows, where at least half of one is labelled."""
    every = (slice(at, at + _WINDOW_FRAMES) for at in range(0, len(truth), _WINDOW_FRAMES))
    return [rows for rows in every if (truth[rows] >= 0).sum() >= _WINDOW_FRAMES / 2]


def by_window(frames: np.ndarray, truth: np.ndarray) -> list[str]:
    shares = ((frames[rows] == VOCAL)[truth[rows] >= 0].mean() for rows in thesis_windows(truth))
    return ["vocal" if share > 0.5 else "not vocal" for share in shares]


def timeline_reports(recordings: list[Marked], contents: list[np.ndarray]) -> dict[str, ClassReport]:
    pairs = [
        (truth, frame_contents(content)) for (_, truth), content in zip(recordings, contents, strict=True)
    ]
    levels = {
        "half second": (
            [CONTENTS[true] for truth, _ in pairs for true in truth[truth >= 0]],
            [CONTENTS[found] for truth, frames in pairs for found in frames[truth >= 0]],
        ),
        f"{THESIS_WINDOW_S} s": (
            [true for truth, _ in pairs for true in by_window(truth, truth)],
            [found for truth, frames in pairs for found in by_window(frames, truth)],
        ),
    }
    return {level: class_report(truth, answers) for level, (truth, answers) in levels.items() if truth}


def _thesis_timeline(
    recordings: list[Marked], folds: np.ndarray, tested: np.ndarray
) -> dict[str, dict[str, float]]:
    counts = [len(thesis_windows(truth)) for _, truth in recordings]
    folds, tested = np.repeat(folds, counts), np.repeat(tested, counts)
    if len(set(folds)) < 2 or not tested.any():
        return {}
    rows = [
        features.arrays["statistics"][window.start // FRAMES_PER_CHUNK]
        for features, truth in recordings
        for window in thesis_windows(truth)
    ]
    names = np.array([true for _, truth in recordings for true in by_window(truth, truth)])
    answers = cross_classify_apart(np.array(rows, np.float32), names, folds)
    return {
        method: {f"{THESIS_WINDOW_S} s": float(np.mean((found == names)[tested]))}
        for method, found in answers.items()
    }
