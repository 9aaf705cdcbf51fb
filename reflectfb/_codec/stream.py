"""Reads a stream of size-prefixed buffers: splits it into records, and decodes each."""

from __future__ import annotations

import functools
import io
import os
import stat
from collections.abc import Callable, Iterable, Iterator
from typing import Any, Protocol, TypeVar

from .. import _engine
from .._errors import Advice, DecodeError
from .._layout.wire import LARGEST_OFFSET, OFFSET_SIZE
from .._runtime.options import DECLARED, DEFAULT_LIMITS, Identifier, Limits
from .decoding import decode
from .roots import root_plan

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
    size_prefixed: bool = False,
    identifier: Identifier = DECLARED,
    limits: Limits = DEFAULT_LIMITS,
    errors: str = "strict",
    on_error: Callable[[DecodeError], object] | None = None,
) -> Iterator[T]:
    """Decode the size-prefixed buffers in a binary file or a pipe, holding one at a time.

    It never reads past the record that it yields. The options are those of `decode`, and records
    have a prefix whatever `size_prefixed` says.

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
    return decode_records(
        cls,
        split_file(file, root_plan(cls).prefix_size),
        strict=strict,
        identifier=identifier,
        limits=limits,
        errors=errors,
        on_error=on_error,
    )


def decode_records(
    cls: type[T],
    records: Iterable[Any],
    *,
    strict: bool = False,
    identifier: Identifier = DECLARED,
    limits: Limits = DEFAULT_LIMITS,
    errors: str = "strict",
    on_error: Callable[[DecodeError], object] | None = None,
    number: int = 0,
    position: int = 0,
) -> Iterator[T]:
    """Decode whole records, of which the first has this number and position in its stream.

    An error from `records` itself means that no further record can be found.
    """
    read, remaining = _engine.active.fast_call(decode), iter(records)
    while True:
        record = None
        try:
            for record in remaining:
                yield read(
                    cls,
                    record,
                    identifier=identifier,
                    limits=limits,
                    errors=errors,
                    size_prefixed=True,
                    strict=strict,
                )
                number, position, record = number + 1, position + len(record), None
            return
        except DecodeError as error:
            locate(error, number, position)
            if on_error is None:
                raise
            on_error(error)
        if record is None:
            return
        number, position = number + 1, position + len(record)


def split_file(file: Readable, prefix_size: int) -> Iterator[Any]:
    """Each record with its prefix. The file is left at the end of the last one yielded."""
    complete = functools.partial(_completed, file, prefix_size)
    return iter(
        functools.partial(_engine.active.read_record, file.read, prefix_size, complete), None
    )


def split_buffer(
    data: memoryview, prefix_size: int, start: int = 0, end: int | None = None
) -> Iterator[memoryview]:
    """Each record between two positions of a flat memoryview, with its prefix, as a slice."""
    end = len(data) if end is None else end
    while start < end:
        body = start + prefix_size
        if body > end:
            raise cut_prefix()
        stated = stated_size(data[start:body])
        if stated > end - body:
            raise cut_short(end - body, stated)
        yield data[start : body + stated]
        start = body + stated


def stated_size(prefix: bytes | bytearray | memoryview) -> int:
    stated = int.from_bytes(prefix, "little")
    if stated > LARGEST_OFFSET and len(prefix) == OFFSET_SIZE:
        raise DecodeError(
            f"the size prefix says {stated} bytes, more than a buffer can have", 0, code="too_large"
        )
    return stated


def cut_prefix() -> DecodeError:
    return DecodeError("the stream ends inside the size prefix", 0, code="truncated")


def cut_short(got: int, stated: int) -> DecodeError:
    return DecodeError(
        f"the stream is cut after {got} of the {stated} bytes it announces", 0, code="truncated"
    )


def locate(error: DecodeError, number: int, position: int) -> DecodeError:
    """Make an error about one record say where in the stream it is."""
    error.offset = position + (error.offset or 0)
    if number == 0 and error.code in ("bad_root", "wrong_identifier"):
        error._advised(Advice("were the records written with {}?", "size_prefixed"))
    return error._prefixed(f"in record {number}, ")


def _completed(file: Readable, prefix_size: int, start: object) -> bytearray | None:
    """The whole of a record of which `start` has been read. None at the end of the stream."""
    if not (record := bytearray(_binary(start))):
        return None
    if not _fill(record, file, prefix_size):
        raise cut_prefix()
    stated = stated_size(record[:prefix_size])
    if stated > _LARGEST_READ and (left := _bytes_left(file)) is not None and left < stated:
        raise cut_short(left, stated)
    if not _fill(record, file, prefix_size + stated):
        raise cut_short(len(record) - prefix_size, stated)
    return record


def _fill(record: bytearray, file: Readable, size: int) -> bool:
    """Read in pieces, so that memory follows the bytes that arrive and not what a prefix claims."""
    while len(record) < size:
        if not (piece := _binary(file.read(min(size - len(record), _LARGEST_READ)))):
            return False
        record += piece
    return True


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
