"""Finds each object in a verified buffer, once, however many offsets lead to it."""

from __future__ import annotations

import struct
from collections.abc import Callable
from typing import Any, NamedTuple

from .. import _layout as layout
from .._layout.wire import OFFSET_SIZE, VTABLE_HEADER_SIZE
from .._runtime.plans import NestedPlan, Plan, Slot, TablePlan, UnionPlan, VectorPlan
from .._runtime.region import Region
from .blocks import Block, Branch, Kind, StoredField
from .routes import Route
from .wording import short_name

_BYTES_PER_MASK = 1024
_MOST_RECENT_VTABLES = 4096


class _Link(NamedTuple):
    """A stored field that leads out of its table. The offsets count from the table's start."""

    name: str
    plan: Plan
    offset: int
    tag_offset: int
    branch: Branch


class _TableMap(NamedTuple):
    """What all tables with one vtable, at one field path, have in common."""

    size: int
    parts: tuple[StoredField, ...]
    links: tuple[_Link, ...]


class Survey:
    def __init__(self, region: Region, on_block: Callable[[Block], None]) -> None:
        self._region = region
        self._add = on_block
        self._seen: dict[tuple[object, int], int] = {}
        """For a type and a stretch of the buffer, a mask with a bit for each position met."""
        self._maps_by_entries: dict[tuple[Branch, bytes], _TableMap] = {}
        self._recent_maps: dict[tuple[Branch, int], _TableMap] = {}
        """By the vtable's position. Some writers give each table its own, so this is bounded."""

    def visit(self, plan: Plan, position: int, branch: Branch, route: Route) -> None:
        """Add the object at `position`, and all that it leads to."""
        plan = plan.stored
        if isinstance(plan, VectorPlan):
            self._vector(plan, position, branch, route)
        elif not self._is_new(plan.type, position):
            branch.shared += 1
        elif isinstance(plan, TablePlan):
            self._table(plan, position, branch, route)
        elif isinstance(plan, NestedPlan):
            self._nested(plan, position, branch, route)
        elif plan.type.inline:
            self._add(Block(position, position + plan.size, Kind.STRUCT, branch, route, plan.type))
        else:
            start, length = self._region.vector(position, 1)
            end = start + length + 1
            self._add(Block(position, end, Kind.STRING, branch, route, plan.type, OFFSET_SIZE))

    def _is_new(self, read_as: object, position: int) -> bool:
        """The same bytes can be two types at once, and lead to other data as each."""
        stretch, offset = divmod(position, _BYTES_PER_MASK)
        before = self._seen.get((read_as, stretch), 0)
        after = self._seen[read_as, stretch] = before | 1 << offset
        return after != before

    def _table(self, plan: TablePlan, table: int, branch: Branch, route: Route) -> None:
        vtable, size = self._region.vtable(table)
        if (table_map := self._recent_maps.get((branch, vtable))) is None:
            key = branch, bytes(self._region.data[vtable : vtable + size])
            if key not in self._maps_by_entries:
                self._maps_by_entries[key] = _table_map(plan, *key)
            if len(self._recent_maps) == _MOST_RECENT_VTABLES:
                self._recent_maps.clear()
            table_map = self._recent_maps[branch, vtable] = self._maps_by_entries[key]
            if self._is_new(Kind.VTABLE, vtable):
                end = vtable + max(size, 2)
                self._add(Block(vtable, end, Kind.VTABLE, branch, route, plan.type))
        end = min(table + table_map.size, self._region.end)
        self._add(Block(table, end, Kind.TABLE, branch, route, plan.type, parts=table_map.parts))
        for name, held, offset, tag_offset, child in table_map.links:
            if isinstance(held, UnionPlan):
                self._member(held, table + tag_offset, table + offset, child, (route, name))
            elif tag_offset:
                self._unions(held, table + tag_offset, table + offset, child, (route, name))
            else:
                target = self._region.follow(table + offset, held.far)
                self.visit(held, target, child, (route, name))

    def _vector(self, plan: VectorPlan, position: int, branch: Branch, route: Route) -> None:
        element = plan.element.stored
        if not self._is_new((Kind.VECTOR, element.type), position):
            branch.shared += 1
            return
        start, count = self._region.vector(position, element.size, plan.count_size)
        end = start + count * element.size
        self._add(Block(position, end, Kind.VECTOR, branch, route, plan.type, plan.count_size))
        if not element.type.inline:
            for index, at in enumerate(range(start, end, element.size)):
                self.visit(element, self._region.follow(at), branch, (route, index))

    def _nested(self, plan: NestedPlan, position: int, branch: Branch, route: Route) -> None:
        outer = self._region
        with outer.nested(plan, position) as (self._region, root):
            end = self._region.base + OFFSET_SIZE
            self._add(Block(position, end, Kind.HEADER, branch, route, plan.type, plan.count_size))
            self.visit(plan.element, root, branch, route)
        self._region = outer

    def _unions(self, plan: Any, tag_at: int, position: int, branch: Branch, route: Route) -> None:
        union = plan.element
        tags, values, count = self._region.union_vectors(union, tag_at, position)
        if not self._is_new((union, tags), values):
            branch.shared += 1
            return
        start, end = values - OFFSET_SIZE, values + count * OFFSET_SIZE
        self._add(Block(start, end, Kind.VECTOR, branch, route, plan.type, OFFSET_SIZE))
        for index, at in enumerate(range(values, end, OFFSET_SIZE)):
            self._member(union, tags + index * union.element.size, at, branch, (route, index))

    def _member(
        self, plan: UnionPlan, tag_at: int, position: int, branch: Branch, route: Route
    ) -> None:
        if member := plan.type.by_tag.get(self._region.tag(plan, tag_at)):
            child = branch.child(member.name, short_name(member.type))
            child.is_member = True
            child.count += 1
            self.visit(plan.by_tag[member.tag].plan, self._region.follow(position), child, route)


def _table_map(plan: TablePlan, branch: Branch, vtable: bytes) -> _TableMap:
    entries = struct.unpack(f"<{len(vtable) // 2}H", vtable)
    offsets = {i: at for i, at in enumerate(entries[VTABLE_HEADER_SIZE // 2 :]) if at}
    parts, links = [], []
    for declared, slot in zip(plan.type.vtable_slots, plan.slots, strict=True):
        if offset := offsets.get(declared.id):
            child = branch.child(declared.name, _type_name(declared, slot))
            is_offset = not slot.plan.inline
            parts.append(
                StoredField(offset, declared.size, declared.id, declared, child, is_offset)
            )
            tag_offset = offsets.get(declared.id - 1, 0) if slot.is_union else 0
            if tag_offset or not (slot.is_union or slot.plan.stored.type.inline):
                links.append(_Link(declared.name, slot.plan, offset, tag_offset, child))
    if len(parts) < len(offsets):
        parts += _unknown_parts(offsets, {part.id for part in parts}, entries[1], branch)
    parts.sort(key=lambda part: part.offset)
    extent = max([OFFSET_SIZE, *(part.offset + part.size for part in parts)])
    return _TableMap(extent, tuple(parts), tuple(links))


def _unknown_parts(
    offsets: dict[int, int], known: set[int], table_size: int, branch: Branch
) -> list[StoredField]:
    """Nothing states an unknown field's size, so it is taken to reach the next field."""
    starts = sorted(set(offsets.values()))
    ends = dict(zip(starts, [*starts[1:], max(table_size, starts[-1] + 1)], strict=True))
    return [
        StoredField(at, ends[at] - at, field_id, None, branch.child(f"(unknown field {field_id})"))
        for field_id, at in offsets.items()
        if field_id not in known
    ]


def _type_name(declared: layout.VtableSlot, slot: Slot) -> str:
    return short_name(slot.plan.type if declared.is_tag else declared.field.type)
