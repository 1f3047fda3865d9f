import shutil
from pathlib import Path

import numpy as np
import pytest
from media import encode

from vecraga.audio.decode import decode
from vecraga.audio.wav import write_wav


def test_copies_encodings_and_excerpts_are_listed_and_played_once(
    library, music, vecraga, tmp_path, in_process
):
    assert library.duplicates() == []
    more, mohanam, kalyani = (
        tmp_path / "more",
        music / "Low voice/Mohanam.wav",
        music / "High voice/Kalyani.wav",
    )
    encode(more / "small.mp3", decode(mohanam), codec="libmp3lame")
    encode(more / "part.mp3", decode(kalyani)[round(4.31 * 16000) :], codec="libmp3lame")
    shutil.copy(kalyani, more / "copy.wav")
    library.ingest(more)
    found = {Path(each["path"]).name: each for each in vecraga("list", "--duplicates", "--json").json}
    assert {name: (each["kind"], each["original"]) for name, each in found.items()} == {
        "small.mp3": ("re-encoding", str(mohanam)),
        "part.mp3": ("excerpt", str(kalyani)),
        "copy.wav": ("copy", str(kalyani)),
    }
    assert found["part.mp3"]["original_start_s"] == pytest.approx(4.31, abs=0.1)
    assert "excerpt" not in vecraga("list", "--duplicates", "--search", "small").out

    for path in (mohanam, kalyani, more):
        library.label(path, singer="Someone")
    library.export(tmp_path / "lists", format="m3u", by="singer")
    lines = (tmp_path / "lists/Someone.m3u8").read_text().splitlines()
    assert {str(mohanam), str(kalyani)} <= set(lines)
    assert not [line for line in lines if line.startswith(str(more))]


def test_a_compilation_holds_its_songs(library, music, tmp_path, in_process):
    songs = [music / "Low voice/Kalyani.wav", music / "High voice/Mohanam.wav"]
    write_wav(
        tape := tmp_path / "tape.wav", np.concatenate([decode(songs[0]), np.zeros(50_000), decode(songs[1])])
    )
    library.ingest(tape)
    found = library.duplicates()
    assert [(each.kind, each.path) for each in found] == [("excerpt", str(song)) for song in songs]
    assert [each.original_start_s for each in found] == pytest.approx([0, 35.125], abs=0.1)
