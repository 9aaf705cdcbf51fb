"""`dump`, `verify` and `diff` with `--stream`. They hold one record at a time."""

from __future__ import annotations

import argparse
import itertools
from collections.abc import Callable, Iterator

from .._codec.calls import report_on
from .._errors import DecodeError
from .._inspect.wording import counted
from .._json import write_json
from . import reading
from .diff import Side, compare, open_side, print_differences
from .dump import excerpt
from .files import display_name, is_watched, output
from .status import CommandError, Status, blamed_on, explain
from .streams import LogReader, Remarks, is_parquet, refuse
from .terminal import Progress, complain, say, text_writer, warn


def dump(args: argparse.Namespace) -> Status:
    reader = reading.Reader(args, args.file, partial=True)
    name, warnings = display_name(args.file), Remarks()

    def on_error(error: DecodeError) -> None:
        if not args.skip_damaged:
            advice = "--skip-damaged leaves out such records, and keeps the others"
            raise CommandError(f"{name}: {explain(error)}\n{advice}")
        warnings.add(f"left out: {explain(error)}")

    with Progress(f"Reading {name}", is_wanted=not is_watched(args.output)) as progress:
        if is_parquet(args.output):
            from .stream_parquet import write_parquet

            write_parquet(reader, args, progress, on_error, warnings)
        else:
            _write_lines(reader, args, progress, on_error, warnings)
    for warning in warnings:
        warn(f"{name}: {warning}")
    return Status.OK


def _write_lines(
    reader: reading.Reader,
    args: argparse.Namespace,
    progress: Progress,
    on_error: Callable[[DecodeError], None],
    warnings: Remarks,
) -> None:
    refuse(args, "is for Parquet; for JSON, --path selects a value", "columns")
    log, is_live = LogReader(args.file, reader.root.prefix_size), is_watched(args.output)
    with output(args.output) as file, blamed_on(log.name):
        write = text_writer(file)

        def write_record(record: bytes) -> None:
            plain, remarks = excerpt(reader, record, args)
            write_json(plain, write, None, ensure_ascii=not args.natural_utf8)
            file.write(b"\n")
            if is_live:
                file.flush()
            for remark in remarks:
                warnings.add(f"record {log.number}: {remark}")

        _for_each(log, write_record, progress, on_error)


def _for_each(
    log: LogReader,
    take: Callable[[bytes], None],
    progress: Progress,
    on_error: Callable[[DecodeError], None],
) -> None:
    try:
        for record in log.records(progress):
            try:
                take(record)
            except DecodeError as error:
                on_error(log.located(error))
    except DecodeError as error:
        on_error(log.located(error))
        log.number += 1


def verify(args: argparse.Namespace) -> Status:
    reader = reading.Reader(args, *args.files)
    return max(_verify(reader, path, args.strict) for path in args.files)


def _verify(reader: reading.Reader, path: str, is_strict: bool) -> Status:
    log, damage, extras = LogReader(path, reader.root.prefix_size), Remarks(), Remarks()

    def check(record: bytes) -> None:
        for extra in reading.extras(report_on(reader.locate(record)), len(record)):
            extras.add(f"record {log.number}: {extra}")

    try:
        with Progress(f"Verifying {log.name}") as progress:
            _for_each(log, check, progress, lambda error: damage.add(explain(error)))
    except OSError as error:
        complain(f"{log.name}: {error.strerror}")
        return Status.FAILED
    records = counted(log.number, "record")
    if damage.count:
        say(f"{log.name}: not sound: damage in {damage.count:,} of {records}:")
    else:
        more = ", but holds more than the schema describes:" if extras.count else ""
        say(f"{log.name}: {records}, sound{more}")
    for line in itertools.chain(damage, extras):
        say(f"  {line}")
    return Status.FOUND if damage.count or (extras.count and is_strict) else Status.OK


def diff(args: argparse.Namespace) -> Status:
    reader, warnings = reading.Reader(args, args.old, args.new, partial=True), Remarks()
    old, new = (LogReader(path, reader.root.prefix_size) for path in (args.old, args.new))

    def sides(log: LogReader) -> Iterator[tuple[bytes, Side]]:
        with blamed_on(log.name):
            try:
                for record in log.records():
                    side = open_side(reader, record)
                    for unknown in side.unknown:
                        warnings.add(f"{log.name}: record {log.number}: not compared: {unknown}")
                    yield record, side
            except DecodeError as error:
                raise log.located(error) from None

    def lines() -> Iterator[str]:
        for one, other in itertools.zip_longest(sides(old), sides(new)):
            if one and other and one[0] != other[0]:
                for line in compare(reader, one[1], other[1], args):
                    yield f"record {old.number}: {line}"
        if old.number != new.number:
            yield f"(records): length {old.number} -> {new.number}"

    status = print_differences(lines())
    for warning in warnings:
        warn(warning)
    return status
