"""Plain contours with known answers. They owe nothing to the synthesis that the model was trained on."""

import numpy as np

from vecraga.raga.contour import HOP_S, hz_to_cents
from vecraga.raga.drone import DRONE_BINS

MOHANAM = (0, 2, 4, 7, 9)
KALYANI = (0, 2, 4, 6, 7, 9, 11)
MAYAMALAVAGAULA = (0, 1, 4, 5, 7, 8, 11)
NO_RAGA_HAS = (0, 1, 2, 3, 7, 11)


def sing(svaras, seconds, *, tonic_hz=146.8, seed=0):
    """Phrases that step through the scale and come to rest on Sa, or less often on Pa."""
    rng = np.random.default_rng(seed)
    ladder = [svara + octave for octave in (-12, 0, 12) for svara in svaras if -5 <= svara + octave <= 16]
    phrases, place = [], ladder.index(0)
    while sum(map(len, phrases)) < seconds / HOP_S:
        notes = []
        for goal in (
            rng.integers(len(ladder)),
            rng.integers(len(ladder)),
            ladder.index(rng.choice([0, 0, 12, 7])),
        ):
            while place != goal:
                place += np.sign(goal - place)
                notes += [ladder[place]] * rng.integers(8, 20)
        line = np.convolve(notes + [ladder[place]] * 50, np.ones(4) / 4, "valid")
        phrases += [hz_to_cents(tonic_hz) + 100 * line + rng.normal(0, 5, len(line)), np.zeros(20)]
    return np.concatenate(phrases)[: round(seconds / HOP_S)].astype(np.int16)


def rest(seconds):
    return np.zeros(round(seconds / HOP_S), np.int16)


def no_drone(cents):
    return np.zeros((len(cents) // 1500 + 1, DRONE_BINS), np.float16)
