"""`dump` and `verify` on MCAP files, which bring their own schemas."""

from __future__ import annotations

import argparse
import functools
import json
import os

import reflectfb as fb

from .._runtime.options import DECLARED
from ..mcap._messages import Messages, Topic
from . import options, reading
from .status import CommandError, Status, explain
from .stream_reading import Excerpt, dumping, json_lines, json_writer, verdict
from .stream_records import OnError, Remarks
from .streams import is_parquet
from .terminal import Progress


def dump(args: argparse.Namespace, excerpt: Excerpt) -> Status:
    with dumping(args) as (progress, on_error, warnings):
        messages = _messages(args, args.file, progress, on_error, warnings)
        if is_parquet(args.output):
            _to_parquet(messages, args, warnings)
            return Status.OK
        with json_lines(args) as (write, end_line):
            writer = functools.cache(lambda t: json_writer(_reader(args, t), args, excerpt, write))
            for message in messages:
                name = json.dumps(message.topic.name, ensure_ascii=not args.natural_utf8)
                opening = f'{{"topic":{name},"time":{message.time},"message":'
                try:
                    remarks = writer(message.topic)(message.data, opening)
                except fb.DecodeError as error:
                    on_error(message.located(error))
                    continue
                write("}")
                end_line()
                for remark in remarks:
                    warnings.add(f"message {message.number}: {remark}")
    return Status.OK


def _to_parquet(messages: Messages, args: argparse.Namespace, warnings: Remarks) -> None:
    from .stream_parquet import UnknownFields, choosing_columns, write_parquet

    if len(args.topics or ()) != 1:
        raise CommandError("Parquet holds one topic; name it with --topic")
    with choosing_columns(args):
        from ..mcap._columns import TopicColumns

        columns = TopicColumns(messages, args.columns, limits=options.limits(args), errors="strict")
    reader = _reader(args, columns.topic)
    unknown = UnknownFields(functools.partial(fb.verify, reader.cls, **reader.options), warnings)
    columns.on_message = lambda message: unknown.look_at(message.data, message.number)
    write_parquet(args.output, columns.schema, columns.batches())


def verify(args: argparse.Namespace) -> Status:
    def check(path: str, progress: Progress, on_error: OnError, extras: Remarks) -> int:
        reader_of, count = functools.cache(functools.partial(_reader, args)), 0
        for message in _messages(args, path, progress, on_error, extras):
            reader, count = reader_of(message.topic), count + 1
            try:
                report = fb.verify(reader.cls, message.data, **reader.options)
            except fb.DecodeError as error:
                on_error(message.located(error))
                continue
            for extra in reading.extras(report, len(message.data)):
                extras.add(f"message {message.number}: {extra}")
        return count

    return max(verdict(path, check, args.strict) for path in args.files)


def _messages(
    args: argparse.Namespace, path: str, progress: Progress, on_error: OnError, remarks: Remarks
) -> Messages:
    def report(error: fb.DecodeError) -> None:
        if error.code == "unsupported":
            # A topic in another encoding is no damage.
            remarks.add(f"not read: {explain(error._without_advice('topics'))}")
        else:
            on_error(error)

    messages = Messages(path, None, args.topics, report)
    if args.schema:
        messages.default_class = reading.Reader(args, partial=True).cls
    size = os.path.getsize(path) if os.path.isfile(path) else 0
    messages.on_progress = lambda position: progress.advance(position, size)
    return messages


def _reader(args: argparse.Namespace, topic: Topic) -> reading.Reader:
    reader = reading.Reader(args, cls=topic.cls)
    if args.identifier is DECLARED:
        reader.options["identifier"] = topic.identifier
    return reader
