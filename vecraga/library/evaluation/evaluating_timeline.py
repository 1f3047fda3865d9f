"""Cross-validating the timeline on a library's `content` labels."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from vecraga.learning.class_report import ClassReport, class_report
from vecraga.learning.content_adapting import ContentAdapter
from vecraga.learning.splits import group_folds
from vecraga.learning.thesis_classifiers import cross_classify_apart
from vecraga.library.core.contents import Contents
from vecraga.library.core.label_log import Label
from vecraga.library.core.reading import content_truth
from vecraga.library.core.references import MAX_CONTENT_RECORDINGS
from vecraga.library.evaluation.evaluation_report import NothingToTest, Scores
from vecraga.library.evaluation.labelled_windows import direct_labels
from vecraga.library.evaluation.sides import contours_of, split_groups
from vecraga.voice.contents import CONTENTS, FRAME_S, FRAMES_PER_CHUNK, VOCAL
from vecraga.voice.thesis_features import WINDOW_S
from vecraga.voice.timeline import frame_contents

_WINDOW_FRAMES = round(WINDOW_S / FRAME_S)


@dataclass(frozen=True, eq=False)
class _Marked:
    """One recording. `truth` is a position in `CONTENTS` for each half second, or -1."""

    content: np.ndarray
    features: np.ndarray
    statistics: np.ndarray
    truth: np.ndarray

    def windows(self) -> list[slice]:
        """The thesis's 15 s windows, where at least half of one is labelled."""
        every = (slice(at, at + _WINDOW_FRAMES) for at in range(0, len(self.truth), _WINDOW_FRAMES))
        return [rows for rows in every if (self.truth[rows] >= 0).sum() >= _WINDOW_FRAMES / 2]

    def by_window(self, frames: np.ndarray) -> list[str]:
        shares = ((frames[rows] == VOCAL)[self.truth[rows] >= 0].mean() for rows in self.windows())
        return ["vocal" if share > 0.5 else "not vocal" for share in shares]


def evaluate_timeline(contents: Contents, column: Mapping[str, set[str]], *, classifiers: bool) -> Scores:
    labels = direct_labels(contents, "content")
    # "This recording is vocal" does not say which of its seconds are.
    exact = [one for one in labels if one.values != ("vocal",) or not (one.is_whole or one.cut_from_whole)]
    marked = _marked(contents, exact)
    if not marked:
        raise NothingToTest("No span has a content label. `vecraga label --content --start --end` gives one.")
    groups = list(split_groups(contents, contours_of(contents, marked), column).values())
    recordings = list(marked.values())
    folds = group_folds([int(np.bincount(one.truth[one.truth >= 0]).argmax()) for one in recordings], groups)
    adapters = {
        fold: _adapter([recordings[at] for at in np.flatnonzero(folds != fold)]) for fold in set(folds)
    }
    adapted = [
        adapter.apply(one.content, one.features) if (adapter := adapters[fold]) else one.content
        for one, fold in zip(recordings, folds, strict=True)
    ]
    unadapted = _reports(recordings, [one.content for one in recordings])
    others = {"without your labels": {level: report.accuracy for level, report in unadapted.items()}}
    if classifiers and contents.recipe.voice == "thesis":
        others |= _by_thesis_classifiers(recordings, folds)
    left_out = {
        "it calls a whole recording vocal, without saying when": len(labels) - len(exact),
        f"it is outdated, silent, or not among the {MAX_CONTENT_RECORDINGS} newest recordings": sum(
            label.recording not in marked for label in exact
        ),
    }
    return Scores(
        reports=_reports(recordings, adapted),
        recordings=len(marked),
        groups=len(set(groups)),
        left_out={reason: count for reason, count in left_out.items() if count},
        other_methods=others,
    )


def _marked(contents: Contents, labels: list[Label]) -> dict[str, _Marked]:
    newest = list(dict.fromkeys(label.recording for label in labels))[-MAX_CONTENT_RECORDINGS:]
    marked = {}
    for id_, recording in contents.recordings(newest).items():
        if recording.heard_by == contents.recipe.heard_by:
            heard = contents.heard(recording)
            truth = content_truth(heard, [label for label in labels if label.recording == id_])
            if (truth >= 0).any():
                arrays = heard.arrays
                marked[id_] = _Marked(
                    arrays["content"], arrays["content_features"], arrays["statistics"], truth
                )
    return marked


def _adapter(learnt: list[_Marked]) -> ContentAdapter | None:
    rows = [[array[one.truth >= 0] for array in (one.content, one.features, one.truth)] for one in learnt]
    return ContentAdapter.fit(*map(np.concatenate, zip(*rows, strict=True))) if rows else None


def _reports(recordings: list[_Marked], contents: list[np.ndarray]) -> dict[str, ClassReport]:
    pairs = [(one, frame_contents(content)) for one, content in zip(recordings, contents, strict=True)]
    levels = {
        "half second": (
            [CONTENTS[true] for one, _ in pairs for true in one.truth[one.truth >= 0]],
            [CONTENTS[found] for one, frames in pairs for found in frames[one.truth >= 0]],
        ),
        f"{WINDOW_S} s": (
            [true for one, _ in pairs for true in one.by_window(one.truth)],
            [found for one, frames in pairs for found in one.by_window(frames)],
        ),
    }
    return {level: class_report(truth, answers) for level, (truth, answers) in levels.items() if truth}


def _by_thesis_classifiers(recordings: list[_Marked], folds: np.ndarray) -> dict[str, dict[str, float]]:
    window_folds = np.repeat(folds, [len(one.windows()) for one in recordings])
    if len(set(window_folds)) < 2:
        return {}
    features = [
        one.statistics[rows.start // FRAMES_PER_CHUNK] for one in recordings for rows in one.windows()
    ]
    truth = np.array([true for one in recordings for true in one.by_window(one.truth)])
    answers = cross_classify_apart(np.array(features, np.float32), truth, window_folds)
    return {method: {f"{WINDOW_S} s": float(np.mean(found == truth))} for method, found in answers.items()}
