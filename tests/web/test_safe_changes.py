"""A change on the page touches only what the person saw. `shelf` stands for a command in a terminal."""

import pytest
from playwright.sync_api import expect

from benchmarks.browser import settle
from web.driving import come_back, drag, entry, label_raga, open_recording, press, ragas, seek, stop_polling


def press_twice(page, selector):
    """The second click comes as soon as the page shows the first one's result, which is the worst moment."""
    page.wait_for_selector(selector)
    page.evaluate(
        """async selector => {
            document.querySelector(selector).click();
            while (document.body.matches(".busy")) await new Promise(done => setTimeout(done, 10));
            document.querySelector(selector)?.click();
        }""",
        selector,
    )
    settle(page)


def test_undo_takes_back_only_this_tabs_change(page, url, shelf):
    mine, other, notice = entry(shelf, "odd.ac3"), entry(shelf, "High voice/Kalyani"), page.locator("#notice")
    open_recording(page, url, shelf, "odd.ac3")
    label_raga(page, "Mine")
    expect(notice).to_contain_text("Saved: raga Mine on odd.ac3")
    shelf.label(other.path, raga="Theirs")
    come_back(page)
    tab = page.context.new_page()
    tab.goto(url)
    expect(tab.locator("tbody .mark.person")).to_have_count(2)
    expect(tab.locator("#undo")).to_be_disabled()
    tab.keyboard.press("u")
    page.bring_to_front()
    settle(page)
    notice.get_by_text("Undo").click()
    expect(notice).to_contain_text(
        "Nothing was undone: the last change is now another, raga Theirs on 1 recording."
    )
    assert ragas(shelf) == {mine.recording: ["Mine"], other.recording: ["Theirs"]}
    shelf.undo()
    page.click("nav >> text=Phrases")
    page.keyboard.press("Escape")
    settle(page)
    page.keyboard.press("u")
    expect(page.locator("body")).not_to_have_class("busy", timeout=1)
    assert ragas(shelf) == {mine.recording: ["Mine"]}
    page.click("#undo")
    expect(notice).to_contain_text("Undone: raga Mine on odd.ac3")
    tab.bring_to_front()
    expect(tab.locator("tbody .mark.person")).to_have_count(0)


def test_a_label_says_what_it_replaces_and_never_replaces_what_was_not_shown(page, url, shelf):
    odd, notice = entry(shelf, "odd.ac3"), page.locator("#notice")
    open_recording(page, url, shelf, "odd.ac3")
    stop_polling(page)
    shelf.label(odd.path, raga="Theirs", start_s=3, end_s=6)
    shelf.label(odd.path, fields={"title": "One item again"}, end_s=odd.duration_s)
    label_raga(page, "Mine")
    expect(notice).to_contain_text("Nothing was saved")
    expect(page.locator(".labels .mark")).to_have_text(["Theirs"])
    expect(page.get_by_label("Raga", exact=True)).to_have_value("Mine")
    settle(page)
    page.locator(".candidates button").first.click()
    expect(page.get_by_role("dialog")).to_contain_text("replaces raga Theirs (0:03.0–0:06.0)")
    page.keyboard.press("Escape")
    assert ragas(shelf) == {odd.recording: ["Theirs"]}
    page.locator(".candidates button").first.click()
    press(page, "Replace")
    expect(notice).to_contain_text("of odd.ac3It replaces raga Theirs (0:03.0–0:06.0).")


def test_marks_start_a_new_selection_and_a_tonic_is_tried_only_there(page, url, shelf):
    open_recording(page, url, shelf, "Low voice/Kalyani")
    drag(page, 0.1, 0.1)
    page.click("#toggle")
    for start_s, end_s, shown in ((3, 6, "0:03.0–0:06.0"), (16, 32, "0:16–0:32")):
        seek(page, start_s)
        page.keyboard.press("[")
        seek(page, end_s)
        page.keyboard.press("]")
        expect(page.locator(".selection")).to_have_text(shown)
    halves = """canvas => [100, 700].map(left => canvas.getContext("2d").getImageData(left, 90, 300, 240).data
        .reduce((sum, each, at) => sum + each * at, 0))"""
    page.keyboard.press("t")
    before = page.locator(".score").evaluate(halves)
    press(page, "A semitone up")
    after = page.locator(".score").evaluate(halves)
    assert (after[0] == before[0], after[1] == before[1]) == (True, False)
    press(page, "Save tonic")
    expect(page.locator(".item")).to_have_count(2)
    first, second = entry(shelf, "Low voice/Kalyani").items
    assert (second.start_s, second.tonic_hz / first.tonic_hz) == pytest.approx((16, 2 ** (1 / 12)), abs=0.01)


def test_a_member_that_is_taken_out_never_has_the_groups_name(page, url, shelf):
    group, notice = shelf.discover(k=1).clusters[0], page.locator("#notice")
    members, rows = [member.recording for member in group.recordings], page.locator(".members li")
    page.goto(f"{url}#/groups")
    page.get_by_label("This raga is").fill("My raga")
    press_twice(page, ".members button.quiet")
    expect(rows).to_have_count(len(members) - 1)
    expect(page.get_by_label("This raga is")).to_have_value("My raga")
    stop_polling(page)
    again = shelf.discover(k=1).clusters[0]
    assert (again.id, again.size) == (group.id, len(members) - 1)
    shelf.leave_group(group.id, members[1], 0)
    shelf.label(f"recording:{members[-1]}", raga="Its own")
    press(page, "Name the group")
    expect(notice).to_contain_text(f"Group {group.id} has been changed elsewhere")
    expect(rows).to_have_count(len(members) - 2)
    settle(page)
    press(page, "Name the group")
    expect(notice).to_contain_text(f"raga My raga on {len(members) - 3} recordings of Group {group.id}")
    settle(page)
    press(page, "Take out")
    expect(notice).to_contain_text("no longer labelled My raga")
    assert ragas(shelf) == {id_: ["My raga"] for id_ in members[3:-1]} | {members[-1]: ["Its own"]}


def test_review_labels_only_the_question_that_was_heard(page, url, shelf):
    first, second, third = shelf.review(of="raga", top=20).to_label[:3]
    current = page.locator(".queue [aria-pressed=true] .name")
    page.goto(url)
    page.locator("tr:has-text('odd.ac3') .play").click()
    page.evaluate("location.hash = '#/review?of=raga'")
    page.wait_for_selector(".excerpt")
    assert first.recording in page.locator("audio").get_attribute("src")
    page.keyboard.press(" ")
    press_twice(page, ".choices button")
    assert ragas(shelf) == {first.recording: [first.suggestions[0].name]}
    page.keyboard.press("t")
    page.keyboard.type("Todi\n")
    hindustani = page.get_by_role("dialog").get_by_role("button").nth(1)
    expect(hindustani).to_have_accessible_name("Todi (Hindustani)")
    page.keyboard.press("ArrowRight")
    page.keyboard.press("2")
    expect(page.locator(".queue .mark")).to_have_count(2)
    assert [each.key for each in shelf.labels([second.recording])[second.recording]] == ["hindustani/todi"]
    stop_polling(page)
    shelf.label(f"recording:{third.recording}", raga="Theirs")
    settle(page)
    asked = current.inner_text()
    page.get_by_label("Another raga").fill("Mine")
    page.keyboard.press("Enter")
    expect(page.locator(".question .caution")).to_have_text("This has been changed elsewhere: Theirs")
    expect(page.get_by_label("Another raga")).to_be_hidden()
    expect(current).to_have_text(asked)
    assert ragas(shelf)[third.recording] == ["Theirs"]


def test_a_doubted_label_is_confirmed_for_good(page, url, shelf, music):
    shelf.label(music / "Low voice", singer="Asha")
    shelf.label(music / "High voice", singer="Bala")
    shelf.label(music / "High voice" / "Kalyani.wav", singer="Asha")
    page.goto(f"{url}#/review?of=singer")
    expect(page.locator(".question h2")).to_have_text("Is this label right? Asha")
    page.keyboard.press("y")
    expect(page.locator("#notice")).to_contain_text("confirmed singer Asha on Kalyani.wav")
    assert not shelf.review(of="singer").doubtful
    settle(page)
    page.keyboard.press("u")
    expect(page.locator(".question h2")).to_have_text("Is this label right? Asha")
