"""List the values that differ between two buffers, by path. How they are laid out is ignored.

The exit status is 0 if the values are the same, 1 if they differ, and 2 on an error.
"""

from __future__ import annotations

import argparse
import itertools

from .._codec.calls import report_on
from .._inspect.blocks import path_text
from .._inspect.differences import Change, Difference, Resize, differences
from .._inspect.excerpts import Excerpts
from .._inspect.values import Value
from .._inspect.wording import counted
from .._json import format_json
from . import options, reading
from .files import display_name, map_bytes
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
    reading.add_arguments(parser)


def run(args: argparse.Namespace) -> Status:
    reader = reading.Reader(args, args.old, args.new, partial=True)
    old, new = _open(reader, args.old), _open(reader, args.new)
    most = None if args.all else args.max_elements
    excerpts = Excerpts(reader.options["limits"], reader.options["errors"])
    lines = (_line(found, excerpts, most) for found in differences(old, new, most))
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


def _open(reader: reading.Reader, path: str) -> Value:
    name, data = display_name(path), map_bytes(path)
    with Progress(f"Reading {name}"), blamed_on(name):
        extras = reading.extras(report_on(reader.locate(data)), len(data))
        value = reader.value(data)
    for extra in extras:
        warn(f"{name}: not compared: {extra}")
    return value


def _line(found: Difference, excerpts: Excerpts, most: int | None) -> str:
    def shown(value: Value | None) -> str:
        if value is None or value.held is None:
            return "(absent)"
        with blamed_on(path):
            plain = excerpts.shortened(value, most) if most else excerpts.whole(value)
        return format_json(plain, indent=None)

    path = path_text(found.route)
    if isinstance(found, Change):
        return f"{path}: {shown(found.old)} -> {shown(found.new)}"
    if isinstance(found, Resize):
        return f"{path}: length {found.old} -> {found.new}"
    return f"{path}: differences in {counted(found.elements, 'more element')}"
