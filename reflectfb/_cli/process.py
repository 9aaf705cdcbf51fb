"""What the command needs of its process: usable standard streams, and a clean end on a signal."""

from __future__ import annotations

import errno
import io
import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

IS_WINDOWS = os.name == "nt"


class _Terminated(KeyboardInterrupt):
    """Raised in place of dying at once. Its argument is the signal's number."""


@contextmanager
def standard_streams() -> Iterator[None]:
    """Make the output streams safe to print to, and keep them from changing the exit status."""
    for name in ("stdout", "stderr"):
        # Python gives None for a stream that the caller closed.
        if getattr(sys, name) is None:
            setattr(sys, name, open(os.devnull, "w", encoding="utf-8"))  # noqa: SIM115
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    yield
    for stream in (sys.stdout, sys.stderr):
        try:
            stream.flush()
        except OSError:
            # Otherwise Python would try again at exit, and end with a status of its own.
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


@contextmanager
def unwinding_on_termination() -> Iterator[None]:
    """On SIGTERM or SIGHUP, run the block's cleanup, and only then die of that signal."""

    def unwind(number: int, _: object) -> None:
        raise _Terminated(number)

    is_main = threading.current_thread() is threading.main_thread()
    numbers = [
        number
        for number in signal.Signals
        if is_main
        and number.name in ("SIGTERM", "SIGHUP")
        and signal.getsignal(number) is signal.SIG_DFL
    ]
    for number in numbers:
        signal.signal(number, unwind)
    try:
        yield
    except _Terminated as stop:
        signal.signal(stop.args[0], signal.SIG_DFL)
        signal.raise_signal(stop.args[0])
        raise
    finally:
        for number in numbers:
            signal.signal(number, signal.SIG_DFL)


def is_closed_pipe(error: Exception) -> bool:
    """Whether the reader of the output has gone. Windows reports that as an invalid argument."""
    if IS_WINDOWS and isinstance(error, OSError) and error.filename is None:
        return error.errno in (errno.EINVAL, errno.EPIPE)
    return isinstance(error, BrokenPipeError)
