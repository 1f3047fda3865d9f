"""Which way of describing voices an ingest uses: the one asked for, else the one the library remembers."""

from vecraga.errors import UsageError
from vecraga.library.core.contents import Contents
from vecraga.library.core.folder import LibraryFolder
from vecraga.library.core.operations import Operation
from vecraga.library.core.saving import save_setting
from vecraga.voice.separation import model_files
from vecraga.voice.thesis_features import require_thesis_extra


def chosen_voice_recipe(
    recipe: str | None, separate: bool, contents: Contents | None, *, refresh: bool
) -> str:
    """A key of `recipe.VOICE_VERSIONS`. What it needs is fetched or checked now, before anything is written."""
    if recipe not in (None, "default", "thesis"):
        raise UsageError(f"There is no recipe {recipe!r}: use thesis or default.")
    current = contents.recipe.voice if contents else "default"
    chosen = "separate" if separate and recipe != "thesis" else recipe or current
    if chosen != current and contents and len(contents.present) and not refresh:
        raise UsageError(
            f"This library's voices were described with the {current} recipe, and two recipes cannot be "
            "compared. Add --refresh and name all its folders to hear them again, or use another --index."
        )
    if chosen == "thesis":
        require_thesis_extra()
    if chosen != "default":
        model_files()
    return chosen


def remember_voice_recipe(library: LibraryFolder, operation: Operation, voice: str) -> None:
    if voice != library.contents().recipe.voice:
        with operation.change() as change:
            save_setting(change, "voice_recipe", voice)
            change.summary = f"chose the {voice} recipe"
