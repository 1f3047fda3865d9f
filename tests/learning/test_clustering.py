from dataclasses import replace

import numpy as np
import pytest

from vecraga.errors import UsageError
from vecraga.learning import clustering, neighbours
from vecraga.learning.discovery import Options, encode, find_groups, mine_pairs, whiten_within_items
from vecraga.learning.discovery_lessons import IMPROVED, PAPER, Sample, draw_peers
from vecraga.learning.scores import agreement, cluster_scores, matched_confusion
from vecraga.numerics import unit
from vecraga.runtime.extras import has_extra

METHODS = ["kmeans", "threshold", "hdbscan", "tsne"]


def blobs(sizes, *, noise=0.6, dimensions=96, seed=0):
    rng = np.random.default_rng(seed)
    truth = np.repeat(np.arange(len(sizes)), sizes)
    centres = unit(rng.standard_normal((len(sizes), dimensions)))
    return unit(centres[truth] + noise * unit(rng.standard_normal((len(truth), dimensions)))), truth


def grouping(vectors, **options):
    sample = Sample.of(vectors, np.arange(len(vectors)))
    return find_groups(vectors, lambda _: sample, Options(**options), kind="raga")


def groups_of(vectors, **options):
    return grouping(vectors, **options).groups


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("sizes", [(20, 12, 9, 7), (2, 2, 2)])
def test_each_method_finds_clear_groups_and_their_number(method, sizes):
    vectors, truth = blobs(sizes)
    assert groups_of(vectors, method=method).tolist() == truth.tolist()
    assert groups_of(vectors, method=method, k=len(sizes)).tolist() == truth.tolist()


def test_umap_finds_clear_groups(monkeypatch):
    if not has_extra("umap"):
        pytest.skip("UMAP is not installed")
    monkeypatch.setenv("NUMBA_DISABLE_JIT", "1")  # compiling it takes far longer than these few points
    vectors, truth = blobs((20, 12, 9))
    assert groups_of(vectors, method="umap", k=3).tolist() == truth.tolist()


@pytest.mark.parametrize("sizes", [(1,), (6,), (1, 1, 1, 1, 1), (2, 1), (40, 30, 3), (8,) * 12])
def test_the_number_is_found_in_small_and_uneven_collections(sizes):
    vectors, truth = blobs(sizes)
    assert agreement(truth, groups_of(vectors))[0] == 1


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("count", [1, 2, 7])
def test_equal_vectors_are_one_group(method, count):
    vectors = np.repeat(blobs((1,))[0], count, axis=0)
    assert len(set(groups_of(vectors, method=method))) == 1


@pytest.mark.parametrize("method", ["kmeans", "threshold", "tsne"])
@pytest.mark.parametrize("k", [1, 4, 6])
def test_as_many_groups_as_asked_for(method, k):
    assert set(groups_of(blobs((3, 3))[0], method=method, k=k)) == set(range(k))


def test_a_threshold_links_through_chains():
    angles = np.radians([0, 20, 40, 170, 190])
    vectors = np.column_stack([np.cos(angles), np.sin(angles)]).astype(np.float32)
    options = {"method": "threshold", "space": "plain"}
    assert groups_of(vectors, threshold=0.85, **options).tolist() == [0, 0, 0, 1, 1]
    assert groups_of(vectors, threshold=0.999, **options).max() == 4
    with pytest.raises(UsageError, match="method threshold"):
        Options(threshold=0.5)


@pytest.mark.parametrize("method", METHODS)
def test_the_shortcuts_for_large_collections_find_the_same_groups(method, monkeypatch):
    monkeypatch.setattr(clustering, "_MOST_LEAVES", 60)
    monkeypatch.setattr(clustering, "_MOST_EMBEDDED", 80)
    monkeypatch.setattr(neighbours, "_EXACT_UP_TO", 100)
    vectors, truth = blobs((200, 150, 100, 90))
    groups = groups_of(vectors, method=method, seed=3)
    assert agreement(truth, groups)[0] > 0.99
    assert groups.tolist() == groups_of(vectors, method=method, seed=3).tolist()


def test_neighbours_draw_noisy_groups_together():
    vectors, truth = blobs((25,) * 6, noise=1.5)
    spaces = (grouping(vectors, k=6, space=each).vectors for each in ("plain", "neighbours"))
    plain, default = (cluster_scores(space, truth, truth).silhouette for space in spaces)
    assert default > plain + 0.3


def test_what_varies_within_items_is_shrunk():
    rng = np.random.default_rng(0)
    windows = np.column_stack([rng.standard_normal(400), np.zeros((400, 15))]).astype(np.float32)
    probes = np.zeros((3, 16), np.float32)
    probes[[0, 1, 2, 2], [0, 1, 0, 1]] = 1
    varying, steady, both = whiten_within_items(probes, windows, np.arange(400) // 10)
    assert both @ varying < both @ steady / 2


def test_loners_take_no_group_from_two_real_ones():
    vectors, truth = blobs((12, 12, 12, 3), noise=0.3)
    vectors[12:24] = unit(vectors[12:24] + 2 * vectors[:12].mean(axis=0))
    groups = groups_of(vectors, k=3)
    assert groups.min() == 0 and agreement(truth[:36], groups[:36])[0] == 1


def test_a_stray_among_large_groups_is_left_in_none():
    vectors, _ = blobs((12, 10, 1))
    assert groups_of(vectors).tolist() == [0] * 12 + [1] * 10 + [-1]


def test_groups_are_told_apart_where_everything_is_alike():
    vectors, truth = blobs((4, 4, 3))
    assert groups_of(unit(vectors + 3 * blobs((1,), seed=1)[0])).tolist() == truth.tolist()


def test_scores_of_a_worked_example():
    truth, groups = np.array(list("aaaabbbc")), np.array([1, 1, 1, 0, 0, 0, 0, -1])
    assert matched_confusion(truth, groups).tolist() == [[3, 1, 0, 0], [0, 3, 0, 0], [0, 0, 0, 1]]
    scores = cluster_scores(blobs((3, 5))[0], truth, groups)
    assert (scores.hungarian_accuracy, scores.classes, scores.groups) == (0.75, 3, 2)
    assert scores.ari == pytest.approx((6 - 81 / 28) / (9 - 81 / 28))
    assert scores.paper_accuracy is None and scores.silhouette > 0.4

    vectors, truth = blobs((4, 4))
    perfect = cluster_scores(vectors, truth, 1 - truth)
    assert (perfect.paper_accuracy, perfect.nmi) == (1, 1)
    assert perfect.mutual_information == pytest.approx(np.log(2))
    lumped = cluster_scores(vectors, truth, 0 * truth)
    assert (lumped.paper_accuracy, lumped.silhouette, lumped.hungarian_accuracy) == (None, None, 0.5)


@pytest.fixture(scope="module")
def sample():
    """Three classes of four items, with five windows each."""
    windows, _ = blobs((20, 20, 20), noise=1.2)
    return Sample(windows, np.arange(60) // 5, blobs((30,), seed=1)[0], windows.reshape(30, 2, -1))


def test_peers_are_others_of_the_same_class():
    classes = np.array([2, 0, 2, 1, 0, 2])
    rows = np.tile(np.arange(6), 20)
    peers = draw_peers(classes, rows, np.random.default_rng(0))
    assert (classes[peers] == classes[rows]).all()
    assert set(rows[peers == rows]) == {3}


def test_negatives_are_the_least_similar_or_the_nearest_of_other_groups(sample):
    groups = np.arange(12) // 4
    cosines = sample.windows[0] @ np.vstack([sample.windows, sample.labelled]).T
    least = mine_pairs(sample, PAPER, groups, seed=0).negatives[0]
    assert least.tolist() == np.argsort(cosines)[: len(least)].tolist()
    hard = mine_pairs(sample, replace(PAPER, negatives="hard", delta=0.9), groups, seed=0).negatives[0]
    assert hard.tolist() == (20 + np.argsort(-cosines[20:])[:50]).tolist()


def test_the_encoder_draws_classes_together_and_repeats_itself(sample):
    settings = [
        replace(each, steps=steps) for each, steps in ((PAPER, 30), (IMPROVED, 30), (PAPER, 3), (PAPER, 3))
    ]
    lessons = [mine_pairs(sample, each, np.arange(12) // 4, seed=0) for each in settings]
    paper, improved, once, again = encode(lessons, [sample.windows] * 4)
    truth = np.arange(60) // 20
    before, *after = (
        cluster_scores(each, truth, truth).silhouette for each in (sample.windows, paper, improved)
    )
    assert paper.shape == (60, 64) and min(after) > before + 0.1
    assert np.array_equal(once, again)
