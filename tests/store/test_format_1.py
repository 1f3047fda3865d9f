"""A library of format 1 must open, whole, in every later version. Never regenerate `format-1.zip`.

It holds the demo's six synthetic performances, which were under `/music`, and the catalogue's keys.
"""

import shutil
import zipfile
from pathlib import Path

import pytest

from vecraga import Library
from vecraga.raga.catalogue import ragas
from vecraga.store.manifest import FORMAT
from vecraga.voice.model import EARLIER, SHIPPED

ARCHIVE = Path(__file__).parents[1] / "format-1.zip"


@pytest.fixture
def old(tmp_path):
    shutil.unpack_archive(ARCHIVE, tmp_path)
    return Library(tmp_path / "library")


def labels_of(library):
    return {
        "/".join(Path(entry.path).parts[-2:]): sorted(
            (label.kind, label.value, label.start_s, label.end_s, label.source)
            for label in entry.labels
            if label.kind != "tradition"
        )
        for entry in library.list()
    }


LABELS = {
    "High voice/Kalyani.wav": [("raga", "Kalyani", 0, 32, "sheet"), ("singer", "Asha; बाला", 0, 32, "sheet")],
    "High voice/Mohanam.wav": [("raga", "My raga", 0, 32, "group")],
    "Low voice/Kalyani.wav": [
        ("content", "speech", 0, 2, "label"),
        ("raga", "Kalyani", 5, 32, "label"),
        ("tonic", "138.591", 0, 32, "label"),
    ],
    "Low voice/Mayamalavagaula.wav": [],
    "Low voice/Mohanam.wav": [("raga", "My raga", 0, 32, "group")],
}


def test_it_opens_with_its_labels_history_and_analysis(old):
    assert old.check().ok
    assert labels_of(old) == LABELS
    assert old.list(search="Chennai")[0].metadata == {"venue": "Chennai"}
    assert old.info().tradition == "carnatic"
    assert [entry.command for entry in old.history() if entry.undone] == ["label"]
    assert len(old.groups().clusters) == 2
    state = old.state()
    for recording in state.recordings().values():
        assert len(state.features(recording).arrays["cents"]) == 1600
        assert all(
            len(state.windows([recording], kind)[recording.id].vectors) for kind in state.pipeline.tables
        )
    assert old.undo().command == "remove"
    assert len(old.list()) == 6


def test_its_older_raga_vectors_are_updated_without_its_audio(old):
    assert len(old.state().outdated) == 5
    predicted = {Path(entry.path).stem: entry.items[0].predicted_raga.likeliest for entry in old.list()}
    assert (predicted["Mayamalavagaula"], old.state().outdated) == ("Mayamalavagaula", {})
    state = old.state()
    assert all(items[0].evidence is not None for items in state.items(state.recordings().values()).values())


def test_it_keeps_its_voice_model_until_all_of_it_is_refreshed(old, music, song):
    assert old.query(song).singer.candidates
    assert "keeps its earlier voice model" in old.ingest(song).notes[0]
    assert "5 recording(s)" in old.ingest(music / "Low voice/Kalyani.wav", refresh=True).notes[0]
    assert (old.state().pipeline.voices, old.state().outdated) == (EARLIER, {})


def test_it_can_be_refreshed_and_then_answers(old, music, song):
    assert old.ingest(music, refresh=True).ok
    assert (old.state().pipeline.voices, old.state().outdated) == (SHIPPED, {})
    assert old.info().singers == {"Asha": 1, "बाला": 1}
    assert old.info().ragas == {"Kalyani": 2, "My raga": 2}
    assert {passage.by for passage in old.query(song).similar} == {"raga", "voice"}


def test_a_commit_makes_it_the_current_format_and_changes_nothing_else(old):
    assert old.info().format == 1
    for _ in range(10):  # enough to merge old parts with new ones
        old.label(old.list()[0].path, tonic="D3")
        old.undo()
    assert (old.info().format, labels_of(old), old.check().ok) == (FORMAT, LABELS, True)


def test_every_raga_key_that_a_label_may_hold_is_still_in_the_catalogue():
    released = zipfile.Path(ARCHIVE, "raga-keys.txt").read_text(encoding="utf-8").split()
    assert len(released) == 435
    assert set(released) <= {raga.key for raga in ragas()}
