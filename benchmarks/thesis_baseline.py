"""The thesis's recipe on benchmark audio, cached: separation runs at about 25 times real time.

`name` identifies the audio in the cache, and `load` is called only when it is not there.
"""

from collections.abc import Callable

import numpy as np

from benchmarks.corpus import cached
from vecraga.audio.decode import BLOCK_SAMPLES
from vecraga.audio.windows import SAMPLE_RATE
from vecraga.voice import separation, thesis_features

Load = Callable[[], np.ndarray]


def vocals(name: str, load: Load) -> np.ndarray:
    """Spleeter's vocals at 16 kHz, separated block by block as `ingest` does."""

    def separate() -> dict[str, np.ndarray]:
        mix = load()
        blocks = np.split(mix, range(BLOCK_SAMPLES, len(mix), BLOCK_SAMPLES))
        separated = np.concatenate([separation.separate_vocals(block) for block in blocks])
        return {"vocals": separated.astype(np.float16)}

    return cached(f"{separation.VERSION}/{name}", separate)["vocals"].astype(np.float32)


def features(name: str, load: Load) -> np.ndarray:
    """[ceil(seconds / 15), 30]: row i describes the vocals from 15 * i seconds on."""
    return cached(
        f"{thesis_features.VERSION}/{name}",
        lambda: {"features": thesis_features.thesis_features(vocals(name, load))},
    )["features"]


def vocal_share_db(name: str, load: Load) -> np.ndarray:
    """The level of Spleeter's vocals against the mix, per half second: 0 when they are all of it."""
    mix = load()
    starts = np.arange(0, len(mix), SAMPLE_RATE // 2)
    vocal_energy, mix_energy = (np.add.reduceat(x**2, starts) for x in (vocals(name, load), mix))
    return 10 * np.log10((vocal_energy + 1e-12) / (mix_energy + 1e-6))
