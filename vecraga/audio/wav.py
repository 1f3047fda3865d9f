"""WAV output: a file on disk, and a seekable stream that lets a browser play any format."""

import io
import struct
import wave
from collections.abc import Generator, Iterator
from contextlib import suppress
from itertools import chain, repeat
from pathlib import Path

import av
import numpy as np
from av.audio.stream import AudioStream
from av.container import InputContainer

from vecraga.audio.decode import (
    MAX_PREROLL_S,
    Damage,
    declared_length_s,
    decoded_frames,
    open_audio,
    packets,
    resampled,
)
from vecraga.audio.spans import SAMPLE_RATE

_HEADER = struct.Struct("<4sI4s4sIHHIIHH4sI")
# A WAV file holds 4 GiB: 6.7 hours at the first of these rates and channel counts, 54 at the last.
_QUALITIES = ((44100, 2), (44100, 1), (22050, 1), (11025, 1))
_MAX_DATA_BYTES = 2**32 - _HEADER.size
_PREROLL_S = 0.5
"""A decoder needs this much audio before the seek target."""
_JOINABLE_FORMATS = ("mp3", "ogg")
"""Files of these formats still play when put end to end, but their times are then not those of their sound."""


class Playback(io.RawIOBase):
    """A seekable 16-bit WAV file of exactly `duration_s`. Audio that the source lacks is silence."""

    def __init__(self, path: Path, duration_s: float) -> None:
        self._path, self._duration_s = path, duration_s
        self._rate, self._channels = next(
            quality for quality in _QUALITIES if 2 * duration_s * quality[0] * quality[1] < _MAX_DATA_BYTES
        )
        self._frame_bytes = 2 * self._channels
        self.size_bytes = _HEADER.size + round(duration_s * self._rate) * self._frame_bytes
        self._position = 0
        self._pieces = self._bytes_from(0)
        self._waiting = memoryview(b"")

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        position = offset + (0, self._position, self.size_bytes)[whence]
        if position < 0:
            raise ValueError("negative seek position")
        if position != self._position:
            self._pieces.close()
            self._position = position
            self._pieces = self._bytes_from(position)
            self._waiting = memoryview(b"")
        return position

    def readinto(self, buffer: memoryview) -> int:  # type: ignore[override]
        wanted, count = min(len(buffer), self.size_bytes - self._position), 0
        while count < wanted:
            self._waiting = self._waiting or memoryview(next(self._pieces))
            piece, self._waiting = self._waiting[: wanted - count], self._waiting[wanted - count :]
            buffer[count : count + len(piece)] = piece
            count += len(piece)
        self._position += count
        return count

    def close(self) -> None:
        self._pieces.close()
        super().close()

    def _bytes_from(self, position: int) -> Generator[bytes]:
        yield self._header()[position:]
        first_frame, skipped_bytes = divmod(max(position - _HEADER.size, 0), self._frame_bytes)
        for stereo in _stereo_from(self._path, self._duration_s, first_frame, self._rate):
            samples = stereo if self._channels == 2 else stereo.mean(axis=0)
            yield _pcm16(np.nan_to_num(samples.T))[skipped_bytes:]
            skipped_bytes = 0
        yield from repeat(bytes(self._rate))

    def _header(self) -> bytes:
        sound = (1, self._channels, self._rate, self._rate * self._frame_bytes, self._frame_bytes, 16)
        data = (b"data", self.size_bytes - _HEADER.size)
        return _HEADER.pack(b"RIFF", self.size_bytes - 8, b"WAVE", b"fmt ", 16, *sound, *data)


def write_wav(path: Path, samples: np.ndarray) -> None:
    """Mono samples at 16 kHz, from -1 to 1."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file, wave.open(file, "wb") as writer:
        writer.setparams((1, 2, SAMPLE_RATE, len(samples), "NONE", ""))
        writer.writeframes(_pcm16(samples))


def _pcm16(samples: np.ndarray) -> bytes:
    return (np.clip(samples, -1, 1) * 32767).astype("<i2").tobytes()


def _stereo_from(path: Path, duration_s: float, first_sample: int, rate: int) -> Iterator[np.ndarray]:
    """Arrays [2, samples] at `rate`, from `first_sample` to the end."""
    frames = _frames_from(path, duration_s, first_sample / rate - _PREROLL_S)
    if (first := next(frames, None)) is None:
        return
    unwanted = first_sample - round(first[0] * rate)
    for stereo in resampled((frame for _, frame in chain([first], frames)), rate):
        if unwanted < stereo.shape[1]:
            yield stereo[:, max(unwanted, 0) :]
        unwanted -= stereo.shape[1]


def _frames_from(path: Path, duration_s: float, start_s: float) -> Iterator[tuple[float, av.AudioFrame]]:
    """Frames from a little before `start_s` on, each with the time at which the first of them begins."""
    # Times count from the first frame that decodes, as they do in the analysis.
    with open_audio(path) as (container, stream), suppress(av.FFmpegError):
        states_length = abs(declared_length_s(container, stream) - duration_s) <= MAX_PREROLL_S
        if container.format.name in _JOINABLE_FORMATS and not states_length:
            yield from _frames_by_counting(container, stream, start_s)
            return
        opening = next(decoded_frames(packets(container, stream), Damage()), None)
        if start_s > 0 and opening and opening.time is not None and stream.time_base:
            container.seek(int((opening.time + start_s) / stream.time_base), stream=stream)
            frames = decoded_frames(packets(container, stream), Damage())
            landing = next(frames, None)
            if landing and landing.time is not None and landing.time - opening.time <= start_s + _PREROLL_S:
                yield from zip(repeat(landing.time - opening.time), chain([landing], frames))
                return
    # Some streams have no times to seek by.
    with open_audio(path) as (container, stream):
        yield from zip(repeat(0.0), decoded_frames(packets(container, stream), Damage()))


def _frames_by_counting(
    container: InputContainer, stream: AudioStream, start_s: float
) -> Iterator[tuple[float, av.AudioFrame]]:
    """As `_frames_from`, by adding up the packets' lengths. Only those around a join need decoding for that."""
    source, tick_s = packets(container, stream), float(stream.time_base or 0)
    is_mp3 = container.format.name == "mp3"
    passed_s, joined_at_s, expected_pts = 0.0, 0.0, None
    skipped: list[av.Packet] = []
    for packet in source:
        is_mp3_tag = is_mp3 and bytes(packet)[:1] != b"\xff"  # every frame starts so
        if packet.pts != expected_pts or is_mp3_tag or packet.has_sidedata("skip_samples"):
            joined_at_s = passed_s
        ticks = packet.duration or 0
        expected_pts = (packet.pts or 0) + ticks
        if joined_at_s + MAX_PREROLL_S < passed_s < start_s and ticks:
            passed_s += ticks * tick_s
            skipped = [packet]
            continue
        # How many samples a Vorbis packet gives depends on the one decoded before it.
        list(decoded_frames(skipped, Damage()))
        skipped = []
        if passed_s >= start_s:
            yield from zip(repeat(passed_s), decoded_frames(chain([packet], source), Damage()))
            return
        passed_s += sum(frame.samples / frame.sample_rate for frame in decoded_frames([packet], Damage()))
