"""Where the objects that were found begin and end.

A writer puts objects end to end, with a few zeros between them for alignment. So two that overlap
cannot both be real, and a vector's elements reach nearly to the next object.
"""

from __future__ import annotations

import bisect
from collections.abc import Iterator
from typing import NamedTuple

from .._layout.wire import OFFSET_SIZE
from .buffers import Buffers
from .findings import FoundField, ObjectKind, Objects, all_fields


class Footprint(NamedTuple):
    """The bytes that an object takes at least."""

    start: int
    end: int
    padded_end: int
    """Where a table or a string says that it ends. For other objects it is `end`."""
    owner: FoundField | None
    """The field that leads to it. None for a root."""
    is_vtable: bool = False


class Footprints:
    def __init__(self, buffers: Buffers, root: Objects) -> None:
        self.buffers = buffers
        self.in_order = list(self._objects(root, None))
        for field in all_fields(root):
            element_size = OFFSET_SIZE if field.members else 1
            for vector in field.vectors:
                end = buffers.elements(vector, element_size).stop
                self.in_order.append(Footprint(vector, end, end, field))
            for member in field.members.values():
                self.in_order += self._objects(member, field)
        self.in_order.sort(key=lambda footprint: footprint.start)
        self._starts = [footprint.start for footprint in self.in_order]

    def next_start(self, position: int) -> int:
        """Where the first object after `position` starts, or else where its buffer ends."""
        index, end = bisect.bisect_right(self._starts, position), self.buffers.end(position)
        return min(self._starts[index], end) if index < len(self._starts) else end

    def before(self, position: int) -> Footprint | None:
        index = bisect.bisect_left(self._starts, position)
        return self.in_order[index - 1] if index else None

    def is_padding(self, start: int, end: int, most: int) -> bool:
        return 0 <= end - start <= most and not any(self.buffers.data[start:end])

    def _objects(self, objects: Objects, owner: FoundField | None) -> Iterator[Footprint]:
        buffers = self.buffers
        vtables = {}
        for start in objects.positions:
            if objects.kind is ObjectKind.STRING:
                end = buffers.elements(start).stop
                yield Footprint(start, end, end + 1, owner)
            elif objects.kind is ObjectKind.STRUCT:
                yield Footprint(start, start + 1, start + 1, owner)
            elif vtable := buffers.vtable(start):
                yield Footprint(start, start + vtable.used, start + vtable.table_size, owner)
                vtables[vtable.position] = vtable.position + vtable.size
        for start, end in vtables.items():
            yield Footprint(start, end, end, owner, is_vtable=True)
