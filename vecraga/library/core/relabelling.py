"""Logging labels, and reading recordings again when a label changes how they are read."""

from collections.abc import Sequence

from vecraga.library.core.contents import recordings_in
from vecraga.library.core.label_log import Label, in_force
from vecraga.library.core.operations import Change
from vecraga.library.core.reading import Corrections, read
from vecraga.library.core.references import corrections_for
from vecraga.library.core.saving import save_labels, save_reading

_CORRECTING_KINDS = ("tonic", "content")


def apply_labels(change: Change, labels: Sequence[Label]) -> None:
    """Log `labels`. A corrected tonic or content updates its recording's vectors in the same commit."""
    save_labels(change, labels)
    before = change.before
    corrected = {label.recording for label in labels if label.kind in _CORRECTING_KINDS}
    if not corrected:
        return
    recipe, old = before.recipe, corrections_for(before, corrected)
    after = in_force([*before.logged_labels(corrected), *labels])
    for recording in recordings_in(before.analysed, corrected).values():
        new = Corrections.from_labels(after.get(recording.id, []), adapter=old(None).adapter)
        if new != old(recording.id) and recording.heard_by in recipe.readable:
            save_reading(change, recording, read(before.heard(recording), recipe, new), recipe)
