"""Guess a schema from buffers that came with none, as a .fbs file to rename and correct.

Comments give sample values, and say what is in doubt. More files of one format give a better guess.
"""

from __future__ import annotations

import argparse

from .._inference.draft import write_draft
from . import options
from .files import check_one_stdin, output
from .reading import guess_from
from .status import Status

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
    options.add_offset(group)
    options.add_limits(group)


def run(args: argparse.Namespace) -> Status:
    check_one_stdin(*args.files)
    guessed, _ = guess_from(args.files, args)
    draft = write_draft(guessed, args.size_prefixed)
    with output(args.output) as out:
        out.write(draft.encode())
    return Status.OK
