"""Stored results follow the models, and vectors of two models are never compared."""

import shutil

import numpy as np
import pytest

from vecraga import Library, VecragaError
from vecraga.raga import drone, embedding, evidence, items, phrases, tonic
from vecraga.state.corrections import corrections_of
from vecraga.state.transaction import Transaction
from vecraga.voice import timeline


def similar(library, path):
    return {by: sum(passage.by == by for passage in library.query(path).similar) for by in ("raga", "voice")}


@pytest.mark.parametrize(
    "model", [embedding, evidence, tonic, items, timeline, phrases], ids=lambda model: model.__name__
)
def test_after_an_upgrade_the_first_question_updates_without_audio(library, music, monkeypatch, model):
    path, messages = music / "Low voice/Mohanam.wav", []
    library.label(path, singer="Bala", tonic="D3")
    before, history = library.list(), library.history()
    monkeypatch.setattr(model, "VERSION", "next")
    monkeypatch.setattr("vecraga.audio.decode.decode_blocks", None)
    library = Library(library.folder, on_update=messages.append)
    assert len(library.state().outdated) == 6

    assert library.list() == before
    assert (similar(library, path), library.history()) == ({"raga": 5, "voice": 5}, history)
    assert messages == ["Updating stored results to the current models: 0/6 recordings"]

    library.undo()
    assert library.query(path).tonic_hz == pytest.approx(138.6, abs=1)
    assert library.state().outdated == {}


def test_a_large_update_in_workers_gives_the_same_answers(library, monkeypatch):
    before = library.list()
    monkeypatch.setattr(evidence, "VERSION", "next")
    monkeypatch.setattr("vecraga.operations.update._WORTH_WORKERS_S", 0)
    library = Library(library.folder, on_update=lambda message: None)
    assert (len(library.state().outdated), library.list(), library.state().outdated) == (6, before, {})


def test_where_it_cannot_update_old_vectors_are_left_out(library, music, song, monkeypatch):
    def refuse(transaction):
        raise VecragaError("Cannot write to the library.")

    library.label(music / "Low voice/Mohanam.wav", raga="Mine")
    monkeypatch.setattr(embedding, "VERSION", "next")
    monkeypatch.setattr(Transaction, "commit", refuse)
    library = Library(library.folder, on_update=lambda message: None)
    assert similar(library, song) == {"raga": 0, "voice": 5}
    assert "Mine" not in [candidate.name for candidate in library.query(song).raga.candidates]
    assert {entry.items[0].predicted_raga.verdict for entry in library.list()} == {"needs refresh"}


def test_an_earlier_models_evidence_is_ignored_where_it_cannot_be_updated(
    music, tmp_path, monkeypatch, in_process
):
    path, library = music / "Low voice/Mohanam.wav", Library(tmp_path / "earlier")
    with monkeypatch.context() as earlier:
        earlier.setattr(items, "gather_evidence", lambda *_, model: np.ones(205, np.float32))
        library.ingest(path)
    assert library.list()[0].items[0].predicted_raga.likeliest == library.query(path).raga.candidates[0].name


def test_older_features_keep_answering_until_refreshed(library, music, monkeypatch):
    before = library.list()
    monkeypatch.setattr(drone, "VERSION", "next")
    library = Library(library.folder)
    assert library.list() == before
    assert "--refresh" in library.ingest(music).notes[0]


def test_the_next_ingest_applies_a_content_label_to_the_other_recordings(library, music, tmp_path):
    low = music / "Low voice/Mohanam.wav"
    assert "next `vecraga ingest`" in library.label(low, content="instrumental", start_s=0, end_s=30).notes[0]
    phrase_rows = library.state().snapshot.manifest.row_count(library.state().pipeline.tables["phrase"])
    assert library.ingest(music).refreshed == 6
    state = library.state()
    assert (
        {each.adapter for each in state.recordings().values()}
        == {corrections_of(state, None).adapter_version}
        != {""}
    )
    assert state.snapshot.manifest.row_count(state.pipeline.tables["phrase"]) == phrase_rows
    assert library.ingest(shutil.copy(low, tmp_path)).refreshed == 0
