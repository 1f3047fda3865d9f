"""A library of the corpus's pitch tracks, with what phrase search reads of them."""

from pathlib import Path

import numpy as np

from benchmarks.corpus import tracks
from vecraga.audio.scanning import FoundFile
from vecraga.audio.windows import Span
from vecraga.library.core.folder import LibraryFolder
from vecraga.library.core.operations import Operation
from vecraga.library.core.pitch_tracks import heard_from_contour
from vecraga.library.core.records import Item, Reading, Windows
from vecraga.library.core.saving import save_file, save_heard, save_reading
from vecraga.raga.phrase_windows import phrase_windows
from vecraga.store.commits import create_library

# The corpus has Ma for the tonic of these two. The drone of their audio gives Sa.
_TONICS_HZ = {"saraga-023": 195.6, "saraga-026": 190.9}
_TRACKS_PER_COMMIT = 5


def build_library(folder: Path) -> LibraryFolder:
    """Each recording has its track's id. It grows in small commits, as under `ingest`, without raga vectors."""
    create_library(folder)
    library, nothing = LibraryFolder(folder), Windows.of([], np.zeros((0, 0)))
    operation = Operation(library, "ingest")
    for first in range(0, len(tracks()), _TRACKS_PER_COMMIT):
        with operation.change() as change:
            recipe = change.before.recipe
            for track in tracks()[first : first + _TRACKS_PER_COMMIT]:
                heard, path = heard_from_contour(track.cents), folder / f"{track.id}.pitch"
                tonic_hz = _TONICS_HZ.get(track.id, track.tonic_hz) or None
                item = Item(Span(0, heard.duration_s), tonic_hz, 1.0, None, 0.0, None, None, 0.0)
                windows = {"raga": nothing, "voice": nothing, "phrase": Windows(*phrase_windows(track.cents))}
                save_reading(
                    change, save_heard(change, track.id, heard, recipe), Reading([item], windows), recipe
                )
                file = FoundFile(path, path, folder.stat(), folder)
                save_file(change, file, recording=track.id, tags=None, skipped_because=None)
    return library
