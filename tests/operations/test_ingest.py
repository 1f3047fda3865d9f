import os
import shutil

import mutagen
import numpy as np
import pytest
from media import encode

from vecraga import Library
from vecraga.audio.decode import decode
from vecraga.audio.wav import write_wav
from vecraga.operations import intake
from vecraga.raga import drone
from vecraga.state import pipeline
from vecraga.state.pipeline import analyse


def labels(library):
    return {os.path.basename(entry.path): (entry.singer, entry.raga) for entry in library.list(labelled=True)}


@pytest.fixture
def clip(song):
    return decode(song)[: 8 * 16000]


@pytest.fixture
def copied(music, tmp_path):
    """`music` again, in a folder that may be changed. The library recognises it without listening."""
    return shutil.copytree(music, tmp_path / "copied")


def test_a_second_run_opens_no_file(library, music, monkeypatch):
    monkeypatch.setattr(intake, "LocalPool", None)
    report = library.ingest(music)
    assert (report.added, report.unchanged) == (0, 6)
    assert len(library.history()) == 1


def test_bad_files_are_named_and_remembered_and_the_rest_goes_on(tmp_path, clip, vecraga):
    folder = tmp_path / "mixed"
    write_wav(folder / "good.WAV", clip)
    write_wav(folder / "twin.wav", clip)
    write_wav(folder / "silent.wav", np.zeros(16000))
    write_wav(folder / "blip.wav", clip[:5])
    (folder / "empty.mp3").touch()
    (folder / "text.m4a").write_text("not music")
    (folder / "notes.txt").write_text("not music either")
    (folder / "._good.wav").write_bytes(bytes(100))
    first = vecraga("ingest", folder, tmp_path / "absent.mp3", "--json")
    failed = {os.path.basename(each["path"]): each["message"] for each in first.json[0]["failed"]}
    assert first.code == 1
    assert failed.keys() == {"empty.mp3", "text.m4a", "absent.mp3"}
    assert "empty.mp3: the file is empty" in first.err
    listed = {os.path.basename(entry["path"]): entry for entry in vecraga("list", "--json").json}
    assert sorted(len(entry["paths"]) for entry in listed.values()) == [1, 1, 2]
    assert listed["silent.wav"]["items"][0]["predicted_raga"]["verdict"] == "no melody"
    second = vecraga("ingest", folder, "--json")
    assert (second.code, second.json[0]["added"], len(second.json[0]["skipped_before"])) == (0, 0, 2)


def test_a_moved_and_retagged_file_keeps_its_labels_and_is_not_heard_again(library, clip, tmp_path):
    path = encode(tmp_path / "old/a.mp3", clip, codec="libmp3lame", tags={"artist": "Tyagaraja"})
    library.ingest(path)
    assert labels(library) == {}
    library.label(path, singer="Asha")
    moved = path.rename(tmp_path / "नया.mp3")
    tagged = mutagen.File(moved, easy=True)
    tagged["artist"] = "Dikshitar"
    tagged.save()
    report = library.ingest(moved, singer_from_tags=True)
    (entry,) = library.list(labelled=True)
    assert (report.added, report.recognised) == (0, 1)
    assert (entry.paths, entry.singer, entry.tags["artist"]) == ([str(moved)], "Asha", "Dikshitar")
    library.clear_labels(moved)
    library.undo()
    assert labels(library) == {"नया.mp3": ("Asha", None)}


def test_a_tag_that_is_not_utf8_does_not_stop_its_file(library, clip, tmp_path):
    path = encode(tmp_path / "a.wav", clip, codec="pcm_s16le", tags={"artist": "Ren#e"})
    path.write_bytes(path.read_bytes().replace(b"Ren#e", b"Ren\xe9e", 1))
    assert library.ingest(path).added == 1
    assert [entry.tags["artist"] for entry in library.list() if entry.path == str(path)] == ["Ren\ufffde"]


def test_the_artist_tag_names_the_singer_on_request(library, clip, tmp_path):
    path = encode(tmp_path / "a.flac", clip, codec="flac", tags={"artist": "Asha"})
    library.ingest(path, singer_from_tags=True)
    assert [(label.value, label.source) for label in library.list(labelled=True)[0].labels] == [
        ("Asha", "tag")
    ]


def test_new_audio_at_a_known_path_is_a_new_recording(library, clip, tmp_path):
    write_wav(path := tmp_path / "take.wav", clip)
    library.ingest(path)
    library.label(path, singer="Asha")
    write_wav(path, clip[:-8000])
    assert "(singer Asha) are now without audio" in library.ingest(path).notes[0]
    assert (labels(library), len(library.list())) == ({}, 7)
    write_wav(tmp_path / "found.wav", clip)
    assert library.ingest(tmp_path / "found.wav").added == 0
    assert labels(library) == {"found.wav": ("Asha", None)}


def test_a_pattern_labels_files_and_does_not_undo_later_corrections(library, music):
    assert library.ingest(music, pattern="{singer}/{raga}.wav").labelled == 6
    library.label(music / "Low voice/Kalyani.wav", raga="Hindolam")
    library.rename("low voice", "Bala")
    assert library.ingest(music, pattern="{singer}/{raga}.wav").labelled == 0
    assert [entry.raga for entry in library.list(singer="Bala")] == ["Hindolam", "Mayamalavagaula", "Mohanam"]


def test_a_stray_file_does_not_take_the_folder_above_for_its_singer(library, copied):
    (copied / "Low voice/Kalyani.wav").rename(copied / "Kalyani.wav")
    report = library.ingest(copied, pattern="{singer}/{raga}.wav")
    assert (report.labelled, "does not fit" in report.notes[0]) == (5, True)


def test_a_sheet_is_applied_and_each_bad_row_is_reported_by_line(library, music, tmp_path, vecraga):
    (sheet := tmp_path / "labels.csv").write_text(
        "path,raga,singer,venue\n"
        f"{music}/Low voice/Mohanam.wav,mohana,Arijit Singh ,Chennai\n"
        "High voice/Mohanam.wav,,arijit singh; Shreya,\n"
        "Kalyani.wav,Kalyani,,\n"
        "nowhere.wav,Kalyani,,\n"
    )
    run = vecraga("ingest", music, "--labels", sheet)
    assert run.code == 1
    assert "line 4: 'Kalyani.wav' matches several" in run.err
    assert "line 5: 'nowhere.wav' matches no" in run.err
    found = [(entry.singer, entry.raga, entry.metadata) for entry in library.list(labelled=True)]
    assert found == [("Arijit Singh; Shreya", None, {}), ("Arijit Singh", "Mohanam", {"venue": "Chennai"})]


def test_a_wrong_request_fails_before_anything_is_made(music, tmp_path, vecraga):
    assert vecraga("ingest", music, "--pattern", "{mood}/*").code == 2
    assert vecraga("ingest", music, "--tradition", "jazz").code == 2
    assert vecraga("ingest", music, "--labels", tmp_path / "absent.csv").code == 1
    assert vecraga("ingest", tmp_path / "absent").code == 1
    assert not (tmp_path / "indexes").exists()


def test_a_library_remembers_a_tradition_while_all_of_it_shares_one(library, music):
    path = music / "Low voice/Mohanam.wav"
    library.ingest(music / "Low voice", tradition="hindustani")
    assert library.info().tradition is None
    library.ingest(music, tradition="Hindustani")
    assert library.info().tradition == "hindustani"
    assert {candidate.tradition for candidate in library.query(path).raga.candidates} == {"hindustani"}
    assert library.query(path, tradition="any").tradition is None
    library.label(path, raga="Todi")
    assert library.list(labelled=True)[0].items[0].raga.key == "hindustani/todi"
    library.ingest(music / "High voice", tradition="carnatic")
    assert library.info().tradition is None


def test_ctrl_c_keeps_finished_work_and_a_rerun_completes(tmp_path, clip):
    for number in range(5):
        write_wav(tmp_path / f"clips/{number}.wav", clip[number:])

    def interrupt(progress):
        if progress.done_files:
            raise KeyboardInterrupt

    library = Library(tmp_path / "library")
    with pytest.raises(KeyboardInterrupt):
        library.ingest(tmp_path / "clips", workers=1, on_progress=interrupt)
    kept = len(library.list())
    assert 1 <= kept < 5
    assert library.ingest(tmp_path / "clips").added == 5 - kept


def test_threads_do_not_change_what_is_heard(song):
    alone, together = (analyse(song, pipeline.Pipeline(), threads=threads) for threads in (1, 3))
    assert alone.duration_s == 32
    assert all(np.array_equal(alone.arrays[name], together.arrays[name]) for name in alone.arrays)


@pytest.mark.skipif(os.name == "nt" or os.uname().sysname == "Darwin", reason="names must be Unicode there")
def test_a_name_in_invalid_utf8(library, copied, vecraga):
    path = (copied / "Low voice/Kalyani.wav").rename(copied / os.fsdecode(b"caf\xe9.wav"))
    assert vecraga("ingest", path, "--pattern", "{singer}.wav").code == 0
    assert str(path) in library.list(singer="caf?", labelled=True)[0].paths
    assert library.list(search="caf")
    assert library.remove(path).removed


def test_a_library_works_after_moving_with_its_music_or_without(clip, tmp_path):
    write_wav(tmp_path / "here/music/a.wav", clip)
    Library(tmp_path / "here/library").ingest(tmp_path / "here/music")
    (tmp_path / "here").rename(tmp_path / "there")
    library, path = Library(tmp_path / "there/library"), tmp_path / "there/music/a.wav"
    assert [entry.path for entry in library.list()] == [str(path)]
    shutil.rmtree(path.parent)
    assert not library.ingest(path.parent).ok
    assert library.label("a.wav", singer="Asha").recordings == 1
    assert library.query(library.list()[0].path).duration_s == 8
    assert (library.check().ok, len(library.check().audio_not_found)) == (True, 1)


def test_refresh_analyses_again_when_an_extractor_has_changed(library, music, monkeypatch):
    path = music / "Low voice/Mohanam.wav"
    library.label(path, singer="Bala")
    monkeypatch.setattr(drone, "VERSION", "next")
    library = Library(library.folder)
    assert library.ingest(path).added == 0
    assert library.ingest(path, refresh=True).added == 1
    assert labels(library) == {"Mohanam.wav": ("Bala", None)}


def test_every_ordinary_file_of_the_corpus_is_read(corpus, tmp_path):
    report = Library(tmp_path / "library").ingest(corpus / "formats")
    assert (report.added, report.failed) == (len(list((corpus / "formats").iterdir())), [])
