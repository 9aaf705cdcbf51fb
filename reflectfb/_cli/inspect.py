"""Show where a buffer's bytes go, by field path. Each byte counts once, so the sizes add up."""

from __future__ import annotations

import argparse
import os

from .._inspect.byte_map import ByteMap
from .._inspect.outline import outline
from .._inspect.page import Sample, render_page
from .._inspect.sections import Section
from . import options, reading
from .files import display_name, is_watched, output, refuse_terminal
from .status import Status, blamed_on
from .terminal import Progress

EXAMPLE = """
reflectfb inspect --schema schema.fbs model.tflite
reflectfb inspect --schema schema.fbs model.tflite --html -o model.html
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="the buffer, or - for standard input")
    options.add_output(parser)
    exclusive = parser.add_mutually_exclusive_group()
    exclusive.add_argument(
        "--all", action="store_true", help="also list paths under 0.1%% of the file"
    )
    exclusive.add_argument(
        "--html",
        action="store_true",
        help="write one self-contained page, with a picture of the sizes and annotated bytes; "
        "an output named *.html implies this",
    )
    reading.add_arguments(parser, may_guess=True)


def run(args: argparse.Namespace) -> Status:
    name = display_name(args.file)
    is_page = args.html or args.output.endswith(".html")
    if is_page:
        refuse_terminal(args.output, "a web page")
    reader = reading.Reader(args, args.file)
    data = reader.content(args.file)
    sample = Sample()
    found = 0

    def on_section(section: Section) -> None:
        nonlocal found
        found += section.end - section.start
        progress.advance(found, len(data))
        if is_page:
            sample.add(section)

    with Progress(f"Inspecting {name}") as progress, blamed_on(name):
        byte_map = ByteMap(reader.locate(data), on_section)
    if is_page:
        pieces = render_page(os.path.basename(name), byte_map, sample, is_guess=reader.is_guess)
    else:
        pieces = (f"{line}\n" for line in outline(byte_map, everything=args.all))
    progress = Progress("Making the page", is_wanted=is_page and not is_watched(args.output))
    with progress, output(args.output) as file:
        file.writelines(piece.encode() for piece in pieces)
    return Status.OK
