import json
import shutil

import numpy as np
import pytest

from vecraga import Library
from vecraga.errors import AudioError
from vecraga.formats.datasets import read_piece
from vecraga.raga.pitch_tracks import read_pitch_track

SCALES = {"mohanam-id": (0, 2, 4, 7, 9, 12), "todi-id": (0, 1, 3, 5, 7, 8, 10, 12)}


def write_track(path, scale=SCALES["mohanam-id"], seed=0, hop_s=0.0125):
    path.parent.mkdir(parents=True, exist_ok=True)
    times_s = np.arange(0, 40, hop_s)
    hz = 146.8 * 2 ** (np.random.default_rng(seed).choice(scale, 120)[(times_s * 3).astype(int)] / 12)
    np.savetxt(path, np.column_stack([times_s, np.where(times_s % 5 < 4.6, hz, 0)]), "%.4f", "\t")
    return path


@pytest.fixture(scope="module")
def compmusic(tmp_path_factory):
    root = tmp_path_factory.mktemp("compmusic").resolve() / "RagaDataset" / "Carnatic"
    (root / "_info_").mkdir(parents=True)
    names = {"mohanam-id": "Mōhanaṁ", "todi-id": "Tōḍi"}
    (root / "_info_" / "ragaId_to_ragaName_mapping.json").write_text(json.dumps(names))
    for seed, (raga, number) in enumerate((raga, number) for raga in SCALES for number in range(3)):
        folder = root / "features" / raga / f"Artist_{number}" / "A_Concert" / f"Song_{seed}"
        write_track(folder / f"Song_{seed}.pitchSilIntrpPP", SCALES[raga], seed)
        (folder / f"Song_{seed}.pitch").write_text("never read")
        (folder / f"Song_{seed}.tonic").write_text("147.5\n")
        (folder / f"Song_{seed}.tonicFine").write_text("146.8\n")
        (folder / f"Song_{seed}.taniSegKNN").write_text("1.0 2.0\n")
    library = Library(root.parents[1] / "library")
    report = library.ingest(root.parent, workers=1)
    assert report.ok and report.added == 6
    return root, library.folder


@pytest.fixture
def tracks(compmusic, tmp_path):
    return Library(shutil.copytree(compmusic[1], tmp_path / "indexes"))


@pytest.fixture
def saraga(tmp_path, song):
    folder = tmp_path.resolve() / "saraga1.5_hindustani" / "Concert by A. Singer" / "Raag No. 1"
    write_track(folder / "Raag No. 1.pitch.txt")
    for ending in ("mp3.mp3", "multitrack-violin.mp3"):
        shutil.copy(song, folder / f"Raag No. 1.{ending}")
    (folder / "Raag No. 1.ctonic.txt").write_text("138.591315\n")
    (folder / "Raag No. 1.sections-manual-p.txt").write_text("0,1,2,Alap\n")
    artists = [
        {"artist": {"name": name}, "instrument": {"name": instrument}, "lead": lead}
        for name, instrument, lead in [("A. Singer", "Voice", True), ("A Drummer", "Tabla", False)]
    ]
    said = {
        "title": "Raag No. 1",
        "raags": [{"name": "Tōḍī"}],
        "artists": artists,
        "taals": [{"name": "Tīntāl"}],
    }
    (folder / "Raag No. 1.json").write_text(json.dumps(said))
    return folder


def test_compmusic_gives_labels_and_tonics(tracks):
    entries = tracks.list()
    assert [entry.raga for entry in entries] == ["Mohanam"] * 3 + ["Todi"] * 3
    assert {entry.tradition for entry in entries} == {"carnatic"}
    assert (entries[0].singer, entries[0].metadata["album"]) == ("Artist 0", "A Concert")
    assert {item.tonic_hz for entry in entries for item in entry.items} == {146.8}
    assert len(tracks.state().snapshot.log("recordings")) == 6, "each is read once"


def test_ingesting_again_keeps_corrections(tracks, compmusic):
    path = tracks.list()[0].path
    tracks.label(path, raga="Kalyani", tonic=110)
    report = tracks.ingest(compmusic[0], refresh=True)
    assert (report.added, report.unchanged, report.labelled, report.refreshed) == (0, 6, 0, 0)
    assert not any("other models" in note for note in report.notes)
    assert (tracks.list()[0].raga, tracks.list()[0].items[0].tonic_hz) == ("Kalyani", 110)


def test_commands_need_no_audio(tracks, vecraga, tmp_path):
    answer = vecraga("query", write_track(tmp_path / "new.pitch", seed=9), "--tonic", "146.8", "--json").json[
        0
    ]
    assert (answer["raga"]["candidates"][0]["name"], answer["singer"]["name"]) == ("Mohanam", None)
    assert "mohanam-id" in answer["similar"][0]["path"]
    own = tracks.list()[0].path
    for command in (
        ["query", own, "--start", 5, "--end", 25],
        ["evaluate"],
        ["learn"],
        ["review"],
        ["info"],
        ["check"],
        ["export", tmp_path / "all.parquet"],
        ["export", tmp_path / "labels", "--format", "audacity"],
        ["label", own.split("features")[0], "--clear", "--only", "raga"],
    ):
        run = vecraga(*command)
        assert run.code == 0, (command, run.err)
    groups = vecraga("discover", "--k", 2, "--json").json[0]["clusters"]
    assert [len({"todi-id" in each["path"] for each in group["recordings"]}) for group in groups] == [1, 1]


@pytest.mark.parametrize(("tracks_first", "ending"), [(False, ".mp3.mp3"), (True, ".pitch.txt")])
def test_a_saraga_piece_counts_once(saraga, tmp_path, tracks_first, ending):
    library = Library(tmp_path / "library")
    assert library.ingest(saraga.parents[1], pitch_tracks=tracks_first, workers=1).ok
    assert library.ingest(saraga.parents[1], pitch_tracks=not tracks_first).added == 0
    (entry,) = library.list()
    assert entry.paths == [str(saraga / f"Raag No. 1{ending}")]
    assert (entry.items[0].raga.key, entry.singer) == ("hindustani/todi", "A. Singer")
    assert (entry.metadata["tala"], entry.items[0].tonic_hz) == ("Tīntāl", pytest.approx(138.591))


def test_bad_files_are_named_and_the_rest_goes_on(saraga, tmp_path):
    (saraga / "Raag No. 1.ctonic.txt").write_text("nan")
    (saraga / "Raag No. 1.json").write_text("{")
    (saraga / "Other.pitch.txt").write_text("0\t100\nwords here\n")
    report = Library(tmp_path / "library").ingest(saraga, pitch_tracks=True, workers=1)
    assert (report.added, len(report.label_problems)) == (1, 2)
    assert [failure.path for failure in report.failed] == [str(saraga / "Other.pitch.txt")]


@pytest.mark.parametrize("tracks_first", [False, True])
def test_compmusic_hindustani_has_no_folder_for_each_piece(tmp_path, song, tracks_first):
    root, mbid = tmp_path / "RagaDataset/Hindustani", "0123abcd-0000-4000-8000-0123456789ab"
    album = "todi-id/A_Singer/An_Album"
    write_track(root / "features" / album / f"Raga_No._1_{mbid}.pitch")
    (root / "features" / album / f"Raga_No._1_{mbid}.tonic").write_text("146.8")
    (root / "audio" / album).mkdir(parents=True)
    shutil.copy(song, root / "audio" / album / f"Raga_No._1_{mbid}.mp3")
    (root / "_info_").mkdir()
    (root / "_info_/ragaId_to_ragaName_mapping.json").write_text(json.dumps({"todi-id": "Tōḍī"}))
    library = Library(tmp_path / "library")
    assert library.ingest(root, pitch_tracks=tracks_first, workers=1).ok
    (entry,) = library.list()
    (item,) = entry.items
    assert (item.raga.key, entry.singer, item.tonic_hz) == ("hindustani/todi", "A Singer", 146.8)
    assert [entry.metadata[name] for name in ("title", "album", "mbid")] == ["Raga No. 1", "An Album", mbid]


@pytest.mark.parametrize(
    ("artists", "singers"),
    [
        ([("A", "Voice", False), ("B", "Tabla", False)], ("A",)),
        ([("A", "Voice", False), ("Album's", "Voice", False)], ("Album's",)),
        ([("A", "Voice", False), ("B", "Voice", False)], ()),
        ([("A", "Voice", True), ("Album's", "Voice", False)], ("A",)),
        ([("A", "Voice", False), ("B", "Sitar", True)], ()),
    ],
)
def test_saraga_singers_with_and_without_a_lead(tmp_path, artists, singers):
    credits = [
        {"artist": {"name": name}, "instrument": {"name": plays}, "lead": lead}
        for name, plays, lead in artists
    ]
    said = {"raags": [], "artists": credits, "album_artists": [{"name": "Album's"}]}
    (tmp_path / "a.json").write_text(json.dumps(said))
    assert read_piece(tmp_path, "a")[0].singers == singers


@pytest.mark.parametrize("name", ["Rāgamālika", "Rāgmalikā", "Navarāgamālika"])
def test_a_ragamalika_is_not_a_raga(tmp_path, name):
    (tmp_path / "a.json").write_text(json.dumps({"raaga": [{"name": name}]}))
    (tmp_path / "_info_").mkdir()
    (tmp_path / "_info_/ragaId_to_ragaName_mapping.json").write_text(json.dumps({"id": name}))
    for folder in (tmp_path, tmp_path / "features/id/Artist/Concert/a"):
        piece, problems = read_piece(folder, "a")
        assert (piece.raga, piece.metadata["ragas"], problems) == (None, name, [])


@pytest.mark.parametrize("name", ["a.pitch", "a.mp3"])
def test_an_empty_file_fails_once_and_is_then_skipped(tmp_path, name):
    (folder := tmp_path / "files").mkdir()
    (folder / name).touch()
    library, progress = Library(tmp_path / "library"), []
    (failure,) = library.ingest(folder, workers=1, on_progress=progress.append).failed
    assert failure.message.endswith("is empty")
    assert all(now.total_bytes for now in progress), "the share done is a fraction of it"
    assert library.ingest(folder).ok


def test_an_empty_file_gives_way_to_another_form_of_its_piece(tmp_path):
    track = write_track(tmp_path.resolve() / "files/a.pitch")
    track.with_suffix(".pitchSilIntrpPP").touch()
    library = Library(tmp_path / "library")
    assert library.ingest(track.parent, workers=1).ok
    assert library.list()[0].path == str(track)


def test_reads_headings_commas_and_gaps(tmp_path):
    path = tmp_path / "a.f0.csv"
    path.write_text("time,frequency,confidence\n0,55,1\n0.02,-110,0\n0.04,nan,0\n0.06,110,1\n0.12,220,1\n")
    assert read_pitch_track(path).tolist() == [1200, 0, 0, 2400, 0, 0, 3600]


@pytest.mark.parametrize(
    "text", ["", "100\n110\n", "0 100\n10 100\n20 100\n", "1 100\n0 100\n", "0 0\n0.01 0\n"]
)
def test_refuses_what_is_no_pitch_track(tmp_path, text):
    (tmp_path / "a.pitch").write_text(text)
    with pytest.raises(AudioError):
        read_pitch_track(tmp_path / "a.pitch")
