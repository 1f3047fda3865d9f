"""Audio as `vecraga query` hears it, for the raga benchmarks."""

from collections.abc import Callable

import numpy as np

from benchmarks.corpus import cached
from vecraga.audio.decode import BLOCK_SAMPLES
from vecraga.audio.windows import SAMPLE_RATE
from vecraga.learning.raga_naming import RagaAnswer, RagaNamer
from vecraga.library.core.reading import Corrections, melody, timeline
from vecraga.library.core.recipe import Listener, Recipe
from vecraga.library.core.records import Heard
from vecraga.library.search.naming import main_raga, name_ragas
from vecraga.raga.reading import Item


def hear(name: str, load: Callable[[], np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """The contour, without speech and silence, and the drone evidence."""
    arrays: dict[str, np.ndarray] = {}
    for listener in Recipe().listeners:

        def listen(listener: Listener = listener) -> dict[str, np.ndarray]:
            sound = load()
            rows = [
                listener.hear(block, "cpu")
                for block in np.split(sound, range(BLOCK_SAMPLES, len(sound), BLOCK_SAMPLES))
            ]
            joined = dict(zip(listener.arrays, map(np.concatenate, zip(*rows, strict=True)), strict=True))
            return joined | {"duration_s": np.array(len(sound) / SAMPLE_RATE)}

        arrays |= cached(f"listened/{listener.arrays[0]}-{listener.version}/{name}", listen)
    heard = Heard(float(arrays.pop("duration_s")), arrays, {})
    return melody(heard, timeline(heard, Corrections())), arrays["drone"]


def answer(namer: RagaNamer, items: list[Item], tradition: str | None = None) -> RagaAnswer:
    return main_raga(items, name_ragas(namer, items, tradition=tradition, top=5), top=5)  # type: ignore[arg-type]
