"""The singer classifier.

A voice is compared with each singer's mean in the library's voice space. A calibration turns the cosines, and
how crowded the space is around them, into probabilities, including that of a singer who has no label.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, fields, replace
from typing import NamedTuple, Self

import numpy as np

from vecraga.learning.classifier import PassageBatch, SingerAnswer, SingerCandidate
from vecraga.learning.cohort import Cohort, VoiceSpace
from vecraga.learning.neighbours import nearest
from vecraga.learning.training_set import TrainingSet
from vecraga.numerics import at_most, log_total, means_by, stable_product, sum_by, unit
from vecraga.voice.model import SHIPPED

MOST_WINDOWS_PER_SINGER = 400
_MAX_WINDOWS_PER_SONG = 24
_DUET_SHARE_PER_SINGER = 1 / 3

SHORTLIST = 20
"""Probabilities are normalised over this many candidates."""
SURE = 0.8
"""The probability from which a singer is named."""
_SURELY_UNKNOWN = 0.5
_CONTENDING_SHARE = 0.4
"""A singer with less than this share of the best cosine does not come first."""
RANKING_TERMS = slice(6, 24)
"""Those of `SingerClassifier.evidence` that hold the cosines in the voice space, and the singer's crowding."""


class Chosen(NamedTuple):
    """The windows chosen as references."""

    names: list[str]
    rows: np.ndarray
    """Indexes into the windows given."""
    singers: np.ndarray
    """For each row, an index into `names`."""
    songs: np.ndarray


@dataclass(frozen=True, eq=False)
class Singers:
    """What is known of each labelled singer, one row each."""

    means: np.ndarray
    """Unit, in the voice space."""
    neighbourhoods: np.ndarray
    plain_means: np.ndarray
    """Unit, as the voice model gave them."""
    crowding: np.ndarray
    likeness: np.ndarray
    """The mean cosine between their songs, or 0 with one song."""
    songs: np.ndarray

    @classmethod
    def of(cls, space: VoiceSpace, vectors: np.ndarray, chosen: Chosen) -> Self:
        (singers, performances), song_of = np.unique(
            [chosen.singers, chosen.songs], axis=1, return_inverse=True
        )
        projected, songs = space.project(vectors), np.bincount(singers)
        placed = space.place(unit(means_by(projected, song_of)), performances)
        sums = sum_by(placed.vectors, singers, len(songs))
        return cls(
            unit(means_by(projected, chosen.singers)),
            unit(means_by(placed.neighbourhoods, singers)),
            unit(means_by(vectors, chosen.singers)),
            means_by(placed.crowding[:, None], singers)[:, 0],
            (np.square(sums).sum(axis=1) - songs) / np.maximum(songs * (songs - 1), 1),
            songs,
        )


@dataclass(frozen=True, eq=False)
class SingerClassifier:
    names: list[str]
    space: VoiceSpace | None
    """None for a library without singing."""
    singers: Singers | None
    """None while no singer is labelled."""
    calibration: np.ndarray

    @classmethod
    def fit(
        cls, training: TrainingSet, *, cohort: Cohort | None = None, calibration: np.ndarray | None = None
    ) -> Self:
        """Without a `cohort`, the labelled songs are one. `calibration` replaces the shipped one."""
        calibration = SHIPPED.singer_calibration if calibration is None else calibration
        if cohort is None and not training.recordings:
            return cls([], None, None, calibration)
        vectors = np.asarray(training.vectors, np.float32)
        cohort = cohort or _cohort_of(vectors, training.recordings)
        chosen = choose_references(vectors, training.names, training.recordings, cohort)
        windows = vectors[chosen.rows]
        space = VoiceSpace.fit(cohort, windows, chosen.singers, len(set(chosen.songs)))
        return cls(
            chosen.names, space, Singers.of(space, windows, chosen) if chosen.names else None, calibration
        )

    def evidence(
        self, passages: PassageBatch, most: int = SHORTLIST
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The nearest singers [passages, at most `most`], their cosines, and terms whose weighted sum is each
        one's log odds against an unknown singer.

        A cosine is stronger evidence when the passage is short, or the singer has few labelled songs. It is
        weaker in a library of few voices, which shows little of what voices have in common.
        """
        known, space = self.singers, self.space
        assert known and space
        vectors = passages.vectors.astype(np.float32, copy=False)
        pooled = space.project(vectors * passages.agreement[:, None].astype(np.float32))
        placed = space.place(pooled, passages.performances)
        cosines, singers = nearest(pooled, known.means, min(most, len(self.names)))
        scores = np.broadcast_arrays(
            1.0,
            cosines,
            np.take_along_axis(
                stable_product(placed.neighbourhoods, known.neighbourhoods.T), singers, axis=1
            ),
            known.crowding[singers],
            np.take_along_axis(stable_product(vectors, known.plain_means.T), singers, axis=1),
            placed.crowding[:, None],
            known.likeness[singers],
            np.maximum(placed.crowding[:, None] - cosines, 0),
        )
        conditions = np.broadcast_arrays(
            1.0,
            1 / known.songs[singers],
            1 / passages.window_counts[:, None],
            space.voices**-0.5,
            len(space.cohort) ** -0.5,
            min(1, known.songs.sum() / len(space.cohort)),
        )
        terms = np.einsum("snk,cnk->nksc", scores, conditions).reshape(*singers.shape, -1)
        others = np.log(len(self.names)), np.maximum(cosines, 0) ** 2, passages.agreement[:, None]
        return singers, cosines, np.dstack([terms, *np.broadcast_arrays(*others)])

    def could_be(self, passages: PassageBatch, keys: Collection[str]) -> np.ndarray:
        """Flags the passages whose likeliest singer may be one of these. It is far quicker than `predict`."""
        if not (self.singers and self.space):
            return np.zeros(len(passages), bool)
        axes = self.space.whitening @ self.singers.means.T
        likeness = passages.vectors @ axes * passages.agreement[:, None] - self.space.centre @ axes
        asked = likeness[:, np.isin(self.names, list(keys))].max(axis=1, initial=-np.inf)
        return asked >= np.minimum(likeness.max(axis=1), _CONTENDING_SHARE * likeness.max(axis=1))

    def odds(self, passages: PassageBatch) -> list[dict[str, float]]:
        """For the nearest singers of each passage, the odds against an unknown one. No other name affects them."""
        singers, _, terms = self.evidence(passages)
        names, odds = np.array(self.names)[singers].tolist(), np.exp(terms @ self.calibration[0]).tolist()
        return [dict(zip(*row, strict=True)) for row in zip(names, odds, strict=True)]

    def predict(self, passages: PassageBatch, *, top: int = 5) -> list[SingerAnswer]:
        """One answer per passage, from all of its windows."""
        if self.singers is None or not len(passages):
            return [SingerAnswer(None, "unknown", [], 1.0)] * len(passages)
        singers, cosines, terms = self.evidence(passages, max(top, SHORTLIST))
        logs = calibrated(terms, self.calibration)
        order = np.argsort(-logs[:, :-1], axis=1, kind="stable")[:, :top]
        ranked = [
            np.take_along_axis(table, order, axis=1).tolist() for table in (singers, np.exp(logs), cosines)
        ]
        return list(map(self._answer, *ranked, np.exp(logs[:, -1]).tolist(), strict=True))

    def _answer(
        self, singers: list[int], probabilities: list[float], cosines: list[float], unknown: float
    ) -> SingerAnswer:
        candidates = [
            SingerCandidate(self.names[singer], probability, cosine)
            for singer, probability, cosine in zip(singers, probabilities, cosines, strict=True)
        ]
        if probabilities[0] >= SURE:
            return SingerAnswer(candidates[0].name, "named", candidates, unknown)
        return SingerAnswer(None, "unknown" if unknown > _SURELY_UNKNOWN else "not sure", candidates, unknown)

    def to_arrays(self) -> dict[str, np.ndarray]:
        arrays = {"names": np.array(self.names, str), "calibration": self.calibration}
        return arrays | {
            name: array for part in (self.space, self.singers) if part for name, array in vars(part).items()
        }

    @classmethod
    def from_arrays(cls, arrays: dict[str, np.ndarray]) -> Self:
        def part[Part: (VoiceSpace, Singers)](kind: type[Part]) -> Part | None:
            names = [field.name for field in fields(kind)]
            return kind(*map(arrays.__getitem__, names)) if names[0] in arrays else None

        return cls(arrays["names"].tolist(), part(VoiceSpace), part(Singers), arrays["calibration"])


def _cohort_of(vectors: np.ndarray, recordings: Sequence[int]) -> Cohort:
    numbers = np.unique(recordings)
    songs = PassageBatch.of([vectors[np.equal(recordings, number)] for number in numbers])
    return Cohort.of(replace(songs, performances=numbers))


def choose_references(
    vectors: np.ndarray, singers: Sequence[tuple[str, ...]], recordings: Sequence[int], cohort: Cohort
) -> Chosen:
    """Give each window of a duet to one singer or to neither, and cap each song and singer."""
    credits: dict[tuple[tuple[str, ...], object], list[int]] = {}
    for row, (window_singers, recording) in enumerate(zip(singers, recordings, strict=True)):
        if window_singers:
            credits.setdefault((tuple(sorted(set(window_singers))), recording), []).append(row)
    names = sorted({name for credited, _ in credits for name in credited})
    number = {name: index for index, name in enumerate(names)}
    song_of = np.array(recordings, int)
    solos: list[list[int]] = [[] for _ in names]
    duets = []
    for (credited, _), rows in credits.items():
        if len(credited) == 1:
            solos[number[credited[0]]] += at_most(rows, _MAX_WINDOWS_PER_SONG)
        else:
            duets.append(([number[name] for name in credited], at_most(rows, 2 * _MAX_WINDOWS_PER_SONG)))
    shares = _share_duets(vectors, solos, duets, cohort) if duets else [[] for _ in names]
    rows_of, singer_of = _capped([solo + share for solo, share in zip(solos, shares, strict=True)])
    return Chosen(names, rows_of, singer_of, song_of[rows_of])


def calibrated(terms: np.ndarray, calibration: np.ndarray) -> np.ndarray:
    """Log probabilities [passages, candidates + 1], the last for an unknown singer.

    The first row of `calibration` weighs the terms for whether the singer is known, and the second for who it is.
    """
    logs, ranks = log_probabilities(terms @ calibration[0]), terms @ calibration[1]
    known, total = (log_total(each[:, :SHORTLIST]) for each in (logs[:, :-1], ranks))
    return np.hstack([known + ranks - total, logs[:, -1:]])


def log_probabilities(log_odds: np.ndarray) -> np.ndarray:
    """[..., candidates + 1], the last for an unknown singer. Only the shortlist is summed to normalise them."""
    with_unknown = np.concatenate([log_odds, np.zeros_like(log_odds[..., :1])], axis=-1)
    total = np.logaddexp(0, log_total(log_odds[..., :SHORTLIST]))
    return with_unknown - total


def _share_duets(
    vectors: np.ndarray, solos: list[list[int]], duets: list[tuple[list[int], list[int]]], cohort: Cohort
) -> list[list[int]]:
    """Per singer, the duet windows that are most like them and least like their partners."""
    # The first estimate (sketch) of a singer with no solo uses all of their duets.
    sketches = [
        solo or [row for credited, rows in duets if singer in credited for row in rows]
        for singer, solo in enumerate(solos)
    ]
    sketch_rows, sketch_singers = _capped(sketches)
    space = VoiceSpace.fit(cohort, vectors[sketch_rows], sketch_singers, len(sketches))
    means = unit(means_by(space.project(vectors[sketch_rows]), sketch_singers))
    shares: list[list[int]] = [[] for _ in solos]
    for credited, rows in duets:
        has_solo = np.array([bool(solos[singer]) for singer in credited])
        likeness = space.project(vectors[rows]) @ means[credited].T
        if has_solo.any():
            # A sketch holds this very song, so it would claim all of it: trust the solos alone.
            likeness[:, ~has_solo] = np.median(likeness[:, has_solo].max(axis=1))
        for column, singer in enumerate(credited):
            lead = likeness[:, column] - np.delete(likeness, column, axis=1).max(axis=1)
            if np.abs(lead).max() < 1e-5:  # known only from singing together: nothing tells them apart
                shares[singer] += rows
                continue
            best = np.argsort(-lead)[: max(1, round(len(rows) * _DUET_SHARE_PER_SINGER))]
            shares[singer] += [rows[index] for index in best if lead[index] > 0 or not has_solo[column]]
    return shares


def _capped(rows_by_singer: list[list[int]]) -> tuple[np.ndarray, np.ndarray]:
    kept = [at_most(rows, MOST_WINDOWS_PER_SINGER) for rows in rows_by_singer]
    singers = np.repeat(np.arange(len(kept)), [len(rows) for rows in kept])
    return np.array([row for rows in kept for row in rows], int), singers
