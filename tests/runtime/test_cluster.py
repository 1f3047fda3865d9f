"""Ingest on real Dask workers, on loopback."""

import subprocess
import sys

import pytest

from vecraga import Library, VecragaError
from vecraga.audio.decode import decode
from vecraga.audio.wav import write_wav
from vecraga.runtime import jobs

distributed = pytest.importorskip("distributed")


@pytest.fixture
def scheduler():
    options = {"n_workers": 0, "host": "127.0.0.1", "dashboard_address": None, "processes": True}
    with distributed.LocalCluster(**options, scheduler_kwargs={"dashboard_address": "127.0.0.1:0"}) as local:
        yield local


@pytest.fixture
def workers(scheduler):
    command = [sys.executable, "-m", "distributed.cli.dask_worker", scheduler.scheduler_address]
    options = ["--no-nanny", "--nthreads", "1", "--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0"]
    started = [subprocess.Popen(command + options, stderr=subprocess.DEVNULL) for _ in range(2)]
    try:
        scheduler.wait_for_workers(2, timeout=120)
        yield started
    finally:
        for worker in started:
            worker.kill()
            worker.wait()


def test_every_file_arrives_once_though_a_worker_is_killed(scheduler, workers, song, tmp_path, monkeypatch):
    samples = decode(song)
    for number in range(12):
        write_wav(tmp_path / f"clips/{number}.wav", samples[number : 6 * 16000])
    killed_at = []

    def kill_one(progress):
        if progress.done_files and not killed_at:
            workers[0].kill()
            killed_at.append(progress.done_files)

    library = Library(tmp_path / "library")
    report = library.ingest(tmp_path / "clips", cluster=scheduler.scheduler_address, on_progress=kill_one)
    assert killed_at[0] < 8
    assert (report.added, report.failed) == (12, [])
    assert sorted(entry.path for entry in library.list()) == sorted(map(str, (tmp_path / "clips").iterdir()))
    assert library.state().snapshot.manifest.row_count("recordings") == 12

    monkeypatch.setattr(
        jobs.ClusterPool,
        "submit",
        lambda pool, function, *args: pool._executor.submit(jobs._in_same_release, "0.0", function, args),
    )
    assert "install the same" in library.ingest(song, cluster=scheduler.scheduler_address).failed[0].message


def test_a_cluster_without_workers_is_refused(scheduler, song, tmp_path):
    with pytest.raises(VecragaError, match="no workers"):
        Library(tmp_path / "library").ingest(song, cluster=scheduler.scheduler_address)
