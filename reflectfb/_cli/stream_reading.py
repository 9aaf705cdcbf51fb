"""`dump`, `verify` and `diff` with `--stream`. They hold one record at a time."""

from __future__ import annotations

import argparse
import itertools
from collections.abc import Callable, Iterator
from typing import Any

import reflectfb as fb

from .._errors import DecodeError
from .._inspect.wording import counted
from .._json import noting_losses, write_json
from .._layout import Struct, Table, reachable
from . import reading
from .files import display_name, is_watched, output
from .status import CommandError, Status, blamed_on, explain
from .stream_records import LogReader, Record, Remarks
from .streams import is_parquet, refuse
from .terminal import Progress, complain, say, text_writer, warn

_LARGEST_USUAL_RECORD = 1 << 16

Excerpt = Callable[[reading.Reader, Record, argparse.Namespace], tuple[Any, list[str]]]
"""Gives the plain data that the flags select from one buffer, and the warnings about it."""


def dump(args: argparse.Namespace, excerpt: Excerpt) -> Status:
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
            _write_lines(reader, args, excerpt, progress, on_error, warnings)
    for warning in warnings:
        warn(f"{name}: {warning}")
    return Status.OK


def _write_lines(
    reader: reading.Reader,
    args: argparse.Namespace,
    excerpt: Excerpt,
    progress: Progress,
    on_error: Callable[[DecodeError], None],
    warnings: Remarks,
) -> None:
    refuse(args, "is for Parquet; for JSON, --path selects a value", "columns")
    log, is_live = LogReader(args.file, reader.root.prefix_size), is_watched(args.output)
    with output(args.output) as file, blamed_on(log.name):
        write, usual_json = text_writer(file), _usual_json(reader, args)

        def write_record(record: Record) -> None:
            if text := usual_json(record):
                write(text)
            else:
                plain, remarks = excerpt(reader, record, args)
                write_json(plain, write, None, ensure_ascii=not args.natural_utf8)
                for remark in remarks:
                    warnings.add(f"record {log.number}: {remark}")
            file.write(b"\n")
            if is_live:
                file.flush()

        _for_each(log, write_record, progress, on_error)


def _usual_json(reader: reading.Reader, args: argparse.Namespace) -> Callable[[Record], str | None]:
    """A quick way to the JSON of a small record that needs no warning. For others it gives None."""
    cls, chosen = reader.cls, reader.options
    records = (each for each in reachable(reader.root) if isinstance(each, Table | Struct))
    # A keyed vector needs a warning if it is out of order.
    if args.path or args.max_elements or any(r.key and not r.is_synthetic for r in records):
        return lambda _: None
    options: dict[str, Any] = {
        "limits": chosen["limits"],
        "errors": chosen["errors"],
        "indent": None,
    }
    options |= {"force_defaults": args.force_defaults, "ensure_ascii": not args.natural_utf8}

    def usual_json(record: Record) -> str | None:
        if len(record) > _LARGEST_USUAL_RECORD:
            return None
        try:
            with noting_losses() as losses:
                text = fb.to_json(fb.decode(cls, record, strict=True, **chosen), **options)
        except fb.Error:
            return None
        return None if losses else text

    return usual_json


def _report(reader: reading.Reader, record: Record) -> fb.Report:
    return fb.verify(reader.cls, record, **reader.options)


def _for_each(
    log: LogReader,
    take: Callable[[Record], None],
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

    def check(record: Record) -> None:
        for extra in reading.extras(_report(reader, record), len(record)):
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


def differences(
    reader: reading.Reader,
    args: argparse.Namespace,
    compare: Callable[[Record, Record], Iterator[str]],
) -> Iterator[str]:
    """A line for each difference between two logs. `compare` gives those between two records."""
    warnings = Remarks()
    old, new = (LogReader(path, reader.root.prefix_size) for path in (args.old, args.new))

    def verified(log: LogReader) -> Iterator[Record]:
        with blamed_on(log.name):
            try:
                for record in log.records():
                    for unknown in _report(reader, record).unknown:
                        warnings.add(f"{log.name}: record {log.number}: not compared: {unknown}")
                    yield record
            except DecodeError as error:
                raise log.located(error) from None

    for one, other in itertools.zip_longest(verified(old), verified(new)):
        if one and other and one != other:
            with blamed_on(f"record {old.number}"):
                yield from (f"record {old.number}: {line}" for line in compare(one, other))
    if old.number != new.number:
        yield f"(records): length {old.number} -> {new.number}"
    for warning in warnings:
        warn(warning)
