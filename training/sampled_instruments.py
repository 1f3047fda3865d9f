"""Real instruments, from a General MIDI sound font, bent along pitch contours as a violin or a sarangi is."""

import os
from functools import cache
from typing import Any

import numpy as np

from vecraga.audio.spans import SAMPLE_RATE
from vecraga.raga.contour import HOP_S

_DEBIAN_SOUND_FONT = "/usr/share/sounds/sf2/FluidR3_GM.sf2"
_BOWED, _SLID = (40, 41, 42, 110), (24, 25, 26, 27, 29, 35, 104, 105, 107)
_BLOWN = (20, 21, 22, 56, 57, 59, 60, 64, 65, 66, 68, 69, 70, 71, 73, 74, 75, 77, 79, 109, 111)
_PROGRAMS = _BOWED * 5 + _SLID * 2 + _BLOWN
_STEP_SAMPLES = 128
_BEND_SEMITONES = 12
_LOWEST_KEY = 21
"""MIDI's number for 27.5 Hz, from which a contour counts."""
_EXPRESSION = 11


@cache
def _synthesiser() -> tuple[Any, int]:
    from fluidsynth import Synth

    synth = Synth(1.0, float(SAMPLE_RATE), **{"synth.reverb.active": 0, "synth.chorus.active": 0})
    return synth, synth.sfload(os.environ.get("VECRAGA_SOUND_FONT", _DEBIAN_SOUND_FONT))


def play_sampled(cents: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """One contour, in which 0 is a rest, on a random instrument."""
    (synth, font), program = _synthesiser(), int(random.choice(_PROGRAMS))
    synth.system_reset()
    synth.program_select(0, font, 0, program)
    for control, value in ((101, 0), (100, 0), (6, _BEND_SEMITONES)):
        synth.cc(0, control, value)
    step_s = _STEP_SAMPLES / SAMPLE_RATE
    frames, sounding = np.arange(0, len(cents), step_s / HOP_S), np.flatnonzero(cents)
    keys = _LOWEST_KEY + np.interp(frames, sounding, cents[sounding]) / 100
    strokes_per_s = random.uniform(0.7, 4) if program in _SLID else random.uniform(0, 2)
    swell = np.interp(frames, np.linspace(0, len(cents), 40), random.uniform(85, 127, 40))
    held, blocks = None, []
    for key, is_rest, level in zip(keys, cents[frames.astype(int)] == 0, swell, strict=True):
        if held and (is_rest or abs(key - held) > 7 or random.random() < strokes_per_s * step_s):
            synth.noteoff(0, held)
            held = None
        if not is_rest:
            if not held:
                synth.noteon(0, held := round(key), int(random.integers(60, 120)))
            synth.pitch_bend(0, round(8191 * (key - held) / _BEND_SEMITONES))
        synth.cc(0, _EXPRESSION, round(level))
        blocks.append(synth.get_samples(_STEP_SAMPLES)[::2])
    return np.concatenate(blocks) / np.float32(32768)
