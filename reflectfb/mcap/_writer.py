"""`Writer`, which records objects in a new MCAP file, with their schemas."""

from __future__ import annotations

import errno
import numbers
import os
import threading
import weakref
from datetime import UTC, datetime, timedelta
from time import time_ns
from typing import Any, BinaryIO, Self

import mcap.writer

from .. import _engine
from .._codec import encode
from .._codec.roots import root_plan
from .._declare import class_of
from .._errors import EncodeError
from .._runtime.coercion import could_hold
from .._schemas import schema_of
from ._messages import ENCODING

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


class Writer:
    """Writes a new MCAP file, with checksums and zstd. Threads may share it.

    Messages are written in chunks of about 1 MiB. If the process dies, the last chunk is lost.

    Raises:
        FileExistsError: The file has content. MCAP cannot be appended to, and none is overwritten.
    """

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self._file = open(path, "ab")  # noqa: SIM115
        if self._file.tell():
            self._file.close()
            raise FileExistsError(errno.EEXIST, "A recording is never overwritten", os.fspath(path))
        self._writer: Any = mcap.writer.Writer(self._file, enable_crcs=True, enable_data_crcs=True)
        self._writer.start()
        self._file.flush()
        self._lock = threading.Lock()
        self._channels: dict[str, tuple[Any, int]] = {}
        """For each topic, its class and the id of its channel."""
        self._schemas: dict[Any, int] = {}
        self._encode = _engine.active.fast_call(encode)
        self._finish = weakref.finalize(self, _finish, self._writer, self._file, os.getpid())

    def write(self, topic: str, obj: object, time: int | datetime | None = None) -> None:
        """Add a message. Its time is by default the present.

        Raises:
            EncodeError: The object cannot be written, or the topic has another class.
        """
        data, nanoseconds = self._encode(obj), _nanoseconds(time)
        with self._lock:
            if self._file.closed:
                raise ValueError("this writer is closed")
            self._writer.add_message(self._channel(topic, obj), nanoseconds, data, nanoseconds)
            # A chunk that compresses well would otherwise stay in the file's buffer.
            self._file.flush()

    def flush(self) -> None:
        """End the chunk, so that all messages so far outlast the process."""
        with self._lock:
            self._writer.flush()

    def close(self) -> None:
        """Write the last chunk and the index."""
        with self._lock:
            self._finish()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _channel(self, topic: str, obj: object) -> int:
        # A view gives the class that it shows as its `__class__`.
        cls = class_of(obj) if type(obj) is obj.__class__ else obj.__class__
        if topic not in self._channels:
            if not isinstance(topic, str):
                raise TypeError(f"a topic is a str, not {type(topic).__name__}")
            if cls not in self._schemas:
                name, schema = root_plan(cls).type.full_name, schema_of(cls).to_bfbs()
                self._schemas[cls] = self._writer.register_schema(name, ENCODING, schema)
            channel = self._writer.register_channel(topic, ENCODING, self._schemas[cls])
            self._channels[topic] = cls, channel
        own, channel = self._channels[topic]
        if cls is not own and not could_hold(table := root_plan(own).type, obj):
            reason = f"the topic {topic!r} holds {table.name}, not {root_plan(cls).type.name}"
            raise EncodeError(reason, code="wrong_type")
        return int(channel)


def _finish(writer: Any, file: BinaryIO, process: int) -> None:
    with file:
        # A forked child leaves that to its parent.
        if os.getpid() == process:
            writer.finish()


def _nanoseconds(time: int | datetime | None) -> int:
    if time is None:
        return time_ns()
    if isinstance(time, datetime) and time.utcoffset() is not None:
        time = (time - _EPOCH) // timedelta(microseconds=1) * 1000
    if isinstance(time, int | numbers.Integral) and 0 <= int(time) < 2**64:
        return int(time)
    raise ValueError(
        f"a time is an int of nanoseconds since 1970, or a datetime with a zone, not {time!r}"
    )
