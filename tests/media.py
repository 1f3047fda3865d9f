"""Writing test audio in any format."""

import av
import mutagen.id3
import numpy as np

from vecraga.audio.decode import Damage, decode_blocks


def encode(
    path,
    samples,
    *,
    codec,
    rate=44100,
    layout="stereo",
    source_layout="mono",
    tags=None,
    format=None,
    video=False,
    options=None,
    codec_options=None,
):
    """`samples` are float at 16 kHz: [n] or [channels, n]."""
    path.parent.mkdir(parents=True, exist_ok=True)
    frame = av.AudioFrame.from_ndarray(np.atleast_2d(samples).astype(np.float32), "fltp", source_layout)
    frame.sample_rate, frame.pts = 16000, 0
    with path.open("wb") as file, av.open(file, "w", format=format, options=options) as container:
        container.metadata.update(tags or {})
        if video:
            pictures = container.add_stream("mpeg4", rate=1, width=64, height=48)
        audio = container.add_stream(codec, rate=rate, layout=layout, options=codec_options)
        if codec == "libmp3lame" and not codec_options:
            audio.codec_context.bit_rate = (
                96_000  # at higher rates the encoder's last frames overflow FFmpeg's buffer
            )
        if video:
            picture = av.VideoFrame.from_ndarray(np.zeros((48, 64, 3), np.uint8), "rgb24")
            container.mux(pictures.encode(picture) + pictures.encode(None))
        container.mux(audio.encode(frame) + audio.encode(None))
    return path


def decode_with_note(path):
    damage = Damage()
    return np.concatenate(list(decode_blocks(path, damage))), damage.describe()


def joined(path, *parts):
    path.write_bytes(b"".join(part.read_bytes() for part in parts))
    return path


def with_cover(mp3):
    tags = mutagen.id3.ID3()
    tags.add(mutagen.id3.TPE1(text="Someone"))
    tags.add(mutagen.id3.APIC(mime="image/jpeg", type=3, data=np.random.default_rng(0).bytes(50_000)))
    tags.save(mp3, v1=2)
    return mp3


def tone(hz=220.0, seconds=2.0):
    return (0.3 * np.sin(2 * np.pi * hz * np.arange(round(16000 * seconds)) / 16000)).astype(np.float32)


def strongest_hz(samples):
    return np.abs(np.fft.rfft(samples)).argmax() * 16000 / len(samples)
