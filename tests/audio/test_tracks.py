import mutagen
import numpy as np
import pytest
from media import encode, strongest_hz, tone

from vecraga.audio.decode import decode, identify
from vecraga.audio.spans import Span
from vecraga.audio.tracks import cut_tracks, track_format

SPANS = [Span(0, 1), Span(2, 3)]


@pytest.mark.parametrize(
    ("name", "codec", "suffix"),
    [
        ("a.mp3", "libmp3lame", ".mp3"),
        ("a.mp4", "aac", ".m4a"),
        ("a.aac", "aac", ".m4a"),
        ("a.mkv", "aac", ".m4a"),
        ("a.m4a", "alac", ".m4a"),
        ("a.webm", "libopus", ".opus"),
        ("a.opus", "libopus", ".opus"),
        ("a.flac", "flac", ".flac"),
        ("a.wav", "pcm_s24le", ".wav"),
        ("a.aiff", "pcm_s16be", ".aiff"),
        ("a.mp2", "mp2", ".flac"),
    ],
)
def test_each_track_has_its_own_sound_and_tags(tmp_path, name, codec, suffix):
    samples = np.concatenate([tone(hz, 1) for hz in (200, 300, 400)])
    source = encode(tmp_path / name, samples, codec=codec, rate=48000, tags={"title": "All", "genre": "Old"})
    format = track_format(source, is_damaged=False)
    assert format.suffix == suffix
    files = cut_tracks(source, format, [(span, {"title": "वर्णम्"}) for span in SPANS])
    for file, hz in zip(files, (200, 400), strict=True):
        with file:
            (track := tmp_path / f"track{suffix}").write_bytes(file.read())
        assert identify(track).tags == {"title": "वर्णम्"}
        assert mutagen.File(track).info.length == pytest.approx(1, abs=0.06)
        assert strongest_hz(decode(track)) == pytest.approx(hz, abs=2)


@pytest.mark.parametrize(("name", "codec"), [("a.wav", "pcm_s16le"), ("a.flac", "flac")])
def test_lossless_tracks_join_to_their_source(tmp_path, name, codec):
    source = encode(tmp_path / name, tone(), codec=codec, rate=16000)
    parts = []
    for file in cut_tracks(
        source, track_format(source, is_damaged=False), [(Span(0, 0.7), {}), (Span(0.7, 2), {})]
    ):
        with file:
            (tmp_path / "track").write_bytes(file.read())
        parts.append(decode(tmp_path / "track"))
    assert np.array_equal(np.concatenate(parts), decode(source))
