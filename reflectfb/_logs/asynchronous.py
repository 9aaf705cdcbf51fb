"""`aiter_decode`."""

from __future__ import annotations

import itertools
from collections.abc import AsyncIterator, Callable
from typing import TYPE_CHECKING, Any, TypeVar

from .._codec.roots import root_plan
from .._codec.stream import cut_prefix, cut_short, decode_records, stated_size
from .._errors import DecodeError
from .._runtime.options import DECLARED, DEFAULT_LIMITS, Identifier, Limits, settings
from .log import report

if TYPE_CHECKING:
    from asyncio import StreamReader
else:
    StreamReader = Any

T = TypeVar("T")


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
    options: dict[str, Any] = {"identifier": identifier, "limits": limits, "errors": errors}

    async def records() -> AsyncIterator[T]:
        position = 0
        for number in itertools.count():
            try:
                record = await _read_record(reader, prefix_size, max_size)
            except DecodeError as error:
                report(error, number, position, on_error)
                return
            if not record:
                return
            for value in decode_records(
                cls,
                [record],
                strict=strict,
                on_error=on_error,
                number=number,
                position=position,
                **options,
            ):
                yield value
            position += len(record)

    return records()


async def _read_record(reader: StreamReader, prefix_size: int, max_size: int) -> bytes:
    """The next record with its prefix, or nothing at the end of the stream."""
    prefix = await _read_up_to(reader, prefix_size)
    if not prefix:
        return b""
    if len(prefix) < prefix_size:
        raise cut_prefix()
    stated = stated_size(prefix)
    if stated > max_size:
        raise DecodeError(
            f"the size prefix says {stated} bytes, more than max_size={max_size}",
            0,
            code="too_large",
        )
    body = await _read_up_to(reader, stated)
    if len(body) < stated:
        raise cut_short(len(body), stated)
    return prefix + body


async def _read_up_to(reader: StreamReader, size: int) -> bytes:
    try:
        return await reader.readexactly(size)
    except EOFError as error:
        # This is an `asyncio.IncompleteReadError`, and asyncio is slow to import.
        partial: bytes = vars(error)["partial"]
        return partial
