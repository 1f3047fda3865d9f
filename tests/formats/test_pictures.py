import shutil

import numpy as np
import pytest

from vecraga.audio.wav import write_wav


@pytest.mark.filterwarnings("error::UserWarning")
def test_any_name_is_drawn_quietly(library, music, vecraga, tmp_path, caplog):
    from matplotlib.image import imread

    path = shutil.copy(music / "Low voice" / "Kalyani.wav", tmp_path / "கல்யாணி राग $_{$ 音.wav")
    run = vecraga("query", path, "--plot", tmp_path / "out.png", "--json")
    assert (run.code, run.json[0]["contour"]) == (0, None)
    assert not [record for record in caplog.records if "findfont" in record.getMessage()]
    assert imread(tmp_path / "out.png").std() > 0.05


def test_silence_has_a_picture_too(vecraga, tmp_path):
    write_wav(tmp_path / "silence.wav", np.zeros(16000, np.float32))
    assert vecraga("query", tmp_path / "silence.wav", "--plot", tmp_path / "out.svg").code == 0
    assert "No melody" in (tmp_path / "out.svg").read_text("utf-8")


def test_wrong_requests(vecraga, song, tmp_path):
    assert vecraga("query", song, "--plot", tmp_path / "out.wav").code == 2
    assert vecraga("query", song, song, "--plot", tmp_path / "out.png").code == 2
