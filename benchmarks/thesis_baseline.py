"""The thesis's recipe on benchmark audio, cached: separation runs at about 25 times real time.

`name` identifies the audio in the cache, and `load` is called only when it is not there.
"""

from collections.abc import Callable

import numpy as np

from benchmarks.corpus import cached
from vecraga.audio.decode import BLOCK_SAMPLES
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
