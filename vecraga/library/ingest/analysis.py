"""The jobs that ingest gives to workers. Nothing here imports FAISS."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from vecraga.audio.container import Identity
from vecraga.audio.scanning import is_pitch_track
from vecraga.library.core.listening import hear
from vecraga.library.core.pitch_tracks import hear_track, identify_any
from vecraga.library.core.reading import Corrections, read
from vecraga.library.core.recipe import Recipe
from vecraga.library.core.records import Heard, Reading


@dataclass(frozen=True, eq=False)
class Analysis:
    heard: Heard
    reading: Reading
    corrections: Corrections


def identify_file(path: Path, report: Callable[[float], None]) -> Identity:
    return identify_any(path)


def analyse_file(
    path: Path,
    identity: Identity,
    recipe: Recipe,
    corrections: Corrections,
    threads: int,
    device: str,
    report: Callable[[float], None],
) -> Analysis:
    def on_progress(heard_s: float) -> None:
        report(heard_s / max(identity.duration_s, heard_s))

    if is_pitch_track(path):
        heard = hear_track(path, recipe)
    else:
        heard = hear(path, recipe, threads=threads, device=device, on_progress=on_progress)
    return Analysis(heard, read(heard, recipe, corrections), corrections)
