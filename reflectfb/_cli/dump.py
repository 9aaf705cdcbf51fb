"""Print a buffer as JSON that `reflectfb encode` and flatc read. Floats keep every bit.

A warning on standard error names whatever the buffer holds that the JSON lacks.
"""

from __future__ import annotations

import argparse
from typing import TYPE_CHECKING, Any

from .._codec.decoding import report_on
from .._inspect.excerpts import Excerpts, verify_within
from .._inspect.selection import DeadEndError, ends, select
from .._inspect.values import Value
from .._inspect.wording import counted
from .._json.names import OUTSIDE_KEY
from .._json.settings import noting_losses
from .._json.writer import write_json
from .._paths import EVERY, spell_briefly
from . import flexbuffer, options, reading, streams
from .files import display_name, is_watched, map_bytes, output, refuse_terminal
from .status import CommandError, Status, blamed_on
from .terminal import Progress, text_writer, warn

if TYPE_CHECKING:
    from .._inspect.outside import OutsideBytes

EXAMPLE = """
reflectfb dump --schema schema.fbs model.tflite > model.json
reflectfb dump --schema schema.fbs model.tflite --path 'subgraphs[0].tensors[*].name'
reflectfb dump --schema schema.fbs model.tflite --path 'buffers[7]' --raw -o weights.bin
reflectfb dump unknown.bin --max-elements 8
"""

_LEFT_OUT = "left out of the JSON: "


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="the buffer, or - for standard input")
    options.add_output(parser)
    parser.add_argument(
        "--path",
        type=options.path,
        default=[],
        help="read and print only this value, such as 'a[0].b', 'a[*].b' or 'a[0].data[16:32]'",
    )
    parser.add_argument(
        "--raw",
        action="store_true",
        help="write the bytes of the vector at --path, or those that its table addresses",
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
    parser.add_argument(
        "--natural-utf8", action="store_true", help="print text beyond ASCII without escapes"
    )
    flexbuffer.add_flag(parser)
    reading.add_arguments(parser, may_guess=True)
    streams.add_dump_flags(parser)


def run(args: argparse.Namespace) -> Status:
    if streams.are_mcap(args, args.file) or streams.is_wanted(args):
        from . import stream_reading

        return stream_reading.dump(args, excerpt)
    name = display_name(args.file)
    if args.flexbuffer:
        flexbuffer.check_flags(args)
        with blamed_on(name):
            plain, losses = flexbuffer.read(map_bytes(args.file, args.offset), args)
        warnings = [_LEFT_OUT + loss for loss in losses]
    elif args.raw:
        return _write_raw(args)
    else:
        reader = reading.Reader(args, args.file, partial=True)
        data = reader.content(args.file)
        with Progress(f"Reading {name}"), blamed_on(name), reading.suggesting_stream(reader, data):
            plain, warnings = excerpt(reader, data, args)
        if warnings and (hint := reader.stream_hint(data)):
            warnings.append(hint)
    progress = Progress("Writing JSON", is_wanted=not is_watched(args.output))
    with progress, output(args.output) as file:
        indent = None if args.compact else 2
        write_json(plain, text_writer(file), indent, ensure_ascii=not args.natural_utf8)
        file.write(b"\n")
    for warning in warnings:
        warn(f"{name}: {warning}")
    return Status.OK


def _write_raw(args: argparse.Namespace) -> Status:
    json_flags = "max_elements", "force_defaults", "compact", "natural_utf8"
    streams.refuse(args, "does not go with --raw", *json_flags)
    if not args.path or EVERY in args.path:
        raise CommandError("--raw needs a --path to one vector or table, such as 'buffers[7]'")
    refuse_terminal(args.output)
    reader = reading.Reader(args, args.file, partial=True)
    data = reader.content(args.file)
    with blamed_on(display_name(args.file)):
        value: Any = select(reader.value(data), args.path)
        content = _raw_bytes(value, reader.outside(data))
    with output(args.output) as file:
        file.write(content)
    return Status.OK


def _raw_bytes(value: Value, outside: OutsideBytes) -> bytes | memoryview:
    if value.held is None:
        problem = "the buffer does not store this"
        if value.parent and outside.position_of(value.parent):
            problem += f"; its table has outside bytes, at {spell_briefly(value.parent.steps)}"
        raise DeadEndError(value, problem)
    if value.plan.kind == "vector" and value.plan.element.inline:
        return bytes(value.held)
    if (content := outside.content_of(value)) is None:
        problem = "--raw takes a vector of scalars or structs, or a table that addresses bytes"
        raise DeadEndError(value, problem)
    return content


def excerpt(reader: reading.Reader, data: Any, args: argparse.Namespace) -> tuple[Any, list[str]]:
    """The plain data that the flags select from one buffer, and the warnings about it."""
    root, most = reader.value(data), args.max_elements
    excerpts = Excerpts(**options.json_options(args), force_defaults=args.force_defaults)
    addressed = 0
    if EVERY in args.path:
        # `[*]` reads the elements one by one, so the limits must first hold for all together.
        report_on(reader.locate(data))
    with noting_losses() as losses:
        # Decoding comes first because it applies the limits to a whole vector of tables, while
        # `verify_within` applies them to each table separately.
        plain = None if most else excerpts.of(select(root, args.path), None)
        if args.path:
            found = ends(select(root, args.path))
            lacking = verify_within((end for end in found if isinstance(end, Value)), most)
        else:
            report = report_on(reader.locate(data))
            addressed = reader.outside(data).size if report.end < len(data) else 0
            lacking = reading.extras(report, len(data), addressed)
        if most:
            plain = excerpts.of(select(root, args.path), most)
    if excerpts.cuts:
        losses.append(f"the rest of {counted(excerpts.cuts, 'vector')}, so it cannot be encoded")
    if addressed and reader.outside(data).has_undeclared():
        plain = {**plain, OUTSIDE_KEY: addressed}  # type: ignore[dict-item,unused-ignore]
    # Only the JSON of a whole buffer can be encoded again.
    unsorted = [] if args.path or excerpts.cuts else reader.unsorted(data)
    return plain, [_LEFT_OUT + what for what in lacking + losses] + unsorted
