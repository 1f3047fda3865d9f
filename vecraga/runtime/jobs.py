"""Running many jobs on local or Dask workers, any of which may die or hang."""

import time
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from contextlib import suppress
from dataclasses import dataclass
from queue import Empty
from typing import Any, Protocol

from vecraga.errors import VecragaError
from vecraga.runtime.extras import require_extra
from vecraga.runtime.weights import release
from vecraga.runtime.workers import report_progress, start_workers

STALLED_AFTER_S = 600.0
_POLL_S = 0.25

_CLUSTER_CONNECT_TIMEOUT_S = 10


@dataclass(eq=False)
class Job:
    function: Callable
    """Takes `args`, then a function to which it reports its share done."""
    args: tuple
    on_result: Callable[[Any], None]
    on_error: Callable[[Exception], None]
    share_done: float = 0.0
    reported_at: float | None = None


class Pool(Protocol):
    """Workers on this machine or on a cluster."""

    size: int

    def submit(self, function: Callable, *args: Any) -> Future: ...

    def progress(self) -> Iterator[tuple[int, float]]:
        """The jobs' reports since the last call: a job's number and its share done."""

    def stop(self) -> None:
        """Abandon the running jobs."""


class LocalPool:
    """Worker processes on this machine. They start with the first job, and again after `stop`."""

    def __init__(self, size: int) -> None:
        self.size = size
        self._executor: Any = None
        self._reports: Any = None

    def submit(self, function: Callable, *args: Any) -> Future:
        if self._executor is None:
            from loky.backend import get_context

            self._reports = get_context().Queue()
            self._executor = start_workers(self.size, progress=self._reports)
        return self._executor.submit(function, *args)

    def progress(self) -> Iterator[tuple[int, float]]:
        with suppress(Empty):
            while self._executor is not None:
                yield self._reports.get_nowait()

    def stop(self) -> None:
        if self._executor is not None:
            self._executor.shutdown(kill_workers=True)
            self._executor = self._reports = None


class ClusterPool:
    """The workers of a Dask cluster. Its scheduler reassigns the job of a worker that dies."""

    def __init__(self, address: str) -> None:
        require_extra("cluster", "A cluster")
        from distributed import Client

        try:
            self._client = Client(address, timeout=_CLUSTER_CONNECT_TIMEOUT_S, set_as_default=False)
        except (OSError, ValueError) as error:
            raise VecragaError(f"No Dask scheduler answers at {address}: {error}") from error
        self.size = sum(self._client.nthreads().values())
        if not self.size:
            self.stop()
            raise VecragaError(
                f"The Dask scheduler at {address} has no workers. Start some with `dask worker`."
            )
        self._executor = self._client.get_executor(pure=False)

    def submit(self, function: Callable, *args: Any) -> Future:
        return self._executor.submit(_in_same_release, release(), function, args)

    def progress(self) -> Iterator[tuple[int, float]]:
        return iter(())

    def stop(self) -> None:
        self._client.close()


class JobRunner:
    """Keeps a pool busy. When a worker dies or hangs, the jobs then running are tried again one at a time."""

    def __init__(self, pool: Pool) -> None:
        self._pool = pool
        self._suspects: deque[Job] = deque()
        self.running: dict[Future, Job] = {}

    def run(self, next_job: Callable[[], Job | None]) -> Iterator[None]:
        """Yields a few times a second, until `next_job` has nothing and no job is running."""
        try:
            while self._fill(next_job):
                done, _ = wait(self.running, _POLL_S, FIRST_COMPLETED)
                if any(future.cancelled() for future in done):
                    raise VecragaError("The cluster has gone. Finished files are kept: run the ingest again.")
                broken = [future for future in done if isinstance(future.exception(), BrokenExecutor)]
                for future in done.difference(broken):
                    self._finish(future)
                if broken:
                    self._restart("its worker crashed or ran out of memory")
                elif self._is_stalled():
                    self._restart(f"its worker made no progress for {STALLED_AFTER_S:g} s")
                yield
        finally:
            self._pool.stop()

    def _fill(self, next_job: Callable[[], Job | None]) -> bool:
        if self._suspects:
            if not self.running:
                self._submit(self._suspects[0])
        else:
            # One job waits behind each running one, so that no worker idles while the caller commits.
            while len(self.running) < 2 * self._pool.size and (job := next_job()):
                self._submit(job)
        return bool(self.running)

    def _submit(self, job: Job) -> None:
        job.share_done, job.reported_at = 0.0, None
        try:
            future = self._pool.submit(_run_job, id(job), job.function, job.args)
        except BrokenExecutor as error:
            future = Future()
            future.set_exception(error)
        self.running[future] = job

    def _finish(self, future: Future) -> None:
        job = self.running.pop(future)
        if job in self._suspects:
            self._suspects.remove(job)
        if (error := future.exception()) is None:
            job.on_result(future.result())
        elif isinstance(error, Exception):
            job.on_error(error)
        else:
            raise error

    def _is_stalled(self) -> bool:
        jobs, now = {id(job): job for job in self.running.values()}, time.monotonic()
        for number, share_done in self._pool.progress():
            if number in jobs:
                jobs[number].share_done, jobs[number].reported_at = share_done, now
        return any(job.reported_at and now - job.reported_at > STALLED_AFTER_S for job in jobs.values())

    def _restart(self, reason: str) -> None:
        """Stop the pool. A job that failed while running alone is reported; otherwise all are queued for retry."""
        self._pool.stop()
        if self._suspects:
            self._suspects.popleft().on_error(VecragaError(reason))
        else:
            self._suspects.extend(self.running.values())
        self.running.clear()


def _run_job(number: int, function: Callable, args: tuple) -> Any:
    report_progress((number, 0.0))
    return function(*args, lambda share_done: report_progress((number, share_done)))


def _in_same_release(expected: str, function: Callable, args: tuple) -> Any:
    if release() != expected:
        raise VecragaError(
            f"its worker runs vecraga {release()} and not {expected}; install the same everywhere"
        )
    return function(*args)
