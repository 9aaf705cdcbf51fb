"""The quick search for positions of outside bytes, which spares most files the exact one."""

from __future__ import annotations

import struct

from ..._layout.wire import IDENTIFIER_SIZE, OFFSET_SIZE
from ..._runtime.file_formats import SEARCHES, Search

_UINT16, _INT32, _UINT32, _UINT64 = (struct.Struct(f"<{code}").unpack_from for code in "HiIQ")


def may_store_position(data: bytes | memoryview, prefix_size: int, /) -> bool:
    start = prefix_size + OFFSET_SIZE
    header = start + IDENTIFIER_SIZE
    try:
        for search in SEARCHES:
            if data[start:header] != search.identifier:
                continue
            if search.magic and data[header : header + len(search.magic)] == search.magic:
                return True
            root = prefix_size + _UINT32(data, prefix_size)[0]
            if _Walk(data, search).may_be_under(root, search.route):
                return True
    except (IndexError, struct.error):
        return True
    return False


class _Walk:
    """Its methods raise if an offset leads out of the buffer, or once the budget is spent."""

    def __init__(self, data: bytes | memoryview, search: Search) -> None:
        self._data, self._search = data, search
        # Only vectors that are shared or overlap can have more bytes than this.
        self._budget = len(data)

    def may_be_under(self, table: int, route: bytes) -> bool:
        data, search = self._data, self._search
        if route:
            start, end = self._vector(table, route[0], OFFSET_SIZE)
            tables = (at + _UINT32(data, at)[0] for at in range(start, end, OFFSET_SIZE))
            return any(self.may_be_under(each, route[1:]) for each in tables)
        for entry in search.numbers:
            if (field := self._field(table, entry)) and _UINT64(data, field)[0]:
                return True
        if not search.key:
            return False
        start, end = self._vector(table, search.inline[0], 1)
        return search.key in bytes(data[start:end])

    def _field(self, table: int, entry: int) -> int:
        """Where it lies, or 0 if it is absent."""
        data = self._data
        if (vtable := table - _INT32(data, table)[0]) < 0:
            raise IndexError(vtable)
        offset: int = _UINT16(data, vtable + entry)[0] if entry < _UINT16(data, vtable)[0] else 0
        return offset and table + offset

    def _vector(self, table: int, entry: int, width: int) -> tuple[int, int]:
        """Where its elements start and end."""
        if not (field := self._field(table, entry)):
            return 0, 0
        vector = field + _UINT32(self._data, field)[0]
        start, length = vector + OFFSET_SIZE, width * _UINT32(self._data, vector)[0]
        self._budget -= length
        if self._budget < 0 or start + length > len(self._data):
            raise IndexError(vector)
        return start, start + length
