"""Hearing a file: the one step that needs its audio."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from vecraga.audio.decode import Damage, decode_blocks
from vecraga.audio.windows import BLOCK_S, SAMPLE_RATE, Span
from vecraga.library.core.recipe import Recipe
from vecraga.library.core.records import Heard

MAX_THREADS = 8
"""Decoding is serial and feeds no more than this many."""


def hear(
    path: Path,
    recipe: Recipe,
    *,
    threads: int = 1,
    device: str = "cpu",
    around: Span | None = None,
    on_progress: Callable[[float], None] = lambda heard_s: None,
) -> Heard:
    """Decode once and run every listener on each block.

    With `around`, only the blocks that touch it are heard: the others count as silence.
    """
    listeners, damage = recipe.listeners, Damage()

    def listen(samples: np.ndarray) -> list[np.ndarray]:
        return [rows for listener in listeners for rows in listener.hear(samples, device)]

    silence = cache(lambda sample_count: listen(np.zeros(sample_count, np.float32)))

    def hear_block(numbered: tuple[int, np.ndarray]) -> tuple[int, list[np.ndarray]]:
        number, samples = numbered
        is_wanted = not around or around.overlap_s(Span(number * BLOCK_S, (number + 1) * BLOCK_S))
        return len(samples), listen(samples) if is_wanted else silence(len(samples))

    duration_s, blocks = 0.0, []
    for sample_count, arrays in _map_ahead(hear_block, enumerate(decode_blocks(path, damage)), threads):
        blocks.append(arrays)
        duration_s += sample_count / SAMPLE_RATE
        on_progress(duration_s)
    extractors = {name: listener.version for listener in listeners for name in listener.arrays}
    joined = dict(zip(extractors, map(np.concatenate, zip(*blocks, strict=True)), strict=True))
    return Heard(duration_s, joined, extractors, damage.describe())


def _map_ahead(function: Callable, blocks: Iterable, threads: int) -> Iterator:
    """`map` on threads, decoding only a few blocks ahead so that memory does not grow with the file."""
    if threads == 1:
        yield from map(function, blocks)
        return
    threads = min(threads, MAX_THREADS)
    with threadpool_limits(1), ThreadPoolExecutor(threads) as pool:
        running: deque[Future] = deque()
        for block in blocks:
            running.append(pool.submit(function, block))
            if len(running) > threads:
                yield running.popleft().result()
        yield from (future.result() for future in running)
