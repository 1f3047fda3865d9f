"""Every command gives an item the same prediction."""

import csv
from unittest.mock import Mock

import numpy as np
import pytest

from vecraga import Library
from vecraga.learning.classifier import PassageBatch
from vecraga.learning.ragas import RagaClassifier
from vecraga.learning.training_set import DIRECT, SELF_LABEL, Given, labelled_windows, limit_self_labels
from vecraga.operations import evaluate
from vecraga.runtime.threads import map_on_threads
from vecraga.state import cache, corrections, item_vectors, items, predictions
from vecraga.web.server import create_app


@pytest.fixture(params=[None, "library", "recording"])
def labelled(request, library, music):
    """The low voice is labelled. The tradition is unknown, the library's, or a label on each other recording."""
    for path in (music / "Low voice").iterdir():
        library.label(path, raga=f"Carnatic {path.stem}", singer="Bala")
    if request.param == "library":
        library.ingest(music, tradition="carnatic")
        library.clear_labels(music, kinds=["tradition"])
    elif request.param:
        library.label(music / "High voice", tradition="hindustani")
    return library


def first(answer):
    return answer.candidates[0].name, pytest.approx(answer.candidates[0].probability, abs=1e-3)


def test_list_query_export_review_and_the_page_agree(labelled, tmp_path):
    labelled.export(tmp_path / "all.csv")
    with (tmp_path / "all.csv").open(encoding="utf-8-sig") as file:
        exported = {row["path"]: float(row["raga_probability"]) for row in csv.DictReader(file)}
    to_label = {entry.path: entry.suggestions[0] for entry in labelled.review(of="raga").to_label}
    client = create_app(labelled, "token").test_client()
    for entry in labelled.list(labelled=False):
        (item,), result = entry.items, labelled.query(entry.path, top=300)
        raga, singer = first(result.raga), first(result.singer)
        assert (item.predicted_raga.likeliest, item.predicted_raga.probability) == raga
        assert (item.predicted_singer.likeliest, item.predicted_singer.probability) == singer
        assert (to_label[entry.path].name, to_label[entry.path].probability) == raga
        assert exported[entry.path] == raga[1]
        on_page = client.get(f"/token/api/recordings/{entry.recording}").json["entry"]["items"][0]
        assert on_page["predicted_raga"]["probability"] == raga[1]
    for group in labelled.discover(k=3).clusters:
        assert (group.nearest, group.probability) == first(labelled.query(group.recordings[0].path).raga)


def test_evaluate_predicts_a_held_out_recording_as_query_does(labelled, music, monkeypatch):
    paths = sorted((music / "High voice").iterdir())
    expected = {f"carnatic/{path.stem.lower()}": first(labelled.query(path).raga) for path in paths}
    for path in paths:
        labelled.label(path, raga=f"Carnatic {path.stem}")
    trials, cross_validate = [], evaluate.cross_validate
    monkeypatch.setattr(
        evaluate, "cross_validate", lambda *a, **k: trials.append(cross_validate(*a, **k)) or trials[-1]
    )
    labelled.evaluate("raga", group_by="folder")
    # The newest labels make the first fold, which learns from the low voice alone.
    assert {truth: first(answer)[0] for truth, answer in trials[0].recordings[:3]} == {
        key: name for key, (name, _) in expected.items()
    }
    for truth, answer in trials[0].recordings[:3]:
        assert answer.candidates[0].probability == expected[truth][1]


def test_a_recording_does_not_vote_for_its_own_label(library, music):
    mohanam = music / "Low voice/Mohanam.wav"
    library.label(music / "High voice", singer="Hema")
    before = library.query(mohanam)
    library.label(mohanam, raga="A raga of my own", singer="A composer")
    (item,) = library.list(singer="A composer")[0].items
    assert (
        item.predicted_raga.likeliest
        == library.query(mohanam).raga.candidates[0].name
        == before.raga.candidates[0].name
    )
    assert item.predicted_singer.likeliest == "Hema"
    assert library.query(music / "Low voice/Kalyani.wav").singer.candidates[0].name == "A composer"


def test_nor_does_it_vote_through_a_copy_of_its_copy(library):
    state = library.state()
    first, second, third, other = sorted(state.present_ids)[:4]
    state.originals = {second: first, third: second}
    for id_ in (first, second, third):
        assert predictions._with_copies(state, [id_]) == {first, second, third}
    assert predictions._with_copies(state, [other]) == {other}


def test_nor_through_a_self_label_that_is_averaged_with_others():
    given = {row: Given(("Asha",), SELF_LABEL if row else DIRECT) for row in range(4)}
    windows = labelled_windows(PassageBatch.of(list(np.eye(4)[:, None])), given)
    assert limit_self_labels(windows.without([2])).vectors.any(axis=0).tolist() == [True, True, False, True]


def test_undoing_a_label_keeps_what_was_derived_from_the_recordings(library, music):
    before = library.state().version_of("recordings", "files")
    library.label(music / "Low voice", singer="Bala")
    library.undo()
    assert library.state().version_of("recordings", "files") == before
    library.remove(music / "Low voice")
    removed = library.state().version_of("recordings", "files")
    library.undo()
    assert library.state().version_of("recordings", "files") != removed


def as_if_large(monkeypatch):
    monkeypatch.setattr(predictions, "_SHORTLISTED_FROM_ITEMS", 0)
    monkeypatch.setattr(items, "_CACHED_FROM_ITEMS", 0)
    monkeypatch.setattr(item_vectors, "_CACHED_FROM_ITEMS", 0)
    monkeypatch.setattr(cache, "_installation", lambda: "another")


def test_the_shortcuts_of_a_large_library_change_no_result(labelled, music, monkeypatch):
    def results():
        asked = [{}, {"raga": "Kalyani"}, {"raga": "Bhupali"}, {"singer": "Bala"}, {"tradition": "carnatic"}]
        return [Library(labelled.folder).list(**filters) for filters in asked]

    changes = [
        lambda: labelled.label(music / "High voice/Kalyani.wav", tonic="G"),
        lambda: labelled.remove(music / "High voice/Mohanam.wav"),
        labelled.undo,
    ]
    for change in changes:
        change()
        expected = results()
        with monkeypatch.context() as patched:
            as_if_large(patched)
            assert results() == expected


def test_a_label_does_not_redo_the_predictions_of_another_kind(library, music, monkeypatch):
    library.list()
    library.label(music / "Low voice", singer="Bala", fields={"title": "A song"})
    monkeypatch.setattr(RagaClassifier, "predict", None)
    assert {entry.items[0].predicted_singer.likeliest for entry in library.list()} == {"Bala"}


def test_a_label_does_not_refit_the_content_adapter(library, music, monkeypatch):
    library.label(music / "Low voice/Mohanam.wav", content="instrumental", start_s=0, end_s=30)
    version = corrections.corrections_of(library.state(), None).adapter_version
    monkeypatch.setattr(corrections, "fit_adapter", None)
    library.label(music / "High voice", singer="Hema")
    assert corrections.corrections_of(library.state(), None).adapter_version == version != ""


def test_each_item_of_a_tape_is_predicted_from_its_own_windows(concert, tape, music):
    concert.ingest(music, pattern="{singer}/*")
    concert.cut(tape, at_s=[22.5])
    (entry,) = concert.list(search="tape.wav")
    assert [(item.predicted_singer.likeliest, item.predicted_singer.probability) for item in entry.items] == [
        first(item.singer) for item in concert.query(tape).items
    ]


def test_threads_that_ask_together_share_one_fit(library, music, monkeypatch):
    library.label(music / "Low voice", raga="Carnatic Todi")
    monkeypatch.setattr(RagaClassifier, "fit", fit := Mock(wraps=RagaClassifier.fit))
    state = library.state()
    fitted = list(map_on_threads(lambda _: predictions.classifier(state, "raga"), range(4), 4))
    assert fit.call_count == 1
    assert all(each.references.rows is fitted[0].references.rows for each in fitted)
