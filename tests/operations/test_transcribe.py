import numpy as np
import pytest

from vecraga import Library
from vecraga.raga.svaras import parse_svaras

PHRASES = ["S R2 G3 P D2 S'", "D2 P G3 R2 S D2. S"]


def write_track(path, hz):
    np.savetxt(path, np.column_stack([np.arange(len(hz)) * 0.02, hz]), "%.3f", "\t")
    return path


@pytest.fixture
def track(tmp_path):
    """Half a second a svara, and a second's rest before each phrase."""
    sung = [150 * 2 ** (np.repeat(parse_svaras(phrase), 25) / 12) for phrase in PHRASES]
    return write_track(tmp_path / "lesson.pitch", np.concatenate([np.pad(each, (50, 0)) for each in sung]))


def test_the_json_is_as_specified_and_needs_no_library(track, tmp_path, vecraga):
    (result,) = vecraga("transcribe", track, "--tonic", "150", "--tradition", "carnatic", "--json").json
    notes = result.pop("notes")
    assert result == {"path": str(track), "tonic_hz": 150}
    assert " ".join(note["svara"] for note in notes) == " ".join(PHRASES)
    assert notes[-2] == pytest.approx({"start_s": 7.5, "end_s": 8, "semitone": -3, "svara": "D2."}, abs=0.1)
    assert not (tmp_path / "indexes").exists()


def test_the_notation_is_by_phrase_in_the_spelling_of_the_raga(track, vecraga):
    lines = vecraga("transcribe", track, "--tonic", "150", "--raga", "Bhupali").out.splitlines()
    assert [line.split(maxsplit=1)[1] for line in lines[1:]] == ["S R G P D S'", "D P G R S D. S"]
    assert lines[1].split()[0] == "0:01-0:04"


def test_a_span_keeps_the_times_of_the_file(track, vecraga):
    run = vecraga("transcribe", track, "--tonic", "150", "--raga", "Mohanam", "--start", "4.5", "--audacity")
    starts_s, _, svaras = zip(*(line.split("\t") for line in run.out.splitlines()), strict=True)
    assert " ".join(svaras) == PHRASES[1]
    assert list(map(float, starts_s)) == pytest.approx(5 + 0.5 * np.arange(7), abs=0.1)


def test_audio_is_transcribed_on_the_tonic_that_is_found(song):
    result = Library().transcribe(song)
    assert result.tonic_hz == pytest.approx(138.6, abs=1)
    assert len(result.notes) > 30
    assert {note.semitone % 12 for note in result.notes} == {0, 2, 4, 7, 9}


def test_a_drone_has_no_notes(tmp_path, vecraga):
    run = vecraga("transcribe", write_track(tmp_path / "drone.pitch", np.full(1000, 150.0)))
    assert (run.code, run.out, "No melody" in run.err) == (0, "", True)


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        (["--raga", "Mohanamm x"], "not in the catalogue"),
        (["--tonic", "H"], "not a tonic"),
        (["--json", "--audacity"], "either"),
        (["--start", "5", "--end", "2"], "after it"),
    ],
)
def test_wrong_requests(track, vecraga, options, reason):
    run = vecraga("transcribe", track, *options)
    assert (run.code, reason in run.err) == (2, True)
