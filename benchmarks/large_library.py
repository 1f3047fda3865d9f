"""Libraries of any size, made by perturbing the vectors of real recordings.

Every made-up recording lasts four minutes and has a contour, an item and windows of its own. The contours are
corpus pitch tracks in 6,000 keys and tempos. The voice model's features, which no search reads, are blank.
"""

import hashlib
import shutil
from itertools import accumulate, batched, pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np

from training.corpus import audio_files, corpus_folder, samples, tracks
from vecraga import Library
from vecraga.audio.spans import SAMPLE_RATE, Span, tile
from vecraga.audio.wav import write_wav
from vecraga.numerics import unit
from vecraga.raga.contour import HOP_S
from vecraga.raga.phrases import phrase_windows
from vecraga.raga.renditions import rendition_windows
from vecraga.runtime.files import cache_folder
from vecraga.state.labels import Label
from vecraga.state.library_state import LibraryState
from vecraga.state.pipeline import Pipeline
from vecraga.state.records import Placement, Recording, Windows
from vecraga.state.transaction import Transaction
from vecraga.store.commits import committing
from vecraga.store.merging import merge_small_parts
from vecraga.store.tables import array_rows, where_in

SONG_S = 240
SEED_SETS = ("alapana", "chalan", "concert", "hindustani")
LABELLED_SHARE = 0.02
LEAST_LABELLED = 60
_WINDOW_S = {"raga": 30, "voice": 15}
_RECORDING_NOISE, _WINDOW_NOISE, _MELODY_NOISE = 0.7, 0.35, 0.15
_MELODIES = 6000
_BLANK_FEATURES = ("confidence", "content_features", "statistics")
_RECORDINGS_A_COMMIT, _RECORDINGS_A_PART = 12_000, 1500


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


class _Melody(NamedTuple):
    cents: np.ndarray
    tonic_hz: float
    windows: dict[str, Windows]


def _grow(library: Library, hours: float, final_folder: Path) -> None:
    seed, random = library.state(), np.random.default_rng(0)
    song = seed.recordings()[seed.file_rows([real_song()])[real_song()]["recording"]]
    windows = {kind: seed.windows(seed.recordings().values(), kind) for kind in _WINDOW_S}
    sources = [id_ for id_ in seed.recordings() if all(len(found[id_].spans) for found in windows.values())]
    count = round((hours * 3600 - library.info().duration_s) / SONG_S)
    chosen = random.choice(sources, count)
    melodies = [_melody(random) for _ in range(min(count, _MELODIES))]
    transaction = Transaction(library.folder, "ingest")
    for start in range(0, count, _RECORDINGS_A_COMMIT):
        numbers = range(start, min(count, start + _RECORDINGS_A_COMMIT))
        sung = [melodies[number % len(melodies)] for number in numbers]
        made = {kind: [each.windows[kind] for each in sung] for kind in sung[0].windows}
        for kind, window_s in _WINDOW_S.items():
            spans = tile(Span(0, SONG_S), window_s)
            made[kind] = [
                Windows.of(spans, _perturbed(windows[kind][id_].vectors, len(spans), random))
                for id_ in chosen[numbers]
            ]
        placed = _save_features_and_items(seed, song, chosen[numbers], sung, made["raga"])
        with transaction.commit():
            placed |= {kind: _save_windows(transaction, kind, own, random) for kind, own in made.items()}
            _save_recordings(transaction, song, numbers, placed, final_folder)
    with Transaction(library.folder, "label").commit() as labelling:
        labelled = random.choice(count, max(LEAST_LABELLED, round(LABELLED_SHARE * count)), replace=False)
        labelling.save_labels(_labels(seed, {number: chosen[number] for number in labelled}))


def _melody(random: np.random.Generator) -> _Melody:
    frames = round(SONG_S / HOP_S)
    long = [track for track in tracks() if track.tonic_hz and len(track.cents) > 1.2 * frames]
    track, shift_cents = long[random.integers(len(long))], int(random.integers(-300, 300))
    places = (np.arange(frames) * random.uniform(0.85, 1.15)).astype(int)
    cents = track.cents[places + random.integers(len(track.cents) - places[-1])]
    cents, tonic_hz = cents + np.int16(shift_cents) * (cents > 0), track.tonic_hz * 2 ** (shift_cents / 1200)
    windows = {"phrase": phrase_windows(cents), "rendition": rendition_windows(cents, tonic_hz)}
    return _Melody(cents, tonic_hz, {kind: Windows(*each) for kind, each in windows.items()})


def _perturbed(source: np.ndarray, count: int, random: np.random.Generator) -> np.ndarray:
    """Windows drawn from a real recording's, moved together and then each a little."""
    drawn = source[random.integers(len(source), size=count)]
    return unit(drawn + _RECORDING_NOISE * _noise(drawn[0], random) + _WINDOW_NOISE * _noise(drawn, random))


def _noise(like: np.ndarray, random: np.random.Generator) -> np.ndarray:
    return unit(random.random(like.shape, np.float32) - 0.5)


def _save_features_and_items(
    seed: LibraryState, song: Recording, sources: np.ndarray, sung: list[_Melody], raga: list[Windows]
) -> dict[str, list[Placement]]:
    """In parts of the usual size, and with one append for each, which a `Transaction` does not offer."""
    features, items = seed.features(song), seed.items(seed.recordings().values())
    arrays = features.arrays | {name: np.zeros_like(features.arrays[name]) for name in _BLANK_FEATURES}
    placed: dict[str, list[Placement]] = {"heard": [], "items": []}
    for batch in batched(zip(sources, sung, raga, strict=True), _RECORDINGS_A_PART, strict=False):
        rows: dict[str, list[dict]] = {"heard": [], "items": []}
        for source, melody, windows in batch:
            rows["heard"] += array_rows("", arrays | {"cents": melody.cents}, features.extractors)
            like = max(items[source], key=lambda item: item.melody_s)
            rows["items"].append(
                {"start_s": 0, "end_s": SONG_S, "melody_s": 0.7 * SONG_S, "vocal_s": 0.7 * SONG_S}
                | {"tonic_hz": melody.tonic_hz, "tonic_probability": like.tonic_probability}
                | {
                    "vector": np.float16(unit(windows.vectors.sum(axis=0))),
                    "evidence": np.float16(like.evidence),
                }
            )
        with committing(seed.folder) as commit:
            for table, own in rows.items():
                placed[table] += _placed(
                    table, commit.append(table, own), [len(own) // len(batch)] * len(batch)
                )
        merge_small_parts(seed.folder)
    return placed


def _save_windows(
    transaction: Transaction, kind: str, windows: list[Windows], random: np.random.Generator
) -> list[Placement]:
    table = transaction.before.pipeline.tables[kind]
    spans, vectors = map(np.vstack, zip(*windows, strict=True))
    if kind not in _WINDOW_S:  # several recordings share each melody
        vectors = unit(vectors + _MELODY_NOISE * _noise(vectors, random))
    rows = transaction.save_windows(table, Windows(spans, vectors))
    return _placed(table, rows, [len(each.spans) for each in windows])


def _placed(table: str, rows: range, counts: list[int]) -> list[Placement]:
    return [Placement(table, rows[start:stop]) for start, stop in pairwise(accumulate(counts, initial=0))]


def _save_recordings(
    transaction: Transaction,
    song: Recording,
    numbers: range,
    placed: dict[str, list[Placement]],
    folder: Path,
) -> None:
    (shared,) = (
        where_in(transaction.before.present, "recording", [song.id]).drop_columns("operation").to_pylist()
    )
    rows = [shared | {"recording": _id(number), "duration_s": SONG_S} for number in numbers]
    for name, placements in placed.items():
        for row, (table, own) in zip(rows, placements, strict=True):
            row |= {f"{name}_table": table, f"{name}_start": own.start, f"{name}_stop": own.stop}
    transaction.log("recordings", rows)
    file = {"size_bytes": 1, "modified_ns": 1, "tags": "{}", "library_folder": bytes(folder)}
    paths = {number: f"/archive/shelf {number // 500}/tape {number}.mp3".encode() for number in numbers}
    transaction.log(
        "files", [file | {"path": path, "recording": _id(number)} for number, path in paths.items()]
    )
    transaction.log("copies", [{"recording": _id(number)} for number in numbers])


def _labels(seed: LibraryState, sources: dict[int, str]) -> list[Label]:
    """Each recording is named after the real one that it was made from."""
    names = {id_: Path(location.paths[0]).stem for id_, location in seed.locations().items()}
    return [
        Label(_id(number), kind, (prefix + names[source],))
        for number, source in sources.items()
        for kind, prefix in (("raga", "own/Like "), ("singer", "Singer of "))
    ]


def _id(number: int) -> str:
    return hashlib.sha256(str(number).encode()).hexdigest()[:24]
