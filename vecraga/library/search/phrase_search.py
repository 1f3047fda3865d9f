"""Searching a library for a phrase: a shortlist from the phrase index, then alignment."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass

import numpy as np

from vecraga.audio.windows import Span
from vecraga.library.core.contents import Contents
from vecraga.library.core.records import Recording
from vecraga.library.search.similarity import Archive
from vecraga.raga.contour import HOP_S, hz_to_cents
from vecraga.raga.phrase_alignment import SLACK_STEPS, Ends, align_at, scan
from vecraga.raga.phrase_line import KEYS, STEP_S, Line, Phrase, melodic_line
from vecraga.raga.phrase_matches import JoinedLines, occurrences
from vecraga.raga.phrase_windows import HOP_STEPS, Shortlist, probes_for, shortlist
from vecraga.store.columns import array_in

# The work allowed for one search, whatever the size of the library.
ALIGNED_CELLS = 300_000_000
SCANNED_CELLS = 2 * ALIGNED_CELLS
"""Up to this much, aligning everywhere is as quick as the shortlist."""
INDEX_HITS = 50_000
_MOST_HOURS_READ = 100
_RECORDINGS_AT_ONCE = 32


@dataclass(frozen=True)
class PhraseMatch:
    path: str
    start_s: float
    end_s: float
    similarity: float
    """1 for the very same line. Below about 0.7, a large library has such matches by chance."""
    shift_cents: float
    """How much higher it is than the phrase asked for; 0 for typed svaras."""
    tempo: float | None
    """How many times as fast; None for typed svaras."""
    recording: str


def search_phrase(
    contents: Contents,
    phrase: Phrase,
    *,
    top: int,
    within: Collection[str] | None = None,
    source: tuple[str, Span] | None = None,
    exhaustive: bool = False,
) -> list[PhraseMatch]:
    """`source` is the recording and span that the phrase was cut from, which is no match."""
    archive = Archive(contents, "phrase", contents.recipe.tables["phrase"], only=within)
    if not archive.row_count:
        return []
    cells_per_point = sum(map(len, phrase.renditions)) * (1 if phrase.is_typed else KEYS)
    if exhaustive or archive.row_count * HOP_STEPS * cells_per_point <= SCANNED_CELLS:
        recordings = list(contents.recordings(archive.recordings).values())
        joined = JoinedLines(_lines(contents, recordings, above_tonic=phrase.is_typed))
        if not len(joined.circle):
            return []
        ends = scan(phrase, joined.circle)
    else:
        recordings, joined, ends = _align_shortlist(contents, archive, phrase)
    ids = [recording.id for recording in recordings]
    own = (ids.index(source[0]), source[1]) if source and source[0] in ids else None
    found = occurrences(phrase, joined, ends, top=top, source=own)
    locations = contents.locations({ids[each.line] for each in found})
    return [
        PhraseMatch(
            locations[ids[each.line]].paths[0],
            *each.span.within(recordings[each.line].span),
            each.similarity,
            each.shift_cents,
            phrase.duration_s and phrase.duration_s / each.span.duration_s,
            ids[each.line],
        )
        for each in found
    ]


def _align_shortlist(
    contents: Contents, archive: Archive, phrase: Phrase
) -> tuple[list[Recording], JoinedLines, Ends]:
    probes = probes_for(phrase)
    listed = shortlist(probes, archive.search(probes.vectors, INDEX_HITS // len(probes.vectors))[1])
    lengths = np.array([len(cents) for cents in phrase.renditions])
    if not phrase.is_typed:  # of typed svaras, only the few in the key of Sa will be aligned
        affordable = np.cumsum((lengths * (lengths + 2 * SLACK_STEPS))[listed.rendition]) <= ALIGNED_CELLS
        listed = Shortlist(*(column[affordable] for column in listed))
    ids, owners, windows = archive.locate(listed.row)
    stored = contents.recordings(ids)
    hours = np.cumsum([stored[id_].duration_s / 3600 for id_ in ids])
    recordings = [stored[id_] for id_ in ids[: np.searchsorted(hours, _MOST_HOURS_READ) + 1]]
    lines = _lines(contents, recordings, above_tonic=False)
    joined, wanted = JoinedLines(lines), owners < len(recordings)
    hit_at = joined.starts[owners[wanted]] + windows[wanted] * HOP_STEPS
    starts, renditions = hit_at - listed.offset[wanted], listed.rendition[wanted]
    shifts_cents = listed.key[wanted] * (1200 / KEYS)
    if phrase.is_typed:
        tonics = list(_tonics_cents(contents, recordings, lines))
        on_sa = np.abs((np.concatenate(tonics)[hit_at] - shifts_cents + 600) % 1200 - 600) <= 1200 / KEYS
        starts, renditions = starts[on_sa], renditions[on_sa]
        shifts_cents = np.concatenate(tonics)[hit_at[on_sa]]
    return recordings, joined, align_at(phrase, joined.circle, starts, renditions, shifts_cents)


def _lines(contents: Contents, recordings: list[Recording], *, above_tonic: bool) -> list[Line]:
    """With `above_tonic`, in cents above Sa, and without the items that have none."""
    lines = [melodic_line(cents) for cents in _contours(contents, recordings)]
    if not above_tonic:
        return lines
    return [
        Line((line.cents - tonic)[np.isfinite(tonic)], line.steps[np.isfinite(tonic)])
        for line, tonic in zip(lines, _tonics_cents(contents, recordings, lines), strict=True)
    ]


def _contours(contents: Contents, recordings: list[Recording]) -> Iterator[np.ndarray]:
    for first in range(0, len(recordings), _RECORDINGS_AT_ONCE):
        batch = recordings[first : first + _RECORDINGS_AT_ONCE]
        rows = np.concatenate([recording.placements["heard"].rows for recording in batch])
        names = contents.snapshot.take("heard", rows, ["name"])["name"].to_numpy()
        stored = contents.snapshot.take("heard", rows[names == "cents"], ["dtype", "shape", "values"])
        yield from map(array_in, stored.to_pylist())


def _tonics_cents(contents: Contents, recordings: list[Recording], lines: list[Line]) -> Iterator[np.ndarray]:
    """For each point of each line, its item's tonic, or NaN."""
    items = contents.items(recordings)
    for recording, line in zip(recordings, lines, strict=True):
        own = items[recording.id]
        tonics = hz_to_cents([item.tonic_hz or np.nan for item in own]).astype(np.float32)
        yield tonics[np.searchsorted([item.span.end_s for item in own[:-1]], line.steps * STEP_S + HOP_S)]
