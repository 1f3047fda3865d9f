"""Array work on several threads."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from threadpoolctl import ThreadpoolController

from vecraga.runtime.devices import core_count


@contextmanager
def thread_pool(threads: int | None = None) -> Iterator[ThreadPoolExecutor]:
    """So many threads, or one for each core. BLAS and OpenMP add none of their own meanwhile."""
    libraries = ThreadpoolController()
    # BLAS rounds differently on several threads, and a result must not depend on who computed it.
    with (
        libraries.limit(limits=1, user_api="blas"),
        ThreadPoolExecutor(
            threads or core_count(), initializer=lambda: libraries.limit(limits=1, user_api="openmp")
        ) as pool,
    ):
        yield pool


def map_on_threads[T, R](
    function: Callable[[T], R], items: Iterable[T], threads: int | None = None
) -> Iterator[R]:
    """It takes only a few items ahead, so memory does not grow with their number."""
    threads = threads or core_count()
    with thread_pool(threads) as pool:
        yield from pool.map(function, items, buffersize=threads + 1) if threads > 1 else map(function, items)
