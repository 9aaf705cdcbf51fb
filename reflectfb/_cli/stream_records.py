"""What the commands with `--stream` share: the records of a log, and remarks about them."""

from __future__ import annotations

import itertools
import os
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack

import reflectfb as fb

from .._logs.following import followed
from .._logs.records import Format, Gap, Run, locate
from .._logs.sources import HeldFile, Stream, is_compressed, is_url, source_of
from .._logs.splitting import split
from .files import STANDARD, display_name, opened
from .reading import Reader
from .status import CommandError
from .streams import is_parquet
from .terminal import Progress

OnError = Callable[[fb.DecodeError], None]
_MOST_LISTED = 20
_POLL_SECONDS = 0.1


class RecordReader:
    """Goes through the records of one file, and knows where the current one lies."""

    reader: Reader
    """For the current record."""

    def __init__(self, path: str) -> None:
        self.name = display_name(path)
        self.number = 0
        """How many records come before the current one."""
        self.remarks = Remarks()

    def records(self, on_error: OnError, progress: Progress | None = None) -> Iterator[bytes]:
        """`on_error` gets the error of whatever holds no whole record."""
        raise NotImplementedError

    def located(self, error: fb.DecodeError) -> fb.DecodeError:
        """The error, now saying that it is about the current record."""
        raise NotImplementedError

    def remark(self, text: str) -> None:
        self.remarks.add(f"record {self.number}: {text}")

    def envelope(self) -> tuple[str, str]:
        """The text before and after the current record's JSON."""
        return "", ""


class LogReader(RecordReader):
    """Reads a file, a URL or a pipe.

    With `is_live`, a record from a pipe is given out without waiting for the next.
    """

    def __init__(
        self, path: str, reader: Reader, *, is_live: bool = False, follows: bool = False
    ) -> None:
        if is_parquet(path):
            raise CommandError(f"{path} is no log; `encode --stream` makes one of Parquet")
        super().__init__(path)
        self.reader = reader
        self.position = 0
        options = reader.options
        self.format = Format(
            reader.cls,
            identifier=options["identifier"],
            limits=options["limits"],
            errors=options["errors"],
        )
        self._path = path
        self._is_live = is_live or follows
        self._follows = follows

    def pieces(
        self, progress: Progress | None = None, block_size: int | None = None
    ) -> Iterator[Run | Gap]:
        path = self._path
        while self._follows and path != STANDARD and not (is_url(path) or os.path.exists(path)):
            time.sleep(_POLL_SECONDS)
        with ExitStack() as stack:
            if path != STANDARD and (is_url(path) or is_compressed(path) or os.path.isfile(path)):
                source = source_of(path)
            else:
                file = stack.enter_context(opened(path))
                source = Stream(file, is_live=self._is_live and not file.seekable())
            if self._follows and source.name:
                if not isinstance(source, HeldFile):
                    raise CommandError("--follow needs a local file that is not compressed")
                yield from followed(source, self.format, 0, 0, _POLL_SECONDS)
            for piece in split(source, self.format, block_size=block_size):
                yield piece
                if progress:
                    progress.advance(piece.end, source.size or 0)

    def records(self, on_error: OnError, progress: Progress | None = None) -> Iterator[bytes]:
        for piece in self.pieces(progress):
            if isinstance(piece, Gap):
                on_error(piece.error)
            else:
                for row in range(piece.records):
                    self.number, self.position = piece.number + row, piece.start + piece.bounds[row]
                    yield piece.record(row).tobytes()
            self.number = piece.number + piece.records

    def located(self, error: fb.DecodeError) -> fb.DecodeError:
        return locate(error, self.number, self.position)


class Remarks:
    """The first of what may be millions of lines, held back while progress is on the screen.

    A command that never ends gives `at_once`, which gets each line as it comes.
    """

    def __init__(self, at_once: Callable[[str], None] | None = None) -> None:
        self._at_once = at_once
        self.count = 0
        self._lines: list[str] = []

    def add(self, line: str) -> None:
        if self._at_once:
            self._at_once(line)
            return
        self.count += 1
        if self.count <= _MOST_LISTED:
            self._lines.append(line)

    def __iter__(self) -> Iterator[str]:
        unlisted = self.count - len(self._lines)
        rest = [f"and {unlisted:,} more like these"] if unlisted else []
        return itertools.chain(self._lines, rest)
