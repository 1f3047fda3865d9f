"""Held-out audio for the pitch benchmark, with the lead's true contour."""

from collections.abc import Callable
from functools import partial

import numpy as np

from training.corpus import audio_files, cached, named, samples, tracks
from training.pitch_data import TEST_SINGERS, backing_of, reference_cents
from vecraga.raga.contour import hz_to_cents
from vecraga.raga.pitch import HOP

Case = dict[str, np.ndarray]
"""`sound` [clips, 30 s of samples] and `cents` [clips, frames]."""

_FRAMES = 1500
_SAMPLES = _FRAMES * HOP


def _mix(lead: np.ndarray, backing: np.ndarray, backing_db: float) -> np.ndarray:
    backing = np.resize(backing, len(lead))
    return lead / lead.std() + backing / backing.std() * 10 ** (backing_db / 20)


def _stacked(clips: list[tuple[np.ndarray, np.ndarray]]) -> Case:
    return {
        "sound": np.stack([sound[:_SAMPLES] for sound, _ in clips]).astype(np.float32),
        "cents": np.stack([cents[:_FRAMES] for _, cents in clips]),
    }


def _karaoke(backing_db: float) -> Case:
    voices = [file for file in audio_files("karaoke-voice") if file.singer in TEST_SINGERS]
    voices = [file for file in voices if file.song.endswith(("_1", "_2", "_3")) and file.seconds > 30]
    return _stacked(
        [(_mix(samples(v), samples(backing_of(v)), backing_db), reference_cents(v)) for v in voices]
    )


def _chalan() -> Case:
    """The reference tracks run 40 ms late, and Jog's is in another key than its sound."""
    clips = []
    for file in [file for file in audio_files("chalan") if file.raga != "jog"]:
        sound, cents = samples(file), np.roll(reference_cents(file), -2)
        clips += [(sound[at * HOP :], cents[at:]) for at in range(0, len(cents) - _FRAMES, _FRAMES)]
    return _stacked(clips)


def _chalan_with_drum() -> Case:
    clean, drum = case("chalan"), samples(named("instrument/mridangam-8"))
    return clean | {"sound": np.stack([_mix(sound, drum, 3) for sound in clean["sound"]]).astype(np.float32)}


def _octave_lower() -> Case:
    import soxr

    clean = case("chalan")
    sound = [soxr.resample(clip, 1, 2) for clip in clean["sound"]]
    cents = np.where(clean["cents"] > 0, clean["cents"] - 1200, 0).repeat(2, axis=1)
    return _stacked(list(zip(sound, cents, strict=True)))


def _old_record() -> Case:
    import torch

    from training.augmentation import add_noise, limit_band, reverberate

    torch.manual_seed(1)
    clean = case("chalan")
    worn = add_noise(limit_band(reverberate(torch.tensor(clean["sound"]))), snr_db=(5, 15))
    return clean | {"sound": worn.numpy()}


def _played(family: str, shift_cents: int) -> Case:
    import torch

    from training.synthesis import play
    from training.synthesis_backing import drums, tanpura

    torch.manual_seed(1)
    chosen = [t for t in tracks() if t.source == "saraga" and t.tonic_hz and len(t.cents) > 9000][:16:4]
    cents = np.stack([np.where(t.cents > 0, t.cents + shift_cents, 0)[6000:][:_FRAMES] for t in chosen])
    tonic = torch.tensor(hz_to_cents([t.tonic_hz for t in chosen])).float()
    sound = play(torch.tensor(cents), family) + 0.4 * tanpura(tonic, _FRAMES) + drums(tonic, _FRAMES)
    return {"sound": sound.numpy(), "cents": cents}


def _bare(name: str) -> Case:
    import torch

    from training import synthesis_backing

    torch.manual_seed(1)
    sound = getattr(synthesis_backing, name)(torch.linspace(2400, 3600, 8), _FRAMES // 3).numpy()
    return {"sound": sound, "cents": np.zeros((len(sound), _FRAMES // 3))}


def _mridangam() -> Case:
    sound = samples(named("instrument/mridangam-8"))[: 550 * HOP]
    return {"sound": sound[None], "cents": np.zeros((1, 550))}


WITH_LEAD: dict[str, Callable[[], Case]] = {
    "karaoke, voice 20 dB over the band": partial(_karaoke, -20),
    "karaoke, voice level with the band": partial(_karaoke, 0),
    "karaoke, voice 5 dB under the band": partial(_karaoke, 5),
    "chalan": _chalan,
    "chalan, 3 dB under a mridangam": _chalan_with_drum,
    "chalan, at half speed (Sa near 110 Hz)": _octave_lower,
    "chalan, as an old record": _old_record,
    "synthetic voice, tanpura and drums": partial(_played, "voice", 0),
    "synthetic flute, tanpura and drums": partial(_played, "flute", 1900),
    "synthetic violin, tanpura and drums": partial(_played, "bowed", 1200),
    "synthetic sitar, tanpura and drums": partial(_played, "plucked", 0),
}
WITHOUT_LEAD: dict[str, Callable[[], Case]] = {"mridangam": _mridangam} | {
    f"synthetic {name.replace('_', ' ')}": partial(_bare, name)
    for name in ("tanpura", "shruti_box", "drums", "applause")
}


def case(name: str) -> Case:
    return cached(f"pitch-cases-1/{name}", (WITH_LEAD | WITHOUT_LEAD)[name])
