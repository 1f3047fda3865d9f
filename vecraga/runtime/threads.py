"""Array work on several threads."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor

from threadpoolctl import threadpool_limits

from vecraga.runtime.devices import core_count


def map_on_threads[T, R](
    function: Callable[[T], R], items: Iterable[T], threads: int | None = None
) -> Iterator[R]:
    """On so many threads, or all cores. It takes only a few items ahead, so memory does not grow with their number."""
    threads = threads or core_count()
    # BLAS rounds differently on several threads, and a result must not depend on who computed it.
    with threadpool_limits(1, "blas"), ThreadPoolExecutor(threads) as pool:
        yield from pool.map(function, items, buffersize=threads + 1) if threads > 1 else map(function, items)
