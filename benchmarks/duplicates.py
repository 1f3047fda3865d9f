"""Finding re-encodings and excerpts of real recordings, through `ingest` and `duplicates`."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.report import print_table
from benchmarks.vocal import through_mp3
from training.corpus import audio_files, samples
from vecraga import Library
from vecraga.audio.spans import SAMPLE_RATE
from vecraga.audio.wav import write_wav
from vecraga.numerics import at_most

_EXCERPTS_S = (40, 20)
_WITHIN_S = 1.5


def write_files(folder: Path) -> dict[str, dict[str, tuple[str, float]]]:
    """By kind, each duplicate's original and its start there. Karaoke mixes and their bare voices are none."""
    rng = np.random.default_rng(0)
    truth: dict[str, dict[str, tuple[str, float]]] = {}
    long = [file for file in audio_files("alapana", "chalan", "concert", "hindustani") if file.seconds >= 60]
    for number, file in enumerate([*at_most(long, 14), *at_most(audio_files("pop"), 6)]):
        audio = samples(file)[: 90 * SAMPLE_RATE]
        write_wav(folder / f"{number}.wav", audio)
        lossy = through_mp3(audio)
        versions = {"MP3, a second of silence before": (np.pad(lossy, (SAMPLE_RATE, 0)), 0)}
        for length_s in _EXCERPTS_S:
            start = int(rng.integers(len(lossy) - length_s * SAMPLE_RATE))
            versions[f"MP3, {length_s} s of it"] = lossy[start:][: length_s * SAMPLE_RATE], start
        for kind, (version, start) in versions.items():
            write_wav(folder / f"{number} {kind}.wav", version)
            truth.setdefault(kind, {})[f"{number} {kind}"] = str(number), start / SAMPLE_RATE
    voices, backings = (at_most(audio_files(f"karaoke-{stem}"), 6) for stem in ("voice", "backing"))
    for voice, backing in zip(voices, backings, strict=True):
        write_wav(folder / f"voice-{voice.song}.wav", samples(voice))
        write_wav(folder / f"mix-{voice.song}.wav", (samples(voice) + samples(backing)) / 2)
    return truth


def main() -> None:
    with TemporaryDirectory() as folder:
        truth, library = write_files(Path(folder, "music")), Library(Path(folder, "library"))
        library.ingest(Path(folder, "music"), workers=1)
        found, state = library.duplicates(), library.state()
        paths = state.paths()
        by_length = {Path(paths[id_]).stem for pair in state.originals.items() for id_ in pair}
    places: dict[str, float] = {}
    for each in found:
        names = Path(each.path).stem, Path(each.original).stem
        if names[0].split()[0] == names[1].split()[0]:
            # Either of two whole versions may be called the original.
            places |= dict.fromkeys(
                names if names[0].isdigit() else names[:1], each.original_start_s - each.start_s
            )
    rows = [
        [
            kind,
            len(own),
            sum(name in places for name in own),
            sum(abs(places.get(name, np.inf) - start_s) <= _WITHIN_S for name, (_, start_s) in own.items()),
            len(by_length & own.keys()),
        ]
        for kind, own in truth.items()
    ]
    false = sum(Path(each.path).stem.split()[0] != Path(each.original).stem.split()[0] for each in found)
    header = [
        "Duplicate",
        "Files",
        "Found",
        f"Placed within {_WITHIN_S} s",
        "Baseline: whole files of one length",
    ]
    print_table(f"duplicates; {false} false", header, rows)


if __name__ == "__main__":
    main()
