"""Labels follow their audio into another encoding, and nowhere else."""

import numpy as np
import pytest
from media import encode, tone

from vecraga import Library
from vecraga.audio.decode import decode
from vecraga.audio.wav import write_wav


@pytest.fixture
def original(tmp_path):
    (tmp_path / "tapes").mkdir()
    return tmp_path.resolve() / "tapes/tape.wav"


@pytest.fixture
def archive(original, takes, in_process):
    write_wav(original, takes[0])
    library = Library(original.parent.parent / "archive")
    library.ingest(original.parent)
    library.label(original, singer="Asha", raga="Kalyani")
    library.label(original, singer="Bala", start_s=2, end_s=5)
    return library


def said(library):
    return {
        entry.path: [(each.value, round(each.start_s)) for each in entry.labels] for entry in library.list()
    }


def test_a_playlist_names_the_last_of_a_chain_of_conversions(archive, original, takes, tmp_path):
    earlier = original
    for codec, suffix in [("libmp3lame", ".mp3"), ("aac", ".aac")]:
        (folder := tmp_path / codec).mkdir()
        copy = encode(folder / f"tape{suffix}", decode(earlier), codec=codec)
        archive.ingest(folder)
        earlier.unlink()
        earlier = copy
    archive.export(tmp_path / "lists", format="m3u", by="raga")
    lines = (tmp_path / "lists/Kalyani.m3u8").read_text(encoding="utf-8").splitlines()
    assert [line for line in lines if not line.startswith("#")] == [str(copy)]


@pytest.mark.parametrize(("codec", "suffix"), [("flac", ".flac"), ("libmp3lame", ".mp3"), ("aac", ".aac")])
def test_a_converted_file_takes_over_its_originals_labels(archive, original, takes, codec, suffix):
    (before,) = said(archive).values()
    original.unlink()
    copy = encode(original.with_suffix(suffix), takes[0], codec=codec)
    assert "is the same audio as" in archive.ingest(original.parent).notes[0]
    assert said(archive) == {str(copy): before}
    archive.export(lists := original.parent.parent / "lists", format="m3u")
    entries = {line for path in lists.iterdir() for line in path.read_text(encoding="utf-8").splitlines()}
    assert {line for line in entries if not line.startswith("#")} == {str(copy)}


def test_a_labelled_original_is_found_among_too_many_to_compare(archive, original, takes, monkeypatch):
    monkeypatch.setattr("vecraga.state.copies._MOST_COMPARED", 0)
    copy = encode(original.with_suffix(".flac"), takes[0], codec="flac")
    archive.ingest(original.parent)
    assert said(archive)[str(copy)] == said(archive)[str(original)]


def test_converting_back_keeps_the_labels_given_meanwhile(archive, original, takes):
    original.unlink()
    copy = encode(original.with_suffix(".flac"), takes[0], codec="flac")
    archive.ingest(original.parent)
    archive.label(copy, singer="Chitra", start_s=6)
    (before,) = said(archive).values()
    copy.unlink()
    write_wav(original, takes[0])
    archive.ingest(original.parent)
    assert (said(archive), archive.check().notes) == ({str(original): before}, [])


def test_a_copy_beside_its_original_gets_the_labels_once(archive, original, takes):
    copy = encode(original.with_suffix(".mp3"), takes[0], codec="libmp3lame")
    archive.ingest(original.parent)
    assert said(archive)[str(copy)] == said(archive)[str(original)]
    archive.clear_labels(copy)
    archive.ingest(original.parent)
    assert (said(archive)[str(copy)], len(said(archive)[str(original)])) == ([], 4)


def test_another_take_or_a_drone_of_the_same_length_gets_none(archive, original, takes):
    write_wav(original.with_stem("take 2"), takes[1])
    write_wav(original.with_stem("drone"), tone(seconds=8))
    archive.ingest(original.parent)
    assert [path for path, labels in said(archive).items() if labels] == [str(original)]


def test_neither_the_karaoke_track_nor_the_bare_voice_is_the_song(corpus, original, in_process):
    voice, backing = (
        decode(corpus / f"audio/karaoke-{part}/Ani_1.opus") / 2 for part in ("voice", "backing")
    )
    write_wav(original, voice + backing)
    library = Library(original.parent.parent / "archive")
    library.ingest(original)
    library.label(original, singer="Ani")
    write_wav(original.with_stem("karaoke"), backing)
    write_wav(original.with_stem("voice"), voice)
    copy = encode(original.with_suffix(".opus"), voice + backing, codec="libopus", rate=48000)
    library.ingest(original.parent)
    assert {entry.path for entry in library.list(labelled=True)} == {str(original), str(copy)}


def test_after_an_edit_the_note_says_how_to_move_the_labels(archive, original, takes, vecraga):
    before = said(archive)
    write_wav(original, np.concatenate([takes[0], takes[1]]))
    (note,) = (note for note in archive.ingest(original.parent).notes if "without audio" in note)
    assert said(archive) == {str(original): []}
    assert note in archive.check().notes
    command = note.partition("vecraga ")[2].split()
    assert vecraga(command[0], original, *command[2:], "--index", archive.folder).code == 0
    assert said(archive) == before
