"""Duets made of two karaoke voices that take turns over one backing."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import product

import numpy as np
from scipy.optimize import linear_sum_assignment

from training.corpus import samples
from training.songs import FRAME_S, Song, sung
from training.voice_models import (
    EmbeddedSong,
    VoiceAnalysis,
    analyse,
    analyse_song,
    embedded_songs,
    first_choice,
    model_without,
    predict_songs,
    singer_classifier,
    song_passages,
)
from vecraga.audio.spans import SAMPLE_RATE, Span
from vecraga.learning.cohort import Cohort
from vecraga.learning.diarisation import Credit, Turn, find_turns
from vecraga.learning.singers import SingerClassifier
from vecraga.learning.training_set import NO_LABELS, TrainingSet
from vecraga.voice.embedding import voice_windows

_FRAME = round(FRAME_S * SAMPLE_RATE)
_FRAMES = 180
_TURN_FRAMES = (16, 50)


@dataclass(frozen=True, eq=False)
class Duet:
    singers: tuple[str, str]
    analysis: VoiceAnalysis
    truth: np.ndarray
    """The singer of each half second; empty where nobody sings."""


def _duet(first: Song, second: Song, random: np.random.Generator) -> Duet:
    turns = np.repeat(np.arange(_FRAMES) % 2, random.integers(*_TURN_FRAMES, size=_FRAMES))[:_FRAMES]
    pair = (first, second)

    def mix() -> np.ndarray:
        assert first.backing is not None
        stems = [
            np.resize(samples(file), (_FRAMES, _FRAME)) for file in (first.file, second.file, first.backing)
        ]
        one, other, backing = (0.05 * stem / stem.std() for stem in stems)
        return (np.where(turns[:, None], other, one) + backing).ravel()

    ticks = [sung(song.file, hop_s=0.01)[: round(song.file.seconds * 100)] for song in pair]
    sings = [np.resize(own, (_FRAMES, 50)).mean(axis=1) > 0.5 for own in ticks]
    truth = np.where(np.where(turns, sings[1], sings[0]), np.where(turns, second.singer, first.singer), "")
    analysis = analyse(f"duets/{first.file.song}+{second.file.song}", mix, model_without("karaoke-voice"))
    return Duet((first.singer, second.singer), analysis, truth)


@cache
def _duets(fold: int) -> list[Duet]:
    """Each singer's song of one fold, with the next singer's in a fixed shuffle."""
    random = np.random.default_rng(fold)
    songs = list({s.song.singer: s.song for s in embedded_songs("karaoke") if s.song.fold == fold}.values())
    songs = [songs[index] for index in random.permutation(len(songs))]
    return [_duet(first, second, random) for first, second in zip(songs[::2], songs[1::2], strict=True)]


def who_sings_when(calibration: np.ndarray, *, credited: bool = False) -> list[float]:
    """The shares of sung time given to the right singer, to a wrong one, and to none."""
    truths, answers = [], []
    for fold in (0, 1, 2):
        classifier = _classifier(fold, calibration)
        for duet in _duets(fold):
            credits = [(Span(0, _FRAMES * FRAME_S), duet.singers)] if credited else []
            truths.append(duet.truth[duet.truth != ""])
            answers.append(_singers(duet, classifier, credits)[duet.truth != ""])
    truth, answer = np.concatenate(truths), np.concatenate(answers)
    right, none = np.mean(answer == truth), np.mean(answer == "")
    return [float(right), float(1 - right - none), float(none)]


def strangers_in_duets(calibration: np.ndarray) -> float:
    """The share of a stranger's sung time that gets a name, where the other singer is labelled."""
    is_named = []
    for fold, side in product((0, 1, 2), (0, 1)):
        strangers = [duet.singers[side] for duet in _duets(fold)]
        classifier = _classifier(fold, calibration, strangers)
        for duet, stranger in zip(_duets(fold), strangers, strict=True):
            is_named += list(_singers(duet, classifier)[duet.truth == stranger] != "")
    return float(np.mean(is_named))


def _classifier(fold: int, calibration: np.ndarray, strangers: Sequence[str] = ()) -> SingerClassifier:
    library = [s for s in embedded_songs("karaoke") if s.song.fold != fold]
    labelled = [s for s in library if s.song.fold is not None and s.song.singer not in strangers]
    return singer_classifier(labelled, library, calibration)


def _singers(duet: Duet, classifier: SingerClassifier, credits: Sequence[Credit] = ()) -> np.ndarray:
    """The name given to each half second, or an empty one."""
    answer = np.full(_FRAMES, "", object)
    for turn in _turns(duet.analysis, classifier, credits):
        answer[turn.segment.span.rows(FRAME_S)] = turn.singer or ""
    return answer


def voices_without_labels() -> list[float]:
    """The share of duets with two voices, of their sung time with the right one, and of solos with one."""
    counts, right = [], []
    unlabelled = {name: _unlabelled(name) for name in ("karaoke", "pop")}
    for duet in (duet for fold in (0, 1, 2) for duet in _duets(fold)):
        voices = np.zeros(_FRAMES, int)
        for turn in _turns(duet.analysis, unlabelled["karaoke"]):
            voices[turn.segment.span.rows(FRAME_S)] = turn.voice or 0
        table = np.array(
            [np.bincount(voices[duet.truth == name], minlength=voices.max() + 2)[1:] for name in duet.singers]
        )
        counts.append(voices.max())
        right.append(table[linear_sum_assignment(-table)].sum() / np.sum(duet.truth != ""))
    solos = [
        [
            max(turn.voice or 1 for turn in _turns(analyse_song(s.song), classifier))
            for s in embedded_songs(name)
        ]
        for name, classifier in unlabelled.items()
    ]
    return [
        float(np.mean(each)) for each in (np.equal(counts, 2), right, *(np.equal(own, 1) for own in solos))
    ]


def _unlabelled(name: str) -> SingerClassifier:
    cohort = Cohort.of(song_passages([s for s in embedded_songs(name) if s.spans]))
    return SingerClassifier.fit(NO_LABELS, cohort=cohort)


def _turns(
    analysis: VoiceAnalysis, classifier: SingerClassifier, credits: Sequence[Credit] = ()
) -> list[Turn]:
    return find_turns(analysis.frames.statistics, analysis.segments, classifier, credits=credits)


def learning_from_duets(calibration: np.ndarray) -> list[float]:
    """Accuracy per song from one solo each, from a solo and three duets each, and from the duets alone."""
    songs = embedded_songs("karaoke")
    duets = [(d.singers, d.analysis) for fold in (0, 1, 2) for d in _duets(fold)]
    duet_windows = [(singers, voice_windows(h.frames.statistics, h.segments)[1]) for singers, h in duets]

    def accuracy(labelled: list[tuple[tuple[str, ...], np.ndarray]], tested: list[EmbeddedSong]) -> float:
        rows = [index for index, (_, vectors) in enumerate(labelled) for _ in vectors]
        vectors = np.concatenate([vectors for _, vectors in labelled])
        labels = TrainingSet(vectors, [labelled[row][0] for row in rows], rows)
        classifier = SingerClassifier.fit(labels, calibration=calibration)
        answers = predict_songs(classifier, tested)
        return float(
            np.mean([first_choice(a) == s.song.singer for a, s in zip(answers, tested, strict=True)])
        )

    results = []
    for solo_fold, tested_fold in ((3, 4), (4, 3)):
        solos = {(s.song.singer,): s.vectors for s in songs if s.song.fold == solo_fold}
        tested = [s for s in songs if s.song.fold == tested_fold]
        libraries: list[list] = [[*solos.items()], [*solos.items(), *duet_windows], [*duet_windows]]
        results.append([accuracy(library, tested) for library in libraries])
    return np.mean(results, axis=0).tolist()
