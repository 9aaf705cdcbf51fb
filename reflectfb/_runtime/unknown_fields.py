"""What `verify` finds in a sound buffer besides the values that its schema describes."""

from __future__ import annotations

import attrs

from .._errors import DecodeError, Step
from .._layout.wire import IDENTIFIER_SIZE, MOST_TRAILING_ZEROS, OFFSET_SIZE, VTABLE_HEADER_SIZE
from .plans import NestedPlan, TablePlan, UnionPlan
from .region import read_u32

NO_HEADER = range(0)
_SCANNED_AT_ONCE = 1 << 16

Extent = tuple[int, int, int]
"""Where a buffer's data ends, the largest alignment in it, and where it starts."""


@attrs.frozen
class Report:
    """What `verify` learns of a sound buffer.

    Attributes:
        end: The first byte past the data and its zero padding.
        unknown: Each stored field or union member that the schema lacks, with the path where it
            is first met.
        header: The positions of the bytes between the identifier and the data. It is empty if
            there are none, or only padding.
    """

    end: int
    unknown: list[str]
    header: range = NO_HEADER


def only_zeros(data: memoryview, start: int, end: int) -> bool:
    starts = range(start, end, _SCANNED_AT_ONCE)
    parts = (bytes(data[at : min(at + _SCANNED_AT_ONCE, end)]) for at in starts)
    return all(part == bytes(len(part)) for part in parts)


def is_padding(data: memoryview, start: int, end: int, alignment: int = 1) -> bool:
    """Whether these bytes, which end a buffer, are zeros that a writer could have aligned with."""
    return end - start <= max(MOST_TRAILING_ZEROS, alignment - 1) and only_zeros(data, start, end)


def find_header(data: memoryview, root_offset: int, data_start: int) -> range:
    """`root_offset` is where that offset lies. The four bytes after it count as an identifier."""
    start = root_offset + OFFSET_SIZE + IDENTIFIER_SIZE
    rest = start
    if start + OFFSET_SIZE <= data_start:
        # A writer that finishes its buffer twice, as MindSpore's does, leaves a second root offset.
        root = root_offset + read_u32(data, root_offset)[0]
        rest += OFFSET_SIZE if start + read_u32(data, start)[0] == root else 0
    return NO_HEADER if only_zeros(data, rest, data_start) else range(start, data_start)


class UnknownFields:
    """Each unknown field or member once, where it is first met.

    They are errors, not yet raised, so that they gain their paths the way errors do.
    """

    def __init__(self, data: memoryview) -> None:
        self.found: list[DecodeError] = []
        self._data = data
        self._scanned: set[tuple[TablePlan, int]] = set()
        self._reported: set[tuple[object, int]] = set()

    def scan_vtable(self, plan: TablePlan, table: int, vtable: int, size: int) -> int:
        """Note the vtable's unknown fields. Returns the work done, in bytes."""
        if (plan, vtable) in self._scanned:
            return 0
        self._scanned.add((plan, vtable))
        known = plan.vtable_offsets
        entries = bytes(self._data[vtable : vtable + size])
        for offset in range(plan.known_size, size, 2):
            if (entries[offset] or entries[offset + 1]) and offset not in known:
                field_id = (offset - VTABLE_HEADER_SIZE) // 2
                self._note(plan, field_id, f"a field of {plan.type.name} with id {field_id}", table)
        return size

    def unknown_member(self, plan: UnionPlan, tag: int, position: int) -> None:
        self._note(plan, tag, f"a member of {plan.type.name} with tag {tag}", position)

    def around_nested(self, plan: NestedPlan, start: int, end: int, extent: Extent) -> None:
        """Note what surrounds a nested buffer's data, unless unknown fields may explain it."""
        data_end, alignment, data_start = extent
        if self.found:
            return
        if header := find_header(self._data, start, data_start):
            self._note(plan, 0, "the header of this nested buffer", header.start)
        elif not is_padding(self._data, data_end, end, alignment):
            self._note(plan, 0, "what follows the data in this nested buffer", data_end)

    def place_within(self, first: int, step: Step) -> None:
        """Add a step to the paths of those found from index `first` on."""
        for error in self.found[first:]:
            error._within(step)

    def _note(self, plan: object, number: int, what: str, position: int) -> None:
        if (plan, number) not in self._reported:
            self._reported.add((plan, number))
            self.found.append(
                DecodeError(f"{what} is not in the schema", position, code="unknown_content")
            )
