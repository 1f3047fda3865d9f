"""Splits, per-class reports and the confusion picture."""

import numpy as np
import pytest
from matplotlib.image import imread

from vecraga.formats.pictures import draw_confusion
from vecraga.learning.folds import group_folds, joined_groups
from vecraga.learning.folds import testable_labels as labels_to_test
from vecraga.learning.scores import ClassScore, class_report, cluster_scores, sign_test


def test_a_group_is_never_split_and_a_rare_label_is_always_learnable():
    random = np.random.default_rng(0)
    songs = [
        (f"singer {singer}", (singer, song)) for singer in range(12) for song in range(2 + singer % 3 * 9)
    ]
    rows = [songs[index] for index in random.permutation(len(songs)) for _ in range(random.integers(1, 9))]
    labels, groups = zip(*rows, strict=True)
    folds = group_folds(labels, groups)
    assert len(set(zip(groups, folds, strict=True))) == len(songs)
    for fold in range(5):
        assert set(np.array(labels)[folds != fold]) == set(labels)


def test_groups_join_through_a_shared_member():
    assert joined_groups(6, [[3, 4], [1, 2], [4, 1]]).tolist() == [0, 1, 1, 1, 1, 2]


def test_a_label_in_one_group_cannot_be_tested():
    assert labels_to_test(["a", "a", "b", "b"], [1, 2, 3, 3]) == {"a"}


def test_report_counts_no_answer_and_a_stranger_as_wrong():
    report = class_report(["a", "a", "a", "b", "b"], ["a", "a", None, "a", "z"])
    assert report.accuracy == pytest.approx(2 / 5)
    assert report.macro_f1 == pytest.approx(1 / 3)
    assert report.classes == (ClassScore("a", 2 / 3, 2 / 3, 2 / 3, 3), ClassScore("b", 0, 0, 0, 2))
    assert report.confusion == ((2, 0, 1), (1, 0, 1))


@pytest.mark.filterwarnings("error::UserWarning")
def test_the_picture_takes_any_name_as_text(tmp_path):
    names = ["$\\notmath$", "यमन", "<b>"]
    draw_confusion(class_report(names, names), tmp_path / "picture.png", title="$x^$")
    pixels = imread(tmp_path / "picture.png")
    assert (pixels[..., 2] - pixels[..., 0] > 0.3).mean() > 0.05  # the diagonal's deep blue


def test_the_sign_test():
    assert [sign_test(*each) for each in [(0, 0), (2, 0), (5, 0), (5, 1)]] == [1, 1 / 4, 1 / 32, 7 / 64]


def test_the_papers_accuracy_does_not_depend_on_how_groups_are_numbered():
    truth, groups = np.repeat([0, 1], 4), np.array([0, 0, 1, 1, 0, 1, 1, 1])
    vectors = np.random.default_rng(0).normal(size=(8, 4))
    assert [cluster_scores(vectors, truth, each).paper_accuracy for each in (groups, 1 - groups)] == [
        0.625
    ] * 2
