"""How long the page keeps its user waiting, in Chromium, with a three-hour concert in the library.

    python -m benchmarks.page [--hours 10 10000]

10,000 hours are 150,000 recordings. The libraries and the concert's analysis are cached.
"""

import argparse
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

import psutil
from playwright.sync_api import Page

from benchmarks.browser import launched, serving, settle
from benchmarks.ingest_audio import mp3_files
from benchmarks.large_library import large_library
from benchmarks.report import print_table
from vecraga import Library

CONCERT_S = 3 * 3600
_PATIENCE_MS = 90_000
_PLAYS_FROM = """time_s => new Promise(done => {
    const audio = document.querySelector("audio");
    audio.addEventListener("timeupdate", () => !audio.seeking && audio.currentTime > time_s && done());
})"""


def visit(page: Page, url: str, concert: str) -> Iterator[str]:
    """Does one thing after another, and names each once its result is on the page."""

    def click(selector: str, until: str) -> None:
        page.click(selector)
        page.wait_for_selector(until)

    page.goto(url)
    page.wait_for_selector("tbody tr")
    yield "the catalogue, just after the start"
    click("button:text-is('Next')", "text=/^51–/")
    yield "its next page"
    page.get_by_label("Search").fill("tape 117.mp3")
    page.wait_for_selector("tbody tr:first-child:has-text('tape 117.mp3')")
    yield "a search"
    page.goto(f"{url}#/recording/{concert}")
    page.wait_for_selector("canvas.score[width]")
    yield "the concert's contour"
    page.wait_for_selector(".item")
    yield "then its timeline, answers and similar passages"
    page.click("button:text-is('All')")
    yield "zooming out to all three hours"
    page.click("canvas.score", position={"x": 1000, "y": 200})
    page.evaluate(_PLAYS_FROM, 2 * 3600)
    yield "a click in its third hour, until it plays"
    page.keyboard.press(" ")
    page.goto(f"{url}#/recording/{concert}?start=7205&end=7210")
    page.wait_for_selector(".selection")
    page.wait_for_selector(".item")
    yield "opening a passage of it"
    page.wait_for_selector(".score[aria-description*=' ']")
    yield "then its svaras"
    click("text=Find this phrase", ".matches")
    yield "finding a phrase"
    click("text=Find similar", ".results h3")
    yield "finding similar passages"
    page.get_by_label("Singer", exact=True).fill("New")
    click(".label-form .primary", ".labels .mark")
    yield "a label"
    settle(page)
    yield "the pause that stops a double press"
    page.click("#undo")
    page.wait_for_selector(".labels .mark", state="detached")
    yield "undo"
    page.goto(f"{url}#/library?raga=Kalyani")
    page.wait_for_selector("caption")
    yield "filtering by raga, after a change"
    click("nav >> text=Review", ".excerpt[width]")
    yield "the review queue"
    page.keyboard.press("1")
    page.wait_for_selector(".queue .mark")
    yield "an answer, until the next question"
    page.wait_for_selector(".choices button")
    settle(page)
    yield "then its suggestions, and the pause"
    page.click("#undo")
    page.wait_for_selector(".queue .mark", state="detached")
    page.wait_for_selector(".excerpt[width]")
    yield "undo, in the queue"
    click("nav >> text=Groups", ".group h2")
    yield "the groups"
    page.wait_for_selector(".map canvas[width]")
    yield "then their map"
    click(".groups li:nth-child(2) button", ".groups li:nth-child(2) [aria-pressed=true]")
    yield "choosing another group"


def cpu_s() -> float:
    """Of the server and the browser together."""
    total_s = 0.0
    for child in psutil.Process().children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            total_s += sum(child.cpu_times()[:4])
    return total_s


def measure(folder: Path) -> dict[str, str]:
    library, concert = Library(folder), mp3_files("concert", count=1, length_s=CONCERT_S)[0]
    library.ingest(concert)
    library.discover(k=20)
    library.group_map()
    clocks: list[Callable[[], float]] = [time.perf_counter, cpu_s]
    figures = {}
    try:
        with serving(folder) as url, launched() as browser:
            page = browser.new_page(viewport={"width": 1360, "height": 900})
            page.set_default_timeout(_PATIENCE_MS)
            starts_s = [clock() for clock in clocks]
            for step in visit(page, url, library.list(search=concert.parent.name)[0].recording):
                ends_s = [clock() for clock in clocks]
                figures[step] = f"{ends_s[0] - starts_s[0]:.1f} ({ends_s[1] - starts_s[1]:.1f})"
                starts_s = ends_s
    finally:
        library.remove(concert)
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--hours", nargs="+", type=float, default=[10, 10000])
    hours = parser.parse_args().hours
    columns = [measure(large_library(each)) for each in hours]
    rows = [[step, *(column[step] for column in columns)] for step in columns[0]]
    print_table("Seconds of waiting (and of CPU)", ["", *(f"{each:,g} hours" for each in hours)], rows)


if __name__ == "__main__":
    main()
