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

_ONE_THREAD = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"], "1")
# loky restarts a worker that grows by 300 MB, taking it for a leak. Loading the networks can do that.
_MAY_GROW = {"LOKY_MAX_MEMORY_LEAK_SIZE": "8e9"}
_KEPT_FOR_S = 30
_kept: dict[str, ProcessPoolExecutor] = {}
_progress: Any = None


def start_workers(
    count: int, *, one_thread: bool = True, progress: Any = None, idle_s: float | None = None
) -> ProcessPoolExecutor:
    """End them with `shutdown(kill_workers=True)`. What they `report_progress` goes to the queue `progress`."""
    from loky import ProcessPoolExecutor

    environment = _MAY_GROW | (_ONE_THREAD if one_thread else {})
    lifeline, _ = _lifeline(os.getpid())
    return ProcessPoolExecutor(
        count, timeout=idle_s, initializer=_begin_work, initargs=(progress, lifeline), env=environment
    )


@cache
def _lifeline(pid: int) -> tuple[Connection, Connection]:
    """A pipe that nothing is sent through. Every system closes it when this process dies, however it dies."""
    from multiprocessing import Pipe

    return Pipe(duplex=False)


def _begin_work(progress: Any, lifeline: Connection) -> None:
    global _progress
    _progress = progress
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle
    Thread(target=_end_with_parent, args=(lifeline,), daemon=True).start()


def _end_with_parent(lifeline: Connection) -> None:
    with suppress(EOFError, OSError):
        lifeline.recv_bytes()
    os._exit(1)


def report_progress(message: object) -> None:
    if _progress is not None:
        _progress.put(message)


def call_named(function: str, *args: Any, **options: Any) -> Any:
    return resolve_name(function)(*args, **options)


def run_apart(function: str, *args: Any, keep_worker: bool = False, **options: Any) -> Any:
    """Call "package.module:function" in another process, without importing its module here.

    With `keep_worker`, the process waits a while for another call into that module, which saves its imports.
    """
    from multiprocessing import current_process

    if current_process().daemon:  # a Dask worker, which is apart already and may have no children
        return call_named(function, *args, **options)
    module = function.partition(":")[0]
    workers = _kept.pop(module, None) or start_workers(1, one_thread=False, idle_s=_KEPT_FOR_S)
    with ExitStack() as ending:
        ending.callback(workers.shutdown, kill_workers=True)
        result = workers.submit(call_named, function, *args, **options).result()
        if keep_worker and _kept.setdefault(module, workers) is workers:
            ending.pop_all()
    return result
