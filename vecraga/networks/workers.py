"""Worker processes.

torch and FAISS each bring an OpenMP runtime, and the two crash in one process on macOS. So torch runs only
in workers. loky starts them without importing the caller's `__main__`, which suits notebooks and scripts.
"""

import os
import signal
import time
from pkgutil import resolve_name
from threading import Thread
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from loky import ProcessPoolExecutor

_ONE_THREAD = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"], "1")
# loky restarts a worker that grows by 300 MB, taking it for a leak. Loading the networks can do that.
_MAY_GROW = {"LOKY_MAX_MEMORY_LEAK_SIZE": "8e9"}
_progress: Any = None


def start_workers(count: int, *, one_thread: bool = True, progress: Any = None) -> "ProcessPoolExecutor":
    """End them with `shutdown(kill_workers=True)`. What they `report_progress` goes to the queue `progress`."""
    from loky import ProcessPoolExecutor

    environment = _MAY_GROW | (_ONE_THREAD if one_thread else {})
    return ProcessPoolExecutor(count, initializer=_begin_work, initargs=(progress,), env=environment)


def _begin_work(progress: Any) -> None:
    global _progress
    _progress = progress
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle
    Thread(target=_end_with_parent, args=(os.getppid(),), daemon=True).start()


def _end_with_parent(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(1)
    os._exit(1)


def report_progress(message: object) -> None:
    if _progress is not None:
        _progress.put(message)


def call_named(function: str, *args: Any, **options: Any) -> Any:
    return resolve_name(function)(*args, **options)


def run_apart(function: str, *args: Any, **options: Any) -> Any:
    """Call "package.module:function" in a fresh process, without importing its module here."""
    from multiprocessing import current_process

    if current_process().daemon:  # a Dask worker, which is apart already and may have no children
        return call_named(function, *args, **options)
    workers = start_workers(1, one_thread=False)
    try:
        return workers.submit(call_named, function, *args, **options).result()
    finally:
        workers.shutdown(kill_workers=True)
