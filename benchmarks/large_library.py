"""Libraries of any size, made by perturbing the vectors of real recordings.

Every made-up recording lasts four minutes and has raga and voice windows of its own. All share one real
song's contour and timeline, and have no phrase windows.
"""

import hashlib
import shutil
from pathlib import Path

import numpy as np
import pyarrow as pa

from training.corpus import audio_files, corpus_folder, samples
from vecraga import Library
from vecraga.audio.spans import SAMPLE_RATE
from vecraga.audio.wav import write_wav
from vecraga.numerics import unit
from vecraga.runtime.networks import cache_folder
from vecraga.state.labels import Label
from vecraga.state.library_state import LibraryState, where_in
from vecraga.state.pipeline import Pipeline
from vecraga.state.records import Recording, Windows
from vecraga.state.transaction import Transaction
from vecraga.store.commits import committing
from vecraga.store.tables import vector_column

SONG_S = 240
SEED_SETS = ("alapana", "chalan", "concert", "hindustani")
LABELLED_SHARE = 0.02
LEAST_LABELLED = 60
_WINDOW_S = {"raga": 30, "voice": 15}
_RECORDING_NOISE, _WINDOW_NOISE = 0.7, 0.35
_RECORDINGS_A_COMMIT = 1000


def scale_folder() -> Path:
    """Made afresh whenever a model changes."""
    pipeline = Pipeline()
    versions = [
        *(each.version for each in pipeline.extractors),
        pipeline.embedded_by,
        *pipeline.tables.values(),
    ]
    models = hashlib.sha256(" ".join(versions).encode()).hexdigest()[:10]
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
    seed, random = library.state(), np.random.default_rng(0)
    song = seed.recordings()[seed.file_rows([real_song()])[real_song()]["recording"]]
    windows = {kind: seed.windows(seed.recordings().values(), kind) for kind in _WINDOW_S}
    sources = [id_ for id_ in seed.recordings() if all(len(found[id_].spans) for found in windows.values())]
    count = round((hours * 3600 - library.info().duration_s) / SONG_S)
    chosen = random.choice(sources, count)
    transaction = Transaction(library.folder, "ingest")
    for start in range(0, count, _RECORDINGS_A_COMMIT):
        batch = chosen[start : start + _RECORDINGS_A_COMMIT]
        vectors = {
            kind: _perturbed([found[id_].vectors for id_ in batch], SONG_S // _WINDOW_S[kind], random)
            for kind, found in windows.items()
        }
        first_item = _save_items(seed, song, vectors["raga"])
        with transaction.commit():
            _save_recordings(
                transaction, song, range(start, start + len(batch)), first_item, vectors, final_folder
            )
    with Transaction(library.folder, "label").commit() as labelling:
        labelling.save_labels(
            _labels(seed, chosen[: max(LEAST_LABELLED, round(LABELLED_SHARE * count))].tolist())
        )


def _perturbed(sources: list[np.ndarray], count: int, random: np.random.Generator) -> np.ndarray:
    """[recordings, count, D]: windows drawn from each source, moved together and then each a little."""
    drawn = np.stack([source[random.integers(len(source), size=count)] for source in sources])

    def noise(shape: tuple[int, ...]) -> np.ndarray:
        return unit(random.random(shape, np.float32) - 0.5)

    return unit(drawn + _RECORDING_NOISE * noise(drawn[:, :1].shape) + _WINDOW_NOISE * noise(drawn.shape))


def _save_items(seed: LibraryState, song: Recording, raga_vectors: np.ndarray) -> int:
    """One item per recording, in one append, which a `Transaction` does not offer. Returns the first row."""
    item = seed.snapshot.take("items", [song.placements["items"].rows.start]).to_pylist()[0]
    item |= {"start_s": 0, "end_s": SONG_S, "runner_up_hz": None, "runner_up_vector": None, "vector": None}
    items = pa.Table.from_pylist([item] * len(raga_vectors))
    pooled = vector_column(unit(raga_vectors.sum(axis=1)))
    items = items.set_column(items.schema.get_field_index("vector"), "vector", pooled)
    with committing(seed.folder) as commit:
        return commit.append("items", items).start


def _save_recordings(
    transaction: Transaction,
    song: Recording,
    numbers: range,
    first_item: int,
    vectors: dict[str, np.ndarray],
    folder: Path,
) -> None:
    tables = transaction.before.pipeline.tables
    # For each placement: its table, its first row, and the rows of one recording.
    placed = {
        "items": ("items", first_item, 1),
        **{kind: (tables[kind], 0, 0) for kind in ("phrase", "rendition")},
    }
    for kind, window_s in _WINDOW_S.items():
        starts_s = np.tile(np.arange(0, SONG_S, window_s, dtype=float), len(numbers))
        windows = Windows(
            np.column_stack([starts_s, starts_s + window_s]), vectors[kind].reshape(len(starts_s), -1)
        )
        placed[kind] = (
            tables[kind],
            transaction.save_windows(tables[kind], windows).start,
            SONG_S // window_s,
        )
    (shared,) = (
        where_in(transaction.before.present, "recording", [song.id]).drop_columns("operation").to_pylist()
    )
    rows = []
    for position, number in enumerate(numbers):
        row = shared | {"recording": _id(number), "duration_s": SONG_S}
        for name, (table, first, each) in placed.items():
            start = first + position * each
            row |= {f"{name}_table": table, f"{name}_start": start, f"{name}_stop": start + each}
        rows.append(row)
    transaction.log("recordings", rows)
    file = {"size_bytes": 1, "modified_ns": 1, "tags": "{}", "library_folder": bytes(folder)}
    paths = {number: f"/archive/shelf {number // 500}/tape {number}.mp3".encode() for number in numbers}
    transaction.log(
        "files", [file | {"path": path, "recording": _id(number)} for number, path in paths.items()]
    )


def _labels(seed: LibraryState, sources: list[str]) -> list[Label]:
    """Each recording is named after the real one that it was made from."""
    names = {id_: Path(location.paths[0]).stem for id_, location in seed.locations().items()}
    return [
        Label(_id(number), kind, (prefix + names[source],))
        for number, source in enumerate(sources)
        for kind, prefix in (("raga", "own/Like "), ("singer", "Singer of "))
    ]


def _id(number: int) -> str:
    return hashlib.sha256(str(number).encode()).hexdigest()[:24]
