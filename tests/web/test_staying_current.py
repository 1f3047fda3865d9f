"""The page follows the library, and keeps the person's place."""

import pytest
from media import encode
from playwright.sync_api import expect

from web.driving import come_back, drag, entry, open_recording, position_s, press, seek


def test_the_library_follows_the_terminal_and_says_what_to_do_next(
    page, url, shelf, takes, tmp_path, in_process
):
    rows, advice = page.locator("tbody tr"), page.locator(".next-step")
    page.goto(url)
    expect(advice).to_contain_text("Nothing is labelled yet")
    shelf.ingest(new := encode(tmp_path / "new.flac", takes[0], codec="flac"))
    expect(rows).to_have_count(9)
    shelf.label(new, raga="Kalyani", singer="Asha")
    page.click("nav >> text=Library")
    expect(page.locator("#singer-names option")).to_have_attribute("value", "Asha")
    expect(advice).to_contain_text("Each label improves")
    page.get_by_label("Search").fill("new.flac")
    expect(rows.locator(".mark.person")).to_have_text(["Kalyani", "Asha"])
    expect(rows).to_have_count(1)
    page.keyboard.press("Escape")
    expect(rows).to_have_count(9)
    page.click("a:text-is('new.flac')")
    page.wait_for_selector(".item")
    shelf.remove(new)
    come_back(page)
    expect(page.locator("main [role=alert]")).to_have_text("This recording is no longer in the library.")
    shelf.undo()
    come_back(page)
    expect(page.locator("h1")).to_have_text("new.flac")
    shelf.remove([each.path for each in shelf.list()])
    page.click("nav >> text=Library")
    expect(advice).to_contain_text("vecraga ingest FOLDER")


def test_the_review_queue_follows_other_clients(page, url, shelf):
    odd = entry(shelf, "odd.ac3")
    shelf.label(odd.path, singer="Asha")
    page.goto(f"{url}#/review?of=singer")
    page.wait_for_selector(".excerpt")
    expect(page.locator(".queue")).not_to_contain_text("odd.ac3")
    expect(page.locator(".choices")).to_contain_text("Asha")
    page.get_by_label("Another singer").fill("Half typed")
    shelf.undo()
    come_back(page)
    expect(page.locator(".queue")).to_contain_text("odd.ac3")
    expect(page.locator(".choices li")).to_have_count(0)
    expect(page.get_by_label("Another singer")).to_have_value("Half typed")


def test_back_finds_the_place_and_results_follow_a_new_tonic(page, url, shelf):
    page.set_viewport_size({"width": 1200, "height": 700})
    open_recording(page, url, shelf, "Low voice/Kalyani")
    drag(page, 0.125, 0.875)
    press(page, "Find similar")
    expect(page.locator(".results h2")).to_have_text("Sounds like 0:04–0:28")
    results = page.locator(".results ul")
    last = results.last.locator("a").last
    last.wait_for()
    shown = results.all_text_contents()
    page.evaluate("addEventListener('popstate', () => window.leftAt = scrollY, { once: true })")
    last.click()
    expect(page.locator(".results h2")).to_have_text("Sounds alike")
    page.go_back()
    expect(page.locator(".selection")).to_have_text("0:04–0:28")
    expect(results).to_have_text(shown)
    assert 100 < page.evaluate("scrollY") == pytest.approx(page.evaluate("leftAt"), abs=30)
    shelf.label(entry(shelf, "Low voice/Kalyani").path, tonic="G3")
    come_back(page)
    expect(results.first).not_to_have_text(shown[0])
    expect(page.locator(".results h2")).to_have_text("Sounds like 0:04–0:28")


def test_the_player_follows_the_selection(page, url, shelf):
    open_recording(page, url, shelf, "Low voice/Kalyani")
    drag(page, 0.125, 0.5)
    page.keyboard.press(" ")
    expect(page.locator("#clock")).to_have_text("0:05 / 0:32")
    page.keyboard.press(" ")
    paused_s = position_s(page)
    page.keyboard.press(" ")
    assert position_s(page) >= paused_s
    page.check("#loop")
    drag(page, 0.75, 0.765625)
    page.locator("audio").evaluate("audio => new Promise(done => audio.onseeked = done)")
    assert position_s(page) == pytest.approx(24.25, abs=0.5)
    page.uncheck("#loop")
    seek(page, 1)
    page.locator("audio").evaluate("audio => audio.play()")
    page.evaluate("location.hash += '?start=26&end=29'")
    expect(page.locator(".selection")).to_have_text("0:26.0–0:29.0")
    page.locator("audio").evaluate("audio => new Promise(done => audio.ontimeupdate = done)")
    expect(page.locator(".selected")).to_be_visible(timeout=1)


def test_a_silent_server_is_reported_until_it_answers_again(page, url):
    page.goto(url)
    page.route("**/audio", lambda route: None)
    page.locator("tr:has-text('odd.ac3') .play").click()
    page.route("**/api/revision", lambda route: route.abort())
    come_back(page)
    expect(page.locator("#outage")).to_contain_text("does not answer")
    expect(page.locator("#notice")).to_contain_text("Playing has stopped")
    expect(page.locator("#toggle")).to_have_accessible_name("Play")
    page.unroute("**/api/revision")
    come_back(page)
    expect(page.locator("#outage")).to_be_hidden()
    expect(page.locator("#notice")).to_be_empty()
