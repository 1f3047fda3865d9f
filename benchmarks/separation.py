"""What `ingest --separate` buys: naming singers from Spleeter's vocals, against naming them from the mix.

The folds, the held-out models and the windows are those of `benchmarks.singer`.
"""

from dataclasses import replace
from functools import cache

from benchmarks import thesis_baseline
from benchmarks.report import print_table
from benchmarks.singer import accuracy
from benchmarks.singer_trials import Sung
from benchmarks.voice_models import hear, hear_held_out, model_without, origin_of
from vecraga.voice.separation import VERSION
from vecraga.voice.vectors import voice_windows


@cache
def separated(sung: Sung) -> Sung:
    """The same windows, found on the mix, with the statistics of the vocals alone."""
    song = sung.song
    vocals = hear(
        f"{VERSION}/{song.key}",
        lambda: thesis_baseline.vocals(song.key, song.samples),
        model_without(origin_of(song.file)),
    )
    return replace(sung, vectors=voice_windows(vocals.frames.statistics, hear_held_out(song).segments)[1])


def main() -> None:
    print_table(
        "Singer accuracy, five folds by song",
        ["Set", "Mix, per window", "Mix, per song", "Separated, per window", "Separated, per song"],
        [
            [name, *accuracy(name, "by song"), *accuracy(name, "by song", heard_as=separated)]
            for name in ("karaoke", "pop")
        ],
    )


if __name__ == "__main__":
    main()
