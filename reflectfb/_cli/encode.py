"""Turn JSON into a buffer. It reads what `reflectfb dump` prints, and flatc's relaxed JSON."""

from __future__ import annotations

import argparse
import shlex

import reflectfb as fb

from .._inspect.excerpts import FIRST_KEY
from .._json.names import OUTSIDE_KEY
from . import flexbuffer, options, streams
from .files import check_one_stdin, display_name, output, read_bytes, refuse_terminal
from .schemas import load_root_class
from .status import CommandError, Status, blamed_on, explain
from .terminal import Progress

EXAMPLE = "reflectfb encode --schema schema.fbs model.json -o model.tflite"

_SHORTENED = "this JSON was shortened by --max-elements; dump it again without that flag"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="the JSON, or - for standard input")
    options.add_output(parser)
    parser.add_argument(
        "--skip-unknown", action="store_true", help="pass over keys that the schema lacks"
    )
    parser.add_argument(
        "--force-defaults", action="store_true", help="also store scalars that equal their default"
    )
    parser.add_argument(
        "--share", action="store_true", help="store equal strings and vectors only once"
    )
    parser.add_argument(
        "--no-sort-vectors", action="store_true", help="keep the order of vectors that have a key"
    )
    flexbuffer.add_flag(parser)
    options.add_schema(parser, required=False)
    options.add_buffer_options(parser)
    streams.add_flag(parser)


def run(args: argparse.Namespace) -> Status:
    if streams.is_wanted(args):
        from . import stream_writing

        return stream_writing.encode(args)
    check_one_stdin(*args.schema or (), args.file)
    refuse_terminal(args.output)
    name = display_name(args.file)
    if args.flexbuffer:
        flexbuffer.check_flags(args)
        with blamed_on(name):
            buffer = flexbuffer.write(read_bytes(args.file), args)
    else:
        cls = load_root_class(args)
        with Progress(f"Reading {name}") as progress, blamed_on(name):
            root = _parse(cls, args)
            progress.begin("Encoding")
            buffer = _encode(root, args)
    with output(args.output) as file:
        file.write(buffer)
    return Status.OK


def _encode(root: object, args: argparse.Namespace) -> bytes:
    try:
        return fb.encode(root, **options.encode_options(args))
    except fb.EncodeError as error:
        if not any(advice.option == "allow_positions" for advice in error._advice):
            raise
        raise _lacks_outside_bytes(error.path, args) from error


def _lacks_outside_bytes(what: str, args: argparse.Namespace) -> CommandError:
    return CommandError(
        f"{display_name(args.file)}: {what} addresses bytes outside the FlatBuffer, "
        "which JSON does not hold; change the original file instead:\n"
        f"reflectfb edit -s {shlex.quote(args.schema[0])} ORIGINAL --set 'PATH=JSON' -o OUT"
    )


def _parse(cls: type, args: argparse.Namespace) -> object:
    text = read_bytes(args.file)
    if f'"{OUTSIDE_KEY}":'.encode() in text:
        raise _lacks_outside_bytes("the dumped file", args)
    try:
        return fb.from_json(cls, text, skip_unknown=args.skip_unknown, **options.json_options(args))
    except fb.DecodeError as error:
        is_shortened = f'"{FIRST_KEY}"'.encode() in text
        if not (hint := _SHORTENED if is_shortened else streams.json_hint(cls, text)):
            raise
        raise CommandError(f"{display_name(args.file)}: {explain(error)}\n{hint}") from error
