"""The page in a real browser, against a real `vecraga serve`."""

import http.client
import re
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from benchmarks.browser import settle
from vecraga.state.labels import Label
from vecraga.state.transaction import Transaction
from vecraga.web.server import MAX_UPLOAD_BYTES
from web.driving import MARKUP, click_and_hear_from_s, drag, entry, open_recording, press


def test_the_catalogue_filters_and_marks_who_says_what(page, url, shelf):
    shelf.label(entry(shelf, "Low voice/Kalyani").path, singer=MARKUP)
    with Transaction(shelf.folder, "learn").commit() as transaction:
        recording = entry(shelf, "Low voice/Mohanam").recording
        transaction.save_labels([Label(recording, "raga", ("own/Guessed",), source="round", round=1)])
    page.goto(url)
    expect(page.locator("tbody tr")).to_have_count(8)
    expect(page.locator("tbody .mark.person")).to_have_text([MARKUP])
    expect(page.locator("tbody .mark.round")).to_have_text(["Guessedself-label"])
    expect(page.get_by_role("link", name=MARKUP)).to_be_visible()
    expect(page.locator("tr:has(.missing) .name")).to_have_text([MARKUP])
    expect(page.locator("tr:has(.missing) .play")).to_be_disabled()
    assert page.locator("main :is(img, b)").count() == 0
    page.get_by_label("Search").fill("high voice")
    expect(page.locator("h1")).to_have_text("3 items")
    page.reload()
    expect(page.locator("tbody tr")).to_have_count(3)


def test_a_click_plays_from_there_in_a_format_that_browsers_cannot_play(page, url, shelf):
    open_recording(page, url, shelf, "odd.ac3")
    assert click_and_hear_from_s(page, 0.75) == pytest.approx(9, abs=0.2)
    assert click_and_hear_from_s(page, 0.25) == pytest.approx(3, abs=0.2)


def test_a_selection_plays_to_its_end_and_is_labelled_searched_and_undone(page, url, shelf):
    open_recording(page, url, shelf, "Low voice/Kalyani")
    drag(page, 0.25, 0.28125)
    page.keyboard.press(" ")
    expect(page.locator("#clock")).to_have_text("0:09 / 0:32")
    expect(page.locator("#toggle")).to_have_accessible_name("Play")
    drag(page, 0.5, 0.25)
    page.get_by_label("Raga", exact=True).press_sequentially("Todi\n")
    press(page, "Todi (Hindustani)")
    expect(page.locator(".labels .mark.person")).to_have_text("Todi")
    (label,) = entry(shelf, "Low voice/Kalyani").labels
    assert (label.key, round(label.start_s), round(label.end_s)) == ("hindustani/todi", 8, 16)
    settle(page)
    page.locator("#notice").get_by_text("Undo").click()
    expect(page.locator(".labels li")).to_have_count(0)
    assert not shelf.list(labelled=True)
    press(page, "Find similar")
    expect(page.locator(".results h2")).to_have_text(re.compile("Sounds like 0:08"))
    expect(page.locator(".results li").first).to_be_visible()
    open_recording(page, url, shelf, "odd.ac3")
    drag(page, 0.1, 0.4)
    press(page, "Find this phrase")
    wanted = shelf.find(entry(shelf, "odd.ac3").path, start_s=1.2, end_s=4.8)
    expect(page.locator(".results h2")).to_have_text("The phrase at 0:01.2–0:04.8")
    expect(page.locator(".matches li" if wanted else ".results .empty:not(.waiting)").first).to_be_visible()


def test_the_tonic_is_corrected_against_a_drone(page, url, shelf):
    open_recording(page, url, shelf, "Low voice/Kalyani")
    page.evaluate(
        """() => { const start = OscillatorNode.prototype.start; window.strings = [];
        OscillatorNode.prototype.start = function () { strings.push(this); start.call(this); }; }"""
    )
    press(page, "Correct the tonic…")
    page.locator(".tuner select").first.select_option(label="A3")
    page.get_by_label("Fine tuning").fill("0")
    assert page.evaluate("strings.map(each => Math.round(each.frequency.value))") == [165, 220, 220, 110]
    press(page, "Save tonic")
    expect(page.locator(".item .mark.person")).to_have_text("Sa A3 · 220.0 Hz")
    assert page.evaluate("strings[0].context.state") == "closed"
    assert entry(shelf, "Low voice/Kalyani").items[0].tonic_hz == 220
    settle(page)
    press(page, "Remove")
    expect(page.locator(".item .mark.person")).to_have_count(0)


def test_a_recording_without_its_file_shows_its_contour_and_no_player(page, url, shelf):
    open_recording(page, url, shelf, "gone.flac")
    expect(page.locator("h1")).to_have_text(MARKUP)
    expect(page.locator(".caution")).to_contain_text("not there")
    melody_pixels = page.locator(".score").evaluate(
        """canvas => new Uint32Array(canvas.getContext("2d").getImageData(60, 90, 900, 300).data.buffer)
            .filter(pixel => pixel === 0xff32238c).length"""
    )
    assert melody_pixels > 200
    drag(page, 0.5, 0.5)
    expect(page.locator("#player")).to_be_hidden()


def test_a_dropped_file_is_queried_and_not_added(page, url, shelf, song):
    page.goto(url)
    page.set_input_files("#file", {"name": "notes.mp3", "mimeType": "audio/mpeg", "buffer": b"no music"})
    expect(page.get_by_role("alert")).to_contain_text("not audio")
    page.locator("#file").evaluate("input => input.onchange = null")
    page.set_input_files("#file", song)
    page.locator("#file").evaluate(
        """input => {
            const dataTransfer = new DataTransfer();
            dataTransfer.items.add(input.files[0]);
            document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
        }"""
    )
    expect(page.locator(".item summary")).to_contain_text("Sa C♯3")
    expect(page.locator(".results li").first).to_be_visible()
    assert click_and_hear_from_s(page, 0.5) == pytest.approx(10, abs=0.2)
    assert len(shelf.list()) == 8


def test_typed_svaras_are_found(page, url, shelf):
    page.goto(f"{url}#/find")
    page.get_by_label("Svaras").fill("S R G P")
    page.keyboard.press("Enter")
    expect(page.locator(".matches li")).to_have_count(len(shelf.find(svaras="S R G P", top=20)))
    expect(page.locator(".sketch[width]").first).to_be_visible()


def test_a_group_is_heard_trimmed_and_named(page, url, shelf):
    page.goto(f"{url}#/groups")
    page.get_by_label("How many").fill("2")
    press(page, "Find groups")
    expect(page.locator("#notice")).to_contain_text("2 groups by raga")
    box = page.locator(".map canvas").bounding_box()
    group = shelf.groups().clusters[0]
    point = next(each for each in shelf.group_map() if each.group == group.id and each.path.endswith(".wav"))
    place = {"x": 28 + point.x * (box["width"] - 56), "y": 28 + point.y * (box["height"] - 56)}
    page.click(".map canvas", position=place)
    expect(page.locator("#now-playing")).to_have_text(page.inner_text(".picked .name"))
    page.click(".picked >> text=Take out")
    expect(page.locator(".members li")).to_have_count(group.size - 1)
    page.get_by_label("This raga is").fill("My raga")
    settle(page)
    press(page, "Name the group")
    expect(page.locator(".group h2 .mark.person")).to_have_text("My raga")
    members = {member.recording for member in shelf.groups().clusters[0].recordings}
    assert {each.recording for each in shelf.list(labelled=True)} == members
    press(page, "Play them all")
    expect(page.locator(".typical .play.on")).to_have_count(1)


def test_the_review_queue_is_worked_from_the_keyboard(page, url, shelf):
    first, second = shelf.review(of="raga", top=20).to_label[:2]
    page.goto(f"{url}#/review?of=raga")
    page.wait_for_selector(".excerpt")
    page.keyboard.press("1")
    expect(page.locator(".queue .mark")).to_have_count(1)
    settle(page)
    page.keyboard.press("t")
    page.keyboard.type("Tune 1u\n")
    expect(page.locator(".queue .mark")).to_have_count(2)
    labelled = {each.recording: each.raga for each in shelf.list(labelled=True)}
    assert labelled == {first.recording: first.suggestions[0].name, second.recording: "Tune 1u"}
    settle(page)
    page.keyboard.press("u")
    expect(page.locator(".queue li:nth-child(2) button")).to_have_attribute("aria-pressed", "true")
    assert [each.recording for each in shelf.list(labelled=True)] == [first.recording]
    page.keyboard.press("o")
    page.wait_for_selector(".score")
    page.go_back()
    expect(page.locator(".queue li:nth-child(2) button")).to_have_attribute("aria-pressed", "true")


def test_an_upload_over_the_limit_is_refused_before_it_is_sent(url):
    address = urlsplit(url)
    assert address.hostname == "127.0.0.1"
    connection = http.client.HTTPConnection(address.netloc, timeout=60)
    connection.request("POST", f"{address.path}api/query", headers={"Content-Length": MAX_UPLOAD_BYTES + 1})
    assert connection.getresponse().status == 413
    connection.close()
