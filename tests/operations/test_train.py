"""`train raga`: a library's own model, and switching to it and back."""

import shutil

import pytest

from vecraga import VecragaError
from vecraga.store.tables import vectors_in


@pytest.fixture
def labelled(library, music):
    library.ingest(music, pattern="{singer}/{raga}.wav")
    return library


def raga_tables(library):
    return [table for table in library.info().windows if table.startswith("raga")]


def test_the_cnn_lstm_takes_over_on_request_and_undo_brings_the_old_model_back(labelled, song, tmp_path):
    gone = shutil.copy(song, tmp_path / "gone.wav")
    labelled.ingest(gone)
    gone.unlink()
    shipped, answer = raga_tables(labelled), labelled.query(song).raga

    report = labelled.train_raga("cnn-lstm", switch=True, width=0.125, epochs=20)
    assert (report.switched, report.ragas, report.trained_on, report.held_out) == (True, 3, 3, 3)
    assert report.f1 > 0.5
    assert ["gone.wav" in problem for problem in report.problems] == [True]

    result = labelled.query(song)
    # With stale batch statistics every vector was alike, and rounding errors chose the answer.
    assert min(passage.similarity for passage in result.similar if passage.by == "raga") < 0.9
    assert {each.name for each in result.raga.candidates} == {"Kalyani", "Mayamalavagaula", "Mohanam"}
    # The recording whose audio is gone keeps the old model's vectors, and is not compared with the new.
    assert len(raga_tables(labelled)) == 2
    assert labelled.list()
    assert labelled.evaluate("raga").scores["raga"].recordings == report.held_out

    labelled.undo()
    assert (raga_tables(labelled), labelled.query(song).raga) == (shipped, answer)


def test_a_model_that_is_no_better_is_not_used(labelled, vecraga):
    tables = raga_tables(labelled)
    (report,) = vecraga("train", "raga", "--model", "contour", "--epochs", "50", "--json").json
    assert (report["f1"], report["current_f1"], report["switched"]) == (1, 1, False)
    assert raga_tables(labelled) == tables
    assert labelled.history()[-1].command == "train"


@pytest.fixture
def blinded(monkeypatch):
    """Trains while the current model's vectors are read as all alike, so the new one has something to beat."""

    def train(library):
        with monkeypatch.context() as patch:
            patch.setattr(
                "vecraga.state.library_state.vectors_in", lambda column: vectors_in(column) * 0 + 1 / 16
            )
            return library.train_raga(epochs=50)

    return train


def test_a_gain_on_three_recordings_is_not_evidence(labelled, blinded):
    report = blinded(labelled)
    assert (report.f1 > report.current_f1, report.wins, report.switched) == (True, 2, False)


def test_a_better_contour_model_takes_over_and_the_shipped_one_can_return(
    labelled, song, blinded, monkeypatch
):
    shipped = raga_tables(labelled)
    monkeypatch.setattr("vecraga.operations.train._MOST_CHANCE", 0.25)  # two wins, where five are needed
    assert blinded(labelled).switched
    assert len(raga_tables(labelled)) == 1
    assert raga_tables(labelled) != shipped
    assert labelled.query(song).raga.candidates[0].name == "Mohanam"
    assert labelled.train_raga("shipped").switched
    assert raga_tables(labelled) == shipped


def test_the_catalogue_still_names_a_raga_that_nobody_labelled(labelled, music, song):
    labelled.clear_labels(list(music.rglob("Mohanam.wav")))
    labelled.train_raga(epochs=50, switch=True)
    assert labelled.query(song).raga.candidates[0].key == "carnatic/mohanam"
    assert [entry.items[0].predicted_raga.likeliest for entry in labelled.list()] == [
        path.stem for path in sorted(music.rglob("*.wav"))
    ]


def test_one_recording_a_raga_leaves_nothing_to_hold_out(library, music):
    for path in (music / "Low voice").iterdir():
        library.label(path, raga=path.stem)
    with pytest.raises(VecragaError, match="two labelled recordings each"):
        library.train_raga()


@pytest.mark.parametrize(
    ("arguments", "code"),
    [
        (["singer"], 2),
        (["raga", "--model", "svm"], 2),
        (["raga", "--width", "1"], 2),
        (["raga", "--model", "cnn-lstm", "--width", "0"], 2),
        (["raga", "--epochs", "0"], 2),
        (["raga"], 1),
    ],
)
def test_bad_requests_change_nothing(library, vecraga, arguments, code):
    assert vecraga("train", *arguments).code == code
    assert len(library.history()) == 1
