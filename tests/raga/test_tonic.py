import numpy as np
import pytest

from vecraga.raga.contour import hz_to_cents
from vecraga.raga.drone import BIN_CENTS, DRONE_BINS, LOWEST_CENTS, drone_evidence
from vecraga.raga.tonic import tonic_candidates

NO_DRONE = np.zeros((1, DRONE_BINS), np.float16)
MAYAMALAVAGAULA = [
    [0, 1, 4, 5, 7],
    [7, 8, 7, 5, 4, 1, 0],
    [0, -1, 0, 1, 4, 1, 0],
    [4, 5, 7, 8, 11, 12],
    [12, 13, 12, 11, 8, 7],
    [7, 5, 4, 5, 4, 1, 0],
]
# Mohanam's notes, with none favoured: five ragas share them, each from another Sa.
PENTATONIC = [[0, 2, 4, 7, 9][start:] + [0, 2, 4, 7, 9][:start] for start in range(5)]


def sung(phrases, tonic_hz):
    """Each phrase's notes, the last one held, and a breath."""
    parts = []
    for phrase in phrases * 2:
        notes = hz_to_cents(tonic_hz) + 100 * np.array(phrase)
        parts += [np.repeat(notes, 15), np.full(40, notes[-1]), np.zeros(20)]
    return np.rint(np.concatenate(parts)).astype(np.int16)


def steady(fundamentals_hz, *, seconds=8):
    time_s = np.arange(seconds * 16000) / 16000
    sound = sum(
        np.sin(2 * np.pi * hz * k * time_s + hz * k) / k for hz in fundamentals_hz for k in range(1, 13)
    )
    return (0.05 * sound + np.random.default_rng(0).normal(0, 0.02, len(time_s))).astype(np.float32)


def cents_off(candidate, hz):
    return abs(hz_to_cents(candidate.hz) - hz_to_cents(hz))


def class_off(candidate, hz):
    return abs((cents_off(candidate, hz) + 600) % 1200 - 600)


def test_evidence_marks_a_steady_partial_at_its_pitch_at_any_level():
    evidence = drone_evidence(steady([147.3])).astype(float)
    cents = LOWEST_CENTS + BIN_CENTS * np.arange(DRONE_BINS)
    near = np.abs(cents - hz_to_cents(3 * 147.3)) < 40
    assert np.average(cents[near], weights=evidence[near]) == pytest.approx(hz_to_cents(3 * 147.3), abs=1)
    np.testing.assert_allclose(drone_evidence(steady([147.3]) / 100), evidence, atol=0.1)


@pytest.mark.parametrize("samples", [np.zeros(160000), np.ones(1), np.zeros(0), steady([150], seconds=1)])
def test_silence_and_short_blocks_give_no_evidence(samples):
    evidence = drone_evidence(samples.astype(np.float32))
    assert evidence.shape == (DRONE_BINS,)
    assert evidence.dtype == np.float16
    assert not evidence.any()


def test_silence_in_a_block_does_not_hide_its_drone():
    sound = steady([147.3])
    padded = drone_evidence(np.pad(sound, (0, 2 * len(sound)))).astype(float)
    assert np.corrcoef(padded, drone_evidence(sound))[0, 1] > 0.95


@pytest.mark.parametrize("tonic_hz", [123.0, 146.8, 211.3, 523.3])
def test_melody_alone_gives_the_tonic_in_its_own_octave(tonic_hz):
    assert cents_off(tonic_candidates(sung(MAYAMALAVAGAULA, tonic_hz), NO_DRONE)[0], tonic_hz) < 4


@pytest.mark.parametrize(
    "strings",
    [(3 / 4, 1, 1 / 2), (2 / 3, 1, 1 / 2), (15 / 16, 1, 1 / 2), (1, 3 / 2, 2)],
    ids=["Pa", "Ma", "Ni", "shruti box"],
)
@pytest.mark.parametrize("degree", [0, 2, 9])
def test_the_drone_settles_what_the_melody_leaves_open(strings, degree):
    tonic_hz = 131.0 * 2 ** (degree / 12)
    drone = drone_evidence(steady([tonic_hz * ratio for ratio in strings]))
    assert class_off(tonic_candidates(sung(PENTATONIC, 131.0), drone[None])[0], tonic_hz) < 3


@pytest.mark.parametrize("mains_hz", [50, 60, 100, 120])
def test_mains_hum_is_no_drone(mains_hz):
    hum = drone_evidence(steady([mains_hz]))
    best = tonic_candidates(sung(MAYAMALAVAGAULA, 141.0), hum[None])[0]
    assert cents_off(best, 141.0) < 10
    assert best.probability > 0.7


def test_added_silence_changes_nothing():
    cents, drone = sung(MAYAMALAVAGAULA, 165.0), drone_evidence(steady([165.0, 247.5]))[None]
    padded = tonic_candidates(np.pad(cents, (3000, 1500)), np.pad(drone, ((2, 1), (0, 0))))
    assert padded == tonic_candidates(cents, drone)


def test_candidates_are_distinct_and_doubt_shows():
    found = tonic_candidates(sung(PENTATONIC, 131.0), NO_DRONE, top=5)
    probabilities = [candidate.probability for candidate in found]
    assert len(found) == 5
    assert probabilities == sorted(probabilities, reverse=True)
    assert sum(probabilities) <= 1 + 1e-6
    assert probabilities[0] < 0.9
    assert all(class_off(other, found[0].hz) > 50 for other in found[1:])


@pytest.mark.parametrize("cents", [np.zeros(0), np.zeros(1500), np.full(10, 3000)])
def test_no_melody_has_no_tonic(cents):
    assert tonic_candidates(cents.astype(np.int16), drone_evidence(steady([165.0]))[None]) == []
