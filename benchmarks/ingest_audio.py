"""The ingest benchmark's files: 44.1 kHz stereo MP3, made from the corpus once and cached."""

from collections.abc import Iterator
from fractions import Fraction
from itertools import cycle, islice
from pathlib import Path

import av
import numpy as np

from training.corpus import audio_files, samples
from vecraga.audio.spans import SAMPLE_RATE
from vecraga.runtime.files import cache_folder

SETS = ("concert", "hindustani", "alapana", "lyrics-en", "pop")
MINUTES_PER_SET = 7
RATE = 44_100
PACKET_SAMPLES = 1152
PACKET_S = PACKET_SAMPLES / RATE


def mp3_files(name: str, *, count: int, length_s: float, start_s: float = 0) -> list[Path]:
    """`count` consecutive cuts of one 35-minute programme, which repeats when it runs out."""
    folder = cache_folder() / "benchmarks" / "ingest" / f"{name}-{count}x{length_s:g}s-from-{start_s:g}"
    files = [folder / f"{index:04}.mp3" for index in range(count)]
    if not folder.exists():
        unfinished = folder.with_suffix(".unfinished")
        unfinished.mkdir(parents=True, exist_ok=True)
        with av.open(_programme()) as source:
            stream = source.streams.audio[0]
            payloads = cycle([bytes(packet) for packet in source.demux(stream) if packet.size])
            wanted = islice(payloads, round(start_s / PACKET_S), None)
            for file in files:
                _write_cut(unfinished / file.name, stream, islice(wanted, round(length_s / PACKET_S)))
        unfinished.rename(folder)
    return files


def _write_cut(path: Path, template: av.AudioStream, payloads: Iterator[bytes]) -> None:
    with av.open(path, "w") as container:
        stream = container.add_stream_from_template(template)
        for index, payload in enumerate(payloads):
            packet = av.Packet(payload)
            packet.stream, packet.time_base = stream, Fraction(1, RATE)
            packet.pts = packet.dts = index * PACKET_SAMPLES
            container.mux(packet)


def _programme() -> Path:
    path = cache_folder() / "benchmarks" / "ingest" / "programme.mp3"
    if path.exists():
        return path
    unfinished = path.with_suffix(".unfinished")
    with av.open(unfinished, "w", format="mp3") as container:
        # Without the bit reservoir, every packet stands alone, so cuts need no second encoding.
        stream = container.add_stream("mp3", RATE, {"reservoir": "0"}, layout="stereo", bit_rate=192_000)
        assert isinstance(stream, av.AudioStream)
        for minute in _minutes():
            # A faint echo on one side, so that the channels differ as a real file's do.
            stereo = 0.8 * np.stack([minute, 0.9 * minute + 0.1 * np.roll(minute, 200)])
            frame = av.AudioFrame.from_ndarray(stereo, format="fltp", layout="stereo")
            frame.sample_rate = SAMPLE_RATE
            container.mux(stream.encode(frame))
        # Not flushed: at this bit rate the last second overflows the encoder's buffer.
    return unfinished.replace(path)


def _minutes() -> Iterator[np.ndarray]:
    """A minute of each set in turn, so that any few minutes are typical of the whole."""
    by_set = [_first_minutes(name) for name in SETS]
    for minutes in zip(*by_set, strict=True):
        yield from minutes


def _first_minutes(name: str) -> np.ndarray:
    length = MINUTES_PER_SET * 60 * SAMPLE_RATE
    files = audio_files(name)
    enough = np.searchsorted(np.cumsum([file.seconds for file in files]), MINUTES_PER_SET * 60 + 1) + 1
    return np.concatenate([samples(file) for file in files[:enough]])[:length].reshape(MINUTES_PER_SET, -1)
