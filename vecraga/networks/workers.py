"""Worker processes.

torch and FAISS each bring an OpenMP runtime, and the two crash in one process on macOS. So torch runs only
in workers. loky starts them without importing the caller's `__main__`, which suits notebooks and scripts.
"""

import signal
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from loky import ProcessPoolExecutor

_ONE_THREAD = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"], "1")


def start_workers(count: int, *, one_thread: bool = True) -> "ProcessPoolExecutor":
    """Workers that leave Ctrl-C to their parent. End them with `shutdown(kill_workers=True)`."""
    from loky import ProcessPoolExecutor

    return ProcessPoolExecutor(
        count,
        initializer=signal.signal,
        initargs=(signal.SIGINT, signal.SIG_IGN),
        env=_ONE_THREAD if one_thread else None,
    )


def call_named(function: str, *args: Any, **options: Any) -> Any:
    return resolve_name(function)(*args, **options)


def run_apart(function: str, *args: Any, **options: Any) -> Any:
    """Call "package.module:function" in a fresh process, without importing its module here."""
    workers = start_workers(1, one_thread=False)
    try:
        return workers.submit(call_named, function, *args, **options).result()
    finally:
        workers.shutdown(kill_workers=True)
