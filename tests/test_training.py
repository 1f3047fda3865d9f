import pytest

from vecraga.runtime.workers import run_in_worker


@pytest.fixture(scope="module")
def measured():
    return run_in_worker("voice_training_checks:measure")


def test_augmentation_keeps_the_timing_and_survives_silence(measured):
    assert measured["click_samples"] == {9000}
    assert measured["silence_survives"]


def test_the_space_ignores_what_changes_within_a_singer(measured):
    assert measured["voices_found"] > 0.95


def test_leaving_a_set_out_leaves_all_of_it_out(measured):
    with_voices, without = measured["vocal_frames"]
    assert with_voices > 0
    assert without == 0


def test_the_network_learns_from_scenes(measured):
    assert measured["every_frame_has_an_answer"]
    assert max(measured["loss_ratios"][:4]) < 1
