"""The room that a new node takes, and where a table's fields go within it."""

from __future__ import annotations

import math
import struct
from typing import NamedTuple

from .._layout.wire import (
    ALWAYS_KEPT_ALIGNMENT,
    FORCED_ALIGNMENTS,
    LARGEST_TABLE,
    OFFSET_SIZE,
    VTABLE_HEADER_SIZE,
    round_up,
    vtable_offset,
)
from .._runtime import messages
from .._runtime.compiling import per_plan
from .._runtime.plans import Plan, TablePlan
from .._walker import Stored
from .image import Piece
from .nodes import Table
from .spans import Span, Spans, alignment_of, kept_alignment
from .tracing import Reading, Trace


class Footprint(NamedTuple):
    """A range of positions that may move by any multiple of `alignment`."""

    start: int
    end: int
    alignment: int
    position: int
    """Where the node itself starts."""
    carried: tuple[Piece, ...] = ()
    """Copies of unknown bytes, which keep their distances."""


class Fields(NamedTuple):
    """What a table's vtable says."""

    offsets: dict[int, int]
    size: int

    def vtable(self) -> bytes:
        if self.size > LARGEST_TABLE:
            raise messages.table_too_large(self.size)
        count = max(self.offsets, default=-1) + 1
        entries = [self.offsets.get(key, 0) for key in range(count)]
        return struct.pack(f"<{2 + count}H", vtable_offset(count), self.size, *entries)


@per_plan
def field_plans(plan: TablePlan) -> dict[int, Plan]:
    return {(slot.offset - VTABLE_HEADER_SIZE) // 2: slot.plan for slot in plan.slots}


def field_alignment(field: Plan, owner: TablePlan) -> int:
    """A type table omits `force_align`, so there a struct gets the most that its size allows."""
    if field.is_struct and owner.type.from_type_table:
        return math.gcd(field.size, FORCED_ALIGNMENTS[-1])
    return field.alignment


def known_part(table: Table) -> tuple[Footprint, Fields]:
    """The known fields, from the most aligned to the least, which needs the least padding."""
    plans = field_plans(table.plan)
    offsets, size, alignment = {}, 0, OFFSET_SIZE
    needs = {key: field_alignment(plans[key], table.plan) for key in table.ids()}
    for key in sorted(needs, key=lambda key: (-needs[key], key)):
        size = round_up(size, needs[key])
        offsets[key] = OFFSET_SIZE + size
        size, alignment = size + plans[key].size, max(alignment, needs[key])
    return Footprint(-OFFSET_SIZE, size, alignment, -OFFSET_SIZE), Fields(
        offsets, OFFSET_SIZE + size
    )


def with_unknown(fields: Fields, old: Stored, trace: Trace, distance: int) -> Fields:
    """Add the unknown fields of `old`, which lies `distance` bytes after the new table's start."""
    offsets = {key: distance + offset for key, offset in old.shape.unknown.items()}
    ends = [end for _, end in trace.buffer.unknown_spans(old)]
    ends += [extent.likely for extent in trace.extents(old)]
    return Fields(fields.offsets | offsets, distance + max(ends) - old.position)


def carried(old: Stored, trace: Trace, data_end: int, known: Footprint | None) -> Footprint:
    """A copy of an object's unknown fields and of all that they may lead to.

    A table's `known` part goes just before its unknown fields. Positions count from the start of
    the old buffer.
    """
    buffer, below = trace.buffer, trace.below(old)
    spans: list[Span] = buffer.unknown_spans(old) + [(e.start, e.most) for e in trace.extents(old)]
    first = min(spans)[0] if known else old.position
    most = FORCED_ALIGNMENTS[-1]
    alignments = [alignment_of(start - buffer.base, min(end - start, most)) for start, end in spans]
    for each in below:
        extents = trace.extents(each)
        spans += [(extent.start, extent.most) for extent in extents]
        alignments += [kept_alignment(e.start - buffer.base, e.most - e.start) for e in extents]
        if isinstance(each, Stored):
            spans += buffer.spans(each)
            alignments += [] if each.kind in ("table", "union") else [buffer.alignment(each)]
        if each.vtable if isinstance(each, Reading) else each.kind == "table":
            spans.append(buffer.vtable_span(each.vtable))
    alignments += [ALWAYS_KEPT_ALIGNMENT] if below else []
    kept = [(start, min(end, data_end)) for start, end in Spans(spans)] or [(first, first + 1)]
    pieces = tuple((start - buffer.base, buffer.data[start:end]) for start, end in kept)
    position = first - buffer.base
    if known:
        position += (known.start - known.end) - (position - known.end) % known.alignment
        for start, data in reversed(pieces):
            if start < position + known.end - known.start and start + len(data) > position:
                position = start + (known.start - known.end) - (start - known.end) % known.alignment
        alignments.append(known.alignment)
    start, end = min(position, pieces[0][0]), max(end for _, end in kept) - buffer.base
    return Footprint(start, end, max(alignments, default=OFFSET_SIZE), position, pieces)
