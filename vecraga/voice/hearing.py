"""Listening to one block: what it holds each half second, and voice statistics each 5 s."""

import hashlib
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file

from vecraga.audio.windows import SAMPLE_RATE
from vecraga.networks.runtime import Architecture, Network
from vecraga.networks.shipped import Weights, under, weights_path
from vecraga.voice.contents import CONTENTS, FRAME_S, SILENCE, stored_content
from vecraga.voice.spectrogram import mel_chunks
from vecraga.voice.whisper_weights import whisper_weights

__all__ = ["CONTENTS", "NETWORKS", "VERSION", "VoiceFrames", "VoiceModel", "hear_block", "voice_model"]

_RECIPE = 1  # raise this when the code changes what is heard
_CHUNK = Architecture("voice-chunk", "vecraga.voice.network:build_chunk_network")
_CONTEXT = Architecture("voice-context", "vecraga.voice.network:build_context_network", dynamic_axis=1)
_INAUDIBLE_DBFS = -90
_INAUDIBLE_BELOW_LOUDEST_DB = 55


@dataclass(frozen=True)
class VoiceFrames:
    content: np.ndarray
    """uint8 `[half seconds, 4]`: the probabilities of `CONTENTS`, in 255ths."""
    content_features: np.ndarray
    """int8 `[half seconds, 32]`, from which a user's labels adapt `content`."""
    statistics: np.ndarray
    """float16 `[5 s chunks, DIM]`. A weighted sum of rows is the voice of those chunks."""


@dataclass(frozen=True, eq=False)
class VoiceModel:
    version: str
    chunk_network: Network
    context_network: Network
    centre: np.ndarray
    projection: np.ndarray


@cache
def voice_model(folder: Path) -> VoiceModel:
    """The model whose two weight files are in `folder`. The benchmarks load held-out models this way."""
    heads, space = folder / "voice-heads.safetensors", folder / "voice-space.safetensors"
    version = f"{_RECIPE}-{hashlib.sha256(heads.read_bytes() + space.read_bytes()).hexdigest()[:10]}"
    arrays = {name: array.astype(np.float32) for name, array in load_file(space).items()}
    return VoiceModel(
        version,
        Network(_CHUNK, version, partial(_chunk_weights, heads), int8=True),
        Network(_CONTEXT, version, partial(_context_weights, heads)),
        arrays["centre"],
        arrays["projection"],
    )


def _chunk_weights(heads: Path) -> Weights:
    return load_file(heads) | {f"whisper.{name}": array for name, array in whisper_weights().items()}


def _context_weights(heads: Path) -> Weights:
    return under("context.", load_file(heads))


SHIPPED = voice_model(weights_path("voice-heads").parent)
VERSION = SHIPPED.version
NETWORKS = (SHIPPED.chunk_network, SHIPPED.context_network)


def hear_block(samples: np.ndarray, *, device: str = "cpu", model: VoiceModel = SHIPPED) -> VoiceFrames:
    """Hear mono 16 kHz samples, at least one and usually 30 s of them, at any level."""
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
        ((raw - model.centre) @ model.projection).astype(np.float16),
    )


def _inaudible(samples: np.ndarray) -> np.ndarray:
    """Per half second. The network cannot tell, since it hears every chunk at one level."""
    frame = round(FRAME_S * SAMPLE_RATE)
    power = np.array([samples[start : start + frame].var() for start in range(0, len(samples), frame)])
    level_db = 10 * np.log10(power + 1e-20)
    return level_db < max(_INAUDIBLE_DBFS, level_db.max() - _INAUDIBLE_BELOW_LOUDEST_DB)
