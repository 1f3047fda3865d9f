"""Duets made of two karaoke voices that take turns over one backing."""

from dataclasses import dataclass

import numpy as np

from training.corpus import samples
from training.songs import FRAME_S, Song, sung
from training.voice_models import (
    EmbeddedSong,
    VoiceAnalysis,
    analyse,
    embedded_songs,
    first_choice,
    model_without,
    predict_songs,
    singer_classifier,
)
from vecraga.audio.spans import SAMPLE_RATE
from vecraga.learning.classifier import TrainingSet
from vecraga.learning.singers import SingerClassifier, singer_segments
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


def _duets(fold: int) -> list[Duet]:
    """Each singer's song of one fold, with the next singer's in a fixed shuffle."""
    random = np.random.default_rng(fold)
    songs = list({s.song.singer: s.song for s in embedded_songs("karaoke") if s.song.fold == fold}.values())
    songs = [songs[index] for index in random.permutation(len(songs))]
    return [_duet(first, second, random) for first, second in zip(songs[::2], songs[1::2], strict=True)]


def who_sings_when(calibration: np.ndarray) -> list[float]:
    """The shares of sung time given to the right singer, to a wrong one, and to none."""
    truths, answers = [], []
    for fold in (0, 1, 2):
        labelled = [s for s in embedded_songs("karaoke") if s.song.fold not in (fold, None)]
        classifier = singer_classifier(labelled, calibration=calibration)
        for duet in _duets(fold):
            answer = np.full(_FRAMES, "", object)
            for segment, name in singer_segments(
                duet.analysis.frames.statistics, duet.analysis.segments, classifier
            ):
                answer[segment.span.rows(FRAME_S)] = name or ""
            truths.append(duet.truth[duet.truth != ""])
            answers.append(answer[duet.truth != ""])
    truth, answer = np.concatenate(truths), np.concatenate(answers)
    right, none = np.mean(answer == truth), np.mean(answer == "")
    return [float(right), float(1 - right - none), float(none)]


def learning_from_duets(calibration: np.ndarray) -> list[float]:
    """Accuracy per song from one solo each, from a solo and three duets each, and from the duets alone."""
    songs = embedded_songs("karaoke")
    duets = [(d.singers, d.analysis) for fold in (0, 1, 2) for d in _duets(fold)]
    duet_windows = [(singers, voice_windows(h.frames.statistics, h.segments)[1]) for singers, h in duets]

    def accuracy(labelled: list[tuple[tuple[str, ...], np.ndarray]], tested: list[EmbeddedSong]) -> float:
        rows = [index for index, (_, vectors) in enumerate(labelled) for _ in vectors]
        vectors = np.concatenate([vectors for _, vectors in labelled])
        labels = TrainingSet(vectors, [labelled[row][0] for row in rows], [f"{row:04}" for row in rows])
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
