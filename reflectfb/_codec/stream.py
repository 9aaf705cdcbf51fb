"""Reads a stream of size-prefixed buffers."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from typing import Protocol, TypeVar

from .._errors import DecodeError
from .._layout.wire import LARGEST_OFFSET, OFFSET_SIZE
from .._runtime.options import DEFAULT_LIMITS, Limits
from .calls import decode
from .roots import DECLARED, Identifier, root_plan

_T = TypeVar("_T")
_LARGEST_READ = 1 << 20


class _Readable(Protocol):
    def read(self, size: int, /) -> bytes: ...


def iter_decode(
    cls: type[_T],
    file: _Readable,
    *,
    strict: bool = False,
    size_prefixed: bool = False,
    identifier: Identifier = DECLARED,
    limits: Limits = DEFAULT_LIMITS,
    errors: str = "strict",
) -> Iterator[_T]:
    """Decode the size-prefixed buffers in a binary file or a pipe, holding one at a time.

    The options are those of `decode`. Records have a prefix whatever `size_prefixed` says.

    Raises:
        DecodeError: A record is damaged or cut short. `offset` counts from where reading began.
    """
    prefix_size = root_plan(cls).type.prefix_size

    def records() -> Iterator[_T]:
        position = 0
        for number in itertools.count():
            try:
                record = _read_record(file, prefix_size)
                if not record:
                    return
                value = decode(
                    cls,
                    record,
                    strict=strict,
                    size_prefixed=True,
                    identifier=identifier,
                    limits=limits,
                    errors=errors,
                )
            except DecodeError as error:
                error.offset = position + (error.offset or 0)
                error.reason = f"in record {number}, {error.reason}"
                raise
            yield value
            position += len(record)

    return records()


def _read_record(file: _Readable, prefix_size: int) -> bytearray:
    record = bytearray()
    if not _fill(record, file, prefix_size):
        if record:
            raise DecodeError("the stream ends inside the size prefix", 0)
        return record
    stated = int.from_bytes(record, "little")
    if prefix_size == OFFSET_SIZE and stated > LARGEST_OFFSET:
        raise DecodeError(f"the size prefix says {stated} bytes, more than a buffer can have", 0)
    if not _fill(record, file, prefix_size + stated):
        got = len(record) - prefix_size
        raise DecodeError(f"the stream is cut after {got} of the {stated} bytes it announces", 0)
    return record


def _fill(record: bytearray, file: _Readable, size: int) -> bool:
    """Read in pieces, so that memory follows the bytes that arrive and not what a prefix claims."""
    while len(record) < size:
        piece = file.read(min(size - len(record), _LARGEST_READ))
        if not isinstance(piece, bytes | bytearray):
            raise TypeError("iter_decode needs a blocking file that is open in binary mode")
        if not piece:
            return False
        record += piece
    return True
