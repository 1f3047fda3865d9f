"""Audio as people have it."""

import os
import socket
import wave

import mutagen
import mutagen.id3
import numpy as np
import pytest
from media import decode_with_note, encode, joined, strongest_hz, tone, with_cover

from vecraga.audio.decode import BLOCK_SAMPLES, Damage, decode, decode_blocks, identify
from vecraga.audio.files import scan
from vecraga.audio.spans import Span, tile
from vecraga.errors import AudioError


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("a.mp3", {"codec": "libmp3lame"}),
        ("a.m4a", {"codec": "aac", "rate": 48000}),
        ("a.wav", {"codec": "pcm_u8", "rate": 8000, "layout": "mono"}),
        ("a.flac", {"codec": "flac", "rate": 192000}),
        ("a.ac3", {"codec": "ac3", "rate": 48000, "layout": "5.1"}),
        ("a.wav", {"codec": "pcm_s24le", "rate": 48000, "layout": "7.1"}),
        ("a.mp4", {"codec": "aac", "video": True}),
        ("really-mp3.WAV", {"codec": "libmp3lame", "format": "mp3"}),
        ("राग यमन", {"codec": "flac", "format": "flac"}),
    ],
)
def test_any_format_decodes_to_the_same_tone(tmp_path, name, options):
    path, damage = encode(tmp_path / name, tone(), **options), Damage()
    samples = np.concatenate(list(decode_blocks(path, damage)))
    assert len(samples) / 16000 == pytest.approx(2, abs=0.08)
    assert strongest_hz(samples) == pytest.approx(220, abs=1)
    assert damage.describe() is None


def test_blocks_are_whole_and_the_last_seconds_are_kept(tmp_path):
    path = encode(tmp_path / "a.wav", tone(seconds=61), codec="pcm_s16le", rate=16000, layout="mono")
    assert [len(block) for block in decode_blocks(path)] == [BLOCK_SAMPLES, BLOCK_SAMPLES, 16000]


def test_channels_in_opposite_phase_do_not_cancel(tmp_path):
    path = encode(tmp_path / "a.wav", np.stack([tone(), -tone()]), codec="pcm_s16le", source_layout="stereo")
    assert decode(path).std() == pytest.approx(tone().std(), rel=0.05)


@pytest.mark.parametrize(("count", "width"), [(3, 1), (3, 2), (6, 3), (9, 2), (10, 4), (32, 2), (70, 2)])
def test_every_channel_of_a_polyphonic_wav_weighs_the_same(tmp_path, count, width):
    pitches_hz = 200 + 20 * np.arange(count)
    samples = (np.stack([tone(hz, 1) for hz in pitches_hz], axis=1) * 2**31).astype("<i4")
    top_bytes = samples.view(np.uint8).reshape(-1, 4)[:, 4 - width :]
    with wave.open(str(tmp_path / "a.wav"), "wb") as writer:
        writer.setparams((count, width, 16000, 0, "NONE", ""))
        writer.writeframes((top_bytes ^ 128 if width == 1 else top_bytes).tobytes())
    amplitudes = np.abs(np.fft.rfft(decode(tmp_path / "a.wav"))) / 8000
    assert amplitudes[pitches_hz] == pytest.approx(0.3 / np.sqrt(2 * count), rel=0.02)
    assert amplitudes[0] < 0.02


@pytest.mark.parametrize(("name", "codec"), [("a.wav", "pcm_f32le"), ("a.wv", "wavpack")])
def test_a_channel_marked_as_bass_is_kept(tmp_path, name, codec):
    samples = np.stack([0 * tone(), 0 * tone(), tone()])
    path = encode(tmp_path / name, samples, codec=codec, source_layout="2.1", layout="2.1")
    assert decode(path).std() == pytest.approx(tone().std() / np.sqrt(6), rel=0.02)


def test_whole_files_that_state_no_length_have_no_fault(tmp_path, monkeypatch):
    # FFmpeg guesses their length from the first frames, which are small when silent.
    samples = np.concatenate([np.zeros(16000 * 5), np.random.default_rng(0).normal(0, 0.1, 16000 * 5)])
    vbr = {"codec": "libmp3lame", "codec_options": {"flags": "+qscale", "global_quality": "472"}}
    mp3, covered = encode(tmp_path / "a.mp3", samples, **vbr), encode(tmp_path / "b.mp3", samples, **vbr)
    monkeypatch.setattr("vecraga.audio.decode.MAX_DURATION_H", 21 / 3600)
    for path, length_s in [
        (encode(tmp_path / "a.aac", samples, codec="aac"), 10),
        (encode(tmp_path / "bare.mp3", samples, options={"write_xing": "0"}, **vbr), 10),
        (joined(tmp_path / "joined.mp3", mp3, mp3), 20),
        (joined(tmp_path / "covers.mp3", with_cover(covered), covered), 20),
    ]:
        decoded, note = decode_with_note(path)
        assert (len(decoded) / 16000, note) == (pytest.approx(length_s, abs=0.2), None), path.name


def test_a_chained_ogg_that_changes_its_channels_says_that_a_part_is_unread(tmp_path):
    parts = [
        encode(tmp_path / f"{layout}.opus", tone(), codec="libopus", rate=48000, layout=layout)
        for layout in ("stereo", "mono")
    ]
    assert decode_with_note(joined(tmp_path / "a.opus", *parts))[1] == "its last part cannot be read"


def test_nan_samples_become_silence(tmp_path):
    samples = tone()
    samples[[100, 9000]] = np.nan, np.inf
    decoded = decode(encode(tmp_path / "a.wav", samples, codec="pcm_f32le", rate=16000, layout="mono"))
    assert np.abs(decoded).max() < 1
    assert strongest_hz(decoded) == pytest.approx(220, abs=1)


def test_a_rate_that_changes_in_mid_file(tmp_path):
    first = encode(tmp_path / "1.mp3", tone(), codec="libmp3lame")
    second = encode(tmp_path / "2.mp3", tone(330), codec="libmp3lame", rate=22050, layout="mono")
    (joined := tmp_path / "joined.mp3").write_bytes(first.read_bytes() + second.read_bytes())
    samples = decode(joined)
    assert len(samples) / 16000 == pytest.approx(4, abs=0.25)
    assert [strongest_hz(samples[:24000]), strongest_hz(samples[-24000:])] == pytest.approx([220, 330], abs=2)


def test_a_damaged_frame_is_left_out_and_reported(tmp_path):
    noise = np.random.default_rng(0).normal(0, 0.1, 80000)
    path = encode(tmp_path / "a.m4a", noise, codec="aac")
    content = bytearray(path.read_bytes())
    content[20000:22000] = b"\xff\x00\x55\x7f" * 500
    path.write_bytes(content)
    damage = Damage()
    assert sum(map(len, decode_blocks(path, damage))) / 16000 == pytest.approx(5, abs=0.5)
    assert "damaged frame" in damage.describe()


@pytest.mark.parametrize(
    ("name", "codec"), [("a.mp3", "libmp3lame"), ("a.flac", "flac"), ("a.wav", "pcm_s16le")]
)
def test_a_file_cut_short_keeps_what_is_there_and_says_so(tmp_path, name, codec):
    path = encode(tmp_path / name, tone(seconds=10), codec=codec)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    damage = Damage()
    assert sum(map(len, decode_blocks(path, damage))) / 16000 == pytest.approx(5, abs=0.6)
    assert "cut short" in damage.describe()


@pytest.mark.parametrize(("content", "reason"), [(b"", "empty"), (b"Not music at all.\n" * 50, "not audio")])
def test_what_is_not_audio_gets_its_reason(tmp_path, content, reason):
    (path := tmp_path / "a.mp3").write_bytes(content)
    with pytest.raises(AudioError, match=reason):
        decode(path)


def test_a_file_beyond_the_limit_is_refused_before_decoding(tmp_path, monkeypatch):
    monkeypatch.setattr("vecraga.audio.decode.MAX_DURATION_H", 1 / 3600)
    with pytest.raises(AudioError, match="longer than the limit"):
        next(decode_blocks(encode(tmp_path / "a.flac", tone(), codec="flac")))


@pytest.mark.parametrize("suffix", [".mp3", ".m3u8", ".ffconcat"])
def test_a_playlist_opens_no_other_file_and_no_url(tmp_path, monkeypatch, suffix):
    monkeypatch.chdir(tmp_path)
    encode(tmp_path / "private.mp3", tone(), codec="libmp3lame")
    with socket.create_server(("127.0.0.1", 0)) as server:
        hls = "#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXTINF:2,\n{}\n#EXT-X-ENDLIST\n"
        url = f"http://127.0.0.1:{server.getsockname()[1]}/a.mp3"
        for text in ("ffconcat version 1.0\nfile private.mp3\n", hls.format("private.mp3"), hls.format(url)):
            (path := tmp_path / f"list{suffix}").write_text(text)
            with pytest.raises(AudioError):
                decode(path)
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


@pytest.mark.parametrize(("name", "codec"), [("a.mp3", "libmp3lame"), ("a.flac", "flac"), ("a.m4a", "aac")])
def test_retagging_keeps_the_identity(tmp_path, name, codec):
    path = encode(tmp_path / name, tone(), codec=codec, tags={"artist": "Tyagaraja"})
    before = identify(path)
    tagged = mutagen.File(path, easy=True)
    tagged["artist"] = "Someone with a much longer name" * 40
    tagged.save()
    assert before.tags["artist"] == "Tyagaraja"
    assert identify(path).recording == before.recording
    assert (
        identify(encode(tmp_path / f"b{path.suffix}", tone(221), codec=codec)).recording != before.recording
    )


def test_cover_art_and_a_trailing_tag_keep_the_identity(tmp_path):
    path = encode(tmp_path / "a.mp3", tone(), codec="libmp3lame")
    before = identify(path)
    tags = mutagen.id3.ID3()
    tags.add(mutagen.id3.TPE1(text="Someone"))
    tags.add(mutagen.id3.APIC(mime="image/png", type=3, data=b"\x89PNG\r\n\x1a\n" + bytes(5000)))
    tags.save(path, v1=2)
    assert identify(path).recording == before.recording
    assert strongest_hz(decode(path)) == pytest.approx(220, abs=1)


@pytest.mark.skipif(os.name == "nt", reason="links need privileges")
def test_scanning_survives_link_loops_and_leaves_out_hidden_files(tmp_path):
    for name in ("a/SONG.MP3", "a/._SONG.MP3", ".trash/b.mp3", "library/manifest.json"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "a/up").symlink_to(tmp_path)
    (tmp_path / "a/again.mp3").symlink_to(tmp_path / "a/SONG.MP3")
    (tmp_path / "self.mp3").symlink_to(tmp_path / "self.mp3")
    errors = []
    found = scan(
        [tmp_path], leave_out=tmp_path / "library", on_error=lambda path, _: errors.append(path.name)
    )
    assert [file.seen_as for file in found] == [tmp_path / "a/SONG.MP3"]
    assert errors == ["self.mp3"]


@pytest.mark.parametrize(
    ("end_s", "windows"),
    [(4, [(0, 4)]), (40, [(0, 40)]), (50, [(0, 30), (20, 50)]), (64, [(0, 30), (30, 64)]), (0, [])],
)
def test_windows_leave_nothing_out(end_s, windows):
    assert tile(Span(0, end_s), 30) == windows
