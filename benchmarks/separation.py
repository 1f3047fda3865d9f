"""`ingest --separate`: identifying singers from Spleeter's vocals, against identifying them from the mix.

The folds, the held-out models and the windows are those of `benchmarks.singer`.
"""

from dataclasses import replace
from functools import cache

from benchmarks.report import print_table
from benchmarks.singer import accuracy
from training.songs import separated_vocals
from training.voice_models import EmbeddedSong, analyse, analyse_song, model_without, origin_of
from vecraga.voice.embedding import voice_windows
from vecraga.voice.separation import VERSION


@cache
def separated(sung: EmbeddedSong) -> EmbeddedSong:
    """The same windows, found on the mix, with the statistics of the vocals alone."""
    song = sung.song
    vocals = analyse(
        f"{VERSION}/{song.key}",
        lambda: separated_vocals(song.key, song.samples),
        model_without(origin_of(song.file)),
    )
    return replace(sung, vectors=voice_windows(vocals.frames.statistics, analyse_song(song).segments)[1])


def main() -> None:
    print_table(
        "Singer accuracy, five folds by song",
        ["Set", "Mix, per window", "Mix, per song", "Separated, per window", "Separated, per song"],
        [
            [name, *accuracy(name, "by song"), *accuracy(name, "by song", transform=separated)]
            for name in ("karaoke", "pop")
        ],
    )


if __name__ == "__main__":
    main()
