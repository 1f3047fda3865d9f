import csv
import json
import shutil

import numpy as np
import pyarrow.parquet as pq
import pytest

from vecraga.errors import UsageError, VecragaError
from vecraga.formats.file_names import file_names
from vecraga.library import Library
from vecraga.state.labels import Label
from vecraga.state.transaction import Transaction

SINGER = "=ம. ச. சுப்புலட்சுமி"


@pytest.fixture
def labelled(library, music):
    """Direct labels on the first recording, and a self-label, a group's and a tag's on the next three."""
    ids = [entry.recording for entry in library.list()]
    first = library.list()[0].path
    library.label(first, raga="Hindustani Todi", singer=[SINGER, "Bala"], content="vocal")
    library.label(first, content="speech", singer="Announcer", start_s=10.123, end_s=14)
    with Transaction(library.folder, "test").commit() as transaction:
        said = [
            Label(ids[0], "metadata:venue", ("@Home",), source="sheet"),
            Label(ids[1], "raga", ("carnatic/kalyani",), source="round", round=1),
            Label(ids[2], "raga", ("carnatic/mohanam",), source="group"),
            Label(ids[3], "singer", ("Composer",), source="tag"),
        ]
        transaction.apply_labels(said)
    return library


def rows_of(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def direct(library):
    return [
        (number, label.kind, label.value, round(label.start_s), round(label.end_s))
        for number, entry in enumerate(library.list())
        for label in entry.labels
        if label.source in ("label", "sheet")
    ]


def test_csv_suits_excel(labelled, tmp_path):
    labelled.export(tmp_path / "all.csv")
    assert (tmp_path / "all.csv").read_bytes().startswith(b"\xef\xbb\xbf")
    rows = rows_of(tmp_path / "all.csv")
    assert not [cell for row in rows for cell in row.values() if cell.startswith(("=", "+", "-", "@"))]
    assert f"'{SINGER}; Bala" in [row["singer"] for row in rows]
    assert [row["raga"] for row in rows if row["raga"]] == ["Hindustani Todi"]
    assert [row["raga_source"] for row in rows if row["indirect_raga"]] == ["round", "group"]


@pytest.mark.parametrize("format", ["csv", "audacity"])
def test_an_unedited_export_changes_nothing(labelled, tmp_path, format):
    before = len(labelled.state().label_log)
    labelled.export(tmp_path / "out", format=format)
    report = labelled.label_from(tmp_path / "out")
    assert (report.problems, len(labelled.state().label_log)) == ([], before)


@pytest.mark.parametrize("format", ["csv", "audacity"])
def test_an_export_gives_another_library_peoples_labels_and_no_others(labelled, ingested, tmp_path, format):
    other = Library(shutil.copytree(ingested, tmp_path / "other"))
    labelled.export(tmp_path / "out", format=format)
    assert other.label_from(tmp_path / "out").problems == []
    assert sorted(direct(other)) == sorted(direct(labelled))
    assert sum(len(entry.labels) for entry in other.list()) == len(direct(labelled))


def test_an_edited_sheet(labelled, tmp_path):
    before, sheet = direct(labelled), tmp_path / "all.csv"
    labelled.export(sheet)
    rows = rows_of(sheet)
    rows[-1] |= {"raga": "Kambhoji", "path": "since renamed.wav"}
    rows[-2] |= {"raga": "Kambhoji", "path": rows[0]["path"]}
    with sheet.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, rows[0], delimiter=";")
        writer.writeheader()
        writer.writerows(rows)
    assert ["two recordings" in problem for problem in labelled.label_from(sheet).problems] == [True]
    assert direct(labelled) == [*before, (5, "raga", "Kambhoji", 0, 32)]
    assert [entry.metadata for entry in labelled.list() if entry.metadata] == [{"venue": "@Home"}]


@pytest.mark.parametrize(
    ("edit", "value", "problems"),
    [
        (lambda text: text.replace("Kalyani", "Kambhoji"), "Kambhoji", 0),
        (lambda text: text.partition(" [")[0], "Kalyani", 0),
        (lambda text: text.replace("Kalyani", "kalyani "), None, 0),
        (lambda text: text.replace("0.000000", "3,500000", 1), None, 0),
        (lambda text: text.replace("[", ""), None, 1),
        (lambda text: text[:-8], None, 1),
    ],
)
def test_edited_audacity_labels(labelled, tmp_path, edit, value, problems):
    labelled.export(tmp_path / "out", format="audacity")
    (file,) = [path for path in (tmp_path / "out").iterdir() if "self-label" in path.read_text("utf-8")]
    lines = [edit(line) if "self-label" in line else line for line in file.read_text("utf-8").splitlines()]
    (tmp_path / "Label Track.txt").write_text("\r\n".join([*lines, "\\\t100\t200"]), "utf-8")
    assert len(labelled.label_from(tmp_path / "Label Track.txt").problems) == problems
    assert [label[2] for label in direct(labelled) if label[0] == 1] == ([value] if value else [])


def test_audacity_labels_made_by_hand_go_by_the_file_name(library, song, tmp_path):
    library.ingest(song, workers=1)
    (tmp_path / "song.txt").write_text("0\t4\tspeech\n5\t20\tSinger: Bala\n21\t22\tnice bit\n")
    (problem,) = library.label_from(tmp_path / "song.txt").problems
    assert "line 3" in problem
    assert {label[1:] for label in direct(library)} == {
        ("content", "speech", 0, 4),
        ("singer", "Bala", 5, 20),
    }


def test_parquet_and_json_lines(labelled, tmp_path, vecraga):
    labelled.export(tmp_path / "all.parquet")
    rows = pq.read_table(tmp_path / "all.parquet").to_pylist()
    assert [row["raga_source"] for row in rows] == ["label", "round", "group", None, None, None]
    assert np.linalg.norm([row["raga_vector"] for row in rows], axis=1) == pytest.approx(1, abs=0.01)
    assert np.linalg.norm(rows[-1]["voice_vector"]) == pytest.approx(1, abs=0.01)
    assert vecraga("export", tmp_path / "all.jsonl").code == 0
    lines = [json.loads(line) for line in (tmp_path / "all.jsonl").read_text("utf-8").splitlines()]
    assert [line["path"] for line in lines] == [row["path"] for row in rows]
    assert vecraga("export", "--format", "jsonl").json == lines
    assert len(vecraga("export", "--singer", "Announcer", "--json").json) == 1


def test_playlists(labelled, tmp_path):
    labelled.export(tmp_path / "singers", by="singer")
    lines = (tmp_path / "singers" / "Announcer.m3u8").read_text("utf-8").splitlines()
    assert lines[2:5] == ["#EXTVLCOPT:start-time=10.1", "#EXTVLCOPT:stop-time=14.0", labelled.list()[0].path]
    assert (tmp_path / "singers" / f"{SINGER}.m3u8").exists()
    with pytest.raises(VecragaError, match="discover"):
        labelled.export(tmp_path / "groups", by="group")
    groups = labelled.discover(k=2).clusters
    assert len(labelled.export(tmp_path / "groups", by="group").files) == len(groups)


def test_file_names_are_safe_and_distinct():
    names = file_names(dict(enumerate(["../a", "Todi", "todi", "todi (2)", "CON", "\udcff"])), ".txt")
    assert list(names.values()) == [
        "_a.txt",
        "Todi.txt",
        "todi (2).txt",
        "todi (2) (2).txt",
        "_CON.txt",
        "_.txt",
    ]


def test_never_replaces_audio_nor_unasked_anything(library, song, tmp_path):
    disguised, sheet = shutil.copy(song, tmp_path / "audio.csv"), tmp_path / "mine.csv"
    for target in (shutil.copy(song, tmp_path), disguised, library.folder / "all.csv"):
        with pytest.raises(VecragaError):
            library.export(target, format="csv", overwrite=True)
    assert disguised.read_bytes() == (tmp_path / song.name).read_bytes() == song.read_bytes()
    sheet.write_text("my edits")
    with pytest.raises(VecragaError, match="--overwrite"):
        library.export(sheet)
    assert sheet.read_text() == "my edits"
    library.export(sheet, overwrite=True)
    assert len(rows_of(sheet)) == 6
    with pytest.raises(UsageError):
        library.export(tmp_path / "all.docx")
