"""Finding the recordings that share audio: re-encodings, excerpts, and compilations with a piece in common.

The windows of the rendition index start at the same places in any copy. A sample of each recording's windows goes
into a FAISS index, which every window then searches. Hits that agree on the lag are checked frame by frame.
"""

import math
from collections import defaultdict
from collections.abc import Collection, Iterator
from itertools import starmap
from typing import Any, NamedTuple

import numpy as np

from vecraga.audio.spans import Span
from vecraga.raga.renditions import without_tonic
from vecraga.state.cache import digest
from vecraga.state.copies import Shared, present_copies, shared_audio
from vecraga.state.library_state import LibraryState, recordings_in
from vecraga.state.passages import in_batches
from vecraga.state.records import Recording
from vecraga.store.tables import where_in

SAME_LENGTH_S = 2.5
_BATCH_S = 200 * 3600
_LEAST_PROBES = 12
_WINDOWS_PER_PROBE = 6
_EXACT_UP_TO_PROBES = 4000
_HITS_PER_WINDOW = 8
_SAME_WINDOW = 0.85
_SAME_LAG_S = 0.25
_LEAST_OVERLAP_S = 30
"""Less than this is reported only if it is nearly all of a recording. A jingle makes no duplicates."""


type _Suspect = tuple[str, str, float]
"""Two recordings, and how much later the audio that they may share comes in the first."""


class Link(NamedTuple):
    """`span` of a recording is also in its original: the longer of the two, or else the larger file."""

    recording: str
    span: Span
    original: str
    original_start_s: float


class _Windows(NamedTuple):
    owners: np.ndarray
    starts_s: np.ndarray
    vectors: np.ndarray


def find_links(state: LibraryState, ids: Collection[str] | None = None) -> list[Link]:
    """Among these recordings or all. The result is cached until they change."""
    present = state.present if ids is None else where_in(state.present, "recording", ids)
    source = (
        present.select(["recording", "rendition_table", "rendition_start"]).sort_by("recording").to_pydict()
    )

    def compute() -> dict[str, np.ndarray]:
        links = list(_links(state, recordings_in(present)))
        return {
            "ids": np.array([(each.recording, each.original) for each in links], str),
            "times_s": np.array([(*each.span, each.original_start_s) for each in links]),
        }

    version = digest(source, state.originals)
    found = state.cached(f"duplicates-{version}", compute, source=version)
    return [
        Link(id_, Span(start_s, end_s), original, original_start_s)
        for (id_, original), (start_s, end_s, original_start_s) in zip(
            found["ids"].tolist(), found["times_s"].tolist(), strict=True
        )
    ]


def _links(state: LibraryState, recordings: dict[str, Recording]) -> Iterator[Link]:
    """Each span is linked once, to its longest original, so the work grows with the copies and not their pairs."""
    # Ingest has compared whole files, which also finds copies that have no melody.
    known = {(id_, other) for id_, own in present_copies(state).items() for other in own}
    suspects = [(one, other, 0.0) for one, other in known if one in recordings and other in recordings]
    found: dict[str, list[Span]] = defaultdict(list)
    for id_, original, lag_s in _oriented(
        state, recordings, [*suspects, *_suspects(state, [*recordings.values()])]
    ):
        whole = recordings[id_].span
        if _is_covered(whole, found[id_]):
            continue
        shared: Shared | None = Shared(whole, 0.0)
        if (id_, original) not in known:
            shared = shared_audio(
                state.features(recordings[id_]), state.features(recordings[original]), lag_s
            )
        least_s = min(_LEAST_OVERLAP_S, 0.8 * whole.duration_s)
        if shared and shared.span.duration_s >= least_s and not _is_covered(shared.span, found[id_]):
            found[id_].append(shared.span)
            yield Link(id_, shared.span, original, max(shared.span.start_s - shared.lag_s, 0.0))


def _oriented(
    state: LibraryState, recordings: dict[str, Recording], suspects: list[_Suspect]
) -> list[_Suspect]:
    """With the original second in each, and the longest originals first."""
    files = state.files_of(recordings)
    sizes = dict(zip(files["recording"].to_pylist(), files["size_bytes"].to_pylist(), strict=True))

    def oriented(one: str, other: str, lag_s: float) -> _Suspect:
        longer_s = recordings[one].duration_s - recordings[other].duration_s
        is_larger = (sizes[one], one) > (sizes[other], other)
        is_original = longer_s > 0 if abs(longer_s) > SAME_LENGTH_S else is_larger
        return (other, one, -lag_s) if is_original else (one, other, lag_s)

    def rank(id_: str) -> tuple[int, int, str]:
        return -round(recordings[id_].duration_s / SAME_LENGTH_S), -sizes[id_], id_

    return sorted(starmap(oriented, suspects), key=lambda each: rank(each[1]))


def _is_covered(span: Span, others: list[Span]) -> bool:
    return any(span.overlap_s(other) > 0.9 * span.duration_s for other in others)


def _suspects(state: LibraryState, recordings: list[Recording]) -> Iterator[_Suspect]:
    """Pairs that have near-equal windows at one lag, those with the most first."""
    sampled = list(_batches(state, recordings, only_probes=True))
    if len(recordings) < 2 or not sampled:
        return
    probes = _Windows(*map(np.concatenate, zip(*sampled, strict=True)))
    index, hits = _index_of(probes.vectors), []
    for windows in _batches(state, recordings, only_probes=False):
        cosines, rows = index.search(windows.vectors, _HITS_PER_WINDOW)
        is_hit = (cosines >= _SAME_WINDOW) & (probes.owners[rows] != windows.owners[:, None])
        window, probe = np.nonzero(is_hit)[0], rows[is_hit]
        ones, others = windows.owners[window], probes.owners[probe]
        lags_s = (windows.starts_s[window] - probes.starts_s[probe]) * np.sign(others - ones)
        hits.append(np.column_stack([np.minimum(ones, others), np.maximum(ones, others), lags_s]))
    ordered = np.vstack(hits)
    ordered = ordered[np.lexsort(ordered.T[::-1])]
    starts = np.flatnonzero((np.abs(np.diff(ordered, axis=0, prepend=-1)) > _SAME_LAG_S).any(axis=1))
    counts = np.diff(starts, append=len(ordered))
    for row in np.argsort(-counts, kind="stable")[: np.count_nonzero(counts > 1)]:
        one, other, lag_s = ordered[starts[row] + counts[row] // 2].tolist()
        yield recordings[int(one)].id, recordings[int(other)].id, lag_s


def _batches(state: LibraryState, recordings: list[Recording], *, only_probes: bool) -> Iterator[_Windows]:
    """Owners are positions in `recordings`."""
    numbers = {each.id: number for number, each in enumerate(recordings)}
    for batch in in_batches(recordings, _BATCH_S):
        stored = {id_: own for id_, own in state.windows(batch, "rendition").items() if len(own.spans)}
        if only_probes:
            stored = {
                id_: own.at_most(max(_LEAST_PROBES, len(own.spans) // _WINDOWS_PER_PROBE))
                for id_, own in stored.items()
            }
        if stored:
            spans, vectors = map(np.vstack, zip(*stored.values(), strict=True))
            owners = np.repeat([numbers[id_] for id_ in stored], [len(own.spans) for own in stored.values()])
            yield _Windows(owners, spans[:, 0], without_tonic(vectors))


def _index_of(vectors: np.ndarray) -> Any:
    import faiss

    lists = 1 if len(vectors) <= _EXACT_UP_TO_PROBES else int(2 * math.sqrt(len(vectors)))
    index = faiss.index_factory(vectors.shape[1], f"IVF{lists},Flat", faiss.METRIC_INNER_PRODUCT)
    index.cp.min_points_per_centroid, index.cp.max_points_per_centroid = 1, 30
    index.train(vectors)
    index.add(vectors)
    return index
