"""Spleeter's wrapper, the thesis's features and its classifiers."""

import os

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

from vecraga import Library
from vecraga.audio.decode import decode
from vecraga.audio.wav import write_wav
from vecraga.errors import VecragaError
from vecraga.runtime.workers import run_in_worker
from vecraga.voice import separation
from vecraga.voice.thesis_features import DIM, thesis_features

RATE = 16_000


def tone(hz, seconds=2.0):
    return (0.2 * np.sin(2 * np.pi * hz * np.arange(int(seconds * RATE)) / RATE)).astype(np.float32)


def write_band_splitter(folder):
    """Models with the hub's interface, to which everything above 1 kHz is the singer."""
    above = np.arange(separation.BINS) * 44_100 / 4096 > 1000
    shape = [2, "num_splits", 512, 1024]
    for name, mask in zip(separation.STEM_FILES, [above, ~above], strict=True):
        graph = helper.make_graph(
            [helper.make_node("Mul", ["x", "mask"], ["y"])],
            name,
            [helper.make_tensor_value_info("x", TensorProto.FLOAT, shape)],
            [helper.make_tensor_value_info("y", TensorProto.FLOAT, shape)],
            [numpy_helper.from_array(mask.astype(np.float32), "mask")],
        )
        model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 13)])
        onnx.save(model, folder / name)


@pytest.fixture
def band_splitter(tmp_path, monkeypatch):
    write_band_splitter(tmp_path)
    monkeypatch.setenv("VECRAGA_SPLEETER", str(tmp_path))


@pytest.mark.parametrize("gain", [1, 0.01])
def test_the_mask_lands_on_the_frequencies_that_the_model_means(band_splitter, gain):
    singer, backing = tone(1060, 13), tone(940, 13)
    vocals = separation.separate_vocals(gain * (singer + backing))
    assert vocals.dtype == np.float32
    np.testing.assert_allclose(vocals[2000:-2000] / gain, singer[2000:-2000], atol=2e-3)


@pytest.mark.parametrize("block", [np.zeros(RATE, np.float32), np.ones(1, np.float32)])
def test_silence_and_a_single_sample_are_separated_and_described(band_splitter, block):
    pytest.importorskip("opensmile")
    vocals = separation.separate_vocals(block)
    assert vocals.shape == block.shape
    assert np.isfinite(thesis_features(vocals)).all()


def test_a_folder_without_the_model_is_named(tmp_path, monkeypatch):
    monkeypatch.setenv("VECRAGA_SPLEETER", str(tmp_path))
    with pytest.raises(VecragaError, match=r"vocals\.onnx does not exist"):
        separation.model_files()


def test_offline_the_error_offers_a_folder(monkeypatch):
    from huggingface_hub.errors import LocalEntryNotFoundError

    def offline(*_, **__):
        raise LocalEntryNotFoundError("offline")

    monkeypatch.delenv("VECRAGA_SPLEETER", raising=False)
    monkeypatch.setattr("huggingface_hub.hf_hub_download", offline)
    with pytest.raises(VecragaError, match="VECRAGA_SPLEETER"):
        separation.model_files()


@pytest.mark.skipif("VECRAGA_SPLEETER" not in os.environ, reason="needs Spleeter in $VECRAGA_SPLEETER")
def test_spleeter_recovers_a_real_voice(corpus):
    voice, backing = (
        decode(corpus / "audio" / stem / "Ani_1.opus")[: 11 * RATE]
        for stem in ("karaoke-voice", "karaoke-backing")
    )
    error = separation.separate_vocals(voice + backing) - voice
    assert np.sum(error**2) < np.sum(backing**2) / 4


def test_features_describe_each_15_s_apart():
    pytest.importorskip("opensmile")
    features = thesis_features(np.concatenate([tone(220, 15), tone(440, 1)]))
    assert features.shape == (2, DIM)
    semitones_above_27_5_hz = features[:, 10]
    np.testing.assert_allclose(semitones_above_27_5_hz, [36, 48], atol=1.5)


def test_each_classifier_learns_a_feature_however_small_its_scale():
    pytest.importorskip("xgboost")
    random = np.random.default_rng(0)
    classes = np.arange(60) % 3
    features = np.column_stack([classes * 1e-3, random.normal(0, 1e3, 60)])
    labels = np.array(["a", "b", "c"])[classes]
    answers = run_in_worker(
        "vecraga.learning.thesis_classifiers:cross_classify", features, labels, np.arange(60) % 2
    )
    assert set(answers) == {"svc", "ann", "xgboost"}
    assert all((answer == labels).mean() > 0.9 for answer in answers.values())


def test_a_thesis_library_names_singers_from_its_30_features(band_splitter, music, song, tmp_path):
    pytest.importorskip("opensmile")
    for path in [*music.glob("*/Kalyani.wav"), *music.glob("*/Mohanam.wav")]:
        write_wav(tmp_path / "music" / path.parent.name / path.name, decode(path)[: 9 * RATE])
    library = Library(tmp_path / "library")
    assert library.ingest(tmp_path / "music", recipe="thesis", pattern="{singer}/*", workers=1).added == 4
    state = library.state()
    stored = state.windows(state.recordings().values(), "voice")
    assert {windows.vectors.shape for windows in stored.values()} == {(1, DIM)}
    assert library.query(song, end_s=9).singer.candidates[0].name == "Low voice"

    for path in (tmp_path / "music").glob("*/*.wav"):
        library.label(path, content="vocal", start_s=0, end_s=8)
    scores = library.evaluate().scores
    assert {"svc", "ann", "xgboost", "cosine max"} < set(scores["singer"].other_methods)
    assert scores["timeline"].other_methods["svc"] == {"15 s": 1}


def test_a_library_changes_recipe_only_with_refresh_and_then_remembers(
    band_splitter, music, tmp_path, vecraga
):
    clip = tmp_path / "clip.wav"
    write_wav(clip, decode(music / "Low voice" / "Kalyani.wav")[: 5 * RATE])
    library = Library()

    def features():
        state = library.state()
        (recording,) = state.recordings().values()
        return state.features(recording).arrays

    library.ingest(clip)
    mixed = features()
    refused = vecraga("ingest", clip, "--separate")
    assert refused.code == 2
    assert "--refresh" in refused.err
    assert vecraga("ingest", clip, "--separate", "--refresh").code == 0
    library.ingest(clip, refresh=True)
    assert np.array_equal(features()["content"], mixed["content"])
    assert not np.allclose(features()["statistics"], mixed["statistics"], atol=0.01)


def test_without_spleeter_no_library_is_started(music, tmp_path, monkeypatch, vecraga):
    monkeypatch.setenv("VECRAGA_SPLEETER", str(tmp_path))
    assert vecraga("ingest", music, "--separate").code == 1
    assert vecraga("ingest", music, "--recipe", "mine").code == 2
    assert not Library().exists
