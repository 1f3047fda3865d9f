"""WAV, AIFF and CAF files whose header was not updated, as when a recorder loses power.

FFmpeg believes the header, so it is given a view of the file with the true sizes. The file is never changed.
"""

import io
import re
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from typing import BinaryIO

_TAG_START = re.compile(
    rb"LIST|list|id3 |ID3[ \x02-\x04]|TAG|APETAGEX|cue |bext|iXML|_PMX|smpl|JUNK|COMM|NAME|AUTH|ANNO|MARK|info"
)
_CHUNK_NAME = re.compile(rb"[ -~]{4}")
_ID3V2_HEADER = re.compile(rb"ID3[\x02-\x04]\x00.([\x00-\x7f]{4})", re.DOTALL)
_ID3V1_BYTES = 128
_MAX_TAGS_BYTES = 1 << 24
_MAX_PADDING_BYTES = 1 << 14
"""A shorter tail is taken for what a disk or a program left behind, and not for audio."""
_RF64_AUDIO_SIZE_AT = 28


@dataclass(frozen=True)
class _Layout:
    """How a format lays out its chunks: each is a name, a size and a body."""

    first_chunk_at: int
    size_format: str
    audio_chunk: bytes = b"data"
    name_bytes: int = 4
    align_bytes: int = 2
    counted_bytes: int = 0
    """How much of its own header a chunk's size includes."""
    prefix_bytes: int = 0
    """What precedes the samples in the audio chunk's body."""

    @property
    def header_bytes(self) -> int:
        return self.name_bytes + struct.calcsize(self.size_format)


_LAYOUTS = {
    **dict.fromkeys([b"RIFF", b"RF64", b"BW64"], _Layout(12, "<I")),
    b"RIFX": _Layout(12, ">I"),
    b"riff": _Layout(40, "<Q", name_bytes=16, align_bytes=8, counted_bytes=24),  # Wave64
    b"FORM": _Layout(12, ">I", b"SSND", prefix_bytes=8),
    b"caff": _Layout(8, ">Q", align_bytes=1, prefix_bytes=4),
}


class MendedFile(io.RawIOBase):
    """A view of `file` with `patches` in place of the bytes at their offsets."""

    def __init__(self, file: BinaryIO, patches: dict[int, bytes], declared_share: float) -> None:
        self._file, self._patches = file, patches
        self.declared_share = declared_share
        """The share of the audio that the file's own header covers."""

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        return self._file.seek(offset, whence)

    def read(self, size: int = -1) -> bytes:
        start, content = self._file.tell(), bytearray(self._file.read(size))
        for offset, patch in self._patches.items():
            for index, byte in enumerate(patch, offset - start):
                if 0 <= index < len(content):
                    content[index] = byte
        return bytes(content)


def mended(file: BinaryIO) -> MendedFile | None:
    """A view with the true sizes, or None if the header hides no audio. Leaves `file` at its start."""
    layout = _LAYOUTS.get(file.read(4))
    view = _Chunks(file, layout).mended() if layout else None
    file.seek(0)
    return view


def id3_chunk(file: BinaryIO) -> BinaryIO | None:
    """The ID3 tag inside a WAV or AIFF file, apart from the format's own tags. Leaves `file` at its start."""
    layout = _LAYOUTS.get(file.read(4))
    tag = _Chunks(file, layout).id3_tag() if layout else None
    file.seek(0)
    return tag


def id3v2_end(content: bytes) -> int | None:
    """The offset at which the first ID3v2 tag that starts in `content` ends."""
    if not (header := _ID3V2_HEADER.search(content)):
        return None
    return header.end() + sum(byte << 7 * place for place, byte in enumerate(reversed(header[1])))


class _Chunks:
    def __init__(self, file: BinaryIO, layout: _Layout) -> None:
        self._file, self._layout, self._size_bytes = file, layout, file.seek(0, io.SEEK_END)

    def mended(self) -> MendedFile | None:
        layout = self._layout
        chunk_at = self._find(layout.audio_chunk)
        if chunk_at is None or (body_at := chunk_at + layout.header_bytes) >= self._size_bytes:
            return None
        is_rf64 = self._read(layout.first_chunk_at, 4) == b"ds64"
        size_at, size_format = (
            (_RF64_AUDIO_SIZE_AT, "<Q") if is_rf64 else (chunk_at + layout.name_bytes, layout.size_format)
        )
        size, start = self._number(size_at, size_format), body_at + layout.prefix_bytes
        declared_end = max(start, body_at + size - layout.counted_bytes)
        if declared_end > self._size_bytes and _is_placeholder(size):
            declared_end = start
        if (end := self._audio_end(start, declared_end)) == declared_end:
            return None
        patches = {size_at: _packed(size_format, end - body_at + layout.counted_bytes)}
        if self._read(0, 4) == b"FORM":  # only in AIFF does FFmpeg stop at the size of the whole
            patches[4] = _packed(size_format, self._size_bytes - layout.header_bytes)
        return MendedFile(self._file, patches, (declared_end - start) / (end - start))

    def id3_tag(self) -> BinaryIO | None:
        chunk_at = self._find(b"id3 ", b"ID3 ")
        if chunk_at is None:
            return None
        return io.BytesIO(self._read(chunk_at + self._layout.header_bytes, _MAX_TAGS_BYTES))

    def _find(self, *names: bytes) -> int | None:
        return next(
            (at for at in self._walk(self._layout.first_chunk_at) if self._read(at, 4) in names), None
        )

    def _audio_end(self, start: int, declared_end: int) -> int:
        """Where the tags at the end of the file begin, if audio goes on past `declared_end`."""
        # Not every program pads a chunk of odd size.
        following = (at for end in {declared_end, self._aligned(declared_end)} for at in self._walk(end))
        if declared_end >= self._size_bytes or any(
            self._is_file_end(at) or _TAG_START.match(self._read(at, 8)) for at in following
        ):
            return declared_end
        tail_at = max(declared_end, self._size_bytes - _MAX_TAGS_BYTES)
        candidates = (tail_at + found.start() for found in _TAG_START.finditer(self._read(tail_at)))
        end = next((at for at in candidates if any(map(self._is_file_end, self._walk(at)))), self._size_bytes)
        return declared_end if declared_end > start and self._is_padding(declared_end, end) else end

    def _is_padding(self, start: int, end: int) -> bool:
        step = _MAX_PADDING_BYTES
        pieces = (self._read(at, min(step, end - at)) for at in range(start, end, step))
        return end - start < step or not any(piece.strip(b"\0") for piece in pieces)

    def _walk(self, at: int) -> Iterator[int]:
        """`at`, and the offset after each chunk or tag that follows from there."""
        layout = self._layout
        while True:
            yield at
            header = self._read(at, 24)
            if header.startswith(b"TAG") and at + _ID3V1_BYTES == self._size_bytes:
                at = self._size_bytes
            elif _ID3V2_HEADER.match(header):
                at += id3v2_end(header) or 0
            elif header.startswith(b"APETAGEX"):
                at += 32 + int.from_bytes(header[12:16], "little")
            elif _CHUNK_NAME.match(header) and len(header) >= layout.header_bytes:
                size = self._number(at + layout.name_bytes, layout.size_format)
                size = max(size - layout.counted_bytes, 0)
                at += layout.header_bytes + self._aligned(size)
            else:
                return

    def _is_file_end(self, at: int) -> bool:
        return 0 <= at - self._size_bytes < self._layout.align_bytes

    def _aligned(self, count: int) -> int:
        return count + -count % self._layout.align_bytes

    def _number(self, at: int, size_format: str) -> int:
        width = struct.calcsize(size_format)
        return struct.unpack(size_format, self._read(at, width).ljust(width, b"\0"))[0]

    def _read(self, at: int, count: int = -1) -> bytes:
        self._file.seek(min(at, self._size_bytes))
        return self._file.read(count)


def _is_placeholder(size: int) -> bool:
    """A program that cannot know the size writes the largest that fits, signed or not, or a little less."""
    return size >= 1 << 62 or any(0 <= limit - size <= 1 << 16 for limit in (1 << 31, 1 << 32))


def _packed(size_format: str, size: int) -> bytes:
    """FFmpeg reads a WAV file of the largest size to its end, even past 4 GiB."""
    return struct.pack(size_format, min(size, 256 ** struct.calcsize(size_format) - 1))
