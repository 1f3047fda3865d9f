"""Worker processes.

FAISS, torch and scikit-learn each bundle an OpenMP runtime, and on macOS two of them crash in one process. So
the last two run only in workers. loky starts them without importing the caller's `__main__`,
which suits notebooks and scripts.
"""

import os
import signal
from contextlib import ExitStack, suppress
from functools import cache
from pkgutil import resolve_name
from threading import Thread
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from multiprocessing.connection import Connection

    from loky import ProcessPoolExecutor


_ONE_THREAD_ENVIRONMENT = dict.fromkeys(
    ["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"], "1"
)
# loky restarts a worker that grows by 300 MB, taking it for a leak. Loading the networks can do that.
_MEMORY_ENVIRONMENT = {"LOKY_MAX_MEMORY_LEAK_SIZE": "8e9"}
_KEEP_WORKER_S = 30
_kept_workers: dict[str, ProcessPoolExecutor] = {}
_progress_queue: Any = None


def run_in_worker(function: str, *args: Any, keep_worker: bool = False, **options: Any) -> Any:
    """Call "package.module:function" in another process, without importing its module here.

    With `keep_worker`, the process waits a while for another call into that module, which saves its imports.
    """
    from multiprocessing import current_process

    if current_process().daemon:  # a Dask worker, which is already separate and cannot have children
        return call_named(function, *args, **options)
    module = function.partition(":")[0]
    workers = _kept_workers.pop(module, None) or start_workers(1, one_thread=False, idle_s=_KEEP_WORKER_S)
    with ExitStack() as ending:
        ending.callback(workers.shutdown, kill_workers=True)
        result = workers.submit(call_named, function, *args, **options).result()
        if keep_worker and _kept_workers.setdefault(module, workers) is workers:
            ending.pop_all()
    return result


def call_named(function: str, *args: Any, **options: Any) -> Any:
    """Call "package.module:function" in this process."""
    return resolve_name(function)(*args, **options)


def start_workers(
    count: int, *, one_thread: bool = True, progress: Any = None, idle_s: float | None = None
) -> ProcessPoolExecutor:
    """Start a pool; end it with `shutdown(kill_workers=True)`. `report_progress` writes to the queue `progress`."""
    from loky import ProcessPoolExecutor

    environment = _MEMORY_ENVIRONMENT | (_ONE_THREAD_ENVIRONMENT if one_thread else {})
    lifeline, _ = _lifeline(os.getpid())
    return ProcessPoolExecutor(
        count, timeout=idle_s, initializer=_initialise_worker, initargs=(progress, lifeline), env=environment
    )


def report_progress(message: object) -> None:
    if _progress_queue is not None:
        _progress_queue.put(message)


@cache
def _lifeline(pid: int) -> tuple[Connection, Connection]:
    """An unused pipe. The system closes it when this process dies, which tells the workers to exit."""
    from multiprocessing import Pipe

    return Pipe(duplex=False)


def _initialise_worker(progress: Any, lifeline: Connection) -> None:
    global _progress_queue
    _progress_queue = progress
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle
    Thread(target=_end_with_parent, args=(lifeline,), daemon=True).start()


def _end_with_parent(lifeline: Connection) -> None:
    with suppress(EOFError, OSError):
        lifeline.recv_bytes()
    os._exit(1)
