"""The messages of an MCAP file as records for `dump` and `verify`. They bring their own schemas."""

from __future__ import annotations

import argparse
import functools
import json
import os
from collections.abc import Iterator

import reflectfb as fb

from .._runtime.options import DECLARED
from ..mcap._messages import Messages, Topic
from . import options, reading
from .status import CommandError, explain
from .stream_records import OnError, RecordReader
from .terminal import Progress


class McapReader(RecordReader):
    def __init__(self, path: str, args: argparse.Namespace) -> None:
        super().__init__(path)
        self._path = path
        self._args = args
        self._reader_of = functools.cache(functools.partial(_reader, args))

    def records(self, on_error: OnError, progress: Progress | None = None) -> Iterator[bytes]:
        for message in self._messages(on_error, progress):
            self._message, self.reader = message, self._reader_of(message.topic)
            yield message.data
            self.number += 1

    def located(self, error: fb.DecodeError) -> fb.DecodeError:
        return self._message.located(error)

    def remark(self, text: str) -> None:
        self.remarks.add(f"message {self._message.number}: {text}")

    def envelope(self) -> tuple[str, str]:
        name = json.dumps(self._message.topic.name, ensure_ascii=not self._args.natural_utf8)
        return f'{{"topic":{name},"time":{self._message.time},"message":', "}"

    def to_parquet(self, on_error: OnError, progress: Progress) -> None:
        from .stream_parquet import UnknownFields, choosing_columns, write_parquet

        args, messages = self._args, self._messages(on_error, progress)
        if len(args.topics or ()) != 1:
            raise CommandError("Parquet holds one topic; name it with --topic")
        with choosing_columns(args):
            from ..mcap._columns import TopicColumns

            limits = options.limits(args)
            columns = TopicColumns(messages, args.columns, limits=limits, errors="strict")
        reader = _reader(args, columns.topic)
        verify = functools.partial(fb.verify, reader.cls, **reader.options)
        unknown = UnknownFields(verify, self.remarks)
        columns.on_message = lambda message: unknown.look_at(message.data, message.number)
        write_parquet(args.output, columns.schema, columns.batches())

    def _messages(self, on_error: OnError, progress: Progress | None) -> Messages:
        def report(error: fb.DecodeError) -> None:
            if error.code == "unsupported":
                # A topic in another encoding is no damage.
                self.remarks.add(f"not read: {explain(error._without_advice('topics'))}")
            else:
                on_error(error)

        messages = Messages(self._path, None, self._args.topics, report)
        if self._args.schema:
            messages.default_class = reading.Reader(self._args, partial=True).cls
        if progress and os.path.isfile(self._path):
            size = os.path.getsize(self._path)
            messages.on_progress = lambda position: progress.advance(position, size)
        return messages


def _reader(args: argparse.Namespace, topic: Topic) -> reading.Reader:
    reader = reading.Reader(args, cls=topic.cls)
    if args.identifier is DECLARED:
        reader.options["identifier"] = topic.identifier
    return reader
