"""Opens the page of `inspect --html` in Chromium or Firefox. Only local files are loaded."""

import contextlib
import json
import os
import socket
import subprocess
import time

from ..support.outside import library, program


def _environment():
    return {name: value for name, value in os.environ.items() if name != "LD_PRELOAD"}


@contextlib.contextmanager
def chromium():
    playwright = library("playwright.sync_api")
    path = program("chromium")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=path, env=_environment())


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


@contextlib.contextmanager
def firefox(profile):
    """Playwright needs a build of its own, so an ordinary Firefox is driven through Marionette."""
    (profile / "user.js").write_text('user_pref("marionette.port", 0);')
    command = [program("firefox-esr"), "--headless", "--marionette", "--profile", profile]
    port, deadline = profile / "MarionetteActivePort", time.monotonic() + 120
    with subprocess.Popen(command, env=_environment() | {"HOME": str(profile)}) as process:
        try:
            while not (port.exists() and port.read_text()):
                assert process.poll() is None
                assert time.monotonic() < deadline
                time.sleep(0.1)
            with socket.create_connection(("127.0.0.1", int(port.read_text())), 120) as connection:
                yield Marionette(connection)
        finally:
            process.terminate()


class Marionette:
    ENTER, ESCAPE, PAGE_DOWN = "\ue007", "\ue00c", "\ue00f"

    def __init__(self, connection):
        self._connection = connection
        self._receive()
        self.call("NewSession")

    def _receive(self):
        length = b""
        while (digit := self._connection.recv(1)) not in (b":", b""):
            length += digit
        text = b""
        while len(text) < int(length):
            text += self._connection.recv(int(length) - len(text))
        return json.loads(text)

    def call(self, command, **arguments):
        text = json.dumps([0, 0, f"WebDriver:{command}", arguments]).encode()
        self._connection.sendall(b"%d:%s" % (len(text), text))
        _, _, error, result = self._receive()
        assert not error, error
        return result and result.get("value")

    def open(self, address, width=1440):
        self.call("Navigate", url="about:blank")
        self.call("SetWindowRect", width=width, height=900)
        self.call("Navigate", url=address)

    def evaluate(self, expression):
        """After scrolling and resizing have been drawn. `$` finds an element."""
        script = f"""const $ = (selector) => document.querySelector(selector);
          requestAnimationFrame(() => requestAnimationFrame(() => arguments[0]({expression})));"""
        return self.call("ExecuteAsyncScript", script=script, args=[])

    def type(self, selector, keys):
        (element,) = self.call("FindElement", using="css selector", value=selector).values()
        self.call("ElementSendKeys", id=element, text=keys)

    def find(self, query):
        self.type("#query", self.ESCAPE + query + self.ENTER)
        return self.evaluate("$('#outcome').value")
