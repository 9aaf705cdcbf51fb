"""`--stream`: the flag, the hints that lead to it, and the records of a log."""

from __future__ import annotations

import argparse
import itertools
import os
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext, suppress
from typing import TYPE_CHECKING, Any, BinaryIO

import reflectfb as fb

from .._codec.decoding import report_on
from .._codec.roots import find_root
from .._codec.stream import locate, split_buffer, split_file
from .._runtime.plans import table_plan
from .files import STANDARD, display_name
from .status import CommandError, Status
from .terminal import Progress

if TYPE_CHECKING:
    from .reading import Reader

Record = bytes | bytearray
_MOST_LISTED = 20


def add_flag(parser: argparse.ArgumentParser) -> argparse._ArgumentGroup:
    group = parser.add_argument_group("log")
    group.add_argument(
        "--stream",
        action="store_true",
        help="work on a log of size-prefixed records; its text is JSON lines, "
        "and a name that ends in .parquet is Parquet",
    )
    return group


def add_dump_flags(parser: argparse.ArgumentParser) -> None:
    group = add_flag(parser)
    group.add_argument(
        "--skip-damaged", action="store_true", help="warn of damaged records, and leave them out"
    )
    group.add_argument(
        "--columns",
        type=lambda text: [name.strip() for name in text.split(",")],
        metavar="A,B.C",
        help="the fields to write to Parquet (default: all)",
    )


def is_wanted(args: argparse.Namespace) -> bool:
    """Whether `dump` has `--stream`. Without it, what only a log can have is refused."""
    if not args.stream:
        refuse(args, "needs --stream", "skip_damaged", "columns")
        if is_parquet(args.output):
            raise CommandError("Parquet holds the records of a log, so it needs --stream")
    return bool(args.stream)


def run(command: str, args: argparse.Namespace) -> Status:
    from . import stream_reading, stream_writing

    refuse(args, "does not go with --stream", "flexbuffer")
    if not args.schema:
        raise CommandError(
            "--stream needs --schema; `reflectfb infer --size-prefixed FILE -o draft.fbs` "
            "guesses one from the first record"
        )
    args.size_prefixed = True
    return {
        "diff": stream_reading.diff,
        "dump": stream_reading.dump,
        "encode": stream_writing.encode,
        "verify": stream_reading.verify,
    }[command](args)


def hint(reader: Reader, data: Any) -> str | None:
    """Advice for a command without `--stream`, if `data` starts with a record and has more."""
    plan = table_plan(reader.root)
    options: Any = reader.options | {"size_prefixed": True}
    with suppress(fb.DecodeError):
        records = split_buffer(memoryview(data), reader.root.prefix_size)
        first = next(records, b"")
        report_on(find_root(plan, first, **options))
        # The second record may be cut, so only its prefix is looked at.
        prefix = data[len(first) : len(first) + reader.root.prefix_size]
        if any(prefix):
            return "this seems to be a log of several records; --stream reads them all"
    return None


def json_hint(cls: type, text: bytes) -> str | None:
    """Advice for `encode` without `--stream`, if the first of several lines is a whole record."""
    end = text.find(b"\n")
    if end > 0 and text.find(b"{", end) > 0:
        with suppress(fb.DecodeError):
            fb.from_json(cls, text[:end], skip_unknown=True)
            return "this seems to be JSON lines; --stream encodes each line as a record of a log"
    return None


def refuse(args: argparse.Namespace, problem: str, *names: str) -> None:
    for name in names:
        if getattr(args, name, None):
            raise CommandError(f"--{name.replace('_', '-')} {problem}")


def is_parquet(path: str) -> bool:
    return path.lower().endswith(".parquet")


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
