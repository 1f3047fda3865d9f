"""Phrase search: MAP on the marked phrases, and speed and recall over all pitch tracks.

python -m benchmarks.phrase [--queries N] [--development]
"""

import argparse
import tempfile
import time
from collections.abc import Callable, Sequence
from itertools import batched
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.report import print_table
from training.corpus import read_table, tracks
from training.svara_labels import PHRASE_TONICS_HZ, RITIGAULA
from training.svara_models import part_without, svara_model
from vecraga import Library
from vecraga.audio.files import FoundFile
from vecraga.audio.spans import Span
from vecraga.operations.find import search_phrase, search_svaras
from vecraga.raga.contour import HOP_S, cut, voiced_s
from vecraga.raga.drone import DRONE_BINS
from vecraga.raga.phrases import STEP_S, phrase_windows, sung_phrase, typed_phrase
from vecraga.raga.tonic import tonic_candidates
from vecraga.results import PhraseMatch
from vecraga.state.embedding import Corrections
from vecraga.state.library_state import LibraryState
from vecraga.state.pipeline import features_of_contour
from vecraga.state.records import NO_WINDOWS, Embeddings, Item, Windows
from vecraga.state.transaction import Transaction
from vecraga.store.commits import create_library

_TRACKS_PER_COMMIT = 5
_RANKS = 30
_TOP = 10


def build_library(folder: Path) -> LibraryState:
    """Each recording has its track's id. It grows in small commits, as under `ingest`, without raga vectors."""
    create_library(folder)
    transaction = Transaction(folder, "ingest")
    for batch in batched(tracks(), _TRACKS_PER_COMMIT, strict=False):
        with transaction.commit():
            for track in batch:
                recording = transaction.save_features(track.id, features_of_contour(track.cents))
                tonic_hz = PHRASE_TONICS_HZ.get(track.id, track.tonic_hz)
                tonic_hz = tonic_hz or tonic_candidates(track.cents, np.zeros((0, DRONE_BINS)))[0].hz
                item = Item(recording.span, tonic_hz, 1.0, None, 0.0, None, None, 0.0)
                windows = {
                    "raga": NO_WINDOWS,
                    "voice": NO_WINDOWS,
                    "rendition": NO_WINDOWS,
                    "phrase": Windows(*phrase_windows(track.cents)),
                }
                transaction.save_embeddings(recording, Embeddings([item], windows), Corrections())
                path = folder / f"{track.id}.pitch"
                transaction.save_file(FoundFile(path, path, folder.stat(), folder), track.id, {}, None)
    return Library(folder).state()


class Query(NamedTuple):
    track: str
    cents: np.ndarray
    """The whole track's."""
    span: Span
    svaras: str = ""
    repeats: Sequence[Span] = ()


def marked_queries(tier: str) -> list[Query]:
    cents = {track.id: track.cents for track in tracks()}
    rows = [row for row in read_table("phrases.csv") if row["tier"] == tier]
    marked = [(row["id"], row["svaras"], Span(float(row["start_s"]), float(row["end_s"]))) for row in rows]
    queries = [
        Query(
            id_, cents[id_], span, svaras, [s for *same, s in marked if same == [id_, svaras] and s != span]
        )
        for id_, svaras, span in marked
    ]
    return [query for query in queries if query.repeats and query.span.duration_s >= 1]


def random_queries(count: int, seed: int) -> list[Query]:
    """Spans of 2 to 4.5 s, mostly pitched and not one held note, each from another track."""
    random, queries = np.random.default_rng(seed), []
    for number in random.permutation(len(tracks()))[:count]:
        track = tracks()[number]
        while True:
            start_s = random.uniform(0, len(track.cents) * HOP_S - 4.5)
            span = Span(start_s, start_s + random.uniform(2, 4.5))
            cents = cut(track.cents, span)
            if voiced_s(track.cents, span) > 0.8 * span.duration_s and cents[cents > 0].std() > 100:
                break
        queries.append(Query(track.id, track.cents, span))
    return queries


def average_precision(found: Sequence[Span], truth: Sequence[Span]) -> float:
    left, total = list(truth), 0.0
    for rank, span in enumerate(found[:_RANKS], start=1):
        if hit := next((each for each in left if each.overlap_s(span) >= each.duration_s / 2), None):
            left.remove(hit)
            total += (len(truth) - len(left)) / rank
    return total / len(truth)


def plain_dtw(query: Query) -> list[Span]:
    """The baseline: subsequence DTW on cents, in the query's own key, everywhere in its track."""
    frames = np.flatnonzero(query.cents)
    times_s = np.arange(0, len(query.cents) * HOP_S, STEP_S)
    line = np.interp(times_s, frames * HOP_S, query.cents[frames]).astype(np.float32)
    totals, starts = np.zeros(len(line), np.float32), np.arange(len(line))
    for pitch in line[query.span.rows(STEP_S)]:
        best, best_starts = totals.copy(), starts.copy()
        for step in (1, 2):
            better = totals[:-step] <= best[step:]
            np.copyto(best[step:], totals[:-step], where=better)
            np.copyto(best_starts[step:], starts[:-step], where=better)
        totals, starts = best + np.abs(line - pitch), best_starts
    spans = [query.span]
    starts_s, ends_s = times_s[starts], times_s + STEP_S
    for _ in range(_RANKS):
        overlaps_s = np.minimum(ends_s, spans[-1].end_s) - np.maximum(starts_s, spans[-1].start_s)
        totals[overlaps_s > 0.4 * np.minimum(ends_s - starts_s, spans[-1].duration_s)] = np.inf
        spans.append(Span(starts_s[totals.argmin()], ends_s[totals.argmin()]))
    return spans[1:]


def _spans(matches: list[PhraseMatch], track: str) -> list[Span]:
    return [Span(match.start_s, match.end_s) for match in matches if match.recording == track]


def marked_phrases(state: LibraryState, queries: list[Query]) -> None:
    def sung(query: Query, *, is_source: bool = True, tempo: float = 1.0, shift_cents: int = 0) -> list[Span]:
        cents = cut(query.cents, query.span)
        cents = cents[np.arange(0, len(cents), tempo).astype(int)]
        phrase = sung_phrase(np.where(cents > 0, cents + shift_cents, 0))
        source = (query.track, query.span) if is_source else None
        found = search_phrase(state, phrase, top=_RANKS + 1, within=[query.track], source=source)
        return [
            s for s in _spans(found, query.track) if is_source or s.overlap_s(query.span) < s.duration_s / 2
        ]

    def altered(query: Query) -> list[Span]:
        return sung(
            query,
            is_source=False,
            tempo=random.uniform(0.7, 1.4),
            shift_cents=int(random.integers(-700, 700)),
        )

    def typed(query: Query, *, plain: bool) -> float:
        semitones, within = [RITIGAULA[letter] for letter in query.svaras], [query.track]
        if plain:
            found = search_phrase(state, typed_phrase(semitones), top=_RANKS, within=within)
        else:
            network = svara_model(part_without(next(t for t in tracks() if t.id == query.track)))
            found = search_svaras(state, semitones, top=_RANKS, within=within, model=network)
        return average_precision(_spans(found, query.track), [query.span, *query.repeats])

    random = np.random.default_rng(0)
    methods: dict[str, Callable[[Query], list[Span]]] = {
        "Exhaustive subsequence DTW, told the key": plain_dtw,
        "`find`": sung,
        "`find`, the query transposed and at 0.7x to 1.4x": altered,
    }
    rows = [
        (name, len(queries), float(np.mean([average_precision(search(q), q.repeats) for q in queries])))
        for name, search in methods.items()
    ]
    ritigaula = {track.id for track in tracks() if track.raga == "ritigaula"}
    distinct = {(query.track, query.svaras): query for query in queries if query.track in ritigaula}
    for name, plain in (("Typed svaras as plain notes, by DTW", True), ("`find --svaras`", False)):
        rows.append((name, len(distinct), float(np.mean([typed(q, plain=plain) for q in distinct.values()]))))
    print_table("Marked phrases, within their recording", ["Search", "Queries", "MAP"], rows)


def whole_library(state: LibraryState, queries: list[Query]) -> None:
    seconds, kept = np.zeros(2), []
    for query in queries:
        phrase, found = sung_phrase(cut(query.cents, query.span)), []
        for way, exhaustive in enumerate((True, False)):
            started_s = time.process_time()
            source = (query.track, query.span)
            found.append(search_phrase(state, phrase, top=_TOP, source=source, exhaustive=exhaustive))
            seconds[way] += (time.process_time() - started_s) / len(queries)
        kept.append(share_kept(*found))
    hours = sum(len(track.cents) for track in tracks()) * HOP_S / 3600
    error = float(np.std(kept) / np.sqrt(len(kept)))
    print_table(
        f"All {hours:.0f} hours, {len(queries)} random queries",
        ["Search", "CPU s a query", "Times as fast", "Share of the top 10 kept", "Standard error"],
        [
            ("Exhaustive DTW", seconds[0], 1, 1, ""),
            ("`find`", seconds[1], f"{seconds[0] / seconds[1]:.1f}", float(np.mean(kept)), error),
        ],
    )


def share_kept(exact: list[PhraseMatch], found: list[PhraseMatch]) -> float:
    wanted = [(Span(match.start_s, match.end_s), _spans(found, match.recording)) for match in exact]
    kept = [any(span.overlap_s(each) >= span.duration_s / 2 for each in spans) for span, spans in wanted]
    return float(np.mean(kept)) if kept else 1.0


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--queries", type=int, default=15, help="for the whole library")
    parser.add_argument("--development", action="store_true", help="the queries that settings were chosen on")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        state = build_library(Path(folder).resolve())
        marked_phrases(state, marked_queries("full_phrase" if options.development else "sancara"))
        whole_library(state, random_queries(options.queries, seed=int(options.development)))


if __name__ == "__main__":
    main()
