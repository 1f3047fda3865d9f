import math
from functools import partial

import numpy as np
import pytest

from vecraga.audio.spans import Span
from vecraga.learning.classifier import DoubtfulName, PassageBatch, SingerAnswer, SingerCandidate
from vecraga.learning.cohort import Cohort
from vecraga.learning.diarisation import _as_partner, find_turns
from vecraga.learning.review import doubtful_singers, held_out_answers
from vecraga.learning.singers import SingerClassifier
from vecraga.learning.thesis_classifiers import SCORES, classify_by_cosine
from vecraga.learning.training_set import NO_LABELS, Given, TrainingSet, training_set
from vecraga.numerics import runs, unit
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


def test_names_known_singers_and_not_a_stranger():
    classifier = fit(solos("ABCD"))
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


def test_500_songs_do_not_swallow_two_of_a_similar_voice():
    def cousin(song):
        return unit(sing("A", 1000 + song) + 0.7 * sing("B", song))

    classifier = fit([*solos("A", songs=500), ("B", cousin(0)), ("B", cousin(1)), *solos("CD")])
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
    classifier = fit(solos("ABC"))
    np.savez(tmp_path / "classifier.npz", allow_pickle=False, **classifier.to_arrays())
    assert ask(SingerClassifier.from_arrays(dict(np.load(tmp_path / "classifier.npz"))), "B") == ask(
        classifier, "B"
    )


def test_the_scores_differ_as_the_thesis_defines_them():
    degrees = np.radians([0, 80, 80, 80, 80, 80, 20, 20])
    train, labels = np.stack([np.cos(degrees), np.sin(degrees)], axis=1), np.array([*"AAAAAABB"])
    answers = {score: classify_by_cosine(train, labels, train[:1], score=score)[0] for score in SCORES}
    assert answers == {"max": "A", "mean": "B", "top5": "B", "centroid": "B"}


def library_of(songs):
    return Cohort.of(PassageBatch.of([vectors for _, vectors in songs]))


def in_one_hall(singer, song):
    return unit(sing(singer, song) + 1.3 * sing("H", 0, 1))


def test_the_unlabelled_recordings_keep_a_name_from_strangers_who_sound_much_the_same():
    songs = [(singer, in_one_hall(singer, song)) for singer in "ABC" for song in range(10)]
    classifier = fit(songs[:1], cohort=library_of(songs))
    answers = classifier.predict(PassageBatch.of([vectors for _, vectors in songs]))
    assert [answer.name for answer in answers[1:]] == ["A"] * 9 + [None] * 20


def test_a_library_of_one_singer_is_named_from_a_few_labels():
    songs = solos("A", songs=40)
    assert ask(fit(songs[:3], cohort=library_of(songs)), "A").name == "A"


def turns(rows, classifier, credits=()):
    """Each letter of `rows` sings for 5 s, and a dash is a pause."""
    statistics = np.array([sing(singer, 5, len(rows))[row] for row, singer in enumerate(rows)], np.float16)
    segments = [
        Segment(Span(5 * run.start, 5 * run.stop), "silence" if rows[run.start] == "-" else "vocal")
        for run in runs(np.array([singer == "-" for singer in rows]))
    ]
    found = find_turns(statistics, segments, classifier, credits=credits)
    return [(round(turn.segment.span.start_s), turn.voice, turn.singer) for turn in found if turn.voice]


def test_a_duet_shows_who_sings_when():
    assert turns("AAAABBBB-ZZZZAAA", fit(solos("ABC"))) == [
        (0, 1, "A"),
        (20, 2, "B"),
        (45, 3, None),
        (65, 1, "A"),
    ]


def test_voices_are_told_apart_without_any_label():
    nobody = SingerClassifier.fit(NO_LABELS, cohort=library_of(solos("KLM")))
    assert turns("XXXYYYXXXYYY", nobody) == [(0, 1, None), (15, 2, None), (30, 1, None), (45, 2, None)]
    assert turns("X" * 30, nobody) == [(0, 1, None)]


def test_one_label_names_all_of_a_voices_turns():
    found = turns("XXXYYYXXXYYY", fit(solos("AB")), [(Span(17, 28), ("Yamuna",))])
    assert found == [(0, 1, None), (15, 2, "Yamuna"), (30, 1, None), (45, 2, "Yamuna")]


@pytest.mark.parametrize(("credited", "expected"), [("AB", "AB"), ("AN", "AN"), ("MN", [None, None])])
def test_only_credited_singers_are_chosen(credited, expected):
    found = turns("AAAABBBB", fit(solos("ABC")), [(Span(0, math.inf), tuple(credited))])
    assert [singer for *_, singer in found] == list(expected)


def test_review_finds_one_voice_under_three_names_and_one_name_on_several_voices():
    names = {"Lata": "AA", "Latha": "AA", "L. M.": "A", "Composer": "BCDE", "Rafi": "FFF", "Asha": "GG"}
    songs = [(name, singer) for name, singers in names.items() for singer in singers]
    passages = PassageBatch.of([sing(singer, song) for song, (_, singer) in enumerate(songs)])
    given = {row: Given((name,)) for row, (name, _) in enumerate(songs)}
    trainer = partial(SingerClassifier.fit, cohort=Cohort.of(passages))
    labelled = (trainer, training_set(passages, given), passages, given)
    assert doubtful_singers(*labelled, held_out_answers(*labelled)) == [
        DoubtfulName("one voice", ["Lata", "Latha", "L. M."]),
        DoubtfulName("several voices", ["Composer"]),
    ]


def test_the_quick_shortlist_keeps_just_the_singers_own_songs():
    passages = PassageBatch.of([sing(singer, 999) for singer in "ABCAB"])
    assert fit(solos("ABC")).could_be(passages, ["A"]).tolist() == [True, False, False, True, False]


def test_a_labelled_partner_settles_a_likely_name_but_not_a_strangers():
    def answer(name, probability):
        return SingerAnswer(None, "not sure", [SingerCandidate(name, probability, 0.5)], 1 - probability)

    sure, likely, doubtful = answer("A", 0.95), answer("B", 0.7), answer("B", 0.4)
    assert _as_partner(likely, [sure, likely]) == "B"
    assert _as_partner(doubtful, [sure, doubtful]) is None
    assert _as_partner(likely, [likely, answer("B", 0.95)]) is None
