"""The messages of an MCAP file, as bytes. The package `mcap` parses it and tests its checksums."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, BinaryIO, NamedTuple

from mcap import records
from mcap.exceptions import InvalidMagic
from mcap.stream_reader import StreamReader, breakup_chunk

from .._codec.roots import root_plan
from .._errors import Advice, DecodeError, Error
from .._lexing.errors import name_and_nearest
from .._logs.records import OnError, report
from .._logs.sources import open_by_name
from .._runtime.options import DECLARED, Identifier
from .._schemas import parse_schema

ENCODING = "flatbuffer"
_LARGEST_READ = 1 << 24


class Topic(NamedTuple):
    name: str
    cls: Any
    identifier: Identifier
    """The file's own schema says what its messages are, so they need no identifier."""


class Message(NamedTuple):
    topic: Topic
    time: int
    data: bytes
    number: int
    """Among all messages of the file that can be read."""

    def located(self, error: DecodeError) -> DecodeError:
        return error._prefixed(f"in message {self.number}, on {self.topic.name!r}, ")


class Messages:
    """Reads a file from front to back, so it needs no index and takes an unfinished file too."""

    def __init__(
        self,
        path: str | os.PathLike[str],
        classes: Mapping[str, type[Any]] | None,
        wanted: Iterable[str] | None,
        on_error: OnError,
    ) -> None:
        if isinstance(wanted, str):
            raise TypeError(f"topics is a list of names, such as [{wanted!r}]")
        self.on_error = on_error
        self.default_class: type[Any] | None = None
        """If set, it takes the place of every schema in the file."""
        self.on_progress: Callable[[int], object] = int
        self.topics: dict[int, Topic | None] = {}
        """For each channel met so far, its topic, or None if it is passed over."""
        self._path = os.fspath(path)
        self._classes = classes or {}
        self._wanted = None if wanted is None else list(wanted)
        self._schemas: dict[int, Any] = {}
        self._loaded: dict[tuple[str, bytes], type[Any]] = {}
        self._names: set[str] = set()

    def __iter__(self) -> Iterator[Message]:
        number = 0
        for record in self._records():
            if isinstance(record, records.Message):
                if record.channel_id not in self.topics:
                    self.topics[record.channel_id] = None
                    reason = f"the messages of channel {record.channel_id} have no topic"
                    report(DecodeError(reason, code="missing"), self.on_error)
                if topic := self.topics[record.channel_id]:
                    yield Message(topic, record.log_time, record.data, number)
                number += 1
            elif isinstance(record, records.Schema):
                self._schemas.setdefault(record.id, record)
            elif isinstance(record, records.Channel) and record.id not in self.topics:
                self._add_channel(record)
        for name in self._wanted or ():
            if name not in self._names:
                reason = f"the file has no topic {name_and_nearest(name, sorted(self._names))}"
                raise DecodeError(reason, code="unknown_name")

    def _add_channel(self, channel: Any) -> None:
        name = channel.topic
        self._names.add(name)
        self.topics[channel.id] = None
        if self._wanted is not None and name not in self._wanted:
            return
        own = self._classes.get(name, self.default_class)
        try:
            if channel.message_encoding != ENCODING:
                reason = f"its messages are {channel.message_encoding!r}, and no FlatBuffers"
                advice = Advice("choose the others with {}", "topics", ...)
                raise DecodeError(reason, code="unsupported", advice=advice)
            cls = own or self._embedded_class(self._schemas.get(channel.schema_id))
        except Error as error:
            report(DecodeError._like(error)._prefixed(f"on {name!r}, "), self.on_error)
        else:
            self.topics[channel.id] = Topic(name, cls, DECLARED if own else None)

    def _embedded_class(self, schema: Any) -> type[Any]:
        if schema is None or schema.encoding != ENCODING:
            raise DecodeError("the file has no FlatBuffers schema for it", code="missing")
        key = schema.name, schema.data
        if key not in self._loaded:
            loaded = parse_schema(schema.data)
            if schema.name not in loaded:
                raise DecodeError(f"its schema has no table {schema.name!r}", code="unknown_name")
            root_plan(loaded[schema.name])
            self._loaded[key] = loaded[schema.name]
        return self._loaded[key]

    def _records(self) -> Iterator[Any]:
        with open_by_name(self._path) as opened:
            file = _WholeReads(opened)
            reader = StreamReader(
                file, emit_chunks=True, validate_crcs=True, record_size_limit=None
            )
            remaining, record = reader.records, None
            while True:
                start, chunk = file.position, None
                try:
                    if (record := next(remaining, None)) is None:
                        return
                    chunk = record if isinstance(record, records.Chunk) else None
                    found = breakup_chunk(chunk, validate_crc=True) if chunk else [record]
                except OSError:
                    raise
                except Exception as error:
                    # The package and its decompressors raise errors of many kinds for damage.
                    report(_damage(error, start, file.position), self.on_error)
                    if chunk is None:
                        return
                else:
                    self.on_progress(file.position)
                    yield from found


def _damage(error: Exception, start: int, end: int) -> DecodeError:
    if isinstance(error, InvalidMagic) and not start:
        return DecodeError("this is not an MCAP file", 0, code="wrong_identifier")
    if isinstance(error, _Unfinished):
        reason = f"the file is unfinished, as when its writer was killed: it ends at byte {end}"
        return DecodeError(reason, start, code="truncated")
    reason = f"bytes {start} to {end} are damaged: {str(error) or type(error).__name__}"
    return DecodeError(reason, start, code="malformed")


class _Unfinished(Exception):
    pass


class _WholeReads:
    """A file that gives all that is asked for, or fails.

    The package would take a short read for a whole message, and allocate what a length claims.
    """

    def __init__(self, file: BinaryIO) -> None:
        self.position = 0
        self._file = file

    def read(self, size: int) -> bytes:
        pieces, end = [], self.position + size
        while self.position < end:
            if not (piece := self._file.read(min(end - self.position, _LARGEST_READ))):
                raise _Unfinished
            pieces.append(piece)
            self.position += len(piece)
        return b"".join(pieces)
