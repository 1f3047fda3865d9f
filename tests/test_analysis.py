"""`vecraga.analyse`, audio as arrays and open files, and the example script."""

import io
import runpy
from pathlib import Path

import numpy as np
import pytest
from scipy.signal import resample_poly

import vecraga
from vecraga.audio.decode import decode
from vecraga.audio.in_memory import as_file
from vecraga.errors import UsageError

RATE = 16_000
TONE = (0.5 * np.sin(np.arange(RATE) / 10)).astype(np.float32)


def test_analyse_gives_what_a_library_stores(library, music):
    path = music / "Low voice" / "Kalyani.wav"
    found = vecraga.analyse((resample_poly(decode(path), 3, 1), 3 * RATE))
    assert found.tonic_hz == pytest.approx(138.6, rel=0.02)
    assert (found.path, found.duration_s, found.segments[-1].end_s) == ("<samples>", 32, 32)
    assert {note.semitone % 12 for note in found.notes} >= {0, 4, 6, 7}
    assert found.contour.times_s[-1] == pytest.approx(32, abs=0.05)
    assert 138 < np.nanmedian(found.contour.hz) < 280
    for windows in (found.raga, found.voice):
        hits = library.search(windows, top=1).to_pydict()
        assert (set(hits["path"]), hits["start_s"]) == ({str(path)}, windows.start_s.tolist())
        assert min(hits["similarity"]) > 0.95
    assert len(repr(found).splitlines()) == 7


def test_query_find_and_transcribe_take_arrays_and_open_files(library, music):
    path = music / "Low voice" / "Kalyani.wav"
    with path.open("rb") as file:
        file.read(100)
        result = library.query(file)
        assert (result, file.tell()) == (library.query(path), 100)
    assert "\n  duration_s: 32.00\n" in result._repr_mimebundle_()["text/plain"]
    clip = decode(path)[5 * RATE : 9 * RATE], RATE
    (match,) = library.find(clip, top=1)
    assert (match.path, match.start_s) == (str(path), pytest.approx(5, abs=0.5))
    assert library.transcribe(clip, tonic=138.6).notes


def test_an_open_pitch_track_is_read_as_one(tmp_path):
    track = tmp_path / "held.f0.csv"
    track.write_text("".join(f"{step / 50},220\n" for step in range(200)))
    with track.open("rb") as file:
        found = vecraga.analyse(file)
    assert (np.nanmedian(found.contour.hz), len(found.voice)) == (pytest.approx(220), 0)


@pytest.mark.parametrize(
    "samples",
    [
        TONE,
        TONE.tolist(),
        TONE[None],
        np.stack([TONE] * 2),
        np.stack([TONE] * 2, 1),
        (TONE * 2**15).astype(">i2"),
    ],
)
def test_every_usual_layout_is_the_same_sound(samples):
    with as_file((samples, RATE)) as path:
        sound = decode(path)
    np.testing.assert_allclose(sound / sound.max(), TONE / TONE.max(), atol=1e-3)
    assert not path.exists()


@pytest.mark.parametrize(
    ("audio", "message"),
    [
        (TONE, "not a bare ndarray"),
        ((RATE, TONE), "in that order"),
        ((TONE, 44.1), "sample rate is 44.1"),
        ((TONE[:0], RATE), "empty"),
        ((TONE * np.nan, RATE), "NaN"),
        ((TONE * 2**15, RATE), "between -1 and 1"),
        ((TONE.reshape(80, -1), RATE), r"shape \(80, 200\)"),
        ((TONE.astype(complex), RATE), "complex128"),
        (io.StringIO(), "open as text"),
    ],
)
def test_what_is_no_audio_is_refused_with_the_cause(audio, message):
    with pytest.raises(UsageError, match=message):
        vecraga.analyse(audio)


def test_the_example_plots_two_ragas_apart(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = runpy.run_path(str(Path(__file__).parents[1] / "examples" / "plot_embeddings.py"))
    first, second = names["embeddings"].values()
    assert (first @ first.T).min() > (first @ second.T).max()
    assert Path("embeddings.png").read_bytes().startswith(b"\x89PNG")
