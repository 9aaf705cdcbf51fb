"""`dump`, `verify` and `diff` on logs and MCAP files. They hold one record at a time."""

from __future__ import annotations

import argparse
import functools
import itertools
from collections.abc import Callable, Iterator
from typing import Any

import reflectfb as fb

from .._errors import DecodeError
from .._inspect.wording import counted
from .._json.settings import noting_losses
from .._json.writer import write_json
from .._layout import Struct, Table, reachable
from . import reading
from .files import is_watched, output
from .options import json_options
from .status import CommandError, Status, blamed_on, explain
from .stream_records import LogReader, OnError, RecordReader, Remarks
from .streams import is_mcap, is_parquet, refuse
from .terminal import Progress, complain, say, text_writer, warn

_LARGEST_USUAL_RECORD = 1 << 16

Excerpt = Callable[[reading.Reader, bytes, argparse.Namespace], tuple[Any, list[str]]]
"""Gives the plain data that the flags select from one buffer, and the warnings about it."""


def dump(args: argparse.Namespace, excerpt: Excerpt) -> Status:
    is_live = args.follow or is_watched(args.output)
    log: LogReader | McapReader
    if is_mcap(args.file):
        from .stream_mcap import McapReader

        log = McapReader(args.file, args)
    else:
        reader = reading.Reader(args, args.file, partial=True)
        log = LogReader(args.file, reader, is_live=is_live, follows=args.follow)

    def tell(warning: str) -> None:
        warn(f"{log.name}: {warning}")

    def on_error(error: DecodeError) -> None:
        if not args.skip_damaged:
            advice = "--skip-damaged leaves out such records, and keeps the others"
            raise CommandError(f"{log.name}: {explain(error)}\n{advice}")
        log.remarks.add(f"left out: {explain(error)}")

    log.remarks = Remarks(tell if args.follow else None)
    with Progress(f"Reading {log.name}", is_wanted=not is_live) as progress, blamed_on(log.name):
        if not is_parquet(args.output):
            _write_lines(log, args, excerpt, on_error, progress)
        elif isinstance(log, LogReader):
            from .stream_parquet import log_to_parquet

            log_to_parquet(log, args, progress, on_error, log.remarks)
        else:
            log.to_parquet(on_error, progress)
    for warning in log.remarks:
        tell(warning)
    return Status.OK


def _write_lines(
    log: RecordReader,
    args: argparse.Namespace,
    excerpt: Excerpt,
    on_error: OnError,
    progress: Progress,
) -> None:
    refuse(args, "is for Parquet; for JSON, --path selects a value", "columns")
    is_live = args.follow or is_watched(args.output)
    usual_json = functools.cache(lambda reader: _usual_json(reader, args))
    with output(args.output) as file:
        write = text_writer(file)
        for record in log.records(on_error, progress):
            before, after = log.envelope()
            if text := usual_json(log.reader)(record):
                write(f"{before}{text}{after}\n")
            else:
                try:
                    plain, remarks = excerpt(log.reader, record, args)
                except DecodeError as error:
                    on_error(log.located(error))
                    continue
                write(before)
                write_json(plain, write, None, ensure_ascii=not args.natural_utf8)
                write(f"{after}\n")
                for remark in remarks:
                    log.remark(remark)
            if is_live:
                file.flush()


def _usual_json(reader: reading.Reader, args: argparse.Namespace) -> Callable[[bytes], str | None]:
    """A quick way to the JSON of a small record that needs no warning. For others it gives None."""
    cls, chosen = reader.cls, reader.options
    records = (each for each in reachable(reader.root) if isinstance(each, Table | Struct))
    # A keyed vector needs a warning if it is out of order.
    if args.path or args.max_elements or any(r.key and not r.is_synthetic for r in records):
        return lambda _: None
    options: Any = json_options(args) | {"indent": None}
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
    if is_mcap(args.files[0]):
        from .stream_mcap import McapReader

        return max(_verify(McapReader(path, args), args.strict) for path in args.files)
    reader = reading.Reader(args, *args.files)
    return max(_verify(LogReader(path, reader), args.strict) for path in args.files)


def _verify(log: RecordReader, is_strict: bool) -> Status:
    damage, extras = Remarks(), log.remarks
    try:
        with Progress(f"Verifying {log.name}") as progress:
            for record in log.records(lambda error: damage.add(explain(error)), progress):
                try:
                    for extra in reading.extras(_report(log.reader, record), len(record)):
                        log.remark(extra)
                except DecodeError as error:
                    damage.add(explain(log.located(error)))
    except OSError as error:
        complain(f"{log.name}: {error.strerror or error}")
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
