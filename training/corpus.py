"""The corpus in `$VECRAGA_CORPUS`, and a cache for what is slow to compute from it."""

import csv
import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from vecraga.audio.decode import BLOCK_SAMPLES, decode
from vecraga.errors import VecragaError
from vecraga.runtime.files import cache_folder


@dataclass(frozen=True, eq=False)
class Track:
    """A pitch track. Text that is not known is empty."""

    id: str
    source: str
    tradition: str
    raga: str
    performer: str
    piece: str
    tonic_hz: float
    cents: np.ndarray
    test_fold: int | None
    train_folds: frozenset[int]


@dataclass(frozen=True)
class AudioFile:
    """A row of audio.csv; `path` is relative to the corpus. Text that is not known is empty."""

    path: str
    set: str
    seconds: float
    content: str
    tradition: str
    raga: str
    tonic_hz: float | None
    singer: str
    song: str
    album: str
    language: str
    pitch_track: str


def corpus_folder() -> Path:
    if not (folder := os.environ.get("VECRAGA_CORPUS")):
        raise VecragaError("Set VECRAGA_CORPUS to the corpus folder.")
    return Path(folder)


def read_table(name: str) -> list[dict[str, str]]:
    with (corpus_folder() / name).open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


@cache
def tracks() -> list[Track]:
    import pyarrow.parquet as pq

    table = pq.read_table(corpus_folder() / "pitch_tracks.parquet")
    folds = {row["id"]: row for row in read_table("raga_folds.csv")}
    found = []
    for row, cents in zip(table.drop_columns("cents").to_pylist(), table["cents"], strict=True):
        fold = folds.get(row["id"], {"test_fold": "", "train_folds": ""})
        found.append(
            Track(
                tonic_hz=row.pop("tonic_hz") or 0.0,
                **{name: value or "" for name, value in row.items()},
                cents=cents.values.to_numpy(),
                test_fold=int(fold["test_fold"]) if fold["test_fold"] else None,
                train_folds=frozenset(map(int, fold["train_folds"].split())),
            )
        )
    return found


def audio_files(*sets: str) -> list[AudioFile]:
    """The files of the named sets, or all of them."""
    return [
        AudioFile(
            seconds=float(row.pop("seconds")),
            tonic_hz=float(tonic) if (tonic := row.pop("tonic_hz")) else None,
            **row,
        )
        for row in read_table("audio.csv")
        if not sets or row["set"] in sets
    ]


def named(name: str) -> AudioFile:
    """The corpus file "SET/NAME"."""
    return next(file for file in audio_files() if file.path == f"audio/{name}.opus")


def samples(file: AudioFile) -> np.ndarray:
    """Mono float32 at 16 kHz."""
    return cached(f"samples/{file.path}", lambda: {"samples": decode(corpus_folder() / file.path)})["samples"]


def blocks(audio: np.ndarray) -> list[np.ndarray]:
    """The 30 s blocks in which `ingest` would analyse this audio."""
    return np.split(audio, range(BLOCK_SAMPLES, len(audio), BLOCK_SAMPLES))


def cached(name: str, compute: Callable[[], dict[str, np.ndarray]]) -> dict[str, np.ndarray]:
    """The arrays stored under `name`, computed on first use. Put the version of their code in the name."""
    path = cache_folder() / "benchmarks" / f"{name}.npz"
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        unfinished = path.with_suffix(f".{os.getpid()}.npz")
        np.savez(unfinished, allow_pickle=False, **compute())
        unfinished.replace(path)
    with np.load(path) as arrays:
        return dict(arrays)
