"""`LogWriter`, which checks and buffers records. `log_file.py` writes them out."""

from __future__ import annotations

import os
import weakref
from collections.abc import Iterable
from typing import Any, Generic, Self, TypeVar

from .. import _engine
from .._codec import decode, encode, verify
from .._codec.roots import root_plan
from .._declare import class_of
from .._errors import DecodeError
from .._runtime.coercion import could_hold, wrong_type
from .._runtime.record_fronts import claimed_size

T = TypeVar("T")
_BUFFER_SIZE = 1 << 16
_ROWS_AT_ONCE = 1 << 12


class LogWriter(Generic[T]):
    """Appends records to a log, which it creates if there is none. Threads may share it.

    It locks the file until it is closed. If an earlier writer died within a record, it first moves
    that record's bytes to a file beside the log, and names that file in a warning.

    Args:
        sync: Make `flush` and `close` wait until the disk has the records, so that they outlast a
            power cut. Without it they outlast only the death of the process.

    Raises:
        BlockingIOError: Another writer has the file.
        DecodeError: The file is not a log of this class. It is left as it is.
    """

    def __init__(self, cls: type[T], path: str | os.PathLike[str], *, sync: bool = False) -> None:
        from .log_file import LogFile

        self._cls = cls
        self._plan = root_plan(cls)
        self._encode = _engine.active.fast_call(encode)
        self._file = LogFile(os.fspath(path), sync)
        # As with any file, what is buffered gets written even if nobody closes it.
        self._close = weakref.finalize(self, self._file.close)
        self._queue = self._file.queue
        self._queued_size = 0
        """Threads may race on this. It only decides when to write."""
        self._most_queued = _BUFFER_SIZE
        try:
            if warning := self._file.mend(cls):
                import warnings

                warnings.warn(warning, stacklevel=2)
        except BaseException:
            self._close()
            raise

    def append(self, obj: T) -> None:
        """Add a record. It is buffered until `flush`, or until 64 KiB have gathered.

        Raises:
            EncodeError: The object cannot be written, or is of another class.
            OSError: The disk is full. This record is not added, and earlier ones stay buffered.
        """
        if type(obj) is not self._cls:
            self._check_class(obj)
        record = self._encode(obj, size_prefixed=True)
        # This is `_add` again, because a further call would cost a tenth of the time.
        self._queue.append(record)
        self._queued_size += len(record)
        if self._queued_size > self._most_queued:
            self._write(record)

    def extend(self, records: Iterable[Any]) -> None:
        """Append objects, or buffers such as those that `reflectfb.arrow.to_buffers` gives.

        Raises:
            DecodeError: A buffer is not a sound record of this class. Those before it are added.
        """
        rows: Any = records
        if hasattr(rows, "to_pylist"):
            starts = range(0, len(rows), _ROWS_AT_ONCE)
            records = (row for at in starts for row in rows[at : at + _ROWS_AT_ONCE].to_pylist())
        check = _engine.active.fast_call(verify)
        for number, record in enumerate(records):
            if not isinstance(record, bytes | bytearray | memoryview):
                self.append(record)
                continue
            try:
                self._add(self._with_prefix(bytes(record), check))
            except DecodeError as error:
                raise error._prefixed(f"in buffer {number}, ") from None

    def flush(self) -> None:
        """Hand all records so far, of every thread, to the system, and with `sync` to the disk.

        Raises:
            OSError: The disk is full. The log ends with a whole record, and the rest stay buffered.
        """
        self._queued_size = 0
        self._file.flush()

    def close(self) -> None:
        """Flush, and unlock the file."""
        self._most_queued = -1
        self._close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _check_class(self, obj: object) -> None:
        if class_of(obj) != self._cls and not could_hold(self._plan.type, obj):
            raise wrong_type(self._plan.type.name, obj)

    def _with_prefix(self, buffer: bytes, check: Any) -> bytes:
        if claimed_size(buffer, self._plan.prefix_size) == len(buffer):
            try:
                check(self._cls, buffer, size_prefixed=True)
                return buffer
            except DecodeError:
                # The root offset of a buffer with no prefix may happen to be that number.
                pass
        # Putting a prefix in front would move the data off its alignment.
        record: bytes = self._encode(decode(self._cls, buffer), size_prefixed=True)
        return record

    def _add(self, record: bytes) -> None:
        self._queue.append(record)
        self._queued_size += len(record)
        if self._queued_size > self._most_queued:
            self._write(record)

    def _write(self, newest: bytes) -> None:
        self._file.write_or_withdraw(newest)
        self._queued_size = 0
