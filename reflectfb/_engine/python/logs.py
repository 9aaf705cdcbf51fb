"""The loops over size-prefixed records: finding them, and reading each."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator
from typing import Any

from ..._layout.wire import OFFSET_SIZE
from ..._runtime.record_fronts import claimed_size, has_possible_size, is_usual, words_leading_to
from ..._runtime.size_prefixes import prefix_width


def find_records(
    data: memoryview, prefix_size: int, identifier: bytes, bounds: memoryview, doubts: bytearray
) -> int:
    """Follow the prefixes from the start of `data`, and give the number of records that fit in it.

    `bounds[1:]` gets their ends. `doubts` gets a 1 for each record that starts in an unusual way,
    or within which another seems to start that has the same end.
    """
    count = start = 0
    while count < len(doubts):
        end = start + claimed_size(rest := data[start:], prefix_size)
        if end > len(data) or not has_possible_size(rest, prefix_size):
            break
        doubts[count] = _is_doubtful(data[start:end], prefix_width(rest, prefix_size), identifier)
        count += 1
        bounds[count] = start = end
    return count


def _is_doubtful(record: memoryview, prefix_size: int, identifier: bytes) -> bool:
    if len(record) % OFFSET_SIZE or not is_usual(record, prefix_size, identifier):
        return True
    for start in words_leading_to(record, len(record) - prefix_size):
        if start and is_usual(record[start:], prefix_size, identifier):
            return True
    return False


def read_each(
    read: Callable[..., Any],
    cls: type,
    keywords: dict[str, Any],
    data: memoryview,
    bounds: memoryview,
    largest_copy: int,
    failed: Callable[[BaseException, int], None],
) -> Iterator[Any]:
    """`read(cls, record, **keywords)` for each record. `failed` gets any error, with its row.

    Records of up to `largest_copy` bytes are passed as `bytes`, and others as slices of `data`.
    """
    for row, (start, end) in enumerate(itertools.pairwise(bounds)):
        record = data[start:end]
        try:
            value = read(cls, bytes(record) if end - start <= largest_copy else record, **keywords)
        except Exception as error:
            failed(error, row)
        else:
            yield value


def read_record(read: Any, prefix_size: int, complete: Any) -> Any:
    """A file's next record, or else `complete(start)` with as much of it as has been read."""
    return complete(read(prefix_size))
