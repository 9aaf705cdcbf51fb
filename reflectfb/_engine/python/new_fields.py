"""Gives a root table scalars and structs that it does not store yet, for `patch`.

The old buffer stays whole, behind a new front. That has a new start for the root with the new
fields, and a vtable that also points at each old field, known or not, where it lies.
"""

from __future__ import annotations

import struct
from collections.abc import Iterable
from typing import Any

from ..._layout.wire import (
    ALWAYS_KEPT_ALIGNMENT,
    IDENTIFIER_SIZE,
    LARGEST_TABLE,
    OFFSET_SIZE,
    round_up,
)
from ..._runtime.packing import pack
from ..._runtime.plans import Slot
from ..._runtime.region import Region, read_u32

_LARGEST_FRONT = 512
"""The writer knows which alignments matter, so it can often do with a smaller front."""


def with_new_fields(
    old: Region, root: int, prefix_size: int, record: Any, slots: Iterable[Slot]
) -> bytes | None:
    """None if a slot is not such a field, or if the old data would have to move far."""
    old_vtable, old_size = old.vtable(root)
    fields = {}
    for slot in slots:
        value = getattr(record, slot.name, None)
        if not slot.plan.inline or value is None or old.field(slot, root, old_vtable, old_size):
            return None
        fields[slot.offset] = slot.plan.alignment, pack(slot.plan, value)
    identifier = prefix_size + OFFSET_SIZE
    vtable, size = identifier + IDENTIFIER_SIZE, max(old_size, max(fields) + 2)
    table = round_up(vtable + size, OFFSET_SIZE)
    front = bytearray(table) + struct.pack("<i", table - vtable)
    entries = [size, *[0] * (size // 2 - 1)]
    for entry, (alignment, packed) in fields.items():
        front += bytes(-len(front) % alignment)
        entries[entry // 2] = len(front) - table
        front += packed
    front += bytes(-len(front) % _alignment(old))
    # The table's size counts from its start, as its fields' offsets do.
    for index, offset in enumerate(struct.unpack_from(f"<{old_size // 2}H", old.data, old_vtable)):
        if index == 1 or (index and offset):
            entries[index] = len(front) + root + offset - table
    if len(front) > _LARGEST_FRONT or max(entries) > LARGEST_TABLE:
        return None
    struct.pack_into(f"<{len(entries)}H", front, vtable, *entries)
    struct.pack_into("<I", front, prefix_size, table - prefix_size)
    if min(root, old_vtable) >= vtable:
        front[identifier:vtable] = old.data[identifier:vtable]
    if prefix_size:
        front[:prefix_size] = (len(front) + old.end - prefix_size).to_bytes(prefix_size, "little")
    return bytes(front + old.data)


def _alignment(old: Region) -> int:
    """What the old data must move by a multiple of. A wider one is kept where a vector may lie."""
    step = 2 * ALWAYS_KEPT_ALIGNMENT
    starts = range(step, old.end, step)
    vectors = (at for at in starts if read_u32(old.data, at - OFFSET_SIZE)[0] <= old.end - at)
    return max((at & -at for at in vectors), default=ALWAYS_KEPT_ALIGNMENT)
