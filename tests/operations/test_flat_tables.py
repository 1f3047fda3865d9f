"""`table` and `search`, and the ways to name a recording."""

import numpy as np
import pyarrow.compute as pc
import pytest

from vecraga import VecragaError
from vecraga.analysis import WindowVectors


def test_the_tables_are_flat_and_follow_the_labels(library, music, tmp_path):
    path = music / "Low voice" / "Kalyani.wav"
    (tmp_path / "sheet.csv").write_text(f"path,raga,Tape,melody_s\n{path},Kalyani,7,long")
    library.label_from(tmp_path / "sheet.csv")
    library.label(path, singer="Asha", start_s=0, end_s=15)
    (item,) = library.table("items", within=path).to_pylist()
    assert (item["raga"], item["Tape"], item["metadata melody_s"]) == ("Kalyani", "7", "long")
    assert library.table("items")["Tape"].null_count == 5
    labels = library.table("labels").to_pylist()
    assert {("raga", "Kalyani", 32), ("singer", "Asha", 15)} <= {
        (x["kind"], x["value"], x["end_s"]) for x in labels
    }
    voices = library.table("windows", within=path).filter(pc.field("voice_vector").is_valid())
    assert (voices["singer"].to_pylist(), voices["raga"].to_pylist()) == (["Asha", None], ["Kalyani"] * 2)
    segments = library.table("segments").to_pylist()
    assert sum(each["end_s"] - each["start_s"] for each in segments) == pytest.approx(6 * 32)
    with pytest.raises(VecragaError, match="choose from items"):
        library.table("songs")


def test_search_ranks_windows_and_refuses_vectors_of_another_space(library, music):
    windows = library.table("windows").filter(pc.field("raga_vector").is_valid())
    hits = library.search(windows["raga_vector"], top=100)
    assert hits.num_rows == windows.num_rows**2
    assert hits.filter(pc.field("rank") == 1)["recording"].to_pylist() == windows["recording"].to_pylist()
    vector = np.array(windows["raga_vector"][0].as_py())
    assert all(
        "High voice" in path
        for path in library.search(vector, within=music / "High voice")["path"].to_pylist()
    )
    for bad, message in [
        (vector[:9], "9 dimensions"),
        (vector * np.nan, "NaN"),
        (vector[None, None], "shape"),
        (WindowVectors(np.zeros(1), np.ones(1), vector[None], "raga-other"), "from raga-other"),
    ]:
        with pytest.raises(VecragaError, match=message):
            library.search(bad)


def test_a_path_an_id_and_a_marked_id_name_the_same_recording(library, music):
    entry = library.list()[0]
    for name in (entry.path, entry.recording, f"recording:{entry.recording}"):
        assert library.recording(name).entry == entry
        assert len(library.contour(name).cents) == 1600
        assert library.open_sound(name).read(4) == b"RIFF"
        assert library.transcribe(name, end_s=2).path == entry.path
        assert library.label(name, singer="Asha", dry_run=True).recordings == 1
    with pytest.raises(VecragaError, match="is a folder"):
        library.contour(music)
