"""A running `vecraga serve`, and a browser to look at it: Chromium, or Firefox with VECRAGA_BROWSER=firefox."""

import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import Browser, Page, sync_playwright

IS_FIREFOX = os.environ.get("VECRAGA_BROWSER") == "firefox"
_PROGRAMS = ["firefox-esr", "firefox"] if IS_FIREFOX else ["chromium", "chromium-browser", "google-chrome"]
PROGRAM = next(filter(None, map(shutil.which, _PROGRAMS)), None)
_DOUBLE_PRESS_MS = 500
_FIREFOX_SETTINGS: dict[str, str | float | bool] = {
    "media.autoplay.default": 0,
    "media.navigator.streams.fake": True,
    "media.navigator.permission.disabled": True,
}


@contextmanager
def serving(library: Path) -> Iterator[str]:
    """The address that the command prints."""
    command = [sys.executable, str(Path(__file__).parents[1] / "cli.py"), "serve", "--index", str(library)]
    with subprocess.Popen([*command, "--no-browser"], stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout
            yield server.stdout.readline().strip()
        finally:
            server.terminate()


@contextmanager
def launched(microphone: Path | None = None) -> Iterator[Browser]:
    """Chromium's microphone plays this WAV file. Firefox's gives a tone."""
    with sync_playwright() as playwright:
        if IS_FIREFOX:  # this channel drives an unpatched Firefox
            yield playwright.firefox.launch(
                channel="moz-firefox", executable_path=PROGRAM, firefox_user_prefs=_FIREFOX_SETTINGS
            )
        else:
            flags = ["--disable-gpu", "--use-fake-device-for-media-stream", "--use-fake-ui-for-media-stream"]
            flags += [f"--use-file-for-fake-audio-capture={microphone}"] if microphone else []
            yield playwright.chromium.launch(executable_path=PROGRAM, args=flags)


def settle(page: Page) -> None:
    """Wait until a press no longer counts as the second of two."""
    page.wait_for_selector("body:not(.busy)")
    page.wait_for_timeout(_DOUBLE_PRESS_MS)
