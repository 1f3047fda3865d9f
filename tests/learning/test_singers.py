import numpy as np
import pytest

from vecraga.audio.spans import Span
from vecraga.errors import UsageError
from vecraga.learning.classifier import NO_LABELS, PassageBatch, TrainingSet
from vecraga.learning.singers import SCORES, SingerClassifier, classify_by_cosine, singer_segments
from vecraga.numerics import unit
from vecraga.voice.embedding import DIM
from vecraga.voice.timeline import Segment


def sing(singer, song, windows=8):
    """A voice, the colour of one recording, and what changes from window to window."""
    voice = np.random.default_rng(ord(singer)).normal(size=DIM)
    random = np.random.default_rng([ord(singer), song])
    return unit(voice + 0.4 * random.normal(size=DIM) + 0.5 * random.normal(size=(windows, DIM)))


def fit(songs, **options):
    """From (singers, vectors) per song."""
    rows = [index for index, (_, vectors) in enumerate(songs) for _ in vectors]
    vectors = np.concatenate([vectors for _, vectors in songs])
    return SingerClassifier.fit(TrainingSet(vectors, [tuple(songs[row][0]) for row in rows], rows), **options)


def solos(singers, songs=2):
    return [(singer, sing(singer, song)) for singer in singers for song in range(songs)]


def duet(first, second, song):
    return first + second, np.concatenate([sing(first, song, 6), sing(second, song, 6)])


def ask(classifier, singer):
    return classifier.predict(PassageBatch.of([sing(singer, 999)]))[0]


@pytest.mark.parametrize("score", SCORES)
def test_names_known_singers_and_not_a_stranger(score):
    classifier = fit(solos("ABCD"), score=score)
    assert [ask(classifier, singer).name for singer in "ABCDZ"] == ["A", "B", "C", "D", None]
    assert ask(classifier, "Z").verdict == "unknown"


def test_one_labelled_song_is_enough_to_know_and_to_refuse():
    classifier = fit(solos("A", songs=1))
    assert ask(classifier, "A").name == "A"
    assert ask(classifier, "Z").verdict == "unknown"


def test_candidates_are_ranked_probabilities_for_every_group():
    answers = fit(solos("ABCDEF")).predict(PassageBatch.of([sing("E", 7, 1), sing("B", 7, 1)]), top=3)
    assert [answer.name for answer in answers] == ["E", "B"]
    probabilities = [candidate.probability for candidate in answers[0].candidates]
    assert len(probabilities) == 3
    assert probabilities == sorted(probabilities, reverse=True)
    assert sum(probabilities) <= 1 + 1e-6


def test_without_labels_every_voice_is_unknown():
    empty = SingerClassifier.from_arrays(SingerClassifier.fit(NO_LABELS).to_arrays())
    assert (ask(empty, "A").verdict, ask(empty, "A").candidates) == ("unknown", [])


@pytest.mark.parametrize("score", SCORES)
def test_500_songs_do_not_swallow_two_of_a_similar_voice(score):
    def cousin(song):
        return unit(sing("A", 1000 + song) + 0.7 * sing("B", song))

    classifier = fit([*solos("A", songs=500), ("B", cousin(0)), ("B", cousin(1)), *solos("CD")], score=score)
    assert {
        answer.candidates[0].name for answer in classifier.predict(PassageBatch.of(cousin(2)[:, None]))
    } == {"B"}
    assert ask(classifier, "A").name == "A"


def test_duets_do_not_poison_a_singer():
    classifier = fit([*solos("ABC", songs=1), *(duet("A", "B", song) for song in range(10, 30))])
    answer = ask(classifier, "A")
    assert answer.name == "A"
    assert answer.candidates[1].similarity < 0.2


def test_a_singer_known_only_from_a_duet_is_the_other_voice():
    classifier = fit([*solos("AC"), duet("A", "B", 10)])
    assert [ask(classifier, singer).name for singer in "AB"] == ["A", "B"]


def test_singers_known_only_together_are_not_told_apart_by_chance():
    assert ask(fit([*solos("CD"), duet("A", "B", 10)]), "A").name is None


def test_arrays_restore_the_same_answers(tmp_path):
    classifier = fit(solos("ABC"), score="top5")
    np.savez(tmp_path / "classifier.npz", allow_pickle=False, **classifier.to_arrays())
    assert ask(SingerClassifier.from_arrays(dict(np.load(tmp_path / "classifier.npz"))), "B") == ask(
        classifier, "B"
    )


def test_an_unknown_score_is_refused():
    with pytest.raises(UsageError, match="centroid"):
        fit(solos("A"), score="median")


def test_the_scores_differ_as_the_thesis_defines_them():
    degrees = np.radians([0, 80, 80, 80, 80, 80, 20, 20])
    train, labels = np.stack([np.cos(degrees), np.sin(degrees)], axis=1), np.array([*"AAAAAABB"])
    answers = {score: classify_by_cosine(train, labels, train[:1], score=score)[0] for score in SCORES}
    assert answers == {"max": "A", "mean": "B", "top5": "B", "centroid": "B"}


def test_a_duet_shows_who_sings_when():
    statistics = np.concatenate([sing("A", 5, 4), sing("B", 5, 4), sing("Z", 5, 4)]).astype(np.float16)
    parts = [(0, 3, "instrumental"), (3, 38, "vocal"), (38, 41, "silence"), (41, 60, "vocal")]
    segments = [Segment(Span(start_s, end_s), content) for start_s, end_s, content in parts]
    turns = singer_segments(statistics, segments, fit(solos("ABC")))
    assert [(*segment.span, name) for segment, name in turns] == [
        (0, 3, None),
        (3, 20, "A"),
        (20, 38, "B"),
        (38, 41, None),
        (41, 60, None),
    ]
