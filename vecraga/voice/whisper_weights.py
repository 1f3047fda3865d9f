"""Whisper-tiny's weights, from the Hugging Face hub or a local folder."""

import os
from pathlib import Path

import numpy as np
from safetensors import SafetensorError, safe_open

from vecraga.errors import VecragaError
from vecraga.voice.spectrogram import CHUNK_FRAMES

HUB_REPOSITORY = "openai/whisper-tiny"
HUB_REVISION = "169d4a4341b33bc18d8881c4b69c2e104e1cc0af"
FOLDER_VARIABLE = "VECRAGA_WHISPER"
WIDTH = 384
BLOCKS = 2
_FILE = "model.safetensors"
_ENCODER = "model.encoder."
_ADVICE = f"set {FOLDER_VARIABLE} to a folder that holds {_FILE} from https://huggingface.co/{HUB_REPOSITORY}"


def whisper_weights() -> dict[str, np.ndarray]:
    """The convolutions and first blocks of the encoder, named and shaped as `WhisperStart` has them."""
    path = _weights_file()
    used = tuple(_ENCODER + part for part in ("conv", *(f"layers.{block}." for block in range(BLOCKS))))
    try:
        with safe_open(path, "np") as file:
            names = [name for name in file.keys() if name.startswith(used)]  # noqa: SIM118 (not a dict)
            weights = {name.removeprefix(_ENCODER): file.get_tensor(name) for name in names}
            positions = file.get_tensor(f"{_ENCODER}embed_positions.weight")
        weights["positions"] = positions[: CHUNK_FRAMES // 2].reshape(CHUNK_FRAMES // 2, WIDTH)
        for name in ("conv1.weight", "conv2.weight"):
            weights[name] = weights[name].swapaxes(1, 2).reshape(WIDTH, -1)
    except (OSError, SafetensorError, KeyError, ValueError) as error:
        raise VecragaError(f"{path} cannot be read as Whisper-tiny: {_ADVICE}.") from error
    return weights


def _weights_file() -> Path:
    if folder := os.environ.get(FOLDER_VARIABLE):
        return Path(folder).expanduser() / _FILE
    from huggingface_hub import hf_hub_download

    try:
        # With a commit as the revision, a cached file is used without a network call.
        return Path(hf_hub_download(HUB_REPOSITORY, _FILE, revision=HUB_REVISION))
    except Exception as error:  # what the hub's client raises depends on its HTTP library
        raise VecragaError(
            f"Whisper-tiny (151 MB) could not be downloaded. Connect and try again, or {_ADVICE}."
        ) from error
