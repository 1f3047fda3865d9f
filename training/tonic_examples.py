"""Examples for the tonic networks: altered passages of real melodies, plain tunes, and simulated drones."""

import numpy as np
from scipy.ndimage import median_filter

from training.corpus import audio_files, samples
from vecraga.audio.decode import BLOCK_SAMPLES
from vecraga.raga import drone
from vecraga.raga.catalogue import ragas
from vecraga.raga.contour import cents_to_hz, hz_to_cents
from vecraga.raga.tonic import LOWEST_SA_CENTS

Random = np.random.Generator


def _log_uniform(random: Random, low: float, high: float) -> float:
    return float(np.exp(random.uniform(np.log(low), np.log(high))))


def _in_another_raga(above_sa: np.ndarray, random: Random) -> np.ndarray:
    """Move Ri, Ga, Ma, Dha and Ni between their flat and sharp forms, keeping Sa and Pa."""
    semitones = np.rint(above_sa / 100).astype(int) % 12
    time_on = np.bincount(semitones, minlength=12)
    knots = {0: 0, 700: 700, 1200: 1200}
    for flat in (1, 3, 5, 8, 10):
        sung = flat + int(time_on[flat + 1] > time_on[flat])
        knots[100 * sung] = 100 * (2 * flat + 1 - sung if random.random() < 0.35 else sung)
    octave, within = np.divmod(above_sa, 1200)
    return 1200 * octave + np.interp(within, *np.array(sorted(knots.items())).T)


def _as_tracked(above_sa: np.ndarray, voiced: np.ndarray, random: Random) -> tuple[np.ndarray, float]:
    """A contour in a random key, with a tracker's gaps and slips, and its tonic in cents."""
    spells = np.cumsum(random.random(len(above_sa)) < 0.08)
    luck = random.random(spells[-1] + 1)[spells]
    slips = random.choice([-1200, 1200, -700, 700, 500, -300, 200], spells[-1] + 1)[spells]
    tonic = random.uniform(3000, 4200)
    cents = tonic + above_sa + slips * (luck < random.uniform(-0.05, 0.1))
    cents += random.normal(0, random.uniform(0, 7), len(cents))
    return np.rint(cents * (voiced & (luck < random.uniform(0.7, 1.4)))), tonic


def passage(cents: np.ndarray, tonic_hz: float, random: Random) -> tuple[np.ndarray, float]:
    """From 5 seconds to 6 minutes of a real track, often in another raga or in a plainer style."""
    frames = min(len(cents), int(_log_uniform(random, 250, 18000)))
    cents = cents[random.integers(len(cents) - frames + 1) :][:frames]
    voiced, above_sa = cents > 0, np.zeros(frames)
    above_sa[voiced] = cents[voiced] - hz_to_cents(tonic_hz)
    if random.random() < 0.4:
        above_sa[voiced] = _in_another_raga(above_sa[voiced], random)
    if random.random() < 0.25:  # film singers and keyboards leave out most gamakas
        above_sa[voiced] = median_filter(above_sa[voiced], random.choice([5, 9, 15]))
        above_sa += random.uniform(0.3, 1) * (100 * np.rint(above_sa / 100) - above_sa)
    return _as_tracked(above_sa, voiced, random)


def plain_tune(random: Random) -> tuple[np.ndarray, float]:
    """Runs up and down a catalogue raga in plain notes, with phrases that tend to end on Sa or Pa."""
    priors = np.array([raga.prior for raga in ragas()])
    raga = ragas()[random.choice(len(priors), p=priors / priors.sum())]
    lowest, highest = random.choice([-7, -5, -5, -3, 0, 0]), random.choice([9, 12, 12, 16, 19])
    up, down = (
        [note for note in range(lowest, highest + 1) if note % 12 in np.mod(scale, 12)]
        for scale in (raga.ascent, raga.descent)
    )
    pull = np.array([3, 1, 1, 1, 1, 1, 0.5, 2, 1, 1, 1, 1]) ** random.uniform(0.5, 2) * random.lognormal(
        0, 0.4, 12
    )
    beat, legato, notes, lengths = random.uniform(7, 25), random.random() < 0.3, [0.0], [10.0]
    for _ in range(int(_log_uniform(random, 6, 100))):
        here = notes[-1] if np.isfinite(notes[-1]) else notes[-2]
        goals = np.array([note for note in sorted({*up, *down}) if note != here])
        appeal = pull[goals % 12] * np.exp(-np.abs(goals - here) / 6)
        goal = random.choice(goals, p=appeal / appeal.sum())
        run = [n for n in up if here < n < goal] + [n for n in down[::-1] if goal < n < here]
        notes += [*run, goal]
        lengths += [
            *(beat * random.uniform(0.7, 1.3, len(run))),
            beat * (1 + random.random() * min(4, pull[goal % 12])),
        ]
        if not legato and random.random() < 0.2 * pull[goal % 12]:
            notes.append(np.nan)
            lengths.append(20)
    contour = np.repeat(
        100 * np.array(notes) + random.normal(0, random.uniform(0, 12), len(notes)), np.array(lengths, int)
    )
    glide = random.choice([1, 3, 5])
    contour = np.convolve(contour, np.ones(glide) / glide, mode="same")
    contour += np.sin(0.7 * np.arange(len(contour))) * max(0, random.uniform(-30, 30))
    return _as_tracked(np.nan_to_num(contour), np.isfinite(contour), random)


def real_clutter() -> np.ndarray:
    """[blocks, DRONE_BINS]: the floors of recordings that have no drone."""
    files = audio_files("pop", "speech") + audio_files("karaoke-voice")[::3]
    return np.stack([drone.drone_evidence(samples(file)[:BLOCK_SAMPLES]) for file in files])


def _drone_partials(sa_hz: float, random: Random) -> tuple[np.ndarray, np.ndarray]:
    """The partials in Hz of a tanpura or shruti box, and their heights in dB before the music masks them."""
    first = float(random.choice([3 / 4, 2 / 3, 15 / 16, 1], p=[0.76, 0.13, 0.05, 0.06]))
    strings: list[float] = [first, 1, 1 / 2]
    if random.random() < 0.25:  # a shruti box, or an instrument's own drone strings
        strings = [1, first * int(random.choice([1, 2, 2])), int(random.choice([1, 2, 2]))]
    numbers = np.arange(1, 49)
    tilt = random.uniform(-2, 7) if random.random() < 0.85 else random.uniform(8, 40)
    hz = [sa_hz * string * numbers * 2 ** (random.normal(0, 2.5) / 1200) for string in strings]
    unevenness = random.uniform(1, 6)
    db = [random.normal(0, 3) - tilt * np.log2(numbers) + random.normal(0, unevenness, 48) for _ in strings]
    return np.concatenate(hz), np.concatenate(db)


def _hum_partials(random: Random) -> tuple[np.ndarray, np.ndarray]:
    numbers = np.arange(1, 41)
    db = random.uniform(5, 35) - random.uniform(0, 9) * np.log2(numbers) + random.normal(0, 4, 40)
    db -= random.choice([0, 15, 40]) * (numbers % 2 == random.integers(2))
    return random.choice([50, 50, 60]) * (1 + random.normal(0, 0.003)) * numbers, db


def drone_example(clutter: np.ndarray, random: Random) -> tuple[np.ndarray, float]:
    """Simulated evidence [DRONE_BINS] and Sa in cents. In a third there is no drone to tell Sa."""
    sa_cents = LOWEST_SA_CENTS + random.uniform(0, 1200) + 1200 * (random.random() < 0.3)
    evidence = np.zeros(drone.DRONE_BINS)
    if random.random() < 0.67:
        # Now and then what sounds like a drone is a pedal on another note.
        pedal = random.choice([0, 700, 500, int(random.integers(12)) * 100], p=[0.96, 0.015, 0.015, 0.01])
        hz, db = _drone_partials(float(cents_to_hz(sa_cents + pedal)), random)
        octaves = np.log2(hz / random.uniform(100, 900))
        db += random.uniform(0, 12) * np.minimum(octaves, 0) + 3 * np.sin(3 * octaves + random.uniform(0, 7))
        db += _log_uniform(random, 3, 35) - db[hz < 2900].max()
        # Strings share partials; those count once.
        order = np.argsort(-db)
        kept = order[np.unique(np.rint(hz[order] / cents_to_hz(sa_cents + pedal) * 12), return_index=True)[1]]
        evidence += drone.bin_partials(hz[kept], db[kept].clip(min=0))
    if random.random() < 0.3:
        hz, db = _hum_partials(random)
        evidence += drone.bin_partials(hz, db.clip(min=0))
    if random.random() < 0.2:  # in a short clip the singer's longest note is in the floor
        note = sa_cents + random.choice([0, 700, int(random.integers(12)) * 100]) + 1200 * random.integers(2)
        evidence += drone.bin_partials(
            cents_to_hz(note) * np.arange(1, 11), random.normal(random.uniform(0, 10), 4, 10).clip(min=0)
        )
    if random.random() < 0.7:
        evidence += (
            np.roll(clutter[random.integers(len(clutter))], random.integers(-60, 60)) * random.random()
        )
    drift = random.uniform(0, 0.3)
    return np.convolve(evidence, [drift, 1 - 2 * drift, drift], mode="same"), sa_cents
