"""What `verify` finds in a sound buffer besides the values that its schema describes."""

from __future__ import annotations

import attrs

from .._errors import DecodeError, Step
from .._layout.wire import MOST_TRAILING_ZEROS, VTABLE_HEADER_SIZE
from .plans import NestedPlan, TablePlan, UnionPlan


@attrs.frozen
class Report:
    """What `verify` learns of a sound buffer.

    Attributes:
        end: The first byte past the data and its zero padding.
        unknown: Each stored field or union member that the schema lacks, with the path where it
            is first met.
    """

    end: int
    unknown: list[str]


def is_padding(data: memoryview, start: int, end: int) -> bool:
    return end - start <= MOST_TRAILING_ZEROS and not any(bytes(data[start:end]))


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
        known = {slot.offset for slot in plan.slots}
        entries = bytes(self._data[vtable : vtable + size])
        for offset in range(plan.known_size, size, 2):
            if (entries[offset] or entries[offset + 1]) and offset not in known:
                field_id = (offset - VTABLE_HEADER_SIZE) // 2
                self._note(plan, field_id, f"a field of {plan.type.name} with id {field_id}", table)
        return size

    def unknown_member(self, plan: UnionPlan, tag: int, position: int) -> None:
        self._note(plan, tag, f"a member of {plan.type.name} with tag {tag}", position)

    def nested_end(self, plan: NestedPlan, data_end: int, end: int) -> None:
        """Note what follows a nested buffer's data, unless unknown fields may explain it."""
        if not self.found and not is_padding(self._data, data_end, end):
            self._note(plan, 0, "what follows the data in this nested buffer", data_end)

    def place_within(self, first: int, step: Step) -> None:
        """Add a step to the paths of those found from index `first` on."""
        for error in self.found[first:]:
            error._within(step)

    def _note(self, plan: object, number: int, what: str, position: int) -> None:
        if (plan, number) not in self._reported:
            self._reported.add((plan, number))
            self.found.append(DecodeError(f"{what} is not in the schema", position))
