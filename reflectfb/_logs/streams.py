"""`iter_decode` and `aiter_decode`, which take each record as it arrives."""

from __future__ import annotations

import functools
import io
import itertools
import os
import stat
from collections.abc import AsyncIterator, Callable, Iterator
from typing import TYPE_CHECKING, Any, Protocol, TypeVar

from .. import _engine
from .._codec.roots import root_plan
from .._errors import DecodeError
from .._runtime.options import DECLARED, DEFAULT_LIMITS, Identifier, Limits, settings
from .records import cut_short, decode_records, record_size, report

if TYPE_CHECKING:
    from asyncio import StreamReader
else:
    StreamReader = Any

T = TypeVar("T")
_LARGEST_READ = 1 << 20


class Readable(Protocol):
    """A binary file, or anything else with its `read`."""

    def read(self, size: int, /) -> bytes: ...


def iter_decode(
    cls: type[T],
    file: Readable,
    *,
    strict: bool = False,
    identifier: Identifier = DECLARED,
    limits: Limits = DEFAULT_LIMITS,
    errors: str = "strict",
    on_error: Callable[[DecodeError], object] | None = None,
) -> Iterator[T]:
    """Decode the size-prefixed buffers in a binary file or a pipe, holding one at a time.

    It never reads past the record that it yields. The options are those of `decode`.

    Args:
        on_error: Gets each `DecodeError` instead of its being raised. Reading goes on after a
            damaged record, and ends after a prefix that cannot be true.

    Raises:
        DecodeError: A record is damaged or cut short. `offset` counts from where reading began.
    """
    if isinstance(file, io.TextIOBase) or not hasattr(file, "read"):
        raise TypeError(
            f"expected a file that is open in binary mode, got {type(file).__name__}; "
            "for a path or a buffer, use fb.Log"
        )
    options = {"strict": strict, "identifier": identifier, "limits": limits, "errors": errors}
    return decode_records(cls, split_file(file, root_plan(cls).prefix_size), options, on_error)


def split_file(file: Readable, prefix_size: int) -> Iterator[Any]:
    """Each record with its prefix. The file is left at the end of the last one yielded."""
    complete = functools.partial(_completed, file, prefix_size)
    return iter(
        functools.partial(_engine.active.read_record, file.read, prefix_size, complete), None
    )


def _completed(file: Readable, prefix_size: int, start: object) -> bytearray | None:
    """The whole of a record of which `start` has been read. None at the end of the stream."""
    record = bytearray(_binary(start))
    while record and len(record) < (size := record_size(record, prefix_size)):
        missing = size - len(record)
        if missing > _LARGEST_READ and (left := _bytes_left(file)) is not None and left < missing:
            raise cut_short(len(record) + left, size, prefix_size)
        # Small pieces make memory follow the bytes that arrive, and not what a prefix claims.
        if not (piece := _binary(file.read(min(missing, _LARGEST_READ)))):
            raise cut_short(len(record), size, prefix_size)
        record += piece
    return record or None


def _binary(piece: object) -> bytes | bytearray:
    if not isinstance(piece, bytes | bytearray):
        raise TypeError("iter_decode needs a blocking file that is open in binary mode")
    return piece


def _bytes_left(file: Any) -> int | None:
    """Known only for a regular file that is read as it is. A `GzipFile` has a descriptor too."""
    if not isinstance(getattr(file, "raw", file), io.FileIO):
        return None
    status = os.fstat(file.fileno())
    return status.st_size - file.tell() if stat.S_ISREG(status.st_mode) else None


def aiter_decode(
    cls: type[T],
    reader: StreamReader,
    *,
    max_size: int = 16 * 2**20,
    on_error: Callable[[DecodeError], object] | None = None,
    strict: bool = False,
    identifier: Identifier = DECLARED,
    limits: Limits = DEFAULT_LIMITS,
    errors: str = "strict",
) -> AsyncIterator[T]:
    """Decode the size-prefixed buffers that arrive on an `asyncio.StreamReader`.

    Args:
        max_size: The most bytes that a prefix may announce, which bounds what a peer can make
            this process hold. A larger record ends the reading.

    The other options are those of `iter_decode`.

    Raises:
        DecodeError: A record is damaged, too large or cut short.
    """
    prefix_size = root_plan(cls).prefix_size
    settings(identifier, limits, errors)
    options = {"strict": strict, "identifier": identifier, "limits": limits, "errors": errors}

    async def records() -> AsyncIterator[T]:
        position = 0
        for number in itertools.count():
            try:
                record = await _received(reader, prefix_size, max_size)
            except DecodeError as error:
                report(error, number, position, on_error)
                return
            if not record:
                return
            for value in decode_records(cls, [record], options, on_error, number, position):
                yield value
            position += len(record)

    return records()


async def _received(reader: StreamReader, prefix_size: int, max_size: int) -> bytearray:
    """The next record with its prefix, or nothing at the end of the stream."""
    record = bytearray()
    while len(record) < (size := record_size(record, prefix_size)):
        if (stated := size - prefix_size) > max_size:
            reason = f"the size prefix says {stated} bytes, more than max_size={max_size}"
            raise DecodeError(reason, 0, code="too_large")
        if not (piece := await reader.read(size - len(record))):
            if record:
                raise cut_short(len(record), size, prefix_size)
            break
        record += piece
    return record
