"""The loops over size-prefixed records: finding them, and reading each."""

from __future__ import annotations

import itertools
from array import array
from collections.abc import Callable, Iterator
from typing import Any

from ..._layout.wire import OFFSET_SIZE
from ..._runtime import record_fronts as fronts


def find_records(
    data: memoryview, prefix_size: int, identifier: bytes, most: int
) -> tuple[bytes, bytes]:
    """Follow the prefixes from the start of `data`, through up to `most` records that fit in it.

    Gives 0 and their ends, as 64-bit numbers, and a byte for each: 0, or one of the doubts that
    `record_fronts` lists.
    """
    bounds, doubts = array("q", [0]), bytearray()
    while len(doubts) < most:
        size = fronts.claimed_size(rest := data[bounds[-1] :], prefix_size)
        if size > len(rest) or not fronts.has_possible_size(rest, prefix_size):
            break
        doubts.append(_doubt(rest[:size], prefix_size, identifier))
        bounds.append(bounds[-1] + size)
    return bounds.tobytes(), bytes(doubts)


def _doubt(record: memoryview, prefix_size: int, identifier: bytes) -> int:
    if start := next(fronts.inner_starts(record, prefix_size, identifier), 0):
        is_field = fronts.is_led_to(record, start, len(record))
        return fronts.UNUSUAL if is_field else fronts.MAY_BE_SPLICED
    is_usual = len(record) % OFFSET_SIZE == 0 and fronts.is_usual(record, prefix_size, identifier)
    return 0 if is_usual else fronts.UNUSUAL


def read_each(
    read: Callable[..., Any],
    cls: type,
    keywords: dict[str, Any],
    data: memoryview | Callable[[int], Any],
    bounds: memoryview,
    largest_copy: int,
    failed: Callable[[BaseException, int], None],
) -> Iterator[Any]:
    """`read(cls, record, **keywords)` for each record. `failed` gets any error, with its row.

    Records of up to `largest_copy` bytes are passed as `bytes`, and others as slices of `data`.
    If `data` is a function, it takes a record's size, and gives the record or None to end.
    """
    for row, (start, end) in enumerate(itertools.pairwise(bounds)):
        try:
            record: Any = data[start:end] if isinstance(data, memoryview) else data(end - start)
            if record is None:
                return
            value = read(cls, bytes(record) if end - start <= largest_copy else record, **keywords)
        except Exception as error:
            failed(error, row)
        else:
            yield value


def read_record(read: Any, prefix_size: int, complete: Any) -> Any:
    """A file's next record, or else `complete(start)` with as much of it as has been read."""
    return complete(read(prefix_size))


def read_sized(read: Any, prefix_size: int, again: Any, size: int) -> Any:
    """A file's next `size` bytes if they are one whole record, or else `again(those bytes)`."""
    record = read(size)
    return record if fronts.claimed_size(record, prefix_size) == len(record) else again(record)
