"""The singer classifier, and diarisation: who sings when.

Voice embeddings are whitened within singers and compared by cosine. A calibration turns the cosines into
probabilities, including that of a singer who has no label.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, fields
from itertools import groupby
from typing import NamedTuple, Self

import numpy as np

from vecraga.audio.spans import Span, spans_between
from vecraga.errors import UsageError
from vecraga.learning.classifier import PassageBatch, SingerAnswer, SingerCandidate, TrainingSet
from vecraga.learning.neighbours import nearest
from vecraga.numerics import at_most, means_by, sum_by, unit, viterbi, whitening
from vecraga.runtime.weights import load_weights
from vecraga.voice.embedding import pool_voice
from vecraga.voice.spectrogram import CHUNK_S
from vecraga.voice.timeline import Segment

SCORES = ("centroid", "max", "mean", "top5")
"""Ways to score a singer: cosine to their centroid, or the best, mean or top-5 mean cosine to their windows."""

_WHITENING_SHRINKAGE = 1.0
"""Added to the within-singer covariance, in units of its mean eigenvalue."""
_SINGERS_TO_TRUST = 2
"""With one more singer than this, half of the library's mean is removed."""

MOST_WINDOWS_PER_SINGER = 400
_MAX_WINDOWS_PER_SONG = 24
_DUET_SHARE_PER_SINGER = 1 / 3

SHORTLIST = 20
"""Probabilities are normalised over this many candidates."""

DEFAULT_SCORE = "centroid"
_VERDICT_PROBABILITY = 0.5

_SHORTEST_PIECE_S = 2
# The costs of a change of singer. Singers mostly take over in a pause.
_CHANGE_IN_PAUSE_NATS = 2.5
_CHANGE_MID_LINE_NATS = 4.0


class Chosen(NamedTuple):
    """The windows chosen as references."""

    names: list[str]
    rows: np.ndarray
    """Indexes into the windows given."""
    singers: np.ndarray
    """For each row, an index into `names`."""
    songs: np.ndarray


@dataclass(frozen=True, eq=False)
class SingerSpace:
    """A space whitened by the covariance within singers, and each singer's references in it."""

    centre: np.ndarray
    whitening: np.ndarray
    references: np.ndarray
    owners: np.ndarray
    song_counts: np.ndarray
    """Per singer."""
    score: str

    @classmethod
    def fit(cls, vectors: np.ndarray, singers: np.ndarray, songs: np.ndarray, *, score: str) -> Self:
        """From at least one window. `singers` numbers them from 0 with no gap; `songs` is any integer."""
        counts = np.bincount(singers)
        means = means_by(vectors, singers)
        # Remove what all singers share (an era, a language), but less with few singers: then the mean is them.
        centre = means.mean(axis=0) * (len(counts) - 1) / (len(counts) - 1 + _SINGERS_TO_TRUST)
        # A singer with many windows weighs more, but not in proportion.
        residuals = ((vectors - means[singers]) / counts[singers, None] ** 0.25).astype(np.float32)
        matrix = whitening(residuals, shrinkage=_WHITENING_SHRINKAGE, freedom=len(singers) - len(counts))
        references, owners = references_for(score, unit((vectors - centre) @ matrix), singers)
        song_counts = np.bincount(np.unique(np.stack([singers, songs]), axis=1)[0])
        return cls(centre, matrix, references, owners, song_counts, score)

    def place(self, vectors: np.ndarray) -> np.ndarray:
        """Project voice embeddings [n, D] to unit vectors in this space."""
        return unit((vectors - self.centre) @ self.whitening)

    def nearest(self, vectors: np.ndarray, groups: np.ndarray, *, most: int) -> tuple[np.ndarray, np.ndarray]:
        """Scores and singers `[groups, at most most]`, best first, with each group's windows pooled."""
        queries = unit(sum_by(self.place(vectors), groups, groups.max() + 1))
        return nearest_singers(queries, self.references, self.owners, score=self.score, most=most)


@dataclass(frozen=True, eq=False)
class SingerClassifier:
    names: list[str]
    space: SingerSpace | None
    """None while no singer is labelled."""
    calibration: np.ndarray

    @classmethod
    def fit(
        cls, training: TrainingSet, *, score: str = DEFAULT_SCORE, calibration: np.ndarray | None = None
    ) -> Self:
        """`score` is one of `SCORES`. `calibration` replaces the shipped one, for benchmarks."""
        check_score(score)
        calibration = load_weights("singer-calibration")[score] if calibration is None else calibration
        vectors = np.asarray(training.vectors, np.float32)
        chosen = choose_references(vectors, training.names, training.recordings)
        if not chosen.names:
            return cls([], None, calibration)
        space = SingerSpace.fit(vectors[chosen.rows], chosen.singers, chosen.songs, score=score)
        return cls(chosen.names, space, calibration)

    def weigh(
        self, vectors: np.ndarray, groups: np.ndarray, *, most: int = SHORTLIST
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Per group: the nearest singers, their scores, and log probabilities with an unknown singer's last."""
        assert self.space is not None
        scores, singers = self.space.nearest(np.asarray(vectors, np.float32), groups, most=most)
        terms = evidence(self.space, scores, singers, np.maximum(np.bincount(groups), 1))
        return singers, scores, log_probabilities(terms @ self.calibration)

    def predict(self, passages: PassageBatch, *, top: int = 5) -> list[SingerAnswer]:
        """One answer per passage, from all of its windows."""
        if self.space is None:
            return [SingerAnswer(None, "unknown", [])] * len(passages)
        singers, scores, logs = self.weigh(passages.windows, passages.owners, most=max(top, SHORTLIST))
        order = np.argsort(-logs[:, :-1], axis=1, kind="stable")[:, :top]
        ranked = [
            np.take_along_axis(table, order, axis=1).tolist() for table in (singers, np.exp(logs), scores)
        ]
        return list(map(self._answer, *ranked, np.exp(logs[:, -1]), strict=True))

    def _answer(
        self, singers: list[int], probabilities: list[float], scores: list[float], unknown: float
    ) -> SingerAnswer:
        candidates = [
            SingerCandidate(self.names[singer], probability, score)
            for singer, probability, score in zip(singers, probabilities, scores, strict=True)
        ]
        if probabilities[0] > _VERDICT_PROBABILITY:
            return SingerAnswer(candidates[0].name, "named", candidates)
        return SingerAnswer(None, "unknown" if unknown > _VERDICT_PROBABILITY else "not sure", candidates)

    def to_arrays(self) -> dict[str, np.ndarray]:
        space = {} if self.space is None else vars(self.space)
        arrays = {"names": np.array(self.names, str), "calibration": self.calibration}
        return arrays | {name: np.asarray(value) for name, value in space.items()}

    @classmethod
    def from_arrays(cls, arrays: dict[str, np.ndarray]) -> Self:
        names, space = arrays["names"].tolist(), None
        if names:
            parts = {field.name: arrays[field.name] for field in fields(SingerSpace) if field.name != "score"}
            space = SingerSpace(**parts, score=str(arrays["score"]))
        return cls(names, space, arrays["calibration"])


def singer_segments(
    statistics: np.ndarray, segments: Sequence[Segment], classifier: SingerClassifier
) -> list[tuple[Segment, str | None]]:
    """`segments`, each with its singer if known. A vocal segment is split where the singer changes."""
    sung = [segment.span for segment in segments if segment.content == "vocal"]
    if not sung or not classifier.names:
        return [(segment, None) for segment in segments]
    pieces = [piece for span in sung for piece in _pieces(span)]
    vectors = pool_voice(statistics, sung, pieces)
    path = _likeliest_singers(vectors, pieces, classifier)
    # Classify all of a singer's turns together, which is more reliable than one at a time.
    turn_of = np.unique(path, return_inverse=True)[1]
    turns = PassageBatch.of([vectors[turn_of == turn] for turn in range(turn_of.max() + 1)])
    names = [answer.name for answer in classifier.predict(turns, top=1)]
    name_from = {piece.start_s: names[turn] for piece, turn in zip(pieces, turn_of, strict=True)}
    named: list[tuple[Segment, str | None]] = []
    for segment in segments:
        if segment.content != "vocal":
            named.append((segment, None))
            continue
        for name, group in groupby(_pieces(segment.span), lambda piece: name_from[piece.start_s]):
            turn = list(group)
            named.append((Segment(Span(turn[0].start_s, turn[-1].end_s), "vocal"), name))
    return named


def classify_by_cosine(train: np.ndarray, labels: np.ndarray, test: np.ndarray, *, score: str) -> np.ndarray:
    """The label of each test row, for features of any kind, with no whitening or calibration."""
    names, singers = np.unique(labels, return_inverse=True)
    references, owners = references_for(score, unit(train), singers)
    return names[nearest_singers(unit(test), references, owners, score=score, most=1)[1][:, 0]]


def choose_references(
    vectors: np.ndarray, singers: Sequence[tuple[str, ...]], recordings: Sequence
) -> Chosen:
    """Give each window of a duet to one singer or to neither, and cap each song and singer."""
    credits: dict[tuple[tuple[str, ...], object], list[int]] = {}
    for row, (window_singers, recording) in enumerate(zip(singers, recordings, strict=True)):
        if window_singers:
            credits.setdefault((tuple(sorted(set(window_singers))), recording), []).append(row)
    names = sorted({name for credited, _ in credits for name in credited})
    number = {name: index for index, name in enumerate(names)}
    song_of = np.unique(np.asarray(recordings), return_inverse=True)[1]
    solos: list[list[int]] = [[] for _ in names]
    duets = []
    for (credited, _), rows in credits.items():
        if len(credited) == 1:
            solos[number[credited[0]]] += at_most(rows, _MAX_WINDOWS_PER_SONG)
        else:
            duets.append(([number[name] for name in credited], at_most(rows, 2 * _MAX_WINDOWS_PER_SONG)))
    shares = _share_duets(vectors, solos, duets) if duets else [[] for _ in names]
    rows_of, singer_of = _capped([solo + share for solo, share in zip(solos, shares, strict=True)])
    return Chosen(names, rows_of, singer_of, song_of[rows_of])


def check_score(score: str) -> None:
    if score not in SCORES:
        raise UsageError(f"There is no singer score {score!r}: choose from {', '.join(SCORES)}.")


def references_for(score: str, vectors: np.ndarray, singers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The vectors that `score` searches, and each one's singer. `singers` are numbered from 0, with no gap."""
    check_score(score)
    if score in ("max", "top5"):
        return vectors, singers
    means = means_by(vectors, singers)
    return unit(means) if score == "centroid" else means, np.arange(len(means))


def nearest_singers(
    queries: np.ndarray, references: np.ndarray, owners: np.ndarray, *, score: str, most: int
) -> tuple[np.ndarray, np.ndarray]:
    """Each unit query's scores and singers, both `[queries, at most most]`, best first."""
    singers = owners.max() + 1
    if score in ("centroid", "mean"):
        return nearest(queries, references, int(min(most, singers)))
    scores = np.empty((len(queries), singers), np.float32)
    for singer in range(singers):
        own = references[owners == singer]
        scores[:, singer] = nearest(queries, own, min(len(own), 5 if score == "top5" else 1))[0].mean(axis=1)
    order = np.argsort(-scores, axis=1)[:, :most]
    return np.take_along_axis(scores, order, axis=1), order


def evidence(space: SingerSpace, scores: np.ndarray, singers: np.ndarray, windows: np.ndarray) -> np.ndarray:
    """Terms `[queries, candidates, terms]`, whose weighted sum is a candidate's log odds against an unknown
    singer.

    A given cosine is stronger evidence when the query has few `windows` or the singer few labelled songs. It
    is weaker when few singers are known, because the space then models little of what voices have in common.
    """
    known = len(space.song_counts)
    conditions = np.broadcast_arrays(1.0, 1 / space.song_counts[singers], 1 / windows[:, None], known**-0.5)
    terms = np.stack(conditions, axis=2)
    return np.concatenate([terms * scores[..., None], terms], axis=2)


def log_probabilities(log_odds: np.ndarray) -> np.ndarray:
    """[..., candidates + 1], the last for an unknown singer. Only the shortlist is summed to normalise them."""
    with_unknown = np.concatenate([log_odds, np.zeros_like(log_odds[..., :1])], axis=-1)
    total = np.logaddexp(0, np.logaddexp.reduce(log_odds[..., :SHORTLIST], axis=-1, keepdims=True))
    return with_unknown - total


def _share_duets(
    vectors: np.ndarray, solos: list[list[int]], duets: list[tuple[list[int], list[int]]]
) -> list[list[int]]:
    """Per singer, the duet windows that are most like them and least like their partners."""
    # The first estimate (sketch) of a singer with no solo uses all of their duets.
    sketches = [
        solo or [row for credited, rows in duets if singer in credited for row in rows]
        for singer, solo in enumerate(solos)
    ]
    sketch_rows, sketch_singers = _capped(sketches)
    space = SingerSpace.fit(vectors[sketch_rows], sketch_singers, sketch_singers, score="centroid")
    shares: list[list[int]] = [[] for _ in solos]
    for credited, rows in duets:
        has_solo = np.array([bool(solos[singer]) for singer in credited])
        likeness = space.place(vectors[rows]) @ space.references[credited].T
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


def _pieces(span: Span) -> list[Span]:
    """`span`, cut where the stored statistics change, leaving no sliver."""
    first = math.ceil((span.start_s + _SHORTEST_PIECE_S) / CHUNK_S)
    last = math.floor((span.end_s - _SHORTEST_PIECE_S) / CHUNK_S)
    cuts_s = [float(row * CHUNK_S) for row in range(first, last + 1)]
    return spans_between([span.start_s, *cuts_s, span.end_s])


def _likeliest_singers(vectors: np.ndarray, pieces: list[Span], classifier: SingerClassifier) -> np.ndarray:
    """Per piece, an index into `classifier.names`, or one past them for an unknown singer."""
    singers, _, logs = classifier.weigh(vectors, np.arange(len(pieces)))
    table = np.repeat(logs.min(axis=1, keepdims=True), len(classifier.names) + 1, axis=1)
    np.put_along_axis(table, singers, logs[:, :-1], axis=1)
    table[:, -1] = logs[:, -1]
    starts_s, ends_s = np.array(pieces).T
    costs = np.where(starts_s > np.roll(ends_s, 1), _CHANGE_IN_PAUSE_NATS, _CHANGE_MID_LINE_NATS)
    return viterbi(table * np.minimum(1, (ends_s - starts_s) / CHUNK_S)[:, None], costs)
