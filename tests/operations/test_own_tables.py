"""A researcher's own vectors and splits in `evaluate` and `discover`, and options that would have no effect."""

from pathlib import Path

import numpy as np
import pytest

from vecraga import VecragaError
from vecraga.learning.training_set import window_budgets

RAGAS = ["Kalyani", "Mayamalavagaula", "Mohanam"]


@pytest.fixture
def labelled(library, music):
    library.ingest(music, pattern="{singer}/{raga}.wav")
    return library


@pytest.fixture
def paths(music):
    return [str(path) for path in sorted(music.glob("*/*.wav"))]


@pytest.fixture
def by_voice(paths):
    """Vectors that know the singer, and nothing of the raga."""
    return {"path": paths, "vector": [np.array([0.1, "Low" in path, "High" in path]) for path in paths]}


def test_our_export_scores_as_we_do_and_blind_vectors_do_not(labelled, by_voice, tmp_path):
    labelled.export(tmp_path / "ours.parquet")
    ours = labelled.evaluate(vectors=tmp_path / "ours.parquet").scores
    assert list(ours) == ["raga", "singer"]
    for scores in ours.values():
        assert (
            scores.reports["recording"].accuracy
            == 1
            == scores.other_methods["vecraga's vectors"]["recording"]
        )
    blind = labelled.evaluate("raga", vectors=by_voice).scores["raga"]
    assert blind.reports["recording"].accuracy == pytest.approx(1 / 3)
    assert blind.clustering.hungarian_accuracy <= 0.5
    assert [each.fold for each in blind.predictions] == [each.fold for each in ours["raga"].predictions]


def test_discover_groups_by_the_vectors_given(library, by_voice):
    found = library.discover(k=2, vectors={name: column[1:] for name, column in by_voice.items()})
    folders = [{Path(each.path).parent.name for each in group.recordings} for group in found.clusters]
    assert (folders, found.left_out) == ([{"Low voice"}, {"High voice"}], {"no vector in your table": 1})
    with pytest.raises(VecragaError, match="Give --k"):
        library.discover(vectors=by_voice)


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("{path};;;1 2 3", "line 3: The vector has 3 numbers"),
        ("{path};;;0,1 0,2", "line 3: The vector is not a list"),
        ("{path};;;1 nan", "NaN"),
        ("{path};0;32000;1 2", "lasts 32.0 s"),
        ("other.wav;;;1 2", "matches no recording"),
    ],
)
def test_a_bad_row_is_named(library, paths, tmp_path, row, message):
    rows = ["Path;Start (s);End (s);Vector", "{path};0;0:30;[1, 2]", row]
    (tmp_path / "vectors.csv").write_text("\r\n".join(rows).format(path=paths[0]))
    with pytest.raises(VecragaError, match=message):
        library.discover(k=1, vectors=tmp_path / "vectors.csv")


def test_a_split_is_obeyed_as_a_column_and_as_a_table(labelled, paths, tmp_path, vecraga):
    sides = ["Test", "test", "validation", "train", "train", "train"]
    rows = [f"{path},{side}" for path, side in zip(paths, sides, strict=True)]
    (tmp_path / "split.csv").write_text("\n".join(["path,split", *rows]))
    labelled.label_from(tmp_path / "split.csv")
    for split in ("split", tmp_path / "split.csv"):
        scores = labelled.evaluate("raga", split=split).scores["raga"]
        found = [(each.path, each.truth, each.predicted) for each in scores.predictions]
        assert found == [(path, raga, raga) for path, raga in zip(paths[:2], RAGAS, strict=False)]
        assert scores.left_out == {"your split calls it neither train nor test": 1}
    with pytest.raises(VecragaError, match="no other labelled recording"):  # only Low voice is trained on
        labelled.evaluate("singer", split="split")
    assert (
        "trains on its performance or group"
        in vecraga("evaluate", "--of=raga", "--split=split", "--group-by=raga").err
    )
    with pytest.raises(VecragaError, match="not 'tset'"):
        labelled.evaluate("raga", split={"path": paths[:2], "split": ["train", "tset"]})
    with pytest.raises(VecragaError, match="is split as test and train"):
        labelled.evaluate("raga", split={"path": paths[:1] * 2, "split": ["train", "test"]})


def test_a_split_tests_labels_beyond_the_cap_and_the_timeline(labelled, paths, monkeypatch):
    monkeypatch.setitem(window_budgets.__kwdefaults__, "labels", 1)
    split = {"path": paths, "split": ["test", "test", "train"] * 2}
    labelled.label(paths[1:3], content="vocal", start_s=0, end_s=10)
    scores = labelled.evaluate(["singer", "timeline"], split=split).scores
    assert (len(scores["singer"].predictions), scores["timeline"].reports["half second"].count) == (4, 20)


@pytest.mark.parametrize(
    "command",
    [
        "evaluate --of raga --no-shipped --method tsne",
        "evaluate --of timeline --space plain",
        "evaluate --of singer --no-shipped",
        "evaluate --of raga --classifiers",
        "evaluate --of timeline --vectors ours.parquet",
        "discover --of singer --tradition carnatic",
        "train raga --model shipped --epochs 3",
    ],
)
def test_an_option_without_effect_is_an_error(library, vecraga, command):
    run = vecraga(*command.split())
    assert (run.code, "no effect" in run.err) == (2, True)


def test_discovery_that_cannot_be_scored_says_why(library, paths, vecraga):
    library.label(paths[::3], raga="Kalyani")
    assert "needs two names" in library.evaluate("raga").notes[0]
    run = vecraga("evaluate", "--of", "raga", "--method", "tsne")
    assert (run.code, "needs two names" in run.err) == (2, True)
