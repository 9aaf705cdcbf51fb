"""Whether some bytes look like the front of a size-prefixed record. No schema is needed for that.

These quick tests pick the places that are worth verifying. `logs/find.c` has their twin.
"""

from __future__ import annotations

import itertools
import operator
import sys
from array import array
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
from .size_prefixes import prefix_width

ROOT_AND_IDENTIFIER = OFFSET_SIZE + IDENTIFIER_SIZE
FRONT_SIZE = WIDE_OFFSET_SIZE + ROOT_AND_IDENTIFIER
"""This many bytes hold any prefix, the root offset and the identifier. No record has fewer."""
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
    stated, body = _size_and_body(data, prefix_size)
    root, stored = _root_offset(body), bytes(body[OFFSET_SIZE:ROOT_AND_IDENTIFIER])
    if not root:
        # These zeros may be the upper half of a wide prefix.
        return len(data) < SMALLEST_BUFFER and has_possible_size(data, prefix_size)
    return (
        has_possible_size(data, prefix_size)
        and root % OFFSET_SIZE == 0
        and root <= stated - OFFSET_SIZE
        and (not identifier or identifier.startswith(stored))
    )


def is_usual(data: Any, prefix_size: int, identifier: bytes) -> bool:
    """Whether these bytes, as far as they go, start as the records of all builders do.

    Without an identifier to go by, the root must have a vtable, with only padding before the two.
    """
    stated, body = _size_and_body(data, prefix_size)
    root = _root_offset(body)
    if root >= _FARTHEST_USUAL_ROOT or not is_possible(data, prefix_size, identifier):
        return False
    if identifier or not root or len(body) < root + OFFSET_SIZE:
        return True
    vtable = root - int.from_bytes(body[root : root + OFFSET_SIZE], "little", signed=True)
    if vtable % 2 or not OFFSET_SIZE <= vtable <= stated - VTABLE_HEADER_SIZE:
        return False
    if any(body[ROOT_AND_IDENTIFIER : min(root, vtable)]):
        return False
    size = int.from_bytes(body[vtable : vtable + 2], "little")
    is_sound = size % 2 == 0 and VTABLE_HEADER_SIZE <= size <= stated - vtable
    return is_sound or len(body) < vtable + 2


def words_leading_to(data: Any, target: int) -> Iterator[int]:
    """The positions of the 32-bit words that, as offsets, lead to `target`, a multiple of 4."""
    words = array("I")
    words.frombytes(data[:target])
    if sys.byteorder == "big":
        words.byteswap()
    distances = range(target, 0, -OFFSET_SIZE)
    return itertools.compress(range(0, target, OFFSET_SIZE), map(operator.eq, words, distances))


def _size_and_body(data: Any, prefix_size: int) -> tuple[int, Any]:
    return int.from_bytes(data[:prefix_size], "little"), data[prefix_width(data, prefix_size) :]


def _root_offset(body: Any) -> int:
    return int.from_bytes(body[:OFFSET_SIZE], "little")
