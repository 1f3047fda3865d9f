"""Bringing stored results up to date with the library's models, where that needs no audio."""

from collections.abc import Callable

from vecraga.state.corrections import corrections_lookup, corrections_of
from vecraga.state.library_state import LibraryState, recordings_in, where_versions
from vecraga.state.passages import in_batches
from vecraga.state.records import Recording
from vecraga.state.transaction import Transaction

_COMMIT_S = 3 * 3600
"""The audio that one commit embeds while it holds the lock."""


def update(state: LibraryState, on_progress: Callable[[str], None], *, with_adapter: bool = False) -> int:
    """Embed the outdated recordings again from their features. Returns how many there were.

    The content adapter changes with every content label, and leaves vectors comparable. So it counts only
    `with_adapter`, which `ingest` asks for.
    """
    adapter = corrections_of(state, None).adapter_version if with_adapter else None
    pipeline, transaction, done = state.pipeline, Transaction(state.folder, None), 0

    def can_update(recording: Recording) -> bool:
        return pipeline.has_features(recording) and not pipeline.is_current(recording, adapter)

    stale = recordings_in(where_versions(state.present, can_update)) if with_adapter else state.outdated
    ids = [id_ for id_, recording in stale.items() if can_update(recording)]
    for batch in in_batches((stale[id_] for id_ in ids), _COMMIT_S):
        on_progress(f"Updating stored results to the current models: {done}/{len(ids)} recordings")
        with transaction.commit():
            if transaction.before.pipeline != pipeline:
                break
            # Another process may have updated or corrected some meanwhile.
            now = transaction.before.recordings([each.id for each in batch])
            corrections = corrections_lookup(transaction.before, now)
            for recording in filter(can_update, now.values()):
                transaction.embed_again(recording, corrections(recording.id))
        done += len(batch)
    return done
