"""The windows under people's labels, and what a namer fitted on some of them says of the others."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from vecraga.audio.windows import Span
from vecraga.learning.class_report import ClassReport, class_report
from vecraga.learning.raga_naming import RagaNamer
from vecraga.learning.singer_naming import SingerNamer
from vecraga.library.core.contents import Contents
from vecraga.library.core.label_log import Label
from vecraga.library.core.references import Example, all_labels
from vecraga.raga.contour import voiced_s
from vecraga.raga.extractor import pool
from vecraga.raga.names import display_name

_CANDIDATES_SEARCHED = 50


class Guess(NamedTuple):
    likeliest: str | None
    """A singer's name, or a raga's key."""
    is_named: bool = True
    """False when the user would be told "not sure" or "none that I know"."""


Guesser = Callable[[np.ndarray, Sequence[np.ndarray]], list[Guess]]
"""Given a mask of the windows to learn from, a guess for each list of rows, pooled."""


@dataclass(frozen=True, eq=False)
class LabelledWindows:
    labels: list[Label]
    owners: np.ndarray
    """For each window, the position of its label."""
    spans: list[Span]
    vectors: np.ndarray

    @classmethod
    def of(cls, found: list[Example]) -> Self:
        return cls(
            [example.label for example in found],
            np.repeat(np.arange(len(found)), [len(example.windows.spans) for example in found]),
            [Span(*span) for example in found for span in example.windows.spans.tolist()],
            np.vstack([example.windows.vectors for example in found]),
        )

    @cached_property
    def names(self) -> np.ndarray:
        """Each window's singer or raga key; a duet's first singer."""
        return np.array([label.values[0] for label in self.labels])[self.owners]

    @cached_property
    def recordings(self) -> np.ndarray:
        return np.array([label.recording for label in self.labels])[self.owners]

    def melody_s(self, contours: Mapping[str, np.ndarray]) -> np.ndarray:
        pairs = zip(self.recordings, self.spans, strict=True)
        return np.array([voiced_s(contours[recording], span) for recording, span in pairs])

    def tonics_hz(self, contents: Contents) -> np.ndarray:
        """The tonic of the item with which each window shares most."""
        items = contents.items(contents.recordings(set(self.recordings.tolist())).values())
        return np.array(
            [
                max((item.span.overlap_s(span), item.tonic_hz) for item in items[id_] if item.tonic_hz)[1]
                for id_, span in zip(self.recordings, self.spans, strict=True)
            ]
        )

    def rows_by_label(self, chosen: np.ndarray) -> list[np.ndarray]:
        rows = np.flatnonzero(chosen)
        return np.split(rows, np.flatnonzero(np.diff(self.owners[rows])) + 1)


@dataclass(frozen=True)
class Trial:
    """Guesses beside the truth, for each labelled recording or span, and for each window."""

    recordings: list[tuple[str, Guess]]
    windows: list[tuple[str, Guess]]

    def reports(self, kind: str) -> dict[str, ClassReport]:
        truths = {truth for truth, _ in self.windows}
        shown = _raga_titles(truths) if kind == "raga" else {truth: truth for truth in truths}
        return {
            level: class_report(
                [shown[truth] for truth, _ in pairs], [shown.get(guess.likeliest or "") for _, guess in pairs]
            )
            for level, pairs in [("recording", self.recordings), ("window", self.windows)]
        }


def direct_labels(contents: Contents, kind: str) -> list[Label]:
    return [label for label in all_labels(contents, kind) if label.is_direct]


def cross_validate(
    windows: LabelledWindows, guesser: Guesser, folds: np.ndarray, tested: np.ndarray
) -> Trial:
    """Guess each `tested` window, and each label's windows pooled, having learnt from the other folds."""
    trial = Trial([], [])
    for fold in np.unique(folds[tested]):
        chosen = tested & (folds == fold)
        wholes = windows.rows_by_label(chosen)
        asked = [*wholes, *np.flatnonzero(chosen)[:, None]]
        guesses = guesser(folds != fold, asked)
        pairs = [(str(windows.names[rows[0]]), guess) for rows, guess in zip(asked, guesses, strict=True)]
        trial.recordings.extend(pairs[: len(wholes)])
        trial.windows.extend(pairs[len(wholes) :])
    return trial


def singer_guesser(windows: LabelledWindows) -> Guesser:
    def guess(learnt: np.ndarray, asked: Sequence[np.ndarray]) -> list[Guess]:
        singers = [windows.labels[owner].values for owner in windows.owners[learnt]]
        namer = SingerNamer.fit(windows.vectors[learnt], singers, windows.recordings[learnt].tolist())
        pools = np.repeat(np.arange(len(asked)), [len(rows) for rows in asked])
        return [
            Guess(answer.candidates[0].name if answer.candidates else None, answer.name is not None)
            for answer in namer.name(windows.vectors[np.concatenate(asked)], pools, top=1)
        ]

    return guess


def raga_guesser(
    windows: LabelledWindows,
    melody_s: np.ndarray,
    vectors_given: Callable[[np.ndarray], np.ndarray],
    *,
    shipped: bool,
    tradition: str | None = None,
    labelled_only: bool = False,
) -> Guesser:
    """`vectors_given` a mask of the windows to learn from returns a vector for every window."""
    allowed = set(windows.names.tolist())

    def guess(learnt: np.ndarray, asked: Sequence[np.ndarray]) -> list[Guess]:
        vectors = vectors_given(learnt)
        keys, recordings = windows.names[learnt].tolist(), windows.recordings[learnt].tolist()
        answers = RagaNamer.fit(vectors[learnt], keys, recordings, shipped=shipped).name(
            np.array([pool(vectors[rows], melody_s[rows]) for rows in asked]),
            np.array([melody_s[rows].sum() for rows in asked]),
            tradition=tradition,
            top=_CANDIDATES_SEARCHED if labelled_only else 1,
        )
        return [
            Guess(
                next(
                    (each.key for each in answer.candidates if each.key in allowed or not labelled_only), None
                ),
                answer.name is not None,
            )
            for answer in answers
        ]

    return guess


def _raga_titles(keys: set[str]) -> dict[str, str]:
    """Names, with the tradition where two of them are spelt alike."""
    names = [display_name(key) for key in keys]
    return {
        key: name if names.count(name) == 1 else f"{name} ({key.partition('/')[0]})"
        for key, name in zip(keys, names, strict=True)
    }
