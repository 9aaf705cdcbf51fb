"""Input and output. A path of `-` is standard input or standard output."""

from __future__ import annotations

import io
import mmap
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import BinaryIO

from .._files import mapped, replacing
from .status import CommandError

STANDARD = "-"


def display_name(path: str) -> str:
    return "<stdin>" if path == STANDARD else path


def check_one_stdin(*paths: str) -> None:
    if paths.count(STANDARD) > 1:
        raise CommandError("only one input can be standard input")


def opened(path: str) -> AbstractContextManager[BinaryIO]:
    if path != STANDARD:
        return open(path, "rb")
    if sys.stdin is None:
        raise CommandError("standard input is closed")
    return nullcontext(sys.stdin.buffer)


def read_bytes(path: str) -> bytes:
    with opened(path) as file:
        return file.read()


def map_bytes(path: str, offset: int = 0) -> bytes | mmap.mmap | memoryview:
    """A file's content from `offset` on, of which only the parts that are used get read."""
    data = read_bytes(path) if path == STANDARD else mapped(path)
    if offset and offset >= len(data):
        raise CommandError(
            f"{display_name(path)} has only {len(data)} bytes, so --offset is past it"
        )
    return memoryview(data)[offset:] if offset else data


def is_watched(path: str) -> bool:
    """Whether output goes to a terminal or a pipe, where a progress line would mix with it."""
    return path == STANDARD and (sys.stdout.isatty() or not sys.stdout.seekable())


def refuse_terminal(path: str, kind: str = "binary") -> None:
    """Refuse to print binary data or a web page to a terminal."""
    if path == STANDARD and sys.stdout.isatty():
        raise CommandError(f"the output is {kind}; name a file with -o, or redirect it")


@contextmanager
def output(path: str) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` only if the block succeeds."""
    if path != STANDARD:
        with replacing(path) as file:
            yield file
    elif isinstance(sys.stdout.buffer, io.RawIOBase):
        # Under `python -u` a write may store only some of its bytes, and raise nothing.
        with open(sys.stdout.fileno(), "wb", closefd=False) as file:
            yield file
    else:
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
