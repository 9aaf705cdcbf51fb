"""Prints results, warnings, errors and progress. Control characters are printed as escapes."""

from __future__ import annotations

import contextlib
import itertools
import os
import sys
import threading
import time
from collections.abc import Callable
from typing import BinaryIO, Self

from .._inspect.wording import printable

_QUIET_SECONDS = 0.4
_REDRAW_SECONDS = 0.1
_BAR_WIDTH = 20
_CLEAR_LINE = "\r\x1b[K"


def say(line: str) -> None:
    """Print one line of a command's result."""
    print(printable(line))


def text_writer(file: BinaryIO) -> Callable[[str], object]:
    """A function that writes JSON as UTF-8. A terminal gets invisible characters as escapes."""
    if file.isatty():
        return lambda text: file.write(_printable_lines(text).encode())
    return lambda text: file.write(text.encode())


def warn(message: str) -> None:
    _tell(f"reflectfb: warning: {printable(message)}")


def complain(message: str) -> None:
    """Print an error, which may go on to show a line of the input."""
    _tell("reflectfb: error: " + _printable_lines(message.replace("\t", " ")))


def _printable_lines(text: str) -> str:
    return "\n".join(map(printable, text.split("\n")))


def _tell(text: str) -> None:
    # A full or closed standard error must change neither the result nor the exit status.
    with contextlib.suppress(OSError):
        print(text, file=sys.stderr)


class Progress:
    """A status line on standard error, if that is a terminal and the work takes a while.

    Print nothing inside its `with` block: the line is erased when the block ends.
    """

    def __init__(self, stage: str, *, is_wanted: bool = True) -> None:
        self._is_shown = is_wanted and sys.stderr.isatty() and os.environ.get("TERM") != "dumb"
        self._stage = stage
        self._fraction: float | None = None
        self._finished = threading.Event()
        self._painter = threading.Thread(target=self._paint, daemon=True)

    def begin(self, stage: str) -> None:
        """Go on to another stage, whose length is not known yet."""
        self._stage, self._fraction = stage, None

    def advance(self, done: float, total: float) -> None:
        self._fraction = min(done / total, 1.0) if total else None

    def __enter__(self) -> Self:
        if self._is_shown:
            self._painter.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._finished.set()
        if self._painter.is_alive():
            self._painter.join()

    def _paint(self) -> None:
        started = time.monotonic()
        if self._finished.wait(_QUIET_SECONDS):
            return
        for spinner in itertools.cycle("|/-\\"):
            line = f"{self._gauge(spinner)} {time.monotonic() - started:.0f}s {self._stage}"
            # A line that wraps cannot be erased.
            width = os.get_terminal_size(sys.stderr.fileno()).columns or 80
            print(_CLEAR_LINE + printable(line)[: width - 1], end="", file=sys.stderr, flush=True)
            if self._finished.wait(_REDRAW_SECONDS):
                break
        print(_CLEAR_LINE, end="", file=sys.stderr, flush=True)

    def _gauge(self, spinner: str) -> str:
        if (fraction := self._fraction) is None:
            return spinner
        return f"[{'#' * int(fraction * _BAR_WIDTH):<{_BAR_WIDTH}}] {fraction:4.0%}"
