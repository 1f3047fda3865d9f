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

from vecraga.audio.decode import Damage, decoded_frames, open_audio, packets, resampled
from vecraga.audio.spans import SAMPLE_RATE

_HEADER = struct.Struct("<4sI4s4sIHHIIHH4sI")
# A WAV file holds 4 GiB: 6.7 hours at the first of these rates and channel counts, 54 at the last.
_QUALITIES = ((44100, 2), (44100, 1), (22050, 1), (11025, 1))
_MAX_DATA_BYTES = 2**32 - _HEADER.size
_PREROLL_S = 0.5
"""A decoder needs this much audio before the seek target."""


class Playback(io.RawIOBase):
    """A seekable 16-bit WAV file of exactly `duration_s`. Audio that the source lacks is silence."""

    def __init__(self, path: Path, duration_s: float) -> None:
        self._path = path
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
        for stereo in _stereo_from(self._path, first_frame, self._rate):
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


def _stereo_from(path: Path, first_sample: int, rate: int) -> Iterator[np.ndarray]:
    """Arrays [2, samples] at `rate`, from `first_sample` to the end."""
    frames = _frames_from(path, first_sample / rate - _PREROLL_S)
    if (first := next(frames, None)) is None:
        return
    unwanted = first_sample - round(first[0] * rate)
    for stereo in resampled((frame for _, frame in chain([first], frames)), rate):
        if unwanted < stereo.shape[1]:
            yield stereo[:, max(unwanted, 0) :]
        unwanted -= stereo.shape[1]


def _frames_from(path: Path, start_s: float) -> Iterator[tuple[float, av.AudioFrame]]:
    """Frames from a little before `start_s` on, each with the time at which the first of them begins."""
    # Times count from the first frame that decodes, as they do in the analysis.
    with open_audio(path) as (container, stream), suppress(av.FFmpegError):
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
