"""The shipped model on audio that it never heard, among the whole catalogue, with no tonic or tradition given."""

from functools import partial

import numpy as np

from benchmarks.corpus import AudioFile, audio_files, cached, samples
from benchmarks.raga_audio import answer, hear
from benchmarks.raga_baselines import by_nearest_surface, ranking, tdms, top_shares
from benchmarks.raga_models import key, training_sets
from benchmarks.report import print_table
from vecraga.audio.windows import SAMPLE_RATE
from vecraga.learning.raga_naming import RagaAnswer, RagaNamer
from vecraga.raga.contour import HOP_S, hz_to_cents
from vecraga.raga.extractor import DIM
from vecraga.raga.reading import read_melody

SETS = ("alapana", "hindustani", "solo")


def essentia_analysis(file: AudioFile) -> dict[str, np.ndarray]:
    import essentia.standard as es

    sound = es.Resample(inputSampleRate=SAMPLE_RATE, outputSampleRate=44100, quality=2)(samples(file))
    hz = es.PredominantPitchMelodia()(es.EqualLoudness()(sound))[0]
    hz = hz[np.arange(0, len(hz), HOP_S * 44100 / 128).astype(int)]
    cents = np.where(hz > 0, hz_to_cents(np.maximum(hz, 1)), 0).astype(np.int16)
    return {"cents": cents, "tonic_hz": np.array(es.TonicIndianArtMusic()(sound))}


def baseline(file: AudioFile) -> list[str]:
    found = cached(f"essentia-melody-1/{file.path}", partial(essentia_analysis, file))
    return by_nearest_surface(tdms(found["cents"], float(found["tonic_hz"])), training_sets()["all"])[0]


def row(name: str, files: list[AudioFile], answers: dict[AudioFile, RagaAnswer]) -> list[object]:
    truth = [key(file) for file in files]
    named = [answers[file].key == key(file) for file in files if answers[file].name]
    ours = top_shares([ranking(answers[file]) for file in files], truth, 1, 3)
    theirs = top_shares([baseline(file) for file in files], truth, 1, 3)
    return [name, len(files), *ours, len(named) / len(files), f"{sum(named)} of {len(named)}", *theirs]


def main() -> None:
    namer = RagaNamer.fit(np.zeros((0, DIM), np.float32), [], [])
    files = audio_files(*SETS)
    answers = {file: answer(namer, read_melody(*hear(file.path, partial(samples, file)))) for file in files}
    print_table(
        "raga from audio",
        ["Set", "Files", "Top 1", "Top 3", "Commits", "Right when it does", "TDMS top 1", "TDMS top 3"],
        [*(row(name, audio_files(name), answers) for name in SETS), row("all", files, answers)],
    )


if __name__ == "__main__":
    main()
