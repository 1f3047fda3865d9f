"""Files whose header was not updated."""

import io
import struct

import numpy as np
import pytest
from media import decode_with_note, encode, tone

from vecraga.audio.decode import decode, identify
from vecraga.audio.wav import Playback
from vecraga.errors import AudioError

SECOND_BYTES = 4 * 44100
# The codec, the muxer's options, the chunk with the size, where in it the size is, its form and its excess.
FORMATS = {
    "a.wav": ("pcm_s16le", {}, b"data", 4, "<I", 0),
    "rf64.wav": ("pcm_s16le", {"rf64": "always"}, b"ds64", 16, "<Q", 0),
    "a.w64": ("pcm_s16le", {}, b"data", 16, "<Q", 24),
    "a.aiff": ("pcm_s16be", {}, b"SSND", 4, ">I", 8),
    "a.caf": ("pcm_s16le", {}, b"data", 4, ">Q", 4),
}
LIST = b"LIST" + struct.pack("<I", 18) + b"INFOIART" + struct.pack("<I", 6) + b"Asha\0\0"
ID3V2 = b"ID3\x04\0\0\0\x02\0\0" + b"TPE1\0\0\0\x05\0\0\x03Asha".ljust(1 << 15, b"\0")
TAILS = {
    "LIST": LIST,
    "id3 chunk, then LIST": b"id3 " + struct.pack("<I", len(ID3V2)) + ID3V2 + LIST,
    "bare ID3v2": ID3V2,
    "LIST, then ID3v1": LIST + b"TAG".ljust(128, b"x"),
}


def recorded(folder, name):
    codec, options, *_ = FORMATS[name]
    return encode(folder / name, tone(221, seconds=4), codec=codec, options=options)


def with_size(path, size, tail=b""):
    _, _, chunk, offset, size_format, _ = FORMATS[path.name]
    content = bytearray(path.read_bytes())
    struct.pack_into(size_format, content, content.index(chunk) + offset, size)
    if content.startswith((b"RIFF", b"FORM")):
        struct.pack_into(size_format, content, 4, min(size + content.index(chunk), 2**32 - 1))
    (stale := path.with_stem("stale")).write_bytes(content + tail)
    return stale


@pytest.mark.parametrize("name", FORMATS)
@pytest.mark.parametrize("declared", ["one second", "zero", "largest", "largest signed"])
def test_all_the_audio_is_read_and_the_header_is_blamed(tmp_path, name, declared):
    whole, (*_, size_format, excess) = recorded(tmp_path, name), FORMATS[name]
    largest = 256 ** struct.calcsize(size_format) - 1
    sizes = {
        "one second": SECOND_BYTES + excess,
        "zero": 0,
        "largest": largest,
        "largest signed": largest // 2,
    }
    stale = with_size(whole, sizes[declared])
    samples, note = decode_with_note(stale)
    assert np.array_equal(samples, decode(whole))
    assert identify(stale).recording == identify(whole).recording
    length = "only 1.0 s" if declared == "one second" else "no length"
    assert note == f"its header was not updated, and gives {length}"
    with Playback(stale, 4) as played, Playback(whole, 4) as expected:
        for sound in (played, expected):
            sound.seek(-SECOND_BYTES, io.SEEK_END)
        assert played.read() == expected.read()


@pytest.mark.parametrize("tail", TAILS)
@pytest.mark.parametrize("size", [0, SECOND_BYTES, 2**32 - 1])
def test_tags_after_the_audio_are_not_audio(tmp_path, tail, size):
    whole = recorded(tmp_path, "a.wav")
    assert identify(with_size(whole, size, TAILS[tail])).recording == identify(whole).recording


@pytest.mark.parametrize(
    "tail",
    [
        *TAILS.values(),
        ID3V2[:20000],
        bytes(100_000),
        b"\x81\x02" * 500,
        b"abcd\0\0\1\0" + b"\x81" * (1 << 16),
    ],
    ids=[*TAILS, "a cut tag", "zeros", "a little junk", "an unknown chunk"],
)
def test_a_right_header_is_believed_whatever_follows_the_audio(tmp_path, tail):
    whole = recorded(tmp_path, "a.wav")
    longer = with_size(whole, 4 * SECOND_BYTES, tail)
    assert identify(longer).recording == identify(whole).recording
    assert decode_with_note(longer)[1] is None


def test_a_file_that_ends_within_its_header_is_refused(tmp_path):
    content = recorded(tmp_path, "a.wav").read_bytes()
    for size in range(4, content.index(b"data") + 8):
        (path := tmp_path / "cut.wav").write_bytes(content[:size])
        with pytest.raises(AudioError):
            decode(path)
