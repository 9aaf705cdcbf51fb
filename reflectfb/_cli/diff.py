"""List the values that differ between two buffers, by path. How they are laid out is ignored.

Bytes outside the FlatBuffer are compared by the table that addresses them, wherever they lie.
Other headers and trailing bytes are compared as bytes.
The exit status is 0 if the buffers are the same, 1 if they differ, and 2 on an error.
"""

from __future__ import annotations

import argparse
import itertools
from collections.abc import Iterator
from typing import Any, NamedTuple

from .._codec.decoding import report_on
from .._inspect.differences import OUTSIDE, Change, Comparison, Difference, Unpaired, in_bytes
from .._inspect.excerpts import Excerpts
from .._inspect.outside import OutsideBytes
from .._inspect.values import Value
from .._json.writer import format_json
from .._paths import spell_briefly
from . import options, reading, streams
from .files import display_name
from .status import Status, blamed_on
from .terminal import Progress, say, warn

EXAMPLE = "reflectfb diff --schema schema.fbs before.tflite after.tflite"

_MOST_ELEMENTS = 10
_LINES_PER_BATCH = 10_000


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("old", metavar="OLD", help="a buffer, or - for standard input")
    parser.add_argument("new", metavar="NEW", help="the buffer to compare it with")
    amount = parser.add_mutually_exclusive_group()
    amount.add_argument(
        "--max-elements",
        type=options.positive,
        default=_MOST_ELEMENTS,
        metavar="N",
        help="of each vector list this many elements, and count the rest (default: %(default)s)",
    )
    amount.add_argument("--all", action="store_true", help="list every difference, in full")
    parser.add_argument(
        "--align",
        action="store_true",
        help="report elements as inserted or removed, rather than compare index by index",
    )
    reading.add_arguments(parser, may_guess=True)
    streams.add_flag(parser)


def run(args: argparse.Namespace) -> Status:
    is_stream = streams.is_wanted(args)
    reader = reading.Reader(args, args.old, args.new, partial=True)
    if is_stream:
        from .stream_reading import differences

        def between(old: Any, new: Any) -> Iterator[str]:
            return compare(reader, open_side(reader, old), open_side(reader, new), args)

        return print_differences(differences(reader, args, between))
    old, new = (_open(reader, path) for path in (args.old, args.new))
    return print_differences(compare(reader, old, new, args))


def print_differences(lines: Iterator[str]) -> Status:
    status = Status.OK
    # Progress and results share the terminal, so they take turns.
    while True:
        with Progress("Comparing"):
            batch = list(itertools.islice(lines, _LINES_PER_BATCH))
        if not batch:
            return status
        status = Status.FOUND
        for line in batch:
            say(line)


class Side(NamedTuple):
    """One of the two buffers, verified."""

    root: Value
    header: memoryview
    tail: memoryview
    outside: OutsideBytes
    unknown: list[str]
    """What it holds that the schema lacks, and that therefore is not compared."""


def open_side(reader: reading.Reader, data: Any) -> Side:
    report, outside = report_on(reader.locate(data)), reader.outside(data)
    outside.check()
    return Side(reader.value(data), *outside.around(report), outside, report.unknown)


def compare(
    reader: reading.Reader, old: Side, new: Side, args: argparse.Namespace
) -> Iterator[str]:
    """A line for each difference."""
    most = None if args.all else args.max_elements
    excerpts = Excerpts(reader.options["limits"], reader.options["errors"])
    yield from _in_bytes("(header)", old.header, new.header)
    for found in Comparison(most, args.align, (old.outside, new.outside)).differences(
        old.root, new.root
    ):
        yield _line(found, excerpts, most, args)
    positions = old.outside.without_table(), new.outside.without_table()
    for steps in positions[0] | positions[1]:
        left, right = (
            side.outside.at(found[steps]) if steps in found else memoryview(b"")
            for side, found in zip((old, new), positions, strict=True)
        )
        yield from _in_bytes(f"{spell_briefly(steps)}: {OUTSIDE}", left, right)
    yield from _in_bytes("(trailing bytes)", old.tail, new.tail)


def _open(reader: reading.Reader, path: str) -> Side:
    name, data = display_name(path), reader.content(path)
    with Progress(f"Reading {name}"), blamed_on(name), reading.suggesting_stream(reader, data):
        side = open_side(reader, data)
    if side.tail and (hint := reader.stream_hint(data)):
        warn(f"{name}: {hint}")
    for unknown in side.unknown:
        warn(f"{name}: not compared: {unknown}")
    return side


def _in_bytes(label: str, old: memoryview, new: memoryview) -> Iterator[str]:
    return (f"{label}: {text}" for text in in_bytes(old, new))


def _line(found: Difference, excerpts: Excerpts, most: int | None, args: argparse.Namespace) -> str:
    def shown(value: Value | None, file: str) -> str:
        if value is None or value.held is None:
            return "(absent)"
        with blamed_on(f"{display_name(file)}: {path}"):
            return format_json(excerpts.of(value, most), indent=None)

    path = spell_briefly(next(v for v in reversed(found) if isinstance(v, Value)).steps)
    match found:
        case Change(old, new):
            return f"{path}: {shown(old, args.old)} -> {shown(new, args.new)}"
        case Unpaired(element, is_new):
            verb, file = ("inserted", args.new) if is_new else ("removed", args.old)
            return f"{path}: {verb} {shown(element, file)}"
    return f"{path}: {found.text}"
