"""What a buffer's first bytes say about its size prefix. `size_prefixes.h` is its twin in C.

The format does not mark a prefix. But a root offset is never zero, and is less than the size
that the prefix states, which is enough to find the prefix's width and to notice one.
"""

from __future__ import annotations

import struct
from typing import Any

from .._layout.wire import OFFSET_SIZE, SMALLEST_BUFFER, VTABLE_HEADER_SIZE, WIDE_OFFSET_SIZE

first_words = struct.Struct("<3I").unpack_from


def prefix_width(data: Any, least: int, start: int = 0) -> int:
    """The width of the size prefix at `start`, given the root's `prefix_size`.

    C++ writes 8 bytes if any table of its schema has a 64-bit field, even one that the reader's
    class does not know. The upper half of such a prefix is zero.
    """
    if least == OFFSET_SIZE and len(data) - start >= SMALLEST_BUFFER:
        size, upper_half, root_offset = first_words(data, start)
        if not upper_half and 0 < root_offset < size:
            return WIDE_OFFSET_SIZE
    return least


def has_prefix(source: Any) -> bool:
    """Whether a size, a root offset, a table and its vtable all fit together at the start.

    Without a prefix, the second word is padding, an identifier or the head of a vtable.
    """
    with memoryview(source) as whole, whole.cast("B") as data:
        width = prefix_width(data, OFFSET_SIZE)
        words = first_words(data)
        end, table = width + words[0], width + words[width // OFFSET_SIZE]
        if table % OFFSET_SIZE or not width < table <= end - OFFSET_SIZE or end > len(data):
            return False
        vtable = table - struct.unpack_from("<i", data, table)[0]
        if vtable % 2 or not width + OFFSET_SIZE <= vtable <= end - VTABLE_HEADER_SIZE:
            return False
        vtable_size, table_size = struct.unpack_from("<2H", data, vtable)
        return bool(
            VTABLE_HEADER_SIZE <= vtable_size <= end - vtable
            and OFFSET_SIZE <= table_size <= end - table
        )
