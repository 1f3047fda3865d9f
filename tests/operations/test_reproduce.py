"""`reproduce`: both papers' experiments, cut down to seconds."""

from pathlib import Path

import numpy as np
import pytest

from vecraga.learning import thesis_rounds
from vecraga.learning.thesis_rounds import accuracy_by_round, rotations
from vecraga.operations import reproduce_discovery, reproduce_thesis
from vecraga.runtime.weights import load_weights

NAMES = {"Low voice": ["Kalyani", "Todi", "Mohanam"], "High voice": ["Kalyani", "Todi", "Sahana"]}


def test_discovery_trains_on_the_known_ragas_alone_and_changes_nothing(library, music, vecraga, monkeypatch):
    monkeypatch.setattr(reproduce_discovery, "require_extra", lambda *_: None)
    for singer, ragas in NAMES.items():
        for path, raga in zip(sorted((music / singer).iterdir()), ragas, strict=True):
            library.label(path, raga=raga, tradition="carnatic")
    trained = set()

    def fit(windows):  # the networks, t-SNE and UMAP are slow, and have their own tests
        trained.update(each.raga for each in windows)
        return load_weights("raga")

    monkeypatch.setattr(reproduce_discovery, "model_fitter", lambda *_, **__: (fit, "cpu"))
    monkeypatch.setattr(reproduce_discovery, "CLUSTERERS", {"kmeans": "k-means"})
    monkeypatch.setattr(reproduce_discovery, "encode", lambda training_sets, queries: queries)
    history = library.history()
    run = vecraga("reproduce", "discovery", "--novel", "kalyani, Thodi", "--model", "contour", "--json")
    (table, confusion), notes = run.json[0].values()
    assert trained == {"carnatic/mohanam", "carnatic/sahana"}
    assert table["title"] == "Table I: novel, 2 ragas, 4 recordings, 4 windows"
    assert (len(table["rows"]), table["rows"]["discover, the default"][-1]) == (4, 1)
    assert [sum(row) for row in confusion["rows"].values()] == [2, 2]
    assert "no Table II" in notes[0] and "flatters every row" in notes[-1]
    assert library.history() == history
    for options in (
        ["--novel", "Kalyani"],
        ["--novel", "Kalyani,Begada"],
        ["--novel", "Kalyani,Todi", "--known", "Todi"],
    ):
        assert vecraga("reproduce", "discovery", *options).code == 2


def test_the_thesis_is_measured_beside_the_default(library, music, vecraga, monkeypatch):
    monkeypatch.setattr(reproduce_thesis.thesis_features, "require_thesis_extra", lambda: None)
    assert "nothing to reproduce" in vecraga("reproduce", "thesis").err
    assert vecraga("reproduce", "thesis", "--epochs", 3).code == 2
    paths = sorted(music.glob("*/*"))
    library.label(paths[:4], singer="A")
    library.label(paths[4:], singer="B")
    library.label(paths[:4], content="vocal", start_s=0, end_s=15)
    # The recipe and the classifiers have their own tests. These features give the name away.
    monkeypatch.setattr(reproduce_thesis.separation, "model_files", list)
    monkeypatch.setattr(reproduce_thesis.separation, "separate_vocals", lambda block: block)
    monkeypatch.setattr(
        reproduce_thesis,
        "blocks_of",
        lambda state, id_: [np.eye(2)[int(Path(state.paths([id_])[id_]) in paths[:4])]],
    )
    monkeypatch.setattr(
        reproduce_thesis.thesis_features, "thesis_features", lambda block: np.tile(block, (3, 1))
    )
    monkeypatch.setattr(reproduce_thesis.thesis_features, "VERSION", str(music))
    monkeypatch.setattr(
        thesis_rounds, "_classify_apart", lambda _, *arrays: thesis_rounds._by_cosine("max", *arrays)
    )
    vocal, singers = library.reproduce_thesis().tables
    assert vocal.rows == dict.fromkeys(["svc", "ann", "xgboost", "vecraga, keeping every round"], (1, 1, 1))
    assert singers.rows["cosine max"][:2] == (pytest.approx(10 / 12), pytest.approx(10 / 12))
    assert 0 < singers.rows["vecraga, with learn"][0] < 1


def test_each_part_is_tested_once_and_later_stages_learn_from_predictions(monkeypatch):
    parts = np.arange(8) % 4
    for (labelled, added), tested in (found := list(rotations(parts, (2, 1)))):
        assert (labelled.sum(), added.sum(), (labelled | added | tested).all()) == (4, 2, True)
    assert np.sum([tested for _, tested in found], axis=0).tolist() == [1] * 8
    taught = []
    monkeypatch.setattr(thesis_rounds, "CLASSIFIERS", ["svc"])
    monkeypatch.setattr(
        thesis_rounds, "_classify_apart", lambda _, train, names, test: taught.append("".join(names)) or "x"
    )
    found = accuracy_by_round(
        np.zeros((4, 1)), np.array(list("abcd")), np.arange(4), (2, 1), with_cosine=False
    )
    assert (taught[:2], found) == (["ab", "abx"], {"svc": (0, 0)})
