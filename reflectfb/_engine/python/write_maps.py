"""Writes a table's own bytes and its vtable, once its children are written."""

from __future__ import annotations

import operator
import struct
from collections.abc import Callable
from typing import Any, NamedTuple

from ..._layout.wire import (
    LARGEST_PAYLOAD,
    LARGEST_TABLE,
    OFFSET_SIZE,
    VTABLE_HEADER_SIZE,
    round_up,
)
from ..._runtime import messages
from ..._runtime.packing import format_code
from ..._runtime.plans import TablePlan
from .output import Output

_MOST_CACHED_MAPS = 4096


class _WriteMap(NamedTuple):
    """Where each field goes, for all tables with the same fields present and misalignment."""

    pack: Callable[..., bytes]
    arrange: Callable[[list[Any]], Any]
    """Puts the stored values, and after them the vtable's offset, in the order of addresses."""
    offsets: list[tuple[int, int]]
    """For each offset: its index among the stored values, and its distance from the end."""
    size: int
    alignment: int
    vtable: bytes


def body_writer(plan: TablePlan) -> Callable[[Output, int, list[Any]], int]:
    """A table's writer, which takes a bit for each slot that is present, and their values."""
    write_maps: dict[tuple[int, int], _WriteMap] = {}
    widest = plan.widest_alignment

    def write_body(out: Output, present: int, stored: list[Any]) -> int:
        end = out.size
        write_map = write_maps.get((present, end % widest))
        if write_map is None:
            write_map = _write_map(plan, present, end % widest)
            if len(write_maps) < _MOST_CACHED_MAPS:
                write_maps[present, end % widest] = write_map
        pack, arrange, offsets, size, alignment, vtable = write_map
        table = end + size
        if table + len(vtable) > LARGEST_PAYLOAD:
            raise messages.buffer_too_large()
        for index, distance in offsets:
            stored[index] = end + distance - stored[index]
        known = out.vtables.get(vtable)
        stored.append(known - table if known else len(vtable))
        out.chunks.append(pack(*arrange(stored)))
        out.size = table
        if not known:
            out.vtables[vtable] = out.push(vtable)
        if alignment > out.alignment:
            out.alignment = alignment
        return table

    return write_body


def _write_map(plan: TablePlan, present: int, skew: int) -> _WriteMap:
    indexes = [index for index in range(len(plan.slots)) if present >> index & 1]
    rank = {index: stored_index for stored_index, index in enumerate(indexes)}
    codes, order, offsets, distances = [], [], [], {}
    position, alignment = skew, OFFSET_SIZE
    for index in (index for index in plan.write_order if index in rank):
        slot = plan.slots[index]
        aligned = round_up(position, slot.plan.alignment)
        is_inline = slot.plan.inline
        code = format_code(slot.plan) if is_inline else "Q" if slot.plan.far else "I"
        codes.append(f"{code}{aligned - position}x")
        position, alignment = aligned + slot.plan.size, max(alignment, slot.plan.alignment)
        order.append(rank[index])
        distances[slot.offset] = position - skew
        if not is_inline:
            offsets.append((rank[index], position - skew))
    aligned = round_up(position, OFFSET_SIZE)
    size = aligned + OFFSET_SIZE - skew
    if size > LARGEST_TABLE:
        raise messages.table_too_large(size)
    pack = struct.Struct(f"<i{aligned - position}x{''.join(reversed(codes))}").pack
    arrange = operator.itemgetter(-1, *reversed(order)) if order else list
    return _WriteMap(pack, arrange, offsets, size, alignment, _vtable(distances, size))


def _vtable(distances: dict[int, int], table_size: int) -> bytes:
    size = max(distances, default=VTABLE_HEADER_SIZE - 2) + 2
    slots = range(VTABLE_HEADER_SIZE, size, 2)
    entries = [table_size - distances[slot] if slot in distances else 0 for slot in slots]
    return struct.pack(f"<{size // 2}H", size, table_size, *entries)
