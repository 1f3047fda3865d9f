"""`find`: every place where a phrase occurs, in any key: a shortlist from the phrase index, then alignment."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from itertools import accumulate, chain, pairwise, product
from pathlib import Path

import numpy as np

from vecraga.arguments import PathLike
from vecraga.audio.in_memory import Audio, audio_name
from vecraga.audio.spans import Span
from vecraga.errors import UsageError
from vecraga.notation import format_time
from vecraga.operations.query_audio import check_top, load_query
from vecraga.raga import contour
from vecraga.raga.contour import HOP_S, class_interval, hz_to_cents
from vecraga.raga.phrase_alignment import SLACK_STEPS, Ends, JoinedLines, align_at, occurrences, scan
from vecraga.raga.phrases import (
    HOP_STEPS,
    KEYS,
    STEP_S,
    Line,
    Phrase,
    Shortlist,
    melodic_line,
    probes_for,
    shortlist,
    sung_phrase,
    typed_phrase,
)
from vecraga.raga.svara_model import SvaraModel, svara_steps
from vecraga.raga.svara_search import find_svaras
from vecraga.raga.svaras import parse_svaras
from vecraga.results import PhraseMatch
from vecraga.runtime.threads import map_on_threads
from vecraga.state.library_state import LibraryState
from vecraga.state.records import Recording
from vecraga.state.similarity import Archive
from vecraga.state.targets import Targets
from vecraga.store.tables import where_in

SHORTEST_S, LONGEST_S = 0.5, 30
FEWEST_SVARAS, MOST_SVARAS = 3, 64
# The work allowed for one search, whatever the size of the library.
ALIGNED_CELLS = 300_000_000
SCANNED_CELLS = 2 * ALIGNED_CELLS
"""Up to this much, aligning everywhere is as quick as the shortlist."""
INDEX_HITS = 50_000
_MOST_HOURS_READ, _MOST_RECORDINGS_READ = 100, 400
TRANSCRIBED_S = 3600
"""Typed svaras are looked for in this much transcription: all that is searched, or a shortlist of places."""
_PLACE_MARGIN_S = 4


class _Contours:
    """The contours that one search has read. Typed svaras need those of their shortlist twice."""

    def __init__(self, state: LibraryState) -> None:
        self._state = state
        self._read: dict[str, np.ndarray] = {}

    def of(self, recordings: list[Recording]) -> list[np.ndarray]:
        unread = [recording for recording in recordings if recording.id not in self._read]
        self._read.update(zip([each.id for each in unread], self._state.contours(unread), strict=True))
        return [self._read[recording.id] for recording in recordings]


def find(
    state: LibraryState,
    path: Audio | None,
    asked: Span | None,
    svaras: str | None,
    *,
    top: int,
    within: PathLike | None,
    device: str,
) -> list[PhraseMatch]:
    check_top(top)
    if (path is None) == (svaras is None):
        raise UsageError(
            "Give either a file that holds the phrase, or its svaras, such as --svaras 'S R G P'."
        )
    ids = None if within is None else Targets(state).find(Path(within))
    if path is None:
        if asked:
            raise UsageError("A start and an end belong to a file; typed svaras have none.")
        semitones = parse_svaras(svaras or "")
        if not FEWEST_SVARAS <= len(semitones) <= MOST_SVARAS:
            raise UsageError(f"A phrase has from {FEWEST_SVARAS} to {MOST_SVARAS} svaras.")
        return search_svaras(state, semitones, top=top, within=ids)

    asked = asked or Span(0.0, math.inf)
    if 0 < asked.duration_s < SHORTEST_S:
        raise UsageError(f"A phrase lasts at least {SHORTEST_S} s.")
    recording, features, span = load_query(state, path, asked, context_s=0, device=device)
    if contour.voiced_s(features.arrays["cents"], span) < SHORTEST_S / 2:
        return []
    phrase = sung_phrase(contour.cut(features.arrays["cents"], span))
    if phrase.duration_s and phrase.duration_s > LONGEST_S + contour.HOP_S * 4:
        raise UsageError(
            f"{audio_name(path)} has {format_time(phrase.duration_s)} of melody there, and a phrase lasts at most "
            f"{LONGEST_S} s. Mark it with --start and --end, or use `vecraga query` for similar passages."
        )
    source = (recording.id, span) if recording else None
    return search_phrase(state, phrase, top=top, within=ids, source=source)


def search_svaras(
    state: LibraryState,
    semitones: Sequence[int],
    *,
    top: int,
    within: Collection[str] | None = None,
    model: SvaraModel | None = None,
) -> list[PhraseMatch]:
    """Typed svaras, in what the shipped svara model hears, or another one."""
    contours = _Contours(state)
    places = _places_for(state, semitones, top, within, contours)
    recordings = list(state.recordings(places).values())
    items = state.items(recordings)

    def matches_in(stored: tuple[Recording, np.ndarray]) -> list[tuple[float, str, Span]]:
        recording, cents = stored
        return [
            (similarity, recording.id, span.shifted(part.start_s).within(part))
            for item, place in product(items[recording.id], places[recording.id])
            if item.tonic_hz and (part := place.within(item.span)).duration_s > 0
            for steps in [svara_steps(contour.cut(cents, part), item.tonic_hz, model=model)]
            for span, similarity in find_svaras(steps, semitones, top=top)
        ]

    found = chain.from_iterable(
        map_on_threads(matches_in, zip(recordings, contours.of(recordings), strict=True))
    )
    best = sorted(found, key=lambda each: -each[0])[:top]
    paths = state.paths({id_ for _, id_, _ in best})
    return [PhraseMatch(paths[id_], *span, similarity, 0.0, None, id_) for similarity, id_, span in best]


def _places_for(
    state: LibraryState,
    semitones: Sequence[int],
    top: int,
    within: Collection[str] | None,
    contours: _Contours,
) -> dict[str, list[Span]]:
    """By recording, the spans to transcribe. In a large library they lie around the matches of plain notes."""
    searched = state.present if within is None else where_in(state.present, "recording", within)
    if searched["duration_s"].to_numpy().sum() <= TRANSCRIBED_S:
        return {id_: [each.span] for id_, each in state.recordings(within).items()}
    count = max(top, TRANSCRIBED_S // (3 * _PLACE_MARGIN_S))
    matches = search_phrase(state, typed_phrase(semitones), top=count, within=within, contours=contours)
    places: dict[str, list[Span]] = defaultdict(list)
    for match in sorted(matches, key=lambda match: match.start_s):
        own, start_s = places[match.recording], match.start_s - _PLACE_MARGIN_S
        if own and start_s < own[-1].end_s:
            start_s = own.pop().start_s
        own.append(Span(start_s, match.end_s + _PLACE_MARGIN_S))
    return places


def search_phrase(
    state: LibraryState,
    phrase: Phrase,
    *,
    top: int,
    within: Collection[str] | None = None,
    source: tuple[str, Span] | None = None,
    exhaustive: bool = False,
    contours: _Contours | None = None,
) -> list[PhraseMatch]:
    """`source` is the recording and span that the phrase was cut from, which is no match."""
    archive = Archive(state, "phrase", only=within)
    if not archive.row_count:
        return []
    contours = contours or _Contours(state)
    cells_per_point = sum(map(len, phrase.renditions)) * (1 if phrase.is_typed else KEYS)
    if exhaustive or archive.row_count * HOP_STEPS * cells_per_point <= SCANNED_CELLS:
        recordings = list(state.recordings(archive.recordings).values())
        joined = JoinedLines(_lines(state, recordings, contours, above_tonic=phrase.is_typed))
        if not len(joined.circle):
            return []
        ends = scan(phrase, joined.circle)
    else:
        recordings, joined, ends = _align_shortlist(state, archive, phrase, contours)
    ids = [recording.id for recording in recordings]
    own = (ids.index(source[0]), source[1]) if source and source[0] in ids else None
    found = occurrences(phrase, joined, ends, top=top, source=own)
    paths = state.paths({ids[each.line] for each in found})
    return [
        PhraseMatch(
            paths[ids[each.line]],
            *each.span.within(recordings[each.line].span),
            each.similarity,
            each.shift_cents,
            phrase.duration_s and phrase.duration_s / each.span.duration_s,
            ids[each.line],
        )
        for each in found
    ]


def _align_shortlist(
    state: LibraryState, archive: Archive, phrase: Phrase, contours: _Contours
) -> tuple[list[Recording], JoinedLines, Ends]:
    probes = probes_for(phrase)
    listed = shortlist(
        probes, archive.search(probes.vectors, INDEX_HITS // len(probes.vectors), rough=True)[1]
    )
    lengths = np.array([len(cents) for cents in phrase.renditions])
    if not phrase.is_typed:  # of typed svaras, only the few in the key of Sa will be aligned
        affordable = np.cumsum((lengths * (lengths + 2 * SLACK_STEPS))[listed.rendition]) <= ALIGNED_CELLS
        listed = Shortlist(*(column[affordable] for column in listed))
    ids, owners, windows = archive.locate(listed.row)
    stored = state.recordings(ids := ids[:_MOST_RECORDINGS_READ])
    hours = np.cumsum([stored[id_].duration_s / 3600 for id_ in ids])
    recordings = [stored[id_] for id_ in ids[: np.searchsorted(hours, _MOST_HOURS_READ) + 1]]
    lines = list(map(melodic_line, contours.of(recordings)))
    joined, wanted = JoinedLines(lines), owners < len(recordings)
    hit_at = joined.starts[owners[wanted]] + windows[wanted] * HOP_STEPS
    starts, renditions = hit_at - listed.offset[wanted], listed.rendition[wanted]
    shifts_cents = listed.key[wanted] * (1200 / KEYS)
    tonics = np.concatenate(list(_tonics_cents(state, recordings, lines)))[hit_at]
    kept = np.isfinite(tonics)
    if phrase.is_typed:
        kept, shifts_cents = np.abs(class_interval(tonics - shifts_cents)) <= 1200 / KEYS, tonics
    return (
        recordings,
        joined,
        align_at(phrase, joined.circle, starts[kept], renditions[kept], shifts_cents[kept]),
    )


def _lines(
    state: LibraryState, recordings: list[Recording], contours: _Contours, *, above_tonic: bool
) -> list[Line]:
    """Without the items that have no tonic, such as speech. With `above_tonic`, in cents above Sa."""
    lines = list(map(melodic_line, contours.of(recordings)))
    return [
        Line((line.cents - above_tonic * tonic)[np.isfinite(tonic)], line.steps[np.isfinite(tonic)])
        for line, tonic in zip(lines, _tonics_cents(state, recordings, lines), strict=True)
    ]


def _tonics_cents(
    state: LibraryState, recordings: list[Recording], lines: list[Line]
) -> Iterator[np.ndarray]:
    """For each point of each line, its item's tonic, or NaN."""
    placed = [recording.placements["items"].rows for recording in recordings]
    items = state.snapshot.take("items", [row for rows in placed for row in rows], ["end_s", "tonic_hz"])
    ends_s, tonics = items["end_s"].to_numpy(), hz_to_cents(items["tonic_hz"].to_numpy()).astype(np.float32)
    for (first, stop), line in zip(pairwise(accumulate(map(len, placed), initial=0)), lines, strict=True):
        yield tonics[first + ends_s[first : stop - 1].searchsorted(line.steps * STEP_S + HOP_S)]
