"""Play pitch contours on synthetic voices and instruments, in batches, on any torch device.

Every call draws fresh timbres, one per row, from torch's global random generator.
"""

import math
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional

from training.augmentation import gain, rms
from vecraga.audio.spans import SAMPLE_RATE

HOP = 320  # samples in one 20 ms frame of a contour
FRAMES_PER_S = SAMPLE_RATE / HOP
HARMONICS = 48
_HIGHEST_HZ = 7700.0
# The first four formants of a, aa, e, i, o, u, the neutral vowel and a hum, for a low voice.
_VOWELS_HZ = (
    (650, 1250, 2500, 3400),
    (780, 1150, 2650, 3500),
    (450, 1900, 2550, 3400),
    (290, 2200, 2900, 3600),
    (480, 820, 2500, 3300),
    (320, 780, 2350, 3300),
    (520, 1450, 2450, 3400),
    (250, 1100, 2200, 3200),
)


@dataclass(frozen=True)
class Family:
    """The ranges from which the timbres of one kind of instrument are drawn."""

    tilt_db: tuple[float, float]  # per octave
    ripple_db: float  # resonances of the body, fixed in frequency
    unevenness_db: float  # differences between harmonics, which move with the pitch
    breath_db: tuple[float, float]
    jitter_cents: float


FAMILIES = {
    "voice": Family((-11, -2), 3, 2, (-45, -15), 8),
    "flute": Family((-24, -8), 3, 6, (-35, -10), 4),
    "bowed": Family((-10, -3), 8, 3, (-45, -20), 5),
    "reed": Family((-8, -1), 6, 5, (-50, -25), 1),
    "plucked": Family((-9, 0), 7, 5, (-55, -30), 0.5),
    "plain": Family((-30, -3), 0, 0, (-90, -50), 0),
}


def uniform(low: float, high: float, *shape: int, like: Tensor) -> Tensor:
    """Random numbers between low and high, on the device of `like`."""
    return torch.empty(shape, device=like.device).uniform_(low, high)


def chance(probability: float, *shape: int, like: Tensor) -> Tensor:
    """Random booleans, true with the given probability."""
    return uniform(0, 1, *shape, like=like) < probability


def unit_level(sound: Tensor) -> Tensor:
    """Scale each row to an RMS of 1. Silence stays silent."""
    return sound / rms(sound)


def to_hz(cents: Tensor) -> Tensor:
    """Cents above 27.5 Hz, in Hz."""
    return 27.5 * torch.exp2(cents / 1200)


def to_samples(per_frame: Tensor) -> Tensor:
    """Interpolate [batch, frames] to [batch, frames * HOP], with frame i at sample i * HOP."""
    following = torch.cat([per_frame[:, 1:], per_frame[:, -1:]], dim=1)
    ramp = torch.arange(HOP, device=per_frame.device) / HOP
    return torch.lerp(per_frame[..., None], following[..., None], ramp).flatten(1)


def wander(rows: int, frames: int, *, every_s: float, like: Tensor) -> Tensor:
    """Smooth noise [rows, frames] of about unit size, which turns once in `every_s`."""
    knots = torch.randn(rows, 1, int(frames / FRAMES_PER_S / every_s) + 2, device=like.device)
    return functional.interpolate(knots, frames, mode="linear", align_corners=True)[:, 0]


def latest(events: Tensor) -> Tensor:
    """For each frame of boolean [batch, frames], the index of the last event so far, else 0."""
    return (torch.arange(events.shape[1], device=events.device) * events).cummax(dim=1).values


def smooth(per_frame: Tensor, frames: int) -> Tensor:
    """The moving mean of [batch, frames] over an odd number of frames."""
    pooled = functional.avg_pool1d(
        per_frame[:, None], frames, stride=1, padding=frames // 2, count_include_pad=False
    )
    return pooled[:, 0]


def shaped_noise(centre_hz: Tensor, octaves: Tensor, samples: int) -> Tensor:
    """Noise [batch, samples] of unit level in a band; centre_hz and octaves are [batch, 1]."""
    hz = torch.fft.rfftfreq(samples, 1 / SAMPLE_RATE, device=centre_hz.device).clamp_min(1)
    band = 1 / (1 + (torch.log2(hz / centre_hz) / octaves) ** 4)
    white = torch.randn(len(centre_hz), samples, device=centre_hz.device)
    return unit_level(torch.fft.irfft(torch.fft.rfft(white) * band, samples))


def harmonic_numbers(like: Tensor) -> Tensor:
    """1, 2, ... HARMONICS, shaped [1, HARMONICS, 1]."""
    return torch.arange(1.0, HARMONICS + 1, device=like.device)[None, :, None]


def add_harmonics(hz: Tensor, amplitudes: Tensor, *, stiffness: float = 0.0) -> Tensor:
    """Sum sinusoids: hz [batch, frames] and amplitudes [batch, HARMONICS, frames] to sound.

    A stiff string's partials run sharp: partial k is at k * sqrt(1 + B k^2), B below `stiffness`.
    """
    amplitudes = amplitudes * (harmonic_numbers(hz) * hz[:, None] < _HIGHEST_HZ)
    phase = (to_samples(hz).double().cumsum(dim=1) * (2 * math.pi / SAMPLE_RATE)).float()
    stretch = stiffness * uniform(0, 1, len(hz), 1, like=hz) ** 2
    sound = torch.zeros_like(phase)
    for k in range(1, min(HARMONICS, int(_HIGHEST_HZ / hz.min())) + 1):
        start = uniform(0, 2 * math.pi, len(hz), 1, like=hz)
        partial = torch.addcmul(start, phase, k * torch.sqrt(1 + stretch * (k * k - 1)))
        sound.addcmul_(to_samples(amplitudes[:, k - 1]), partial.sin_())
    return sound


def timbre_db(hz: Tensor, family: Family) -> Tensor:
    """A random instrument's level of each harmonic [batch, HARMONICS, frames] at these pitches."""
    rows, k = len(hz), harmonic_numbers(hz)
    db = uniform(*family.tilt_db, rows, 1, 1, like=hz) * torch.log2(k)
    db = db + family.unevenness_db * torch.randn(rows, HARMONICS, 1, device=hz.device)
    hollow = chance(0.15, rows, 1, 1, like=hz) * uniform(0, 20, rows, 1, 1, like=hz)
    db = db - hollow * (k % 2 == 0)
    octave = torch.log2(k * hz[:, None])
    for turns in (2.0, 5.0, 13.0):
        angle = octave * turns * uniform(0.6, 1.5, rows, 1, 1, like=hz)
        depth = uniform(0, family.ripple_db, rows, 1, 1, like=hz)
        db = db + depth * torch.sin(angle + uniform(0, 7, rows, 1, 1, like=hz))
    return db


def string_db(hz: Tensor, age_s: Tensor, *, ring_s: tuple[float, float]) -> Tensor:
    """How each harmonic fades `age_s` after a pluck, with the falling buzz of a flat bridge."""
    rows, partial_hz = len(hz), harmonic_numbers(hz) * hz[:, None]
    age = age_s[:, None] / uniform(*ring_s, rows, 1, 1, like=hz)
    fading = -20 * age * (1 + partial_hz / uniform(600, 8000, rows, 1, 1, like=hz))
    buzz_hz = uniform(700, 2000, rows, 1, 1, like=hz) * (1 + 2 * torch.exp(-3 * age))
    buzz = torch.exp(-8 * torch.log2(partial_hz / buzz_hz) ** 2)
    thin = torch.log2(uniform(50, 450, rows, 1, 1, like=hz) / partial_hz).clamp_min(0)
    return fading + uniform(-4, 18, rows, 1, 1, like=hz).clamp_min(0) * buzz - 12 * thin


def _vowels_db(hz: Tensor, syllable: Tensor) -> Tensor:
    """The vocal tract's gain on each harmonic, with a new vowel at each syllable."""
    rows, frames = hz.shape
    vowel = torch.randint(len(_VOWELS_HZ), (rows, frames), device=hz.device).gather(1, syllable)
    size = uniform(0.9, 1.25, rows, 1, like=hz)
    partial_hz = harmonic_numbers(hz) * hz[:, None]
    db = torch.zeros_like(partial_hz)
    for number, formant_hz in enumerate(torch.tensor(_VOWELS_HZ, device=hz.device).T):
        centre = (smooth(formant_hz[vowel], 5) * size)[:, None]
        width = uniform(60, 160, rows, 1, 1, like=hz) * (1 + 0.4 * number)
        height = uniform(8, 24, rows, 1, 1, like=hz)
        db = db + height / (1 + ((partial_hz - centre) / width) ** 2)
    return db - 15 * torch.sigmoid((partial_hz - 4500) / 300)


def play(cents: Tensor, family: str) -> Tensor:
    """Play contours [batch, frames] (0 is a rest) as sound [batch, frames * HOP] of unit level.

    `family` is a key of FAMILIES: bowed is violin or sarangi, reed is harmonium or shehnai,
    plucked is sitar, veena or sarod, and plain is an electronic tone.
    """
    rows, frames = cents.shape
    cents, kind, sounding = cents.float(), FAMILIES[family], cents > 0
    # Rests take the pitch of the nearest note, so that notes do not start with a swoop.
    held = torch.where(sounding, cents, cents.roll(-1, dims=1))
    held = held.gather(1, latest(held > 0))
    held = torch.where(held > 0, held, held.amax(dim=1, keepdim=True).clamp_min(1200))
    jitter = torch.randn_like(held) * uniform(0, kind.jitter_cents, rows, 1, like=cents)
    hz = to_hz(held + jitter)

    strokes_per_s = uniform(1, 7, rows, 1, like=cents)
    strokes = uniform(0, FRAMES_PER_S, rows, frames, like=cents) < strokes_per_s
    strokes = (strokes | ~sounding.roll(1, dims=1)) & sounding
    db = timbre_db(hz, kind)
    if family == "voice":
        db = db + _vowels_db(hz, latest(strokes))
    if family != "plain":
        flutter = wander(rows * HARMONICS, frames, every_s=0.12, like=cents).view_as(db)
        db = db + flutter * uniform(0, 3, rows, 1, 1, like=cents)
    db = db - torch.logsumexp(db * 0.23, dim=1, keepdim=True) / 0.23  # every pitch equally loud
    swell = wander(rows, frames, every_s=0.5, like=cents) * uniform(0, 6, rows, 1, like=cents)
    if family == "plucked":
        strokes = strokes | ((held - held.roll(1, dims=1)).abs() > 90)
        age_s = (torch.arange(frames, device=cents.device) - latest(strokes)) / FRAMES_PER_S
        db = db + string_db(hz, age_s.clamp_max(1), ring_s=(0.7, 3))
    else:
        swell = swell - smooth(strokes.float(), 3) * uniform(0, 30, rows, 1, like=cents)
    if family == "plain":
        swell = swell * chance(0.4, rows, 1, like=cents)
    soft = uniform(0, 1, rows, 1, like=cents) * (family != "plucked")
    loudness = gain(swell) * sounding * torch.lerp(sounding.float(), smooth(1.0 * sounding, 5), soft)
    stiffness = 2e-4 if family == "plucked" else 0.0
    tone = unit_level(add_harmonics(hz, gain(db) * loudness[:, None], stiffness=stiffness))

    # Breath, bow or plectrum: steady noise that follows the tone, and a burst at each stroke.
    bursts = strokes * gain(uniform(-10, 20, rows, frames, like=cents))
    noise = shaped_noise(
        uniform(600, 4500, rows, 1, like=cents), uniform(0.7, 2, rows, 1, like=cents), frames * HOP
    )
    noise = noise * to_samples(loudness * (1 + bursts))
    return unit_level(tone + noise * gain(uniform(*kind.breath_db, rows, 1, like=cents)))
