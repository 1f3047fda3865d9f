"""The raga paper's chromagram."""

import numpy as np
import pytest

from vecraga.audio.spans import Span
from vecraga.raga.chroma import fine_chroma, tonic_chroma


def notes(tonic_hz, semitones):
    seconds = np.arange(16_000) / 16_000
    tones = [np.sin(2 * np.pi * tonic_hz * 2 ** (step / 12) * seconds) for step in semitones]
    return np.concatenate(tones).astype(np.float32)


@pytest.mark.parametrize("tonic_hz", [220.0, 226.4, 311.1])  # 226.4 lies midway between two keys
@pytest.mark.parametrize("gain", [1, 0.01])
def test_notes_land_on_their_svaras_whatever_the_tonic(tonic_hz, gain):
    chroma = tonic_chroma(fine_chroma(gain * notes(tonic_hz, [0, 4, 7, 14])), tonic_hz, Span(0, 4))
    middles = chroma[[15, 47, 78, 109]]
    assert chroma.shape == (938, 12)
    assert middles.argmax(axis=1).tolist() == [0, 4, 7, 2]
    assert np.sort(middles)[:, -2].max() < 0.5


@pytest.mark.parametrize(("length", "frames"), [(1, 1), (480_000, 938)])
def test_silence_has_no_pitch_class(length, frames):
    fine = fine_chroma(np.zeros(length, np.float32))
    assert fine.shape == (frames, 36)
    assert not tonic_chroma(fine, 150, Span(0, 30)).any()
