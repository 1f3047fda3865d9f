import shutil
from dataclasses import asdict

import pytest

from vecraga import Library
from vecraga.errors import DamagedLibrary


def state(library):
    return [
        (
            entry.path,
            [asdict(label) for label in entry.labels],
            [(round(item.tonic_hz), item.predicted_raga.name) for item in entry.items],
        )
        for entry in library.list()
    ]


@pytest.fixture
def labelled(library, music):
    library.label(music / "Low voice", singer="Low")
    library.label(music / "High voice/Kalyani.wav", raga="Kalyani", tonic=221)
    return library


def flip_a_byte(path):
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 0xFF
    path.write_bytes(content)


@pytest.mark.parametrize("harm", [flip_a_byte, lambda path: path.unlink()], ids=["flipped", "deleted"])
def test_damage_to_any_one_file_is_found_and_repaired(labelled, song, tmp_path, harm):
    before, similar = (
        state(labelled),
        [passage.path for passage in labelled.query(labelled.list()[0].path).similar],
    )
    files = [path for path in labelled.folder.rglob("*.*") if not path.name.startswith("heard.")]
    one_of_each_kind = {(path.name.split(".")[0], path.suffix): path for path in sorted(files)}
    assert len(one_of_each_kind) >= 14
    for number, path in enumerate(one_of_each_kind.values()):
        copy = Library(shutil.copytree(labelled.folder, tmp_path / f"copy{number}"))
        harm(copy.folder / path.relative_to(labelled.folder))
        assert path.name in "".join(copy.check().problems)
        assert copy.check(repair=True).ok, path.name
        assert copy.check().ok
        assert state(copy) == before, path.name
        assert [passage.path for passage in copy.query(before[0][0]).similar] == similar


def test_a_lost_analysis_is_heard_again_and_keeps_its_labels(labelled, vecraga):
    before = state(labelled)
    min((labelled.folder / "parts").glob("heard.*"), key=lambda path: path.stat().st_size).unlink()
    assert vecraga("check").code == 1
    assert "analysed again" in vecraga("check", "--repair").out
    assert vecraga("check").code == 0
    assert state(labelled) == before


def test_losing_both_copies_of_some_labels_is_said_and_the_rest_is_kept(labelled):
    for path in (labelled.folder / "parts").glob("labels.0-*"):
        flip_a_byte(path)
    with pytest.raises(DamagedLibrary, match="check --repair"):
        labelled.list()
    assert "3 row(s) of labels are lost" in labelled.check(repair=True).problems[0]
    assert [entry.raga for entry in labelled.list(labelled=True)] == ["Kalyani"]
    assert len(list((labelled.folder / "damaged").iterdir())) == 2


def test_a_lost_manifest_is_never_taken_for_an_empty_library(labelled, music, vecraga):
    (labelled.folder / "manifest.json").unlink()
    run = vecraga("ingest", music)
    assert (run.code, "check --repair" in run.err) == (1, True)


def test_leftovers_of_an_interrupted_write_are_not_damage(library, vecraga):
    (library.folder / "parts/labels.0-5.parquet").write_bytes(b"half")
    (library.folder / "parts/abc.unfinished").write_bytes(b"half")
    assert vecraga("check").code == 0
