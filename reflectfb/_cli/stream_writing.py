"""`encode --stream`: a log from JSON lines or from Parquet."""

from __future__ import annotations

import argparse
import codecs
import os
from collections.abc import Iterator
from contextlib import suppress

import reflectfb as fb

from . import options
from .files import (
    STANDARD,
    check_one_stdin,
    display_name,
    is_watched,
    opened,
    output,
    refuse_terminal,
)
from .schemas import load_root_class
from .status import CommandError, Status, blamed_on, explain
from .streams import is_parquet
from .terminal import Progress


def encode(args: argparse.Namespace) -> Status:
    check_one_stdin(*args.schema, args.file)
    refuse_terminal(args.output)
    if is_parquet(args.output):
        raise CommandError("`encode` writes a log; `dump --stream` makes Parquet of that")
    cls, name = load_root_class(args), display_name(args.file)
    with Progress(f"Encoding {name}") as progress, output(args.output) as file, blamed_on(name):
        if is_parquet(args.file):
            from .stream_parquet import records_of_parquet

            pieces = records_of_parquet(cls, args, progress)
        else:
            pieces = _records_of_lines(cls, args, progress)
        is_live = is_watched(args.output)
        for piece in pieces:
            file.write(piece)
            if is_live:
                file.flush()
    return Status.OK


def _records_of_lines(cls: type, args: argparse.Namespace, progress: Progress) -> Iterator[bytes]:
    chosen, position = options.encode_options(args), 0
    size = 0 if args.file == STANDARD else os.path.getsize(args.file)
    reading = {"skip_unknown": args.skip_unknown, **options.json_options(args)}

    def parse(line: bytes, number: int) -> object:
        with suppress(fb.DecodeError):
            return fb.from_json(cls, line, **reading)
        # With blank lines before it, the error counts lines as the file does.
        return fb.from_json(cls, b"\n" * (number - 1) + line, **reading)

    with opened(args.file) as file:
        for number, line in enumerate(file, 1):
            progress.advance(position := position + len(line), size)
            if not line.removeprefix(codecs.BOM_UTF8).strip():
                continue
            try:
                yield fb.encode(parse(line.rstrip(), number), **chosen)
            except (fb.DecodeError, fb.EncodeError) as error:
                if isinstance(error, fb.DecodeError):
                    error.offset = None
                raise CommandError(
                    f"{display_name(args.file)}:{number}: {explain(error)}"
                ) from None
