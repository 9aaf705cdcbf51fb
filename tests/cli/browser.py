"""Opens the page of `inspect --html` in Chromium or Firefox. Only local files are loaded."""

import contextlib
import os

from ..support.outside import library, program


@contextlib.contextmanager
def launched(name):
    """`name` is the browser's program."""
    playwright = library("playwright.sync_api")
    path = program(name)
    environment = {name: value for name, value in os.environ.items() if name != "LD_PRELOAD"}
    with playwright.sync_playwright() as driver:
        # This channel drives an ordinary Firefox, where the default needs Playwright's own build.
        kind, channel = (
            (driver.chromium, None) if name == "chromium" else (driver.firefox, "moz-firefox")
        )
        browser = kind.launch(channel=channel, executable_path=path, env=environment)
        yield browser
        browser.close()


class Tab:
    def __init__(self, page):
        self.page = page
        self.errors = []
        page.on("pageerror", self.errors.append)
        page.set_default_timeout(20_000)

    def open(self, address, width=1440):
        self.page.goto("about:blank")
        self.page.set_viewport_size({"width": width, "height": 800})
        self.page.goto(address)
        self.settle()

    def settle(self):
        """Wait until scrolling and resizing have been drawn."""
        self.page.evaluate(
            "new Promise(r => requestAnimationFrame(() => requestAnimationFrame(r)))"
        )

    def find(self, query):
        """Search, and give what the page says of it."""
        self.page.fill("#query", query)
        self.page.press("#query", "Enter")
        self.settle()
        return self.page.inner_text("#outcome")

    def text(self, selector):
        return " ".join(self.page.locator(selector).first.inner_text().split())

    @property
    def chosen(self):
        return self.text(".row.chosen")

    @property
    def view(self):
        """All that a shared link should bring back."""
        self.settle()
        shown = [self.text(part) for part in ("#rows .row", "#crumbs", "#outcome")]
        chosen = self.page.locator(".row.chosen").all_inner_texts()
        return *shown, chosen, self.page.input_value("#query")
