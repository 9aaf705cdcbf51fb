"""Print a buffer as JSON that `reflectfb encode` and flatc read. Floats keep every bit.

A warning on standard error names whatever the buffer holds that the JSON lacks.
"""

from __future__ import annotations

import argparse
from typing import Any

from .._codec.calls import report_on
from .._errors import Step
from .._inspect.excerpts import Excerpts, verify_within
from .._inspect.selection import parse_path, select
from .._inspect.wording import counted
from .._json import noting_losses, write_json
from . import options, reading
from .files import display_name, is_watched, map_bytes, output
from .status import Status, blamed_on
from .terminal import Progress, warn

EXAMPLE = """
reflectfb dump --schema schema.fbs model.tflite > model.json
reflectfb dump --schema schema.fbs model.tflite --path 'subgraphs[0].tensors[3]'
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="the buffer, or - for standard input")
    options.add_output(parser)
    parser.add_argument(
        "--path",
        type=_path,
        default=[],
        help="read and print only this value, such as 'a[0].b' or 'a[0].data[16:32]'",
    )
    parser.add_argument(
        "--max-elements",
        type=options.positive,
        metavar="N",
        help="shorten longer vectors; the result cannot be encoded",
    )
    parser.add_argument(
        "--force-defaults", action="store_true", help="also print scalars that equal their default"
    )
    parser.add_argument("--compact", action="store_true", help="print all on one line")
    reading.add_arguments(parser)


def run(args: argparse.Namespace) -> Status:
    name = display_name(args.file)
    reader = reading.Reader(args, args.file, partial=True)
    data = map_bytes(args.file)
    with Progress(f"Reading {name}"), blamed_on(name):
        plain, lacking = _read(reader, data, args)
    progress = Progress("Writing JSON", is_wanted=not is_watched(args.output))
    with progress, output(args.output) as file:
        write_json(plain, lambda text: file.write(text.encode()), None if args.compact else 2)
        file.write(b"\n")
    for what in lacking:
        warn(f"{name}: left out of the JSON: {what}")
    return Status.OK


def _read(reader: reading.Reader, data: Any, args: argparse.Namespace) -> tuple[Any, list[str]]:
    """The plain data, and what it lacks."""
    root = reader.value(data)
    value, most = select(root, args.path), args.max_elements
    excerpts = Excerpts(
        reader.options["limits"], reader.options["errors"], force_defaults=args.force_defaults
    )
    with noting_losses() as losses:
        # Decoding comes first because it applies the limits to a whole vector of tables, while
        # `verify_within` applies them to each table separately.
        plain = None if most else excerpts.whole(value)
        if args.path and root.has_classes:
            lacking = verify_within(value, most)
        else:
            lacking = reading.extras(report_on(reader.locate(data)), len(data))
        if most:
            plain = excerpts.shortened(value, most)
    if excerpts.cuts:
        losses.append(f"the rest of {counted(excerpts.cuts, 'vector')}, so it cannot be encoded")
    return plain, lacking + losses


def _path(text: str) -> list[Step | slice]:
    try:
        return parse_path(text)
    except ValueError as error:
        raise argparse.ArgumentTypeError(str(error)) from None
