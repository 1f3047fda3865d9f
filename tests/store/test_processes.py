"""Real processes: killed, interrupted, and working on one library at once."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from states import state_of

from vecraga import Library
from vecraga.audio.decode import decode
from vecraga.audio.wav import write_wav

ROOT = Path(__file__).parents[2]
posix_only = pytest.mark.skipif(os.name == "nt", reason="the test itself forks and signals")


def write_clips(folder, song, numbers, seconds=2):
    samples = decode(song)
    for number in numbers:
        write_wav(folder / f"{number}.wav", samples[number : seconds * 16000])
    return folder


@posix_only
def test_killing_at_200_random_moments_loses_nothing(library, song, tmp_path):
    clips = write_clips(tmp_path / "clips", song, range(25), seconds=1)
    command = [sys.executable, ROOT / "tests/killing.py", library.folder, clips, "200"]
    run = subprocess.run(command, capture_output=True, text=True, env=os.environ | {"OMP_NUM_THREADS": "1"})
    assert run.returncode == 0, run.stderr
    last_label, recordings = map(int, run.stdout.split())
    assert (last_label > 0, recordings) == (True, 6 + 25)


def test_two_ingests_and_a_person_lose_no_write_and_readers_see_whole_commits(library, music, song, tmp_path):
    often = "import cli, vecraga.operations.intake as intake; intake.COMMIT_EVERY_S = 0; cli.main()"
    folders = [write_clips(tmp_path / "a", song, range(20)), write_clips(tmp_path / "b", song, range(10, 30))]
    ingests = [
        subprocess.Popen([sys.executable, "-c", often, "ingest", folder, "--workers", "1"], cwd=ROOT)
        for folder in folders
    ]
    first, given, counts = library.state(), 0, []
    while given < 20 or any(ingest.poll() is None for ingest in ingests):
        library.label(music / "Low voice", singer=f"Singer {given}")
        given += 1
        counts.append(len(state_of(library.folder)[0]))
        time.sleep(0.05)
    assert [ingest.returncode for ingest in ingests] == [0, 0]
    assert counts == sorted(counts)
    assert sorted(len(entry.paths) for entry in library.list()) == [1] * 26 + [2] * 10
    assert len(library.state().logged_labels(kind="singer")) == 3 * given
    assert library.check().ok
    # Its parts have been merged away since.
    assert (len(first.items(first.recordings().values())), first.labels()) == (6, {})


@posix_only
def test_ctrl_c_exits_with_130_and_no_traceback(library, song, tmp_path):
    clips = write_clips(tmp_path / "clips", song, range(60), seconds=30)
    command = [sys.executable, ROOT / "cli.py", "ingest", clips]
    ingest = subprocess.Popen(
        command,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    while ingest.poll() is None and library.info().recordings == 6:
        time.sleep(0.1)
    os.killpg(ingest.pid, signal.SIGINT)
    said = ingest.communicate(timeout=60)[1]
    assert (ingest.returncode, "Traceback" in said, "Finished files are kept" in said) == (130, False, True)
    assert 6 < Library(library.folder).info().recordings < 66
