"""Reading any media file: its identity, its tags, and its sound as 16 kHz mono blocks."""

import hashlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import BinaryIO

import av
import numpy as np
from av.audio.stream import AudioStream
from av.container import InputContainer
from tinytag import TinyTag, TinyTagException

from vecraga.audio.headers import MendedFile, id3_chunk, id3v2_end, mended
from vecraga.audio.spans import BLOCK_S, SAMPLE_RATE
from vecraga.errors import AudioError, reason

KEPT_TAGS = ("title", "artist", "album", "album_artist", "composer", "genre", "date", "track", "comment")
_LISTED_TAGS = ("artist", "composer")
MAX_TAG_LENGTH = 500

MAX_DURATION_H = 48
BLOCK_SAMPLES = BLOCK_S * SAMPLE_RATE
_RESAMPLE_BATCH_SAMPLES = 1 << 17
MAX_PREROLL_S = 1.4
"""Opus counts up to this much discarded audio in its length."""


@dataclass(frozen=True)
class Identity:
    """What a file's packets and tags say about it, without decoding."""

    recording: str
    """A hash of the audio packets alone, so it survives moving, renaming and retagging."""
    tags: dict[str, str]
    duration_s: float
    """The sum of the packets' durations. The decoded length may differ slightly."""


@dataclass
class Damage:
    """What was wrong with a file that could still be read. Filled in as it is decoded."""

    bad_frames: int = 0
    missing_s: float = 0.0
    ends_in_mid_frame: bool = False
    stops_early: bool = False
    """FFmpeg gave up before the end, as in a chained Ogg whose parts differ in rate, channels or codec."""
    stale_header_s: float | None = None
    """The length in a header that was not updated. The audio after it is read too."""

    def describe(self) -> str | None:
        faults = []
        if self.bad_frames:
            faults.append(f"{self.bad_frames} damaged frame(s) left out")
        if self.stale_header_s is not None:
            length = f"only {self.stale_header_s:.1f} s" if self.stale_header_s else "no length"
            faults.append(f"its header was not updated, and gives {length}")
        elif self.missing_s:
            faults.append(f"cut short: {self.missing_s:.1f} s less audio than its header says")
        elif self.ends_in_mid_frame:
            faults.append("cut short: it ends before its header says")
        elif self.stops_early:
            faults.append("its last part cannot be read")
        return "; ".join(faults) or None


def identify(path: Path) -> Identity:
    """The recording id, tags and approximate duration of a media file."""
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
    found |= _tag_lists(path)
    tags = {name: text for name in KEPT_TAGS if (text := _storable(found.get(name, "")))}
    return Identity(digest.hexdigest()[:24], tags, duration_s)


def decode(path: Path) -> np.ndarray:
    """The whole file as mono float32 at 16 kHz."""
    return np.concatenate(list(decode_blocks(path)))


def decode_blocks(path: Path, damage: Damage | None = None) -> Iterator[np.ndarray]:
    """Mono float32 blocks of `BLOCK_S` seconds; the last is shorter, and never empty."""
    damage = damage or Damage()
    with _open_file(path) as file, _open_container(file) as (container, stream):
        declared_s = 0.0 if isinstance(file, MendedFile) else declared_length_s(container, stream)
        _check_length(declared_s)
        decoded_s = 0.0
        for stereo in _in_blocks(resampled(decoded_frames(packets(container, stream, damage), damage))):
            decoded_s += stereo.shape[1] / SAMPLE_RATE
            _check_length(decoded_s)
            yield _mono(stereo)
    if not decoded_s:
        raise AudioError("none of its audio could be decoded")
    if isinstance(file, MendedFile):
        damage.stale_header_s = file.declared_share * decoded_s
    elif decoded_s < 0.99 * declared_s - MAX_PREROLL_S:
        damage.missing_s = declared_s - decoded_s


def declared_length_s(container: InputContainer, stream: AudioStream) -> float:
    """The length that the file itself states, or 0. FFmpeg's guess from the bit rate can be 20 times too long."""
    if container.duration_estimation_method != "stream":
        return 0.0
    return float((stream.duration or 0) * (stream.time_base or 0))


@contextmanager
def open_audio(path: Path) -> Iterator[tuple[InputContainer, AudioStream]]:
    """The container and its main audio stream. Raises `AudioError`, or `OSError` if the file is unreadable."""
    with _open_file(path) as file, _open_container(file) as opened:
        yield opened


def packets(
    container: InputContainer, stream: AudioStream, damage: Damage | None = None
) -> Iterator[av.Packet]:
    """Every packet up to the end of the file, or up to where it can no longer be read."""
    try:
        yield from container.demux(stream)
    except av.FFmpegError:
        if damage:
            damage.stops_early = True


def decoded_frames(source: Iterable[av.Packet], damage: Damage) -> Iterator[av.AudioFrame]:
    """The frames of these packets. Damaged ones are skipped and counted in `damage`."""
    previous, tag_end = None, 0
    for packet in source:
        if packet.size:
            damage.ends_in_mid_frame = packet.is_corrupt
        try:
            yield from packet.decode()
        except av.FFmpegError:
            # Between two MP3s that were joined lies the second one's tag, which FFmpeg cuts into packets.
            tag_end = max(tag_end, _tag_end(previous), _tag_end(packet))
            damage.bad_frames += (packet.pos or 0) >= tag_end
        previous = packet


def resampled(frames: Iterable[av.AudioFrame], rate: int = SAMPLE_RATE) -> Iterator[np.ndarray]:
    """Stereo arrays [2, samples] at `rate`. The source's rate and layout may change in mid-file."""
    for _, alike in groupby(frames, lambda frame: (frame.sample_rate, frame.format.name, frame.layout.name)):
        resampler = av.AudioResampler("fltp", "stereo", rate)
        try:
            for joined in map(_at_most_stereo, _joined(alike)):
                yield from (frame.to_ndarray() for frame in resampler.resample(joined))
            yield from (frame.to_ndarray() for frame in resampler.resample(None))
        except (av.FFmpegError, ValueError) as error:
            raise AudioError(f"its sample format cannot be converted ({error})") from error


@contextmanager
def _open_file(path: Path) -> Iterator[BinaryIO | MendedFile]:
    with path.open("rb") as file:
        if not file.peek(1):
            raise AudioError("the file is empty")
        yield mended(file) or file


@contextmanager
def _open_container(file: BinaryIO | MendedFile) -> Iterator[tuple[InputContainer, AudioStream]]:
    try:
        # With no protocol allowed, a playlist cannot make FFmpeg open another file or a URL.
        container = av.open(file, "r", container_options={"protocol_whitelist": "none"})
    except av.FFmpegError as error:
        raise AudioError(f"not audio that FFmpeg can read ({reason(error)})") from error
    with container:
        stream = container.streams.best("audio")
        if not isinstance(stream, AudioStream):
            raise AudioError("the file has no audio track")
        if stream.codec_context is None:
            raise AudioError("FFmpeg has no decoder for this audio")
        yield container, stream


def _tag_lists(path: Path) -> dict[str, str]:
    """The tags that hold several names, as `A; B`. FFmpeg gives only one value of an ID3v2.4 or MP4 list."""
    with path.open("rb") as file, suppress(TinyTagException):  # it knows fewer formats than FFmpeg
        # A WAV file may name one artist twice, in two kinds of tag and two spellings. That is no list.
        fields = TinyTag.get(file_obj=id3_chunk(file) or file, duration=False).as_dict()
        lists = {name: fields.get(name) for name in _LISTED_TAGS}
        return {
            name: "; ".join(texts) for name, texts in lists.items() if isinstance(texts, list) and texts[1:]
        }
    return {}


def _storable(tag: str) -> str:
    """PyAV gives bytes that are not UTF-8 as lone surrogates, which Parquet refuses."""
    return tag.encode(errors="surrogateescape").decode(errors="replace").strip()[:MAX_TAG_LENGTH]


def _tag_end(packet: av.Packet | None) -> int:
    """The offset in the file at which an ID3v2 tag that starts in this packet ends, or 0."""
    if packet is None or packet.pos is None or (end := id3v2_end(bytes(packet))) is None:
        return 0
    return packet.pos + end


def _check_length(duration_s: float) -> None:
    if duration_s > MAX_DURATION_H * 3600:
        raise AudioError(f"longer than the limit of {MAX_DURATION_H} hours; split it into parts")


def _joined(frames: Iterable[av.AudioFrame]) -> Iterator[av.AudioFrame]:
    # Resampling codec frames one at a time costs more in calls than in arithmetic.
    queue = av.AudioFifo()
    for frame in frames:
        frame.pts = None
        queue.write(frame)
        if queue.samples >= _RESAMPLE_BATCH_SAMPLES and (joined := queue.read()):
            yield joined
    if rest := queue.read():
        yield rest


def _at_most_stereo(frame: av.AudioFrame) -> av.AudioFrame:
    """The first two channels are left and right, and the others go to both, so that all weigh the same in mono.

    FFmpeg's own mix takes a recorder's tracks for loudspeakers: it drops one as bass, and refuses most counts.
    """
    if (count := frame.layout.nb_channels) <= 2:
        return frame
    raw = frame.to_ndarray()
    channels = (raw if frame.format.is_planar else raw.reshape(-1, count).T).astype(np.float32)
    if raw.dtype.kind != "f":
        channels = channels / 2 ** (8 * raw.itemsize - 1) - (raw.dtype.kind == "u")
    stereo = (channels[:2] + channels[2:].sum(axis=0) / 2) * (2 / count) ** 0.5
    mixed = av.AudioFrame.from_ndarray(np.ascontiguousarray(stereo), "fltp", "stereo")
    mixed.sample_rate = frame.sample_rate
    return mixed


def _in_blocks(pieces: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
    waiting = np.zeros((2, 0), np.float32)
    for piece in pieces:
        waiting = np.concatenate([waiting, piece], axis=1)
        while waiting.shape[1] >= BLOCK_SAMPLES:
            yield waiting[:, :BLOCK_SAMPLES]
            waiting = waiting[:, BLOCK_SAMPLES:]
    if waiting.shape[1]:
        yield waiting


def _mono(stereo: np.ndarray) -> np.ndarray:
    left, right = np.where(np.abs(stereo) < 1e6, stereo, np.float32(0))  # NaN and infinity become silence
    mid, side = (left + right) / 2, (left - right) / 2
    # Channels in opposite phase, as in a miswired tape transfer, would cancel.
    return side if np.square(side).sum() > 4 * np.square(mid).sum() else mid
