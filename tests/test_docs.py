"""Every command and Python example in the docs runs, page by page, on the synthetic music."""

import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def blocks(page, language):
    return re.findall(
        rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.MULTILINE | re.DOTALL
    )


def commands(page):
    lines = (line.removeprefix("$ ") for block in blocks(page, "console") for line in block.splitlines())
    return [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("vecraga ")]


@pytest.fixture
def reader(library, music, song, tape, tmp_path, monkeypatch):
    """A folder with `music`, `song.wav`, `tapes`, two sheets and a library of the music, with no labels yet."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "music").symlink_to(music, target_is_directory=True)
    shutil.copy(song, "song.wav")
    Path("tapes").mkdir()
    shutil.copy(tape, "tapes/concert.wav")
    Path("songs.csv").write_text(blocks(ROOT / "docs/cataloguing.md", "csv")[0])
    shutil.copytree(library.folder, "my-library")
    rows = [
        f"{path.relative_to(music)},{path.stem},{path.parent.name}\n" for path in sorted(music.glob("*/*"))
    ]
    Path("labels.csv").write_text("path,raga,singer\n" + "".join(rows))


@pytest.mark.parametrize("page", [page for page in PAGES if commands(page)], ids=lambda page: page.name)
def test_the_commands_run(page, reader, vecraga):
    for arguments in commands(page):
        run = vecraga(*arguments)
        assert run.code == 0, f"vecraga {shlex.join(arguments)}: {run.err}"


@pytest.mark.parametrize(
    "page", [page for page in PAGES if blocks(page, "python")], ids=lambda page: page.name
)
def test_the_python_examples_run_as_a_plain_script(page, reader):
    Path("example.py").write_text("\n".join(blocks(page, "python")), encoding="utf-8")
    run = subprocess.run([sys.executable, "example.py"], capture_output=True, text=True)
    assert run.returncode == 0, run.stderr


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []
