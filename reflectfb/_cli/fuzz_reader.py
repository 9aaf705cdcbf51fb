"""Runs the program under test on buffers, several at once, and leaves no process behind."""

from __future__ import annotations

import contextlib
import os
import shlex
import signal
import subprocess
import sys
import tempfile
import threading
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple, Self

_FILE_ARGUMENT = "@@"
_FIRST_WINDOWS_EXCEPTION = 0x8000_0000
"""Windows reports a crash as an exit status, such as 0xC0000005 for a bad memory access."""
_SHOWN_OUTPUT_BYTES = 2000


class Outcome(NamedTuple):
    status: int | None
    """None if the reader did not finish."""
    output: str
    """The end of what it printed."""

    @property
    def is_exit(self) -> bool:
        """Whether the reader chose its status, and neither crashed nor hung."""
        return self.status is not None and 0 <= self.status < _FIRST_WINDOWS_EXCEPTION


class ReaderProgram:
    """A command to test. Leaving its `with` block ends all runs that are still going."""

    def __init__(self, command: list[str], timeout: float, jobs: int) -> None:
        self._command, self._timeout = command, timeout
        self._pool = ThreadPoolExecutor(jobs)
        self._lock = threading.Lock()
        self._running: set[subprocess.Popen[bytes]] = set()
        self._is_closed = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._is_closed = True
            for process in self._running:
                _kill_with_children(process)
        self._pool.shutdown(cancel_futures=True)

    def start(self, data: bytes) -> Future[Outcome]:
        return self._pool.submit(self._run, data)

    def _run(self, data: bytes) -> Outcome:
        """Input and output are files, because a pipe can block when nobody empties it."""
        with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile() as output:
            path = Path(folder, "buffer.bin")
            path.write_bytes(data)
            with self._lock, path.open("rb") as buffer:
                if self._is_closed:
                    return Outcome(None, "")
                process = subprocess.Popen(
                    self._arguments(str(path)),
                    stdin=buffer,
                    stdout=output,
                    stderr=output,
                    start_new_session=True,
                )
                self._running.add(process)
            try:
                status: int | None = process.wait(self._timeout)
            except subprocess.TimeoutExpired:
                status = None
            with self._lock:
                _kill_with_children(process)
                self._running.remove(process)
            process.wait()
            output.seek(max(0, output.seek(0, os.SEEK_END) - _SHOWN_OUTPUT_BYTES))
            return Outcome(status, output.read().decode(errors="replace"))

    def _arguments(self, path: str) -> list[str]:
        return [argument.replace(_FILE_ARGUMENT, path) for argument in self._command]

    def command_line(self, path: str) -> str:
        """The shell command that runs the reader on a file."""
        arguments = self._arguments(path)
        redirection = f" < {shlex.quote(path)}" if arguments == self._command else ""
        return shlex.join(arguments) + redirection

    def ending(self, outcome: Outcome) -> str:
        """Goes on from "The reader"."""
        if (status := outcome.status) is None:
            return f"did not finish in {self._timeout:g} seconds"
        if status < 0:
            return f"was killed by signal {-status} ({signal.strsignal(-status)})"
        if outcome.is_exit:
            return f"exited with status {status}"
        return f"crashed with exception 0x{status:08X}"


def _kill_with_children(process: subprocess.Popen[bytes]) -> None:
    if sys.platform == "win32":
        process.kill()
    else:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)
