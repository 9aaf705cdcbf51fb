"""Input and output. A path of `-` is standard input or standard output."""

from __future__ import annotations

import mmap
import os
import stat
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from .status import CommandError

STANDARD = "-"


def display_name(path: str) -> str:
    return "<stdin>" if path == STANDARD else path


def check_one_stdin(*paths: str) -> None:
    if paths.count(STANDARD) > 1:
        raise CommandError("only one input can be standard input")


def read_bytes(path: str) -> bytes:
    if path != STANDARD:
        return Path(path).read_bytes()
    if sys.stdin is None:
        raise CommandError("standard input is closed")
    return sys.stdin.buffer.read()


def map_bytes(path: str) -> bytes | mmap.mmap:
    """A file's content, of which only the parts that are used get read."""
    if path == STANDARD or not os.path.isfile(path) or not os.path.getsize(path):
        return read_bytes(path)
    with open(path, "rb") as file:
        return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)


def is_watched(path: str) -> bool:
    """Whether output goes to a terminal or to a pager, either of which progress would garble."""
    return path == STANDARD and (sys.stdout.isatty() or not sys.stdout.seekable())


def refuse_terminal(path: str, kind: str = "binary") -> None:
    """Keep output that is not for reading off the screen."""
    if path == STANDARD and sys.stdout.isatty():
        raise CommandError(f"the output is {kind}; name a file with -o, or redirect it")


@contextmanager
def output(path: str) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` only if the block succeeds."""
    if path == STANDARD:
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
    elif not os.path.basename(path) or (os.path.exists(path) and not os.path.isfile(path)):
        # A device cannot be replaced, and for a folder this gives the right error.
        with open(path, "wb") as device:
            yield device
    else:
        try:
            with _replacement(Path(os.path.realpath(path))) as file:
                yield file
        except OSError as error:
            error.filename = path
            raise


@contextmanager
def _replacement(target: Path) -> Iterator[BinaryIO]:
    mode = None
    if target.exists():
        # Renaming needs no right to write the file itself, so ask for that right here.
        with target.open("ab"):
            mode = stat.S_IMODE(target.stat().st_mode)
    temporary = target.parent / f".reflectfb-{os.urandom(6).hex()}"
    try:
        with temporary.open("xb") as file:
            if mode is not None:
                temporary.chmod(mode)
            yield file
            file.flush()
            os.fsync(file.fileno())
        temporary.replace(target)
    finally:
        temporary.unlink(missing_ok=True)
