import numpy as np
import pytest

from vecraga.raga.contour import cents_to_hz, hz_to_cents
from vecraga.raga.pitch import track_pitch
from vecraga.runtime.workers import run_in_worker

TIME_S = np.arange(6 * 16000) / 16000
INSIDE = slice(5, -5)


def tone(cents, harmonics=10):
    """Sound [samples] of unit level, from a pitch for each sample."""
    hz = cents_to_hz(np.broadcast_to(cents, TIME_S.shape))
    phase = 2 * np.pi * np.cumsum(hz) / 16000
    sound = sum(np.sin(k * phase) / k * (k * hz < 7500) for k in range(1, harmonics + 1))
    return (sound / sound.std()).astype(np.float32)


def gamakas(tonic_hz):
    notes = np.array([0, 200, 400, 700, 900, 1200, 700, 400])[(TIME_S / 0.75).astype(int)]
    return hz_to_cents(tonic_hz) + notes + 90 * np.sin(2 * np.pi * 5 * TIME_S)


def drone(tonic_hz):
    sound = sum(tone(hz_to_cents(tonic_hz * ratio), 20) for ratio in (0.5, 0.75, 1))
    return sound / sound.std()


def drums(tonic_hz):
    age_s = TIME_S % 0.23
    ring = sum(np.sin(2 * np.pi * tonic_hz * k * age_s) / k for k in (1.07, 2, 3, 4)) * np.exp(-age_s / 0.08)
    sound = ring + np.random.default_rng(0).normal(size=len(TIME_S)) * np.exp(-age_s / 0.01)
    return (sound / sound.std()).astype(np.float32)


@pytest.mark.parametrize(
    ("hz", "harmonics"), [(123, 10), (146.8, 10), (220, 1), (440, 1), (452, 4), (1046, 2), (1750, 1)]
)
def test_a_steady_tone_gives_its_pitch(hz, harmonics):
    cents, _ = track_pitch(0.1 * tone(hz_to_cents(hz), harmonics))
    assert np.mean(cents > 0) > 0.9
    assert np.median(cents[cents > 0]) == pytest.approx(hz_to_cents(hz), abs=15)


def test_a_very_low_melody_is_followed():
    sung = gamakas(64)
    assert np.mean(np.abs(track_pitch(tone(sung))[0] - sung[::320]) < 50) > 0.8


@pytest.mark.parametrize("tonic_hz", [130, 215, 520])
def test_gamakas_are_followed_on_time_over_drone_and_drums(tonic_hz):
    sung = gamakas(tonic_hz)
    cents, _ = track_pitch(0.1 * (tone(sung) + 0.4 * drone(130) + 0.7 * drums(130)))
    assert np.mean(np.abs(cents - sung[::320])[INSIDE] < 30) > 0.85


@pytest.mark.parametrize(
    "sound",
    [drone(147), drums(147), np.random.default_rng(0).normal(size=48000), np.zeros(48000), np.ones(48000)],
    ids=["drone", "drums", "noise", "silence", "offset"],
)
def test_no_melody_is_unvoiced(sound):
    assert np.mean(track_pitch(0.1 * sound.astype(np.float32))[0] > 0) < 0.05


def test_level_does_not_matter_and_pauses_are_unvoiced():
    sound = 0.1 * tone(gamakas(147)) * ((TIME_S < 2) | (TIME_S > 3))
    cents, confidence = track_pitch(sound)
    assert not cents[105:145].any()
    assert confidence[105:145].max() < 50 < 200 < np.median(confidence[:95])
    np.testing.assert_allclose(track_pitch(sound / 100)[0], cents, atol=1)


@pytest.mark.parametrize("length", [0, 1, 2, 320, 321, 1000, 80_000, 80_001])
def test_every_length_gives_a_frame_for_each_20_ms(length):
    cents, confidence = track_pitch(tone(3000)[:length])
    assert cents.shape == confidence.shape == (-(-length // 320),)
    assert (cents.dtype, confidence.dtype) == (np.int16, np.uint8)


def test_torch_agrees_with_the_export():
    sound = tone(gamakas(147)) + 0.3 * drone(147)
    # Any device name but "cpu" takes the path that CUDA takes.
    cents, confidence = run_in_worker("vecraga.raga.pitch:track_pitch", sound, device="cpu:0")
    np.testing.assert_allclose(cents, track_pitch(sound)[0], atol=1)
    np.testing.assert_allclose(confidence.astype(int), track_pitch(sound)[1], atol=1)
