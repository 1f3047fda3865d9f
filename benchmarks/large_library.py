"""Libraries of any size, made by perturbing the vectors of real recordings.

Every made-up recording lasts four minutes and has raga and voice windows of its own. All share one real
song's contour and timeline, and have no phrase windows.
"""

import hashlib
import shutil
from pathlib import Path

import numpy as np
import pyarrow as pa

from benchmarks.corpus import audio_files, corpus_folder, samples
from vecraga import Library
from vecraga.audio.wav import write_wav
from vecraga.audio.windows import SAMPLE_RATE
from vecraga.library.core.contents import Contents
from vecraga.library.core.label_log import Label
from vecraga.library.core.operations import Change, Operation
from vecraga.library.core.recipe import Recipe
from vecraga.library.core.records import Recording, Windows
from vecraga.library.core.saving import save_labels, window_rows
from vecraga.networks.runtime import cache_folder
from vecraga.networks.vectors import unit
from vecraga.store.columns import vector_column

SONG_S = 240
SEED_SETS = ("alapana", "chalan", "concert", "hindustani")
LABELLED_SHARE = 0.02
LEAST_LABELLED = 60
_WINDOW_S = {"raga": 30, "voice": 15}
_RECORDING_NOISE, _WINDOW_NOISE = 0.7, 0.35
_RECORDINGS_A_COMMIT = 1000


def scale_folder() -> Path:
    """Made afresh whenever a model changes."""
    models = hashlib.sha256(repr((Recipe().heard_by, Recipe().tables)).encode()).hexdigest()[:10]
    return cache_folder() / "benchmarks" / "scale" / models


def real_song() -> Path:
    """Four minutes of concerts, which is also in every large library."""
    path = scale_folder() / "song.wav"
    if not path.exists():
        write_wav(
            path,
            np.concatenate([samples(file) for file in audio_files("concert")[:2]])[: SONG_S * SAMPLE_RATE],
        )
    return path


def large_library(hours: float) -> Path:
    """The folder of a cached library of that many hours. Undo whatever you change in it."""
    folder = scale_folder() / f"{hours:g}-hours"
    if not folder.exists():
        seed = Library(scale_folder() / "seed")
        seed.ingest([real_song(), *(corpus_folder() / "audio" / name for name in SEED_SETS)])
        shutil.rmtree(unfinished := folder.with_suffix(".unfinished"), ignore_errors=True)
        _grow(Library(shutil.copytree(seed.folder, unfinished)), hours, folder)
        unfinished.rename(folder)
    return folder


def _grow(library: Library, hours: float, final_folder: Path) -> None:
    seed, random = library.contents(), np.random.default_rng(0)
    song = seed.recordings()[seed.file_rows([real_song()])[real_song()]["recording"]]
    windows = {kind: seed.windows(seed.recordings().values(), seed.recipe.tables[kind]) for kind in _WINDOW_S}
    sources = [id_ for id_ in seed.recordings() if all(len(found[id_].spans) for found in windows.values())]
    count = round((hours * 3600 - library.info().duration_s) / SONG_S)
    chosen = random.choice(sources, count)
    operation = Operation(library, "ingest")
    for start in range(0, count, _RECORDINGS_A_COMMIT):
        batch = chosen[start : start + _RECORDINGS_A_COMMIT]
        vectors = {
            kind: _perturbed([found[id_].vectors for id_ in batch], SONG_S // _WINDOW_S[kind], random)
            for kind, found in windows.items()
        }
        with operation.change() as change:
            _append(change, song, range(start, start + len(batch)), vectors, final_folder)
    with Operation(library, "label").change() as change:
        save_labels(
            change, _labels(seed, chosen[: max(LEAST_LABELLED, round(LABELLED_SHARE * count))].tolist())
        )


def _perturbed(sources: list[np.ndarray], count: int, random: np.random.Generator) -> np.ndarray:
    """[recordings, count, D]: windows drawn from each source, moved together and then each a little."""
    drawn = np.stack([source[random.integers(len(source), size=count)] for source in sources])

    def noise(shape: tuple[int, ...]) -> np.ndarray:
        return unit(random.random(shape, np.float32) - 0.5)

    return unit(drawn + _RECORDING_NOISE * noise(drawn[:, :1].shape) + _WINDOW_NOISE * noise(drawn.shape))


def _append(
    change: Change, song: Recording, numbers: range, vectors: dict[str, np.ndarray], folder: Path
) -> None:
    count, tables = len(numbers), change.before.recipe.tables
    item = change.before.snapshot.take("items", [song.placements["items"].rows.start]).to_pylist()[0]
    item |= {"start_s": 0, "end_s": SONG_S, "runner_up_hz": None, "runner_up_vector": None, "vector": None}
    items = pa.Table.from_pylist([item] * count)
    pooled = vector_column(unit(vectors["raga"].sum(axis=1)))
    items = items.set_column(items.schema.get_field_index("vector"), "vector", pooled)
    placed = {"items": ("items", change.commit.append("items", items).start, 1)}
    placed |= {kind: (table, 0, 0) for kind, table in tables.items()}
    for kind, window_s in _WINDOW_S.items():
        starts_s = np.tile(np.arange(0, SONG_S, window_s, dtype=float), count)
        windows = Windows(
            np.column_stack([starts_s, starts_s + window_s]), vectors[kind].reshape(len(starts_s), -1)
        )
        placed[kind] = (
            tables[kind],
            change.commit.append(tables[kind], window_rows(windows)).start,
            SONG_S // window_s,
        )
    heard = song.placements["heard"].rows
    shared = {
        "duration_s": SONG_S,
        "heard_by": song.heard_by,
        "heard_table": "heard",
        "heard_start": heard.start,
        "heard_stop": heard.stop,
    }
    rows = []
    for position, number in enumerate(numbers):
        row = shared | {"recording": _id(number)}
        for name, (table, first, each) in placed.items():
            start = first + position * each
            row |= {f"{name}_table": table, f"{name}_start": start, f"{name}_stop": start + each}
        rows.append(row)
    change.log("recordings", rows)
    file = {"size_bytes": 1, "modified_ns": 1, "tags": "{}", "library_folder": bytes(folder)}
    paths = {number: f"/archive/shelf {number // 500}/tape {number}.mp3".encode() for number in numbers}
    change.log("files", [file | {"path": path, "recording": _id(number)} for number, path in paths.items()])


def _labels(seed: Contents, sources: list[str]) -> list[Label]:
    """Each recording is named after the real one that it was made from."""
    names = {id_: Path(location.paths[0]).stem for id_, location in seed.locations().items()}
    return [
        Label(_id(number), kind, (prefix + names[source],))
        for number, source in enumerate(sources)
        for kind, prefix in (("raga", "own/Like "), ("singer", "Singer of "))
    ]


def _id(number: int) -> str:
    return hashlib.sha256(str(number).encode()).hexdigest()[:24]
