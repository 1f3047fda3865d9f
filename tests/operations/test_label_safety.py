"""A label lands on the audio that was meant, and stays until a person replaces it."""

import csv
import shutil

import pytest

from vecraga import Library, VecragaError
from vecraga.audio.wav import write_wav


@pytest.fixture
def path(music):
    return music / "Low voice/Kalyani.wav"


def said(library, kind="singer"):
    labels = (label for entry in library.list() for label in entry.labels if label.kind == kind)
    return [(label.value, label.start_s, label.end_s) for label in labels]


def exported(library, sheet, edit=lambda row: {}):
    library.export(sheet)
    with sheet.open(encoding="utf-8-sig", newline="") as file:
        rows = [row | edit(row) for row in csv.DictReader(file)]
    with sheet.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(rows)
    return sheet


@pytest.fixture
def tapes(tmp_path, takes, in_process):
    """A library of `a/01.wav` and `a/Varnam.wav`. `b/01.wav` is not in it."""
    for name, samples in zip(["a/01.wav", "a/Varnam.wav", "b/01.wav"], takes, strict=True):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        write_wav(tmp_path / name, samples)
    Library().ingest(tmp_path / "a")
    return Library()


@pytest.mark.parametrize("typed", ["b/Varnam.wav", "c/Varnam.wav", "./Varnam.wav", "c/01.wav", "b/01.wav"])
def test_a_path_never_stands_for_a_namesake(tapes, tmp_path, monkeypatch, vecraga, typed):
    monkeypatch.chdir(tmp_path)
    assert vecraga("label", typed, "--singer", "Asha").code == 1
    assert vecraga("remove", typed, "--yes").code == 1
    assert len(tapes.history()) == 1


def test_a_row_means_the_file_beside_its_sheet(tapes, tmp_path):
    (sheet := tmp_path / "b/labels.csv").write_text("path,singer\n01.wav,Asha\n")
    assert "Ingest it first" in tapes.label_from(sheet).problems[0]
    assert said(tapes) == []


def test_an_exported_row_means_its_own_audio(tapes, tmp_path):
    sheet = exported(tapes, tmp_path / "all.csv", lambda row: {"singer": "Asha" * ("01" in row["path"][-6:])})
    shutil.copy(tmp_path / "b/01.wav", tmp_path / "a/01.wav")
    tapes.ingest(tmp_path / "a")
    assert "no longer has the audio" in tapes.label_from(sheet).problems[0]
    assert said(tapes) == []


def test_one_ingests_tradition_is_not_put_on_anothers_files(tapes, tmp_path):
    tapes.ingest(tmp_path / "a", tradition="carnatic")
    tapes.ingest(tmp_path / "b")
    assert [len(entry.labels) for entry in tapes.list()] == [1, 1, 0]


@pytest.mark.parametrize(
    ("heading", "end", "end_s"),
    [
        ("end", "25:30:00", None),
        ("end", "0:45:00", None),
        ("end", "0.000289352", None),
        ("end (mm:ss)", "0.20", 20),
        ("end (mm:ss)", "0:25:00", 25),
        ("end (mm:ss)", "0.2", None),
        ("end (ms)", "12500", 12.5),
        ("end", "0:33", 32),
    ],
)
def test_a_time_is_read_as_meant_or_refused(library, path, tmp_path, heading, end, end_s):
    (sheet := tmp_path / "s.csv").write_text(f"path,singer,{heading}\n{path},Asha,{end}\n")
    problems = library.label_from(sheet).problems
    assert (said(library), len(problems)) == (([("Asha", 0, end_s)], 0) if end_s else ([], 1))


@pytest.mark.parametrize("kind", ["singer", "raga"])
def test_a_sheet_in_a_western_code_page(library, path, music, tmp_path, kind):
    rows = f"path,{kind}\n{path},Zoë’s\n{music}/Low voice/Mohanam.wav,எம் எஸ்\n"
    (sheet := tmp_path / "s.csv").write_bytes(rows.encode("cp1252", "replace"))
    (problem,) = library.label_from(sheet).problems
    assert ("CSV UTF-8" in problem, said(library, kind)) == (True, [("Zoë’s", 0, 32)])


@pytest.mark.parametrize(
    "bulk",
    [
        lambda library, folder, **mode: library.label(folder, singer="Low voice", **mode),
        lambda library, folder, **mode: library.ingest(folder.parent, pattern="{singer}/{raga}.wav", **mode),
    ],
    ids=["folder", "pattern"],
)
def test_labels_in_bulk_leave_corrections_unless_told(library, path, bulk):
    library.label(path, singer="Asha")
    report = bulk(library, path.parent)
    assert any("Asha is left" in line for line in getattr(report, "listing", report.notes))
    assert [name for name, *_ in said(library) if name != "High voice"] == ["Asha", "Low voice", "Low voice"]
    bulk(library, path.parent, replace=True)
    assert "Asha" not in [name for name, *_ in said(library)]


def test_a_dry_run_reports_and_changes_nothing(library, path, vecraga):
    library.label(path, singer="Asha")
    (report,) = vecraga("label", path.parent, "--singer", "Bala", "--replace", "--dry-run", "--json").json
    assert (report["recordings"], report["replaced"], report["left"]) == (3, 1, 0)
    assert (said(library), len(library.history())) == ([("Asha", 0, 32)], 2)


def test_two_people_merge_their_sheets(library, music, tmp_path):
    library.label(music / "Low voice", singer="Asha")

    def sheet(name, ragas):
        meant = [str(music / f"Low voice/{raga}.wav") for raga in ragas]
        return exported(
            library, tmp_path / f"{name}.csv", lambda row: {"singer": name} if row["path"] in meant else {}
        )

    first, second = sheet("Bala", ["Kalyani", "Mohanam"]), sheet("Chitra", ["Mayamalavagaula", "Mohanam"])
    assert library.label_from(first).problems == []
    (conflict,) = library.label_from(second).problems
    assert "Chitra is not applied" in conflict
    assert [name for name, *_ in said(library)] == ["Bala", "Chitra", "Bala"]
    library.label_from(second, replace=True)
    assert [name for name, *_ in said(library)] == ["Bala", "Chitra", "Chitra"]


def test_shortening_a_span_shortens_the_label(library, path, tmp_path):
    library.label(path, singer="Asha", start_s=5, end_s=20)
    library.label_from(
        exported(library, tmp_path / "s.csv", lambda row: {"end": 12} if row["singer"] else {})
    )
    assert said(library) == [("Asha", 5, 12)]


def test_each_timed_row_keeps_its_own_columns(library, path, tmp_path):
    (sheet := tmp_path / "s.csv").write_text(f"path,start,end,song\n{path},0,10,Varnam\n{path},10,32,Kriti\n")
    library.label_from(sheet)
    assert library.label_from(exported(library, tmp_path / "all.csv")).recordings == 0
    rows = csv.DictReader((tmp_path / "all.csv").read_text(encoding="utf-8").splitlines())
    assert [(float(row["start"]), row["title"]) for row in rows if row["title"]] == [
        (0, "Varnam"),
        (10, "Kriti"),
    ]


@pytest.mark.parametrize("repair", [False, True])
def test_an_older_manifest_loses_no_label(library, music, repair):
    manifest = library.folder / "manifest.json"
    older, (*paths, last) = manifest.read_bytes(), sorted(music.rglob("*.wav"))
    for number in range(12):  # enough for parts to merge
        library.label(paths[number % 5], singer=f"Singer {number}")
    before = said(library)
    manifest.write_bytes(older)
    assert not library.check().ok
    if repair:
        library.check(repair=True)
    library.label(last, singer="Asha")
    assert (said(library), library.check().ok) == ([*before, ("Asha", 0, 32)], True)


def test_undo_takes_back_discover_and_redo_takes_back_undo(library, path, vecraga):
    library.label(path, singer="Asha")
    library.discover(k=3)
    assert (library.undo().command, len(said(library))) == ("discover", 1)
    assert (library.undo().command, said(library)) == ("label", [])
    assert vecraga("redo").code == 0
    assert (len(said(library)), library.redo().command) == (1, "discover")
    assert library.label("group:1", raga="Kalyani").recordings == 2
    with pytest.raises(VecragaError, match="nothing to redo"):
        library.redo()


def test_a_playlist_escapes_what_a_player_would_misread(tapes, tmp_path):
    path = (tmp_path / "a/Varnam.wav").rename(tmp_path / "a/C# 100%.wav")
    tapes.ingest(path)
    tapes.label(path, raga="Kalyani")
    tapes.export(tmp_path / "lists", format="m3u")
    (playlist,) = (tmp_path / "lists").glob("Kalyani*")
    assert path.resolve().as_uri() in playlist.read_text(encoding="utf-8").splitlines()
