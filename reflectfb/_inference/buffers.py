"""The buffers, and the tests of what could lie at a position in them.

The walker needs a schema and a verified buffer, and a guess has neither. Each test here is at least
as strict as `decode`, so what passes can be read later.
"""

from __future__ import annotations

import bisect
import codecs
from collections.abc import Sequence

import attrs

from .._layout.wire import LARGEST_OFFSET, OFFSET_SIZE, VTABLE_HEADER_SIZE, WIDE_OFFSET_SIZE
from .._runtime import messages
from .._runtime.options import Limits, budget_under
from .._runtime.region import read_i32, read_u16, read_u32
from .._walker import read_vtable

_FIRST_LOOK = 256
_FREE_WORK_PER_BYTE = 32
"""Enough to examine any buffer that shares nothing, however low `max_expansion` is."""


@attrs.frozen(eq=False)
class FoundVtable:
    position: int
    size: int
    slots: list[tuple[int, int, int]]
    """For each stored field: its id, its offset, and the bytes between it and the next."""
    used: int
    """How many bytes its tables take at least."""
    table_size: int
    """The size that it states. Some writers include padding that only one of its tables has."""


class Buffers:
    """All the buffers, laid end to end so that one number names a position in any of them."""

    def __init__(self, buffers: Sequence[memoryview], limits: Limits) -> None:
        self.limits = limits
        self.starts: list[int] = []
        self.ends: list[int] = []
        pieces: list[memoryview | bytes] = []
        size = 0
        for buffer in buffers:
            padding = bytes(-len(buffer) % WIDE_OFFSET_SIZE)
            pieces += (buffer, padding)
            self.starts.append(size)
            self.ends.append(size + len(buffer))
            size += len(buffer) + len(padding)
        self.data = buffers[0] if len(buffers) == 1 else memoryview(b"".join(pieces))
        budget = budget_under(limits, size)
        self._work_left = budget + _FREE_WORK_PER_BYTE * size
        self._vtables: dict[int, FoundVtable | None] = {}

    def charge(self, work: int, position: int) -> None:
        self._work_left -= work
        if self._work_left < 0:
            raise messages.too_much_work(self.local(position), self.limits.max_expansion)

    def end(self, position: int) -> int:
        """The end of the buffer that holds `position`."""
        return self.ends[bisect.bisect_right(self.starts, position) - 1]

    def local(self, position: int) -> int:
        """The position as counted from the start of its own buffer."""
        return position - self.starts[bisect.bisect_right(self.starts, position) - 1]

    def word(self, position: int) -> int:
        number: int = read_u32(self.data, position)[0]
        return number

    def target(self, site: int, alignment: int = OFFSET_SIZE) -> int:
        """Where the four bytes at `site` point, or 0 if they cannot be an offset."""
        offset = self.word(site)
        if site % OFFSET_SIZE or offset % alignment or not OFFSET_SIZE <= offset <= LARGEST_OFFSET:
            return 0
        return site + offset if site + offset + alignment <= self.end(site) else 0

    def root(self, site: int) -> int:
        """Where the root offset at `site` points, or 0 if no table lies there."""
        table = self.target(site)
        return table if table and self.vtable(table) else 0

    def fits_vector(self, position: int, element_size: int) -> bool:
        room = self.end(position) - position - OFFSET_SIZE
        return room >= 0 and self.word(position) * element_size <= room

    def elements(self, vector: int, element_size: int = 1) -> range:
        """The position of each element."""
        start = vector + OFFSET_SIZE
        return range(start, start + self.word(vector) * element_size, element_size)

    def text(self, position: int) -> str | None:
        """The string at `position`, or None if there can be none."""
        start = position + OFFSET_SIZE
        end = start + self.word(position)
        if end >= self.end(position) or self.data[end]:
            return None
        try:
            # Most false strings fail within a few bytes, and an error would copy all the rest.
            codecs.utf_8_decode(self.data[start:end][:_FIRST_LOOK])
            self.charge((end - start) // 8, position)
            return str(self.data[start:end], "utf-8")
        except UnicodeDecodeError:
            return None

    def vtable(self, table: int) -> FoundVtable | None:
        """The vtable of the table at this position, or None if there can be no table."""
        position, end = table - read_i32(self.data, table)[0], self.end(table)
        if position % 2 or not table - self.local(table) <= position <= end - VTABLE_HEADER_SIZE:
            return None
        if position not in self._vtables:
            self._vtables[position] = self._read_vtable(position, end)
        vtable = self._vtables[position]
        if vtable is None or table + vtable.used > end:
            return None
        overlaps = position < table + vtable.used and table < position + vtable.size
        return None if overlaps else vtable

    def _read_vtable(self, position: int, end: int) -> FoundVtable | None:
        (size,) = read_u16(self.data, position)
        if size % 2 or size < VTABLE_HEADER_SIZE or position + size > end:
            return None
        self.charge(size, position)
        _, table_size, offsets = vtable = read_vtable(self.data, position)
        rooms = vtable.rooms()
        used = max(rooms, default=OFFSET_SIZE - 1) + 1
        # No field lies in the table's first word, past its end, or where another starts.
        if min(rooms, default=used) < OFFSET_SIZE or used > table_size or len(rooms) < len(offsets):
            return None
        slots = sorted(((i, at, rooms[at]) for i, at in offsets.items()), key=lambda slot: slot[1])
        return FoundVtable(position, size, slots, used, table_size)
