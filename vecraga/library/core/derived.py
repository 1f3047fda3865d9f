"""A cache for what is fitted to a library's labels.

It lives outside the library, so reading a library never writes to it, and any commit outdates it.
"""

import hashlib
import io
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from weakref import WeakKeyDictionary
from zipfile import BadZipFile

import numpy as np

from vecraga.library.core.contents import Contents
from vecraga.networks.durable import write_durably
from vecraga.networks.runtime import cache_folder

Arrays = dict[str, np.ndarray]
_KEPT_FILES = 24
_in_memory: WeakKeyDictionary[Contents, dict[str, Arrays]] = WeakKeyDictionary()


def derived(contents: Contents, name: str, compute: Callable[[], Arrays], *, source: str = "") -> Arrays:
    """`source` identifies all that the result depends on, for one that outlasts commits."""
    known = _in_memory.setdefault(contents, {})
    if name not in known:
        source = source or contents.snapshot.manifest.digest()
        key = hashlib.sha256(f"{source} {_installation()}".encode()).hexdigest()
        path = cache_folder() / "derived" / f"{name}-{key[:24]}.npz"
        try:
            with np.load(path) as stored:
                known[name] = dict(stored)
        except OSError, ValueError, EOFError, BadZipFile:
            known[name] = compute()
            _store(path, known[name])
    return known[name]


def _store(path: Path, arrays: Arrays) -> None:
    content = io.BytesIO()
    np.savez(content, allow_pickle=False, **arrays)
    with suppress(OSError):  # a full or read-only cache costs only time
        write_durably(path, content.getbuffer())
        for old in sorted(path.parent.glob("*.npz"), key=lambda file: file.stat().st_mtime)[:-_KEPT_FILES]:
            old.unlink()


@cache
def _installation() -> int:
    """Changes whenever the code or the weights do."""
    files = (file for file in Path(__file__).parents[2].rglob("*.*") if file.suffix != ".pyc")
    return max(file.stat().st_mtime_ns for file in files)
