"""What all readers of records share: the size prefix, decoding, and errors that name a record."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeAlias, TypeVar

from .. import _engine
from .._codec import decode
from .._errors import Advice, DecodeError
from .._layout.wire import LARGEST_OFFSET, OFFSET_SIZE
from .._runtime.size_prefixes import prefix_width

T = TypeVar("T")
OnError: TypeAlias = Callable[[DecodeError], object] | None


def record_size(start: Any, prefix_size: int) -> int:
    """The size of the record that begins with these bytes, or of its prefix if that is cut."""
    if len(start) < prefix_size:
        return prefix_size
    stated = int.from_bytes(start[:prefix_size], "little")
    if stated > LARGEST_OFFSET and prefix_size == OFFSET_SIZE:
        reason = f"the size prefix says {stated} bytes, more than a buffer can have"
        raise DecodeError(reason, 0, code="too_large")
    return prefix_width(start, prefix_size) + stated


def cut_short(got: int, size: int, prefix_size: int) -> DecodeError:
    """The error for a stream that has only `got` of a record's `size` bytes."""
    got, size = got - prefix_size, size - prefix_size
    reason = f"the stream is cut after {got} of the {size} bytes it announces"
    if got < 0:
        reason = "the stream ends inside the size prefix"
    return DecodeError(reason, 0, code="truncated")


def locate(error: DecodeError, number: int, position: int) -> DecodeError:
    """Make an error about one record say where in the stream it is."""
    error.offset = position + (error.offset or 0)
    if number == 0 and error.code in ("bad_root", "wrong_identifier"):
        error._advised(Advice("were the records written with {}?", "size_prefixed"))
    return error._prefixed(f"in record {number}, ")


def report(error: DecodeError, number: int, position: int, on_error: OnError) -> None:
    """Say in an error which record it is about, and raise it or hand it to `on_error`."""
    locate(error, number, position)
    if on_error is None:
        raise error
    on_error(error)


def decode_records(
    cls: type[T],
    records: Iterable[Any],
    options: dict[str, Any],
    on_error: OnError,
    number: int = 0,
    position: int = 0,
) -> Iterator[T]:
    """Decode whole records, of which the first has this number and position in its stream.

    An error from `records` itself means that no further record can be found.
    """
    read, remaining = _engine.active.fast_call(decode), iter(records)
    strict, identifier, limits, errors = options.values()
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
            report(error, number, position, on_error)
        if record is None:
            return
        number, position = number + 1, position + len(record)
