"""Finds two things that a fresh encoding would lose: an unknown field, and an unsorted vector."""

from __future__ import annotations

import itertools
import operator
from typing import Any

from ..._layout.wire import VTABLE_HEADER_SIZE
from ..._runtime.plans import Plan, ScalarPlan, StructPlan, TablePlan, VectorPlan
from ..._runtime.region import Region, read_u16

_MOST_SCANNED = 256
"""A vtable that is this much longer than the schema's counts as unknown, and is not searched."""


def may_have_unknown_field(region: Region, plan: TablePlan, vtable: int, size: int) -> bool:
    known = plan.vtable_offsets
    if size > max(known, default=VTABLE_HEADER_SIZE) + _MOST_SCANNED:
        return True
    offsets = range(plan.known_size, size, 2)
    return any(read_u16(region.data, vtable + at)[0] for at in offsets if at not in known)


def is_in_key_order(region: Region, plan: VectorPlan, start: int, items: Any) -> bool:
    """`items` are the decoded elements, which are stored from `start` on."""
    element: Any = plan.element.stored
    key, count = element.slots[element.key_index], len(items)
    sorts_as_stored = "int" in key.plan.kind or (
        key.plan.kind == "string" and region.options.errors == "strict"
    )
    # A hook or a conversion could have changed the decoded keys.
    if sorts_as_stored and not element.finish and element is plan.element:
        keys = list(map(operator.attrgetter(key.name), items))
        if None not in keys:
            return keys == sorted(keys)
    return has_rising_keys(region, plan, start, count)


def has_rising_keys(region: Region, plan: VectorPlan, start: int, count: int) -> bool:
    """`is_in_key_order`, from the stored keys alone."""
    element: Any = plan.element.stored
    key, ranks = element.slots[element.key_index], []
    for position in range(start, start + count * element.size, element.size):
        if isinstance(element, StructPlan):
            ranks.append(_rank(key.plan, region.data, position + key.offset))
            continue
        table = region.follow(position)
        at = region.field(key, table, *region.vtable(table))
        if not at:
            ranks.append(_rank(key.plan, key.omitted, 0) if key.omitted else ())
        elif key.plan.inline:
            ranks.append(_rank(key.plan, region.data, at))
        else:
            text, length = region.vector(region.follow(at, key.plan.far), 1)
            ranks.append((bytes(region.data[text : text + length]),))
    return all(before <= after for before, after in itertools.pairwise(ranks))


def _rank(plan: Plan, data: Any, at: int) -> tuple[Any, ...]:
    """Something that compares as the stored value does, with NaN last."""
    stored: Any = plan.stored
    if isinstance(stored, ScalarPlan):
        (number,) = stored.scalar.packer.unpack_from(data, at)
        return (0, number) if number == number else (1, 0)
    return tuple(_rank(part, data, at + offset) for offset, part in stored.inline_parts)
