"""The cache folder, and writing a file so that a crash leaves all of it or none."""

import os
import sys
import time
import uuid
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from platformdirs import user_cache_path

UNFINISHED_SUFFIX = ".unfinished"
_IN_USE_PATIENCE_S = 10


def write_durably(path: Path, content: bytes | memoryview) -> None:
    """Replace `path` atomically with synced content."""
    written = write_unfinished(path.parent, content)
    try:
        retry_while_in_use(lambda: written.replace(path))
    finally:
        discard(written)


def write_unfinished(folder: Path, content: bytes | memoryview) -> Path:
    """Write and sync a file under a name that no reader looks at."""
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / f"{uuid.uuid4().hex}{UNFINISHED_SUFFIX}"
    try:
        with path.open("wb") as file:
            file.write(content)
            file.flush()
            _sync(file.fileno())
    except BaseException:
        discard(path)
        raise
    return path


def retry_while_in_use[T](use_file: Callable[[], T]) -> T:
    """Call `use_file`, retrying while the file is in use.

    Windows refuses to replace a file that a reader has open, or to open one that is being replaced.
    """
    deadline = time.monotonic() + _IN_USE_PATIENCE_S
    while True:
        try:
            return use_file()
        except PermissionError:
            if sys.platform != "win32" or time.monotonic() > deadline:
                raise
            time.sleep(0.01)


def sync_folder(folder: Path) -> None:
    """Make the names in `folder` outlast a power cut. Windows cannot open a folder, and needs no such step."""
    if os.name != "nt":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            _sync(descriptor)
        finally:
            os.close(descriptor)


def discard(path: Path) -> None:
    """Delete a file that nothing refers to. If that fails, as on Windows while it is open, a later commit retries."""
    with suppress(OSError):
        path.unlink()


def _sync(descriptor: int) -> None:
    if sys.platform == "darwin":
        import fcntl

        # There, fsync leaves the data in the drive's cache. Network drives refuse the full sync.
        with suppress(OSError):
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
            return
    os.fsync(descriptor)


def cache_folder() -> Path:
    return Path(os.environ.get("VECRAGA_CACHE") or user_cache_path("vecraga"))
