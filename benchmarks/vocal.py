"""The timeline: singing, instruments and speech, by models trained without the set being scored.

python -m benchmarks.vocal [--no-baseline]
"""

import argparse
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import av
import numpy as np

from benchmarks.report import print_table
from training.corpus import tracks
from training.pitch_data import cached_swift_f0
from training.songs import LANGUAGES, Song, songs, sung, thesis_vectors
from training.voice_models import analyse, analyse_song, model_without, origin_of
from vecraga.audio.decode import decode
from vecraga.audio.spans import BLOCK_S, SAMPLE_RATE
from vecraga.learning.content import ContentAdapter
from vecraga.learning.thesis_classifiers import cross_classify_apart
from vecraga.voice.embedding import voice_windows
from vecraga.voice.model import analyse_block
from vecraga.voice.timeline import INSTRUMENTAL, SPEECH, VOCAL, frame_contents

_WINDOW_FRAMES = 30
_PITCH_FRAMES = 25  # in half a second


def contents(song: Song) -> np.ndarray:
    return frame_contents(analyse_song(song).frames.content)


def by_window(is_vocal: np.ndarray) -> np.ndarray:
    """Per whole 15 s: whether over half is sung."""
    return (
        is_vocal[: len(is_vocal) // _WINDOW_FRAMES * _WINDOW_FRAMES].reshape(-1, _WINDOW_FRAMES).mean(1) > 0.5
    )


def accuracy(tested: list[Song], answer: Callable[[Song], np.ndarray]) -> list[float]:
    """Per half second and per 15 s, of an `answer` that says which half seconds are vocal."""
    frames, windows = [], []
    for song in tested:
        found, truth = answer(song), sung(song.file)
        count = min(len(found), len(truth))
        frames.append(found[:count] == truth[:count])
        windows.append(by_window(found[:count]) == by_window(truth[:count]))
    return [float(np.concatenate(frames).mean()), float(np.concatenate(windows).mean())]


def thesis_answers() -> dict[str, Callable[[Song], np.ndarray]]:
    """Each classifier, fitted on the other languages. Its answer for 15 s stands for each half second."""
    every = [(language, song) for language, name in LANGUAGES.items() for song in songs(name)]
    truths = [by_window(sung(song.file)) for _, song in every]
    counts = [len(truth) for truth in truths]
    features = [thesis_vectors(s)[:n] for (_, s), n in zip(every, counts, strict=True)]
    languages, keys = (
        np.repeat(column, counts) for column in zip(*((at, s.key) for at, s in every), strict=True)
    )
    answers = cross_classify_apart(np.concatenate(features), np.concatenate(truths), languages)

    def answer(classifier: str, song: Song) -> np.ndarray:
        return answers[classifier][keys == song.key].repeat(_WINDOW_FRAMES)

    return {f"thesis, {classifier}": partial(answer, classifier) for classifier in answers}


def adapted(song: Song) -> np.ndarray:
    """With every other one of the language's first ten songs labelled, but never this song."""
    labelled = [other for other in songs(song.set)[:10:2] if other != song]
    frames = [analyse_song(other).frames for other in labelled]
    truths = [np.resize(sung(other.file), len(f.content)) for other, f in zip(labelled, frames, strict=True)]
    adapter = ContentAdapter.fit(
        np.concatenate([f.content for f in frames]),
        np.concatenate([f.content_features for f in frames]),
        np.where(np.concatenate(truths), VOCAL, INSTRUMENTAL),
    )
    own = analyse_song(song).frames
    return frame_contents(adapter.apply(own.content, own.content_features)) == VOCAL


def missed_share(name: str) -> float:
    """Of the pitched 20 ms frames: the corpus's own pitch track, or else swift-f0's."""
    missed = []
    for song in songs(name):
        track = [track.cents for track in tracks() if track.id == song.file.pitch_track]
        pitched = track[0] > 0 if track else cached_swift_f0(song.file.path, song.samples())[1] > 0.5
        is_vocal = np.resize((contents(song) == VOCAL).repeat(_PITCH_FRAMES), len(pitched))
        missed.append(~is_vocal[pitched])
    return float(np.concatenate(missed).mean())


def told_apart(clips: list[Song], *, right: int, wrong: int) -> float:
    """The share of clips in whose first ten seconds the `right` content lasts longer than the `wrong` one."""
    told = []
    for clip in clips:
        load = partial(lambda song: song.samples()[: 10 * SAMPLE_RATE], clip)
        analysis = analyse(f"clips/{clip.key}", load, model_without(origin_of(clip.file)))
        found = frame_contents(analysis.frames.content)
        told.append(np.sum(found == right) > np.sum(found == wrong))
    return float(np.mean(told))


def through_mp3(audio: np.ndarray) -> np.ndarray:
    """As a 44.1 kHz stereo MP3 at 96 kbit/s."""
    with TemporaryDirectory() as folder:
        with av.open(path := Path(folder) / "song.mp3", "w") as container:
            stream = container.add_stream("mp3", rate=44_100, layout="stereo", bit_rate=96_000)
            frame = av.AudioFrame.from_ndarray(0.5 * audio[None], format="flt", layout="mono")
            frame.sample_rate = SAMPLE_RATE
            container.mux(stream.encode(frame) + stream.encode(None))
        return decode(path)[: len(audio)]


def steadiness(label: str, change: Callable[[np.ndarray], np.ndarray]) -> list[float]:
    """The share of half seconds whose content stays, and the mean cosine between voice vectors."""
    same, cosines = [], []
    for song in songs("pop")[::8]:
        before = analyse_song(song)
        after = analyse(
            f"{label}/{song.key}", partial(lambda s: change(s.samples()), song), model_without("pop")
        )
        same.append(np.mean(frame_contents(before.frames.content) == frame_contents(after.frames.content)))
        one, other = (
            voice_windows(analysis.frames.statistics, before.segments)[1] for analysis in (before, after)
        )
        cosines += list((one * other).sum(axis=1))
    return [float(np.mean(same)), float(np.mean(cosines))]


def cpu_ms_per_second() -> float:
    block = songs("pop")[0].samples()[: BLOCK_S * SAMPLE_RATE]
    analyse_block(block)
    started = time.process_time()
    for _ in range(10):
        analyse_block(block)
    return 1000 * (time.process_time() - started) / (10 * BLOCK_S)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--no-baseline", action="store_true", help="skip the thesis's method, which needs Spleeter"
    )
    methods: dict[str, Callable[[Song], np.ndarray]] = {
        "vecraga": lambda song: contents(song) == VOCAL,
        "vecraga, up to five other songs labelled": adapted,
        "always vocal": lambda song: np.ones_like(sung(song.file)),
    }
    methods |= {} if parser.parse_args().no_baseline else thesis_answers()
    print_table(
        "Vocal or not, with the language left out",
        ["Method", *(f"{language}: {unit}" for language in LANGUAGES for unit in ("0.5 s", "15 s"))],
        [
            [method, *(x for name in LANGUAGES.values() for x in accuracy(songs(name), answer))]
            for method, answer in methods.items()
        ],
    )
    rows: list[tuple[str, float]] = []
    for name in ("instrument", "tanpura", "drums"):
        rows.append(
            (f"{name} called vocal", float(np.mean(np.concatenate([*map(contents, songs(name))]) == VOCAL)))
        )
    rows += [(f"{name} missed", missed_share(name)) for name in ("alapana", "chalan", "solo", "khyal")]
    for language in ("hi", "en"):
        clips = [song for song in songs("speech") if song.file.language == language]
        rows.append(
            (f"speech clips ({language}) told from singing", told_apart(clips, right=SPEECH, wrong=VOCAL))
        )
    bare = [song for name in ("karaoke-voice", "alapana", "chalan") for song in songs(name)]
    rows.append(("unaccompanied singing told from speech", told_apart(bare, right=VOCAL, wrong=SPEECH)))
    print_table("Sets left out of training", ["Measure", "Share"], rows)
    changes = {"mp3": through_mp3, "quiet": lambda audio: np.rint(audio * 327.68) / 32768}
    print_table(
        "As MP3, and 40 dB down in 16 bits",
        ["Change", "Same content", "Voice cosine"],
        [[label, *steadiness(label, change)] for label, change in changes.items()],
    )
    print(f"\nThe analysis takes {cpu_ms_per_second():.1f} ms of CPU per second of audio.")


if __name__ == "__main__":
    main()
