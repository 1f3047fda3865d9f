from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from media import encode

from vecraga import Library
from vecraga.audio.decode import decode
from vecraga.audio.wav import write_wav

MOHANAM = {"Mohanam", "Bhupali", "Deshkar"}


def test_the_json_is_as_specified(library, song, music, vecraga):
    library.label(music / "Low voice", singer="Bala")
    library.label(music / "High voice", singer="Asha")
    (result,) = vecraga("query", song, "--json", "--tradition", "carnatic", "--top", "3").json
    assert (result["path"], result["duration_s"]) == (str(song), 32)
    assert result["tonic_hz"] == pytest.approx(138.6, abs=1)
    assert len(result["raga"]["candidates"]) == 3
    assert (
        result["raga"]["candidates"][0].items()
        >= {"name": "Mohanam", "tradition": "carnatic", "basis": "recordings"}.items()
    )
    assert result["singer"]["name"] == "Bala"
    assert result["singer"]["candidates"][0].keys() >= {"name", "probability", "similarity"}
    segments = result["segments"]
    assert segments[0].keys() >= {"start_s", "end_s", "content", "singer", "raga", "tonic_hz"}
    assert (segments[0]["start_s"], segments[-1]["end_s"]) == (0, 32)
    assert all(a["end_s"] == b["start_s"] for a, b in pairwise(segments))
    assert sum(each["end_s"] - each["start_s"] for each in segments if each["singer"] == "Bala") > 24
    by_raga, by_voice = (
        [each["path"] for each in result["similar"] if each["by"] == by] for by in ("raga", "voice")
    )
    assert set(by_raga[:2]) == set(map(str, music.glob("*/Mohanam.wav")))
    assert set(by_voice) == set(map(str, music.glob("Low voice/*")))


def test_it_works_with_no_library_and_makes_none(song, tmp_path, vecraga):
    run = vecraga("query", song)
    assert (run.code, "No library" in run.err, "Mohanam" in run.out) == (0, True, True)
    assert not (tmp_path / "indexes").exists()
    assert vecraga("query", song, "--index", tmp_path / "typo").code == 1


def test_a_file_in_the_library_is_not_heard_again_nor_similar_to_itself(library, music, monkeypatch):
    monkeypatch.setattr("vecraga.audio.decode.decode_blocks", None)
    stored = {path: path.stat().st_mtime_ns for path in library.folder.rglob("*")}
    path = music / "High voice/Kalyani.wav"
    result = library.query(path, top=10)
    assert sorted(passage.path for passage in result.similar if passage.by == "raga") == sorted(
        str(other) for other in music.glob("*/*") if other != path
    )
    library.list()
    assert stored == {path: path.stat().st_mtime_ns for path in library.folder.rglob("*")}


def test_list_and_query_agree(library, music):
    library.label([music / "Low voice/Kalyani.wav"], singer="Bala")
    library.label([music / "High voice/Kalyani.wav"], singer="Asha")
    for entry in library.list():
        result, item = library.query(entry.path), entry.items[0]
        assert (item.predicted_raga.name, item.predicted_singer.name) == (
            result.raga.name,
            result.singer.name,
        )
        assert item.predicted_raga.probability == pytest.approx(
            result.raga.candidates[0].probability, abs=1e-4
        )
    assert [entry.singer for entry in library.list(singer="asha")] == ["Asha", None, None]


def test_a_span_and_a_given_tonic(song):
    result = Library().query(song, start_s=5, end_s=25.5, tonic="C#3")
    assert (result.segments[0].start_s, result.segments[-1].end_s, result.duration_s) == (5, 25.5, 32)
    assert result.tonic_hz == pytest.approx(138.59, abs=0.01)
    assert result.raga.candidates[0].name in MOHANAM


@pytest.mark.parametrize(
    ("name", "codec", "gain"), [("a.mp3", "libmp3lame", 1), ("a.m4a", "aac", 0.5), ("a.flac", "flac", 0.01)]
)
def test_the_same_music_gives_the_same_answers_in_any_format_and_at_any_level(
    library, music, tmp_path, name, codec, gain
):
    original = music / "High voice/Mayamalavagaula.wav"
    expected, result = (
        library.query(original),
        library.query(encode(tmp_path / name, gain * decode(original), codec=codec)),
    )
    assert result.tonic_hz == pytest.approx(expected.tonic_hz, rel=0.003)
    assert result.raga.candidates[0].key == expected.raga.candidates[0].key
    for by in ("raga", "voice"):
        nearest = next(passage for passage in result.similar if passage.by == by)
        assert (nearest.path, nearest.similarity > 0.9) == (str(original), True)


def test_silence_is_an_answer_and_a_bad_file_does_not_stop_the_rest(tmp_path, vecraga):
    write_wav(silent := tmp_path / "silent.wav", np.zeros(48000))
    (bad := tmp_path / "bad.mp3").write_text("no")
    run = vecraga("query", bad, tmp_path / "absent.mp3", silent, "--json")
    (result,) = run.json
    assert (run.code, "bad.mp3: not audio" in run.err, "absent.mp3: No such file" in run.err) == (
        1,
        True,
        True,
    )
    assert (result["tonic_hz"], result["raga"]["name"], result["singer"]["name"]) == (None, None, None)
    assert [segment["content"] for segment in result["segments"]] == ["silence"]
    assert vecraga("query", silent).code == 0


@pytest.mark.parametrize(
    "wrong",
    [["--start", "soon"], ["--start", "9", "--end", "3"], ["--tonic", "5"], ["--top", "0"], ["--what"]],
)
def test_a_usage_error_exits_with_2(song, vecraga, wrong):
    assert vecraga("query", song, *wrong).code == 2


def test_the_first_raga_is_explained_against_the_second_with_times(song, vecraga):
    (result,) = vecraga("query", song, "--tradition", "carnatic", "--top", "30", "--json").json
    first, second, *others = result["raga"]["candidates"]
    assert {clue["rival"] for clue in first["evidence"]} == {second["name"]}
    (hamsadhwani,) = (each["evidence"] for each in others if each["name"] == "Hamsadhwani")
    clues = {clue["svaras"]: clue for clue in hamsadhwani if clue["kind"] == "svara"}
    assert {name: (clue["heard"], clue["supports"], clue["rival"]) for name, clue in clues.items()} == {
        "D2": (True, False, "Mohanam"),
        "N3": (False, False, "Mohanam"),
    }
    for start_s, end_s in clues["D2"]["times"]:
        assert {
            note.semitone % 12
            for note in Library().transcribe(song).notes
            if start_s < note.end_s - 0.01 < end_s
        } == {9}
    assert len(clues["D2"]["times"]) == 3
    assert f"Mohanam against {second['name']}:" in vecraga("query", song, "--tradition", "carnatic").out


def test_naming_one_turn_of_a_duet_leaves_the_other_singer_named(library, music, tmp_path, vecraga):
    low, high = (decode(music / voice / "Kalyani.wav")[: 30 * 16000] for voice in ("Low voice", "High voice"))
    write_wav(duet := tmp_path / "duet.wav", np.stack([np.split(low, 2), np.split(high, 2)], axis=1).ravel())
    library.ingest(duet)
    library.label(duet, singer="Bala", start_s=0, end_s=12)
    assert "vocal: voice 2" in vecraga("query", duet).out
    library.label(music / "High voice", singer="Asha")
    turns = library.query(duet).segments
    singers = [
        each.singer for time_s in (8, 23, 38, 53) for each in turns if each.start_s <= time_s < each.end_s
    ]
    assert singers == ["Bala", "Asha", "Bala", "Asha"]
    assert "Singer    Bala, Asha\n" in vecraga("query", duet).out


def test_learning_gives_a_duet_to_neither_singer(library, music, tmp_path, monkeypatch):
    monkeypatch.setattr("vecraga.learning.rounds._MIN_PROBABILITY", 0.5)
    low, high = (decode(music / voice / "Kalyani.wav")[: 30 * 16000] for voice in ("Low voice", "High voice"))
    write_wav(duet := tmp_path / "duet.wav", np.concatenate([low, low[::-1], high]))
    library.ingest(duet)
    library.label(music / "High voice", singer="Asha")
    library.label(music / "Low voice/Mohanam.wav", singer="Bala")
    assert library.learn(of="singer").self_labels
    assert (library.query(duet).labels, library.query(duet).singer.verdict) == ([], "several")


def test_a_quick_query_gives_the_same_answer_without_evidence_or_renditions(library, song):
    full, quick = (library.query(song, tradition="carnatic", quick=flag) for flag in (False, True))
    assert full.raga.candidates[0].evidence and quick.renditions == []
    assert quick.raga.candidates == [replace(each, evidence=()) for each in full.raga.candidates]
    assert (quick.singer, quick.segments, quick.similar) == (full.singer, full.segments, full.similar)
