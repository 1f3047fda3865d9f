import io
import wave

import numpy as np
import pytest
from media import encode, joined, with_cover
from scipy.signal import resample_poly

from vecraga.audio.decode import decode
from vecraga.audio.wav import Playback

RATE, HEADER_BYTES, SECONDS = 44100, 44, 6
FORMATS = {
    "a.wav": {"codec": "pcm_s16le"},
    "a.aiff": {"codec": "pcm_s16be", "rate": 8000, "layout": "mono"},
    "a.flac": {"codec": "flac", "rate": 96000},
    "a.mp3": {"codec": "libmp3lame"},
    "a.m4a": {"codec": "alac"},
    "a.aac": {"codec": "aac"},
    "a.opus": {"codec": "libopus", "rate": 48000},
    "a.ac3": {"codec": "ac3", "layout": "5.1"},
    "a.mp4": {"codec": "aac", "video": True},
    "a.ts": {"codec": "mp2"},
}


@pytest.fixture(scope="module")
def glide():
    """No two moments sound alike."""
    time_s = np.arange(16000 * SECONDS) / 16000
    return 0.3 * np.sin(2 * np.pi * (200 * time_s + 150 * time_s**2))


def left_channel(data):
    return np.frombuffer(data, "<i2")[::2] / 32767


@pytest.mark.parametrize("name", FORMATS)
def test_a_seek_lands_where_playing_from_the_start_would(name, glide, tmp_path):
    path = encode(tmp_path / name, glide, **FORMATS[name])
    analysed = decode(path)
    with Playback(path, len(analysed) / 16000) as sound:
        whole = left_channel(sound.read()[HEADER_BYTES:])
        at_16_khz = np.interp(np.arange(16000) / 16000, np.arange(RATE) / RATE, whole[:RATE])
        assert np.corrcoef(at_16_khz, analysed[:16000])[0, 1] > 0.98
        for start in (round(4.321 * RATE), round(0.2 * RATE), round(2.5 * RATE)):
            sound.seek(HEADER_BYTES + 4 * start)
            piece = left_channel(sound.read(4 * 4410))
            fit = np.correlate(whole[start - 4410 : start + 2 * 4410], piece)
            assert abs(fit.argmax() - 4410) < 0.002 * RATE
            assert fit.max() > 0.9 * piece @ piece > 0


@pytest.mark.parametrize(
    ("suffix", "options"),
    [
        ("opus", {"codec": "libopus", "rate": 48000}),
        ("ogg", {"codec": "vorbis", "codec_options": {"strict": "experimental"}}),
        ("oga", {"codec": "flac"}),
        ("mp3", {"codec": "libmp3lame"}),
    ],
)
def test_a_seek_in_files_joined_end_to_end_plays_what_was_analysed(suffix, options, tmp_path):
    noise = np.convolve(np.random.default_rng(0).normal(0, 0.03, 16000 * 16), np.hanning(16), "same")
    pieces = np.split(noise, [70_001, 190_003])
    parts = [encode(tmp_path / f"{len(piece)}.{suffix}", piece, **options) for piece in pieces]
    path = joined(tmp_path / f"all.{suffix}", *(map(with_cover, parts) if suffix == "mp3" else parts))
    analysed = decode(path)
    assert len(analysed) / 16000 == pytest.approx(16, abs=0.3)
    with Playback(path, len(analysed) / 16000) as sound:
        for start_s in (15, 3, 5, 9, 13):
            sound.seek(HEADER_BYTES + 4 * RATE * start_s)
            piece = resample_poly(left_channel(sound.read(2 * RATE)), 160, 441)
            fit = np.correlate(analysed[16000 * start_s - 4000 :][:16000], piece)
            assert abs(fit.argmax() - 4000) <= 16, start_s
            assert fit.max() > 0.8 * piece @ piece > 0


def test_it_is_a_wav_file_of_the_given_length_that_reads_from_any_byte(glide, tmp_path):
    with Playback(encode(tmp_path / "a.wav", glide, codec="pcm_s16le"), SECONDS + 1) as sound:
        whole = sound.read()
        assert len(whole) == sound.size_bytes == sound.seek(0, io.SEEK_END)
        for position in (7, 45, 500_003):
            sound.seek(position)
            assert sound.read(1000) == whole[position : position + 1000]
    with wave.open(io.BytesIO(whole)) as reader:
        assert (reader.getnchannels(), reader.getnframes()) == (2, RATE * (SECONDS + 1))
    assert not any(whole[-RATE:])


def test_the_longest_recording_still_fits_a_wav_file(glide, tmp_path):
    with Playback(encode(tmp_path / "a.wav", glide, codec="pcm_s16le"), 48 * 3600) as sound:
        reader = wave.open(sound)  # noqa: SIM115
        assert reader.getnframes() / reader.getframerate() == 48 * 3600
        assert np.abs(np.frombuffer(reader.readframes(5000), "<i2")).max() > 5000
