"""Where the fields of a table go when it is written."""

from __future__ import annotations

import struct
from typing import NamedTuple

from .._layout.wire import LARGEST_TABLE, OFFSET_SIZE, VTABLE_HEADER_SIZE, round_up
from .._runtime import messages
from .blocks import unknown_span
from .image import Bytes
from .nodes import Table, slots_by_entry
from .patching import has_own_bytes
from .source import alignment_of

_WIDEST_UNKNOWN_FIELD = 64


class Placement(NamedTuple):
    offsets: dict[int, int]
    """Each field's offset in the table, by its entry in the vtable."""
    size: int
    alignment: int
    skew: int
    """How far before an aligned position the table starts."""
    unknown: list[tuple[int, Bytes]]
    """The offset and the bytes of each unknown field."""


def old_placement(table: Table) -> Placement | None:
    """The table's stored placement, if its fields still fit that."""
    old = table.stored
    if not (old and old.source and old.stored_map and table.entries.keys() <= old.entries.keys()):
        return None
    if not has_own_bytes(old):
        return None
    stored_map, start, slots = old.stored_map, old.position, slots_by_entry(table.plan)
    offsets = {entry: stored_map.offsets[entry] for entry in (*table.entries, *stored_map.unknown)}
    unknown = _unknown_fields(old)
    alignments = [slots[entry].plan.alignment for entry in table.entries]
    alignment = max([OFFSET_SIZE, *alignments, *(field.alignment for field in unknown)])
    last = start + stored_map.spans[-1][1] - 1
    ends = [stored_map.spans[-1][1], min(stored_map.stated_size, old.source.room(last) - start)]
    ends += [offsets[field.entry] + field.size for field in unknown]
    if max(ends) > LARGEST_TABLE:
        return None
    kept = [(offsets[field.entry], field.data) for field in unknown]
    return Placement(offsets, max(ends), alignment, -start % alignment, kept)


def new_placement(table: Table, *, with_unknown: bool) -> Placement:
    """The fields from the most aligned to the least, which needs the least padding."""
    plans = {entry: slots_by_entry(table.plan)[entry].plan for entry in table.entries}
    fields = [_Field(entry, plan.size, plan.alignment, b"") for entry, plan in plans.items()]
    if with_unknown and table.stored:
        fields += _unknown_fields(table.stored)
    fields.sort(key=lambda field: -field.alignment)
    offsets, size = {}, 0
    for field in fields:
        size = round_up(size, field.alignment)
        offsets[field.entry] = OFFSET_SIZE + size
        size += field.size
    if OFFSET_SIZE + size > LARGEST_TABLE:
        raise messages.table_too_large(OFFSET_SIZE + size)
    alignment = max(fields[0].alignment if fields else 1, OFFSET_SIZE)
    unknown = [(offsets[field.entry], field.data) for field in fields if field.data]
    return Placement(offsets, OFFSET_SIZE + size, alignment, OFFSET_SIZE, unknown)


def vtable_bytes(offsets: dict[int, int], table_size: int) -> bytes:
    size = max(offsets, default=VTABLE_HEADER_SIZE - 2) + 2
    entries = [offsets.get(entry, 0) for entry in range(VTABLE_HEADER_SIZE, size, 2)]
    return struct.pack(f"<{size // 2}H", size, table_size, *entries)


class _Field(NamedTuple):
    entry: int
    size: int
    alignment: int
    data: Bytes
    """Empty for a known field."""


def _unknown_fields(stored: Table) -> list[_Field]:
    assert stored.source
    fields = []
    for field in stored.unknown:
        start, end = unknown_span(stored, field)
        # No type is aligned to more than its size.
        alignment = alignment_of(start, min(end - start, _WIDEST_UNKNOWN_FIELD))
        fields.append(_Field(field.entry, end - start, alignment, stored.source.data[start:end]))
    return fields
