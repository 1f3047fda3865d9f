"""Finding other renditions of a composition among the pitch tracks, stored as `ingest` would store them.

No tonic or raga is given. The settings were chosen on the ragas from A to M.
"""

import hashlib
import time
from collections import Counter
from itertools import batched
from pathlib import Path
from shutil import rmtree

import numpy as np

from benchmarks.report import print_table
from training.corpus import Track, tracks
from vecraga import Library
from vecraga.audio.files import FoundFile
from vecraga.results import LIKELY_RENDITION
from vecraga.runtime.files import cache_folder
from vecraga.state.embedding import Corrections, embed
from vecraga.state.library_state import LibraryState
from vecraga.state.pipeline import Pipeline, features_of_contour
from vecraga.state.renditions import Asked, best_matches
from vecraga.state.transaction import Transaction
from vecraga.store.commits import create_library

TOP = 5
_PALLAVIS = ("/plv", "/rtp")


def stored_tracks() -> LibraryState:
    """A library in which each recording has its track's id. It is kept until a model changes."""
    pipeline = Pipeline()
    version = hashlib.sha256(f"{pipeline.embedded_by} {pipeline.tables}".encode()).hexdigest()[:10]
    library = Library(cache_folder() / "benchmarks" / f"renditions-{version}")
    if not library.exists or len(library.state().present) < len(tracks()):
        rmtree(library.folder, ignore_errors=True)
        _store(library.folder, pipeline)
    return library.state()


def _store(folder: Path, pipeline: Pipeline) -> None:
    create_library(folder)
    transaction = Transaction(folder, "ingest")
    for batch in batched(tracks(), 20, strict=False):
        with transaction.commit():
            for track in batch:
                features, path = features_of_contour(track.cents), folder / f"{track.id}.pitch"
                recording = transaction.save_features(track.id, features)
                transaction.save_embeddings(
                    recording, embed(features, pipeline, Corrections()), Corrections()
                )
                transaction.save_file(FoundFile(path, path, folder.stat(), folder), track.id, {}, None)


def renditions_of(state: LibraryState, track: Track, leave_out: list[str]) -> dict[str, float]:
    """The similarity of each track that is found for this one's main item, best first."""
    item = max(state.items(state.recordings([track.id]).values())[track.id], key=lambda each: each.melody_s)
    found: dict[str, float] = {}
    for match in best_matches(state, Asked(track.cents, item, leave_out), top=TOP):
        found.setdefault(match.recording.id, match.similarity)
    return found


def nearest_by_raga(state: LibraryState) -> dict[str, list[str]]:
    """The baseline: for each track, the others with the nearest raga vectors."""
    items = {
        id_: max(own, key=lambda each: each.melody_s)
        for id_, own in state.items(state.recordings().values()).items()
    }
    ids = [id_ for id_, item in items.items() if item.vector is not None]
    vectors = np.array([items[id_].vector for id_ in ids])
    return {
        id_: [ids[row] for row in np.argsort(-own)[1 : TOP + 1]]
        for id_, own in zip(ids, vectors @ vectors.T, strict=True)
    }


def first_and_precision(ranked: list[str], true: list[str]) -> tuple[bool, float]:
    """Whether the first is a rendition, and the average precision of the first `TOP`."""
    is_true = np.isin(ranked, true)
    precisions = np.cumsum(is_true) / np.arange(1, len(ranked) + 1)
    return bool(is_true[:1].any()), float(precisions[is_true].sum() / min(len(true), TOP))


def main() -> None:
    state, counts = stored_tracks(), Counter(track.piece for track in tracks())
    asked = [t for t in tracks() if t.piece and counts[t.piece] > 1 and not t.piece.endswith(_PALLAVIS)]
    baseline, rows, started_s = nearest_by_raga(state), [], time.process_time()
    for track in asked:
        true = [other.id for other in tracks() if other.piece == track.piece and other is not track]
        found, without = (renditions_of(state, track, [track.id, *others]) for others in ([], true))
        first, precision = first_and_precision(list(found), true)
        is_likely, is_likely_without = (
            max(each.values(), default=0) >= LIKELY_RENDITION for each in (found, without)
        )
        rows.append(
            [
                *(first, precision),
                *first_and_precision(baseline.get(track.id, []), true),
                *(is_likely and first, is_likely and not first, not is_likely_without),
            ]
        )
    groups = {
        "all": [True] * len(asked),
        "development": [track.raga < "n" for track in asked],
        "test": [track.raga >= "n" for track in asked],
        "outside kritis": [track.source != "kritis" for track in asked],
        "without varnams": [track.source != "varnam" for track in asked],
        "outside kritis, without varnams": [track.source not in ("kritis", "varnam") for track in asked],
    }
    print_table(
        f"renditions, {(time.process_time() - started_s) / len(asked) / 2:.2f} CPU seconds a search",
        [
            *("Tracks", "Count", "Top 1", "MAP", "Baseline top 1", "Baseline MAP"),
            *("Right suggestion", "Wrong suggestion", "None, with the renditions left out"),
        ],
        [[name, sum(own), *np.array(rows)[own].mean(axis=0)] for name, own in groups.items()],
    )


if __name__ == "__main__":
    main()
