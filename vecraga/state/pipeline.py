"""The models that a library uses, and `analyse`, the one step that needs a file's audio.

`Pipeline` says which stored results are current, which can be
recomputed without audio, and which vectors may be compared.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from vecraga.audio.files import is_pitch_track
from vecraga.audio.spans import BLOCK_S, SAMPLE_RATE, Span
from vecraga.errors import VecragaError
from vecraga.raga import chroma, drone, evidence, items, phrases, pitch, renditions, tonic
from vecraga.raga import embedding as raga_embedding
from vecraga.raga.contour import HOP_S
from vecraga.raga.embedding import CNN_LSTM, OwnModel
from vecraga.raga.pitch_tracks import read_pitch_track, track_id
from vecraga.runtime.networks import Network, prepare_networks
from vecraga.runtime.threads import map_on_threads
from vecraga.state.records import PITCH_TRACK, Features, Recording
from vecraga.store.tables import window_table
from vecraga.voice import embedding as voice_embedding
from vecraga.voice import model as voice_model
from vecraga.voice import separation, thesis_features, timeline
from vecraga.voice.timeline import CONTENTS, FRAME_S, INSTRUMENTAL, VOCAL

if TYPE_CHECKING:
    from vecraga.audio.decode import Identity

VOICE_RECIPES = {
    "default": "",
    "separate": f"+{separation.VERSION}",
    "thesis": f"+{separation.VERSION}+{thesis_features.VERSION}",
}
"""The ways to describe a voice, and what each adds to the voice model's version."""
_MAX_THREADS = 8
"""Decoding is serial, and feeds no more than this many."""


class FeatureExtractor(NamedTuple):
    version: str
    arrays: tuple[str, ...]
    extract: Callable[[np.ndarray, str], tuple[np.ndarray, ...]]
    """From one block's samples and a device, the rows of each array."""
    networks: tuple[Network, ...] = ()


@dataclass(frozen=True)
class Pipeline:
    voice_recipe: str = "default"
    raga_model: OwnModel | None = None
    """None for the shipped model, which finds the tonics and items in either case."""
    keeps_earlier_voices: bool = False

    @property
    def voices(self) -> voice_model.VoiceModel:
        return voice_model.EARLIER if self.keeps_earlier_voices else voice_model.SHIPPED

    @property
    def voice_version(self) -> str:
        return self.voices.version + VOICE_RECIPES[self.voice_recipe]

    @property
    def needs_chroma(self) -> bool:
        return self.raga_model is not None and self.raga_model.kind == CNN_LSTM

    @property
    def extractors(self) -> list[FeatureExtractor]:
        always = [
            FeatureExtractor(pitch.VERSION, ("cents", "confidence"), _pitch, pitch.NETWORKS),
            FeatureExtractor(drone.VERSION, ("drone",), _drone),
            FeatureExtractor(
                self.voice_version,
                ("content", "content_features", "statistics"),
                partial(_voice, self.voices, self.voice_recipe),
                self.voices.networks,
            ),
        ]
        return (
            [*always, FeatureExtractor(chroma.VERSION, ("chroma",), _chroma)] if self.needs_chroma else always
        )

    def prepare(self, path: Path) -> None:
        """Download and assemble the networks that this file needs, before any worker does."""
        extractors = [] if is_pitch_track(path) else self.extractors
        prepare_networks(network for extractor in extractors for network in extractor.networks)
        prepare_networks(self.raga_model.networks if self.raga_model else ())

    @cached_property
    def embedded_by(self) -> str:
        return " ".join(module.VERSION for module in (timeline, tonic, raga_embedding, items, evidence))

    @cached_property
    def tables(self) -> dict[str, str]:
        """For each kind of window, the table that holds this pipeline's vectors."""
        return {
            "raga": window_table(
                "raga", self.raga_model.version if self.raga_model else raga_embedding.VERSION
            ),
            "voice": window_table("voice", f"{voice_embedding.VERSION}-{self.voice_version}"),
            "phrase": window_table("phrase", phrases.VERSION),
            "rendition": window_table("rendition", renditions.VERSION),
        }

    def has_features(self, recording: Recording) -> bool:
        """Whether the stored features are the ones that this pipeline needs, so that no audio is needed."""
        if not recording.has_audio:
            return not self.needs_chroma
        return {extractor.version for extractor in self.extractors} <= set(recording.analysed_by.split())

    def is_comparable(self, recording: Recording, kind: str) -> bool:
        """Whether its vectors of this kind lie in this pipeline's space. Others are never searched or classified."""
        return kind in recording.placements and recording.placements[kind].table == self.tables[kind]

    def is_current(self, recording: Recording, adapter: str | None = None) -> bool:
        """Whether this pipeline made all that is stored; given an `adapter` version, also with that adapter."""
        return (
            self.has_features(recording)
            and recording.embedded_by == self.embedded_by
            and all(self.is_comparable(recording, kind) for kind in self.tables)
            and (adapter in (None, recording.adapter) or not recording.has_audio)
        )


def identify_any(path: Path, report: Callable[[float], None] | None = None) -> Identity:
    """Of audio or a pitch track. As a worker's job it is given `report`, and is too quick to need it."""
    from vecraga.audio.decode import Identity, identify

    return Identity(track_id(path), {}, 0.0) if is_pitch_track(path) else identify(path)


def analyse(
    path: Path,
    pipeline: Pipeline,
    *,
    threads: int = 1,
    device: str = "cpu",
    around: Span | None = None,
    on_progress: Callable[[float], None] = lambda done_s: None,
) -> Features:
    """Decode the file once, and run every extractor on each block.

    With `around`, only the blocks that touch that span are analysed. The others count as silence.
    """
    from vecraga.audio.decode import Damage, decode_blocks

    if is_pitch_track(path):
        if pipeline.needs_chroma:
            raise VecragaError("this library's raga model needs audio, and a pitch track has none")
        return features_of_contour(read_pitch_track(path))
    extractors, damage = pipeline.extractors, Damage()

    def extract(samples: np.ndarray) -> list[np.ndarray]:
        return [rows for extractor in extractors for rows in extractor.extract(samples, device)]

    silence = cache(lambda sample_count: extract(np.zeros(sample_count, np.float32)))

    def analyse_block(numbered: tuple[int, np.ndarray]) -> tuple[int, list[np.ndarray]]:
        number, samples = numbered
        is_wanted = not around or around.overlap_s(Span(number * BLOCK_S, (number + 1) * BLOCK_S))
        return len(samples), extract(samples) if is_wanted else silence(len(samples))

    duration_s, blocks = 0.0, []
    for sample_count, arrays in map_on_threads(
        analyse_block, enumerate(decode_blocks(path, damage)), min(threads, _MAX_THREADS)
    ):
        blocks.append(arrays)
        duration_s += sample_count / SAMPLE_RATE
        on_progress(duration_s)
    versions = {name: extractor.version for extractor in extractors for name in extractor.arrays}
    joined = dict(zip(versions, map(np.concatenate, zip(*blocks, strict=True)), strict=True))
    return Features(duration_s, joined, versions, damage.describe())


def features_of_contour(cents: np.ndarray) -> Features:
    """For a pitch track. Pitch counts as singing and the rest as accompaniment, as in a vocal concert."""
    has_pitch = np.logical_or.reduceat(cents > 0, np.arange(0, len(cents), round(FRAME_S / HOP_S)))
    content = 255 * np.eye(len(CONTENTS), dtype=np.uint8)[np.where(has_pitch, VOCAL, INSTRUMENTAL)]
    arrays = {"cents": cents, "content": content}
    return Features(len(cents) * HOP_S, arrays, dict.fromkeys(arrays, PITCH_TRACK))


def _pitch(samples: np.ndarray, device: str) -> tuple[np.ndarray, ...]:
    return pitch.track_pitch(samples, device=device)


def _drone(samples: np.ndarray, device: str) -> tuple[np.ndarray, ...]:
    return (drone.drone_evidence(samples)[None],)


def _voice(
    model: voice_model.VoiceModel, recipe: str, samples: np.ndarray, device: str
) -> tuple[np.ndarray, ...]:
    # The timeline always comes from the mix, because separated vocals have lost the instruments.
    analysed = partial(voice_model.analyse_block, device=device, model=model)
    frames = analysed(samples)
    statistics = frames.statistics
    if recipe == "separate":
        statistics = analysed(separation.separate_vocals(samples)).statistics
    elif recipe == "thesis":
        statistics = thesis_features.thesis_statistics(separation.separate_vocals(samples))
    return frames.content, frames.content_features, statistics


def _chroma(samples: np.ndarray, device: str) -> tuple[np.ndarray, ...]:
    return (chroma.fine_chroma(samples),)
