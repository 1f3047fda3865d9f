"""Using the page as a person would."""

from playwright.sync_api import expect

expect.set_options(timeout=20_000)
MARKUP = "<img src=x> & <b>सा"
STAGE_MARGINS = (56, 64)


def entry(shelf, text):
    return shelf.list(search=text)[0]


def open_recording(page, url, shelf, text):
    page.goto(f"{url}#/recording/{entry(shelf, text).recording}")
    page.click("button:text-is('All')")
    page.wait_for_selector(".item")


def point_at(page, share):
    box, (left, right) = page.locator(".score").bounding_box(), STAGE_MARGINS
    page.mouse.move(box["x"] + left + share * (box["width"] - left - right), box["y"] + 200)


def drag(page, from_share, to_share):
    point_at(page, from_share)
    page.mouse.down()
    point_at(page, to_share)
    page.mouse.up()


def click_and_hear_from_s(page, share):
    """Where the sound starts, once it has played on from there."""
    audio = page.locator("audio")
    audio.evaluate(
        """audio => { audio.heard = new Promise(done => audio.onseeking = () => {
            const start_s = audio.currentTime;
            audio.ontimeupdate = () => audio.currentTime > start_s + 0.2 && done(start_s);
        }) }"""
    )
    drag(page, share, share)
    return audio.evaluate("audio => audio.heard")


def press(page, name):
    page.get_by_role("button", name=name, exact=True).first.click()


def label_raga(page, name):
    page.get_by_label("Raga", exact=True).fill(name)
    page.keyboard.press("Enter")


def come_back(page):
    """To the window, from a terminal."""
    page.evaluate("dispatchEvent(new Event('focus'))")


def stop_polling(page):
    """As if the person acted just before the page's next look. A change still makes it look."""
    page.evaluate("Object.defineProperty(document, 'hidden', { value: true })")
    page.evaluate("import('./static/live.js').then(live => live.inTurn(() => {}))")


def seek(page, time_s):
    page.wait_for_selector("#position[max]:not([max='0'])")
    page.locator("#position").fill(str(time_s))
    page.locator("#position").blur()


def position_s(page):
    return page.locator("audio").evaluate("audio => audio.currentTime")


def ragas(shelf):
    """The raga labels of each recording that has any."""
    found = {
        each.recording: [label.value for label in each.labels if label.kind == "raga"]
        for each in shelf.list(labelled=True)
    }
    return {id_: names for id_, names in found.items() if names}
