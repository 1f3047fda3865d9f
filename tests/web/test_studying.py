"""The svaras on the contour, the evidence for a raga, and singing to the page."""

import re

import pytest
from playwright.sync_api import expect

from benchmarks.browser import IS_FIREFOX
from web.driving import entry, position_s, press


def test_the_svaras_are_written_and_the_evidence_can_be_heard(page, url, shelf):
    kalyani = entry(shelf, "Low voice/Kalyani")
    first, second, *_ = shelf.query(kalyani.path).raga.candidates

    def torn(route):
        result = route.fetch().json()
        result["items"][0]["raga"] |= {
            "name": None,
            "verdict": "not sure",
            "between": [first.name, second.name],
        }
        route.fulfill(json=result)

    page.route("**/query", torn)
    page.goto(f"{url}#/recording/{kalyani.recording}")
    written = " ".join(note.svara for note in shelf.transcribe(kalyani.path).notes if note.start_s < 20)
    expect(page.locator(".score")).to_have_attribute("aria-description", written)
    expect(page.locator(".item summary")).to_contain_text(f"{first.name} or {second.name}")
    expect(page.locator(".why")).to_contain_text("only their phrases differ")
    expect(page.locator(".clues b")).to_have_text([clue.svaras for clue in first.evidence])
    start_s, end_s = [span for clue in first.evidence for span in clue.times][-1]
    page.locator(".clues button").last.click()
    assert start_s - 1 < position_s(page) < end_s + 1
    expect(page.locator(".selected")).to_be_visible()
    expect(page.locator("#toggle")).to_have_accessible_name("Play")
    assert position_s(page) > end_s
    page.get_by_label("Evidence for").select_option("1")
    expect(page.locator(".clues b")).to_have_text([clue.svaras for clue in second.evidence])


@pytest.mark.skipif(IS_FIREFOX, reason="Its fake microphone gives only a tone")
def test_singing_gives_the_svaras_the_raga_and_where_the_phrase_occurs(page, url, shelf):
    """The microphone plays the library's Kalyani."""
    page.goto(f"{url}#/sing")
    page.evaluate(
        """() => { const open = navigator.mediaDevices.getUserMedia.bind(navigator.mediaDevices);
        navigator.mediaDevices.getUserMedia = async wanted => (window.stream = await open(wanted)); }"""
    )
    page.get_by_label("Drone").check()
    press(page, "A semitone down")
    press(page, "Record")
    expect(page.locator("main .figure")).to_have_text(re.compile("^0:(0[89]|1)"))
    press(page, "Stop")
    expect(page.locator(".item summary")).to_contain_text("Sa C♯3 · 138.6 Hz")
    expect(page.locator(".candidates")).to_contain_text("Kalyani")
    expect(page.locator(".matches li").first).to_contain_text(re.compile(r"Kalyani.wav0:00.*Low voice"))
    page.wait_for_selector(".phrases")
    sung = " ".join(page.locator(".phrases button").all_inner_texts()).split()
    wanted = [note.svara for note in shelf.transcribe(entry(shelf, "Low voice/Kalyani").path).notes]
    assert len(sung) > 8 and [svara[0] for svara in sung[:6]] == [svara[0] for svara in wanted[:6]]
    assert page.evaluate("stream.active") is False
    assert len(shelf.list()) == 8
