"""Bringing stored results up to date with the library's models, where that needs no audio."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import repeat

from vecraga.runtime.devices import core_count
from vecraga.runtime.workers import start_workers
from vecraga.state.corrections import corrections_lookup, corrections_of
from vecraga.state.embedding import embed
from vecraga.state.library_state import LibraryState, recordings_in, where_versions
from vecraga.state.passages import in_batches
from vecraga.state.records import Embeddings, Recording
from vecraga.state.transaction import Transaction

_COMMIT_S = 3 * 3600
"""The audio that one commit embeds on each core while it holds the lock."""
_WORTH_WORKERS_S = 3600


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
    cores = core_count() if sum(stale[id_].duration_s for id_ in ids) > _WORTH_WORKERS_S else 1
    with _mapping_on(cores) as mapped:
        for batch in in_batches((stale[id_] for id_ in ids), _COMMIT_S * cores):
            on_progress(f"Updating stored results to the current models: {done}/{len(ids)} recordings")
            with transaction.commit():
                if (before := transaction.before).pipeline != pipeline:
                    break
                # Another process may have updated or corrected some meanwhile.
                now = before.recordings([each.id for each in batch])
                recordings = list(filter(can_update, now.values()))
                corrections = list(map(corrections_lookup(before, now), (each.id for each in recordings)))
                embedded = mapped(embed, map(before.features, recordings), repeat(pipeline), corrections)
                for arguments in zip(recordings, embedded, corrections, strict=True):
                    transaction.save_embeddings(*arguments)
            done += len(batch)
    return done


@contextmanager
def _mapping_on(cores: int) -> Iterator[Callable[..., Iterator[Embeddings]]]:
    if cores == 1:
        yield map
        return
    workers = start_workers(cores)
    try:
        yield workers.map
    finally:
        workers.shutdown(kill_workers=True)
