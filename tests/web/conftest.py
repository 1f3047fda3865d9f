"""One library, one `vecraga serve` and one browser for all the page's tests."""

import re
import shutil

import pytest
from media import encode

from benchmarks.browser import PROGRAM, launched, serving
from vecraga import Library
from vecraga.audio.decode import decode
from web.driving import MARKUP

HARMLESS = re.compile("status of 4|ERR_FAILED|willReadFrequently")
"""A refused request, and a test's look at a canvas."""


@pytest.fixture(scope="package")
def shelf(ingested, song, tmp_path_factory):
    """The music, one recording in a format that no browser plays, and one whose file is gone."""
    folder = tmp_path_factory.mktemp("page").resolve()
    library, samples = Library(shutil.copytree(ingested, folder / "library")), decode(song)
    odd = encode(folder / "odd.ac3", samples[: 16000 * 12], codec="ac3")
    gone = encode(folder / "gone.flac", samples[-16000 * 6 :], codec="flac", tags={"title": MARKUP})
    library.ingest([odd, gone], workers=1)
    gone.unlink()
    return library


@pytest.fixture(scope="package")
def url(shelf):
    with serving(shelf.folder) as address:
        yield address


@pytest.fixture(scope="package")
def tab(music):
    """A new one costs more than most tests."""
    if not PROGRAM:
        pytest.skip("The browser is not installed")
    with launched(microphone=music / "Low voice" / "Kalyani.wav") as browser:
        context = browser.new_context()
        context.set_default_timeout(30_000)
        yield context.new_page()


@pytest.fixture
def page(tab, url, shelf):
    """The shared tab. It and the library are put back afterwards."""
    faults, before = [], shelf.undoable()
    listeners = {
        "pageerror": lambda error: faults.append(error),
        "console": lambda message: HARMLESS.search(message.text) or faults.append(message.text),
        "request": lambda request: (
            request.url.startswith((url, "blob:", "data:")) or faults.append(request.url)
        ),
    }
    tab.set_viewport_size({"width": 1200, "height": 900})
    for event in listeners.items():
        tab.on(*event)
    yield tab
    for event in listeners.items():
        tab.remove_listener(*event)
    tab.unroute_all()
    tab.goto(f"{url}static/icon.svg")
    tab.evaluate("sessionStorage.clear()")
    for other in tab.context.pages[1:]:
        other.close()
    while shelf.undoable() != before:
        shelf.undo(yes=True)
    assert not faults
