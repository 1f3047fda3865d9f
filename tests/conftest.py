import json
import os
import shutil
from dataclasses import dataclass
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def corpus():
    if not os.environ.get("VECRAGA_CORPUS"):
        pytest.skip("VECRAGA_CORPUS is not set")
    return Path(os.environ["VECRAGA_CORPUS"])


@pytest.fixture(autouse=True)
def no_default_library(monkeypatch, tmp_path):
    monkeypatch.setenv("VECRAGA_INDEX", str(tmp_path / "indexes"))


@pytest.fixture(scope="session")
def music(tmp_path_factory):
    """Six 32 s performances, as `{Low voice,High voice}/{Mohanam,Kalyani,Mayamalavagaula}.wav`. Read only."""
    from vecraga.demo import write_music

    folder = tmp_path_factory.mktemp("shared").resolve() / "music"
    write_music(folder)
    return folder


@pytest.fixture(scope="session")
def song(music):
    """Low voice in Mohanam once more, outside `music` and the library. Read only."""
    from vecraga.demo import write_performance

    return write_performance(music.parent / "song.wav", "Mohanam", "Low voice", seed=100)


@pytest.fixture(scope="session")
def ingested(music):
    from vecraga import Library

    library = Library(music.parent / "library")
    assert library.ingest(music).added == 6
    return library.folder


@pytest.fixture
def library(ingested, tmp_path):
    """A library of `music` with no labels. It is the default library of the `vecraga` fixture."""
    from vecraga import Library

    return Library(shutil.copytree(ingested, tmp_path / "indexes"))


@pytest.fixture(scope="session")
def tape(music):
    """Low voice in Kalyani, Mayamalavagaula and Mohanam, with 4 s of silence around 0:34 and 1:10. Read only."""
    import numpy as np

    from vecraga import Library
    from vecraga.audio.decode import decode
    from vecraga.audio.wav import write_wav

    songs = [np.pad(decode(path), (0, 4 * 16000)) for path in sorted((music / "Low voice").iterdir())]
    write_wav(path := music.parent / "tapes/tape.wav", np.concatenate(songs)[: -4 * 16000])
    Library(music.parent / "tape-library").ingest(path, tradition="carnatic")
    return path


@pytest.fixture
def concert(tape, tmp_path):
    """A library of `tape` with its automatic cuts. It is the default library of the `vecraga` fixture."""
    from vecraga import Library

    return Library(shutil.copytree(tape.parent.parent / "tape-library", tmp_path / "indexes"))


@pytest.fixture(scope="session")
def catalogued_folder(tape):
    from vecraga import Library

    library = Library(shutil.copytree(tape.parent.parent / "tape-library", tape.parent.parent / "catalogued"))
    library.cut(tape, at_s=[34, 70], join_s=[item.start_s for item in library.list()[0].items[1:]])
    library.label(tape, singer="M. S. Subbulakshmi")
    for number, (title, raga) in enumerate(
        {"One": "Kalyani", "Two": "Mayamalavagaula", "Three": "Mohanam"}.items(), 1
    ):
        library.label(tape, raga=raga, fields={"title": title}, item=number)
    return library.folder


@pytest.fixture
def catalogued(catalogued_folder, tmp_path):
    """The same, with a singer, and the items One, Two and Three with their ragas."""
    from vecraga import Library

    return Library(shutil.copytree(catalogued_folder, tmp_path / "indexes"))


@dataclass
class Run:
    code: int
    out: str
    err: str

    @property
    def json(self):
        """One value for each line."""
        return [json.loads(line) for line in self.out.splitlines()]


@pytest.fixture
def vecraga(capsys):
    """Runs the command line in this process."""
    from vecraga.commands.main import main

    def run(*arguments):
        capsys.readouterr()
        with pytest.raises(SystemExit) as ended:
            main([str(argument) for argument in arguments])
        return Run(ended.value.code or 0, *capsys.readouterr())

    return run


@pytest.fixture(scope="session")
def takes(music):
    """Three 8 s clips of different music, as samples."""
    from vecraga.audio.decode import decode

    return [decode(path)[: 8 * 16000] for path in sorted((music / "Low voice").iterdir())]


@pytest.fixture
def in_process(monkeypatch):
    """Ingest starts no workers, which is quicker for a few short clips."""
    from states import InlinePool

    monkeypatch.setattr("vecraga.operations.intake.LocalPool", InlinePool)
