"""Workers on a Dask cluster, behind the same interface as local ones."""

from collections.abc import Callable, Iterator
from concurrent.futures import Future
from typing import Any

from vecraga.errors import VecragaError
from vecraga.networks.extras import require_extra
from vecraga.networks.shipped import release

_CONNECT_WITHIN_S = 10


class ClusterPool:
    """The scheduler itself gives the job of a worker that dies to another."""

    def __init__(self, address: str) -> None:
        require_extra("cluster", "A cluster")
        from distributed import Client

        try:
            self._client = Client(address, timeout=_CONNECT_WITHIN_S, set_as_default=False)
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


def _in_same_release(expected: str, function: Callable, args: tuple) -> Any:
    if release() != expected:
        raise VecragaError(
            f"its worker runs vecraga {release()} and not {expected}; install the same everywhere"
        )
    return function(*args)
