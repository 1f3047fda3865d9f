"""Every command on small and large libraries: time, memory, disk and the search's recall.

    python -m benchmarks.scale [--hours 10 100 1000 10000] [--parts commands label whole python search]

Run it on an idle machine. The libraries are cached; the largest takes 25 minutes and 19 GB to make.
"""

import argparse
import sys
import time
from collections.abc import Callable, Sequence
from functools import partial
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import faiss
import numpy as np

from benchmarks.ingest import QUERY_SONG_S, VECRAGA, Run, measured
from benchmarks.ingest_audio import mp3_files
from benchmarks.large_library import large_library, real_song
from benchmarks.report import print_table
from vecraga import Library
from vecraga.state.embedding import Corrections, embed
from vecraga.state.pipeline import analyse
from vecraga.state.renditions import find_renditions, remembered_matches
from vecraga.state.similarity import MAX_QUERY_WINDOWS, Archive
from vecraga.store.tables import vectors_in

REPEATS = 3
NEAREST = 10
RECALL_SONGS = 8


def new_song() -> Path:
    return mp3_files("query", count=1, length_s=QUERY_SONG_S, start_s=1800)[0]


def quickest(*command: object) -> Run:
    return min((measured(*command) for _ in range(REPEATS)), key=lambda run: run.wall_s)


def shown(*runs: Run) -> str:
    return f"{sum(run.wall_s for run in runs):.2f} s, {max(run.largest_process_mb for run in runs)} MB"


def time_commands(folder: Path) -> dict[str, str]:
    """What should cost the same at any size."""
    library, index = Library(folder), ("--index", folder)
    figures = {
        "query, new song": shown(quickest(*VECRAGA, "query", new_song(), *index)),
        "query, song in the library": shown(quickest(*VECRAGA, "query", real_song(), *index)),
        "info": shown(quickest(*VECRAGA, "info", *index)),
        "history": shown(quickest(*VECRAGA, "history", *index)),
    }
    labelled = measured(*VECRAGA, "label", real_song(), "--singer", "New", "--raga", "Kalyani", *index)
    figures["label"] = shown(labelled)
    figures["label, then query"] = shown(labelled, measured(*VECRAGA, "query", new_song(), *index))
    figures["undo"] = shown(measured(*VECRAGA, "undo", *index))
    figures["find"] = shown(quickest(*VECRAGA, "find", real_song(), "--start", 20, "--end", 24, *index))
    figures["find --svaras"] = shown(quickest(*VECRAGA, "find", "--svaras", "G M P D N S'", *index))
    figures["ingest one more hour"] = shown(measured(*VECRAGA, "ingest", one_hour(), *index))
    library.undo(yes=True)
    return figures


def time_after_a_label(folder: Path) -> dict[str, str]:
    """Each just after a label that gives a recording a new raga and a new singer."""
    library, names = Library(folder), (f"New {time.time_ns()} {number}" for number in count())
    asked: dict[str, dict[str, Any]] = {
        "unfiltered": {},
        "a raga of the catalogue": {"raga": "Kalyani"},
        "a labelled raga": {"raga": "Like todi-18"},
        "a singer": {"singer": "todi-18"},
        "a tradition": {"tradition": "hindustani"},
        "a word": {"search": "1234"},
    }

    def after_a_label(call: Callable[[], str]) -> str:
        library.label(real_song(), singer=(name := next(names)), raga=name)
        figure = call()
        library.undo()
        return figure

    def command(option: str, value: str) -> str:
        return shown(measured(*VECRAGA, "list", f"--{option}", value, "--index", folder))

    def page(filters: dict[str, Any]) -> str:
        return f"{least_s(partial(library.list_items, limit=50, **filters), repeats=1):.2f} s"

    library.list_items(
        limit=1, raga="Todi", singer="todi", search="tape"
    )  # fills the caches that labels keep
    figures = {}
    for name, filters in asked.items():
        figures[f"a page, {name}"] = after_a_label(partial(page, filters))
        for option in filters.keys() - {"tradition"}:
            figures[f"list, {name}"] = after_a_label(partial(command, option, filters[option]))
    return figures


def one_hour() -> Path:
    return mp3_files("hour", count=15, length_s=QUERY_SONG_S)[0].parent


def time_whole_library_commands(folder: Path) -> dict[str, str]:
    """What has to look at every item."""
    index, figures = ("--index", folder), {}
    with TemporaryDirectory() as scratch:
        commands: dict[str, list[object]] = {
            "learn --rounds 1": ["learn", "--rounds", 1],
            "undo": ["undo"],
            "list, after a change": ["list"],
            "list, again": ["list"],
            "export": ["export", Path(scratch) / "all.csv"],
            "review": ["review"],
            "check": ["check"],
            "discover --k 20": ["discover", "--k", 20],
        }
        for name, arguments in commands.items():
            figures[name] = shown(measured(*VECRAGA, *arguments, *index))
    Library(folder).undo()
    del figures["undo"]
    return figures


def time_python(folder: Path) -> dict[str, str]:
    """In a process that has made each call once."""
    library, song = Library(folder), new_song()
    state = library.state()
    (stored,) = state.recordings([state.file_rows([real_song()])[real_song()]["recording"]]).values()
    items = state.items([stored])[stored.id]

    def label_and_undo() -> None:
        library.label(real_song(), singer="New")
        library.undo()

    calls: dict[str, Callable] = {
        "query, new song": lambda: library.query(song),
        "query, song in the library": lambda: library.query(real_song()),
        "list_page, 50 entries": lambda: library.list_page(limit=50),
        "renditions of that song": partial(find_renditions, state, state.features(stored), items, top=5),
        "info": library.info,
        "label and undo": label_and_undo,
    }

    def afresh(call: Callable) -> None:
        remembered_matches.cache_clear()
        call()

    return {name: f"{least_s(partial(afresh, call)):.2f} s" for name, call in calls.items()}


def least_s(call: Callable, *, repeats: int = REPEATS) -> float:
    times_s = []
    for _ in range(repeats):
        start = time.perf_counter()
        call()
        times_s.append(time.perf_counter() - start)
    return min(times_s)


def compare_search(folder: Path) -> dict[str, str]:
    """The archive against an exact float32 index that is already in memory. The time is for one song."""
    state = Library(folder).state()
    songs = [new_song(), *sorted(one_hour().iterdir())[: RECALL_SONGS - 1]]
    embeddings = [embed(analyse(song, state.pipeline), state.pipeline, Corrections()) for song in songs]
    figures = {}
    for kind in ("raga", "voice"):
        by_song = [each.windows[kind].at_most(MAX_QUERY_WINDOWS).vectors for each in embeddings]
        table, queries = state.pipeline.tables[kind], np.vstack(by_song)
        archive, exact = Archive(state, kind), faiss.IndexFlatIP(queries.shape[1])
        rows = np.flatnonzero(archive.allowed)
        for some in np.array_split(rows, 50):
            exact.add(vectors_in(state.snapshot.take(table, some, ["vector"])["vector"]))
        found, true = archive.search(queries, NEAREST)[1], rows[exact.search(queries, NEAREST)[1]]
        recall = np.mean([len(set(a) & set(b)) / NEAREST for a, b in zip(found, true, strict=True)])
        ours_s, exact_s = (least_s(partial(index.search, by_song[0], NEAREST)) for index in (archive, exact))
        figures[kind] = f"{1000 * ours_s:.1f} ms, {exact_s / ours_s:.1f}x exact, recall {recall:.3f}"
    return figures


PARTS = {
    "commands": ("Commands, whole process", time_commands),
    "label": ("After one label: whole processes, and pages in a running one", time_after_a_label),
    "whole": ("Commands on every item, whole process", time_whole_library_commands),
    "python": ("Python, warm", time_python),
    "search": (f"Searching for the {NEAREST} nearest windows", compare_search),
}


def print_references() -> None:
    with TemporaryDirectory() as scratch:
        into_empty = measured(*VECRAGA, "ingest", one_hour(), "--index", scratch)
        rows: list[Sequence[str]] = [
            ["ingest one hour into an empty library", shown(into_empty)],
            ["that hour on disk", f"{Library(scratch).info().size_bytes / 1e6:.2f} MB"],
            ["--help", shown(quickest(*VECRAGA, "--help"))],
            ['python -c "import torch"', shown(quickest(sys.executable, "-c", "import torch"))],
        ]
    print_table("For reference", ["What", "Cost"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--hours", nargs="+", type=float, default=[10, 100, 1000, 10000])
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    options = parser.parse_args()
    folders = [large_library(hours) for hours in options.hours]
    if "commands" in options.parts:
        print_references()
    for title, measure in map(PARTS.__getitem__, options.parts):
        columns = [measure(folder) for folder in folders]
        rows = [[name, *(column[name] for column in columns)] for name in columns[0]]
        print_table(title, ["", *(f"{hours:,g} hours" for hours in options.hours)], rows)


if __name__ == "__main__":
    main()
