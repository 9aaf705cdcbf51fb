"""Whether some bytes look like the front of a size-prefixed record. No schema is needed for that.

These quick tests pick the places that are worth verifying. `logs/find.c` has their twin.
"""

from __future__ import annotations

import itertools
import operator
import struct
from collections.abc import Iterator
from typing import Any

from .._layout.wire import (
    IDENTIFIER_SIZE,
    LARGEST_OFFSET,
    OFFSET_SIZE,
    SMALLEST_BUFFER,
    VTABLE_HEADER_SIZE,
    WIDE_OFFSET_SIZE,
)
from .region import read_u16, read_u32
from .size_prefixes import prefix_width

ROOT_AND_IDENTIFIER = OFFSET_SIZE + IDENTIFIER_SIZE
FRONT_SIZE = WIDE_OFFSET_SIZE + ROOT_AND_IDENTIFIER
"""This many bytes hold any prefix, the root offset and the identifier. No record has fewer."""
UNUSUAL = 1
"""A doubt about a record: it starts in an odd way, or ends with a field that holds a buffer."""
MAY_BE_SPLICED = 2
"""A doubt about a record: another, to which none of its offsets leads, has the same end."""
_FARTHEST_USUAL_ROOT = 1 << 17
"""Builders put nothing before the root table but its vtable and padding."""


def claimed_size(data: Any, prefix_size: int) -> int:
    """The size of the record that begins with these bytes, or of its prefix if that is cut."""
    if len(data) < prefix_size:
        return prefix_size
    return prefix_width(data, prefix_size) + int.from_bytes(data[:prefix_size], "little")


def has_possible_size(data: Any, prefix_size: int) -> bool:
    stated = int.from_bytes(data[:prefix_size], "little")
    return stated >= SMALLEST_BUFFER and (stated <= LARGEST_OFFSET or prefix_size > OFFSET_SIZE)


def is_possible(data: Any, prefix_size: int, identifier: bytes) -> bool:
    """Whether the size, root offset and identifier could be a record's, as far as they go."""
    if len(data) < prefix_size:
        return True
    stated, root, body = _parts(data, prefix_size)
    if not root:
        # These zeros may be the upper half of a wide prefix.
        return len(data) < SMALLEST_BUFFER and has_possible_size(data, prefix_size)
    return (
        root % OFFSET_SIZE == 0
        and root <= stated - OFFSET_SIZE
        and has_possible_size(data, prefix_size)
        and (not identifier or identifier.startswith(body[OFFSET_SIZE:ROOT_AND_IDENTIFIER]))
    )


def is_usual(data: Any, prefix_size: int, identifier: bytes) -> bool:
    """Whether these bytes, as far as they go, start as the records of all builders do.

    Without an identifier to go by, the root must have a vtable, with only padding before the two.
    """
    stated, root, body = _parts(data, prefix_size)
    shows_table = 0 < root <= len(body) - OFFSET_SIZE
    if shows_table and not identifier and not _has_vtable(body, root, stated):
        return False
    return root < _FARTHEST_USUAL_ROOT and is_possible(data, prefix_size, identifier)


def _has_vtable(body: Any, root: int, stated: int) -> bool:
    vtable = root - int.from_bytes(body[root : root + OFFSET_SIZE], "little", signed=True)
    if vtable % 2 or not OFFSET_SIZE <= vtable <= stated - VTABLE_HEADER_SIZE:
        return False
    if any(body[ROOT_AND_IDENTIFIER : min(root, vtable)]):
        return False
    size = int.from_bytes(body[vtable : vtable + 2], "little")
    is_sound = size % 2 == 0 and VTABLE_HEADER_SIZE <= size <= stated - vtable
    return is_sound or len(body) < vtable + 2


def inner_starts(record: Any, prefix_size: int, identifier: bytes) -> Iterator[int]:
    """Where, within a record, another seems to start that has the same end."""
    width = prefix_width(record, prefix_size)
    for start in (
        () if len(record) % OFFSET_SIZE else _words_leading_to(record, len(record) - width)
    ):
        inner = record[start:]
        if (
            start
            and claimed_size(inner, width) == len(inner)
            and is_usual(inner, width, identifier)
        ):
            yield start


def is_led_to(data: Any, start: int, end: int) -> bool:
    """Whether an offset in a record leads to a vector that has its length or content at `start`.

    `end` is where the record ends, which `data` need not reach.
    """
    if start % OFFSET_SIZE:
        return False
    before = start - OFFSET_SIZE
    is_length = FRONT_SIZE <= read_u32(data, before)[0] <= end - start
    return any(
        # A table starts with the distance back to its vtable, which starts with its own size.
        target > 2 * site or read_u16(data, 2 * site - target)[0] != target - site
        for target in ([start, before] if is_length else [start])
        for site in _words_leading_to(data, target)
        if site
    )


def _words_leading_to(data: Any, target: int) -> Iterator[int]:
    """The positions of the 32-bit words that, as offsets, lead to `target`, a multiple of 4."""
    content = bytes(data[:target])
    # Within 256 bytes, all such words have the same upper three bytes, which are quick to look for.
    for end in range(target % 256 + OFFSET_SIZE, target + OFFSET_SIZE + 1, 256):
        upper = (target + OFFSET_SIZE - end).to_bytes(8, "little")[1:OFFSET_SIZE]
        start = max(end - 256, 0)
        if content.find(upper, start, end) >= 0:
            sites = range(start, min(end, target), OFFSET_SIZE)
            words = struct.unpack_from(f"<{len(sites)}I", content, start)
            is_found = map(operator.eq, words, range(target - start, 0, -OFFSET_SIZE))
            yield from itertools.compress(sites, is_found)


def _parts(data: Any, prefix_size: int) -> tuple[int, int, Any]:
    """The stated size and the root offset, as far as they go, and the bytes after the prefix."""
    body = data[prefix_width(data, prefix_size) :]
    stated = int.from_bytes(data[:prefix_size], "little")
    return stated, int.from_bytes(body[:OFFSET_SIZE], "little"), body
