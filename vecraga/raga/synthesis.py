"""Synthetic performances for the demo and the tests: a voice-like melody with gamakas, a drone and a drum."""

from dataclasses import dataclass

import numpy as np

from vecraga.audio.spans import SAMPLE_RATE
from vecraga.raga.catalogue import Raga

_CONTROL_RATE_HZ = 200
_HIGHEST_HZ = 5000
_VOWEL_FORMANTS_HZ = np.array(
    [
        [750, 1200, 2650, 3500],
        [750, 1200, 2650, 3500],
        [320, 2200, 2900, 3600],
        [480, 1850, 2600, 3500],
        [480, 850, 2600, 3400],
    ]
)
_FORMANT_WIDTHS_HZ = np.array([90, 110, 160, 220])
_BEAT_S = 0.4


@dataclass(frozen=True)
class Voice:
    tonic_hz: float
    formant_scale: float = 1.0
    """About 1 for a man and 1.18 for a woman."""


def perform(raga: Raga, voice: Voice, duration_s: float, *, seed: int = 0) -> np.ndarray:
    """An improvisation in `raga`, as mono float32 at 16 kHz."""
    random, count = np.random.default_rng(seed), round(duration_s * SAMPLE_RATE)
    cents, loudness, vowels = _improvise(raga, duration_s, random)
    melody = _sing(cents, loudness, vowels, voice, count, random)
    mix = (
        _levelled(melody)
        + 0.2 * _levelled(_drone(voice.tonic_hz, count))
        + 0.15 * _levelled(_drum(count, random))
    )
    return (0.8 * mix / np.abs(mix).max()).astype(np.float32)


def _improvise(raga: Raga, duration_s: float, random: np.random.Generator) -> tuple[np.ndarray, ...]:
    """Cents above Sa, loudness and vowel, at the control rate: phrases that follow the ascent and descent."""
    rising, falling = (
        sorted({step % 12 + octave for step in scale for octave in (-12, 0, 12)} & set(range(-5, 17)))
        for scale in (raga.ascent, raga.descent)
    )
    notes, step, direction, sung_s = [], 0, 1, 0.0
    while sung_s < duration_s:
        for position in reversed(range(random.integers(5, 10))):
            length_s = random.choice([0.25, 0.4, 0.7]) if position else 1.1
            time_s = np.arange(round(length_s * _CONTROL_RATE_HZ)) / _CONTROL_RATE_HZ
            # Sa and Pa are held plain; the other svaras sway.
            sway_cents = 8 if step % 12 in (0, 7) else random.choice([15, 40])
            cents = 100 * step + sway_cents * np.sin(2 * np.pi * random.uniform(4, 6) * time_s)
            loudness = np.where((time_s < 0.04) & (random.random() < 0.5), 0.25, random.uniform(0.7, 1))
            vowel = np.full_like(cents, random.integers(len(_VOWEL_FORMANTS_HZ)))
            notes.append(np.stack([cents, loudness, vowel]))
            sung_s += length_s
            if random.random() < 0.25 or not falling[0] < step < rising[-1]:
                direction = -1 if step >= rising[-1] else 1 if step <= falling[0] else -direction
            if direction > 0:
                step = min(higher for higher in rising if higher > step)
            else:
                step = max(lower for lower in falling if lower < step)
        notes.append(np.repeat(notes[-1][:, -1:] * [[1], [0], [1]], round(0.35 * _CONTROL_RATE_HZ), axis=1))
    cents, loudness, vowels = np.hstack(notes)
    return (
        _smoothed(cents + random.normal(0, 12, len(cents)), 0.12),
        _smoothed(loudness, 0.06),
        vowels.astype(int),
    )


def _sing(
    cents: np.ndarray,
    loudness: np.ndarray,
    vowels: np.ndarray,
    voice: Voice,
    count: int,
    random: np.random.Generator,
) -> np.ndarray:
    def at_sample_rate(control: np.ndarray) -> np.ndarray:
        return np.interp(
            np.arange(count) * (_CONTROL_RATE_HZ / SAMPLE_RATE), np.arange(len(control)), control
        )

    pitch_hz = voice.tonic_hz * 2 ** (cents / 1200)
    tracks_hz = _VOWEL_FORMANTS_HZ[vowels].T * voice.formant_scale
    formants_hz = np.stack([_smoothed(track, 0.12) for track in tracks_hz], 1)
    phase = (2 * np.pi * (np.cumsum(at_sample_rate(pitch_hz)) / SAMPLE_RATE % 1)).astype(np.float32)
    sound = np.zeros(count)
    for harmonic in range(1, int(_HIGHEST_HZ / voice.tonic_hz)):
        hz = harmonic * pitch_hz[:, None]
        resonance = (formants_hz**2 / np.hypot(formants_hz**2 - hz**2, _FORMANT_WIDTHS_HZ * hz)).prod(axis=1)
        amplitude = resonance * (hz[:, 0] < _HIGHEST_HZ) / harmonic**1.2
        sound += at_sample_rate(amplitude) * np.sin(harmonic * phase)
    return (_levelled(sound) + random.normal(0, 0.01, count)) * at_sample_rate(loudness)


def _drone(tonic_hz: float, count: int) -> np.ndarray:
    """A tanpura's strings, Pa, Sa, Sa and low Sa, plucked in turn."""
    cycle_s = 4
    time_s = np.arange(cycle_s * SAMPLE_RATE) / SAMPLE_RATE
    cycle = np.zeros(len(time_s))
    for turn, ratio in enumerate((0.75, 1, 1, 0.5)):
        string = sum(
            np.sin(2 * np.pi * harmonic * ratio * tonic_hz * time_s) / harmonic**0.8
            for harmonic in range(1, 13)
        )
        cycle += np.roll(string * np.exp(-time_s / 2) * np.minimum(1, 30 * time_s), turn * SAMPLE_RATE)
    return np.resize(cycle, count)


def _drum(count: int, random: np.random.Generator) -> np.ndarray:
    time_s = np.arange(round(_BEAT_S * SAMPLE_RATE)) / SAMPLE_RATE
    bass = np.sin(2 * np.pi * (70 * time_s - np.exp(-40 * time_s))) * np.exp(-18 * time_s)
    slap = random.normal(0, 0.5, len(time_s)) * np.exp(-70 * time_s)
    return np.resize(np.concatenate([bass + slap, slap, bass, 0.6 * slap]), count)


def _smoothed(control: np.ndarray, over_s: float) -> np.ndarray:
    window = np.hanning(round(over_s * _CONTROL_RATE_HZ) | 1)
    return np.convolve(np.pad(control, len(window) // 2, "edge"), window / window.sum(), "valid")


def _levelled(sound: np.ndarray) -> np.ndarray:
    return sound / (sound.std() + 1e-9)
