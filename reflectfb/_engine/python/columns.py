"""Turns records into the buffers of columns, and back.

These loops also say what is wrong with a row that the C loops stop at, and take the rare rows that
C leaves out: those whose text needs an error handler, or that write behind 64-bit offsets.
"""

from __future__ import annotations

from ..._runtime.size_prefixes import prefix_width
from .column_reads import read_elements, read_records
from .column_writes import write_records

__all__ = ["find_records", "read_elements", "read_records", "write_records"]


def find_records(
    data: memoryview, position: int, enough: int, prefix_size: int, largest: int, bounds: memoryview
) -> int:
    """Fill `bounds[1:]` with the ends of the records from `position` on, and give their number.

    It stops at the position `enough`, and before a record that is cut or states over `largest`.
    """
    count, size = 0, len(data)
    while count < len(bounds) - 1 and position < enough:
        start = position + prefix_width(data, prefix_size, position)
        stated = int.from_bytes(data[position:start], "little")
        if stated > largest or start + stated > size:
            break
        count += 1
        bounds[count] = position = start + stated
    return count
