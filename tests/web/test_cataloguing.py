"""A tape's track list, its voices, and items in the Library. `shelf` stands for a command in a terminal."""

import csv
from pathlib import Path

import pytest
from operations.test_renditions import rendition, write_track
from playwright.sync_api import expect
from raga_contours import KALYANI

from benchmarks.browser import IS_FIREFOX, settle
from vecraga.audio.decode import decode
from web.driving import (
    MARKUP,
    come_back,
    drag,
    entry,
    label_raga,
    open_recording,
    point_at,
    press,
    seek,
    stop_polling,
)

TAPE = "Low voice/Kalyani"
downloads = pytest.mark.skipif(IS_FIREFOX, reason="It saves the file, but does not tell Playwright")


def cuts_s(shelf):
    return [item.start_s for item in shelf.recording(entry(shelf, TAPE).recording).entry.items[1:]]


def downloaded(page, name):
    with page.expect_download() as waited:
        press(page, name)
    return waited.value


def test_cuts_are_added_moved_and_removed_only_as_they_were_shown(page, url, shelf):
    notice, rows, handle = page.locator("#notice"), page.locator(".tracks li"), page.locator(".cut")
    open_recording(page, url, shelf, TAPE)
    drag(page, 0.1, 0.1)
    page.click("#toggle")
    seek(page, 10)
    expect(page.get_by_role("button", name="Cut at 0:10")).to_be_enabled()
    page.keyboard.press("c")
    expect(rows).to_have_count(2)
    settle(page)
    box = handle.bounding_box()
    page.mouse.move(box["x"], box["y"] + 10)
    page.mouse.down()
    point_at(page, 0.5)
    page.mouse.up()
    expect(notice).to_contain_text("moved the cut at 0:10.0 to 0:16.0 in Kalyani.wav")
    settle(page)
    press(page, "Move the cut before item 2")
    for key in ("Shift+ArrowRight", "ArrowLeft", "Enter"):
        page.keyboard.press(key)
    expect(notice).to_contain_text("to 0:17.8")
    assert cuts_s(shelf) == pytest.approx([17.8], abs=0.05)
    settle(page)
    expect(handle).to_be_focused()
    stop_polling(page)
    shelf.cut(entry(shelf, TAPE).path, at_s=[6])
    page.keyboard.press("Delete")
    expect(notice).to_contain_text("Nothing was saved")
    expect(rows).to_have_count(3)
    settle(page)
    drag(page, 0.02, 0.4)
    label_raga(page, "Mine")
    expect(page.get_by_role("dialog")).to_contain_text("removes 1 cut")
    page.keyboard.press("Escape")
    press(page, "Join item 3 to the one before")
    expect(rows).to_have_count(2)
    assert cuts_s(shelf) == [6]
    settle(page)
    press(page, "Automatic cuts…")
    press(page, "Drop them")
    expect(rows).to_have_count(1)


@downloads
def test_fields_are_edited_and_come_with_the_downloads(page, url, shelf):
    tape = entry(shelf, TAPE)
    shelf.cut(tape.path, at_s=[16])
    shelf.label(tape.path, fields={"tala": "Adi"}, item=2)
    page.set_viewport_size({"width": 360, "height": 740})
    open_recording(page, url, shelf, TAPE)
    press(page, "Edit item 2")
    page.keyboard.type(MARKUP)
    shelf.label(tape.path, fields={"title": "Theirs", "composer": "Dikshitar"}, item=2)
    come_back(page)
    expect(page.get_by_label("Composer")).to_have_value("Dikshitar")
    expect(page.get_by_label("Title", exact=True)).to_be_focused()
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    for caption, text in {"Tala": "", "Another field": "Hall", "Its value": "Academy"}.items():
        page.get_by_label(caption).fill(text)
    settle(page)
    page.keyboard.press("Enter")
    expect(page.get_by_role("dialog")).to_contain_text("the title is now Theirs")
    press(page, "Replace")
    expect(page.locator(".tracks .name")).to_have_text(["1. Untitled", f"2. {MARKUP}"])
    wanted = {"title": MARKUP, "composer": "Dikshitar", "Hall": "Academy"}
    assert [item.fields for item in entry(shelf, TAPE).items] == [{}, wanted]
    track = downloaded(page, "Download item 2")
    assert track.suggested_filename.startswith("Kalyani 02") and track.suggested_filename.endswith("सा.wav")
    assert len(decode(Path(track.path()))) / 16000 == pytest.approx(16, abs=0.1)
    sheet = Path(downloaded(page, "Download the list").path()).read_bytes()
    assert sheet == shelf.export_bytes(recording=tape.recording)


@downloads
def test_the_library_lists_items_the_surest_first(page, url, shelf):
    tape = entry(shelf, TAPE)
    shelf.label(tape.path, raga="Mohanam", singer="Asha", fields={"title": "Varnam"}, end_s=16)
    total, listed = shelf.list_items(raga="Mohanam")
    captions = {"label": "Labelled", "named": "Named by", "guess": "Guesses"}
    page.goto(f"{url}#/library?raga=Mohanam")
    expect(page.locator("tbody tr")).to_have_count(total)
    matches = dict.fromkeys(each.items[0].match for each in listed)
    assert len(matches) > 1
    expect(page.locator("caption")).to_contain_text([captions[match] for match in matches])
    expect(page.locator("tbody tr").first).to_contain_text("Varnam0:00–0:16")
    with Path(downloaded(page, "Download the catalogue").path()).open(encoding="utf-8-sig") as sheet:
        assert len(list(csv.DictReader(sheet))) == total
    page.click("text=Varnam")
    expect(page.locator(".selection")).to_have_text("0:00–0:16")
    open_recording(page, url, shelf, "Low voice/Mohanam")
    expect(page.locator(".results li:has-text('Varnam') .names").first).to_have_text("Mohanam · Asha")


def test_naming_a_voice_labels_its_longest_turn(page, url, shelf):
    """The synthetic voices are too alike to be told apart, so the turns are made up."""
    turns = [(0, 6, "voice 1"), (6, 12, "voice 2"), (12, 32, "voice 1")]

    def in_turns(route):
        segments = [
            {"start_s": start_s, "end_s": end_s, "content": "vocal", "singer": None, "voice": voice}
            for start_s, end_s, voice in turns
        ]
        route.fulfill(json=route.fetch().json() | {"segments": segments})

    page.route("**/query", in_turns)
    open_recording(page, url, shelf, TAPE)
    expect(page.locator(".voices li")).to_contain_text(["Voice 12 turns, 0:26", "Voice 21 turn, 0:06"])
    page.get_by_label("Name of voice 2").fill("Half typed")
    page.get_by_label("Name of voice 1").fill("Asha")
    page.keyboard.press("Enter")
    expect(page.locator(".voices .mark.person")).to_have_text(["Asha"])
    expect(page.get_by_label("Name of voice 2")).to_have_value("Half typed")
    assert [(each.value, each.span) for each in entry(shelf, TAPE).labels] == [("Asha", (12, 32))]


def test_renditions_lend_their_title_to_an_item_and_to_a_group(page, url, shelf, tmp_path, in_process):
    for seed, name in enumerate(["first", "second"]):
        write_track(tmp_path / f"{name}.pitch", rendition(1, KALYANI, seed=seed)[1000:4000])
    shelf.ingest(tmp_path, pitch_tracks=True)
    shelf.label(tmp_path / "first.pitch", fields={"title": "Vanajakshi"})
    page.goto(f"{url}#/groups")
    page.get_by_label("How many").fill("3")
    page.get_by_label("Group by").select_option("composition")
    press(page, "Find groups")
    page.click(".groups button:has-text('Vanajakshi')")
    settle(page)
    page.get_by_label("This composition is").fill("Vanajakshi")
    press(page, "Name the group")
    expect(page.locator("#notice")).to_contain_text("title Vanajakshi on 1 recording")
    settle(page)
    page.click(".members li:has-text('second') >> text=Take out")
    expect(page.locator("#notice")).to_contain_text("no longer labelled Vanajakshi")
    open_recording(page, url, shelf, "second.pitch")
    expect(page.locator(".renditions li:has-text('Vanajakshi')")).to_contain_text("likely")
    settle(page)
    press(page, "Accept the title Vanajakshi")
    expect(page.locator(".tracks .name")).to_have_text("1. Vanajakshi")


def test_review_offers_to_merge_two_names_for_one_voice(page, url, shelf, music):
    shelf.label(music / "Low voice", singer="Asha")
    shelf.label(music / "High voice", singer="Aasha Devi")
    doubts = [
        {"seems": "one voice", "names": ["Asha", "Aasha Devi"]},
        {"seems": "several voices", "names": [MARKUP]},
    ]
    found = {"to_label": [], "doubtful": [], "doubtful_names": doubts}
    page.route("**/review?*", lambda route: route.fulfill(json=found))
    page.goto(f"{url}#/review")
    expect(page.locator(".doubts li").last).to_contain_text(f"{MARKUP}: these recordings sound like several")
    stop_polling(page)
    shelf.label(entry(shelf, "odd.ac3").path, singer="Aasha Devi")
    press(page, "Rename Aasha Devi to Asha")
    expect(page.locator("#notice")).to_contain_text("Nothing was saved")
    settle(page)
    press(page, "Rename Aasha Devi to Asha")
    expect(page.locator("#notice")).to_contain_text("renamed Aasha Devi to Asha on 4 recordings")
    assert shelf.info().singers == {"Asha": 7}


def test_a_groups_member_is_marked_if_its_file_is_missing(page, url, shelf):
    shelf.discover(k=1)
    gone = Path(entry(shelf, "odd.ac3").path)
    moved = gone.rename(gone.with_suffix(".moved"))
    try:
        page.goto(f"{url}#/groups")
        expect(page.locator(".members li:has-text('odd.ac3') .missing")).to_be_visible()
        expect(page.locator(".members li:has-text('odd.ac3') .play")).to_be_disabled()
    finally:
        moved.rename(gone)
