"""What sounds behind a melody: drones, drums, chords and applause, in batches, on any device.

Each function takes `tonic_cents` [batch] above 27.5 Hz and a number of 20 ms frames, and returns
sound [batch, frames * HOP] of unit level, drawn afresh from torch's global random generator.
"""

import math

import torch
from torch import Tensor

from training.augmentation import gain
from training.synthesis import (
    FAMILIES,
    FRAMES_PER_S,
    HARMONICS,
    HOP,
    add_harmonics,
    chance,
    latest,
    play,
    shaped_noise,
    string_db,
    timbre_db,
    to_hz,
    to_samples,
    uniform,
    unit_level,
    wander,
)
from vecraga.audio.spans import SAMPLE_RATE

# The first string is tuned to the Pa below Sa, less often to Ma or Ni.
_FIRST_STRINGS_CENTS = (-498.0,) * 7 + (-702.0,) * 2 + (-112.0,)
_STROKE_SAMPLES = SAMPLE_RATE


def _pick(choices: tuple[float, ...], *shape: int, like: Tensor) -> Tensor:
    index = torch.randint(len(choices), shape, device=like.device)
    return torch.tensor(choices, device=like.device)[index]


def tanpura(tonic_cents: Tensor, frames: int) -> Tensor:
    """Four strings plucked in turn: Pa (or Ma or Ni), Sa, Sa and the Sa below."""
    like, rows = tonic_cents, len(tonic_cents)
    cycle_s = uniform(2, 6, rows, 1, like=like)
    time_s = torch.arange(frames, device=like.device) / FRAMES_PER_S
    time_s = time_s + uniform(0, 6, rows, 1, like=like)
    intervals: list[Tensor | int] = [_pick(_FIRST_STRINGS_CENTS, rows, like=like), 0, 0, -1200]
    strings = []
    for turn, interval in enumerate(intervals):
        cents = tonic_cents + interval + uniform(-3, 3, rows, like=like)
        hz = to_hz(cents)[:, None].expand(rows, frames)
        age_s = (time_s - 0.2 * turn * cycle_s) % cycle_s
        db = timbre_db(hz, FAMILIES["plucked"]) + string_db(hz, age_s, ring_s=(3, 14))
        db = db + 3 * wander(rows * HARMONICS, frames, every_s=0.6, like=like).view_as(db)
        string = unit_level(add_harmonics(hz, gain(db), stiffness=1e-5))
        strings.append(string * gain(uniform(-6, 0, rows, 1, like=like)))
    return unit_level(torch.stack(strings).sum(dim=0))


def shruti_box(tonic_cents: Tensor, frames: int) -> Tensor:
    """Reeds or oscillators that hold Sa, Pa (or Ma) and often another Sa."""
    like, rows = tonic_cents, len(tonic_cents)
    fifth = _pick((702.0, 700.0, 702.0, -498.0, -498.0, 498.0), rows, like=like)
    octave = _pick((1200.0, 1200.0, -1200.0, 0.0), rows, like=like)
    plain = chance(0.25, rows, 1, 1, like=like)
    reeds = []
    for interval in (0, fifth, octave):
        hz = to_hz(tonic_cents + interval)[:, None].expand(rows, frames)
        db = torch.where(plain, timbre_db(hz, FAMILIES["plain"]), timbre_db(hz, FAMILIES["reed"]))
        reed = unit_level(add_harmonics(hz, gain(db)))
        reeds.append(reed * gain(uniform(-6, 0, rows, 1, like=like)))
    bellows = wander(rows, frames, every_s=1, like=like) * uniform(0, 2, rows, 1, like=like)
    return unit_level(torch.stack(reeds).sum(dim=0) * to_samples(gain(bellows)))


def _ring(hz: Tensor, decay_s: Tensor, *, bend: Tensor | float = 0.0) -> Tensor:
    """One mode of a drum, whose pitch moves by the fraction `bend` as it dies away."""
    time_s = torch.arange(_STROKE_SAMPLES, device=hz.device) / SAMPLE_RATE
    turns = (hz * (1 + bend * (1 - torch.exp(-time_s / 0.12)))).cumsum(dim=1) / SAMPLE_RATE
    return torch.sin(2 * math.pi * turns) * torch.exp(-time_s / decay_s)


def _slap(like: Tensor, centre_hz: tuple[float, float], decay_s: tuple[float, float]) -> Tensor:
    """A burst of noise."""
    rows, time_s = len(like), torch.arange(_STROKE_SAMPLES, device=like.device) / SAMPLE_RATE
    noise = shaped_noise(
        uniform(*centre_hz, rows, 1, like=like), uniform(0.5, 2, rows, 1, like=like), len(time_s)
    )
    return noise * torch.exp(-time_s / uniform(*decay_s, rows, 1, like=like))


def _strokes(tonic_cents: Tensor) -> list[Tensor]:
    """One drum's strokes, each [batch, _STROKE_SAMPLES]: ringing, bass, closed, and a cymbal."""
    like, rows = tonic_cents, len(tonic_cents)

    def draw(low: float, high: float) -> Tensor:
        return uniform(low, high, rows, 1, like=like)

    # A mridangam is tuned to Sa and a tabla an octave higher; a dholak may be anywhere.
    head_hz = to_hz(tonic_cents[:, None] + _pick((0.0, 0.0, 1200.0, 1200.0), rows, 1, like=like))
    head_hz = torch.where(chance(0.2, rows, 1, like=like), draw(150, 500), head_hz)
    strokes = []
    for _ in range(3):
        modes = [draw(1.0, 1.12), *(k * draw(0.993, 1.007) for k in (2, 3, 4, 5))]
        rings = [_ring(head_hz * k, draw(0.03, 0.3)) * gain(draw(-25, 0)) for k in modes]
        strokes.append(torch.stack(rings).sum(dim=0) + 0.4 * _slap(like, (500, 4000), (0.003, 0.02)))
    for _ in range(2):
        hz, decay_s, bend = draw(55, 130), draw(0.05, 0.35), draw(-0.25, 0.5)
        overtone = _ring(hz * draw(1.9, 2.4), decay_s / 2, bend=bend) * gain(draw(-25, -5))
        thud = 0.3 * _slap(like, (150, 1000), (0.005, 0.03))
        strokes.append(_ring(hz, decay_s, bend=bend) + overtone + thud)
    strokes += [_slap(like, (200, 1500), (0.01, 0.05)), _slap(like, (1000, 6000), (0.005, 0.1))]
    bell = torch.stack([_ring(draw(1500, 7000), draw(0.05, 0.4)) for _ in range(4)]).mean(dim=0)
    return [*strokes, bell * chance(0.3, rows, 1, like=like)]


def _at_times(loudness: Tensor, times_s: Tensor, stroke: Tensor, samples: int) -> Tensor:
    """Repeat stroke [batch, n] at times_s [batch, hits], each hit with its own loudness."""
    size = samples + stroke.shape[1]
    onsets = (times_s * SAMPLE_RATE).long()
    hits = torch.zeros(len(stroke), samples, device=stroke.device)
    hits.scatter_add_(1, onsets.clamp(0, samples - 1), loudness * (onsets < samples))
    return torch.fft.irfft(torch.fft.rfft(hits, size) * torch.fft.rfft(stroke, size))[:, :samples]


def drums(tonic_cents: Tensor, frames: int) -> Tensor:
    """A mridangam, tabla or dholak at a steady tempo, sometimes with hand cymbals."""
    like, rows = tonic_cents, len(tonic_cents)
    pulses = int(frames / FRAMES_PER_S / 0.07) + 1
    times_s = torch.arange(pulses, device=like.device) * uniform(0.07, 0.3, rows, 1, like=like)
    times_s = times_s + uniform(0, 0.015, rows, pulses, like=like)
    parts = []
    for stroke in _strokes(tonic_cents):
        struck = uniform(0, 1, rows, pulses, like=like) < uniform(0.03, 0.35, rows, 1, like=like)
        loudness = struck * gain(uniform(-12, 0, rows, pulses, like=like))
        parts.append(_at_times(loudness, times_s, stroke, frames * HOP))
    return unit_level(torch.stack(parts).sum(dim=0))


def applause(tonic_cents: Tensor, frames: int) -> Tensor:
    """From a few pairs of hands to a full hall. Only the shape of tonic_cents matters."""
    like, rows, length_s = tonic_cents, len(tonic_cents), frames / FRAMES_PER_S
    claps = int(80 * length_s) + 1
    crowd = uniform(0.1, 1, rows, 1, like=like) ** 2
    parts = []
    for _ in range(4):
        loudness = gain(uniform(-20, 0, rows, claps, like=like))
        loudness = loudness * (uniform(0, 1, rows, claps, like=like) < crowd)
        times_s = uniform(0, length_s, rows, claps, like=like)
        clap = _slap(like, (600, 3000), (0.003, 0.02))
        parts.append(_at_times(loudness, times_s, clap, frames * HOP))
    return unit_level(torch.stack(parts).sum(dim=0))


def chords(tonic_cents: Tensor, frames: int) -> Tensor:
    """A small orchestra: strings, reeds and guitars on changing triads, over a bass."""
    like, rows = tonic_cents, len(tonic_cents)
    bar = uniform(20, 120, rows, 1, like=like).long()
    bars = latest(torch.arange(frames, device=like.device) % bar == 0)
    root = _pick((0.0, 0.0, 0.0, -500.0, 500.0, -300.0, -200.0, 200.0), rows, frames, like=like)
    root = tonic_cents[:, None] + root.gather(1, bars)
    third = _pick((300.0, 400.0), rows, frames, like=like).gather(1, bars)
    parts = [play(root - 1200, "plucked") * gain(uniform(-10, 6, rows, 1, like=like))]
    for family in ("bowed", "reed", "plucked"):
        level = gain(uniform(-20, 0, rows, 1, like=like))
        for interval in (0, third, 700):
            register = _pick((0.0, 0.0, 1200.0, 1200.0, 2400.0), rows, 1, like=like)
            parts.append(play(root + interval + register, family) * level)
    return unit_level(torch.stack(parts).sum(dim=0))
