import math

import numpy as np
import pytest

from training.corpus import audio_files, samples
from vecraga.audio.spans import SAMPLE_RATE
from vecraga.errors import VecragaError
from vecraga.numerics import unit
from vecraga.raga.catalogue import by_key
from vecraga.raga.synthesis import Voice, perform
from vecraga.runtime.workers import run_in_worker
from vecraga.voice.embedding import DIM
from vecraga.voice.model import analyse_block
from vecraga.voice.spectrogram import mel_chunks
from vecraga.voice.timeline import CONTENTS, SILENCE, VOCAL, frame_contents


@pytest.fixture(scope="module")
def singing():
    return perform(by_key("carnatic/kalyani"), Voice(150), 10)


def contents(audio):
    return frame_contents(analyse_block(audio).content)


def voice(audio):
    return unit(analyse_block(audio).statistics.astype(np.float32).sum(axis=0))


def test_a_tone_lands_in_its_mel_band():
    tone = np.sin(2 * np.pi * 1000 * np.arange(SAMPLE_RATE, dtype=np.float32) / SAMPLE_RATE)
    assert set(mel_chunks(tone)[0, 5:95].argmax(axis=1)) == {26}


@pytest.mark.parametrize("count", [1, 199, 8000, 8001, 80_001])
def test_any_length_gives_its_rows(singing, count):
    frames = analyse_block(singing[:count])
    assert (frames.content.shape, frames.content.dtype) == ((math.ceil(count / 8000), 4), np.uint8)
    assert (len(frames.content_features), frames.content_features.dtype) == (len(frames.content), np.int8)
    assert (frames.statistics.shape, frames.statistics.dtype) == (
        (math.ceil(count / 80_000), DIM),
        np.float16,
    )
    assert np.isfinite(frames.statistics).all()


def test_digital_silence_is_silence_alone_and_beside_singing(singing):
    silence = np.zeros(6 * SAMPLE_RATE, np.float32)
    assert np.isfinite(analyse_block(silence).statistics).all()
    assert set(contents(silence)) == {SILENCE}
    found = contents(np.concatenate([silence, singing]))
    assert set(found[:12]) == {SILENCE}
    assert np.mean(found[12:] == VOCAL) > 0.8


def test_noise_is_not_music():
    assert set(contents(np.random.default_rng(0).normal(0, 0.05, 5 * SAMPLE_RATE).astype(np.float32))) == {
        SILENCE
    }


def test_level_does_not_matter(singing):
    assert np.array_equal(contents(singing), contents(singing / 100))
    assert voice(singing) @ voice(singing / 100) > 0.98


def test_in_another_piece_a_voice_is_nearer_itself_than_another_voice(singing):
    again = perform(by_key("carnatic/mohanam"), Voice(150), 10, seed=1)
    other = perform(by_key("carnatic/mohanam"), Voice(150, 1.2), 10, seed=1)
    assert voice(singing) @ voice(again) > voice(singing) @ voice(other)


def test_a_folder_without_whisper_says_what_to_do(tmp_path, monkeypatch):
    monkeypatch.setenv("VECRAGA_WHISPER", str(tmp_path))
    with pytest.raises(VecragaError, match=r"VECRAGA_WHISPER to a folder that holds model\.safetensors"):
        run_in_worker("vecraga.voice.model:whisper_weights")


def test_offline_without_whisper_says_what_to_do(tmp_path, monkeypatch):
    monkeypatch.delenv("VECRAGA_WHISPER", raising=False)
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path))
    with pytest.raises(VecragaError, match="Connect and try again, or set VECRAGA_WHISPER"):
        run_in_worker("vecraga.voice.model:whisper_weights")


@pytest.mark.parametrize(
    ("name", "content"), [("chalan", "vocal"), ("instrument", "instrumental"), ("speech", "speech")]
)
def test_the_shipped_weights_hear_real_recordings(corpus, name, content):
    """A check of the weights and their export. The model was trained on these: it is no measure of accuracy."""
    found = contents(samples(audio_files(name)[0])[: 20 * SAMPLE_RATE])
    assert CONTENTS[np.bincount(found).argmax()] == content
