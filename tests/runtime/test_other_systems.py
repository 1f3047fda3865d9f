"""What Windows and macOS do differently, simulated."""

import errno
import os
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest

from vecraga.runtime import files


def pretend(monkeypatch, platform):
    monkeypatch.setattr(files, "sys", SimpleNamespace(platform=platform))


def refuse_manifest(monkeypatch, method, times):
    """As Windows does while another process has it open."""
    real, refusals = getattr(Path, method), []

    def refusing(path, *target):
        if Path([path, *target][-1]).name == "manifest.json" and len(refusals) < times:
            refusals.append(path)
            raise PermissionError(errno.EACCES, "Access is denied")
        return real(path, *target)

    monkeypatch.setattr(Path, method, refusing)
    return refusals


@pytest.mark.parametrize("method", ["replace", "read_bytes"])
def test_on_windows_a_manifest_in_use_is_waited_for(library, music, monkeypatch, method):
    pretend(monkeypatch, "win32")
    refusals = refuse_manifest(monkeypatch, method, times=5)
    library.label(music / "Low voice", singer="Bala")
    assert (len(refusals), library.info().singers) == (5, {"Bala": 3})


def test_a_lasting_refusal_is_reported_and_leaves_no_file(tmp_path, monkeypatch):
    pretend(monkeypatch, "win32")
    monkeypatch.setattr(files, "_IN_USE_PATIENCE_S", 0.05)
    refuse_manifest(monkeypatch, "replace", times=10**6)
    with pytest.raises(PermissionError):
        files.write_durably(tmp_path / "manifest.json", b"{}")
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(("is_supported", "expected"), [(True, ["full"]), (False, ["full", "plain"])])
def test_on_macos_a_write_is_flushed_from_the_drives_cache(tmp_path, monkeypatch, is_supported, expected):
    syncs = []

    def fcntl(descriptor, command):
        syncs.append(command)
        if not is_supported:
            raise OSError(errno.ENOTSUP, "a network drive")

    pretend(monkeypatch, "darwin")
    monkeypatch.setitem(sys.modules, "fcntl", SimpleNamespace(fcntl=fcntl, F_FULLFSYNC="full"))
    monkeypatch.setattr(os, "fsync", lambda descriptor: syncs.append("plain"))
    files.write_durably(tmp_path / "part", b"rows")
    assert syncs == expected


def test_a_worker_ends_with_its_parent_although_its_parent_id_never_changes(tmp_path, monkeypatch):
    (tmp_path / "sitecustomize.py").write_text("import os; first = os.getppid(); os.getppid = lambda: first")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    script = (
        "import os, time; from vecraga.runtime.workers import start_workers; workers = start_workers(1);"
        "print(workers.submit(os.getpid).result(), flush=True); workers.submit(time.sleep, 60).result()"
    )
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE) as parent:
        worker = psutil.Process(int(parent.stdout.readline()))
        parent.kill()
    deadline = time.monotonic() + 30
    with suppress(psutil.NoSuchProcess):
        while worker.status() != psutil.STATUS_ZOMBIE:
            assert time.monotonic() < deadline
            time.sleep(0.05)
