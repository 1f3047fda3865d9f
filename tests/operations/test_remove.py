"""`remove` and `remove --purge`."""

import shutil

import pyarrow.parquet as pq
import pytest

from vecraga import VecragaError


def test_only_naming_the_file_brings_it_back(library, music):
    path = music / "Low voice/Kalyani.wav"
    library.label(path, singer="Asha")
    library.remove(path)
    assert (library.ingest(music).removed_before, len(library.list())) == (1, 5)
    library.ingest(path)
    assert [entry.singer for entry in library.list(labelled=True)] == ["Asha"]


@pytest.mark.parametrize("removed_first", [False, True])
def test_a_purge_leaves_no_trace_and_keeps_the_rest(library, music, song, tmp_path, vecraga, removed_first):
    path = shutil.copy(song, tmp_path / "Private wedding.wav")
    library.ingest(path)
    library.label(path, singer="Grandmother")
    library.label(music / "Low voice/Kalyani.wav", singer="Asha")
    library.discover(k=3)
    (entry,) = (entry for entry in library.list() if entry.singer == "Grandmother")
    if removed_first:
        library.remove(path)
    assert vecraga("remove", path, "--purge", "--yes").code == 0

    for file in filter(lambda each: each.is_file(), library.folder.rglob("*")):
        is_table = ".parquet" in file.name
        held = repr(pq.read_table(file).to_pylist()).encode() if is_table else file.read_bytes()
        assert not [word for word in ("wedding", "Grandmother", entry.recording) if word.encode() in held], (
            file
        )
    assert library.check().ok
    assert (len(library.list()), [each.singer for each in library.list(labelled=True)]) == (6, ["Asha"])
    assert {each.path for each in library.query(song).similar} <= {each.path for each in library.list()}
    with pytest.raises(VecragaError, match="purge"):
        library.undo()
    assert library.ingest(path).added == 1


def test_a_purged_file_is_not_named_as_the_source_of_copied_labels(library, music):
    path = music / "Low voice/Mohanam.wav"
    library.label(path, singer="Asha")
    library.copy_labels(path, music / "High voice/Kalyani.wav")
    library.label(music / "High voice/Mohanam.wav", singer="Bala")
    library.remove(path, purge=True)
    summaries = [each.summary for each in library.history()]
    assert summaries[-3:-1] == ["(purged)", "singer Bala on 1 recording(s)"]
