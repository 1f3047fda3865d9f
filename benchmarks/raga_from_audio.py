"""The shipped raga model on audio outside its training, among the whole catalogue, with nothing given."""

from collections.abc import Callable
from dataclasses import fields
from functools import cache, partial

import numpy as np

from benchmarks.raga_baselines import by_nearest_surface, tdms
from benchmarks.report import print_table, ranking, top_shares
from training.corpus import AudioFile, audio_files, blocks, cached, samples
from training.raga_models import key, training_sets
from vecraga.audio.spans import SAMPLE_RATE, Span
from vecraga.learning.classifier import RagaAnswer
from vecraga.learning.ragas import RagaClassifier, shipped_model
from vecraga.learning.training_set import NO_LABELS
from vecraga.operations.query import recording_raga
from vecraga.raga.contour import HOP_S, hz_to_cents
from vecraga.raga.embedding import RagaEmbedder
from vecraga.raga.items import ItemSummary, WindowedItem, find_items, with_evidence
from vecraga.raga.svara_model import SvaraModel
from vecraga.state.embedding import Corrections, melody, timeline
from vecraga.state.passages import RecordingVectors, stacked
from vecraga.state.pipeline import FeatureExtractor, Pipeline
from vecraga.state.records import NO_WINDOWS, Features, Item
from vecraga.state.sound import sound_of

SETS = ("alapana", "hindustani", "solo")


def _extracted(extractor: FeatureExtractor, load: Callable[[], np.ndarray]) -> dict[str, np.ndarray]:
    audio = load()
    rows = [extractor.extract(block, "cpu") for block in blocks(audio)]
    joined = dict(zip(extractor.arrays, map(np.concatenate, zip(*rows, strict=True)), strict=True))
    return joined | {"duration_s": np.array(len(audio) / SAMPLE_RATE)}


def analyse(name: str, load: Callable[[], np.ndarray]) -> Features:
    arrays, versions = dict[str, np.ndarray](), dict[str, str]()
    for each in Pipeline().extractors:
        arrays |= cached(f"listened/{each.arrays[0]}-{each.version}/{name}", partial(_extracted, each, load))
        versions |= dict.fromkeys(each.arrays, each.version)
    return Features(float(arrays.pop("duration_s")), arrays, versions)


def items_of(
    features: Features, embedder: RagaEmbedder | None = None, network: SvaraModel | None = None
) -> tuple[np.ndarray, list[WindowedItem]]:
    """The melody and the items as `query` finds them, by the shipped networks or others."""
    parts = timeline(features, Corrections())
    cents, sound = melody(features, parts), sound_of(features, parts, Span(0, features.duration_s))
    items = find_items(cents, features.arrays["drone"], embedder=embedder, sound=sound)
    return cents, [with_evidence(item, cents, model=network) for item in items]


@cache
def shipped_classifier() -> RagaClassifier:
    """As in a library with no labels."""
    return RagaClassifier.fit(NO_LABELS, model=shipped_model())


def answer(classifier: RagaClassifier, found: list[WindowedItem], tradition: str = "") -> RagaAnswer:
    """The answer that `query` would give for a recording with these items."""
    items = [
        Item(**{each.name: getattr(item, each.name) for each in fields(ItemSummary)}, vocal_s=0)
        for item in found
        if item.vector is not None
    ]
    passages = RecordingVectors("raga", None, items, NO_WINDOWS, tradition).item_passages()
    return recording_raga(items, classifier.predict(stacked(passages)) if items else [], top=5)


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
    classifier = shipped_classifier()
    files = audio_files(*SETS)
    answers = {
        file: answer(classifier, items_of(analyse(file.path, partial(samples, file)))[1]) for file in files
    }
    print_table(
        "raga from audio",
        ["Set", "Files", "Top 1", "Top 3", "Named", "Right of those", "TDMS top 1", "TDMS top 3"],
        [*(row(name, audio_files(name), answers) for name in SETS), row("all", files, answers)],
    )


if __name__ == "__main__":
    main()
