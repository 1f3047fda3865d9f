"""Recordings that are a pitch track alone: they have a melody, but no sound, drone or voice."""

from pathlib import Path

import numpy as np

from vecraga.audio.container import Identity, identify
from vecraga.audio.scanning import is_pitch_track
from vecraga.errors import VecragaError
from vecraga.library.core.recipe import Recipe
from vecraga.library.core.records import PITCH_TRACK, Heard
from vecraga.raga.contour import HOP_S
from vecraga.raga.pitch_files import read_pitch_track, track_id
from vecraga.voice.contents import CONTENTS, FRAME_S


def identify_any(path: Path) -> Identity:
    """Of audio or a pitch track."""
    return Identity(track_id(path), {}, 0.0) if is_pitch_track(path) else identify(path)


def hear_track(path: Path, recipe: Recipe) -> Heard:
    if PITCH_TRACK not in recipe.readable:
        raise VecragaError("this library's raga model needs audio, and a pitch track has none")
    return heard_from_contour(read_pitch_track(path))


def heard_from_contour(cents: np.ndarray) -> Heard:
    """Pitch counts as singing and the rest as accompaniment, as the datasets are of vocal concerts."""
    has_pitch = np.logical_or.reduceat(cents > 0, np.arange(0, len(cents), round(FRAME_S / HOP_S)))
    kinds = np.where(has_pitch, CONTENTS.index("vocal"), CONTENTS.index("instrumental"))
    arrays = {"cents": cents, "content": 255 * np.eye(len(CONTENTS), dtype=np.uint8)[kinds]}
    return Heard(len(cents) * HOP_S, arrays, dict.fromkeys(arrays, PITCH_TRACK))
