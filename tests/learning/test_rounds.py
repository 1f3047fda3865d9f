"""Rounds and review on made-up vectors, whose classes are known."""

import numpy as np
import pytest

from vecraga.learning.classifier import PassageBatch
from vecraga.learning.content import confident_stretches, fit_adapter, learn_content
from vecraga.learning.neighbours import neighbourhoods
from vecraga.learning.review import doubtful_labels, held_out_answers, next_to_label
from vecraga.learning.rounds import RoundInputs, gate_rounds, learn_names
from vecraga.learning.singers import SingerClassifier
from vecraga.learning.training_set import BULK, DIRECT, Given, TrainingSet, limit_self_labels, training_set
from vecraga.numerics import means_by, unit
from vecraga.voice.timeline import FEATURES, INSTRUMENTAL, VOCAL

DIM = 128


def windows_of(singers):
    """Four windows for each letter. The same letter is the same voice."""
    random = np.random.default_rng(0)
    voices = {singer: random.normal(size=DIM) for singer in sorted(set(singers))}
    return [
        unit(voices[singer] + 0.4 * random.normal(size=DIM) + 0.4 * random.normal(size=(4, DIM)))
        for singer in singers
    ]


def learnt(windows, names, *, rounds=5, closed=(), direct=True, refused=()):
    passages = PassageBatch.of(windows)
    given = {row: Given(tuple(name), DIRECT if direct else BULK) for row, name in names.items()}
    is_open = ~np.isin(np.arange(len(windows)), [*given, *closed])
    pool = RoundInputs(
        passages,
        neighbourhoods(passages.vectors, passages.performances),
        given,
        is_open,
        SingerClassifier.fit,
        dict(refused),
    )
    outcome = learn_names(pool, list(given) if direct else [], rounds=rounds)
    return outcome, {row: name for each in outcome.rounds if each.kept for row, name in each.added.items()}


def test_names_spread_to_their_own_and_not_to_strangers():
    singers = "aabbcc" + "abc" * 8 + "x" * 20 + "y" * 5 + "uvw"
    outcome, found = learnt(windows_of(singers), dict(enumerate(singers[:6])))
    assert found == {row: singers[row] for row in range(6, 30)}
    assert (outcome.tested, outcome.accuracy_before) == (6, 1.0)


def test_one_labelled_singer_swallows_no_one():
    singers = "a" * 5 + "x" * 5 + "y" * 5
    outcome, found = learnt(windows_of(singers), {0: "a"})
    assert found == dict.fromkeys(range(1, 5), "a")
    assert outcome.accuracy_before is None


def test_a_large_class_grows_no_faster_than_a_small_one():
    singers = "abc" + "a" * 40 + "b" * 20 + "c" * 20
    outcome, _ = learnt(windows_of(singers), dict(enumerate("abc")), rounds=1)
    added = list(outcome.rounds[0].added.values())
    assert 0 < added.count("a") == added.count("b") < 20


def test_a_song_that_changes_singer_and_a_closed_one_are_left():
    windows = windows_of("abc" * 6)
    windows[3] = np.vstack([windows[3][:2], windows[4][:2]])
    _, found = learnt(windows, dict(enumerate("abc")), closed=[5])
    assert set(found) == set(range(4, 18)) - {5}


def test_clearing_one_wrong_self_label_stops_the_same_mistake_on_its_like():
    singers = "abc" * 5 + "x" * 5
    windows, names = windows_of(singers), dict(enumerate("abc"))
    windows[15:] = [unit(own + 2.2 * windows[0].mean(axis=0)) for own in windows[15:]]
    assert learnt(windows, names)[1][16] == "a"
    _, found = learnt(windows, names, closed=[15], refused={15: "a"})
    assert found == {row: singers[row] for row in range(3, 15)}


def test_only_direct_labels_are_held_out():
    singers = "aabbcc" + "abc" * 3
    outcome, found = learnt(windows_of(singers), dict(enumerate(singers[:6])), direct=False)
    assert found and (outcome.tested, outcome.accuracy_before) == (0, None)


def test_held_out_labels_do_not_come_back_through_self_labels():
    """Each name is on two unrelated voices, so only a leak could name the one that is held out."""
    singers = "pqrstuvw" * 5
    outcome, _ = learnt(windows_of(singers), dict(enumerate("aabbccdd")))
    assert outcome.tested == 8 and outcome.rounds
    assert all(each.accuracy < 0.5 for each in outcome.rounds)


def test_a_round_that_lowers_accuracy_is_the_last_and_not_kept():
    trials = [iter([[1, 0], [1, 0], [1, 1], [0, 1], [1, 1]]), iter([[1, 1]])]
    outcome = gate_rounds(iter("abcd"), trials, 4)
    assert outcome.accuracy_before == 0.75
    assert [(each.added, each.accuracy, each.kept) for each in outcome.rounds] == [
        ("a", 0.75, True),
        ("b", 1.0, True),
        ("c", 0.75, False),
    ]


def test_self_labels_never_outweigh_a_persons():
    vectors = np.vstack(windows_of("a" * 30 + "b"))
    names = [("a",)] * 120 + [("orphan",)] * 4
    recordings = [str(row // 4) for row in range(124)]
    kept, kept_names, kept_recordings, _ = limit_self_labels(
        TrainingSet(vectors, names, recordings, [row >= 8 for row in range(124)])
    )
    assert np.array_equal(kept[:8], vectors[:8])
    assert kept_names == [("a",)] * 16 and len(set(kept_recordings)) == 4


def test_items_of_one_concert_are_not_each_others_company():
    passages = PassageBatch.of(windows_of("a" * 10 + "bcdefghij"))
    around = neighbourhoods(passages.vectors, np.array([0] * 10 + list(range(1, 10))))
    assert (around[0] @ around[1:10].T).max() < 0.99
    apart = neighbourhoods(passages.vectors, passages.performances)
    assert (apart[0] @ apart[1:10].T).mean() > (around[0] @ around[1:10].T).mean()


def test_review_goes_to_the_largest_unlabelled_clusters_first_and_once():
    singers = "a" * 30 + "b" * 12 + "c" * 6 + "d" * 3 + "e"
    picks = next_to_label(PassageBatch.of(windows_of(singers)), [0], np.zeros(len(singers)), top=3)
    assert [(singers[pick.row], pick.alike) for pick in picks] == [("b", 11), ("c", 5), ("d", 2)]


@pytest.mark.parametrize("wrong", [{}, {4: "c"}])
def test_review_doubts_only_the_wrong_label(wrong):
    singers = "abc" * 4 + "z"
    given = {row: Given((name,)) for row, name in (dict(enumerate(singers)) | wrong).items()}
    given[5] = Given(("a", "c"))  # a duet is right when either singer is heard
    passages = PassageBatch.of(windows_of(singers))
    answers = held_out_answers(SingerClassifier.fit, training_set(passages, given), passages, given)
    doubts = doubtful_labels(answers, passages, given)
    assert {doubt.row: doubt.answer.candidates[0].name for doubt in doubts} == {
        row: singers[row] for row in wrong
    }


def frames(content, count, *, sound=0, sure=250):
    probabilities = np.zeros((count, 4), np.uint8)
    probabilities[:, content], probabilities[:, 1 - content] = sure, 255 - sure
    return probabilities, np.full((count, FEATURES), sound, np.int8)


def test_only_long_and_sure_stretches_of_content_are_labelled():
    parts = [
        frames(VOCAL, 20),
        frames(INSTRUMENTAL, 3),
        frames(VOCAL, 20, sure=150),
        frames(INSTRUMENTAL, 10),
    ]
    found = confident_stretches(np.vstack([content for content, _ in parts]))
    assert found == [(range(20), VOCAL), (range(43, 53), INSTRUMENTAL)]


def test_a_persons_correction_spreads_and_outweighs_self_labels_against_it():
    flute = frames(VOCAL, 40, sound=100, sure=170)
    given = {name: (*flute, np.full(40, INSTRUMENTAL)) for name in "abcd"}
    outcome = learn_content(given, [{"flute": flute, "song": frames(VOCAL, 40, sound=-100)}], given)
    assert [(each.recording, each.content) for each in outcome.rounds[0].added] == [
        ("flute", INSTRUMENTAL),
        ("song", VOCAL),
    ]
    assert (outcome.tested, outcome.rounds[0].accuracy) == (4, 1.0)
    adapter = fit_adapter(list(given.values()), [(*flute, np.full(40, VOCAL))] * 100)
    assert (adapter.apply(*flute).argmax(axis=1) == INSTRUMENTAL).all()


def test_the_neighbourhoods_of_a_large_library_are_projected_and_keep_its_singers_apart():
    random = np.random.default_rng(0)
    singers = np.arange(11_000) % 40
    vectors = unit(random.normal(size=(40, 160))[singers] + 1.5 * random.normal(size=(len(singers), 160)))
    around = neighbourhoods(vectors.astype(np.float16), np.arange(len(singers)))
    assert around.shape == (11_000, 128)
    assert ((around @ unit(means_by(around, singers)).T).argmax(axis=1) == singers).mean() > 0.99
    assert np.vecdot(around[:-40], around[40:]).mean() > 1.5 * np.vecdot(vectors[:-40], vectors[40:]).mean()
