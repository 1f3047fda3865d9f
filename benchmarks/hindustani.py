"""Hindustani ragas among the whole catalogue: pitch tracks, recordings, and rough 20 s clips of them."""

import io
from collections import defaultdict
from collections.abc import Iterator
from functools import partial

import av
import numpy as np
from scipy.signal import fftconvolve, resample

from benchmarks.raga_baselines import by_nearest_notes
from benchmarks.raga_classifier import HeldOutClassifier, track_passages
from benchmarks.raga_from_audio import analyse, answer, items_of, shipped_classifier
from benchmarks.report import print_table, ranking, top_shares
from training.corpus import AudioFile, audio_files, samples, tracks
from training.raga_models import fold_of, key, model_without_track
from training.svara_models import part_without, svara_model
from vecraga.audio.spans import SAMPLE_RATE
from vecraga.raga.embedding import shipped_embedder

CLIP_S = 20
CLIPS_EACH = 3
TRADITIONS = ("hindustani", "")

Result = tuple[str, str, str, list[str], list[str]]
"""The set, the tradition given, the true raga, our ranking and the baseline's."""


def rough_clip(file: AudioFile, number: int) -> np.ndarray:
    """Up to 20 s, detuned by up to a semitone, in a reverberant room, through AAC at 32 kbit/s."""
    rng = np.random.default_rng([number, round(file.seconds)])
    sound, length = samples(file), CLIP_S * SAMPLE_RATE
    length = min(length, len(sound))
    start = (len(sound) - length) * number // (CLIPS_EACH - 1)
    clip = resample(sound[start : start + length], round(length * 2 ** rng.uniform(-1 / 12, 1 / 12)))
    tail = rng.standard_normal(SAMPLE_RATE) * np.exp(-7 * np.arange(SAMPLE_RATE) / SAMPLE_RATE)
    clip = clip + 0.6 * fftconvolve(clip, tail / np.linalg.norm(tail))[: len(clip)]
    frame = av.AudioFrame.from_ndarray(
        (0.9 * clip / np.abs(clip).max()).astype(np.float32)[None], "fltp", "mono"
    )
    frame.sample_rate = SAMPLE_RATE
    with av.open(encoded := io.BytesIO(), "w", "adts") as container:
        stream = container.add_stream("aac", SAMPLE_RATE, layout="mono", bit_rate=32_000)
        container.mux(stream.encode(frame) + stream.encode(None))
    with av.open(io.BytesIO(encoded.getvalue()), "r") as source:
        return np.concatenate([part.to_ndarray()[0] for part in source.decode(audio=0)])


def track_results() -> Iterator[Result]:
    for track in tracks():
        if track.source == "bridges":
            model = model_without_track(track)
            classifier = HeldOutClassifier.of(model)
            for tradition in TRADITIONS:
                ours = ranking(classifier.predict(track_passages(model, [track], tradition))[0])
                yield (
                    "bridges",
                    tradition,
                    key(track),
                    ours,
                    by_nearest_notes(track.cents, track.tonic_hz, tradition),
                )


def audio_results(file: AudioFile) -> Iterator[Result]:
    embedder, classifier, network = shipped_embedder(), shipped_classifier(), None
    if file.pitch_track:
        track = next(track for track in tracks() if track.id == file.pitch_track)
        model, network = model_without_track(track), svara_model(part_without(track))
        embedder, classifier = model.embedder, HeldOutClassifier.of(model).for_fold(fold_of(track))
    cases = [(file.set, analyse(file.path, partial(samples, file)))]
    for number in range(CLIPS_EACH):
        cases.append(
            (
                f"{file.set}, 20 s clips",
                analyse(f"rough-{number}/{file.path}", partial(rough_clip, file, number)),
            )
        )
    for name, features in cases:
        cents, items = items_of(features, embedder, network)
        tonic_hz = max(items, key=lambda item: item.melody_s).tonic_hz
        for tradition in TRADITIONS:
            notes = by_nearest_notes(cents, tonic_hz, tradition) if tonic_hz else []
            yield name, tradition, key(file), ranking(answer(classifier, items, tradition)), notes


def main() -> None:
    results = [
        *track_results(),
        *(
            r
            for file in audio_files("chalan", "hindustani", "khyal")
            if file.raga
            for r in audio_results(file)
        ),
    ]
    groups = defaultdict(list)
    for name, tradition, *result in results:
        groups[name, tradition].append(result)
        if "clips" not in name:
            groups["all whole recordings", tradition].append(result)
    rows = []
    for (name, tradition), found in sorted(groups.items(), key=lambda group: group[0][0]):
        truth, ours, notes = zip(*found, strict=True)
        rows.append(
            [
                name,
                tradition or "not given",
                len(found),
                *top_shares(ours, truth, 1, 3),
                *top_shares(notes, truth, 1, 3),
            ]
        )
    print_table(
        "Hindustani",
        ["Set", "Tradition", "Tests", "Top 1", "Top 3", "Nearest notes, top 1", "Nearest notes, top 3"],
        rows,
    )


if __name__ == "__main__":
    main()
