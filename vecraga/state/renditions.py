"""Other renditions of an item's composition, and the title that they suggest for it.

The index gives a shortlist, which is then aligned. Only the index search grows with the library.
"""

import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from itertools import product
from pathlib import Path
from typing import NamedTuple

import numpy as np

from vecraga.audio.spans import Span
from vecraga.raga.contour import HOP_S, cut
from vecraga.raga.evidence import Evidence
from vecraga.raga.fingerprint import best_lag_frames
from vecraga.raga.names import name_key
from vecraga.raga.rendition_alignment import Melody, matching_tonic, similarities
from vecraga.raga.renditions import probes_for, votes
from vecraga.results import ItemAnswer, Rendition, SuggestedTitle
from vecraga.runtime.threads import Memo, map_on_threads
from vecraga.state.cache import digest
from vecraga.state.copies import shared_audio
from vecraga.state.labels import human_label_over, title_on
from vecraga.state.library_state import LibraryState
from vecraga.state.records import Features, Item, Recording
from vecraga.state.similarity import Archive

_LEAST_SIMILARITY = 0.01
_SAME_AUDIO_FROM = 0.25
"""Less similar items are not compared frame by frame."""
_PROBED_LINES = (20, 64)
_LINES_TIMES_ROWS = 200_000_000
"""Beyond about 3,500 hours fewer lines are probed, so that the search takes no longer."""
_HITS_PER_PROBE = 48
_READ_RECORDINGS = 40
_ALIGNED_ITEMS = (14, 40)
"""The fewest and the most. Between them, twice as many as are asked for."""


class Asked(NamedTuple):
    cents: np.ndarray
    """Of the whole recording."""
    item: Item
    leave_out: Collection[str]
    """The recordings that are no answer, such as its own."""


class Match(NamedTuple):
    recording: Recording
    item: Item
    similarity: float


def find_renditions(
    state: LibraryState,
    features: Features,
    items: Sequence[Item],
    *,
    top: int,
    leave_out: Collection[str] = (),
) -> list[Rendition]:
    """The `top` best in other recordings for each item of a recording, all together and best first."""
    known = remembered_matches(state.folder, state.version_of("recordings", "files"))
    cents = features.arrays["cents"]

    def matches_of(item: Item) -> list[Match]:
        key = digest(
            cut(cents, item.span).tobytes(), _tonics_hz(item), _raga_vectors(item).tobytes(), top, leave_out
        )
        return known.get(key, partial(best_matches, state, Asked(cents, item, leave_out), top=top))

    found = list(map_on_threads(matches_of, items))
    ids = {match.recording.id for matches in found for match in matches}
    paths, labels = state.paths(ids), state.labels(ids)

    def rendition(item: Item, match: Match) -> Rendition:
        id_, span = match.recording.id, match.item.span
        raga = human_label_over(labels.get(id_, []), "raga", span)
        is_same = match.similarity >= _SAME_AUDIO_FROM and _is_same_audio(state, features, item, match)
        return Rendition(
            paths[id_],
            *span,
            1.0 if is_same else match.similarity,
            is_same,
            title_on(labels.get(id_, []), span),
            raga.text if raga else None,
            *item.span,
            id_,
        )

    renditions = (rendition(item, match) for item, own in zip(items, found, strict=True) for match in own)
    return sorted(renditions, key=lambda each: -each.similarity)


@lru_cache(maxsize=1)
def remembered_matches(folder: Path, version: str) -> Memo:
    """By a digest of what was asked. The page asks again after each label, which changes no match."""
    return Memo()


def with_titles(
    state: LibraryState, id_: str | None, answers: Iterable[ItemAnswer], renditions: Sequence[Rendition]
) -> list[ItemAnswer]:
    """The items of a query, with a title suggested for each that has none. `id_` is its recording, if stored."""
    labels = state.labels([id_]).get(id_, []) if id_ else []

    def suggested(span: Span) -> SuggestedTitle | None:
        title, raga = title_on(labels, span), human_label_over(labels, "raga", span)
        own = (each for each in renditions if each.query_start_s == span.start_s)
        return None if title else suggest_title(own, raga.text if raga else None)

    return [replace(each, suggested_title=suggested(Span(each.start_s, each.end_s))) for each in answers]


def suggest_title(renditions: Iterable[Rendition], raga: str | None = None) -> SuggestedTitle | None:
    """The title that an item's likely renditions favour. `raga` is the item's label, which rules out other ragas."""
    by_title = defaultdict(list)
    for each in sorted(renditions, key=lambda each: -each.similarity):
        if each.title and each.is_likely and (raga is None or each.raga in (None, raga)):
            by_title[name_key(each.title)].append(each)
    if not by_title:
        return None
    # One close match outweighs several doubtful ones.
    sources = min(by_title.values(), key=lambda own: math.prod(1.001 - each.similarity for each in own))
    best, their_raga = sources[0], next((each.raga for each in sources if each.raga), None)
    return SuggestedTitle(best.title or "", their_raga, best.similarity, best.path, best.start_s, best.end_s)


def best_matches(state: LibraryState, asked: Asked, *, top: int) -> list[Match]:
    """The stored items that are most likely to be this item's composition, best first."""
    cents, item, leave_out = asked
    archive = Archive(state, "rendition", leave_out=leave_out)
    if item.vector is None or not item.tonic_hz or not archive.row_count:
        return []
    own, tonics_hz = cut(cents, item.span), _tonics_hz(item)
    lines = int(np.clip(_LINES_TIMES_ROWS // archive.row_count, *_PROBED_LINES))
    probes = np.concatenate([probes_for(own, tonic_hz, lines) for tonic_hz in tonics_hz], axis=1)
    listed = _shortlist(state, archive, probes)[: np.clip(2 * top, *_ALIGNED_ITEMS)] if probes.size else []
    if not listed:
        return []
    recordings = {recording.id: recording for recording, _ in listed}
    contours = dict(zip(recordings, state.contours(recordings.values()), strict=True))
    melodies, raga_cosines = [], []
    for recording, other in listed:
        theirs = cut(contours[recording.id], other.span)
        melodies.append(Melody(theirs, matching_tonic(own, tonics_hz, theirs, _tonics_hz(other))))
        raga_cosines.append(float((_raga_vectors(item) @ _raga_vectors(other).T).max()))
    found = similarities(Melody(own, item.tonic_hz), melodies, raga_cosines)
    matches = [
        Match(recording, other, similarity / max(_svaras_apart(item, other), 1) ** 2)
        for (recording, other), similarity in zip(listed, found, strict=True)
    ]
    matches.sort(key=lambda each: -each.similarity)
    return [each for each in matches[:top] if each.similarity >= _LEAST_SIMILARITY]


def _svaras_apart(*items: Item) -> float:
    """About how many svaras surely belong to one item's raga and not the other's. Renditions stay under one."""
    ours, theirs = (
        [Evidence.of(own).in_raga for own in (item.evidence, item.runner_up_evidence) if own is not None]
        for item in items
    )
    return min((float(np.square(one - other).sum()) for one, other in product(ours, theirs)), default=0)


def _tonics_hz(item: Item) -> list[float]:
    return [hz for hz in (item.tonic_hz, item.runner_up_hz) if hz]


def _raga_vectors(item: Item) -> np.ndarray:
    """On each of its tonics, by the shipped model, whose cosines the weights were fitted for."""
    vectors = item.catalogue_vector, item.catalogue_runner_up_vector
    if item.catalogue_vector is None:
        vectors = item.vector, item.runner_up_vector
    return np.array([vector for vector in vectors if vector is not None])


def _shortlist(state: LibraryState, archive: Archive, probes: np.ndarray) -> list[tuple[Recording, Item]]:
    """The items that the probes vote for, best first."""
    hits = archive.search(np.concatenate(probes), _HITS_PER_PROBE, rough=True)
    cosines, rows = (each.reshape(*probes.shape[:2], -1) for each in hits)
    if rows.max() < 0:
        return []
    ids, hit_recordings, hit_windows = archive.locate(rows[rows >= 0])
    owners = np.full(rows.shape, -1)
    owners[rows >= 0] = hit_recordings
    # Only the likeliest recordings are read, to see which of their items were hit.
    best = np.argsort(-votes(cosines, owners, np.zeros(len(ids))), kind="stable")[:_READ_RECORDINGS]
    stored = state.recordings([ids[number] for number in best])
    items, starts_s = state.items(stored.values()), _window_starts_s(state, list(stored.values()))
    found: list[tuple[Recording, Item]] = []
    hit_items, sizes = np.full(len(hit_windows), -1), []
    for number in best:
        id_, is_own = ids[number], hit_recordings == number
        item_of = np.searchsorted([item.span.end_s for item in items[id_][:-1]], starts_s[id_] + HOP_S)
        hit_items[is_own] = len(found) + item_of[hit_windows[is_own]]
        found += [(stored[id_], item) for item in items[id_]]
        sizes += np.bincount(item_of, minlength=len(items[id_])).tolist()
    owners[rows >= 0] = hit_items
    totals = votes(cosines, owners, np.array(sizes))
    return [found[row] for row in np.argsort(-totals, kind="stable") if totals[row] > 0]


def _window_starts_s(state: LibraryState, recordings: list[Recording]) -> dict[str, np.ndarray]:
    placed = [each.placements["rendition"].rows for each in recordings]
    stored = state.snapshot.take(state.pipeline.tables["rendition"], np.concatenate(placed), ["start_s"])
    parts = np.split(stored["start_s"].to_numpy(), np.cumsum(list(map(len, placed)))[:-1])
    return {each.id: part for each, part in zip(recordings, parts, strict=True)}


def _is_same_audio(state: LibraryState, features: Features, item: Item, match: Match) -> bool:
    other, spans = state.features(match.recording), (item.span, match.item.span)
    lag_frames = best_lag_frames(
        cut(features.arrays["cents"], spans[0]), cut(other.arrays["cents"], spans[1])
    )
    shared = shared_audio(features, other, spans[0].start_s - spans[1].start_s + lag_frames * HOP_S)
    return bool(shared and shared.span.overlap_s(item.span) > min(span.duration_s for span in spans) / 2)
