"""The Python API takes what a caller would pass, or says what it needs."""

import pytest
from states import songs

from vecraga import analyse
from vecraga.errors import UsageError


def test_a_wrong_argument_is_a_usage_error(concert, tape):
    for call in (
        lambda: concert.label(tape, singer="Asha", start_s="0:10"),
        lambda: concert.clear_labels(tape, end_s="0:10"),
        lambda: concert.cut(tape, at_s="0:10"),
        lambda: concert.contour(tape, start_s="0:10"),
        lambda: analyse(tape, start_s="0:10"),
        lambda: concert.review(top=5000),
        lambda: concert.label_from({"path": [tape]}),
        lambda: concert.ingest(([0.0] * 16000, 16000)),
    ):
        with pytest.raises(UsageError):
            call()


def test_one_value_serves_for_a_list_and_none_for_an_open_end(catalogued, tape):
    catalogued.cut(tape, at_s=20)
    catalogued.clear_labels(tape, kinds="raga")
    assert [song[::3] for song in songs(catalogued)] == [(0, None), (20, None), (34, None), (70, None)]
    assert catalogued.contour(tape, end_s=None).times_s[-1] == pytest.approx(104, abs=0.1)


def test_labels_are_found_by_path_as_by_id(catalogued, tape):
    id_ = catalogued.query(tape, quick=True).recording
    assert catalogued.labels(tape)[id_] == catalogued.labels([id_])[id_] != []


def test_a_sheet_may_be_in_the_home_folder(concert, tape, tmp_path, monkeypatch):
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path))
    (tmp_path / "s.csv").write_text("path,singer\ntape.wav,Asha\n")
    assert concert.label_from("~/s.csv", dry_run=True).recordings == 1
    assert concert.ingest(tape, labels="~/s.csv").labelled == 1


def test_a_path_or_an_id_names_a_recording(catalogued, tape):
    id_ = catalogued.list()[0].recording
    for target in (tape, id_, f"recording:{id_}"):
        name, file = catalogued.open_track(target, 2)
        file.close()
        assert name == "tape 02 Two.wav"
        assert catalogued.export_bytes(recording=target) == catalogued.export_bytes()
