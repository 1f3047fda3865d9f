"""Moving a library over to another raga model, as one operation."""

from collections.abc import Callable, Collection
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np

from vecraga.errors import VecragaError
from vecraga.library.core.contents import Contents
from vecraga.library.core.folder import LibraryFolder
from vecraga.library.core.operations import Operation
from vecraga.library.core.reading import read
from vecraga.library.core.recipe import CHROMA
from vecraga.library.core.records import Heard, Recording
from vecraga.library.core.references import corrections_for
from vecraga.library.core.saving import save_heard, save_reading, save_setting
from vecraga.library.core.targets import recording_in_file
from vecraga.networks.devices import core_count
from vecraga.networks.runtime import prepare_networks
from vecraga.raga.chroma import fine_chroma
from vecraga.raga.own_model import OwnModel
from vecraga.store.columns import array_rows

_PER_COMMIT = 16


def load_heard(
    contents: Contents, recordings: Collection[Recording], *, with_chroma: bool
) -> tuple[dict[str, Heard], list[str]]:
    """What was heard of each recording, and problems. Chroma that is not stored is taken from the audio."""
    found = {recording.id: contents.heard(recording) for recording in recordings}
    lacking = [id_ for id_, heard in found.items() if with_chroma and "chroma" not in heard.arrays]
    locations, problems = contents.locations(lacking), []
    with ThreadPoolExecutor(core_count()) as pool:
        jobs = {id_: pool.submit(_chroma_of, contents, id_, Path(locations[id_].paths[0])) for id_ in lacking}
    for id_, job in jobs.items():
        heard = found.pop(id_)
        try:
            arrays = heard.arrays | {"chroma": job.result()}
        except (OSError, VecragaError) as error:
            reason = getattr(error, "strerror", None) or error
            problems.append(f"{locations[id_].paths[0]}: the CNN-LSTM needs its audio ({reason})")
        else:
            found[id_] = replace(
                heard, arrays=arrays, extractors=heard.extractors | {"chroma": CHROMA.version}
            )
    return found, problems


def _chroma_of(contents: Contents, recording: str, path: Path) -> np.ndarray:
    from vecraga.audio.decode import decode_blocks

    if recording_in_file(contents, path) != recording:
        raise VecragaError("the file now holds other audio")
    return np.concatenate([fine_chroma(block) for block in decode_blocks(path)])


def switch_raga_model(
    library: LibraryFolder, model: OwnModel | None, summary: str, on_progress: Callable[[str], None]
) -> list[str]:
    """Give every recording `model`'s vectors, or the shipped model's for None. Returns problems.

    A recording that cannot be moved keeps its old vectors, in their own table, and is left out of searches.
    """
    operation = Operation(library, "train")
    with operation.change() as change:
        setting = None
        if model:
            rows = change.commit.append("models", array_rows(model.version, model.weights, {}))
            setting = {"kind": model.kind, "rows": [rows.start, rows.stop], "fitted_on": model.fitted_on}
        save_setting(change, "raga_model", setting)
        change.summary = summary
    contents = library.contents()
    recipe, problems = contents.recipe, []
    prepare_networks(recipe.networks)
    # Chroma, where the model wants it, is the one thing that may be missing from what they heard.
    heard_by = replace(recipe, raga_model=None).heard_by
    movable = [
        r for r in contents.recordings().values() if r.heard_by.startswith(heard_by) or not r.has_audio
    ]
    for start in range(0, len(movable), _PER_COMMIT):
        on_progress(f"Reading with the new model: {start}/{len(movable)} recordings")
        batch = movable[start : start + _PER_COMMIT]
        heard, failed = load_heard(contents, batch, with_chroma=CHROMA in recipe.listeners)
        problems += failed
        with operation.change() as change:
            if change.before.recipe != recipe:
                raise VecragaError(
                    "The library changed its models meanwhile. Run `vecraga ingest --refresh`."
                )
            corrections = corrections_for(change.before, heard)
            for id_, recording in change.before.recordings(heard).items():
                if len(heard[id_].arrays) > len(recording.placements["heard"].rows):
                    recording = save_heard(change, id_, heard[id_], recipe)
                reading = read(heard[id_], recipe, corrections(id_))
                moved = replace(recording, heard_by=recipe.heard_by) if recording.has_audio else recording
                save_reading(change, moved, reading, recipe)
            change.summary = summary
    return problems
