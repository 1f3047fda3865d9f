"""One library, one `vecraga serve` and one browser for all the page's tests."""

import re
import shutil

import pytest
from media import encode

from benchmarks.browser import PROGRAM, launched, serving
from vecraga import Library
from vecraga.audio.decode import decode
from web.driving import MARKUP

HARMLESS = re.compile("Failed to load|willReadFrequently")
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
def browser(music):
    if not PROGRAM:
        pytest.skip("The browser is not installed")
    with launched(microphone=music / "Low voice" / "Kalyani.wav") as opened:
        yield opened


@pytest.fixture
def page(browser, url, shelf):
    """`page.context` opens more tabs. The library is put back afterwards."""
    context, faults, requested = browser.new_context(viewport={"width": 1200, "height": 900}), [], []
    context.set_default_timeout(30_000)
    context.on("weberror", lambda error: faults.append(error.error))
    context.on("console", lambda message: HARMLESS.search(message.text) or faults.append(message.text))
    context.on("request", lambda request: requested.append(request.url))
    context.on("response", lambda response: response.status < 500 or faults.append(response.url))
    before = shelf.undoable()
    yield context.new_page()
    context.close()
    while shelf.undoable() != before:
        shelf.undo(yes=True)
    assert not faults
    assert all(each.startswith((url, "blob:", "data:")) for each in requested)
