"""The voice model: our own layers on the first blocks of Whisper-tiny's encoder.

It gives a block's content (vocal, instrumental, speech or silence) for each half second, and voice statistics
for each 5 s.
"""

import hashlib
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import load_file

from vecraga.audio.spans import SAMPLE_RATE
from vecraga.errors import VecragaError
from vecraga.runtime.networks import Architecture, Network
from vecraga.runtime.weights import HubModel, Weights, weights_path, with_prefix
from vecraga.voice.spectrogram import CHUNK_FRAMES, mel_chunks
from vecraga.voice.timeline import CONTENTS, FRAME_S, SILENCE, stored_content

WHISPER = HubModel(
    "Whisper-tiny (151 MB)",
    "openai/whisper-tiny",
    "169d4a4341b33bc18d8881c4b69c2e104e1cc0af",
    ("model.safetensors",),
    "VECRAGA_WHISPER",
)
WIDTH = 384
BLOCKS = 2
_ENCODER_PREFIX = "model.encoder."

_CODE_VERSION = 1  # raise this when the code changes the model's output
_CHUNK_ARCHITECTURE = Architecture("voice-chunk", "vecraga.voice.nets.heads:build_chunk_network")
_EARLIER_ARCHITECTURE = Architecture("voice-1-chunk", "vecraga.voice.nets.heads:build_earlier_chunk_network")
_CONTEXT_ARCHITECTURE = Architecture(
    "voice-context", "vecraga.voice.nets.heads:build_context_network", dynamic_axis=1
)
_INAUDIBLE_DBFS = -90
_INAUDIBLE_BELOW_LOUDEST_DB = 55


@dataclass(frozen=True)
class VoiceFrames:
    """The voice model's output for one block."""

    content: np.ndarray
    """uint8 `[half seconds, 4]`: the probabilities of `CONTENTS`, in 255ths."""
    content_features: np.ndarray
    """int8 `[half seconds, 32]`, from which a user's labels adapt `content`."""
    statistics: np.ndarray
    """float16 `[5 s chunks, DIM]`. A weighted sum of rows is the voice of those chunks."""


@dataclass(frozen=True, eq=False)
class VoiceModel:
    version: str
    folder: Path
    chunk_network: Network
    context_network: Network
    centre: np.ndarray
    float_centre: np.ndarray
    """For CUDA, which does not run the network in int8 and so lacks its offset."""
    projection: np.ndarray

    @property
    def networks(self) -> tuple[Network, Network]:
        return self.chunk_network, self.context_network

    @property
    def singer_calibration(self) -> np.ndarray:
        return load_file(self.folder / "singer-calibration.safetensors")["terms"]


@cache
def voice_model(folder: Path, architecture: Architecture = _CHUNK_ARCHITECTURE) -> VoiceModel:
    """The model whose two weight files are in `folder`. The benchmarks load held-out models this way."""
    heads, space = folder / "voice-heads.safetensors", folder / "voice-space.safetensors"
    version = f"{_CODE_VERSION}-{hashlib.sha256(heads.read_bytes() + space.read_bytes()).hexdigest()[:10]}"
    arrays = {name: array.astype(np.float32) for name, array in load_file(space).items()}
    return VoiceModel(
        version,
        folder,
        chunk_network(heads, architecture),
        Network(_CONTEXT_ARCHITECTURE, version, partial(_context_weights, heads)),
        arrays["centre"],
        arrays.get("float_centre", arrays["centre"]),
        arrays["projection"],
    )


def chunk_network(heads: Path, architecture: Architecture = _CHUNK_ARCHITECTURE) -> Network:
    version = hashlib.sha256(heads.read_bytes()).hexdigest()[:10]
    return Network(architecture, version, partial(_chunk_weights, heads), int8=True)


def _chunk_weights(heads: Path) -> Weights:
    """Ours, and Whisper's with our updates of low rank added."""
    ours, whisper = load_file(heads), whisper_weights()
    for name, up in with_prefix("updates.", ours).items():
        if (layer := name.removesuffix(".up")) != name:
            whisper[f"{layer}.weight"] += up.astype(np.float32) @ ours[f"updates.{layer}.down"]
    return ours | {f"whisper.{name}": array for name, array in whisper.items()}


def _context_weights(heads: Path) -> Weights:
    return with_prefix("context.", load_file(heads))


SHIPPED = voice_model(weights_path("voice-heads").parent)
EARLIER = voice_model(SHIPPED.folder / "voice-1", _EARLIER_ARCHITECTURE)
"""A library that this model analysed keeps it until `ingest --refresh`: two models' voices cannot be compared."""


def analyse_block(samples: np.ndarray, *, device: str = "cpu", model: VoiceModel = SHIPPED) -> VoiceFrames:
    """Analyse mono 16 kHz samples, at least one and usually 30 s of them, at any level."""
    chunks = mel_chunks(samples)
    # One chunk at a time fits a CPU's cache, and its int8 scales then do not depend on its neighbours.
    batches = np.split(chunks, len(chunks)) if device == "cpu" else [chunks]
    outputs = [model.chunk_network.run(batch, device=device) for batch in batches]
    summaries, raw = (np.concatenate(parts) for parts in zip(*outputs, strict=True))
    logits, features = model.context_network.run(np.concatenate(summaries)[None], device=device)
    inaudible = _inaudible(samples)
    content = stored_content(logits[0, : len(inaudible)])
    content[inaudible] = 255 * (np.arange(len(CONTENTS)) == SILENCE)
    return VoiceFrames(
        content,
        np.rint(127 * features[0, : len(inaudible)]).astype(np.int8),
        ((raw - (model.centre if device == "cpu" else model.float_centre)) @ model.projection).astype(
            np.float16
        ),
    )


def whisper_weights() -> dict[str, np.ndarray]:
    """The convolutions and first blocks of the encoder, named and shaped as `WhisperStart` has them."""
    (path,) = WHISPER.paths()
    used = tuple(
        _ENCODER_PREFIX + part for part in ("conv", *(f"layers.{block}." for block in range(BLOCKS)))
    )
    try:
        with safe_open(path, "np") as file:
            names = [name for name in file.keys() if name.startswith(used)]  # noqa: SIM118 (not a dict)
            weights = {name.removeprefix(_ENCODER_PREFIX): file.get_tensor(name) for name in names}
            positions = file.get_tensor(f"{_ENCODER_PREFIX}embed_positions.weight")
        weights["positions"] = positions[: CHUNK_FRAMES // 2].reshape(CHUNK_FRAMES // 2, WIDTH)
        for name in ("conv1.weight", "conv2.weight"):
            weights[name] = weights[name].swapaxes(1, 2).reshape(WIDTH, -1)
    except (OSError, SafetensorError, KeyError, ValueError) as error:
        raise VecragaError(f"{path} cannot be read as Whisper-tiny: {WHISPER.advice}.") from error
    return weights


def _inaudible(samples: np.ndarray) -> np.ndarray:
    """A flag per half second. The network cannot tell, because each chunk is normalised to one level."""
    frame = round(FRAME_S * SAMPLE_RATE)
    power = np.array([samples[start : start + frame].var() for start in range(0, len(samples), frame)])
    level_db = 10 * np.log10(power + 1e-20)
    return level_db < max(_INAUDIBLE_DBFS, level_db.max() - _INAUDIBLE_BELOW_LOUDEST_DB)
