"""A failure at every write, sync and rename of every changing command."""

import errno
import functools
import os
import shutil
from contextlib import contextmanager
from pathlib import Path

import pytest
from states import InlinePool, state_of

from vecraga import Library, VecragaError
from vecraga.audio.decode import decode
from vecraga.audio.wav import write_wav
from vecraga.operations import intake
from vecraga.store import commits, merging

COMMANDS = {
    "ingest": lambda library, files: library.ingest(
        files["clip"], pattern="{singer}.wav", tradition="carnatic"
    ),
    "label": lambda library, files: library.label(files["high"], singer="Asha", raga="Kalyani"),
    "tonic": lambda library, files: library.label(files["high"], tonic="B3"),
    "sheet": lambda library, files: library.label_from(files["sheet"]),
    "clear": lambda library, files: library.clear_labels(files["low"]),
    "rename": lambda library, files: library.rename("Bala", "Balu"),
    "remove": lambda library, files: library.remove(files["low"]),
    "purge": lambda library, files: library.remove(files["low"], purge=True),
    "undo": lambda library, files: library.undo(),
    "discover": lambda library, files: library.discover(k=2),
    "learn": lambda library, files: library.learn(rounds=1),
}


@pytest.fixture
def files(library, music, song, tmp_path, monkeypatch):
    monkeypatch.setattr(intake, "LocalPool", InlinePool)
    monkeypatch.setattr(merging, "MERGED_AT_ONCE", 3)  # so that the commands merge parts too
    monkeypatch.setattr(os, "fsync", lambda descriptor: None)  # no power is cut here, and syncing is slow
    features = {}
    analyse = intake.analyse_and_embed
    monkeypatch.setattr(
        intake,
        "analyse_and_embed",
        lambda path, *rest: features.get(path) or features.setdefault(path, analyse(path, *rest)),
    )
    write_wav(tmp_path / "Chitra.wav", decode(song)[:64000])
    (tmp_path / "sheet.csv").write_text("path,raga\nHigh voice/Mohanam.wav,Mohanam\n")
    library.label(music / "High voice/Mohanam.wav", singer="Asha")
    library.label(music / "Low voice/Kalyani.wav", singer="Bala")
    return {
        "clip": tmp_path / "Chitra.wav",
        "sheet": tmp_path / "sheet.csv",
        "low": music / "Low voice/Kalyani.wav",
        "high": music / "High voice/Kalyani.wav",
    }


@contextmanager
def at_every_step(folder, step):
    """Calls `step` before each write, sync, rename and deletion in `folder`."""
    opened = Path.open

    class Writing:
        def __init__(self, file):
            self.__dict__.update(file=file, flush=file.flush, fileno=file.fileno)

        def __enter__(self):
            return self

        def __exit__(self, *error):
            self.file.close()

        def write(self, content):
            self.file.write(content[: len(content) // 2])
            self.file.flush()
            step()
            self.file.write(content[len(content) // 2 :])

    def open_(path, mode="r", *rest, **options):
        file = opened(path, mode, *rest, **options)
        return Writing(file) if mode == "wb" and path.is_relative_to(folder) else file

    def stepping(function):
        @functools.wraps(function)
        def stepped(target, *rest, **options):
            if (
                isinstance(target, int)
                or Path(target).is_relative_to(folder / "parts")
                or str(target).endswith(".unfinished")
            ):
                step()
            return function(target, *rest, **options)

        return stepped

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Path, "open", open_)
        for name in ("fsync", "replace", "unlink"):
            patch.setattr(os, name, stepping(getattr(os, name)))
        yield


def committed_states(library, run):
    """The library's state before `run`, and after each of its commits."""
    states, publish = [state_of(library.folder)], commits.publish
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(
            commits,
            "publish",
            lambda folder, manifest: (publish(folder, manifest), states.append(state_of(folder))),
        )
        run(library)
    return states


def assert_whole_and_completes(folder, states, run):
    assert state_of(folder) in states
    assert Library(folder).check().problems == []
    if state_of(folder) != states[-1]:
        run(Library(folder))
        assert state_of(folder) == states[-1]


@pytest.mark.parametrize("command", COMMANDS)
def test_a_crash_at_any_step_leaves_a_commit(library, files, tmp_path, command):
    run = functools.partial(COMMANDS[command], files=files)
    states = committed_states(Library(shutil.copytree(library.folder, tmp_path / "reference")), run)
    crashed = []
    # What is on disk at a step is what a crash there would leave.
    with at_every_step(
        library.folder,
        lambda: crashed.append(shutil.copytree(library.folder, tmp_path / f"crash{len(crashed)}")),
    ):
        run(library)
    assert len(crashed) > 10
    assert command == "learn" or states[0] != states[-1]
    for folder in crashed:
        assert_whole_and_completes(folder, states, run)


# Every command commits in the same way, so a few of them stand for all.
@pytest.mark.parametrize(("command", "every"), [("label", 1), ("purge", 5), ("ingest", 7)])
def test_a_disk_that_fills_at_any_step_leaves_a_commit(library, files, tmp_path, command, every):
    run = functools.partial(COMMANDS[command], files=files)
    states = committed_states(Library(shutil.copytree(library.folder, tmp_path / "reference")), run)
    for full_from in range(0, 1000, every):
        folder, steps = shutil.copytree(library.folder, tmp_path / f"full{full_from}"), []

        def step(steps=steps, full_from=full_from):
            steps.append(None)
            if len(steps) > full_from:
                raise OSError(errno.ENOSPC, "No space left on device")

        with at_every_step(folder, step):
            try:
                run(Library(folder))
                succeeded = True
            except VecragaError as error:
                assert "No space left" in str(error)
                succeeded = False
        assert not succeeded or state_of(folder) == states[-1]
        assert_whole_and_completes(folder, states, run)
        if len(steps) <= full_from:
            break
    assert full_from > 10


def test_a_crash_while_creating_a_library(files, tmp_path):
    folder, crashed = tmp_path / "new", []
    with at_every_step(
        folder, lambda: crashed.append(shutil.copytree(folder, tmp_path / f"crash{len(crashed)}"))
    ):
        Library(folder).ingest(files["clip"])
    for copy in crashed:
        Library(copy).ingest(files["clip"])
        assert state_of(copy) == state_of(folder)


def test_a_read_only_library_answers_and_refuses_changes(library, files, monkeypatch):
    opened, before = os.open, state_of(library.folder)

    def refuse_writing(path, flags, *rest, **options):
        if flags & (os.O_WRONLY | os.O_RDWR) and Path(path).is_relative_to(library.folder):
            raise OSError(errno.EROFS, "Read-only file system")
        return opened(path, flags, *rest, **options)

    monkeypatch.setattr(os, "open", refuse_writing)  # permissions would not stop root
    for command in COMMANDS.values():
        with pytest.raises(VecragaError, match="Read-only"):
            command(library, files)
    assert "Bala" in {each.singer for each in library.query(files["low"]).segments}
    assert state_of(library.folder) == before
