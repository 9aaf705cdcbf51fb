"""`dump`, `verify` and `diff` with `--stream`. They hold one record at a time."""

from __future__ import annotations

import argparse
import itertools
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import reflectfb as fb

from .._errors import DecodeError
from .._inspect.wording import counted
from .._json import noting_losses, write_json
from .._layout import Struct, Table, reachable
from . import reading
from .files import display_name, is_watched, output
from .status import CommandError, Status, blamed_on, explain
from .stream_records import LogReader, OnError, Remarks
from .streams import is_parquet, refuse
from .terminal import Progress, complain, say, text_writer, warn

_LARGEST_USUAL_RECORD = 1 << 16

Write = Callable[[str], object]
Excerpt = Callable[[reading.Reader, bytes, argparse.Namespace], tuple[Any, list[str]]]
"""Gives the plain data that the flags select from one buffer, and the warnings about it."""


def dump(args: argparse.Namespace, excerpt: Excerpt) -> Status:
    reader = reading.Reader(args, args.file, partial=True)
    log = LogReader(args.file, reader, is_live=is_watched(args.output), follows=args.follow)
    with dumping(args) as (progress, on_error, warnings):
        if is_parquet(args.output):
            from .stream_parquet import log_to_parquet

            log_to_parquet(log, args, progress, on_error, warnings)
            return Status.OK
        with json_lines(args) as (write, end_line):
            write_json_of = json_writer(reader, args, excerpt, write)
            for record in log.records(on_error, progress):
                try:
                    remarks = write_json_of(record, "")
                except DecodeError as error:
                    on_error(log.located(error))
                    continue
                end_line()
                for remark in remarks:
                    warnings.add(f"record {log.number}: {remark}")
    return Status.OK


@contextmanager
def dumping(args: argparse.Namespace) -> Iterator[tuple[Progress, OnError, Remarks]]:
    """Shows progress, treats damage as the flags say, and prints the warnings afterwards."""
    name = display_name(args.file)

    def tell(warning: str) -> None:
        warn(f"{name}: {warning}")

    def on_error(error: DecodeError) -> None:
        if not args.skip_damaged:
            advice = "--skip-damaged leaves out such records, and keeps the others"
            raise CommandError(f"{name}: {explain(error)}\n{advice}")
        warnings.add(f"left out: {explain(error)}")

    warnings = Remarks(tell if args.follow else None)
    is_wanted = not (args.follow or is_watched(args.output))
    with Progress(f"Reading {name}", is_wanted=is_wanted) as progress, blamed_on(name):
        yield progress, on_error, warnings
    for warning in warnings:
        tell(warning)


@contextmanager
def json_lines(args: argparse.Namespace) -> Iterator[tuple[Write, Callable[[], None]]]:
    """Opens the output. Gives a function that writes text, and one that ends the line."""
    refuse(args, "is for Parquet; for JSON, --path selects a value", "columns")
    is_live = args.follow or is_watched(args.output)
    with output(args.output) as file:

        def end_line() -> None:
            file.write(b"\n")
            if is_live:
                file.flush()

        yield text_writer(file), end_line


def json_writer(
    reader: reading.Reader, args: argparse.Namespace, excerpt: Excerpt, write: Write
) -> Callable[[bytes, str], list[str]]:
    """A function that writes some text and a record's JSON, or neither, and gives the warnings."""
    usual_json = _usual_json(reader, args)

    def write_json_of(record: bytes, before: str) -> list[str]:
        if text := usual_json(record):
            write(before + text)
            return []
        plain, remarks = excerpt(reader, record, args)
        write(before)
        write_json(plain, write, None, ensure_ascii=not args.natural_utf8)
        return remarks

    return write_json_of


def _usual_json(reader: reading.Reader, args: argparse.Namespace) -> Callable[[bytes], str | None]:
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

    def usual_json(record: bytes) -> str | None:
        if len(record) > _LARGEST_USUAL_RECORD:
            return None
        try:
            with noting_losses() as losses:
                text = fb.to_json(fb.decode(cls, record, strict=True, **chosen), **options)
        except fb.Error:
            return None
        return None if losses else text

    return usual_json


def _report(reader: reading.Reader, record: bytes) -> fb.Report:
    return fb.verify(reader.cls, record, **reader.options)


def verify(args: argparse.Namespace) -> Status:
    reader = reading.Reader(args, *args.files)

    def check(path: str, progress: Progress, on_error: OnError, extras: Remarks) -> int:
        log = LogReader(path, reader)
        for record in log.records(on_error, progress):
            try:
                for extra in reading.extras(_report(reader, record), len(record)):
                    extras.add(f"record {log.number}: {extra}")
            except DecodeError as error:
                on_error(log.located(error))
        return log.number

    return max(verdict(path, check, args.strict) for path in args.files)


def verdict(
    path: str, check: Callable[[str, Progress, OnError, Remarks], int], is_strict: bool
) -> Status:
    """Print what `check` finds in a file. It returns the number of records."""
    name, damage, extras = display_name(path), Remarks(), Remarks()
    try:
        with Progress(f"Verifying {name}") as progress:
            count = check(path, progress, lambda error: damage.add(explain(error)), extras)
    except OSError as error:
        complain(f"{name}: {error.strerror or error}")
        return Status.FAILED
    records = counted(count, "record")
    if damage.count:
        say(f"{name}: not sound: damage in {damage.count:,} of {records}:")
    else:
        more = ", but holds more than the schema describes:" if extras.count else ""
        say(f"{name}: {records}, sound{more}")
    for line in itertools.chain(damage, extras):
        say(f"  {line}")
    return Status.FOUND if damage.count or (extras.count and is_strict) else Status.OK


def differences(
    reader: reading.Reader,
    args: argparse.Namespace,
    compare: Callable[[bytes, bytes], Iterator[str]],
) -> Iterator[str]:
    """A line for each difference between two logs. `compare` gives those between two records."""
    warnings = Remarks()
    old, new = (LogReader(path, reader) for path in (args.old, args.new))

    def stop(error: DecodeError) -> None:
        raise error

    def verified(log: LogReader) -> Iterator[bytes]:
        with blamed_on(log.name):
            for record in log.records(stop):
                try:
                    lacking = _report(reader, record).unknown
                except DecodeError as error:
                    raise log.located(error) from None
                for unknown in lacking:
                    warnings.add(f"{log.name}: record {log.number}: not compared: {unknown}")
                yield record

    for one, other in itertools.zip_longest(verified(old), verified(new)):
        if one and other and one != other:
            with blamed_on(f"record {old.number}"):
                yield from (f"record {old.number}: {line}" for line in compare(one, other))
    if old.number != new.number:
        yield f"(records): length {old.number} -> {new.number}"
    for warning in warnings:
        warn(warning)
