"""What the commands with `--stream` share: the records of a log, and remarks about them."""

from __future__ import annotations

import itertools
import os
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext
from typing import BinaryIO

import reflectfb as fb

from .._logs.records import locate
from .._logs.streams import split_file
from .files import STANDARD, display_name
from .status import CommandError
from .streams import is_parquet
from .terminal import Progress

Record = bytes | bytearray
_MOST_LISTED = 20


def opened(path: str) -> AbstractContextManager[BinaryIO]:
    if path != STANDARD:
        return open(path, "rb")
    if sys.stdin is None:
        raise CommandError("standard input is closed")
    return nullcontext(sys.stdin.buffer)


def size_of(path: str) -> int:
    """What progress counts up to. It is 0 for a pipe."""
    return 0 if path == STANDARD else os.path.getsize(path)


class LogReader:
    """The records of a file or a pipe, one at a time, and where the current one lies."""

    def __init__(self, path: str, prefix_size: int) -> None:
        if is_parquet(path):
            raise CommandError(f"{path} is no log; `encode --stream` makes one of Parquet")
        self.name = display_name(path)
        self.number = self.position = 0
        self._path = path
        self._prefix_size = prefix_size

    def records(self, progress: Progress | None = None) -> Iterator[Record]:
        """Raises a `DecodeError`, which has no place yet, where no whole record follows."""
        size = size_of(self._path)
        with opened(self._path) as file:
            for record in split_file(file, self._prefix_size):
                yield record
                self.number += 1
                self.position += len(record)
                if progress:
                    progress.advance(self.position, size)

    def located(self, error: fb.DecodeError) -> fb.DecodeError:
        """The error, now saying that it is about the current record."""
        return locate(error, self.number, self.position)


class Remarks:
    """The first of what may be millions of lines, held back while progress is on the screen."""

    def __init__(self) -> None:
        self.count = 0
        self._lines: list[str] = []

    def add(self, line: str) -> None:
        self.count += 1
        if self.count <= _MOST_LISTED:
            self._lines.append(line)

    def __iter__(self) -> Iterator[str]:
        unlisted = self.count - len(self._lines)
        rest = [f"and {unlisted:,} more like these"] if unlisted else []
        return itertools.chain(self._lines, rest)
