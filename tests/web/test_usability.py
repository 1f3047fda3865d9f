"""Small screens, the keyboard, dropped folders, and the page's own words."""

import re

import pytest
from playwright.sync_api import expect

from benchmarks.browser import IS_FIREFOX
from vecraga import VecragaError
from web.driving import entry, press


def fits(page):
    return page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_every_view_works_at_360_pixels(page, url, shelf):
    last = shelf.discover(k=6).clusters[-1]
    page.set_viewport_size({"width": 360, "height": 640})
    page.goto(url)
    name = page.locator("a:text-is('odd.ac3')")
    assert name.bounding_box()["width"] > 150 and fits(page)
    expect(page.locator("tbody")).to_contain_text(re.compile(r"not sure, \d+%"))
    name.click()
    page.wait_for_selector(".item")
    expect(page.get_by_label("Content")).to_be_visible()
    assert fits(page)
    for tab, shown in (("Sing", "text=Drone"), ("Review", ".excerpt"), ("Groups", ".map")):
        page.click(f"nav >> text={tab}")
        page.wait_for_selector(shown)
        assert fits(page), tab
    page.locator(".groups button").last.press("Enter")
    expect(page.locator(".group h2")).to_contain_text(f"Group {last.id}")
    expect(page.locator(".group h2")).to_be_in_viewport()
    expect(page.locator(".groups button").last).to_be_focused()


def test_groups_can_be_of_new_items_only_and_errors_are_in_the_pages_words(page, url, shelf):
    page.goto(f"{url}#/groups")
    page.get_by_label("How many").fill("99")
    press(page, "Find groups")
    expect(page.locator("#notice")).to_contain_text(re.compile(r"only \d items to group"))
    page.get_by_label("How many").fill("")
    page.get_by_label("Only new").check()
    press(page, "Find groups")
    expect(page.locator("main")).to_contain_text(re.compile(r"Left out: \d recognised"))
    expect(page.locator("#notice .problem")).to_have_count(0)
    first = f"recording:{entry(shelf, 'Low voice/Kalyani').recording}"
    messages = shelf.label(first, raga="Kalyanni x", dry_run=True).notes
    for refused in (
        lambda: shelf.label(first, raga="unknown"),
        lambda: shelf.label("recording:0a1b", raga="Kalyani"),
        lambda: shelf.label("group:999", raga="Kalyani"),
        lambda: shelf.query(first, start_s=999),
        lambda: shelf.find(first),
        lambda: shelf.find(),
    ):
        with pytest.raises(VecragaError) as refusal:
            refused()
        messages.append(str(refusal.value))
    shown = page.evaluate("all => import('./static/words.js').then(words => all.map(words.plain))", messages)
    assert [text for text in shown if re.search(r"--\w|`|\(s\)|recording:|group:|0a1b", text)] == []


@pytest.mark.skipif(IS_FIREFOX, reason="Only Chromium can be made to drop real files")
def test_a_drop_takes_every_file_and_explains_a_folder(page, url, music):
    page.goto(url)
    page.wait_for_selector("tbody")
    files = [music, music / "Low voice" / "Kalyani.wav", music / "High voice" / "Mohanam.wav"]
    session, data = page.context.new_cdp_session(page), {"items": [], "files": list(map(str, files))}
    for step in ("dragEnter", "dragOver", "drop"):
        event = {"type": step, "x": 600, "y": 400, "data": data | {"dragOperationsMask": 1}}
        session.send("Input.dispatchDragEvent", event)
    expect(page.locator("#notice")).to_contain_text("music is a folder")
    expect(page.locator(".item summary")).to_contain_text("Sa C♯3")
    page.click(".tabs >> text=Mohanam.wav")
    expect(page.locator(".item summary")).to_contain_text("Sa A3")
