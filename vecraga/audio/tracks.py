"""Cutting spans of a media file into tagged files of their own, with no loss of sound."""

import io
from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path
from tempfile import TemporaryFile
from typing import BinaryIO, NamedTuple

import av
import numpy as np
from av.audio.stream import AudioStream
from av.container import InputContainer, OutputContainer

from vecraga.audio.decode import Damage, decoded_frames, open_audio, packets
from vecraga.audio.headers import id3v2_end
from vecraga.audio.spans import Span
from vecraga.errors import AudioError


class TrackFormat(NamedTuple):
    suffix: str
    container: str
    encoder: str | None = None
    """A lossless one. Without it, the packets are copied."""


_FLAC = TrackFormat(".flac", "flac", "flac")
_COPIED = {
    "mp3": TrackFormat(".mp3", "mp3"),
    "aac": TrackFormat(".m4a", "ipod"),
    "alac": TrackFormat(".m4a", "ipod"),
    "opus": TrackFormat(".opus", "opus"),
    "vorbis": TrackFormat(".ogg", "ogg"),
}
_PCM = {"wav": ".wav", "aiff": ".aiff"}
_FORMATS_TIMED_BY_COUNTING = ("mp3", "ogg", "aac")
"""Their packets' times start again where two files were put end to end, or are only estimates."""
_MOST_DELAY_S = 0.1
_OPTIONS = {"aiff": {"write_id3v2": "1"}, "wav": {"rf64": "auto"}}

type _Piece = av.Packet | av.AudioFrame


def track_format(path: Path, *, is_damaged: bool) -> TrackFormat:
    """The source's own where possible. Times leave out damaged frames, which only decoding finds."""
    with open_audio(path) as (container, stream):
        codec, name = stream.codec_context.codec.canonical_name, container.format.name
        # Each copy would drop the codec's delay from its start.
        is_delayed = stream.codec_context.delay > _MOST_DELAY_S * stream.codec_context.sample_rate
    if codec.startswith("pcm_") and name in _PCM:
        return TrackFormat(_PCM[name], name, codec)
    return _FLAC if is_damaged or is_delayed else _COPIED.get(codec, _FLAC)


def cut_tracks(
    path: Path, format: TrackFormat, tracks: Sequence[tuple[Span, dict[str, str]]]
) -> Iterator[BinaryIO]:
    """A temporary file for each span with its tags. The spans are in order, and the source is read once."""
    with open_audio(path) as (container, stream):
        source = _frames(container, stream) if format.encoder else _packets(container, stream)
        rest: list[tuple[float, _Piece]] = []
        for span, tags in tracks:
            file = TemporaryFile()  # noqa: SIM115 (the caller closes it)
            try:
                with av.open(file, "w", format.container, _OPTIONS.get(format.container)) as output:
                    output.metadata.update(tags)
                    write = _encode if format.encoder else _copy
                    rest = write(output, stream, format, chain(rest, source), span)
                if not file.seek(0, io.SEEK_END):
                    raise ValueError("a track would be empty")
                if format.container == "wav":
                    _add_id3_chunk(file, tags)
            except (av.FFmpegError, ValueError) as error:
                file.close()
                raise AudioError(f"it cannot be cut into {format.suffix} files ({error})") from error
            file.seek(0)
            yield file


def _packets(container: InputContainer, stream: AudioStream) -> Iterator[tuple[float, _Piece]]:
    """Each with the time of its middle."""
    tick_s, passed, first = float(stream.time_base or 0), 0, None
    for packet in packets(container, stream):
        if packet.size:
            if packet.pts is not None and container.format.name not in _FORMATS_TIMED_BY_COUNTING:
                first = max(packet.pts, 0) if first is None else first
                passed = packet.pts - first
            ticks = packet.duration or 0  # writing the packet changes its unit
            yield (passed + ticks / 2) * tick_s, packet
            passed += ticks


def _copy(
    output: OutputContainer, stream: AudioStream, format: TrackFormat, source: Iterator, span: Span
) -> list[tuple[float, _Piece]]:
    """Returns what it read past the span's end."""
    copy, passed = output.add_stream_from_template(stream), 0
    copy.metadata.clear()
    for middle_s, packet in source:
        if middle_s >= span.end_s:
            return [(middle_s, packet)]
        if middle_s >= span.start_s:
            packet.stream, packet.pts, packet.dts = copy, passed, passed
            passed += packet.duration or 1
            output.mux(packet)
    return []


def _frames(container: InputContainer, stream: AudioStream) -> Iterator[tuple[float, _Piece]]:
    """Each with the time of its start."""
    passed_s = 0.0
    for frame in decoded_frames(packets(container, stream), Damage()):
        yield passed_s, frame
        passed_s += frame.samples / frame.sample_rate


def _encode(
    output: OutputContainer, stream: AudioStream, format: TrackFormat, source: Iterator, span: Span
) -> list[tuple[float, _Piece]]:
    """Returns the frame that holds the span's end."""
    codec = stream.codec_context
    layout = av.AudioLayout(f"{codec.channels}c") if "channels" in codec.layout.name else codec.layout
    encoder = output.add_stream(str(format.encoder), codec.sample_rate, layout=layout)
    assert isinstance(encoder, AudioStream)
    if format == _FLAC:
        encoder.codec_context.format = av.AudioFormat(
            "s16" if codec.format and codec.format.bits <= 16 else "s32"
        )
    output.start_encoding()
    rest = []
    for start_s, frame in source:
        first, stop = (
            round(np.clip((edge_s - start_s) * frame.sample_rate, 0, frame.samples)) for edge_s in span
        )
        if first < stop:
            output.mux(encoder.encode(_trimmed(frame, first, stop)))
        if stop < frame.samples:
            rest = [(start_s, frame)]
            break
    output.mux(encoder.encode(None))
    return rest


def _trimmed(frame: av.AudioFrame, first: int, stop: int) -> av.AudioFrame:
    if first or stop < frame.samples:
        step = 1 if frame.format.is_planar else frame.layout.nb_channels
        samples: np.ndarray = np.ascontiguousarray(frame.to_ndarray()[:, first * step : stop * step])
        frame, rate = av.AudioFrame.from_ndarray(samples, frame.format.name, frame.layout), frame.sample_rate
        frame.sample_rate = rate
    frame.pts = None
    return frame


def _add_id3_chunk(file: BinaryIO, tags: dict[str, str]) -> None:
    """A WAV file's own tags have no composer and no stated encoding, so most players read ID3 from it."""
    with av.open(empty := io.BytesIO(), "w", "mp3") as output:
        output.metadata.update(tags)
        output.add_stream("libmp3lame")
        output.start_encoding()
    tag = empty.getvalue()[: id3v2_end(empty.getvalue())]
    file.seek(0)
    if file.read(4) == b"RIFF":  # a file past 4 GiB keeps its size elsewhere
        file.seek(0, io.SEEK_END)
        file.write(b"id3 " + len(tag).to_bytes(4, "little") + tag + bytes(len(tag) % 2))
        size_bytes = file.tell()
        file.seek(4)
        file.write((size_bytes - 8).to_bytes(4, "little"))
