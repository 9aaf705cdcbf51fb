"""Check that buffers are sound, and list what they hold beyond the schema.

The exit status is 0 if all are sound, 1 if one is not, and 2 if one cannot be checked.
"""

from __future__ import annotations

import argparse

from .._codec.decoding import report_on
from .._errors import DecodeError
from . import reading, streams
from .files import display_name
from .known_files import schema_required
from .status import Status, explain
from .terminal import Progress, complain, say, warn

EXAMPLE = "reflectfb verify --schema schema.fbs --strict models/*.tflite"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "files", nargs="+", metavar="FILE", help="a buffer, or - for standard input"
    )
    parser.add_argument(
        "--strict",
        action="store_true",
        help="also fail on unknown fields, unknown union members, a header and trailing bytes",
    )
    reading.add_arguments(parser, reads_mcap=True)
    streams.add_topic(streams.add_flag(parser))


def run(args: argparse.Namespace) -> Status:
    are_mcap = streams.are_mcap(args, *args.files)
    if not (are_mcap or args.schema):
        problem = "--schema is required, except for MCAP files"
        raise schema_required(problem, args.files[0], args.size_prefixed, args.offset)
    if are_mcap or streams.is_wanted(args):
        from . import stream_reading

        return stream_reading.verify(args)
    reader = reading.Reader(args, *args.files)
    return max(_verify(reader, path, args.strict) for path in args.files)


def _verify(reader: reading.Reader, path: str, is_strict: bool) -> Status:
    name = display_name(path)
    try:
        data = reader.content(path)
        with Progress(f"Verifying {name}"), reading.suggesting_stream(reader, data):
            report, outside = report_on(reader.locate(data)), reader.outside(data)
            outside.check()
            extras = reading.extras(report, len(data), outside.size)
            unsorted = reader.unsorted(data)
    except OSError as error:
        complain(f"{name}: {error.strerror}")
        return Status.FAILED
    except DecodeError as error:
        say(f"{name}: not sound: {explain(error)}")
        return Status.FOUND
    say(f"{name}: sound{', but holds more than the schema describes:' if extras else ''}")
    for finding in extras + unsorted:
        say(f"  {finding}")
    if extras and (hint := reader.stream_hint(data)):
        warn(f"{name}: {hint}")
    return Status.FOUND if extras and is_strict else Status.OK
