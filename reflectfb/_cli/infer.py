"""Guess a schema from buffers that came with none, as a .fbs file to rename and correct.

Comments give sample values, and say what is in doubt. More files of one format give a better guess.
"""

from __future__ import annotations

import argparse

from .._inference.draft import write_draft
from .._inference.guessing import check_root, guess
from . import options
from .files import check_one_stdin, display_name, map_bytes, output
from .status import Status, blamed_on
from .terminal import Progress

EXAMPLE = """
reflectfb infer model.bin other.bin -o draft.fbs
reflectfb dump --schema draft.fbs model.bin
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "files", metavar="FILE", nargs="+", help="buffers of one format, or - for standard input"
    )
    options.add_output(parser)
    group = parser.add_argument_group("buffers")
    group.add_argument("--size-prefixed", action="store_true", help="each starts with its size")
    options.add_limits(group)


def run(args: argparse.Namespace) -> Status:
    check_one_stdin(*args.files)
    limits = options.limits(args)
    buffers = [map_bytes(file) for file in args.files]
    for file, buffer in zip(args.files, buffers, strict=True):
        with blamed_on(display_name(file)):
            check_root(memoryview(buffer), args.size_prefixed, limits)
    with Progress("Guessing the schema"):
        draft = write_draft(guess(buffers, args.size_prefixed, limits), args.size_prefixed)
    with output(args.output) as out:
        out.write(draft.encode())
    return Status.OK
