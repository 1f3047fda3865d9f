"""`evaluate`: honest splits on a library's own labels."""

from pathlib import Path

import numpy as np
import pytest
from media import encode

from vecraga import VecragaError
from vecraga.audio.decode import decode
from vecraga.audio.wav import write_wav
from vecraga.state.labels import Label
from vecraga.state.splits import contours_of, split_groups
from vecraga.state.transaction import Transaction

RAGAS = ["Kalyani", "Mayamalavagaula", "Mohanam"]


@pytest.fixture
def labelled(library, music):
    library.ingest(music, pattern="{singer}/{raga}.wav")
    return library


def test_ragas_and_singers_are_scored_with_pictures_and_nothing_changes(labelled, vecraga):
    history = labelled.history()
    run = vecraga("evaluate", "--json")
    (result,) = run.json
    assert run.code == 0
    assert list(result["not_tested"]) == ["timeline"]
    for question, names in [("raga", RAGAS), ("singer", ["High voice", "Low voice"])]:
        scores = result["scores"][question]
        assert [each["name"] for each in scores["reports"]["recording"]["classes"]] == names
        assert scores["reports"]["recording"]["accuracy"] == 1
        assert Path(scores["picture"]).read_bytes().startswith(b"\x89PNG")
    assert {"cosine max", "cosine mean", "cosine top5", "cosine centroid"} == set(scores["other_methods"])
    assert labelled.history() == history


def test_labels_that_only_memory_could_match_score_badly_and_the_leaky_figure_warns(library, music):
    # Each name gets one song of each voice, so the voice says nothing about the name.
    for path in music.glob("*/*.wav"):
        library.label(path, singer=f"Singer of {path.stem}")
    scores = library.evaluate("singer").scores["singer"]
    assert scores.reports["window"].accuracy < 0.7
    assert scores.leaky_window_accuracy > scores.reports["window"].accuracy


def test_only_direct_labels_are_truth(labelled, music):
    recording = labelled.query(music / "Low voice" / "Kalyani.wav").recording
    with Transaction(labelled.folder, "learn").commit() as transaction:
        transaction.save_labels(
            [Label(recording, "singer", ()), Label(recording, "singer", ("X",), source="round")]
        )
    scores = labelled.evaluate("singer").scores["singer"]
    assert (scores.recordings, scores.left_out) == (5, {})


def test_a_duet_is_learnt_from_but_not_tested(labelled, music):
    labelled.label(music / "Low voice" / "Kalyani.wav", singer=["Low voice", "High voice"])
    scores = labelled.evaluate("singer").scores["singer"]
    assert (scores.recordings, scores.left_out) == (5, {"it names several singers": 1})


def test_group_by_a_sheets_column(labelled, music, tmp_path, vecraga):
    rows = [f"{path},{'tape 1' if path.stem == 'Kalyani' else 'tape 2'}" for path in music.glob("*/*.wav")]
    (tmp_path / "tapes.csv").write_text("\n".join(["path,Tape", *rows]))
    labelled.label_from(tmp_path / "tapes.csv")
    run = vecraga("evaluate", "--of", "singer", "--group-by", "tape")
    assert "6 recordings in 2 groups, split by tape" in run.out
    assert "leakage" in run.out
    unknown = vecraga("evaluate", "--group-by", "tap")
    assert unknown.code == 2
    assert "singer, tape" in unknown.err


def test_a_class_inside_one_group_cannot_be_tested(labelled):
    with pytest.raises(VecragaError, match="no other labelled recording"):
        labelled.evaluate("singer", group_by="folder")


def test_what_the_shipped_model_was_fitted_on_is_tested_only_without_it(labelled, music, monkeypatch):
    recording = labelled.query(music / "Low voice" / "Kalyani.wav").recording
    known = contours_of(labelled.state(), [recording])[recording]
    monkeypatch.setattr("vecraga.state.splits.was_fitted_on", lambda cents: np.array_equal(cents, known))
    scores = labelled.evaluate("raga").scores["raga"]
    assert (scores.recordings, list(scores.left_out.values())) == (5, [1])
    alone = labelled.evaluate("raga", shipped=False, group_by="singer").scores["raga"]
    assert (alone.recordings, alone.reports["recording"].accuracy) == (6, 1)


def test_encodings_and_excerpts_of_one_performance_stay_together(library, music, song, tmp_path):
    folder, original = tmp_path / "copies", decode(music / "Low voice" / "Kalyani.wav")
    write_wav(folder / "excerpt.wav", original[50_000:])
    encode(folder / "whole.mp3", original, codec="libmp3lame")
    write_wav(folder / "clip.wav", decode(song)[:96_000])
    encode(folder / "clip.mp3", decode(song)[:96_000], codec="libmp3lame")
    library.ingest(folder)
    state = library.state()
    locations, together = state.locations(), {}
    for recording, group in split_groups(state, contours_of(state, locations), {}).items():
        together.setdefault(group, set()).add(Path(locations[recording].paths[0]).name)
    assert sorted((names for names in together.values() if len(names) > 1), key=len) == [
        {"clip.wav", "clip.mp3"},
        {"Kalyani.wav", "excerpt.wav", "whole.mp3"},
    ]


def test_the_timeline_is_scored_without_the_label_under_test(library, music):
    library.label(music / "Low voice" / "Kalyani.wav", content="instrumental", start_s=0, end_s=15)
    library.label(music / "High voice" / "Kalyani.wav", content="vocal")
    scores = library.evaluate("timeline").scores["timeline"]
    assert scores.reports["half second"].count == 30
    assert scores.reports["half second"].accuracy < 0.5  # it is sung, whatever the label says
    assert scores.reports["15 s"].confusion == ((0, 1),)
    assert list(scores.left_out.values()) == [1]


def test_without_labels_it_says_what_to_do(library, vecraga):
    run = vecraga("evaluate")
    assert run.code == 1
    assert "vecraga label" in run.err
    assert vecraga("evaluate", "--of", "tala").code == 2
