"""Bringing recordings up to the library's current models."""

import pyarrow as pa
import pyarrow.compute as pc

from vecraga.library.core.contents import Contents, recordings_in
from vecraga.library.core.operations import Change
from vecraga.library.core.reading import read
from vecraga.library.core.recipe import Recipe
from vecraga.library.core.records import PITCH_TRACK, Recording
from vecraga.library.core.references import corrections_for
from vecraga.library.core.saving import save_reading


def outdated(contents: Contents) -> dict[str, Recording]:
    """The recordings that were heard or read with other models than the library's."""
    recipe, present = contents.recipe, contents.present
    is_current = pc.is_in(present["heard_by"], pa.array(recipe.readable))
    for kind, table in recipe.tables.items():
        is_current = pc.and_(is_current, pc.equal(present[f"{kind}_table"].fill_null(""), table))
    return recordings_in(present.filter(pc.invert(is_current)), None)


def heard_enough(contents: Contents, recipe: Recipe, *, refresh: bool) -> set[str]:
    """The recordings that an ingest need not listen to again."""
    analysed = contents.analysed
    if refresh:
        analysed = analysed.filter(pc.is_in(analysed["heard_by"], pa.array([recipe.heard_by, PITCH_TRACK])))
    return set(analysed["recording"].to_pylist())


def save_new_readings(change: Change, ids: list[str], recipe: Recipe) -> int:
    """Read these recordings with `recipe`, from what was heard. Returns how many there were."""
    recordings, corrections = change.before.recordings(ids), corrections_for(change.before, ids)
    for recording in recordings.values():
        reading = read(change.before.heard(recording), recipe, corrections(recording.id))
        save_reading(change, recording, reading, recipe)
    return len(recordings)
