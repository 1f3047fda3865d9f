"""Array work on several threads."""

import sys
from collections.abc import Callable, Hashable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import lru_cache, partial
from threading import Lock
from typing import Any

from threadpoolctl import ThreadpoolController

from vecraga.runtime.devices import core_count


class Memo:
    """Results by key, each computed once: a second thread waits for the first one's."""

    def __init__(self) -> None:
        self._results: dict[Hashable, Any] = {}
        self._locks: dict[Hashable, Lock] = {}

    def get[T](self, key: Hashable, compute: Callable[[], T]) -> T:
        with self._locks.setdefault(key, Lock()):
            if key not in self._results:
                self._results[key] = compute()
        return self._results[key]


@lru_cache(maxsize=1)
def _threaded_libraries(_module_count: int) -> ThreadpoolController:
    """Finding them takes milliseconds, and only an import loads another."""
    return ThreadpoolController()


@contextmanager
def thread_pool(threads: int | None = None) -> Iterator[ThreadPoolExecutor]:
    """So many threads, or one for each core. BLAS and OpenMP add none of their own meanwhile."""
    libraries = _threaded_libraries(len(sys.modules))
    # BLAS rounds differently on several threads, and a result must not depend on who computed it.
    # NumPy's has one limit for the process. FAISS's follows OpenMP, which has one for each thread.
    blas = libraries.select(user_api="blas").select(threading_layer=["pthreads", "intel", "gnu"])
    limit_openmp = partial(libraries.select(user_api="openmp").limit, limits=1)
    pool, is_interrupted = ThreadPoolExecutor(threads or core_count(), initializer=limit_openmp), False
    with blas.limit(limits=1):
        try:
            yield pool
        except KeyboardInterrupt:
            is_interrupted = True
            raise
        finally:
            pool.shutdown(wait=not is_interrupted, cancel_futures=is_interrupted)


def map_on_threads[T, R](
    function: Callable[[T], R], items: Iterable[T], threads: int | None = None
) -> Iterator[R]:
    """It takes only a few items ahead, so memory does not grow with their number."""
    threads = threads or core_count()
    with thread_pool(threads) as pool:
        yield from pool.map(function, items, buffersize=threads + 1) if threads > 1 else map(function, items)
