"""Opening a media file, and what it tells without decoding: its identity and its tags."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import av
from av.audio.stream import AudioStream
from av.container import InputContainer

from vecraga.errors import AudioError

KEPT_TAGS = ("title", "artist", "album", "album_artist", "composer", "genre", "date", "track", "comment")
MAX_TAG_LENGTH = 500


@dataclass(frozen=True)
class Identity:
    recording: str
    """A hash of the audio packets alone, so it survives moving, renaming and retagging."""
    tags: dict[str, str]
    duration_s: float
    """By the packets' own word: close, but decoding decides."""


@contextmanager
def open_audio(path: Path) -> Iterator[tuple[InputContainer, AudioStream]]:
    """The container and its main audio stream. Raises `AudioError`, or `OSError` if the file is unreadable."""
    with path.open("rb") as file:
        if not file.peek(1):
            raise AudioError("the file is empty")
        try:
            # With no protocol allowed, a playlist cannot make FFmpeg open another file or a URL.
            container = av.open(file, "r", container_options={"protocol_whitelist": "none"})
        except av.FFmpegError as error:
            raise AudioError(f"not audio that FFmpeg can read ({error.strerror})") from error
        with container:
            stream = container.streams.best("audio")
            if not isinstance(stream, AudioStream):
                raise AudioError("the file has no audio track")
            if stream.codec_context is None:
                raise AudioError("FFmpeg has no decoder for this audio")
            yield container, stream


def packets(container: InputContainer, stream: AudioStream) -> Iterator[av.Packet]:
    """Every packet up to the end of the file, or up to where it can no longer be read."""
    with suppress(av.FFmpegError):
        yield from container.demux(stream)


def identify(path: Path) -> Identity:
    with open_audio(path) as (container, stream):
        codec = stream.codec_context
        digest = hashlib.sha256(f"{codec.sample_rate} {codec.channels} ".encode())
        size_bytes = ticks = 0
        for packet in packets(container, stream):
            if packet.size:
                digest.update(packet)
                size_bytes += packet.size
                ticks += packet.duration or 0
        if not size_bytes:
            raise AudioError("the audio track is empty")
        duration_s = float(ticks * (stream.time_base or 0))
        found = {name.lower(): text for name, text in (stream.metadata | container.metadata).items()}
    tags = {name: text for name in KEPT_TAGS if (text := _storable(found.get(name, "")))}
    return Identity(digest.hexdigest()[:24], tags, duration_s)


def _storable(tag: str) -> str:
    """PyAV gives bytes that are not UTF-8 as lone surrogates, which Parquet refuses."""
    return tag.encode(errors="surrogateescape").decode(errors="replace").strip()[:MAX_TAG_LENGTH]
