"""Writing a file so that a crash leaves either all of it or none. Every write of a library goes through here."""

import os
import uuid
from contextlib import suppress
from pathlib import Path

UNFINISHED_SUFFIX = ".unfinished"


def write_unfinished(folder: Path, content: bytes | memoryview) -> Path:
    """Write and sync a file under a name that no reader looks at."""
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / f"{uuid.uuid4().hex}{UNFINISHED_SUFFIX}"
    try:
        with path.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
    except BaseException:
        discard(path)
        raise
    return path


def write_durably(path: Path, content: bytes | memoryview) -> None:
    write_unfinished(path.parent, content).replace(path)


def sync_folder(folder: Path) -> None:
    """Make the names in `folder` outlast a power cut. Windows cannot open a folder, and needs no such step."""
    if os.name != "nt":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def discard(path: Path) -> None:
    """Delete a file that nothing refers to. If it is held open, as Windows allows, a later commit will."""
    with suppress(OSError):
        path.unlink()
